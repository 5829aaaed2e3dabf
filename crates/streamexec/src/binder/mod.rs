//! Rust functions for a source's kernels.
//!
//! Every type, size and offset comes from a C++ compiler. The source's text gives only names and
//! comments, so a mistake in reading it cannot make a wrong type pass.

mod names;
mod records;
mod rust;
mod text;

use gpu_core::typed::{CType, Names, Probe};
use gpu_core::{CompileOptions, Error, ErrorKind, Image, Result};
use text::Declarations;

/// Whose compilers are asked, in order, where no target is named.
const TARGETS: [&str; 3] = ["host", "sm_90", "gfx942"];

struct Kernel {
    /// The name by which a module finds it.
    name: String,
    comment: String,
    params: Vec<Param>,
}

struct Param {
    name: String,
    of: CType,
}

/// Returns Rust source with a function for each kernel, and a type for each struct and enumeration
/// that they take. The code expects a `static MODULE: ModuleSpec` beside it.
///
/// A build script uses [`Embed::bindings`](crate::Embed::bindings) instead. This asks the compiler
/// of `options.target`, or else the first of the three that is installed.
///
/// ```
/// # if cfg!(not(feature = "host")) { return Ok(()); }
/// let code = streamexec::bindings("__global__ void twice(float* y) {}", &Default::default())?;
/// assert!(code.contains("pub unsafe fn twice") && code.contains("MutPtr<'a, f32>"));
/// # Ok::<(), streamexec::Error>(())
/// ```
///
/// # Errors
/// Those of [`compile`](crate::compile), and [`Unsupported`](ErrorKind::Unsupported) with the names
/// of the kernel and the parameter, for a type that Rust cannot express.
pub fn bindings(source: &str, options: &CompileOptions) -> Result<String> {
    let (target, image) = match &options.target {
        Some(target) => (target.as_str(), symbols_of(source, target, options)?),
        None => compile_with_any(source, options)?,
    };
    generate(source, options, target, &image)
}

/// An image that is only read, and never run.
fn symbols_of(source: &str, target: &str, options: &CompileOptions) -> Result<Image> {
    Probe::symbols_only(options, |options| crate::compile(source, target, options))
}

/// A source with inline PTX compiles only with NVRTC, so an error of one compiler is not final.
pub(crate) fn compile_with_any(
    source: &str,
    options: &CompileOptions,
) -> Result<(&'static str, Image)> {
    let mut first = None;
    for target in TARGETS {
        match symbols_of(source, target, options) {
            Ok(image) => return Ok((target, image)),
            Err(error) if error.kind() == ErrorKind::Compile => _ = first.get_or_insert(error),
            Err(_) => {}
        }
    }
    Err(first.unwrap_or_else(|| {
        Error::new(ErrorKind::Unavailable, "bindings need a C++ compiler, and none was found")
            .with_remedy(
                "install g++, NVRTC or hipRTC; `streamexec devices` shows where each is sought",
            )
    }))
}

/// `image` is the source as it is compiled for `target`.
pub(crate) fn generate(
    source: &str,
    options: &CompileOptions,
    target: &str,
    image: &Image,
) -> Result<String> {
    let probe =
        Probe { source, options, compile: &|source, options| symbols_of(source, target, options) };
    let (symbols, text) =
        (Names::new(kernel_symbols(target, image)?), Declarations::read(source, options));
    let names = symbols.list();
    let unmangled: Vec<_> =
        names.iter().copied().filter(|name| symbols.types(name).is_none()).collect();
    let spelled: Vec<_> = unmangled.iter().map(|name| text.path_of(name)).collect();
    let mut probed =
        probe.params(&spelled.iter().map(String::as_str).collect::<Vec<_>>())?.into_iter();
    let kernel = |name: &&str| {
        let types = symbols.types(name).or_else(|| probed.next()).unwrap_or_default();
        let (comment, declared) = text.kernel(name, types.len());
        let param = |(of, declared): (CType, text::Variable)| Param {
            of: declared.refine(of),
            name: declared.name,
        };
        Kernel {
            name: (*name).into(),
            comment,
            params: types.into_iter().zip(declared).map(param).collect(),
        }
    };
    let kernels: Vec<_> = names.iter().map(kernel).collect();
    Ok(rust::render(&kernels, &records::describe(&probe, &text, &kernels)?))
}

fn kernel_symbols(target: &str, image: &Image) -> Result<Vec<String>> {
    #[cfg(feature = "host")]
    if target.starts_with("host") {
        return Ok(gpu_host::inspect(&image.bytes)?
            .kernels
            .into_iter()
            .map(|(symbol, _)| symbol)
            .collect());
    }
    let contents = gpu_image::inspect(&image.bytes).map_err(|error| {
        Error::new(
            ErrorKind::InvalidImage,
            format!("cannot list the kernels for {target}: {error}"),
        )
    })?;
    Ok(contents
        .images
        .into_iter()
        .take(1)
        .flat_map(|code| code.kernels)
        .map(|kernel| kernel.symbol)
        .collect())
}

/// The module and the functions that [`Embed::bindings`](crate::Embed::bindings) wrote under this
/// name in the build script. Put it in a Rust module of its own: `mod kernels { bindings!("kernels"); }`.
#[macro_export]
macro_rules! bindings {
    ($name:literal) => {
        /// The kernels' compiled code or source.
        pub static MODULE: $crate::ModuleSpec = $crate::embedded!($name);

        include!(concat!(env!("OUT_DIR"), "/", $name, ".bindings.rs"));
    };
}
