//! The headers that let kernels compile with no toolkit.

/// Holds what nvcc gives every source unasked.
pub(super) const IMPLIED: &str = "streamexec/runtime.h";

const RUNTIME: &str = "#include <streamexec/runtime.h>\n";
const GROUPS: &str = "#include <cooperative_groups.h>\n";
const CUDA_STD: &str = "#include <streamexec/cuda_std.h>\n";

/// The name and text of each. The standard headers come from `gpu-core`.
pub(super) const BUILT_IN: &[(&str, &str)] = &[
    (IMPLIED, include_str!("runtime.h")),
    ("streamexec/cuda_std.h", include_str!("cuda_std.h")),
    ("streamexec/float16.h", include_str!("float16.h")),
    ("streamexec/narrow.h", include_str!("narrow.h")),
    ("cooperative_groups.h", include_str!("cooperative_groups.h")),
    ("cooperative_groups/reduce.h", GROUPS),
    ("cooperative_groups/scan.h", GROUPS),
    ("cuda.h", include_str!("cuda.h")),
    ("cuda/std/cmath", CUDA_STD),
    ("cuda/std/cstddef", CUDA_STD),
    ("cuda/std/cstdint", CUDA_STD),
    ("cuda/std/limits", CUDA_STD),
    ("cuda/std/type_traits", CUDA_STD),
    ("cuda_bf16.h", include_str!("bf16.h")),
    ("cuda_fp16.h", include_str!("fp16.h")),
    ("cuda_fp8.h", include_str!("fp8.h")),
    ("cuda_runtime.h", RUNTIME),
    ("cuda_runtime_api.h", RUNTIME),
    ("device_functions.h", RUNTIME),
    ("device_launch_parameters.h", RUNTIME),
    ("hip/hip_bf16.h", include_str!("hip_bf16.h")),
    ("hip/hip_cooperative_groups.h", GROUPS),
    ("hip/hip_fp16.h", "#include <cuda_fp16.h>\n"),
    ("hip/hip_runtime.h", include_str!("hip_runtime.h")),
    ("math_constants.h", include_str!("math_constants.h")),
    // NVRTC declares all that these hold.
    ("vector_functions.h", ""),
    ("vector_types.h", ""),
];
