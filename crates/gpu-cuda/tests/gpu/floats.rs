//! The built-in 16-bit floats against the `half` crate, and the 8-bit ones against their formats.

use gpu_core::{Grid, Pod};
use half::{bf16, f16};

use crate::{both_targets, kernel, stream};

const FLOAT16: &str = include_str!("../kernels/float16.cu");

struct Format {
    /// The template arguments of the kernels.
    types: &'static str,
    widen: fn(u16) -> f64,
    narrow: fn(f32) -> u16,
}

const FORMATS: [Format; 2] = [
    Format {
        types: "<half, half2>",
        widen: |bits| f16::from_bits(bits).to_f64(),
        narrow: |x| f16::from_f32(x).to_bits(),
    },
    Format {
        types: "<nv_bfloat16, nv_bfloat162>",
        widen: |bits| bf16::from_bits(bits).to_f64(),
        narrow: |x| bf16::from_f32(x).to_bits(),
    },
];

impl Format {
    /// The nearest value. `half` rounds an `f64` twice, so it is given an `f32` that is no false tie.
    fn round(&self, x: f64) -> u16 {
        let near = x as f32;
        (self.narrow)(match near.to_bits() % 2 {
            0 if f64::from(near) < x => near.next_up(),
            0 if f64::from(near) > x => near.next_down(),
            _ => near,
        })
    }
}

/// `a * b + a`, moved off any tie that the exact value is not on.
fn fused(a: f64, b: f64) -> f64 {
    let (product, sum) = (a * b, a * b + a);
    let lost = if product.abs() > a.abs() { a - (sum - product) } else { product - (sum - a) };
    match sum.to_bits() % 2 {
        0 if lost > 0.0 => sum.next_up(),
        0 if lost < 0.0 => sum.next_down(),
        _ => sum,
    }
}

/// The rows of the kernel `operations`, before rounding.
fn operations(a: f64, b: f64, wide: f64, neighbour: f64) -> Vec<f64> {
    let tests = [a < b, a != b, a.partial_cmp(&b).is_some_and(|order| order.is_ne())];
    let single = [a + b, a - b, a * b, a / b, fused(a, b), -a, a.abs(), a + 1.0];
    let paired = [a + b, b - a, a * b, fused(a, b), a.min(b)];
    let converted = [f64::from(wide as f32), wide, wide as i64 as f64, neighbour];
    [&single[..], &[a.floor(), a.sqrt(), a.max(b)], &tests.map(f64::from), &paired, &converted]
        .concat()
}

#[test]
#[ignore = "needs an NVIDIA GPU of sm_75 or later"]
fn every_16_bit_value_gives_correctly_rounded_results() {
    let stream = stream();
    let a: Vec<u16> = (0..=u16::MAX).collect();
    let b: Vec<u16> = a.iter().map(|a| a.wrapping_mul(40503).wrapping_add(12345)).collect();
    let (n, rows) = (a.len(), operations(0.0, 0.0, 0.0, 0.0).len());
    for format in &FORMATS {
        let (widen, name) = (format.widen, format!("operations{}", format.types));
        // Just below, on and just above the tie between each value and the next.
        let near_tie = |&a: &u16| {
            let tie = (widen(a) + widen(a.wrapping_add(1))) / 2.0;
            if tie.is_finite() { tie * (1.0 + (f64::from(a % 3) - 1.0) * 1e-12) } else { 1e300 }
        };
        let wide: Vec<f64> = a.iter().map(near_tie).collect();
        for options in both_targets().map(|options| options.instantiate(&name)) {
            let kernel =
                stream.device().compile_with(FLOAT16, &options).unwrap().kernel(&name).unwrap();
            let (x, y, z) = (upload(&a), upload(&b), upload(&wide));
            let mut out = stream.alloc::<u16>(rows * n).unwrap();
            // SAFETY: there is a thread for each input, and a row of `out` for each operation.
            unsafe { stream.launch(&kernel, Grid::covering(n), (&mut out, &x, &y, &z, n as u32)) }
                .unwrap();
            let out = stream.download(&out).unwrap();
            for i in 0..n {
                let exact = operations(widen(a[i]), widen(b[i]), wide[i], widen(a[i ^ 1]));
                for (row, exact) in exact.into_iter().enumerate() {
                    let (got, expected) = (out[row * n + i], format.round(exact));
                    assert!(
                        got == expected || (exact.is_nan() && widen(got).is_nan()),
                        "{name} for {:?}, row {row} of {i:#x} and {:#x}: {got:#x}, not {expected:#x}",
                        options.target,
                        b[i]
                    );
                }
            }
        }
    }
}

fn upload<T: Pod>(data: &[T]) -> gpu_core::Buffer<T> {
    stream().upload(data).unwrap()
}

#[test]
#[ignore = "needs an NVIDIA GPU of sm_75 or later"]
fn directed_roundings_go_their_way() {
    let stream = stream();
    let roundings = kernel(&stream, FLOAT16, "roundings");
    let mut out = [(); 2].map(|()| stream.zeros::<u16>(5).unwrap());
    for (x, expected) in [
        (
            1.0001f32,
            [[0x3c00, 0x3c00, 0x3c01, 0x3c00, 0x4000], [0x3f80, 0x3f80, 0x3f81, 0x3f80, 0x4000]],
        ),
        (
            -1.0001,
            [[0xbc00, 0xbc01, 0xbc00, 0xbc00, 0x4000], [0xbf80, 0xbf81, 0xbf80, 0xbf80, 0x4000]],
        ),
    ] {
        let [halves, bfloats] = &mut out;
        // SAFETY: the kernel writes five elements of each.
        unsafe { stream.launch(&roundings, Grid::new(1, 1), (halves, bfloats, x)) }.unwrap();
        assert_eq!(out.each_ref().map(|out| stream.download(out).unwrap()), expected);
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU of sm_75 or later"]
fn atomic_additions_of_16_bit_floats_lose_nothing() {
    let stream = stream();
    for format in &FORMATS {
        let name = format!("count{}", format.types);
        for options in both_targets().map(|options| options.instantiate(&name)) {
            let count =
                stream.device().compile_with(FLOAT16, &options).unwrap().kernel(&name).unwrap();
            let mut sums = stream.zeros::<u16>(4).unwrap();
            // SAFETY: the kernel adds to two pairs.
            unsafe { stream.launch(&count, Grid::new(4, 50), (&mut sums,)) }.unwrap();
            assert_eq!(
                stream.download(&sums).unwrap(),
                [200.0, 400.0, 0.0, 200.0].map(format.narrow)
            );
        }
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU of sm_75 or later"]
fn eight_bit_floats_round_to_even_and_saturate() {
    let stream = stream();
    for (name, digits, bias, largest) in
        [("round_trip<__nv_fp8_e4m3>", 3, 7, 0x7e), ("round_trip<__nv_fp8_e5m2>", 2, 15, 0x7b)]
    {
        let value = |code: i32| {
            let (exponent, fraction) = (code >> digits, code % (1 << digits));
            let whole = fraction + (exponent.min(1) << digits);
            whole as f32 * 2f32.powi(exponent.max(1) - bias - digits)
        };
        let mut cases = vec![(1e9, value(largest)), (f32::INFINITY, value(largest))];
        for code in 0..largest {
            let (low, high) = (value(code), value(code + 1));
            let (tie, even) = ((low + high) / 2.0, value(code + code % 2));
            cases.extend([(low, low), (tie.next_down(), low), (tie, even), (tie.next_up(), high)]);
        }
        let (inputs, expected): (Vec<f32>, Vec<f32>) =
            cases.into_iter().flat_map(|(x, y)| [(x, y), (-x, -y)]).unzip();
        for options in both_targets().map(|options| options.instantiate(name)) {
            let module =
                stream.device().compile_with(include_str!("../kernels/float8.cu"), &options);
            let (kernel, mut x) = (module.unwrap().kernel(name).unwrap(), upload(&inputs));
            // SAFETY: each thread changes its own element.
            unsafe { stream.launch(&kernel, Grid::new(inputs.len(), 1), (&mut x,)) }.unwrap();
            assert_eq!(stream.download(&x).unwrap(), expected, "{name} for {:?}", options.target);
        }
    }
}
