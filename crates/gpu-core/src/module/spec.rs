//! One module in several forms, of which a device takes the best.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::fmt;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use gpu_image::Fit;

use crate::limits::{MAX_IMAGE_BYTES, read_within};
use crate::value::Digest;
use crate::{CompileOptions, Device, Error, ErrorKind, Image, Module, Result};

/// The same kernels as cubins, PTX, fatbins, AMD code objects, bundles, host libraries and source.
///
/// A device takes machine code for its own architecture first, then code that its driver has to
/// compile, and the source last. If a form does not load, it goes on to the next.
///
/// ```
/// use gpu_core::{Kernel, ModuleSpec, Result, Stream};
///
/// static KERNELS: ModuleSpec = ModuleSpec::from_source("__global__ void nothing() {}");
///
/// // The first call on each device compiles. Later ones take a few nanoseconds.
/// fn nothing(stream: &Stream) -> Result<&Kernel> {
///     stream.device().modules().kernel(&KERNELS, "nothing")
/// }
/// ```
#[derive(Clone, Default)]
pub struct ModuleSpec {
    embedded: &'static [&'static [u8]],
    /// Each with the name of its file, if it came from one.
    images: Vec<(Cow<'static, [u8]>, Option<String>)>,
    source: Option<(Cow<'static, str>, Option<CompileOptions>)>,
    /// Sets the options of an embedded source, since a constant cannot hold them.
    set_options: Option<fn(CompileOptions) -> CompileOptions>,
    digest: OnceLock<Digest>,
    pub(super) is_private: bool,
    /// A private spec's key in caches. No other spec has it but this one's clones.
    private_key: OnceLock<Digest>,
}

impl ModuleSpec {
    /// A spec with no form yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Source alone, with the default options.
    pub const fn from_source(source: &'static str) -> Self {
        // SAFETY: there is no image.
        unsafe { Self::embedded(&[], Some(source)) }
    }

    /// Images that are part of the program, and perhaps source for devices that none of them suits.
    ///
    /// # Safety
    /// As for [`image`](Self::image), for each.
    pub const unsafe fn embedded(
        images: &'static [&'static [u8]],
        source: Option<&'static str>,
    ) -> Self {
        let source = match source {
            Some(text) => Some((Cow::Borrowed(text), None)),
            None => None,
        };
        Self {
            embedded: images,
            images: Vec::new(),
            source,
            set_options: None,
            digest: OnceLock::new(),
            is_private: false,
            private_key: OnceLock::new(),
        }
    }

    /// For the code that `streamexec::Embed` writes, directly after [`embedded`](Self::embedded).
    ///
    /// # Safety
    /// `set` always gives the same options. Otherwise a cache would hold one module under the key
    /// of another.
    #[doc(hidden)]
    #[must_use]
    pub const unsafe fn embedded_options(
        mut self,
        set: fn(CompileOptions) -> CompileOptions,
    ) -> Self {
        self.set_options = Some(set);
        self
    }

    /// Keeps the module's variables from other code in the process. [`Device::global`] and
    /// [`ModuleCache::modules`](crate::ModuleCache::modules) do not find it, and a cache shares it
    /// with no other spec of the same content.
    ///
    /// A library needs this if a launch is sound only while a variable holds what the library wrote,
    /// such as a length or a pointer.
    ///
    /// ```
    /// # fn main() -> gpu_core::Result<()> {
    /// # let device = gpu_host::HostOptions::new().open()?;
    /// use gpu_core::ModuleSpec;
    ///
    /// static KERNELS: ModuleSpec = ModuleSpec::from_source("__device__ int length;").private();
    ///
    /// assert!(device.modules().module(&KERNELS)?.global::<i32>("length").is_ok());
    /// assert!(device.global::<i32>("length").is_err());
    /// # Ok(()) }
    /// ```
    #[must_use]
    pub const fn private(mut self) -> Self {
        self.is_private = true;
        self
    }

    /// Sets the source.
    #[must_use]
    pub fn source(self, text: impl Into<Cow<'static, str>>, options: CompileOptions) -> Self {
        let options = Some(options).filter(|options| *options != CompileOptions::new());
        Self { source: Some((text.into(), options)), set_options: None, ..self }.changed()
    }

    /// Adds compiled code.
    ///
    /// # Safety
    /// It is a compiler's unchanged output, and any code that it runs on loading is sound.
    #[must_use]
    pub unsafe fn image(self, bytes: impl Into<Cow<'static, [u8]>>) -> Self {
        self.with_image(bytes.into(), None)
    }

    /// Reads compiled code from a file, now, and adds it.
    ///
    /// # Errors
    /// If the file cannot be read, or is larger than [`MAX_IMAGE_BYTES`].
    ///
    /// # Safety
    /// As for [`image`](Self::image).
    pub unsafe fn image_file(self, path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().display().to_string();
        let bytes = read_within(path.as_ref(), MAX_IMAGE_BYTES).map_err(|error| {
            let is_missing = error.kind() == std::io::ErrorKind::NotFound;
            let kind = if is_missing { ErrorKind::NotFound } else { ErrorKind::Other };
            Error::new(kind, format!("cannot read {name}: {error}"))
        })?;
        Ok(self.with_image(bytes.into(), Some(name)))
    }

    fn with_image(mut self, bytes: Cow<'static, [u8]>, file: Option<String>) -> Self {
        self.images.push((bytes, file));
        self.changed()
    }

    fn changed(self) -> Self {
        Self { digest: OnceLock::new(), private_key: OnceLock::new(), ..self }
    }

    #[inline]
    pub(super) fn digest(&self) -> &Digest {
        static PRIVATE_SPECS: AtomicU64 = AtomicU64::new(0);
        if self.is_private {
            let new_key =
                || Digest::of(&("private", PRIVATE_SPECS.fetch_add(1, Ordering::Relaxed)));
            return self.private_key.get_or_init(new_key);
        }
        self.digest.get_or_init(|| {
            let images: Vec<&[u8]> = self.images().map(|(bytes, _)| bytes).collect();
            let options = self.options();
            content_digest(
                &images,
                self.source.as_ref().map(|(text, _)| (&**text, options.as_ref())),
            )
        })
    }

    /// The source's options, unless they are the defaults.
    fn options(&self) -> Option<CompileOptions> {
        let embedded = self.set_options.map(|set| set(CompileOptions::new()));
        embedded.or_else(|| self.source.as_ref()?.1.clone())
    }

    fn images(&self) -> impl Iterator<Item = (&[u8], Option<&str>)> {
        let added = self.images.iter().map(|(bytes, file)| (&**bytes, file.as_deref()));
        self.embedded.iter().map(|&bytes| (bytes, None)).chain(added)
    }
}

pub(super) fn content_digest(
    images: &[&[u8]],
    source: Option<(&str, Option<&CompileOptions>)>,
) -> Digest {
    Digest::of(&(images, source))
}

impl fmt::Debug for ModuleSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let images = self.images().map(|(bytes, file)| Offer::new(bytes, file, "").label);
        let forms: Vec<_> = images.chain(self.source.iter().map(|_| "source".into())).collect();
        write!(f, "ModuleSpec({})", forms.join("; "))
    }
}

/// A candidate image, with what its headers say about the devices that it suits.
struct Offer<'a> {
    bytes: &'a [u8],
    label: String,
    fit: Option<Fit>,
    /// Code of an unknown format, or for a device of an unknown family, is the backend's to judge.
    is_worth_trying: bool,
}

impl<'a> Offer<'a> {
    fn new(bytes: &'a [u8], file: Option<&str>, target: &str) -> Self {
        let contents = gpu_image::inspect(bytes).ok();
        let codes = contents.iter().flat_map(|contents| &contents.images);
        let fit = codes.clone().filter_map(|code| code.fit(target)).max();
        let mut targets: Vec<_> = codes.map(|code| code.target.as_str()).collect();
        targets.dedup();
        let what = match &contents {
            Some(contents) => format!("{} for {}", contents.format, targets.join(", ")),
            None => format!("an image of {} bytes", bytes.len()),
        };
        let is_known = contents.is_some() && ["sm_", "gfx"].iter().any(|x| target.starts_with(x));
        let label = file.map_or_else(|| what.clone(), |file| format!("{file} ({what})"));
        Self { bytes, label, fit, is_worth_trying: fit.is_some() || !is_known }
    }
}

/// Modules in several forms.
impl Device {
    /// Loads the form of `spec` that suits this device best.
    ///
    /// Each call loads a new module. [`modules`](Self::modules) loads each spec only once.
    ///
    /// # Errors
    /// [`InvalidImage`](ErrorKind::InvalidImage) if no form suits the device, with the reason for
    /// each. [`Compile`](ErrorKind::Compile) if the source is needed and does not compile.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// let spec = gpu_core::ModuleSpec::from_source("__global__ void nothing() {}");
    /// assert_eq!(device.load_spec(&spec)?.kernel_names(), ["nothing"]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    pub fn load_spec(&self, spec: &ModuleSpec) -> Result<Module> {
        self.load_best(spec).map(|(module, _)| module)
    }

    /// Returns the module, and a description of the form that was loaded.
    pub(super) fn load_best(&self, spec: &ModuleSpec) -> Result<(Module, String)> {
        let (module, form) = self.load_best_unlisted(spec)?;
        Ok((if spec.is_private { module } else { module.listed() }, form))
    }

    fn load_best_unlisted(&self, spec: &ModuleSpec) -> Result<(Module, String)> {
        self.context().check()?;
        let target = &self.info().target;
        let mut offers: Vec<_> =
            spec.images().map(|(bytes, file)| Offer::new(bytes, file, target)).collect();
        offers.sort_by_key(|offer| Reverse(offer.fit));

        let is_the_forms_fault = |error: &Error| {
            use ErrorKind::{InvalidImage, Unavailable, Unsupported};
            matches!(error.kind(), InvalidImage | Unavailable | Unsupported)
        };
        let mut refusals = String::new();
        let mut refuse = |label: &str, reason: &str| {
            refusals += &format!("\n  {label}: {}", reason.trim_end().replace('\n', "\n    "));
        };
        for Offer { bytes, label, is_worth_trying, .. } in offers {
            // SAFETY: whoever added the image has vouched for it.
            match is_worth_trying.then(|| unsafe { self.load_unlisted(bytes, "", &[]) }) {
                None => refuse(&label, "it is for other devices"),
                Some(Err(error)) if is_the_forms_fault(&error) => refuse(&label, error.message()),
                Some(outcome) => return Ok((outcome?, label)),
            }
        }
        let has_images = spec.images().next().is_some();
        if let Some((text, _)) = &spec.source {
            let options = spec.options().unwrap_or_default();
            let label = format!("source {}", options.source_name());
            // SAFETY: it is the compiler's own output, which runs nothing on loading.
            let load =
                |it: Image| unsafe { self.load_unlisted(&it.bytes, &it.log, &it.instantiations) };
            match self
                .run_compiler(&options, |raw| raw.compile_to_load(text, &options))
                .and_then(load)
            {
                Err(error) if has_images && is_the_forms_fault(&error) => {
                    refuse(&label, error.message());
                }
                outcome => return Ok((outcome?.compiled_from(text, &options), label)),
            }
        }
        let list = if refusals.is_empty() { " nothing" } else { &refusals };
        let message = format!("the device needs code for {target}, and was offered{list}");
        let remedy = format!("add an image for {target}, or source and a compiler for it");
        Err(self.context().note(Error::new(ErrorKind::InvalidImage, message).with_remedy(remedy)))
    }
}

/// The [`ModuleSpec`] that `streamexec::Embed` wrote under this name in the build script.
///
/// It is a constant expression, for a `static`.
#[macro_export]
macro_rules! embedded {
    ($name:literal) => {{
        use $crate::ModuleSpec;
        include!(concat!(env!("OUT_DIR"), "/", $name, ".streamexec.rs"))
    }};
}
