//! Number types and their functions.

use gpu_core::{Device, Grid, Pod, Result};

use super::run;

/// Runs one thread of a kernel on `len` elements, of which the first are `inputs`.
fn outputs<T: Pod>(device: &Device, name: &str, inputs: &[T], len: usize) -> Result<Vec<T>> {
    let mut data = inputs.to_vec();
    data.resize(32, T::zeroed());
    // SAFETY: no kernel of the file touches more elements, and one thread cannot race.
    let all = unsafe { run(device, (include_str!("numbers.cu"), name), Grid::new(1, 1), &data)? };
    Ok(all[..len].to_vec())
}

pub(super) fn vector_types_have_cudas_layout(device: &Device) -> Result<()> {
    let found = outputs(device, "vectors", &[1f32, 2.0, 3.0, 4.0], 6)?;
    assert_eq!(found, [4.0, 3.0, 2.0, 1.0, 5.0, 9.0]);
    Ok(())
}

pub(super) fn halves_and_bfloats_round_to_even(device: &Device) -> Result<()> {
    // From 2048 on, halves are 2 apart, and so are bfloats from 256 on.
    let found = outputs(device, "floats16", &[2051f32, 259.0, 3.0], 14)?;
    assert_eq!(found[..5], [2052.0, 2056.0, 6156.0, 6160.0, 1.0]);
    assert_eq!(found[5..10], [260.0, 264.0, 780.0, 784.0, 1.0]);
    assert_eq!(found[10..], [4.0, 5.0, f32::INFINITY, -3.0]);
    Ok(())
}

pub(super) fn math_library_is_accurate(device: &Device) -> Result<()> {
    let x = 1.25f64;
    let expected = [
        [x.sin(), x.cos(), x.tan(), x.exp(), x.exp2(), x.ln(), x.log2(), x.ln_1p()],
        [x.sqrt(), 1.0 / x.sqrt(), x.cbrt(), x.tanh(), x.atan2(2.0), x.powf(1.5), 1.0, 1.0],
        [0.25, x * x + x, x, x, x.exp(), 0.8, 1.0, 0.922_900_128_256_458_3],
    ];
    let floats = outputs(device, "floats", &[x as f32], 24)?.into_iter().map(f64::from).collect();
    for (found, error) in [(outputs(device, "doubles", &[x], 20)?, 1e-15), (floats, 1e-6)] {
        for (index, (found, expected)) in found.iter().zip(expected.as_flattened()).enumerate() {
            let is_close = (found / expected - 1.0).abs() < error;
            assert!(is_close, "function {index} gives {found}, not {expected}");
        }
    }
    Ok(())
}

pub(super) fn integer_intrinsics_are_exact(device: &Device) -> Result<()> {
    let (a, b) = (0x0123_4568u32, 0xfedc_ba98);
    let high = ((u64::from(a) * u64::from(b)) >> 32) as u32;
    let bits = [a.count_ones(), 7, 4, a.reverse_bits(), high, 24, 0xfe45_9868, 32];
    let expected = [&bits[..], &[0x3f80_0000, 2, a, a, 0xdcba_9801]].concat();
    assert_eq!(outputs(device, "integers", &[a, b], 13)?, expected);
    Ok(())
}
