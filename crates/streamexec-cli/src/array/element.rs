//! The types of scalars and of array elements.

use std::fmt;
use std::str::FromStr;

/// A family of types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Signed,
    Unsigned,
    Float,
    Bool,
}

/// One of the twelve supported types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    class: Class,
    size: usize,
}

impl Element {
    pub const U8: Self = Self { class: Class::Unsigned, size: 1 };
    pub const U16: Self = Self { class: Class::Unsigned, size: 2 };
    /// The list for messages.
    pub const NAMES: &str = "i8, i16, i32, i64, u8, u16, u32, u64, f16, f32, f64 and bool";

    /// The type of `size` bytes in this class, if it is supported.
    pub fn new(class: Class, size: usize) -> Option<Self> {
        let sizes: &[usize] = match class {
            Class::Signed | Class::Unsigned => &[1, 2, 4, 8],
            Class::Float => &[2, 4, 8],
            Class::Bool => &[1],
        };
        sizes.contains(&size).then_some(Self { class, size })
    }

    pub fn all() -> impl Iterator<Item = Self> {
        let classes = [Class::Signed, Class::Unsigned, Class::Float, Class::Bool];
        classes.into_iter().flat_map(|class| (1..=8).filter_map(move |size| Self::new(class, size)))
    }

    pub fn class(self) -> Class {
        self.class
    }

    /// Its size in bytes.
    pub fn size(self) -> usize {
        self.size
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = self.size * 8;
        match self.class {
            Class::Signed => write!(f, "i{bits}"),
            Class::Unsigned => write!(f, "u{bits}"),
            Class::Float => write!(f, "f{bits}"),
            Class::Bool => f.write_str("bool"),
        }
    }
}

impl FromStr for Element {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        Self::all()
            .find(|element| element.to_string() == text)
            .ok_or_else(|| anyhow::anyhow!("`{text}` is not a type; the types are {}", Self::NAMES))
    }
}
