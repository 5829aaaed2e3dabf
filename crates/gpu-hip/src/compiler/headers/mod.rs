//! The headers that let CUDA's spellings compile on hipRTC.

/// Comes before every source.
pub(super) const PRELUDE: &str = "streamexec/prelude.h";

/// Holds the macros that must not be defined before hipRTC's own header is read.
pub(super) const LATE_MACROS: &str = "streamexec/late_macros.h";

/// The undeclared name that the prelude puts for `warpSize` where it takes warps to be 32 wide.
pub(super) const WIDTH_ASKED: &str = "__se_width_asked";

/// What the compiler says of a kernel's explicit instantiation, unless the prelude is told of it.
pub(super) const EXPLICIT_KERNEL: &str = "'global' and 'device' attributes are not compatible";

/// Declares the names that hipRTC's own header has and vectors.h declares anew.
macro_rules! replaced_names {
    ($($other:literal)*; $($vector:literal)*) => {
        const REPLACED_NAMES: &[&str] = &[$($other,)* $(
            concat!($vector, 1), concat!($vector, 2), concat!($vector, 3), concat!($vector, 4),
        )*];
        const RESTORE_NAMES: &str = concat!($("#undef ", $other, "\n",)* $(
            "#undef ", $vector, "1\n#undef ", $vector, "2\n#undef ", $vector, "3\n#undef ", $vector, "4\n",
        )*);
    };
}

replaced_names! {
    "dim3" "threadIdx" "blockIdx" "blockDim" "gridDim";
    "char" "uchar" "short" "ushort" "int" "uint" "long" "ulong" "longlong" "ulonglong" "float" "double"
}

/// The options that make room for CUDA's types: hipRTC's own header then leaves its half out, and
/// declares its vector types under other names.
///
/// HIP's types differ from CUDA's in silence. Their operators hide those of the source, and their
/// conversions and comparisons treat NaN and overflow otherwise.
pub(super) fn without_hip_types() -> impl Iterator<Item = String> {
    let renamed = REPLACED_NAMES.iter().map(|name| format!("-D{name}=__hip_own_{name}"));
    renamed.chain(["-DHIP_INCLUDE_HIP_AMD_DETAIL_HIP_FP16_H".into()])
}

/// Whether a compiler's message names a type that HIP has too, with more members and operators.
pub(super) fn names_hip_type(message: &str) -> bool {
    let mut words = message.split(|c: char| !c.is_ascii_alphanumeric());
    words.any(|word| REPLACED_NAMES.contains(&word) || word.contains("half") || word == "Float16")
}

/// The name and text of each. The others come from `gpu-dialect`.
pub(super) const BUILT_IN: &[(&str, &str)] = &[
    (PRELUDE, include_str!("prelude.h")),
    ("streamexec/functions.h", include_str!("functions.h")),
    ("streamexec/hip_half.h", include_str!("hip_half.h")),
    ("streamexec/intrinsics.h", include_str!("intrinsics.h")),
    ("streamexec/restore_names.h", RESTORE_NAMES),
    ("streamexec/runtime.h", include_str!("runtime.h")),
    ("streamexec/warp.h", include_str!("warp.h")),
    ("cooperative_groups.h", include_str!("cooperative_groups.h")),
    ("cuda.h", "#include <streamexec/runtime.h>\n"),
    ("cuda_fp16.h", include_str!("cuda_fp16.h")),
    // hipRTC declares all that this holds.
    ("hip/hip_cooperative_groups.h", ""),
    ("hip/hip_runtime.h", include_str!("hip_runtime.h")),
];
