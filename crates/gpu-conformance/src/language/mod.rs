//! The kernel language: one CUDA C++ source means the same on every backend.

mod blocks;
mod conversions;
mod libraries;
mod numbers;
mod real_files;
mod table;

use gpu_core::{Device, Grid, Pod, Result};

#[doc(hidden)]
pub use self::table::{names_missing_from_table, record_table, table_sources};
use crate::fixture::module;

cases! {
    __language_cases;
    Shared usual_headers_can_be_included_in_any_order,
    Shared blocks::static_and_dynamic_shared_memory_are_apart_and_belong_to_one_block,
    Shared blocks::barrier_holds_after_some_threads_have_returned,
    Shared blocks::barriers_count_votes,
    Shared blocks::shuffles_and_votes_work_in_warps_of_32,
    Shared blocks::tiles_of_cooperative_groups_reduce_and_shuffle,
    Shared blocks::atomics_lose_nothing,
    Shared libraries::cub_reduces_a_block_in_order,
    Shared libraries::cub_reduces_and_scans_logical_warps,
    Shared libraries::cub_scans_a_block_from_a_value_or_a_callback,
    Shared libraries::cub_loads_and_stores_partial_tiles,
    Shared libraries::cub_sorts_stably,
    Shared libraries::a_seed_gives_curands_numbers,
    Shared libraries::wmma_multiplies_every_shape_and_type,
    Shared libraries::wmma_accumulators_have_nvidias_layout,
    Shared libraries::containers_bits_and_complex_numbers_work,
    Shared libraries::cuda_atomics_count_and_hand_over_a_message,
    Shared libraries::asynchronous_copies_arrive_before_their_waits_end,
    Shared libraries::groups_split_by_label_and_span_several_warps,
    Shared real_files::kernels_compile_beside_host_code,
    Shared real_files::cuda_arch_selects_features_and_keeps_ptx_to_nvidia,
    Shared real_files::mistake_in_a_kernel_beside_host_code_keeps_its_line,
    Shared real_files::placement_new_and_the_device_runtime_need_no_header,
    Shared real_files::objects_can_be_made_with_new_and_deleted,
    Shared numbers::vector_types_have_cudas_layout,
    Shared numbers::halves_and_bfloats_round_to_even,
    Shared numbers::math_library_is_accurate,
    Shared numbers::integer_intrinsics_are_exact,
    Shared conversions::every_half_and_every_tie_converts_exactly,
    Shared conversions::casts_of_floats_saturate_and_others_keep_their_meaning,
    Shared conversions::source_may_count_on_infinity_and_long_long_or_bring_its_own,
    Shared table::float_functions_give_nvidias_results,
    Shared table::double_functions_give_nvidias_results,
    Shared table::roundings_and_conversions_give_nvidias_results,
    Shared table::integer_functions_give_nvidias_results,
    Shared table::halves_give_nvidias_results,
    Shared table::bfloats_give_nvidias_results,
    Shared table::eight_bit_floats_give_nvidias_results,
    Shared table::vector_types_and_constants_give_nvidias_results,
    Shared table::atomics_give_nvidias_results,
    Shared table::warp_operations_give_nvidias_results,
}

/// Runs a kernel whose one parameter is `data`, and gives what it leaves there.
///
/// # Safety
/// On that grid, the kernel stays within the data and has no race.
unsafe fn run<T: Pod>(
    device: &Device,
    (source, name): (&'static str, &str),
    grid: Grid,
    data: &[T],
) -> Result<Vec<T>> {
    let (stream, kernel) = (device.stream()?, module(device, source)?.kernel(name)?);
    let mut buffer = stream.upload(data)?;
    // SAFETY: the caller promises that the kernel stays within `data` and has no race.
    unsafe { stream.launch(&kernel, grid, (&mut buffer,))? };
    stream.download(&buffer)
}

fn usual_headers_can_be_included_in_any_order(device: &Device) -> Result<()> {
    macro_rules! source {
        ($($header:literal)*) => {
            concat!($("#include <", $header, ">\n",)* "__global__ void k(int64_t* x) {
                *x = INT32_MAX + (int64_t)__half2float(__float2half(sqrtf(16) + M_PI));
            }")
        };
    }
    for source in [
        source!("stdint.h" "math.h" "stdio.h" "cuda_runtime.h" "cuda_fp16.h" "hip/hip_runtime.h"),
        source!("hip/hip_runtime.h" "hip/hip_fp16.h" "cuda.h" "cmath" "cstdint" "float.h"),
    ] {
        // SAFETY: one thread writes one element.
        let x = unsafe { run(device, (source, "k"), Grid::new(1, 1), &[0i64])? };
        assert_eq!(x, [i64::from(i32::MAX) + 7]);
    }
    Ok(())
}
