//! The headers that let CUDA's spellings compile on hipRTC.

/// Comes before every source.
pub(super) const PRELUDE: &str = "streamexec/prelude.h";

/// The undeclared name that the prelude puts for `warpSize` where it takes warps to be 32 wide.
pub(super) const WIDTH_ASKED: &str = "__se_width_asked";

const RUNTIME: &str = "#include <streamexec/runtime.h>\n";
const GROUPS: &str = "#include <streamexec/groups.h>\n";
const HALF: &str = "#include <streamexec/fp16.h>\n";

/// The name and text of each. The standard headers come from `gpu-core`.
pub(super) const BUILT_IN: &[(&str, &str)] = &[
    (PRELUDE, include_str!("prelude.h")),
    ("streamexec/fp16.h", include_str!("fp16.h")),
    ("streamexec/groups.h", include_str!("groups.h")),
    ("streamexec/intrinsics.h", include_str!("intrinsics.h")),
    ("streamexec/runtime.h", "#include <stdint.h>\n#include <math.h>\n"),
    ("streamexec/warp.h", include_str!("warp.h")),
    ("cooperative_groups.h", GROUPS),
    ("cooperative_groups/reduce.h", GROUPS),
    ("cooperative_groups/scan.h", GROUPS),
    ("cuda_fp16.h", HALF),
    ("cuda_runtime.h", RUNTIME),
    ("hip/hip_cooperative_groups.h", GROUPS),
    ("hip/hip_fp16.h", HALF),
    ("hip/hip_runtime.h", RUNTIME),
];
