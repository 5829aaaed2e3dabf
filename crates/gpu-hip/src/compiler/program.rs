//! Compiles one source: the flags, the second attempts, and what is refused afterwards.

use gpu_backend_kit::{Job, common_flags, headers_for, with_fewer_errors};
use gpu_core::{CompileOptions, Error, ErrorKind, Image, Result};
use gpu_dialect::{NUMBER_HEADERS, SHARED_HEADERS, Search, Sources};

use super::installation::Installation;
use super::{Target, headers};
use crate::NAME;

/// How one attempt differs from another.
#[derive(Clone, Copy, Default, PartialEq)]
struct Attempt {
    /// Whether a 32-bit mask means the whole wave, rather than the caller's 32 lanes of it.
    whole_waves: bool,
    /// Whether the header comes first that nvcc includes unasked.
    implied: bool,
    /// Whether it instantiates kernels explicitly. Functions after its first kernel then need
    /// their `__device__`.
    explicit_kernels: bool,
    /// Whether the vector types and half are HIP's own, and not CUDA's.
    hip_types: bool,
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
    let run = |attempt| {
        hiprtc.run(&Job {
            source,
            name: options.source_name(),
            // hipRTC writes the source to this path below a temporary folder.
            file: Some("source.hip"),
            headers: headers_for(
                options,
                headers::BUILT_IN.iter().chain(NUMBER_HEADERS).chain(SHARED_HEADERS),
            ),
            flags: flags(target, options, attempt),
            instantiations: &options.instantiations,
        })
    };
    // Each mend is made once, when the errors show that the source needs it.
    let run_mended = |attempt: &mut Attempt| loop {
        let error = match run(*attempt) {
            Ok(image) => return Ok(image),
            Err(error) => error,
        };
        let mut mended = *attempt;
        // A header in an include folder has asked for the width.
        mended.whole_waves |= error.message().contains(headers::WIDTH_ASKED);
        mended.explicit_kernels |= error.message().contains(headers::EXPLICIT_KERNEL);
        if std::mem::replace(attempt, mended) == mended {
            return Err(error);
        }
    };
    let run_implied = |mut attempt| {
        run_mended(&mut attempt).or_else(|error| match error.kind() {
            // It comes second, as sources written for run-time compilers define such names themselves.
            ErrorKind::Compile => {
                with_fewer_errors(error, run_mended(&mut Attempt { implied: true, ..attempt }))
            }
            _ => Err(error),
        })
    };
    let attempt = Attempt { whole_waves: knows_wave_width(source, options), ..Attempt::default() };
    let image =
        run_implied(attempt).or_else(|error| match headers::names_hip_type(error.message()) {
            true => with_fewer_errors(error, run_implied(Attempt { hip_types: true, ..attempt })),
            false => Err(error),
        })?;
    refuse_constructors(&image, options.source_name()).map(|()| image)
}

/// Whether the source's code shows that it was written with waves of any width in mind.
fn knows_wave_width(source: &str, options: &CompileOptions) -> bool {
    let search = Search { headers: &options.headers, defines: &options.defines, folders: &[] };
    let sources = Sources::load(source, search, |_| None);
    let is_sign = |word: &[u8]| {
        word == b"warpSize" || word.starts_with(b"__HIP") || word.starts_with(b"__AMDGCN")
    };
    sources.mentions(is_sign) || sources.other_headers().any(|name| name.starts_with("hip/hip_"))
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
        (wide && attempt.whole_waves, "-D__SE_WHOLE_WAVES".into()),
        (wide && !attempt.whole_waves, "-D__SE_HALF_WAVES".into()),
        (attempt.explicit_kernels, "-D__SE_EXPLICIT_KERNELS".into()),
        (attempt.hip_types, "-D__SE_HIP_TYPES".into()),
        (true, format!("-include{}", headers::PRELUDE)),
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
