//! What moves the data.

mod alone;
#[cfg(feature = "mpi")]
mod mpi;
pub(crate) mod nccl;
mod patience;

pub(crate) use alone::Alone;
use gpu_core::backend::{RawDevice, RawStream};
use gpu_core::{Error, Result, Stream};
use gpu_exec::ElementType;
#[cfg(feature = "mpi")]
pub(crate) use mpi::join as mpi;
pub(crate) use patience::Patience;

use crate::operation::{Kind, Operation};

pub(crate) trait Engine: Send + Sync {
    /// Refuses what it cannot do. `len` is the bytes of the longer side.
    fn admit(&self, kind: Kind, len: usize) -> Result<()>;

    /// Queues operations that start together.
    ///
    /// # Safety
    /// As for [`Call::queue`](gpu_core::graph::Call::queue), on the engine's device. It has admitted
    /// each, they are apart, and the stream is ordered after its earlier groups.
    unsafe fn queue(&self, raw: &dyn RawDevice, on: RawStream, group: &[Operation]) -> Result<()>;

    /// Starts the timeout of the group that the stream has just been given.
    fn watch(&self, _: &Stream, _: Kind) -> Result<()> {
        Ok(())
    }

    /// Like [`watch`](Self::watch), where only the raw stream is at hand. That costs one more event.
    ///
    /// # Safety
    /// The stream is open and of the engine's device, whose driver may be called.
    unsafe fn watch_raw(&self, _: &dyn RawDevice, _: RawStream, _: Kind) -> Result<()> {
        Ok(())
    }

    /// Ends it. Its groups have passed.
    fn leave(&self) -> Result<()>;
}

/// The types that a reduction can take, in the order of NCCL's numbers.
const REDUCIBLE: [ElementType; 10] = {
    use ElementType::*;
    [I8, U8, I32, U32, I64, U64, F16, F32, F64, Bf16]
};

fn number_of(element: ElementType) -> Result<u32> {
    let number = (0..).zip(REDUCIBLE).find(|(_, known)| *known == element);
    number
        .map(|(number, _)| number)
        .ok_or_else(|| Error::unsupported(format!("reducing {element}")))
}

fn has_left() -> Error {
    crate::invalid("this rank has left its communicator")
}

#[cfg(not(feature = "mpi"))]
pub(crate) fn mpi(
    _: &gpu_core::Device,
    _: &crate::Placement,
    _: Patience,
) -> Result<std::sync::Arc<dyn Engine>> {
    Err(Error::unsupported("without MPI, more than one rank on the CPU")
        .with_remedy("build with the feature `mpi` of `gpu-collectives`"))
}
