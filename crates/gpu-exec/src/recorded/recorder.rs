//! Collects a program's values and steps.

use std::marker::PhantomData;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gpu_core::backend::Pattern;
use gpu_core::bytemuck::{bytes_of, pod_read_unaligned};
use gpu_core::graph::{Call, Hole, Step};
use gpu_core::{Args, Device, Grid, Kernel, LaunchOptions, Result, Stream};

use super::control::Item;
use super::{AnyValue, Recorded, ScalarValue, Table, Value, link};
use crate::{Alias, ArrayShape, Element, Number, Parameter, Tree, invalid};

#[derive(Debug)]
pub(super) enum Declared {
    Parameter(Parameter),
    Array(ArrayShape),
    Table(Tree<AnyValue>),
}

impl Declared {
    /// The bytes that steps may access. It is zero for a shape that is too large, which `finish`
    /// reports.
    fn byte_len(&self) -> usize {
        match self {
            Self::Array(shape)
            | Self::Parameter(Parameter::Array(shape) | Parameter::Prefetched(shape)) => {
                shape.byte_len().unwrap_or(0)
            }
            _ => 0,
        }
    }
}

/// Builds a [`Recorded`] executable from launches, copies and fills.
///
/// The steps take placeholder values, which stand for the arrays and numbers of each run. A run has
/// the same effect as running the steps in the order of recording, but steps with no conflicting
/// access can overlap.
///
/// A step can also take a real buffer, such as a model's weights. The executable keeps that buffer
/// alive, and each run sees its contents at that time.
///
/// ```
/// use gpu_exec::{Array, Executable, Recorder};
///
/// # let device = gpu_host::new_device()?;
/// let mut recorder = Recorder::new(&device);
/// let (x, padded) = (recorder.input::<i32>([2]), recorder.array::<i32>([4]));
/// recorder.copy(padded.slice(0..2)?, x)?;
/// recorder.fill(padded.slice(2..4)?, -1)?;
/// let pad = recorder.finish(x, padded, &[])?;
///
/// let stream = device.stream()?;
/// let [padded] = pad.run(&stream, Array::from(stream.upload(&[5, 6])?))?.unpack()?;
/// assert_eq!(stream.download(padded.read::<i32>()?)?, [5, 6, -1, -1]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "cuGraphCreate")]
#[derive(Debug)]
pub struct Recorder {
    pub(super) device: Device,
    pub(super) number: u64,
    pub(super) values: Vec<Declared>,
    pub(super) steps: Vec<Item>,
    /// Holds the handles with which libraries plan their steps.
    pub(super) state_stream: Option<Stream>,
}

impl Recorder {
    /// Begins an empty program.
    pub fn new(device: &Device) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let number = NEXT.fetch_add(1, Relaxed) << 32;
        Self {
            device: device.clone(),
            number,
            values: Vec::new(),
            steps: Vec::new(),
            state_stream: None,
        }
    }

    /// Declares an array that is passed to each run. Steps can write it only if it is aliased to a
    /// result.
    pub fn input<T: Element>(&mut self, dims: impl AsRef<[usize]>) -> Value<T> {
        self.declare_array(dims.as_ref(), |shape| Declared::Parameter(Parameter::Array(shape)))
    }

    /// Declares an input that each run passes as pinned host memory. Steps see its copy on the
    /// device.
    pub fn prefetched<T: Element>(&mut self, dims: impl AsRef<[usize]>) -> Value<T> {
        self.declare_array(dims.as_ref(), |shape| Declared::Parameter(Parameter::Prefetched(shape)))
    }

    /// Declares a new array, with unspecified contents.
    ///
    /// Unless [`finish`](Self::finish) makes it a result, it is a temporary. Other temporaries then
    /// reuse its memory before its first step and after its last.
    pub fn array<T: Element>(&mut self, dims: impl AsRef<[usize]>) -> Value<T> {
        self.declare_array(dims.as_ref(), Declared::Array)
    }

    /// Declares a number that is passed to each run. A run is refused if its number is outside
    /// `range`, or is NaN.
    pub fn scalar<T: Number>(&mut self, range: RangeInclusive<T>) -> ScalarValue<T> {
        let parameter = Parameter::Scalar((*range.start()).into(), (*range.end()).into());
        ScalarValue(self.declare(Declared::Parameter(parameter)), PhantomData)
    }

    /// Declares a [tuple table](crate::Signature::with_table) of arguments and results. Each run
    /// writes it on its transfer stream.
    pub fn table(&mut self, tuple: impl Into<Tree<AnyValue>>) -> Table {
        Table(self.declare(Declared::Table(tuple.into())))
    }

    /// Records a kernel launch.
    ///
    /// # Errors
    /// Those of [`Stream::launch`](gpu_core::Stream::launch) for a wrong grid or wrong arguments,
    /// and `InvalidArgument` for a value of another recorder.
    ///
    /// # Safety
    /// The launch must meet the conditions of [`Stream::launch`](gpu_core::Stream::launch) in every
    /// run: whatever is in the arrays that earlier steps have not written, and for any scalars in
    /// their ranges. An earlier step in a [loop](Self::repeat_while) or a [branch](Self::branch)
    /// may not have run at all, and a later step of the same loop may have run already.
    ///
    /// The kernel can rely on each array starting at a multiple of
    /// [`Array::ALIGNMENT`](crate::Array::ALIGNMENT). It must allow for a result being the same
    /// memory as the input that it is aliased to.
    #[doc(alias = "cuGraphAddKernelNode")]
    pub unsafe fn launch<'a>(
        &mut self,
        kernel: &Kernel,
        grid: Grid,
        args: impl Args<'a>,
    ) -> Result<()> {
        // SAFETY: the caller guarantees that the kernel stays within its arguments in every run,
        // which is all that `launch_with` requires with the default options.
        unsafe { self.launch_with(kernel, grid, &LaunchOptions::new(), args) }
    }

    /// Like [`launch`](Self::launch), with options such as a cooperative launch.
    ///
    /// # Errors
    /// Those of `launch`, and `Unsupported` for an option that the device lacks.
    ///
    /// # Safety
    /// The conditions of [`launch`](Self::launch) apply.
    pub unsafe fn launch_with<'a>(
        &mut self,
        kernel: &Kernel,
        grid: Grid,
        options: &LaunchOptions,
        args: impl Args<'a>,
    ) -> Result<()> {
        Step::launch(kernel, grid, options, args)?.map_or(Ok(()), |step| self.add(step))
    }

    /// Records another library's work, such as a collective.
    ///
    /// # Errors
    /// If an argument belongs to another device or another recorder.
    ///
    /// # Safety
    /// The conditions of [`launch`](Self::launch) apply to the work that `call` enqueues.
    pub unsafe fn call<'a>(&mut self, call: impl Call, args: impl Args<'a>) -> Result<()> {
        self.add(Step::call(&self.device, Arc::new(call), args)?)
    }

    /// Records a copy.
    ///
    /// # Errors
    /// `InvalidArgument` if the lengths differ, or a value is another recorder's. Ranges that
    /// overlap are reported by [`finish`](Self::finish).
    #[doc(alias = "cuGraphAddMemcpyNode")]
    pub fn copy<T: Element>(&mut self, to: Value<T>, from: Value<T>) -> Result<()> {
        if to.len() != from.len() {
            return Err(invalid(format!("cannot copy {} elements into {}", from.len(), to.len())));
        }
        match to.len() * size_of::<T>() {
            0 => Ok(()),
            len => self.add(Step::copy(&self.device, (to.write(), from), len)?),
        }
    }

    /// Records setting every element to `value`.
    ///
    /// # Errors
    /// `InvalidArgument` if `to` is another recorder's.
    #[doc(alias = "cuGraphAddMemsetNode")]
    pub fn fill<T: Element>(&mut self, to: Value<T>, value: T) -> Result<()> {
        let mut fill = |to, pattern, count| match count {
            0 => Ok(()),
            _ => self.add(Step::fill(&self.device, (to,), pattern, count)?),
        };
        let word = |bytes| Pattern::U32(pod_read_unaligned(bytes));
        let (low, high) = match bytes_of(&value) {
            &[byte] => return fill(to.write(), Pattern::U8(byte), to.len()),
            two @ [_, _] => {
                return fill(to.write(), Pattern::U16(pod_read_unaligned(two)), to.len());
            }
            bytes => (word(&bytes[..4]), word(&bytes[bytes.len() - 4..])),
        };
        if low == high || to.is_empty() {
            return fill(to.write(), low, to.len() * (size_of::<T>() / 4));
        }
        // A device's memset repeats at most four bytes. So the first element is set in two halves,
        // and copies then double the filled range.
        for (offset, half) in [(0, low), (4, high)] {
            let mut part = to.write();
            (part.0.offset, part.0.len) = (part.0.offset + offset, 4);
            fill(part, half, 1)?;
        }
        let mut done = 1;
        while done < to.len() {
            let len = done.min(to.len() - done);
            self.copy(to.slice(done..done + len)?, to.slice(0..len)?)?;
            done += len;
        }
        Ok(())
    }

    /// Makes the executable.
    ///
    /// `arguments` lists each input and scalar once, nested as a run's arguments will be. `results`
    /// lists whole arrays, each once. An input can be a result only if it is aliased to that
    /// result.
    ///
    /// # Errors
    /// `InvalidArgument` if those rules are broken, a step writes an input that is not aliased, a
    /// copy's ranges overlap, or the temporaries are too large.
    #[doc(alias = "cuGraphInstantiate")]
    pub fn finish(
        self,
        arguments: impl Into<Tree<AnyValue>>,
        results: impl Into<Tree<AnyValue>>,
        aliases: &[Alias],
    ) -> Result<Recorded> {
        link::link(self, &arguments.into(), &results.into(), aliases)
    }

    fn declare(&mut self, value: Declared) -> AnyValue {
        self.values.push(value);
        AnyValue { id: self.number + self.values.len() as u64 - 1, is_whole: true }
    }

    fn declare_array<T: Element>(
        &mut self,
        dims: &[usize],
        declared: fn(ArrayShape) -> Declared,
    ) -> Value<T> {
        let array = declared(ArrayShape::of::<T>(dims));
        let len = array.byte_len() / size_of::<T>();
        Value::new(self.declare(array), len)
    }

    pub(super) fn add(&mut self, mut step: Step) -> Result<()> {
        step.holes_mut().try_for_each(|hole| self.resolve(hole))?;
        self.steps.push(Item::Step(step));
        Ok(())
    }

    /// Replaces a placeholder's id with the index of its value.
    pub(super) fn resolve(&self, hole: &mut Hole) -> Result<()> {
        let index = self.index(hole.slot)?;
        // Recorder numbers eventually wrap around, so a matching id does not prove that the
        // range is within this recorder's value.
        if hole.offset.saturating_add(hole.len) > self.values[index].byte_len() as u64 {
            return Err(foreign_value());
        }
        hole.slot = index as u64;
        Ok(())
    }

    /// The index in `values` of the value with this id.
    pub(super) fn index(&self, id: u64) -> Result<usize> {
        let index = id.checked_sub(self.number).filter(|&index| index < self.values.len() as u64);
        index.map(|index| index as usize).ok_or_else(foreign_value)
    }
}

fn foreign_value() -> gpu_core::Error {
    invalid("a value is another recorder's")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn value_of_an_earlier_recorder_with_the_same_number_reaches_no_further() -> Result<()> {
        let device = gpu_host::new_device()?;
        let mut earlier = Recorder::new(&device);
        let mut later = Recorder { number: earlier.number, ..Recorder::new(&device) };
        let (long, _short) = (earlier.array::<u8>([4096]), later.array::<u8>([1]));
        assert!(later.fill(long, 0).is_err());
        Ok(())
    }
}
