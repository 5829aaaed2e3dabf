//! CUB's collectives.

use std::ops::Range;

use gpu_core::{Device, Grid, Result};

use super::{assert_same, check, run};

const SOURCE: &str = include_str!("cub.cu");

/// The input of the kernels, as in the source.
fn item(index: i32) -> i32 {
    index * 37 % 101 - 40
}

fn sum(indices: Range<i32>) -> i32 {
    indices.map(item).sum()
}

fn first_negative(earlier: i32, later: i32) -> i32 {
    if earlier < 0 { earlier } else { later }
}

pub(in crate::language) fn cub_reduces_a_block_in_order(device: &Device) -> Result<()> {
    let first_largest = (0..80).rev().max_by_key(|&t| item(t) / 10).unwrap_or(0);
    let results =
        [sum(0..160), sum(0..45), (2..82).map(item).fold(0, first_negative), first_largest];
    // SAFETY: each thread writes four numbers.
    unsafe { check(device, (SOURCE, "reduce"), [40, 2, 1], results.into_iter().chain([0; 79 * 4])) }
}

pub(in crate::language) fn cub_reduces_and_scans_logical_warps(device: &Device) -> Result<()> {
    let of_thread = |t: i32| {
        let first = t / 16 * 16;
        [
            if t % 8 == 0 { sum(t..t + 8) } else { 0 },
            if t % 32 % 5 == 0 { sum(t..(t + 5).min((t | 31) + 1)) } else { 0 },
            sum(first..t),
            sum(first..first + 16),
            (first..=t).map(item).fold(i32::MIN, i32::max),
        ]
    };
    // SAFETY: each thread writes five numbers.
    unsafe { check(device, (SOURCE, "warps"), [64, 1, 1], (0..64).flat_map(of_thread)) }
}

pub(in crate::language) fn cub_scans_a_block_from_a_value_or_a_callback(
    device: &Device,
) -> Result<()> {
    let of_thread = |t: i32| {
        let first = (2..t + 2).map(item).fold(7, first_negative);
        [sum(0..2 * t), sum(0..2 * t + 1), sum(0..160), first, 1000 + sum(0..81 + t)]
    };
    // SAFETY: each thread writes five numbers.
    unsafe { check(device, (SOURCE, "scan"), [80, 1, 1], (0..80).flat_map(of_thread)) }
}

pub(in crate::language) fn cub_loads_and_stores_partial_tiles(device: &Device) -> Result<()> {
    let data: Vec<i32> = (0..192).collect();
    // SAFETY: the kernel stays below index 190, and a barrier parts its reads from its writes.
    let found = unsafe { run(device, (SOURCE, "transpose"), Grid::new(1, 64), &data)? };
    let stored =
        (0..190).map(|at| at % 64 * 3 + at / 64).map(|from| if from < 150 { from } else { -1 });
    assert_same(&found, &stored.chain(190..192).collect::<Vec<_>>(), "transpose");
    Ok(())
}

pub(in crate::language) fn cub_sorts_stably(device: &Device) -> Result<()> {
    let mut order: Vec<i32> = (0..128).collect();
    order.sort_by_key(|&index| -item(index));
    // SAFETY: each thread writes two numbers.
    unsafe { check(device, (SOURCE, "sort"), [64, 1, 1], order) }
}
