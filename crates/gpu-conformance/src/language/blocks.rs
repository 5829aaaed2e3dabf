//! Threads that work together.

use gpu_core::bytemuck::cast_slice;
use gpu_core::{Device, Grid, Result};

use super::run;
use crate::fixture::assert_same;

const SOURCE: &str = include_str!("blocks.cu");

/// Checks the numbers that each of `threads` threads writes, one thread's after another's.
///
/// # Safety
/// The kernel writes no others.
unsafe fn check<const N: usize>(
    device: &Device,
    name: &str,
    (grid, threads): (Grid, u32),
    of_thread: impl Fn(u32) -> [u32; N],
) -> Result<()> {
    let expected: Vec<u32> = (0..threads).flat_map(of_thread).collect();
    // SAFETY: with this grid the kernel writes only as many elements as `expected` has.
    let found = unsafe { run(device, (SOURCE, name), grid, &vec![0; expected.len()])? };
    assert_same(&found, &expected, name);
    Ok(())
}

pub(super) fn static_and_dynamic_shared_memory_are_apart_and_belong_to_one_block(
    device: &Device,
) -> Result<()> {
    let grid = Grid::new(9, [8, 4, 3]).shared_memory(96 * 4);
    // SAFETY: each thread writes one number.
    unsafe { check(device, "mirror", (grid, 9 * 96), |i| [95 - i % 96 + i / 96 * 1000]) }
}

pub(super) fn barrier_holds_after_some_threads_have_returned(device: &Device) -> Result<()> {
    let numbers: Vec<u32> = (0..70).collect();
    // SAFETY: only the first 70 threads touch memory.
    let sums = unsafe { run(device, (SOURCE, "scan"), Grid::new(1, 200), &numbers)? };
    assert_eq!(sums, numbers.iter().map(|i| i * (i + 1) / 2).collect::<Vec<_>>());
    Ok(())
}

pub(super) fn barriers_count_votes(device: &Device) -> Result<()> {
    // SAFETY: each thread writes five numbers.
    unsafe { check(device, "count", (Grid::new(1, 100), 100), |_| [34, 0, 1, 1, 0]) }
}

pub(super) fn shuffles_and_votes_work_in_warps_of_32(device: &Device) -> Result<()> {
    let of_thread = |i: u32| {
        let (first, lane) = (i / 32 * 32, i % 32);
        [
            first + 5,
            if lane < 3 { i } else { i - 3 },
            if lane > 28 { i } else { i + 3 },
            i ^ 17,
            i / 8 * 8 + 1,
            (0..32).filter(|lane| (first + lane) % 5 == 0).map(|lane| 1 << lane).sum(),
            u32::from(first == 32),
            u32::from(first != 32),
            (first..first + 32).sum(),
            if lane < 16 { i ^ 1 } else { 0 },
        ]
    };
    // SAFETY: each thread writes ten numbers.
    unsafe { check(device, "warps", (Grid::new(1, 128), 128), of_thread) }
}

pub(super) fn tiles_of_cooperative_groups_reduce_and_shuffle(device: &Device) -> Result<()> {
    let of_thread = |i: u32| [i / 8 * 64 + 28, i / 8 * 8 + 3, i / 8 * 100 + i % 8];
    // SAFETY: each thread writes three numbers.
    unsafe { check(device, "tiles", (Grid::new(1, 128), 128), of_thread) }
}

pub(super) fn atomics_lose_nothing(device: &Device) -> Result<()> {
    const N: u32 = 16 * 64;
    // SAFETY: the struct has 48 bytes, and every access to it is atomic.
    let all = unsafe { run(device, (SOURCE, "tally"), Grid::new(16, 64), &[0u64; 6])? };
    let flips = (0..N).fold(0, |all, i| all ^ (i * i));
    let (sum, least, quarters) = (N * (N - 1) / 2, (N - 1).wrapping_neg(), 256f32.to_bits());
    let narrow = [sum, least, N - 1, (1 << 20) - 1, flips, N % 7, 16, quarters];
    assert_eq!(cast_slice::<_, u32>(&all[..4]), narrow);
    assert_eq!(all[4..], [u64::from(N) << 32, 512f64.to_bits()]);
    Ok(())
}
