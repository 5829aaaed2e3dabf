//! Portable headers with the interfaces of NVIDIA's device libraries.

/// Lists each file of `include/library` under its name, and then the names that only include it.
macro_rules! headers {
    ($($name:literal = $file:literal $(also $($alias:literal)*)?,)*) => {
        &[$(
            ($name, include_str!(concat!("../../include/library/", $file))),
            $($(($alias, concat!("#include <", $name, ">\n")),)*)?
        )*]
    };
}

/// The name and text of each header that stands in for CUB, `mma.h`, cuRAND, libcu++ and their kin.
///
/// They are written with warp operations and atomics alone, and so serve every backend. NVIDIA's
/// backend prefers the toolkit's own where it is installed.
pub const LIBRARY_HEADERS: &[(&str, &str)] = headers![
    "cooperative_groups/memcpy_async.h" = "group_copies.h",
    "cuComplex.h" = "complex.h",
    "cub/block/block_exchange.cuh" = "cub/exchange.h",
    "cub/block/block_load.cuh" = "cub/load_store.h"
        also "cub/block/block_store.cuh" "cub/warp/warp_load.cuh" "cub/warp/warp_store.cuh",
    "cub/block/block_radix_sort.cuh" = "cub/sort.h",
    "cub/block/block_reduce.cuh" = "cub/reduce.h" also "cub/warp/warp_reduce.cuh",
    "cub/block/block_scan.cuh" = "cub/scan.h" also "cub/warp/warp_scan.cuh",
    "cub/cub.cuh" = "cub/all.h",
    "cub/util_type.cuh" = "cub/base.h"
        also "cub/config.cuh" "cub/thread/thread_operators.cuh" "cub/util_ptx.cuh" "cub/version.cuh",
    "cuda/atomic" = "cuda/atomic.h" also "cuda/std/atomic",
    "cuda/barrier" = "cuda/barrier.h" also "cuda/std/barrier",
    "cuda/pipeline" = "cuda/pipeline.h",
    "cuda/std/array" = "cuda/containers.h" also "cuda/std/tuple",
    "cuda/std/bit" = "cuda/bit.h",
    "cuda/std/functional" = "cuda/functional.h" also "cuda/functional",
    "cuda/std/utility" = "cuda/basics.h"
        also "cuda/std/algorithm" "cuda/std/cassert" "cuda/std/cfloat" "cuda/std/climits"
        "cuda/std/cstdlib" "cuda/std/initializer_list",
    "cuda_pipeline.h" = "pipeline_primitives.h" also "cuda_pipeline_primitives.h",
    "curand_kernel.h" = "random/distributions.h" also "curand_normal.h" "curand_uniform.h",
    "hipcub/hipcub.hpp" = "cub/hipcub.h",
    "mma.h" = "wmma.h",
    "streamexec/copies.h" = "copies.h",
    "streamexec/host_types.h" = "host_types.h",
    "streamexec/library_types.h" = "library_types.h",
    "streamexec/philox.h" = "random/philox.h" also "curand_philox4x32_x.h",
    "streamexec/xorwow.h" = "random/xorwow.h",
];
