//! The headers of the kernel language that read the same to every vendor's compiler.

const RUNTIME: &str = "#include <streamexec/runtime.h>\n";
const GROUPS: &str = "#include <cooperative_groups.h>\n";
const CUDA_STD: &str = "#include <streamexec/cuda_std.h>\n";

/// The name and text of each.
///
/// They rest on [`NUMBER_HEADERS`](crate::NUMBER_HEADERS), and on two that a backend brings:
/// `streamexec/runtime.h` and `cooperative_groups.h`.
pub const SHARED_HEADERS: &[(&str, &str)] = &[
    ("streamexec/cuda_std.h", include_str!("../../include/shared/cuda_std.h")),
    ("streamexec/groups.h", include_str!("../../include/shared/groups.h")),
    ("streamexec/group_tiles.h", include_str!("../../include/shared/group_tiles.h")),
    ("streamexec/lanes.h", include_str!("../../include/shared/lanes.h")),
    ("streamexec/memory_order.h", include_str!("../../include/shared/memory_order.h")),
    ("streamexec/hip_indices.h", include_str!("../../include/shared/hip_indices.h")),
    ("cooperative_groups/reduce.h", GROUPS),
    ("cooperative_groups/scan.h", GROUPS),
    ("cuda/std/cmath", CUDA_STD),
    ("cuda/std/cstddef", CUDA_STD),
    ("cuda/std/cstdint", CUDA_STD),
    ("cuda/std/limits", CUDA_STD),
    ("cuda/std/type_traits", CUDA_STD),
    ("cuda_runtime.h", RUNTIME),
    ("cuda_runtime_api.h", RUNTIME),
    ("device_atomic_functions.h", RUNTIME),
    ("device_functions.h", RUNTIME),
    ("device_launch_parameters.h", RUNTIME),
    ("hip/hip_bf16.h", include_str!("../../include/shared/hip_bf16.h")),
    ("hip/hip_fp16.h", "#include <cuda_fp16.h>\n"),
    // The compilers declare all that these hold.
    ("vector_functions.h", ""),
    ("vector_types.h", ""),
];
