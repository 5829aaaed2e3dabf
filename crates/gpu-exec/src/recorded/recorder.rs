//! Collects a program's values and steps.

use std::marker::PhantomData;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gpu_core::backend::Pattern;
use gpu_core::bytemuck::{bytes_of, pod_read_unaligned};
use gpu_core::graph::{Call, Step};
use gpu_core::{Args, Device, Grid, Kernel, LaunchOptions, Result};

use super::{AnyValue, Recorded, ScalarValue, Table, Value, link};
use crate::{Alias, ArrayShape, Element, Number, Parameter, Tree, invalid};

#[derive(Debug)]
pub(super) enum Declared {
    Parameter(Parameter),
    Array(ArrayShape),
    Table(Tree<AnyValue>),
}

impl Declared {
    /// The bytes that steps can name. A shape that is too large has none, and `finish` reports it.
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

/// Records steps against values that stand for each run's arrays and numbers.
///
/// A run has the effect of the steps in the order of recording. Steps that share no memory, or only
/// read it, run side by side. Real buffers can be arguments too, for weights: the executable keeps
/// them alive, and each run sees what they hold then.
#[derive(Debug)]
pub struct Recorder {
    pub(super) device: Device,
    number: u64,
    pub(super) values: Vec<Declared>,
    pub(super) steps: Vec<Step>,
}

impl Recorder {
    /// Begins an empty program.
    pub fn new(device: &Device) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let number = NEXT.fetch_add(1, Relaxed) << 32;
        Self { device: device.clone(), number, values: Vec::new(), steps: Vec::new() }
    }

    /// An array that each run brings. Steps can write it only if it is aliased to a result.
    pub fn input<T: Element>(&mut self, dims: impl AsRef<[usize]>) -> Value<T> {
        self.declare_array(dims.as_ref(), |shape| Declared::Parameter(Parameter::Array(shape)))
    }

    /// The device's copy of pinned memory that each run brings.
    pub fn prefetched<T: Element>(&mut self, dims: impl AsRef<[usize]>) -> Value<T> {
        self.declare_array(dims.as_ref(), |shape| Declared::Parameter(Parameter::Prefetched(shape)))
    }

    /// A new array, with unspecified contents. Unless it is made a result it is a temporary, whose
    /// memory serves others before its first step and after its last.
    pub fn array<T: Element>(&mut self, dims: impl AsRef<[usize]>) -> Value<T> {
        self.declare_array(dims.as_ref(), Declared::Array)
    }

    /// A number that each run brings. A run with one outside the range, or with NaN, is refused.
    pub fn scalar<T: Number>(&mut self, range: RangeInclusive<T>) -> ScalarValue<T> {
        let parameter = Parameter::Scalar((*range.start()).into(), (*range.end()).into());
        ScalarValue(self.declare(Declared::Parameter(parameter)), PhantomData)
    }

    /// A tuple table of arguments and results, which each run writes on its transfer stream.
    pub fn table(&mut self, tuple: impl Into<Tree<AnyValue>>) -> Table {
        Table(self.declare(Declared::Table(tuple.into())))
    }

    /// Records a kernel. It is checked as a launch is.
    ///
    /// # Safety
    /// As for [`Stream::launch`](gpu_core::Stream::launch), at every run: with any contents of the
    /// arrays that earlier steps have not set, and any scalars in their ranges. Each array starts at
    /// a multiple of [`Array::ALIGNMENT`](crate::Array::ALIGNMENT), and one that is aliased to an
    /// input is the same memory as that.
    pub unsafe fn launch<'a>(
        &mut self,
        kernel: &Kernel,
        grid: Grid,
        args: impl Args<'a>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.launch_with(kernel, grid, &LaunchOptions::new(), args) }
    }

    /// Like [`launch`](Self::launch), with further settings.
    ///
    /// # Safety
    /// As for `launch`.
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
    /// # Safety
    /// As for [`launch`](Self::launch), of the call's work.
    pub unsafe fn call<'a>(&mut self, call: impl Call, args: impl Args<'a>) -> Result<()> {
        self.add(Step::call(&self.device, Arc::new(call), args)?)
    }

    /// Records a copy between ranges of equal length that do not overlap.
    pub fn copy<T: Element>(&mut self, to: Value<T>, from: Value<T>) -> Result<()> {
        if to.len() != from.len() {
            return Err(invalid(format!("cannot copy {} elements into {}", from.len(), to.len())));
        }
        match to.len() * size_of::<T>() {
            0 => Ok(()),
            len => self.add(Step::copy(&self.device, (to.write(), from), len)?),
        }
    }

    /// Records the writing of `value` to every element.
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
        // Devices repeat at most four bytes, so the first element is set and then doubled.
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

    /// Makes the executable. `arguments` has each input and scalar once, in the tuples that a run
    /// will bring. `results` has whole arrays, each once; an input among them is aliased to itself.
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

    fn add(&mut self, mut step: Step) -> Result<()> {
        for hole in step.holes_mut() {
            let index = self.index(hole.slot)?;
            // Recorders' numbers repeat in the end, so an id alone does not prove the bounds.
            if hole.offset.saturating_add(hole.len) > self.values[index].byte_len() as u64 {
                return Err(foreign_value());
            }
            hole.slot = index as u64;
        }
        self.steps.push(step);
        Ok(())
    }

    /// The place in `values` of the one with this id.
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
