//! The standard C and C++ headers that kernels include, for compilers that come with none.

macro_rules! headers {
    ($($file:literal $(also $($alias:literal)*)?,)*) => {
        &[$(($file, include_str!(concat!("../../include/std/", $file))), $($(($alias, concat!("#include <", $file, ">\n")),)*)?)*]
    };
}

/// The name and text of each standard header, for NVRTC and hipRTC.
///
/// They hold what a kernel can use and those compilers do not declare themselves. Each C header
/// puts its names in `std` as well.
pub const STD_HEADERS: &[(&str, &str)] = headers![
    "algorithm",
    "array",
    "assert.h" also "cassert",
    "float.h" also "cfloat",
    "functional",
    "initializer_list",
    "inttypes.h" also "cinttypes",
    "limits",
    "limits.h" also "climits",
    "math.h" also "cmath",
    "stddef.h" also "cstddef" "stdbool.h",
    "stdint.h" also "cstdint",
    "stdlib.h" also "cstdlib" "stdio.h" "cstdio" "string.h" "cstring",
    "tuple",
    "type_traits",
    "utility",
];
