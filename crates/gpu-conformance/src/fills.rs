//! Fills with values of every width.

use std::fmt::Debug;

use gpu_core::{Device, Pod, Result};

use crate::fixture::assert_same;

cases! {
    __fills_cases;
    Shared values_of_8_bits,
    Shared values_of_16_bits,
    Shared values_of_32_bits,
    Shared values_of_64_and_128_bits,
    Shared wide_values_that_repeat_a_narrow_one,
    Shared values_of_odd_and_very_large_sizes,
    Shared value_wider_than_its_address_is_aligned,
}

/// Fills ranges that start and end at every alignment, and checks their neighbours too.
fn fill_ranges<T: Pod + PartialEq + Debug>(device: &Device, value: T, most: usize) -> Result<()> {
    let stream = device.stream()?;
    for (start, len) in [(0, 1), (1, 2), (2, 3), (3, 64), (4, 257), (1, most)] {
        let mut buffer = stream.zeros::<T>(start + len + 2)?;
        stream.fill(buffer.slice_mut(start..start + len)?, value)?;
        let mut expected = vec![T::zeroed(); start + len + 2];
        expected[start..start + len].fill(value);
        assert_same(&stream.download(&buffer)?, &expected, format_args!("{len} of {value:?}"));
    }
    Ok(())
}

fn values_of_8_bits(device: &Device) -> Result<()> {
    fill_ranges(device, 0xa7u8, 10_001)
}

fn values_of_16_bits(device: &Device) -> Result<()> {
    fill_ranges(device, 0xa7b1u16, 10_001)
}

fn values_of_32_bits(device: &Device) -> Result<()> {
    fill_ranges(device, -1.2345f32, 10_001)
}

fn values_of_64_and_128_bits(device: &Device) -> Result<()> {
    fill_ranges(device, 0x0102_0304_0506_0708u64, 8193)?;
    fill_ranges(device, u128::MAX / 11, 20_001)
}

fn wide_values_that_repeat_a_narrow_one(device: &Device) -> Result<()> {
    fill_ranges(device, u64::MAX, 1001)?;
    fill_ranges(device, 0x0102_0102u32, 1001)?;
    fill_ranges(device, [0x0102_0304u32; 3], 1001)
}

fn values_of_odd_and_very_large_sizes(device: &Device) -> Result<()> {
    fill_ranges(device, [1u8, 2, 3], 50_001)?;
    let stream = device.stream()?;
    let mut value = [[0u32; 128]; 129];
    value[128][127] = 1;
    let mut buffer = stream.alloc(3)?;
    stream.fill(&mut buffer, value)?;
    assert!(stream.download(&buffer)?.iter().all(|element| *element == value));
    Ok(())
}

fn value_wider_than_its_address_is_aligned(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let mut buffer = stream.zeros::<u8>(14)?;
    stream.fill(buffer.slice_mut(1..9)?.cast()?, [1u8, 2, 3, 4])?;
    stream.fill(buffer.slice_mut(9..13)?.cast()?, [5u8, 6])?;
    assert_eq!(stream.download(&buffer)?, [0, 1, 2, 3, 4, 1, 2, 3, 4, 5, 6, 5, 6, 0]);
    Ok(())
}
