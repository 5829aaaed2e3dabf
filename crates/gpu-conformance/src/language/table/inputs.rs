//! The values that rows are computed on: edge cases first, then a fixed pseudo-random sequence.

use std::f64::consts::{E, FRAC_PI_2, FRAC_PI_4, PI};

use half::{bf16, f16};

/// How many samples each row has. One block computes them, a thread for each.
pub(super) const SAMPLES: usize = 128;

/// Values of one C++ type, as their bits.
pub(super) struct Inputs<'a> {
    pub(super) cpp_type: &'a str,
    values: Vec<u64>,
}

impl<'a> Inputs<'a> {
    /// The set that a row calls `name`.
    pub(super) fn named(name: &'a str) -> Self {
        let single = |x: f64| u64::from((x as f32).to_bits());
        let half = |x: f64| u64::from(f16::from_f32(x as f32).to_bits());
        let bfloat = |x: f64| u64::from(bf16::from_f32(x as f32).to_bits());
        let signed = |values: &[i64]| values.iter().map(|&value| value as u64).collect();
        let (cpp_type, values) = match name {
            "f64" => (name, floats(f64::to_bits, 52)),
            "f32" => (name, floats(single, 23)),
            "half" => (name, floats(half, 10)),
            "bfloat16" => (name, floats(bfloat, 7)),
            "half2" => (name, pairs(&floats(half, 10))),
            "bfloat162" => (name, pairs(&floats(bfloat, 7))),
            "i8" | "u8" => (name, integers(8)),
            "i16" | "u16" => (name, integers(16)),
            "i32" | "u32" => (name, integers(32)),
            "i64" | "u64" | "long" | "ulong" => (name, integers(64)),
            "packed" => ("u32", packed()),
            "code" => ("u8", (0..SAMPLES as u64).collect()),
            "count" => ("i32", signed(&[0, 1, 2, 3, 4, 5, 8])),
            "exponent" => ("i32", signed(EXPONENTS)),
            _ => panic!("the table has no inputs named `{name}`"),
        };
        Self { cpp_type, values }
    }

    /// The samples of one of a row's `arity` arguments.
    ///
    /// A lone argument takes each value in turn. Several take every combination of their first few
    /// values, and then random ones.
    pub(super) fn column(&self, argument: u32, arity: u32) -> impl Iterator<Item = u64> {
        let few = [SAMPLES, 9, 4, 3][arity as usize - 1];
        (0..SAMPLES).map(move |sample| {
            let index = match sample < few.pow(arity) {
                true => sample / few.pow(argument) % few,
                false => random(4 * sample + argument as usize) as usize,
            };
            self.values[index % self.values.len()]
        })
    }
}

/// Shift counts too.
const EXPONENTS: &[i64] = &[
    0,
    1,
    -1,
    32,
    31,
    33,
    -24,
    128,
    -149,
    2,
    5,
    8,
    16,
    -3,
    -7,
    64,
    127,
    -126,
    300,
    1024,
    -1074,
    2200,
    -2200,
    0x7fff_ffff,
    -0x8000_0000,
];

/// Ties, limits of narrower types, and places where functions overflow or change their method.
const FLOAT_EDGES: &[f64] = &[
    -1.0,
    0.5,
    -0.5,
    1.5,
    -1.5,
    2.0,
    -2.0,
    2.5,
    3.0,
    0.25,
    0.75,
    0.1,
    0.999,
    1.001,
    1.999,
    1e-3,
    -1e-3,
    1e-5,
    1e-7,
    1e-10,
    1e-20,
    3e-39,
    1e-200,
    FRAC_PI_4,
    FRAC_PI_2,
    PI,
    E,
    6.0,
    -5.5,
    9.5,
    -9.5,
    20.0,
    26.5,
    -30.0,
    35.0,
    88.5,
    -87.0,
    -100.0,
    127.5,
    -128.5,
    171.5,
    255.5,
    300.0,
    448.0,
    465.0,
    709.5,
    -740.0,
    2049.0,
    32767.5,
    -32768.5,
    61440.0,
    65519.0,
    65520.0,
    1e6,
    8_388_607.5,
    2_147_483_647.5,
    -2_147_483_649.0,
    4_294_967_295.5,
    3e10,
    9.3e18,
    -9.3e18,
    1.9e19,
    1e30,
    1e200,
];

/// The values of a format with `digits` stored digits, whose `round` gives the nearest.
fn floats(round: fn(f64) -> u64, digits: u32) -> Vec<u64> {
    let (infinity, sign) = (round(f64::INFINITY), round(-0.0));
    let nan = infinity | 1 << (digits - 1);
    let mut values = vec![nan, sign | infinity, round(1.0), 0, sign, infinity, round(-2.5)];
    values.extend([1, infinity - 1, sign | 1, sign | (infinity - 1), 1 << digits]);
    values.extend([round(1.0) - 1, round(1.0) + 1, round(0.5) - 1]);
    values.extend(FLOAT_EDGES.iter().map(|&x| round(x)));
    filled(values, |word| {
        let scale = [0.125, 1.0, -1.0, 2.0, 4.0, -8.0, 16.0, 100.0][word as usize % 8];
        round((word >> 11) as f64 / (1u64 << 53) as f64 * scale)
    })
}

/// Every value is once in each half.
fn pairs(values: &[u64]) -> Vec<u64> {
    (0..SAMPLES).map(|at| values[at] | values[(at * 5 + 2) % SAMPLES] << 16).collect()
}

fn integers(bits: u32) -> Vec<u64> {
    let least = 1 << (bits - 1);
    let mut values = vec![0, u64::MAX, least, least - 1, 1, 2, 7, 7u64.wrapping_neg(), least + 1];
    // Where bfloat16, half, float and double begin to round, and beside their ties further up.
    for digits in [8, 11, 24, 53] {
        let tie = (1u64 << digits) + 1;
        let high = tie << bits.saturating_sub(digits + 2);
        values.extend(
            [tie, tie + 2, high - 1, high, high + 1].map(|x| [x, x.wrapping_neg()]).concat(),
        );
    }
    values.extend([255, 256, 448, 465, 65504, 65519, 65520, 0xff_ffff, 0x80_0000]);
    let values = filled(values, |word| ((word as i64) >> (64 - bits + word as u32 % bits)) as u64);
    values.into_iter().map(|value| value & (u64::MAX >> (64 - bits))).collect()
}

/// Words whose bytes and halves are often at their limits, and often equal.
fn packed() -> Vec<u64> {
    let edges =
        vec![0, 0xffff_ffff, 0x8000_8000, 0x7fff_7fff, 0x8080_8080, 0x7f7f_7f7f, 0x0001_0101];
    filled(edges, |word| {
        let byte =
            |byte: u8| [0, 1, 0x7f, 0x80, 0xff].get(byte as usize % 8).copied().unwrap_or(byte);
        u64::from_le_bytes(word.to_le_bytes().map(byte)) >> 32
    })
}

fn filled(mut values: Vec<u64>, from_random: impl Fn(u64) -> u64) -> Vec<u64> {
    values.extend((values.len()..SAMPLES).map(random).map(from_random));
    values
}

/// The recorded results depend on this sequence, so it is not left to a library that may change it.
fn random(index: usize) -> u64 {
    let mix = |word: u64| (word ^ word >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let word = mix(mix(mix(index as u64 + 1)));
    word ^ word >> 32
}
