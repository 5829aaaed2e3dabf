//! NCCL and RCCL.

mod exit;
mod library;
mod rank;
mod watch;

use std::ffi::{c_int, c_void};
use std::sync::Arc;

use gpu_core::backend::{RawDevice, RawStream};
use gpu_core::{Device, Result, Stream};
use library::Library;
use nccl_sys::{ncclComm_t, ncclDataType_t, ncclRedOp_t, ncclResult_t, ncclUniqueId};
use rank::{Handle, Rank};
use watch::Watch;

use super::{Engine, Patience, has_left, number_of};
use crate::operation::{Kind, Operation};
use crate::{Id, Reduction, lock};

/// What a rank that is stuck in an enqueue waits for the others to do.
const TO_START: &str = "to start a collective";

struct Nccl {
    rank: Arc<Rank>,
    watch: Watch,
}

pub(crate) fn new_id(device: &Device) -> Result<Id> {
    let (library, mut id) = (Library::of(device)?, ncclUniqueId::default());
    // SAFETY: it writes one id.
    let make = || unsafe { (library.table.ncclGetUniqueId)(&mut id) };
    device.with_current(|_| library.check({ make }(), "to make an id"))?;
    Ok(Id::from_bytes(id.internal.map(|byte| byte as _)))
}

/// # Safety
/// The id is the library's, and `rank` is below `size`, which fits an `int`.
pub(crate) unsafe fn join(
    device: &Device,
    id: &Id,
    rank: usize,
    size: usize,
    patience: Patience,
) -> Result<Arc<dyn Engine>> {
    let id = ncclUniqueId { internal: id.to_bytes().map(|byte| byte as _) };
    // SAFETY: the caller vouches for the id and the rank.
    let rank = unsafe { Rank::join(device, id, (rank as c_int, size as c_int), patience) }?;
    Ok(Arc::new(Nccl { watch: Watch::start(&rank)?, rank }))
}

impl Nccl {
    /// # Safety
    /// As for [`Engine::queue`], and the handle is locked.
    unsafe fn launch(&self, handle: &Handle, on: RawStream, group: &[Operation]) -> Result<()> {
        let library = self.rank.library;
        // SAFETY: the caller keeps the stream and the memory valid, and other calls off the handle.
        let code = unsafe {
            if let [only] = group {
                self.add(handle.0, on, only)?
            } else {
                let add = |it| library.check(self.add(handle.0, on, it)?, TO_START).map(drop);
                (library.table.ncclGroupStart)();
                let (added, code) =
                    (group.iter().try_for_each(add), (library.table.ncclGroupEnd)());
                added.map(|()| code)?
            }
        };
        self.rank.finish(handle, code, TO_START)
    }

    /// # Safety
    /// As for [`Engine::queue`].
    unsafe fn add(
        &self,
        comm: ncclComm_t,
        on: RawStream,
        operation: &Operation,
    ) -> Result<ncclResult_t> {
        let Operation { kind, to, from } = operation;
        let (table, on, count) = (&self.rank.library.table, on.as_ptr(), operation.count());
        let [to, from] = [to, from].map(|side| side.start as usize as *mut c_void);
        let (of, rank) =
            (ncclDataType_t(number_of(kind.element())?), kind.rank().unwrap_or(0) as c_int);
        let by = match kind.reduction().map_or(Reduction::Sum, |(_, by)| by) {
            Reduction::Sum => ncclRedOp_t::ncclSum,
            Reduction::Product => ncclRedOp_t::ncclProd,
            Reduction::Max => ncclRedOp_t::ncclMax,
            Reduction::Min => ncclRedOp_t::ncclMin,
        };
        // SAFETY: the communicator is live, and the buffers stay valid until the stream has done the work.
        Ok(unsafe {
            match kind {
                Kind::AllReduce(..) => (table.ncclAllReduce)(from, to, count, of, by, comm, on),
                Kind::Reduce(..) => (table.ncclReduce)(from, to, count, of, by, rank, comm, on),
                Kind::ReduceScatter(..) => {
                    (table.ncclReduceScatter)(from, to, count, of, by, comm, on)
                }
                Kind::AllGather => (table.ncclAllGather)(from, to, count, of, comm, on),
                Kind::Broadcast(_) => (table.ncclBroadcast)(from, to, count, of, rank, comm, on),
                Kind::Send(_) => (table.ncclSend)(from, count, of, rank, comm, on),
                Kind::Receive(_) => (table.ncclRecv)(to, count, of, rank, comm, on),
            }
        })
    }
}

impl Engine for Nccl {
    fn admit(&self, kind: Kind, _: usize) -> Result<()> {
        number_of(kind.element()).map(drop)
    }

    unsafe fn queue(&self, _: &dyn RawDevice, on: RawStream, group: &[Operation]) -> Result<()> {
        let child = lock(&self.rank.child);
        let handle = child.as_ref().ok_or_else(has_left)?;
        // SAFETY: the caller keeps the stream and the memory valid, and the handle is locked.
        let launched = self.watch.during_call(|| unsafe { self.launch(handle, on, group) });
        drop(child);
        // The other ranks cannot go on without this group, and a part of it may have been launched.
        launched.map_err(|cause| self.rank.fail(cause)).and_then(|()| self.rank.device.health())
    }

    fn watch(&self, stream: &Stream, kind: Kind) -> Result<()> {
        self.watch.follow(stream, kind).map_err(|cause| self.rank.fail(cause))
    }

    unsafe fn watch_raw(&self, raw: &dyn RawDevice, on: RawStream, kind: Kind) -> Result<()> {
        // SAFETY: the caller keeps the stream open, and may call the driver.
        unsafe { self.watch.follow_raw(raw, on, kind) }.map_err(|cause| self.rank.fail(cause))
    }

    fn leave(&self) -> Result<()> {
        self.rank.device.with_current(|_| self.rank.destroy())
    }
}
