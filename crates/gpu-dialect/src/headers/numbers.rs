//! CUDA's numeric types and functions, written once for all three compilers.

macro_rules! headers {
    ($($file:literal $(as $name:literal)?,)*) => {
        &[$(
            (concat!("streamexec/", $file), include_str!(concat!("../../include/numbers/", $file))),
            $(($name, concat!("#include <streamexec/", $file, ">\n")),)?
        )*]
    };
}

/// The name and text of each header of numeric types and functions.
///
/// The narrow floats and the constants serve every compiler. The vector types and the intrinsics are
/// for those that do not declare them as NVRTC does.
pub const NUMBER_HEADERS: &[(&str, &str)] = headers![
    "bf16.h" as "cuda_bf16.h",
    "float16.h",
    "float16_arithmetic.h",
    "float16_memory.h",
    "fp16.h" as "cuda_fp16.h",
    "fp16_names.h",
    "fp8.h" as "cuda_fp8.h",
    "integers.h",
    "math_constants.h" as "math_constants.h",
    "narrow.h",
    "rounding.h",
    "simd.h",
    "target.h",
    "vectors.h",
];
