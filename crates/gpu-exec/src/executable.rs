//! The [`Executable`] trait, and the traits for its buffers and queues.

use std::fmt;
use std::sync::Arc;

use gpu_core::{Allocator, Error, Refused, Result, Slice};

use crate::{ArrayShape, Input, Operand, Run, RunOptions, Signature, Tree};

/// An array on a device, as [`Executable::run`] needs to see it. [`Array`](crate::Array) is the one
/// for `gpu-core`'s backends.
///
/// ```
/// use gpu_exec::{Array, ArrayShape, Storage};
///
/// # let stream = gpu_host::new_device()?.stream()?;
/// let mut array = Array::from(stream.zeros::<f32>(6)?);
/// array.reshape(&ArrayShape::of::<f32>([2, 3]))?;
/// let clone = array.clone();
/// assert!(array.is_shared() && clone.shape().dims() == [2, 3]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
pub trait Storage: Sized {
    /// Its shape on the device.
    fn shape(&self) -> &ArrayShape;

    /// Whether another handle refers to its memory, in which case it cannot be donated.
    fn is_shared(&self) -> bool;

    /// Reinterprets the same bytes with another shape.
    ///
    /// # Errors
    /// If the shape has a different size in bytes.
    fn reshape(&mut self, shape: &ArrayShape) -> Result<()>;
}

/// Where runs are enqueued, such as a [`Stream`](gpu_core::Stream). It must order work by the
/// buffers that the work uses.
///
/// [`Executable::run`] calls these methods to prepare a run's memory. Only a new kind of device
/// implements them.
///
/// ```
/// use gpu_exec::{Array, Queue};
///
/// let (stream, elsewhere) = (gpu_host::new_device()?.stream()?, gpu_host::new_device()?.stream()?);
/// let array = Array::from(stream.zeros::<f32>(4)?);
/// assert!(stream.admit(&array).is_ok() && elsewhere.admit(&array).is_err());
/// # Ok::<(), gpu_core::Error>(())
/// ```
pub trait Queue {
    /// The arrays that it works on.
    type Buffer: Storage;

    /// Checks that work on this queue can use the buffer.
    ///
    /// # Errors
    /// If it cannot, as when the buffer is on another device.
    #[doc(alias = "validate")]
    fn admit(&self, buffer: &Self::Buffer) -> Result<()>;

    /// Checks that a run on this queue can wait for work on the [transfer
    /// queue](RunOptions::transfer).
    ///
    /// # Errors
    /// If that work is not certain to happen before the run.
    fn admit_transfer(&self, transfer: &Self) -> Result<()> {
        let _ = transfer;
        Ok(())
    }

    /// Allocates an output. Returns `None` if the device allocates its outputs during the run.
    ///
    /// # Errors
    /// If memory runs out.
    fn allocate(
        &self,
        shape: &ArrayShape,
        bytes: usize,
        allocator: Option<&Arc<dyn Allocator>>,
    ) -> Result<Option<Self::Buffer>>;

    /// Enqueues a copy of a borrowed input, to serve as the output that it is aliased to. Returns
    /// `None` if the device makes that copy during the run.
    ///
    /// # Errors
    /// If memory runs out, or the copy cannot be enqueued.
    fn duplicate(
        &self,
        buffer: &Self::Buffer,
        allocator: Option<&Arc<dyn Allocator>>,
    ) -> Result<Option<Self::Buffer>>;

    /// Queues a copy of pinned memory into a new buffer.
    ///
    /// # Errors
    /// `Unsupported` by default.
    fn prefetch(
        &self,
        bytes: Slice<'_, u8>,
        shape: &ArrayShape,
        allocator: Option<&Arc<dyn Allocator>>,
    ) -> Result<Self::Buffer> {
        let _ = (bytes, shape, allocator);
        Err(Error::unsupported("prefetching"))
    }

    /// Enqueues writing a [tuple table](Signature::with_table) to a new buffer.
    ///
    /// # Errors
    /// `Unsupported` by default.
    fn tuple_table(
        &self,
        entries: &[Operand<'_, Self::Buffer>],
        allocator: Option<&Arc<dyn Allocator>>,
    ) -> Result<Self::Buffer> {
        let _ = (entries, allocator);
        Err(Error::unsupported("a tuple table"))
    }
}

/// A compiled program with a fixed [`Signature`], whose inputs can be donated to become its
/// outputs.
///
/// Callers use [`run`](Self::run). An implementation supplies the other methods, and gets the
/// checking of arguments and the handling of donation from `run`.
///
/// ```
/// use gpu_exec::{Array, Executable, Recorder};
///
/// # let device = gpu_host::new_device()?;
/// let mut recorder = Recorder::new(&device);
/// let (x, copy) = (recorder.input::<u32>([2]), recorder.array::<u32>([2]));
/// recorder.copy(copy, x)?;
/// let program = recorder.finish(x, copy, &[])?;
///
/// let stream = device.stream()?;
/// let x = Array::from(stream.upload(&[7u32, 8])?);
/// let [copy] = program.run(&stream, &x)?.unpack()?;
/// assert_eq!(stream.download(copy.read::<u32>()?)?, [7, 8]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
pub trait Executable {
    /// The type of its arguments and results.
    type Buffer: Storage;
    /// The type of queue that it runs on.
    type Queue: Queue<Buffer = Self::Buffer>;

    /// Its parameters and results, with shapes as the host sees them.
    fn signature(&self) -> &Signature;

    /// Converts a shape as the host sees it to the shape on the device, which may be padded.
    ///
    /// # Errors
    /// If the device cannot hold an array of that shape.
    fn device_shape(&self, host: &ArrayShape) -> Result<ArrayShape>;

    /// The size of an array, given its shape on the device.
    ///
    /// # Errors
    /// If the size is too large to represent.
    fn size_in_bytes(&self, device: &ArrayShape) -> Result<usize>;

    /// Loads the program if it is not loaded yet, and enqueues it.
    ///
    /// It must give a buffer to each output that has none, and may replace the buffers of the
    /// others.
    ///
    /// # Errors
    /// If the program cannot be loaded or enqueued. The buffers in `run` must then be left in
    /// place, so that the donated ones can be returned.
    ///
    /// # Safety
    /// `run` was made for this executable by [`run`](Self::run), which checked the arguments.
    unsafe fn load_and_enqueue(&self, run: &mut Run<'_, '_, Self::Queue>) -> Result<()>;

    /// A hash that is the same in every process, and changes with any kernel, shape or alias.
    fn fingerprint(&self) -> Fingerprint;

    /// Enqueues the program, and returns its results without waiting for the device.
    ///
    /// Each array among the arguments is either borrowed (`&x`) or donated (`x`). A donated array
    /// that is aliased becomes its output. Any other donated array is freed once the run has
    /// finished.
    ///
    /// # Errors
    /// The error returns the donated arrays, in the order of the arguments. Arguments are checked
    /// before any work is enqueued. After a wrong argument or a lack of memory, those arrays'
    /// contents are unchanged.
    #[doc(alias("execute", "cuGraphLaunch"))]
    fn run<'o, 'i>(
        &self,
        options: impl Into<RunOptions<'o, Self::Queue>>,
        arguments: impl Into<Tree<Input<'i, Self::Buffer>>>,
    ) -> Result<Tree<Self::Buffer>, Refused<Vec<Self::Buffer>>>
    where
        Self: Sized,
        Self::Queue: 'o,
        Self::Buffer: 'i,
    {
        crate::run::run(self, options.into(), arguments.into())
    }
}

/// A hash of an executable's signature and code, for use as a cache key. It displays in
/// hexadecimal.
///
/// ```
/// use gpu_exec::{Executable, Recorder};
///
/// # let device = gpu_host::new_device()?;
/// let fingerprint = |value: u32| -> gpu_core::Result<_> {
///     let mut recorder = Recorder::new(&device);
///     let out = recorder.array([4]);
///     recorder.fill(out, value)?;
///     Ok(recorder.finish((), out, &[])?.fingerprint())
/// };
/// assert_eq!(fingerprint(1)?, fingerprint(1)?);
/// assert_ne!(fingerprint(1)?, fingerprint(2)?);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub [u8; 32]);

impl Fingerprint {
    /// The hash of a signature and of the program's parts.
    pub fn of(signature: &Signature, parts: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        let mut hasher = blake3::Hasher::new();
        let mut add = |part: &[u8]| {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        };
        add(signature.to_string().as_bytes());
        parts.into_iter().for_each(|part| add(part.as_ref()));
        Self(hasher.finalize().into())
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(f)
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fingerprint({self})")
    }
}
