//! The placeholders for arrays and numbers that a program is recorded with.

use std::marker::PhantomData;
use std::ops::Range;

use gpu_core::graph::Hole;
use gpu_core::{Arg, ArgList, Param, ParamKind, Result};

use crate::{Element, ElementType, Number, Tree, invalid};

/// An array or scalar placeholder with its type erased, as it appears in a [`Tree`] of arguments or
/// results.
///
/// ```
/// use gpu_exec::{AnyValue, Recorder, Tree};
///
/// let mut recorder = Recorder::new(&gpu_host::new_device()?);
/// let arguments: Tree<AnyValue> = (recorder.input::<f32>([4]), recorder.scalar(0u32..=4)).into();
/// recorder.finish(arguments, (), &[])?;
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AnyValue {
    /// The recorder's number in the high 32 bits, and the value's index in the low ones.
    pub(super) id: u64,
    pub(super) is_whole: bool,
}

/// A placeholder for an array of a recorded program, or for a range of one.
///
/// Pass it to a kernel as it is for reading, or as [`write()`](Self::write) for writing.
///
/// ```
/// let mut recorder = gpu_exec::Recorder::new(&gpu_host::new_device()?);
/// let matrix = recorder.array::<f32>([4, 8]);
/// let second_row = matrix.slice(8..16)?;
/// recorder.fill(second_row, 1.0)?;
/// assert_eq!((matrix.len(), second_row.len()), (32, 8));
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Value<T> {
    pub(super) any: AnyValue,
    start: usize,
    len: usize,
    element: PhantomData<fn() -> T>,
}

/// A placeholder for a number that is passed to each run. Kernels take it by value, as in the
/// [crate's example](crate).
///
/// ```
/// use gpu_exec::{Executable, Recorder};
///
/// # let device = gpu_host::new_device()?;
/// let mut recorder = Recorder::new(&device);
/// let count = recorder.scalar(1u32..=64);
/// let (program, stream) = (recorder.finish(count, (), &[])?, device.stream()?);
/// assert!(program.run(&stream, 64u32).is_ok() && program.run(&stream, 65u32).is_err());
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ScalarValue<T>(pub(super) AnyValue, pub(super) PhantomData<fn() -> T>);

/// A placeholder for a [tuple table](crate::Signature::with_table).
///
/// A kernel receives a pointer to the table's entries, and counts as reading every array in it.
///
/// ```
/// use gpu_core::Grid;
/// use gpu_exec::{Array, Executable, Recorder};
///
/// # let device = gpu_host::new_device()?;
/// let source = "__global__ void negate(int** table) { *table[1] = -*table[0]; }";
/// let mut recorder = Recorder::new(&device);
/// let (x, y) = (recorder.input::<i32>([1]), recorder.array::<i32>([1]));
/// let (table, negate) = (recorder.table((x, y)), device.compile(source)?.kernel("negate")?);
/// // SAFETY: one thread reads the input's only element, and writes the result's.
/// unsafe { recorder.launch(&negate, Grid::new(1, 1), (table.write(),))? };
///
/// let (program, stream) = (recorder.finish(x, y, &[])?, device.stream()?);
/// let [y] = program.run(&stream, Array::from(stream.upload(&[3])?))?.unpack()?;
/// assert_eq!(stream.download(y.read::<i32>()?)?, [-3]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Table(pub(super) AnyValue);

/// A pointer argument of a recorded kernel, marked as read or as written. The marks decide which
/// steps wait for which.
///
/// ```
/// use gpu_core::Grid;
///
/// # let device = gpu_host::new_device()?;
/// let source = "__global__ void twice(int* y, const int* x) { *y = 2 * *x; }";
/// let twice = device.compile(source)?.kernel("twice")?;
/// let mut recorder = gpu_exec::Recorder::new(&device);
/// let (x, y) = (recorder.input::<i32>([1]), recorder.array::<i32>([1]));
/// // SAFETY: one thread reads the only element of `x`, and writes that of `y`.
/// unsafe { recorder.launch(&twice, Grid::new(1, 1), (y.write(), x.read()))? };
/// # Ok::<(), gpu_core::Error>(())
/// ```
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

    /// A range of the elements. Steps that use disjoint ranges can overlap.
    ///
    /// # Errors
    /// `InvalidArgument` if the range is out of bounds.
    pub fn slice(self, range: Range<usize>) -> Result<Self> {
        if range.start > range.end || range.end > self.len {
            return Err(invalid(format!("range {range:?} is not within {} elements", self.len)));
        }
        let any = AnyValue { is_whole: self.any.is_whole && range.len() == self.len, ..self.any };
        Ok(Self { any, start: self.start + range.start, len: range.len(), ..self })
    }

    /// The argument for a kernel that only reads the elements.
    pub fn read(self) -> Use {
        let bytes = |count: usize| (count * size_of::<T>()) as u64;
        Use(placeholder(self.any, bytes(self.start), bytes(self.len)))
    }

    /// The argument for a kernel that may write the elements, and read them too.
    pub fn write(self) -> Use {
        self.read().written()
    }
}

impl Table {
    /// The argument for a kernel that may write the table's arrays. It must not write the table
    /// itself, or an input that is not aliased.
    pub fn write(self) -> Use {
        Use(placeholder(self.0, 0, 0)).written()
    }
}

impl Use {
    fn written(mut self) -> Self {
        self.0.is_written = true;
        self
    }
}

fn placeholder(value: AnyValue, offset: u64, len: u64) -> Hole {
    let mut hole = Hole::default();
    (hole.slot, hole.offset, hole.len) = (value.id, offset, len);
    hole
}

// SAFETY: it pushes a placeholder and no address, and a stream refuses to launch with a
// placeholder.
unsafe impl<'a> Arg<'a> for Use {
    fn push_to(self, list: &mut ArgList<'a>) {
        list.push_hole(self.0, Param::new(8, ParamKind::Pointer));
    }
}

// SAFETY: it pushes only a placeholder, which a stream refuses to launch with.
unsafe impl<'a, T: Element> Arg<'a> for Value<T> {
    fn push_to(self, list: &mut ArgList<'a>) {
        list.push(self.read());
    }
}

// SAFETY: it pushes only a placeholder, which a stream refuses to launch with.
unsafe impl<'a> Arg<'a> for Table {
    fn push_to(self, list: &mut ArgList<'a>) {
        list.push(Use(placeholder(self.0, 0, 0)));
    }
}

// SAFETY: it pushes only a placeholder, which a stream refuses to launch with.
unsafe impl<'a, T: Number> Arg<'a> for ScalarValue<T> {
    fn push_to(self, list: &mut ArgList<'a>) {
        let is_float = matches!(T::TYPE, ElementType::F32 | ElementType::F64);
        let kind = if is_float { ParamKind::Float } else { ParamKind::Integer };
        list.push_hole(placeholder(self.0, 0, 0), Param::new(size_of::<T>() as u32, kind));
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
