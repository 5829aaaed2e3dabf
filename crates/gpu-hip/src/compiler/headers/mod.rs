//! The headers that let CUDA's spellings compile on hipRTC.

/// Comes before every source.
pub(super) const PRELUDE: &str = "streamexec/prelude.h";

/// The undeclared name that the prelude puts for `warpSize` where it takes warps to be 32 wide.
pub(super) const WIDTH_ASKED: &str = "__se_width_asked";

/// What the compiler says of a kernel's explicit instantiation, unless the prelude is told of it.
pub(super) const EXPLICIT_KERNEL: &str = "'global' and 'device' attributes are not compatible";

/// The name and text of each. The others come from `gpu-core`.
pub(super) const BUILT_IN: &[(&str, &str)] = &[
    (PRELUDE, include_str!("prelude.h")),
    ("streamexec/extras16.h", include_str!("extras16.h")),
    ("streamexec/intrinsics.h", include_str!("intrinsics.h")),
    ("streamexec/rounding.h", include_str!("rounding.h")),
    ("streamexec/runtime.h", include_str!("runtime.h")),
    ("streamexec/warp.h", include_str!("warp.h")),
    ("cooperative_groups.h", include_str!("cooperative_groups.h")),
    ("cuda.h", "#include <streamexec/runtime.h>\n"),
    ("cuda_bf16.h", include_str!("bf16.h")),
    ("cuda_fp16.h", include_str!("fp16.h")),
    // hipRTC declares all that this holds.
    ("hip/hip_cooperative_groups.h", ""),
    ("hip/hip_runtime.h", "#include <streamexec/hip_indices.h>\n#include <streamexec/runtime.h>\n"),
    // Sources include it unconditionally, and use it only on the NVIDIA GPUs that have it.
    ("mma.h", "#include <cuda_fp16.h>\nnamespace nvcuda {}\n"),
];
