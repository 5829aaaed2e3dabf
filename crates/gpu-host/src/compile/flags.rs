//! The compiler's options.

use gpu_core::CompileOptions;

use super::Compiler;
use crate::NAME;
use crate::image::Target;

pub(super) const ALWAYS: &[&str] = &[
    "-std=c++17",
    "-O3",
    "-pipe",
    "-fno-lto",
    "-fdiagnostics-color=never",
    // Rewriting keeps lines, but moves columns.
    "-fno-show-column",
    // As on a GPU.
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-ffp-contract=fast",
    "-fsigned-char",
    // `functions.h` defines these to saturate, and the compiler would call the C library's instead.
    "-fno-builtin-llrint",
    "-fno-builtin-llrintf",
    "-fno-builtin-llround",
    "-fno-builtin-llroundf",
    // Kernels read floats as `float4` and halves as integers, and GPU compilers let them.
    "-fno-strict-aliasing",
    // Stacks are switched, and some systems turn these on by default.
    "-fno-stack-protector",
    "-fcf-protection=none",
    "-U_FORTIFY_SOURCE",
    // `runtime.h` has the handler, so that a division by zero does not end the process.
    "-fsanitize=integer-divide-by-zero",
    "-fno-sanitize-recover=integer-divide-by-zero",
];

pub(super) const SYSTEM: &[&str] = if cfg!(windows) { WINDOWS } else { LINUX };

const LINUX: &[&str] = &[
    "-fPIC",
    "-fno-plt",
    "-fvisibility=hidden",
    // A large frame must not step over the guard below its stack. On Windows none ever does.
    "-fstack-clash-protection",
];

const WINDOWS: &[&str] = &[
    // With unwind tables, GCC aligns no frame beyond 16 bytes, and yet spills AVX registers as if it had.
    "-fno-asynchronous-unwind-tables",
    "-fno-unwind-tables",
    // `runtime.h` chooses MinGW's, and no other function may stand in for it.
    "-fno-builtin-printf",
    // GCC would merge a pair of these into MinGW's `sincos`, which is inexact for large angles.
    "-fno-builtin-sin",
    "-fno-builtin-sinf",
];

const GCC: &[&str] = &[
    "-fno-diagnostics-show-caret",
    "-ftrack-macro-expansion=0",
    // Kernels are told apart by address, and no symbol may keep a library from being unloaded.
    "-fno-ipa-icf",
    "-fno-gnu-unique",
    "-Wno-psabi",
    // Otherwise GCC assumes that a function with a barrier leaves its caller's shared memory alone.
    "-fno-ipa-reference",
    // Undefined arithmetic may give another value than on a GPU, but must not make a loop endless or
    // have a function run into the next. `runtime.h` has the handler for the latter.
    "-fno-aggressive-loop-optimizations",
    "-fsanitize=return",
];

/// What GCC needs on some systems alone.
pub(super) const GCC_SYSTEM: &[&str] = if cfg!(windows) {
    // It would respell some headers' paths, which `Folder::hide_path` must recognise.
    &["-fno-canonical-system-headers"]
} else if cfg!(target_arch = "aarch64") {
    // With TLS descriptors, glibc 2.36 can crash in a library that is loaded after another was unloaded.
    &["-mtls-dialect=trad"]
} else {
    &[]
};

/// What has GCC vectorise the loop over a block's threads.
const GCC_THREAD_LOOP: &[&str] = &[
    // It cannot vectorise index arithmetic under a condition. With each part of `x < w && y < h` as a
    // branch of its own, it moves one out of the loop, and cuts the loop in two at the other.
    "--param=logical-op-non-short-circuit=0",
    "--param=max-unswitch-insns=500",
    // A short inner loop, as over a filter's taps, has to be unrolled first.
    "--param=max-completely-peeled-insns=800",
    "--param=vect-max-version-for-alias-checks=40",
];

const CLANG: &[&str] = &[
    "-fno-caret-diagnostics",
    "-Qunused-arguments",
    "-Wno-pass-failed",
    "-fno-strict-return",
    "-Wno-psabi",
    "-Wno-c++11-narrowing",
    // A conversion of a float to an integer saturates, as on a GPU.
    "-fno-strict-float-cast-overflow",
    // The built-in assembler would not apply the macros of `undefined.h`.
    "-fno-integrated-as",
];

/// Infinities stay, as kernels use them to mask values.
const FAST_MATH: &[&str] = &["-fassociative-math", "-freciprocal-math", "-fno-signed-zeros"];

/// The C start-up files would add code that runs on loading.
pub(super) const LINK: &[&str] = if cfg!(windows) { LINK_WINDOWS } else { LINK_LINUX };

const LINK_WINDOWS: &[&str] = &[
    "-shared",
    "-nostdlib",
    "-Wl,--entry=0,--disable-auto-import,--disable-runtime-pseudo-reloc,--nxcompat,--dynamicbase",
    // Equal sources give equal images.
    "-Wl,--no-insert-timestamp,--disable-auto-image-base",
    // The Universal C Runtime is part of Windows, and its math goes before MinGW's: that is less exact,
    // and its `tgammaf` never returns from a large argument.
    "-Wl,--start-group,-lucrt,-lmingwex,-lmingw32,-lgcc,-lkernel32,--end-group",
];

const LINK_LINUX: &[&str] = &[
    "-shared",
    "-nostdlib",
    "-Wl,-z,defs,-z,now,-z,noexecstack,--as-needed",
    "-lm",
    "-lc",
    "-lgcc",
];

/// Every list above, for the disk cache's key.
pub(super) const ALL: [&[&str]; 8] =
    [ALWAYS, SYSTEM, GCC, GCC_SYSTEM, GCC_THREAD_LOOP, CLANG, FAST_MATH, LINK];

/// The options of both runs. The user's come last, and so prevail.
pub(super) fn common(compiler: &Compiler, target: Target, options: &CompileOptions) -> Vec<String> {
    let groups = [
        ALWAYS,
        SYSTEM,
        if compiler.is_clang() { CLANG } else { GCC },
        if compiler.is_clang() { &[] } else { GCC_THREAD_LOOP },
        if compiler.is_clang() { &[] } else { GCC_SYSTEM },
        target.flags(),
        if options.fast_math { FAST_MATH } else { &[] },
        if options.line_info { &["-g1"] } else { &["-g0"] },
    ];
    let flags = groups.into_iter().flatten().copied().chain(options.flags_for(NAME));
    flags.map(String::from).chain([format!("-D__SE_TARGET={}", target as u32)]).collect()
}
