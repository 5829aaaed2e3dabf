//! Loads a plug-in, and starts its one client.

use std::ffi::c_void;
use std::fmt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use gpu_core::{Error, ErrorKind, Result};
use gpu_dylib::Library;
use pjrt_sys::{Api, ENTRY, GetPjrtApi, PJRT_Client};

use crate::calls::{Calls, args, blame, list, text};
use crate::device::Description;
use crate::handle::Lasting;
use crate::{Device, Setting, Version, invalid};

/// A plug-in with its client started.
///
/// Both last until the process ends: a plug-in keeps threads of its own, and shutting a client down
/// waits for its devices. So a plug-in that is loaded twice is one `Plugin`, with one allocator.
#[derive(Clone, Copy)]
pub struct Plugin(pub(crate) &'static Client);

pub(crate) struct Client {
    pub(crate) calls: &'static Calls,
    pub(crate) raw: Lasting<PJRT_Client>,
    platform: String,
    platform_version: String,
    devices: Vec<Description>,
    options: Vec<(String, Setting)>,
}

/// A table that has been initialised, which may be done only once.
struct Known {
    address: usize,
    calls: &'static Calls,
    client: Option<Plugin>,
}

static KNOWN: Mutex<Vec<Known>> = Mutex::new(Vec::new());

impl Plugin {
    /// The oldest API that is accepted. An older plug-in cannot be told to spare a borrowed buffer.
    pub const OLDEST: Version = Version { major: 0, minor: 39 };

    /// Loads exactly this file, and starts its client with these options. A second load of a plug-in
    /// must give the same options, or none.
    ///
    /// # Safety
    /// The file's initialisers and finalisers are sound, and if it exports `GetPjrtApi` it keeps to
    /// PJRT's C API.
    pub unsafe fn load(path: impl AsRef<Path>, options: &[(&str, Setting)]) -> Result<Self> {
        let path = path.as_ref();
        let context = |error: Error| {
            let message =
                format!("cannot use the plug-in `{}`: {}", path.display(), error.message());
            error.with_message(message)
        };
        let refuse = |cause: String| context(Error::new(ErrorKind::Unavailable, cause));
        // The loader would search for a bare name.
        let file = path.metadata().and_then(|it| Ok((std::path::absolute(path)?, it.is_file())));
        let (file, true) = file.map_err(|error| refuse(error.to_string()))? else {
            return Err(refuse("it is not a file".into()));
        };
        // SAFETY: the caller vouches for the file.
        let library = unsafe { Library::open(&file) }
            .map_err(|error| refuse(format!("it does not load as a shared library: {error}")))?;
        let entry = library.address(ENTRY);
        if entry.is_null() {
            return Err(refuse("it does not export GetPjrtApi, so it is no PJRT plug-in".into()));
        }
        std::mem::forget(library);
        // SAFETY: the caller vouches for the symbol and for its table, and the library stays loaded.
        unsafe {
            let entry = std::mem::transmute::<*const c_void, GetPjrtApi>(entry);
            Self::from_table(entry(), options).map_err(context)
        }
    }

    /// The same, from what `GetPjrtApi` returned, for a plug-in that is linked into the program.
    ///
    /// # Safety
    /// `table` is null, or a `PJRT_Api` that keeps to the C API for the rest of the process.
    pub unsafe fn from_table(table: *const c_void, options: &[(&str, Setting)]) -> Result<Self> {
        let options: Vec<_> =
            options.iter().map(|(name, value)| (name.to_string(), value.clone())).collect();
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let place = match known.iter().position(|known| known.address == table.addr()) {
            Some(place) => place,
            None => {
                // SAFETY: the caller makes the same promise.
                let calls = unsafe { initialise(table) }?;
                known.push(Known { address: table.addr(), calls, client: None });
                known.len() - 1
            }
        };
        let Known { calls, client, .. } = &mut known[place];
        match *client {
            Some(plugin) if options.is_empty() || options == plugin.0.options => Ok(plugin),
            Some(plugin) => {
                Err(invalid(format!("it has already started with options {:?}", plugin.0.options)))
            }
            None => Ok(*client.insert(Self(Box::leak(Box::new(Client::start(calls, options)?))))),
        }
    }

    /// The version of the C API that it was built with.
    pub fn api_version(&self) -> Version {
        self.0.calls.version()
    }

    /// Such as `cpu`, `cuda` or `tpu`.
    pub fn platform(&self) -> &str {
        &self.0.platform
    }

    /// Its own words for its version.
    pub fn platform_version(&self) -> &str {
        &self.0.platform_version
    }

    /// The devices that this process can use.
    pub fn devices(&self) -> impl ExactSizeIterator<Item = Device> + use<> {
        let plugin = *self;
        self.0.devices.iter().map(move |description| Device { plugin, description })
    }

    /// One of [`devices`](Self::devices), by its place among them.
    pub fn device(&self, ordinal: usize) -> Result<Device> {
        self.devices().nth(ordinal).ok_or_else(|| {
            let (platform, count) = (self.platform(), self.0.devices.len());
            let message =
                format!("there is no device {platform}:{ordinal}; the plug-in has {count}");
            Error::new(ErrorKind::NoDevice, message)
        })
    }
}

/// # Safety
/// As for [`Plugin::from_table`].
unsafe fn initialise(table: *const c_void) -> Result<&'static Calls> {
    let refuse = |message: String| {
        let remedy = format!("use a plug-in for PJRT API {} or a later 0.x", Plugin::OLDEST);
        Error::new(ErrorKind::Unavailable, message).with_remedy(remedy)
    };
    // SAFETY: the caller makes the same promise.
    let api = unsafe { Api::new(table) }.map_err(|error| refuse(error.to_string()))?;
    if Version::of(&api) < Plugin::OLDEST {
        return Err(refuse(format!("it has PJRT API {}, which is too old", api.version())));
    }
    let calls = Calls::new(api)?;
    // SAFETY: the routine takes no pointer.
    unsafe { calls.call("initialise it", args!(PJRT_Plugin_Initialize_Args {})) }
        .map_err(blame(ErrorKind::Unavailable))?;
    Ok(Box::leak(Box::new(calls)))
}

impl Client {
    fn start(calls: &'static Calls, options: Vec<(String, Setting)>) -> Result<Self> {
        const WHAT: &str = "start a client";
        let named: Vec<_> = options.iter().map(|(name, value)| value.named(name)).collect();
        let create = args!(PJRT_Client_Create_Args {
            create_options: named.as_ptr(),
            num_options: named.len()
        });
        // SAFETY: the options outlive the call. The client is never destroyed, and it owns the
        // strings, the list and the devices that it gives.
        unsafe {
            let client = calls.call(WHAT, create).map_err(blame(ErrorKind::Unavailable))?.client;
            let name = calls.call(WHAT, args!(PJRT_Client_PlatformName_Args { client }))?;
            let version = calls.call(WHAT, args!(PJRT_Client_PlatformVersion_Args { client }))?;
            let found = calls.call(WHAT, args!(PJRT_Client_AddressableDevices_Args { client }))?;
            let devices = list(found.addressable_devices, found.num_addressable_devices).iter();
            let devices = devices.enumerate().map(|(at, &raw)| Description::new(calls, raw, at));
            Ok(Self {
                calls,
                raw: Lasting(client),
                platform: text(name.platform_name, name.platform_name_size),
                platform_version: text(version.platform_version, version.platform_version_size),
                devices: devices.collect::<Result<_>>()?,
                options,
            })
        }
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Plugin({}, API {})", self.platform(), self.api_version())
    }
}
