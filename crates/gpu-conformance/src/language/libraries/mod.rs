//! NVIDIA's device libraries, whose built-in headers must give what NVIDIA's own give.

mod cub;
mod random;

use gpu_core::{Device, Grid, Result};

pub(super) use self::cub::*;
pub(super) use self::random::*;
use super::run;
use crate::fixture::assert_same;

const GROUPS: &str = include_str!("groups.cu");
const LIBCUDACXX: &str = include_str!("libcudacxx.cu");
const WMMA: &str = include_str!("wmma.cu");

/// Runs one block, and checks the numbers that it writes.
///
/// # Safety
/// In such a block the kernel writes no more numbers than are expected, and has no race.
unsafe fn check(
    device: &Device,
    kernel: (&'static str, &str),
    block: [u32; 3],
    expected: impl IntoIterator<Item = i32>,
) -> Result<()> {
    let expected: Vec<_> = expected.into_iter().collect();
    // SAFETY: the buffer has as many numbers as the caller says that the kernel writes.
    let found = unsafe { run(device, kernel, Grid::new(1, block), &vec![0; expected.len()])? };
    assert_same(&found, &expected, kernel.1);
    Ok(())
}

pub(super) fn wmma_multiplies_every_shape_and_type(device: &Device) -> Result<()> {
    for (name, [m, n, k]) in [
        ("halves", [16, 16, 16]),
        ("tall_halves", [32, 8, 16]),
        ("wide_bfloats", [8, 32, 16]),
        ("bfloats", [16, 16, 16]),
        ("bytes", [16, 16, 16]),
        ("tf32", [16, 16, 8]),
        ("doubles", [8, 8, 4]),
    ] {
        let element = |at: i32| {
            let (warp, row, column) = (at / (m * n), at / n % m, at % n);
            let products =
                (0..k).map(|i| ((row * k + i + warp) % 7 - 3) * ((i * n + column) % 5 - 2));
            2 * (products.sum::<i32>() + (row * n + column) % 3)
        };
        // SAFETY: each of the two warps writes its own matrix.
        unsafe { check(device, (WMMA, name), [64, 1, 1], (0..2 * m * n).map(element))? };
    }
    Ok(())
}

pub(super) fn wmma_accumulators_have_nvidias_layout(device: &Device) -> Result<()> {
    let held =
        |lane: i32| [0, 1, 128, 129, 8, 9, 136, 137].map(|at| lane / 4 * 16 + lane % 4 * 2 + at);
    // SAFETY: each thread writes eight numbers.
    unsafe { check(device, (WMMA, "layout"), [32, 1, 1], (0..32).flat_map(held)) }
}

pub(super) fn containers_bits_and_complex_numbers_work(device: &Device) -> Result<()> {
    let of_thread = |t: i32| {
        let (ones, ceiling) = (t.count_ones() as i32, (t as u32).next_power_of_two() as i32);
        [t + 3, 3, 2 * t + 9, ones, ceiling, 4 * t + 6, 8 - 3 * t, 5]
    };
    // SAFETY: each thread writes eight numbers.
    unsafe { check(device, (LIBCUDACXX, "values"), [20, 1, 1], (0..20).flat_map(of_thread)) }
}

pub(super) fn cuda_atomics_count_and_hand_over_a_message(device: &Device) -> Result<()> {
    let expected = [42, 128, -127, 64f32.to_bits() as i32, 5, 1];
    // SAFETY: every access to the six numbers is atomic.
    unsafe { check(device, (LIBCUDACXX, "atomics"), [128, 1, 1], expected) }
}

pub(super) fn asynchronous_copies_arrive_before_their_waits_end(device: &Device) -> Result<()> {
    let data: Vec<i32> = (0..5 * 128).map(|i| i * i).collect();
    let sums: Vec<i32> = (0..128).map(|t| data[127 - t..].iter().step_by(128).sum()).collect();
    for kernel in [(LIBCUDACXX, "barrier"), (LIBCUDACXX, "pipeline"), (GROUPS, "copies")] {
        // SAFETY: the block reads five tiles of 128, and writes the first after it has been read.
        let found = unsafe { run(device, kernel, Grid::new(1, 128), &data)? };
        assert_same(&found[..128], &sums, kernel.1);
    }
    Ok(())
}

pub(super) fn groups_split_by_label_and_span_several_warps(device: &Device) -> Result<()> {
    let of_thread = |t: i32| {
        let third = (t / 32 * 32..).take(32).filter(|other| other % 3 == t % 3).sum();
        [127 + 3, third, t % 32 / 2 + 1, t | 63, t / 64 * 64 + 35, t / 64, t % 8 * 2]
    };
    // SAFETY: each thread writes seven numbers.
    unsafe { check(device, (GROUPS, "partitions"), [128, 1, 1], (0..128).flat_map(of_thread)) }
}
