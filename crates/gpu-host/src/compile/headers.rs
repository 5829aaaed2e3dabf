//! The headers that stand in for a GPU toolkit's.

use gpu_dialect::{LIBRARY_HEADERS, NUMBER_HEADERS, SHARED_HEADERS};

macro_rules! embed {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("../../include/", $name)))),*] };
}

pub(super) const PRELUDE: &str = "streamexec/prelude.h";

/// The name and text of each.
pub(super) fn files() -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    const PORTABLE: [&str; 5] = [
        "cuda/std/",
        "streamexec/cuda_std",
        "streamexec/group",
        "streamexec/lanes",
        "streamexec/memory_order",
    ];
    let is_portable = |(name, _): &&(&str, _)| PORTABLE.iter().any(|start| name.starts_with(start));
    [OWN, if cfg!(windows) { WINDOWS } else { &[] }, NUMBER_HEADERS, LIBRARY_HEADERS]
        .into_iter()
        .flatten()
        .chain(SHARED_HEADERS.iter().filter(is_portable))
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
    "cuda_runtime.h",
    "hip/hip_bf16.h",
    "hip/hip_runtime.h",
    "math.h",
    "streamexec/atomics.h",
    "streamexec/check/waiting.h",
    "streamexec/constants.h",
    "streamexec/context.h",
    "streamexec/entry.h",
    "streamexec/functions.h",
    "streamexec/half_conversions.h",
    "streamexec/implied.h",
    "streamexec/intrinsics.h",
    "streamexec/lockstep.h",
    "streamexec/prelude.h",
    "streamexec/runtime.h",
    "streamexec/special.h",
    "streamexec/switch.h",
    "streamexec/system.h",
    "streamexec/undefined.h",
    "streamexec/vector_math.h",
    "streamexec/waiting.h",
    "streamexec/warp.h",
];

const WINDOWS: &[(&str, &str)] = embed!["stdio.h", "streamexec/windows.h",];

/// Headers that only include another.
pub(super) const ALIASES: &[(&str, &str)] = &[
    ("cooperative_groups/reduce.h", "cooperative_groups.h"),
    ("cooperative_groups/scan.h", "cooperative_groups.h"),
    ("cuda.h", "cuda_runtime.h"),
    ("cuda_runtime_api.h", "cuda_runtime.h"),
    ("device_atomic_functions.h", "cuda_runtime.h"),
    ("device_functions.h", "cuda_runtime.h"),
    ("device_launch_parameters.h", "cuda_runtime.h"),
    ("hip/hip_cooperative_groups.h", "cooperative_groups.h"),
    ("hip/hip_fp16.h", "cuda_fp16.h"),
    ("vector_functions.h", "cuda_runtime.h"),
    ("vector_types.h", "cuda_runtime.h"),
];
