//! Scalars such as `i32:7` and `f32:2.5`.

use std::num::IntErrorKind;

use anyhow::{Result, anyhow, bail, ensure};
use half::f16;

use crate::array::{Class, Element};

/// A value that is known to fit its type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub element: Element,
    /// In native byte order.
    pub bytes: Vec<u8>,
}

impl Scalar {
    pub fn parse(element: Element, text: &str) -> Result<Self> {
        let text = text.trim();
        let bytes = match element.class() {
            Class::Signed | Class::Unsigned => integer(element, text)?,
            Class::Float => float(element, text)?,
            Class::Bool => match text.to_ascii_lowercase().as_str() {
                "true" | "1" => vec![1],
                "false" | "0" => vec![0],
                _ => bail!("a bool is `true`, `false`, `1` or `0`"),
            },
        };
        Ok(Self { element, bytes })
    }
}

fn integer(element: Element, text: &str) -> Result<Vec<u8>> {
    let bits = element.size() * 8;
    let (min, max) = match element.class() {
        Class::Signed => (-(1i128 << (bits - 1)), (1i128 << (bits - 1)) - 1),
        _ => (0, (1i128 << bits) - 1),
    };
    let range = || anyhow!("{text} is out of range: {element} runs from {min} to {max}");
    let syntax = || anyhow!("`{text}` is not a whole number, such as 42, -7 or 0xff");

    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (digits, radix) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (digits, 16),
        _ => (unsigned, 10),
    };
    ensure!(!digits.starts_with(['-', '+']), syntax());
    let magnitude = i128::from_str_radix(digits, radix).map_err(|error| match error.kind() {
        IntErrorKind::PosOverflow => range(),
        _ => syntax(),
    })?;
    let value = if text.starts_with('-') { -magnitude } else { magnitude };
    ensure!((min..=max).contains(&value), range());

    let mut bytes = value.to_le_bytes()[..element.size()].to_vec();
    if cfg!(target_endian = "big") {
        bytes.reverse();
    }
    Ok(bytes)
}

fn float(element: Element, text: &str) -> Result<Vec<u8>> {
    let syntax = |_| anyhow!("`{text}` is not a number, such as 2.5, -1e-3, inf or nan");
    let (value, bytes, max) = match element.size() {
        2 => {
            let value = f16::from_f64(text.parse().map_err(syntax)?);
            (value.to_f64(), value.to_ne_bytes().to_vec(), "65504")
        }
        4 => {
            let value: f32 = text.parse().map_err(syntax)?;
            (value.into(), value.to_ne_bytes().to_vec(), "3.4e38")
        }
        _ => {
            let value: f64 = text.parse().map_err(syntax)?;
            (value, value.to_ne_bytes().to_vec(), "1.8e308")
        }
    };
    // A value may be rounded, but a nonzero number must not become infinite or zero.
    let mantissa = text.split(['e', 'E']).next().unwrap_or(text);
    if mantissa.contains(|c| matches!(c, '1'..='9')) {
        ensure!(value.is_finite(), "{text} is out of range: {element} ends at about {max}");
        ensure!(value != 0.0, "{text} is out of range: as {element} it would be zero");
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Vec<u8>> {
        let (element, value) = text.split_once(':').unwrap();
        Ok(Scalar::parse(element.parse()?, value)?.bytes)
    }

    #[test]
    fn values_up_to_the_limits_of_a_type_are_exact() {
        for (text, bytes) in [
            ("i8:-128", &i8::MIN.to_ne_bytes()[..]),
            ("u8:255", &[255]),
            ("i16:-0x10", &(-16i16).to_ne_bytes()),
            ("u32:+0XFFffFFff", &u32::MAX.to_ne_bytes()),
            ("i64:-9223372036854775808", &i64::MIN.to_ne_bytes()),
            ("u64:18446744073709551615", &u64::MAX.to_ne_bytes()),
            ("f16:65504", &0x7bffu16.to_ne_bytes()),
            ("f32:0.1", &0.1f32.to_ne_bytes()),
            ("f32:-inf", &f32::NEG_INFINITY.to_ne_bytes()),
            ("f64:-0e5", &(-0.0f64).to_ne_bytes()),
            ("bool:True", &[1]),
            ("bool:0", &[0]),
        ] {
            assert_eq!(parse(text).unwrap(), bytes, "{text}");
        }
    }

    #[test]
    fn values_outside_a_type_are_refused() {
        let huge = format!("u64:{}", "9".repeat(50));
        for text in [
            "i8:128",
            "i8:-129",
            "u8:-1",
            "i32:0xffffffff",
            &huge,
            "f16:7e4",
            "f32:1e39",
            "f32:1e-50",
            "f64:1e999",
        ] {
            assert!(parse(text).unwrap_err().to_string().contains("out of range"), "{text}");
        }
    }

    #[test]
    fn text_that_is_not_a_value_is_refused() {
        for text in ["i32:", "i32:2.5", "i32:--1", "i32:0x-1", "i32:1,000", "f32:2,5", "bool:2"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
