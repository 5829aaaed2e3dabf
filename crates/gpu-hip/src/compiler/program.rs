//! Compiles one source: the flags, the second attempts, and what is refused afterwards.

use gpu_backend_kit::{
    Form, Job, Toolchain, common_flags, compile_adapted, headers_for, with_fewer_errors,
};
use gpu_core::{CompileOptions, Error, ErrorKind, Image, Result};
use gpu_dialect::{LIBRARY_HEADERS, NUMBER_HEADERS, SHARED_HEADERS, Search, Sources};

use super::installation::Installation;
use super::{Target, headers};
use crate::NAME;

/// How the names of the macros start that tell a source of AMD's compiler.
const OWN_MACROS: &[&str] = &["__HIP", "__AMDGCN"];

/// How one attempt differs from another.
#[derive(Clone, Copy, Default, PartialEq)]
struct Attempt {
    warps: Warps,
    /// Whether the header comes first that nvcc includes unasked.
    implied: bool,
    /// Whether it instantiates kernels explicitly. Functions after its first kernel then need
    /// their `__device__`.
    explicit_kernels: bool,
    /// Whether the vector types and half are HIP's own, and not CUDA's.
    hip_types: bool,
    /// Whether `new` and `delete` are defined for it.
    allocates: bool,
}

/// What a warp is on a device whose waves have 64 lanes.
#[derive(Clone, Copy, Default, PartialEq)]
enum Warps {
    /// Each half of a wave. A use of `warpSize` is an error, after which whole waves are tried.
    #[default]
    Halves,
    /// Each half of a wave, and `warpSize` is 32. Including HIP's own header is an error, after which
    /// whole waves are tried.
    AsOnNvidia,
    /// The whole wave, so a 32-bit mask names the same lanes in both halves.
    WholeWaves,
}

impl Warps {
    /// Host code that was written for nvcc, and NVIDIA's libraries, count on warps of 32. Any other
    /// source shows by its own text whether it was written with every width in mind.
    fn of(form: Form<'_>, own_text: &Sources) -> Self {
        let is_library = |name| LIBRARY_HEADERS.iter().any(|(known, _)| *known == name);
        let is_amds =
            |word: &[u8]| OWN_MACROS.iter().any(|start| word.starts_with(start.as_bytes()));
        if form.is_device_view || form.sources.other_headers().any(is_library) {
            return if form.sources.mentions(is_amds) {
                Self::WholeWaves
            } else {
                Self::AsOnNvidia
            };
        }
        let knows_width = own_text.mentions(|word| word == b"warpSize" || is_amds(word))
            || own_text.other_headers().any(|name| name.starts_with("hip/hip_"));
        if knows_width { Self::WholeWaves } else { Self::Halves }
    }
}

pub(super) fn compile(
    hiprtc: &Installation,
    source: &str,
    target: &Target,
    options: &CompileOptions,
) -> Result<Image> {
    if !hiprtc.knows(target) {
        return Err(unknown_target(hiprtc, target));
    }
    let toolchain = Toolchain::Other { own_macros: OWN_MACROS };
    let search = Search { headers: &options.headers, defines: &options.defines, folders: &[] };
    let own_text = Sources::load(source, search, |_| None);
    let image = compile_adapted(source, options, toolchain, |form| {
        compile_form(hiprtc, form, target, Warps::of(form, &own_text))
    })?;
    refuse_constructors(&image, options.source_name()).map(|()| image)
}

fn compile_form(
    hiprtc: &Installation,
    form: Form<'_>,
    target: &Target,
    warps: Warps,
) -> Result<Image> {
    let (source, options) = (form.source, &with_late_macros(form.options));
    let built_in = [headers::BUILT_IN, NUMBER_HEADERS, SHARED_HEADERS, LIBRARY_HEADERS];
    let run = |attempt| {
        let mut job = Job::new(options.source_name(), source);
        // hipRTC writes the source to this path below a temporary folder.
        job.file = Some("source.hip");
        job.headers = headers_for(options, built_in.into_iter().flatten());
        job.flags = flags(target, options, attempt);
        job.instantiations = &options.instantiations;
        hiprtc.run(&job)
    };
    // Each mend is made once, when the errors show that the source needs it.
    let run_mended = |attempt: &mut Attempt| loop {
        let error = match run(*attempt) {
            Ok(image) => return Ok(image),
            Err(error) => error,
        };
        let mut mended = *attempt;
        // Only the preprocessor could tell that the source is written for any width.
        if error.message().contains(headers::WIDTH_ASKED) {
            mended.warps = Warps::WholeWaves;
        }
        mended.explicit_kernels |= error.message().contains(headers::EXPLICIT_KERNEL);
        mended.allocates |= error.message().contains("undefined symbol: operator ");
        if std::mem::replace(attempt, mended) == mended {
            return Err(error);
        }
    };
    let run_implied = |mut attempt| {
        run_mended(&mut attempt).or_else(|error| match error.kind() {
            // It comes second, as sources written for run-time compilers define such names themselves.
            ErrorKind::Compile if !form.is_device_view => {
                with_fewer_errors(error, run_mended(&mut Attempt { implied: true, ..attempt }))
            }
            _ => Err(error),
        })
    };
    let attempt = Attempt { warps, ..Attempt::default() };
    run_implied(attempt).or_else(|error| match headers::names_hip_type(error.message()) {
        true => with_fewer_errors(error, run_implied(Attempt { hip_types: true, ..attempt })),
        false => Err(error),
    })
}

/// Moves macros such as `__CUDA_ARCH__` from the command line to a header that the prelude includes.
/// hipRTC's own header comes before that, and would take them to mean that this is nvcc.
fn with_late_macros(options: &CompileOptions) -> CompileOptions {
    let mut options = options.clone();
    let late = options.defines.extract_if(.., |(name, _)| name.starts_with("__CUDA"));
    let text: String = late.map(|(name, value)| format!("#define {name} {value}\n")).collect();
    options.header(headers::LATE_MACROS, text)
}

fn flags(target: &Target, options: &CompileOptions, attempt: Attempt) -> Vec<Vec<u8>> {
    let wide = target.has_wide_waves() || options.flags_for(NAME).any(|f| f == "-mwavefrontsize64");
    let flags = [
        (true, format!("--offload-arch={target}")),
        (true, "-std=c++17".into()),
        // NVRTC accepts `int2{threadIdx.x, 0}`.
        (true, "-Wno-c++11-narrowing".into()),
        // A conversion of a float to an integer saturates, as on NVIDIA.
        (true, "-fno-strict-float-cast-overflow".into()),
        // Every runtime from 6.0 on loads this version. A generic target needs the next.
        (!target.is_generic(), "-mcode-object-version=5".into()),
        // Cooperative groups in hipRTC 6 have votes only with this.
        (true, "-DHIP_ENABLE_WARP_SYNC_BUILTINS".into()),
        (wide && attempt.warps == Warps::WholeWaves, "-D__SE_WHOLE_WAVES".into()),
        (wide && attempt.warps == Warps::Halves, "-D__SE_HALF_WAVES".into()),
        (wide && attempt.warps == Warps::AsOnNvidia, "-D__SE_WARPS_OF_32".into()),
        (attempt.explicit_kernels, "-D__SE_EXPLICIT_KERNELS".into()),
        (attempt.hip_types, "-D__SE_HIP_TYPES".into()),
        (true, format!("-include{}", headers::PRELUDE)),
        (attempt.allocates, "-D__SE_NEW".into()),
        (attempt.implied, "-includecuda_runtime.h".into()),
        (options.fast_math, "-ffast-math".into()),
        // As in CUDA, fast code still has infinities and NaN.
        (options.fast_math, "-fno-finite-math-only".into()),
        (options.line_info, "-gline-tables-only".into()),
    ];
    let flags = flags.into_iter().filter_map(|(on, flag)| on.then_some(flag));
    let flags = flags.chain(headers::without_hip_types().filter(|_| !attempt.hip_types));
    common_flags(flags.collect(), options, NAME)
}

fn unknown_target(hiprtc: &Installation, target: &Target) -> Error {
    Error::new(ErrorKind::Unsupported, format!("cannot compile for {target} with {hiprtc}"))
        .with_remedy("check the target's processor and features, or install a ROCm that knows it")
}

/// The runtime runs these kernels on loading and unloading, where nobody has vouched for them.
fn refuse_constructors(image: &Image, name: &str) -> Result<()> {
    let Ok(contents) = gpu_image::inspect(&image.bytes) else { return Ok(()) };
    let mut kernels = contents.images.iter().flat_map(|code| &code.kernels);
    if !kernels.any(|kernel| kernel.symbol.starts_with("amdgcn.device.")) {
        return Ok(());
    }
    let message = format!("{name} has a constructor or destructor that loading it would run");
    Err(Error::new(ErrorKind::Compile, message).with_remedy("do that work in a kernel"))
}
