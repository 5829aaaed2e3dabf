//! What an implementation supplies.

use std::fmt;
use std::sync::Arc;

use gpu_core::{Allocator, Error, Refused, Result, Slice};

use crate::{ArrayShape, Input, Operand, Run, RunOptions, Signature, Tree};

/// An array on a device.
pub trait Storage: Sized {
    /// Its shape on the device.
    fn shape(&self) -> &ArrayShape;

    /// Whether anything else has its memory, so that it cannot be donated.
    fn is_shared(&self) -> bool;

    /// Gives the same bytes another shape of the same size.
    fn reshape(&mut self, shape: &ArrayShape) -> Result<()>;
}

/// Where runs are queued. It orders work by the buffers that the work uses.
pub trait Queue {
    /// The arrays that it works on.
    type Buffer: Storage;

    /// Refuses a buffer that it cannot use, such as another device's.
    fn admit(&self, buffer: &Self::Buffer) -> Result<()>;

    /// Refuses a [transfer queue](RunOptions::transfer) whose work would not come before a run here.
    fn admit_transfer(&self, transfer: &Self) -> Result<()> {
        let _ = transfer;
        Ok(())
    }

    /// Allocates an output, or gives `None` where the device does that during the run.
    fn allocate(
        &self,
        shape: &ArrayShape,
        bytes: usize,
        allocator: Option<&Arc<dyn Allocator>>,
    ) -> Result<Option<Self::Buffer>>;

    /// Queues a copy of a borrowed input for the output that it is aliased to, or gives `None` where
    /// the device makes that copy during the run.
    fn duplicate(
        &self,
        buffer: &Self::Buffer,
        allocator: Option<&Arc<dyn Allocator>>,
    ) -> Result<Option<Self::Buffer>>;

    /// Queues a copy of pinned memory into a new buffer.
    fn prefetch(
        &self,
        bytes: Slice<'_, u8>,
        shape: &ArrayShape,
        allocator: Option<&Arc<dyn Allocator>>,
    ) -> Result<Self::Buffer> {
        let _ = (bytes, shape, allocator);
        Err(Error::unsupported("prefetching"))
    }

    /// Queues the writing of a [tuple table](Signature::with_table) into a new buffer.
    fn tuple_table(
        &self,
        entries: &[Operand<'_, Self::Buffer>],
        allocator: Option<&Arc<dyn Allocator>>,
    ) -> Result<Self::Buffer> {
        let _ = (entries, allocator);
        Err(Error::unsupported("a tuple table"))
    }
}

/// A program with a fixed [`Signature`]. An implementation supplies that and four hooks, and gets
/// [`run`](Self::run).
pub trait Executable {
    /// Its arrays.
    type Buffer: Storage;
    /// Where it runs.
    type Queue: Queue<Buffer = Self::Buffer>;

    /// What it takes and gives, in the host's shapes.
    fn signature(&self) -> &Signature;

    /// The shape that an array of the host's shape has on the device.
    fn device_shape(&self, host: &ArrayShape) -> Result<ArrayShape>;

    /// The bytes that an array of the device's shape takes.
    fn size_in_bytes(&self, device: &ArrayShape) -> Result<usize>;

    /// Loads the program if need be, and queues it. It fills each output that has no buffer yet, and
    /// may replace the others. If it fails, it leaves the buffers in `run` where they were.
    ///
    /// # Safety
    /// [`run`](Self::run) made `run` for this executable.
    unsafe fn load_and_enqueue(&self, run: &mut Run<'_, '_, Self::Queue>) -> Result<()>;

    /// A hash that is the same in every process, and changes with any kernel, shape or alias.
    fn fingerprint(&self) -> Fingerprint;

    /// Queues the program, and gives its results with no wait.
    ///
    /// Each array among the arguments is borrowed (`&x`) or donated (`x`). A donated one that is
    /// aliased becomes its output, and any other is freed once the run has passed.
    ///
    /// # Errors
    /// The donated arrays come back, from the left. Wrong arguments are found before any work is
    /// queued, and they and a lack of memory leave those arrays' contents as they were.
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

/// Names an executable's content. It displays as hexadecimal digits.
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
