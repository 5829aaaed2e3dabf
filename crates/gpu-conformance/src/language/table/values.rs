//! The types of results, and when two results agree.

use half::{bf16, f16};

/// A C++ type that a row may give.
pub(super) struct Type {
    pub(super) name: &'static str,
    /// Of a float, or of each float in a pair. Integers have none, and must be equal.
    format: Option<Format>,
}

#[derive(Clone, Copy)]
struct Format {
    bits: u32,
    value: fn(u64) -> f64,
}

const F64: Format = Format { bits: 64, value: f64::from_bits };
const F32: Format = Format { bits: 32, value: |bits| f32::from_bits(bits as u32).into() };
const F16: Format = Format { bits: 16, value: |bits| f16::from_bits(bits as u16).into() };
const BF16: Format = Format { bits: 16, value: |bits| bf16::from_bits(bits as u16).into() };

const fn integer(name: &'static str) -> Type {
    Type { name, format: None }
}

const fn float(name: &'static str, format: Format) -> Type {
    Type { name, format: Some(format) }
}

/// The kernel reports a type by its place here, counted from 1.
pub(super) const TYPES: &[Type] = &[
    integer("bool"),
    integer("char"),
    integer("i8"),
    integer("u8"),
    integer("i16"),
    integer("u16"),
    integer("i32"),
    integer("u32"),
    integer("long"),
    integer("ulong"),
    integer("i64"),
    integer("u64"),
    float("f32", F32),
    float("float2", F32),
    float("f64", F64),
    float("half", F16),
    float("half2", F16),
    float("bfloat16", BF16),
    float("bfloat162", BF16),
];

/// How far CUDA's documentation lets a result be from the correctly rounded one. Either limit suffices.
#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub(super) ulps: u64,
    absolute: f64,
}

impl Bound {
    /// Reads `2`, or `2 or 1e-6`.
    pub(super) fn parse(text: &str) -> Self {
        let (ulps, absolute) = text.split_once(" or ").unwrap_or((text, "0"));
        Self { ulps: ulps.parse().unwrap(), absolute: absolute.parse().unwrap() }
    }
}

impl Type {
    /// Whether two results are within `bound` of each other.
    pub(super) fn agree(&self, a: u64, b: u64, bound: Bound) -> bool {
        let Some(format) = self.format else { return a == b };
        format.lanes(a).zip(format.lanes(b)).all(|(a, b)| format.agree(a, b, bound))
    }

    pub(super) fn show(&self, word: u64) -> String {
        let Some(format) = self.format else { return format!("{word:#x}") };
        let lanes = format.lanes(word).take(if self.name.ends_with('2') && self.name != "f32" {
            2
        } else {
            1
        });
        let values: Vec<_> = lanes.map(|lane| format!("{:e}", (format.value)(lane))).collect();
        format!("{} ({word:#x})", values.join(", "))
    }
}

impl Format {
    fn lanes(self, word: u64) -> impl Iterator<Item = u64> {
        (0..64).step_by(self.bits as usize).map(move |at| word >> at & u64::MAX >> (64 - self.bits))
    }

    /// Any NaN is as good as another. The two zeros differ, unless an absolute error is allowed.
    fn agree(self, a: u64, b: u64, bound: Bound) -> bool {
        let (x, y) = ((self.value)(a), (self.value)(b));
        if x.is_nan() || y.is_nan() {
            return x.is_nan() && y.is_nan();
        }
        // Floats of one sign are ordered as their bits are, and those of two signs are far apart.
        a.abs_diff(b) <= bound.ulps || (bound.absolute > 0.0 && (x - y).abs() <= bound.absolute)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_agree_only_within_the_bound() {
        let agree = |a: f32, b: f32, bound| {
            F32.agree(a.to_bits().into(), b.to_bits().into(), Bound::parse(bound))
        };
        assert!(agree(1.0, 1f32.next_up(), "1") && !agree(1.0, 1f32.next_up().next_up(), "1"));
        assert!(agree(f32::NAN, -f32::NAN, "0") && !agree(f32::NAN, f32::INFINITY, "9999999"));
        assert!(!agree(0.0, -0.0, "4") && !agree(1.0, -1.0, "4"));
        assert!(agree(1e-7, -1e-7, "0 or 1e-6") && !agree(1e-5, 0.0, "0 or 1e-6"));
    }

    #[test]
    fn both_halves_of_a_pair_count() {
        let (half2, exact) = (float("half2", F16), Bound::parse("0"));
        assert!(half2.agree(0x7e00_3c00, 0x7fff_3c00, exact));
        assert!(!half2.agree(0x3c00_7e00, 0x3c01_7e00, exact));
    }
}
