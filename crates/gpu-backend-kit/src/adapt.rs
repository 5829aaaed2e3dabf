//! Compiles a source that was written for nvcc: as it stands if that works, and else adapted.

use std::io::Read;
use std::path::{Path, PathBuf};

use gpu_core::limits::MAX_SOURCE_BYTES;
use gpu_core::{CompileOptions, Error, ErrorKind, Image, Result};
use gpu_dialect::{Search, Sources};

const ARCH: &str = "__CUDA_ARCH__";

/// The macros of nvcc and its headers that [`compile_adapted`] defines for other compilers, besides
/// `__CUDA_ARCH__`. They say CUDA 12.4, whose kernel language the built-in headers follow.
const TOOLKIT_MACROS: [(&str, &str); 5] = [
    ("__CUDACC__", "1"),
    ("__CUDACC_VER_MAJOR__", "12"),
    ("__CUDACC_VER_MINOR__", "4"),
    ("CUDA_VERSION", "12040"),
    ("CUDART_VERSION", "12040"),
];

/// Whose compiler [`compile_adapted`] adapts a source to.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Toolchain {
    /// NVRTC, which defines `__CUDA_ARCH__` itself and takes inline PTX.
    Nvidia {
        /// A statement to start each kernel with, unless the source synchronizes with other grids
        /// by itself or then fails to compile.
        initial_wait: Option<&'static str>,
    },
    /// Any other.
    Other {
        /// How the names of its own predefined macros start, such as `__HIP`.
        own_macros: &'static [&'static str],
    },
}

/// One form of a source, which [`compile_adapted`] asks a backend to compile.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Form<'a> {
    /// The text to compile.
    pub source: &'a str,
    /// The user's options, with nvcc's macros and any edited headers added.
    pub options: &'a CompileOptions,
    /// The source with the user's headers, for questions about its text.
    pub sources: &'a Sources,
    /// Whether host code has been left out.
    pub is_device_view: bool,
}

/// One choice of texts and macros, which is tried whole and then as its device view.
struct Variant<'a> {
    sources: &'a Sources,
    /// Whether the texts differ from the user's.
    is_edited: bool,
    macros: Vec<(&'static str, String)>,
}

/// Calls `compile` with the source, and while that gives compile errors, with other forms of it:
///
/// 1. Its device view, which leaves host code out.
/// 2. For other compilers than NVIDIA's: with the alternatives to inline PTX chosen, then with older
///    values of `__CUDA_ARCH__`, and at last with none. The log warns of the last two.
///
/// ```
/// use gpu_backend_kit::{Toolchain, compile_adapted};
/// use gpu_core::{CompileOptions, Image};
///
/// let source = "#if __CUDA_ARCH__ >= 800\n__global__ void k() {}\n#endif";
/// let toolchain = Toolchain::Other { own_macros: &["__ACME"] };
/// compile_adapted(source, &CompileOptions::new(), toolchain, |form| {
///     assert_eq!(form.options.defines, [("__CUDA_ARCH__".into(), "900".into())]);
///     Ok(Image::new(Vec::new()))
/// })?;
/// # Ok::<(), gpu_core::Error>(())
/// ```
///
/// # Errors
/// If no form compiles, the error is that of the first, or of its device view if it has one.
pub fn compile_adapted(
    source: &str,
    options: &CompileOptions,
    toolchain: Toolchain,
    mut compile: impl FnMut(Form<'_>) -> Result<Image>,
) -> Result<Image> {
    let mut original = load_sources(source, options);
    let own_macros = match toolchain {
        Toolchain::Other { own_macros } => own_macros,
        Toolchain::Nvidia { initial_wait } => {
            let is_edited = original.unmark_lambdas();
            let mut attempt = |sources: &Sources, is_edited| {
                Variant { sources, is_edited, macros: Vec::new() }.compile(
                    source,
                    options,
                    &mut compile,
                )
            };
            let mut waiting = original.clone();
            let waits = initial_wait
                .is_some_and(|it| !original.orders_grids() && waiting.start_kernels_with(it));
            // An error is reported from the user's own text.
            let first = waits.then(|| attempt(&waiting, true)).filter(is_final);
            return first.unwrap_or_else(|| attempt(&original, is_edited));
        }
    };
    let is_wanted = |name: &str| {
        options.defines.iter().all(|(given, _)| given != name) && original.may_mention(name)
    };
    let toolkit = TOOLKIT_MACROS.iter().filter(|(name, _)| is_wanted(name));
    let toolkit: Vec<_> = toolkit.map(|&(name, value)| (name, value.to_owned())).collect();
    let architectures = if is_wanted(ARCH) { original.architectures() } else { Vec::new() };
    let with_arch = |arch: Option<&u32>| {
        toolkit.iter().cloned().chain(arch.map(|arch| (ARCH, arch.to_string()))).collect::<Vec<_>>()
    };

    let mut own = original.clone();
    let is_own = |word: &[u8]| own_macros.iter().any(|start| word.starts_with(start.as_bytes()));
    let is_edited = own.prefer_own_branches(is_own);
    let first = Variant { sources: &own, is_edited, macros: with_arch(architectures.first()) };
    let error = match first.compile(source, options, &mut compile) {
        Err(error) if error.kind() == ErrorKind::Compile => error,
        result => return result,
    };

    let mut without_ptx = own.clone();
    let avoids_ptx = without_ptx.avoid_guarded_ptx();
    let mut older = architectures.iter().enumerate().skip(usize::from(!avoids_ptx));
    let guarded =
        |how: String| Some(format!("compiled {how}, so guarded code may be missing. The reason"));
    let adapted = older.find_map(|(rank, arch)| {
        let variant = Variant {
            sources: &without_ptx,
            is_edited: is_edited || avoids_ptx,
            macros: with_arch(Some(arch)),
        };
        let caveat = guarded(format!("with {ARCH} as {arch}")).filter(|_| rank > 0);
        let result = variant.compile(source, options, &mut compile);
        Some(result.map(|image| warn(image, options, caveat, &error))).filter(is_final)
    });
    // No GPU is without these macros, so this form gets no device view: it is only for sources that
    // were written for such a compiler.
    let plain = || {
        let names: Vec<_> = first.macros.iter().map(|(name, _)| *name).collect();
        let form = Form { source, options, sources: &original, is_device_view: false };
        let result = (!names.is_empty()).then(|| compile(form))?;
        let caveat = guarded(format!("without {}", names.join(", ")));
        Some(result.map(|image| warn(image, options, caveat, &error))).filter(is_final)
    };
    adapted.or_else(plain).unwrap_or(Err(error))
}

/// Whether another form of the source could not change the result.
fn is_final(result: &Result<Image>) -> bool {
    !matches!(result, Err(error) if error.kind() == ErrorKind::Compile)
}

impl Variant<'_> {
    fn compile(
        &self,
        source: &str,
        options: &CompileOptions,
        compile: &mut impl FnMut(Form<'_>) -> Result<Image>,
    ) -> Result<Image> {
        let mut options = options.clone();
        options
            .defines
            .extend(self.macros.iter().map(|(name, value)| ((*name).into(), value.clone())));
        let whole =
            Form { source, options: &options, sources: self.sources, is_device_view: false };
        let result =
            if self.is_edited { compile_texts(whole, "", compile) } else { compile(whole) };
        let error = match result {
            Err(error) if error.kind() == ErrorKind::Compile => error,
            result => return result,
        };
        let Some(view) = self.sources.device_view(&options.instantiations) else {
            return Err(with_remedy(error));
        };
        let form = Form { sources: &view.sources, is_device_view: view.had_host_code, ..whole };
        let caveat = "functions that no kernel calls are left out. The reason";
        let caveat = (!view.had_host_code).then(|| caveat.into());
        let image = compile_texts(form, &view.prologue, compile).map_err(with_remedy)?;
        Ok(warn(image, &options, caveat, &error))
    }
}

/// Compiles the texts of `form.sources` in place of the user's files.
fn compile_texts(
    form: Form<'_>,
    prologue: &str,
    compile: &mut impl FnMut(Form<'_>) -> Result<Image>,
) -> Result<Image> {
    let display = |path: &Path| path.components().collect::<PathBuf>().display().to_string();
    let inlined = form.sources.inline("adapted", display);
    let mut options = form.options.clone();
    options.headers.retain(|(name, _)| inlined.headers.iter().all(|(new, _)| new != name));
    options.headers.extend(inlined.headers);
    let source = [prologue, inlined.source.trim_start_matches('\u{feff}')].concat();
    compile(Form { source: &source, options: &options, ..form })
}

/// Adds a warning to the log, with the first message of the `error` that made it necessary.
fn warn(
    mut image: Image,
    options: &CompileOptions,
    caveat: Option<String>,
    error: &Error,
) -> Image {
    if let Some(caveat) = caveat {
        let reason = error_lines(error).next().unwrap_or(error.message());
        image.log += &format!("{}: warning: {caveat}:\n  {reason}\n", options.source_name());
    }
    image
}

/// The compiler's own lines that report an error.
fn error_lines(error: &Error) -> impl Iterator<Item = &str> {
    error.message().lines().skip(1).filter(|line| line.contains("error"))
}

/// Says what to do about the parts of CUDA that a compiler's own message only calls unknown.
fn with_remedy(error: Error) -> Error {
    const REMEDIES: [(&[&str], &str); 3] = [
        (
            &[
                "TextureObject_t",
                "SurfaceObject_t",
                "tex1D",
                "tex2D",
                "tex3D",
                "texCubemap",
                "surf2D",
            ],
            "textures and surfaces compile for NVIDIA alone: pass a pointer, and read through it or `__ldg`",
        ),
        (
            &["constraint", "invalid instruction", "inline asm", "asm string"],
            "inline PTX runs on NVIDIA alone: put it under `#ifdef __CUDA_ARCH__`, with C++ after `#else`",
        ),
        (
            &["<<<", "__global__ function", "cudaLaunchDevice", "kernel launch from"],
            "a kernel cannot launch another: launch both from the host, or record them in a graph",
        ),
    ];
    let is_named = |signs: &[&str]| {
        error_lines(&error).any(|line| signs.iter().any(|sign| line.contains(sign)))
    };
    match REMEDIES.iter().find(|(signs, _)| is_named(signs)) {
        Some((_, remedy)) if error.remedy().is_none() => error.with_remedy(*remedy),
        _ => error,
    }
}

/// A source with the user's own headers. The folders of toolkits and frameworks are not read.
fn load_sources(source: &str, options: &CompileOptions) -> Sources {
    const LANDMARKS: [&str; 6] = [
        "cuda_runtime_api.h",
        "hip/hip_runtime.h",
        "cub/cub.cuh",
        "cuda/std/version",
        "torch/extension.h",
        "torch/all.h",
    ];
    let is_users = |folder: &PathBuf| !LANDMARKS.iter().any(|file| folder.join(file).is_file());
    let folders = options.include_dirs.iter().map(|folder| Path::new(".").join(folder));
    let folders: Vec<_> = folders.filter(is_users).collect();
    let search = Search { headers: &options.headers, folders: &folders, defines: &options.defines };
    Sources::load(source, search, |path| {
        let mut bytes = Vec::new();
        std::fs::File::open(path).ok()?.take(MAX_SOURCE_BYTES + 1).read_to_end(&mut bytes).ok()?;
        (bytes.len() as u64 <= MAX_SOURCE_BYTES)
            .then(|| String::from_utf8_lossy(&bytes).into_owned())
    })
}
