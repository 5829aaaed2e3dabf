//! What the ranks of one communicator find each other by.

use std::fmt;
use std::str::FromStr;

use gpu_core::{Device, Error, Result};

use crate::engine::nccl;
use crate::invalid;

/// Names one communicator of GPUs. One process makes it, and stays alive until all have
/// [joined](crate::Options::join_by_id). It travels as bytes, or as the text that it displays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Id([u8; Self::LEN]);

impl Id {
    /// Its bytes.
    pub const LEN: usize = 128;

    /// A new id, for devices of this one's vendor.
    pub fn new(device: &Device) -> Result<Self> {
        nccl::new_id(device)
    }

    /// The id whose [bytes](Self::to_bytes) these are.
    pub fn from_bytes(bytes: [u8; Self::LEN]) -> Self {
        Self(bytes)
    }

    /// The engine's own form.
    pub fn to_bytes(self) -> [u8; Self::LEN] {
        self.0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl FromStr for Id {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let digits: Option<Vec<_>> = text.trim().chars().map(|digit| digit.to_digit(16)).collect();
        let digits = digits.filter(|digits| digits.len() == 2 * Self::LEN);
        let digits = digits.ok_or_else(|| invalid("an id is 256 hexadecimal digits"))?;
        Ok(Self(std::array::from_fn(|at| (digits[2 * at] << 4 | digits[2 * at + 1]) as u8)))
    }
}
