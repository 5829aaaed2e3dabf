//! Loads a plug-in, and starts its one client.

use std::ffi::c_void;
use std::fmt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use gpu_core::{Error, ErrorKind, Result};
use gpu_dylib::Library;
use pjrt_sys::{Api, ENTRY, GetPjrtApi, PJRT_Client};

use crate::calls::{Calls, args, list, text, with_kind};
use crate::device::Description;
use crate::handle::Permanent;
use crate::{Device, Setting, Version, invalid};

/// A loaded PJRT plug-in, with its client started.
///
/// Neither is ever shut down: a plug-in keeps threads of its own, and destroying a client would
/// wait for its devices. So loading the same plug-in twice gives the same `Plugin`, with one
/// allocator.
///
/// ```ignore,standalone_crate
/// # let path = std::env::var_os("STREAMEXEC_TEST_PLUGIN").unwrap();
/// // SAFETY: the file is a PJRT plug-in.
/// let plugin = unsafe { gpu_pjrt::Plugin::load(path, &[])? };
/// println!("{} with PJRT API {}", plugin.platform(), plugin.api_version());
/// assert_eq!(plugin.devices().next(), Some(plugin.device(0)?));
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "PJRT_Client")]
#[derive(Clone, Copy)]
pub struct Plugin(pub(crate) &'static Client);

pub(crate) struct Client {
    pub(crate) calls: &'static Calls,
    pub(crate) raw: Permanent<PJRT_Client>,
    platform: String,
    platform_version: String,
    devices: Vec<Description>,
    options: Vec<(String, Setting)>,
}

/// A plug-in that has been initialized, which PJRT allows only once. `address` is that of its
/// table.
struct Initialized {
    address: usize,
    calls: &'static Calls,
    client: Option<Plugin>,
}

static INITIALIZED: Mutex<Vec<Initialized>> = Mutex::new(Vec::new());

impl Plugin {
    /// The oldest API version that is accepted. An older plug-in cannot be told not to overwrite a
    /// borrowed buffer.
    pub const OLDEST: Version = Version { major: 0, minor: 39 };

    /// Loads the plug-in at exactly this path, and starts its client with these options.
    ///
    /// # Errors
    /// `Unavailable` if the file is not a usable plug-in or its client does not start.
    /// `InvalidArgument` if the plug-in is already loaded, and `options` is neither empty nor the
    /// same as the first time.
    ///
    /// # Safety
    /// The file's initializers and finalizers are sound. If it exports `GetPjrtApi`, it implements
    /// PJRT's C API correctly.
    #[doc(alias("GetPjrtApi", "PJRT_Client_Create"))]
    pub unsafe fn load(path: impl AsRef<Path>, options: &[(&str, Setting)]) -> Result<Self> {
        let path = path.as_ref();
        let context = |error: Error| {
            let message =
                format!("cannot use the plug-in `{}`: {}", path.display(), error.message());
            error.with_message(message)
        };
        let refuse = |cause: String| context(Error::new(ErrorKind::Unavailable, cause));
        // The path is made absolute, because the loader would search its own folders for a bare
        // name.
        let file = path.metadata().and_then(|it| Ok((std::path::absolute(path)?, it.is_file())));
        let (file, true) = file.map_err(|error| refuse(error.to_string()).with_source(error))?
        else {
            return Err(refuse("it is not a file".into()));
        };
        // SAFETY: the caller guarantees that the file's initializers and finalizers are sound.
        let library = unsafe { Library::open(&file) }.map_err(|error| {
            refuse(format!("it does not load as a shared library: {error}")).with_source(error)
        })?;
        let entry = library.address(ENTRY);
        if entry.is_null() {
            return Err(refuse("it does not export GetPjrtApi, so it is no PJRT plug-in".into()));
        }
        std::mem::forget(library);
        // SAFETY: the caller guarantees that this symbol is PJRT's entry point and returns a valid
        // table. The library is never unloaded, so the table stays valid.
        unsafe {
            let entry = std::mem::transmute::<*const c_void, GetPjrtApi>(entry);
            Self::from_table(entry(), options).map_err(context)
        }
    }

    /// Like [`load`](Self::load), for a plug-in that is linked into the program. `table` is what
    /// its `GetPjrtApi` returned.
    ///
    /// # Errors
    /// `Unavailable` if the table is null or of an unsupported version, and otherwise those of
    /// `load`.
    ///
    /// # Safety
    /// `table` is null, or a `PJRT_Api` that stays valid for the rest of the process and implements
    /// the C API correctly.
    pub unsafe fn from_table(table: *const c_void, options: &[(&str, Setting)]) -> Result<Self> {
        let options: Vec<_> =
            options.iter().map(|(name, value)| (name.to_string(), value.clone())).collect();
        let mut known = INITIALIZED.lock().unwrap_or_else(PoisonError::into_inner);
        let place = match known.iter().position(|known| known.address == table.addr()) {
            Some(place) => place,
            None => {
                // SAFETY: the caller guarantees that `table` is null, or a `PJRT_Api` that stays
                // valid.
                let calls = unsafe { initialise(table) }?;
                known.push(Initialized { address: table.addr(), calls, client: None });
                known.len() - 1
            }
        };
        let Initialized { calls, client, .. } = &mut known[place];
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

    /// The name of its platform, such as `cpu`, `cuda` or `tpu`.
    pub fn platform(&self) -> &str {
        &self.0.platform
    }

    /// The plug-in's own description of its version.
    pub fn platform_version(&self) -> &str {
        &self.0.platform_version
    }

    /// The devices that this process can use.
    pub fn devices(&self) -> impl ExactSizeIterator<Item = Device> + use<> {
        let plugin = *self;
        self.0.devices.iter().map(move |description| Device { plugin, description })
    }

    /// The device at this index of [`devices`](Self::devices).
    ///
    /// # Errors
    /// `NoDevice` if there are not that many.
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
/// `table` is null, or a `PJRT_Api` that stays valid for the rest of the process.
unsafe fn initialise(table: *const c_void) -> Result<&'static Calls> {
    let refuse = |message: String| {
        let remedy = format!("use a plug-in for PJRT API {} or a later 0.x", Plugin::OLDEST);
        Error::new(ErrorKind::Unavailable, message).with_remedy(remedy)
    };
    // SAFETY: the caller guarantees that `table` is null, or a `PJRT_Api` that stays valid.
    let api =
        unsafe { Api::new(table) }.map_err(|error| refuse(error.to_string()).with_source(error))?;
    if Version::of(&api) < Plugin::OLDEST {
        return Err(refuse(format!("it has PJRT API {}, which is too old", api.version())));
    }
    let calls = Calls::new(api)?;
    // SAFETY: the routine takes no pointer.
    unsafe { calls.call("initialise it", args!(PJRT_Plugin_Initialize_Args {})) }
        .map_err(with_kind(ErrorKind::Unavailable))?;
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
            let client =
                calls.call(WHAT, create).map_err(with_kind(ErrorKind::Unavailable))?.client;
            let name = calls.call(WHAT, args!(PJRT_Client_PlatformName_Args { client }))?;
            let version = calls.call(WHAT, args!(PJRT_Client_PlatformVersion_Args { client }))?;
            let found = calls.call(WHAT, args!(PJRT_Client_AddressableDevices_Args { client }))?;
            let devices = list(found.addressable_devices, found.num_addressable_devices).iter();
            let devices = devices.enumerate().map(|(at, &raw)| Description::new(calls, raw, at));
            Ok(Self {
                calls,
                raw: Permanent(client),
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
