//! Images on their way to a driver, and what they told about each loaded module.

use std::collections::{HashMap, HashSet};
use std::ffi::{CString, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

use gpu_image::{Code, Format};

use gpu_core::backend::{LoadedModule, RawModule};
use gpu_core::{Error, ErrorKind, Param, ParamKind, Result};

/// A whole image, in the form in which a driver reads it.
#[derive(Debug)]
pub struct Loadable {
    /// Drivers read binaries as aligned words, and text up to a NUL.
    words: Vec<u64>,
    codes: Vec<Code>,
}

impl Loadable {
    /// Refuses what is not whole, or not in one of `formats`: drivers take no length, and would
    /// read past the end.
    pub fn new(image: &[u8], formats: &[Format]) -> Result<Self> {
        let refuse =
            |reason| Error::new(ErrorKind::InvalidImage, format!("cannot load the code: {reason}"));
        let image = image.strip_prefix("\u{feff}".as_bytes()).unwrap_or(image);
        let (format, codes) = match gpu_image::inspect(image) {
            Ok(contents) if formats.contains(&contents.format) => {
                (contents.format, contents.images)
            }
            // The caller vouches for it, and the driver may know a form that is newer than the reader.
            Err(gpu_image::Error::Unsupported { format, .. }) if formats.contains(&format) => {
                (format, Vec::new())
            }
            Ok(contents) => {
                let wanted = formats.iter().map(Format::to_string).collect::<Vec<_>>().join(" or ");
                return Err(refuse(format!("its format is {}, not {wanted}", contents.format)));
            }
            Err(error) => return Err(refuse(error.to_string())),
        };
        let mut words = vec![0u64; image.len() / 8 + 1];
        let bytes = &mut bytemuck::cast_slice_mut::<_, u8>(&mut words)[..image.len()];
        bytes.copy_from_slice(image);
        if format == Format::Ptx {
            // The driver refuses all but ASCII, even in a comment.
            bytes.iter_mut().filter(|byte| !byte.is_ascii()).for_each(|byte| *byte = b' ');
        }
        Ok(Self { words, codes })
    }

    /// The address to give the driver. Moving `self` does not change it.
    pub fn as_ptr(&self) -> *const c_void {
        self.words.as_ptr().cast()
    }

    /// The code for each target, as far as it could be read.
    pub fn codes(&self) -> &[Code] {
        &self.codes
    }

    /// Its targets, for a message.
    pub fn targets(&self) -> String {
        distinct(self.codes.iter().map(|code| &code.target)).join(", ")
    }
}

/// Each kernel's parameters by its symbol, where the image tells them.
type Parameters = HashMap<String, Option<Vec<Param>>>;

/// What the image of each loaded module told, and what else a backend keeps for it.
#[derive(Debug)]
pub struct Modules<Kept>(Mutex<HashMap<RawModule, (Parameters, Kept)>>);

impl<Kept> Default for Modules<Kept> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Kept> Modules<Kept> {
    fn lock(&self) -> MutexGuard<'_, HashMap<RawModule, (Parameters, Kept)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes a module that the driver has made from `image`.
    pub fn add(
        &self,
        handle: RawModule,
        image: Loadable,
        keep: impl FnOnce(Loadable) -> Kept,
    ) -> LoadedModule {
        let (codes, mut module) = (image.codes(), LoadedModule::new(handle));
        module.kernels = distinct(codes.iter().flat_map(|c| &c.kernels).map(|k| &k.symbol));
        module.globals = distinct(codes.iter().flat_map(|c| &c.globals).map(|g| &g.symbol));
        let entry = (parameters(codes), keep(image));
        self.lock().insert(handle, entry);
        module
    }

    /// Forgets a module. This comes before unloading it, because the driver may then give the same
    /// handle to another thread's module.
    pub fn remove(&self, module: RawModule) -> Option<Kept> {
        self.lock().remove(&module).map(|(_, kept)| kept)
    }

    /// A kernel's parameters, if its image told them.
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

/// A symbol as drivers take it.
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
        Loadable::new(text.as_bytes(), &[Format::Ptx]).unwrap().codes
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
                Loadable::new(image, &[Format::Cubin]).unwrap_err().kind(),
                ErrorKind::InvalidImage
            );
        }
    }
}
