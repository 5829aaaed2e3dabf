//! The results of the built-in headers, where AMD's waves and HIP's functions differ from CUDA's.

use gpu_core::{Grid, Pod};

use crate::device;

const NUMBERS: &str = include_str!("../kernels/numbers.cu");
const WAVES: &str = include_str!("../kernels/waves.cu");

/// Runs one block of a kernel on `len` elements, of which the first are `inputs`.
fn run<T: Pod>((source, name): (&str, &str), threads: u32, inputs: &[T], len: usize) -> Vec<T> {
    let (stream, mut data) = (device().stream().unwrap(), inputs.to_vec());
    let kernel = stream.device().compile(source).unwrap().kernel(name).unwrap();
    data.resize(len, T::zeroed());
    let mut buffer = stream.upload(&data).unwrap();
    // SAFETY: each test gives the number of elements that its kernel writes.
    unsafe { stream.launch(&kernel, Grid::new(1, threads), (&mut buffer,)) }.unwrap();
    stream.download(&buffer).unwrap()
}

#[test]
#[ignore = "needs an AMD GPU"]
fn source_that_asks_for_the_width_works_on_whole_waves() {
    let width = u64::from(device().info().warp_size);
    let lanes = u64::MAX >> (64 - width);
    for (i, found) in (0..).zip(run::<[u64; 6]>((WAVES, "waves"), 128, &[], 128)) {
        let (first, odd) = (i / width * width, lanes / 3 * 2);
        let (sum, alike) = ((first..first + width).sum(), 15 << (i % width / 4 * 4));
        let some = if i % 32 < 3 { 3 * width / 32 } else { 0 };
        assert_eq!(found, [sum, odd, first + width - 1, alike, lanes, some], "thread {i}");
    }
}

#[test]
#[ignore = "needs an AMD GPU"]
fn cudas_groups_have_32_lanes_on_whole_waves_too() {
    for (i, found) in (0..).zip(run::<[u64; 3]>((WAVES, "tiles"), 128, &[], 128)) {
        let first = i / 32 * 32;
        let expected = [(first..first + 32).sum(), u64::from(first == 32) * 2, i % 2 * (first + 3)];
        assert_eq!(found, expected, "thread {i}");
    }
}

#[test]
#[ignore = "needs an AMD GPU"]
fn tiles_reduce_scan_shuffle_and_vote_as_on_nvidia() {
    let source = include_str!("../../../gpu-cuda/tests/kernels/groups.cu");
    for (i, found) in (0..).zip(run::<[u32; 8]>((source, "tiles"), 48, &[], 48)) {
        let (tile, rank) = (i / 8, i % 8);
        let collective = [64 * tile + 28, 2 * rank, 8 * tile + 3, tile % 2 * 2];
        let places = [600 + tile, 4800 + i, 400 + i % 4, u32::from(i % 3 == 0)];
        assert_eq!(found[..], [collective, places].concat(), "thread {i}");
    }
}

#[test]
#[ignore = "needs an AMD GPU"]
fn arithmetic_rounds_as_its_name_says() {
    let (above, below) = (1f32.next_up(), 1f32.next_down());
    let found = run((NUMBERS, "roundings"), 1, &[1.0, 1e-30, above], 8);
    let square = (above * above).next_up();
    let expected = [above, 1.0, below, -above, square, -0.0, 0.0, 0.0];
    assert_eq!(found.into_iter().map(f32::to_bits).collect::<Vec<_>>(), expected.map(f32::to_bits));
}

#[test]
#[ignore = "needs an AMD GPU"]
fn narrow_floats_convert_as_their_names_say() {
    let found = run((NUMBERS, "conversions"), 1, &[2.75f32, 1e9, 2049.0], 10);
    assert_eq!(found, [3.0, -3.0, 3.0, 0.0, -1.0, 2050.0, 2050.0, 3.0, 448.0, 3.0]);
}

#[test]
#[ignore = "needs an AMD GPU"]
fn narrow_floats_add_atomically() {
    let found = run::<[f32; 6]>((NUMBERS, "counts"), 70, &[], 2);
    assert_eq!(found, [[70.0, 140.0, 0.0, 70.0, 0.0, 1.0]; 2]);
}

#[test]
#[ignore = "needs an AMD GPU"]
fn bytes_of_a_word_wrap_clamp_and_multiply() {
    let found = run((NUMBERS, "bytes"), 1, &[0x80ff_0502u32, 0x0102_0503], 6);
    let signed = (-128 - 2 + 25 + 6 + 1i32).cast_unsigned();
    assert_eq!(found, [0x8101_0a05, 0x81ff_0a05, 0x80fd_00ff, 0xff00, signed, 0x0102_050d]);
}
