//! Conversions between numbers, and the names for numbers that a source gets unasked.

use gpu_core::{Device, Grid, Pod, Result};
use half::f16;

use super::run;
use crate::fixture::module;

const SOURCE: &str = include_str!("conversions.cu");

/// Runs a kernel that converts each element. Their number is a multiple of 256.
fn convert<From: Pod, To: Pod>(device: &Device, name: &str, values: &[From]) -> Result<Vec<To>> {
    let (stream, kernel) = (device.stream()?, module(device, SOURCE)?.kernel(name)?);
    let (input, mut output) = (stream.upload(values)?, stream.zeros::<To>(values.len())?);
    // SAFETY: there is a thread for each element of both buffers.
    unsafe { stream.launch(&kernel, Grid::new(values.len() / 256, 256), (&mut output, &input))? };
    stream.download(&output)
}

pub(super) fn every_half_and_every_tie_converts_exactly(device: &Device) -> Result<()> {
    let halves: Vec<u16> = (0..=u16::MAX).collect();
    let widened: Vec<f32> = convert(device, "widen", &halves)?;
    for (half, found) in halves.iter().map(|&bits| f16::from_bits(bits)).zip(&widened) {
        let is_same =
            found.to_bits() == half.to_f32().to_bits() || (found.is_nan() && half.is_nan());
        assert!(is_same, "{half} widens to {found}");
    }

    let around_tie = |&x: &f32| {
        let next = f16::from_bits(f16::from_f32(x).to_bits().wrapping_add(1)).to_f32();
        let tie = (x + next.clamp(-65536.0, 65536.0)) / 2.0;
        [x, tie.next_down(), tie, tie.next_up()]
    };
    let floats: Vec<f32> = widened.iter().flat_map(around_tie).collect();
    for (x, found) in floats.iter().zip(convert(device, "narrow", &floats)?) {
        let (found, nearest) = (f16::from_bits(found), f16::from_f32(*x));
        let is_same = found.to_bits() == nearest.to_bits() || (found.is_nan() && x.is_nan());
        assert!(is_same, "{x:e} narrows to {found}, not {nearest}");
    }
    Ok(())
}

pub(super) fn casts_of_floats_saturate_and_others_keep_their_meaning(
    device: &Device,
) -> Result<()> {
    // SAFETY: one thread writes eleven elements.
    let x = unsafe { run(device, (SOURCE, "casts"), Grid::new(1, 1), &[5; 11])? };
    let (least, most) = (i32::MIN, i32::MAX);
    assert_eq!(x, [most, 0, least, most, most, most, most, 0, 3, 28, 4]);
    Ok(())
}

pub(super) fn source_may_count_on_infinity_and_long_long_or_bring_its_own(
    device: &Device,
) -> Result<()> {
    for source in [
        "__global__ void k(int* x) { *x = (-INFINITY < INT_MIN) + isnan(NAN) + (uint8_t)M_PI; }",
        "const float INFINITY = 1e30f; typedef int uint8_t; __global__ void k(uint8_t* x) { *x = 4 + (INFINITY > 0); }",
        "#include <stdint.h>
        __global__ void k(int* x) {
            __shared__ uint64_t sum;
            unsigned long long* at = &sum;
            sum = 4, atomicAdd(at, 1ull), *x = sum;
        }",
    ] {
        // SAFETY: one thread writes one element.
        assert_eq!(unsafe { run(device, (source, "k"), Grid::new(1, 1), &[0])? }, [5], "{source}");
    }
    Ok(())
}
