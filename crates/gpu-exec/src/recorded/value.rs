//! The stand-ins for arrays and numbers that a program is recorded against.

use std::marker::PhantomData;
use std::ops::Range;

use gpu_core::graph::Hole;
use gpu_core::{Arg, ArgList, Param, ParamKind, Result};

use crate::{Element, ElementType, Number, Tree, invalid};

/// Any of a recorder's values, as a leaf of its arguments, results or tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AnyValue {
    /// The recorder's number above the value's own.
    pub(super) id: u64,
    pub(super) is_whole: bool,
}

/// An array of a recorded program, or a range of one. As a kernel's argument it is read.
#[derive(Clone, Copy, Debug)]
pub struct Value<T> {
    pub(super) any: AnyValue,
    start: usize,
    len: usize,
    element: PhantomData<fn() -> T>,
}

/// A number that each run brings.
#[derive(Clone, Copy, Debug)]
pub struct ScalarValue<T>(pub(super) AnyValue, pub(super) PhantomData<fn() -> T>);

/// A [tuple table](crate::Signature::with_table). As a kernel's argument it is a pointer to its
/// entries, and all its arrays are read.
#[derive(Clone, Copy, Debug)]
pub struct Table(pub(super) AnyValue);

/// A pointer as a kernel's argument, with what the kernel does through it.
#[derive(Clone, Copy, Debug)]
pub struct Use(pub(super) Hole);

impl<T: Element> Value<T> {
    pub(super) fn new(any: AnyValue, len: usize) -> Self {
        Self { any, start: 0, len, element: PhantomData }
    }

    /// The number of elements.
    pub fn len(self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// A range of the elements. Steps on ranges that do not overlap can run side by side.
    pub fn slice(self, range: Range<usize>) -> Result<Self> {
        if range.start > range.end || range.end > self.len {
            return Err(invalid(format!("range {range:?} is not within {} elements", self.len)));
        }
        let any = AnyValue { is_whole: self.any.is_whole && range.len() == self.len, ..self.any };
        Ok(Self { any, start: self.start + range.start, len: range.len(), ..self })
    }

    /// For a kernel that reads the elements.
    pub fn read(self) -> Use {
        let bytes = |count: usize| (count * size_of::<T>()) as u64;
        Use(hole(self.any, bytes(self.start), bytes(self.len)))
    }

    /// For a kernel that may also write them.
    pub fn write(self) -> Use {
        self.read().written()
    }
}

impl Table {
    /// For a kernel that may also write the table's arrays, those of arguments that are not aliased
    /// aside. It never writes the table.
    pub fn write(self) -> Use {
        Use(hole(self.0, 0, 0)).written()
    }
}

impl Use {
    fn written(mut self) -> Self {
        self.0.is_written = true;
        self
    }
}

fn hole(value: AnyValue, offset: u64, len: u64) -> Hole {
    let mut hole = Hole::default();
    (hole.slot, hole.offset, hole.len) = (value.id, offset, len);
    hole
}

// SAFETY: it pushes no address, and streams refuse a list with a hole.
unsafe impl<'a> Arg<'a> for Use {
    fn push_to(self, list: &mut ArgList<'a>) {
        list.push_hole(self.0, Param::new(8, ParamKind::Pointer));
    }
}

// SAFETY: as for `Use`.
unsafe impl<'a, T: Element> Arg<'a> for Value<T> {
    fn push_to(self, list: &mut ArgList<'a>) {
        list.push(self.read());
    }
}

// SAFETY: as for `Use`.
unsafe impl<'a> Arg<'a> for Table {
    fn push_to(self, list: &mut ArgList<'a>) {
        list.push(Use(hole(self.0, 0, 0)));
    }
}

// SAFETY: as for `Use`.
unsafe impl<'a, T: Number> Arg<'a> for ScalarValue<T> {
    fn push_to(self, list: &mut ArgList<'a>) {
        let is_float = matches!(T::TYPE, ElementType::F32 | ElementType::F64);
        let kind = if is_float { ParamKind::Float } else { ParamKind::Integer };
        list.push_hole(hole(self.0, 0, 0), Param::new(size_of::<T>() as u32, kind));
    }
}

impl<T> From<Value<T>> for Tree<AnyValue> {
    fn from(value: Value<T>) -> Self {
        Self::Leaf(value.any)
    }
}

impl<T> From<ScalarValue<T>> for Tree<AnyValue> {
    fn from(value: ScalarValue<T>) -> Self {
        Self::Leaf(value.0)
    }
}
