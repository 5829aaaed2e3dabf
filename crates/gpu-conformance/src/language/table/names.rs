//! Holds the table's rows to the functions that the CUDA toolkit declares, so that none is forgotten.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use gpu_dialect::Tokens;

use super::table_sources;

/// The toolkit's headers from which NVIDIA generates its Math API reference, and those of the atomic
/// and warp functions.
const REFERENCE: &str = "
    crt/math_functions.h crt/device_functions.h crt/device_double_functions.h crt/sm_70_rt.h
    crt/sm_80_rt.h crt/sm_90_rt.h cuda_bf16.h cuda_fp16.h cuda_fp8.h device_atomic_functions.h
    sm_20_atomic_functions.h sm_20_intrinsics.h sm_30_intrinsics.h sm_32_atomic_functions.h
    sm_32_intrinsics.h sm_60_atomic_functions.h sm_61_intrinsics.h vector_functions.h";

/// What those headers declare and the table leaves out. A `*` stands for any ending.
const LEFT_OUT: &[&str] = &[
    // Not numeric: barriers, fences, clusters, address spaces, clocks and the profiler.
    "__syncthreads __barrier_sync* __threadfence* __nanosleep __trap __brkpt clock64 __pm* __prof_trigger
     __cluster* __cvta_* __isC* __isG* __isLocal __isShared __nv_associate_* __nv_memcpy_async_*",
    // The warp functions with no mask, which sm_70 dropped, and other old spellings.
    "__all __any __ballot __shfl __shfl_up __shfl_down __shfl_xor all any ballot syncthreads_*",
    // In no reference: older names for the functions that name a rounding.
    "dadd dsub dmul fdivide double2* float2double int2double uint2double ll2double ull2double",
    // The toolkit's own helpers, and its declarations for the host's C libraries.
    "__cuda* __host_* __internal_* __nv_aligned_* __u128Atomic* __builtin_* __libcpp_* __cmath_power
     __pow_helper __isfinite* __finitel __isinfd __isinfl __isnand __isnanl __signbitd __signbitl
     _D* _F* _Pow_int _byteswap_* _dsign _fdsign _ldsign _hypot*",
    // NVRTC does not declare these.
    "make_long4_* make_ulong4_*",
    // Macros and constructors, which only look like functions.
    "__CUDA_* __NV_* __DEPRECATED__ __DOUBLE_BITS __FLOAT_BITS __attribute__ __half_raw __half2_raw",
];

/// The functions that the toolkit's include folder `headers` declares, that no row of the
/// differential table calls, and that are not left out on purpose.
///
/// # Errors
/// If one of the toolkit's headers cannot be read.
#[doc(hidden)]
pub fn names_missing_from_table(headers: &Path) -> std::io::Result<BTreeSet<String>> {
    let sources: String = table_sources().map(|(_, source)| source).collect();
    let called: HashSet<_> = Tokens::split(sources.as_bytes()).0.words().collect();
    let mut missing = BTreeSet::new();
    for file in REFERENCE.split_whitespace() {
        let text = std::fs::read(headers.join(file)).map_err(|error| {
            std::io::Error::new(error.kind(), format!("cannot read {file}: {error}"))
        })?;
        let tokens = Tokens::split(&text).0;
        let follows_type = |at: usize| tokens.is_word(at - 1) || tokens.is_any(at - 1, &["*", "&"]);
        let declared = (1..tokens.len())
            .filter(|&at| tokens.is_word(at) && tokens.is(at + 1, "(") && follows_type(at));
        let names = declared
            .filter(|&at| !called.contains(tokens.text(at)))
            .map(|at| String::from_utf8_lossy(tokens.text(at)).into_owned());
        missing.extend(names.filter(|name| !is_left_out(name)));
    }
    Ok(missing)
}

fn is_left_out(name: &str) -> bool {
    let mut patterns = LEFT_OUT.iter().flat_map(|group| group.split_whitespace());
    patterns.any(|pattern| {
        pattern.strip_suffix('*').map_or(name == pattern, |start| name.starts_with(start))
    })
}
