//! Prepares compiled code for a driver, and remembers the kernels of each loaded module.

use std::collections::{HashMap, HashSet};
use std::ffi::{CString, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

use gpu_core::backend::{LoadedModule, RawModule};
use gpu_core::{Error, ErrorKind, Param, ParamKind, Result};
use gpu_image::{Code, Format};

/// A checked copy of compiled code, aligned and NUL-terminated as a driver needs it.
///
/// A driver's load routine takes a pointer and no length, so it reads past the end of a truncated
/// image. This type exists only for an image that is complete.
///
/// ```
/// use gpu_backend_kit::ModuleImage;
/// use gpu_image::Format;
///
/// let ptx = b".version 8.0 .target sm_90 .address_size 64 .entry k() { ret; }";
/// assert_eq!(ModuleImage::new(ptx, &[Format::Ptx])?.targets(), "sm_90");
/// assert!(ModuleImage::new(b"\x7fELF", &[Format::Cubin]).is_err());
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "cuModuleLoadData", alias = "hipModuleLoadData")]
#[derive(Debug)]
pub struct ModuleImage {
    /// Drivers read binaries as aligned words, and text up to a NUL.
    words: Vec<u64>,
    codes: Vec<Code>,
}

impl ModuleImage {
    /// Checks and copies an image. One in a newer variant of an accepted format cannot be checked,
    /// and is accepted with no [`codes`](Self::codes), since the driver may know it.
    ///
    /// # Errors
    /// [`InvalidImage`](ErrorKind::InvalidImage) if the image is truncated, malformed, or in none of
    /// `formats`.
    pub fn new(image: &[u8], formats: &[Format]) -> Result<Self> {
        let refuse =
            |reason| Error::new(ErrorKind::InvalidImage, format!("cannot load the code: {reason}"));
        let image = image.strip_prefix("\u{feff}".as_bytes()).unwrap_or(image);
        let (format, codes) = match gpu_image::inspect(image) {
            Ok(contents) if formats.contains(&contents.format) => {
                (contents.format, contents.images)
            }
            Err(gpu_image::Error::Unsupported { format, .. }) if formats.contains(&format) => {
                (format, Vec::new())
            }
            Ok(contents) => {
                let wanted = formats.iter().map(Format::to_string).collect::<Vec<_>>().join(" or ");
                return Err(refuse(format!("its format is {}, not {wanted}", contents.format)));
            }
            Err(error) => return Err(refuse(error.to_string()).with_source(error)),
        };
        let mut words = vec![0u64; image.len() / 8 + 1];
        let bytes = &mut bytemuck::cast_slice_mut::<_, u8>(&mut words)[..image.len()];
        bytes.copy_from_slice(image);
        if format == Format::Ptx {
            // The driver rejects a non-ASCII byte, even in a comment.
            bytes.iter_mut().filter(|byte| !byte.is_ascii()).for_each(|byte| *byte = b' ');
        }
        Ok(Self { words, codes })
    }

    /// The address to give the driver. Moving `self` does not change it.
    pub fn as_ptr(&self) -> *const c_void {
        self.words.as_ptr().cast()
    }

    /// The image's bytes, with at least one NUL after them.
    pub fn padded_bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.words)
    }

    /// The targets, kernels and globals that the image describes: one entry, or several for a bundle.
    pub fn codes(&self) -> &[Code] {
        &self.codes
    }

    /// The targets as a comma-separated list, for an error message.
    pub fn targets(&self) -> String {
        distinct(self.codes.iter().map(|code| &code.target)).join(", ")
    }
}

/// Each kernel's parameters by its symbol, where the image describes them.
type Parameters = HashMap<String, Option<Vec<Param>>>;

/// The kernel parameters of a device's loaded modules, as read from their images. The runtime
/// checks launches against them, and most drivers cannot be asked.
///
/// `Kept` is what the backend stores for each module: the [`ModuleImage`] itself if its driver
/// goes on reading that, or else `()`.
///
/// ```
/// use gpu_backend_kit::{LoadedModules, ModuleImage};
/// use gpu_core::backend::RawModule;
///
/// let ptx = b".version 8.0 .target sm_90 .address_size 64 .entry k(.param .f32 a) { ret; }";
/// let image = ModuleImage::new(ptx, &[gpu_image::Format::Ptx])?;
/// let handle = RawModule(1); // what the driver made of `image.as_ptr()`
///
/// let modules = LoadedModules::default();
/// assert_eq!(modules.add(handle, image, drop).kernels, ["k"]);
/// assert_eq!(modules.params(handle, "k").map(|params| params[0].size), Some(4));
/// modules.remove(handle);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Debug)]
pub struct LoadedModules<Kept>(Mutex<HashMap<RawModule, (Parameters, Kept)>>);

impl<Kept> Default for LoadedModules<Kept> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Kept> LoadedModules<Kept> {
    fn lock(&self) -> MutexGuard<'_, HashMap<RawModule, (Parameters, Kept)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds a module that the driver has loaded from `image`, and stores what `keep` returns. The
    /// result is the one for [`RawDevice::load_module`](gpu_core::backend::RawDevice::load_module).
    pub fn add(
        &self,
        handle: RawModule,
        image: ModuleImage,
        keep: impl FnOnce(ModuleImage) -> Kept,
    ) -> LoadedModule {
        let (codes, mut module) = (image.codes(), LoadedModule::new(handle));
        module.kernels = distinct(codes.iter().flat_map(|c| &c.kernels).map(|k| &k.symbol));
        module.globals = distinct(codes.iter().flat_map(|c| &c.globals).map(|g| &g.symbol));
        let entry = (parameters(codes), keep(image));
        self.lock().insert(handle, entry);
        module
    }

    /// Removes a module. Call this before unloading it, because the driver may then give the same
    /// handle to another thread's module.
    pub fn remove(&self, module: RawModule) -> Option<Kept> {
        self.lock().remove(&module).map(|(_, kept)| kept)
    }

    /// Passes what is stored for a module to `read`.
    pub fn with_kept<R>(&self, module: RawModule, read: impl FnOnce(&Kept) -> R) -> Option<R> {
        self.lock().get(&module).map(|(_, kept)| read(kept))
    }

    /// A kernel's parameters, if its image describes them.
    pub fn params(&self, module: RawModule, symbol: &str) -> Option<Vec<Param>> {
        self.lock().get(&module)?.0.get(symbol)?.clone()
    }
}

/// The driver chooses among a container's entries, so only what they all agree on is known.
fn parameters(codes: &[Code]) -> Parameters {
    let mut all = Parameters::new();
    for kernel in codes.iter().flat_map(|code| &code.kernels) {
        let params = kernel.params.as_deref().map(Param::list_of);
        let known = all.entry(kernel.symbol.clone()).or_insert_with(|| params.clone());
        *known = known.take().zip(params).and_then(|(a, b)| agreement(&a, &b));
    }
    all
}

fn agreement(a: &[Param], b: &[Param]) -> Option<Vec<Param>> {
    let both = |(a, b): (&Param, &Param)| {
        let mut agreed = *a;
        agreed.kind = if a.kind == b.kind { a.kind } else { ParamKind::Bytes };
        agreed.align = a.align.min(b.align);
        (a.size == b.size).then_some(agreed)
    };
    (a.len() == b.len()).then(|| a.iter().zip(b).map(both).collect())?
}

fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = HashSet::new();
    names.filter(|name| seen.insert(*name)).cloned().collect()
}

/// Converts the name of a kernel or a global to a C string.
///
/// ```
/// assert_eq!(gpu_backend_kit::c_symbol("saxpy")?.as_c_str(), c"saxpy");
/// # Ok::<(), gpu_core::Error>(())
/// ```
///
/// # Errors
/// [`NotFound`](ErrorKind::NotFound) if the name contains a NUL, as no symbol does.
pub fn c_symbol(symbol: &str) -> Result<CString> {
    CString::new(symbol)
        .map_err(|_| Error::new(ErrorKind::NotFound, format!("no symbol is named {symbol:?}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ptx(params: &str) -> Vec<Code> {
        let text =
            format!(".version 8.0 .target sm_90 .address_size 64 .entry k({params}) {{ ret; }}");
        ModuleImage::new(text.as_bytes(), &[Format::Ptx]).unwrap().codes
    }

    #[test]
    fn entries_of_a_container_give_only_the_parameters_that_they_agree_on() {
        let of = |a, b| parameters(&[ptx(a), ptx(b), ptx(a)].concat())["k"].clone();
        let one = |kind| Some(vec![Param::new(4, kind)]);
        assert_eq!(of(".param .f32 a", ".param .f32 a"), one(ParamKind::Float));
        assert_eq!(of(".param .f32 a", ".param .b8 a[4]"), one(ParamKind::Bytes));
        assert_eq!(of(".param .f32 a", ".param .f64 a"), None);
        assert_eq!(of(".param .f32 a", ""), None);
    }

    #[test]
    fn foreign_and_truncated_bytes_never_reach_the_driver() {
        for image in [&b""[..], b"__global__ void k() {}", b"\x7fELF\x02\x01\x01"] {
            assert_eq!(
                ModuleImage::new(image, &[Format::Cubin]).unwrap_err().kind(),
                ErrorKind::InvalidImage
            );
        }
    }
}
