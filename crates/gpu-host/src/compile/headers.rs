//! The headers that stand in for a GPU toolkit's.

use gpu_dialect::SHARED_HEADERS;

macro_rules! embed {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("../../include/", $name)))),*] };
}

pub(super) const PRELUDE: &str = "streamexec/prelude.h";

/// The name and text of each.
pub(super) fn files() -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    let is_portable = |(name, _): &&(&str, _)| {
        ["cuda_fp8.h", "streamexec/narrow.h", "streamexec/cuda_std.h"].contains(name)
            || name.starts_with("cuda/std/")
    };
    OWN.iter().chain(SHARED_HEADERS.iter().filter(is_portable))
}

/// The file that is linked with checked kernels.
pub(super) const HOOKS: &str = "streamexec/check/hooks.cpp";

/// What only a checked compilation needs.
pub(super) const CHECK: &[(&str, &str)] = embed![
    "streamexec/check/hooks.cpp",
    "streamexec/check/races.h",
    "streamexec/check/state.h",
    "streamexec/check/threads.h",
];

const OWN: &[(&str, &str)] = embed![
    "assert.h",
    "cmath",
    "cooperative_groups.h",
    "cuda_bf16.h",
    "cuda_fp16.h",
    "cuda_runtime.h",
    "hip/hip_bf16.h",
    "hip/hip_runtime.h",
    "math.h",
    "math_constants.h",
    "mma.h",
    "streamexec/atomics.h",
    "streamexec/constants.h",
    "streamexec/context.h",
    "streamexec/entry.h",
    "streamexec/float16.inc",
    "streamexec/formats16.h",
    "streamexec/functions.h",
    "streamexec/intrinsics.h",
    "streamexec/prelude.h",
    "streamexec/runtime.h",
    "streamexec/vectors.h",
    "streamexec/warp.h",
];

/// Headers that only include another.
pub(super) const ALIASES: &[(&str, &str)] = &[
    ("cooperative_groups/reduce.h", "cooperative_groups.h"),
    ("cooperative_groups/scan.h", "cooperative_groups.h"),
    ("cuda.h", "cuda_runtime.h"),
    ("cuda_runtime_api.h", "cuda_runtime.h"),
    ("device_functions.h", "cuda_runtime.h"),
    ("device_launch_parameters.h", "cuda_runtime.h"),
    ("hip/hip_cooperative_groups.h", "cooperative_groups.h"),
    ("hip/hip_fp16.h", "cuda_fp16.h"),
    ("vector_functions.h", "cuda_runtime.h"),
    ("vector_types.h", "cuda_runtime.h"),
];
