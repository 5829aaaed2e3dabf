//! The headers that let kernels compile with no toolkit.

/// Holds what nvcc gives every source unasked.
pub(super) const IMPLIED: &str = "streamexec/runtime.h";

/// The name and text of each. The others come from `gpu-dialect`.
pub(super) const BUILT_IN: &[(&str, &str)] = &[
    (IMPLIED, include_str!("runtime.h")),
    ("cooperative_groups.h", include_str!("cooperative_groups.h")),
    ("cuda.h", include_str!("cuda.h")),
    ("hip/hip_cooperative_groups.h", "#include <cooperative_groups.h>\n"),
    ("hip/hip_runtime.h", include_str!("hip_runtime.h")),
];
