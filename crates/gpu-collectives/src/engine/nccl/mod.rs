//! NCCL and RCCL.
//!
//! A communicator may be aborted only while no thread is in a call on it. So with a timeout it is of
//! the kind whose calls never block, and each call is polled to its end under the handle's lock.

mod exit;
mod library;
mod watch;

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use gpu_core::backend::{RawDevice, RawStream};
use gpu_core::{Device, Error, Result};
use library::Library;
use nccl_sys::{ncclComm_t, ncclConfig_t, ncclDataType_t, ncclRedOp_t, ncclResult_t, ncclUniqueId};
use watch::Watch;

use super::{Engine, Patience, has_left, number_of};
use crate::operation::{Kind, Operation};
use crate::{Id, Reduction, lock};

struct Handle(ncclComm_t);

// SAFETY: any thread may use a communicator, one at a time.
unsafe impl Send for Handle {}

/// What the engine shares with its watching thread.
struct Rank {
    library: &'static Library,
    device: Device,
    patience: Patience,
    /// It is `None` once aborted or destroyed.
    handle: Mutex<Option<Handle>>,
}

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
    let library = Library::of(device)?;
    let id = ncclUniqueId { internal: id.to_bytes().map(|byte| byte as _) };
    let mut config =
        ncclConfig_t { blocking: patience.0.is_none().into(), ..ncclConfig_t::INITIALIZER };
    let shared =
        Arc::new(Rank { library, device: device.clone(), patience, handle: Mutex::new(None) });
    device.with_current(|_| {
        let (init, mut comm) = (library.table.ncclCommInitRankConfig, null_mut());
        // SAFETY: the caller's promise. The handle is stored before the call returns.
        let code = unsafe { init(&mut comm, size as c_int, id, rank as c_int, &mut config) };
        if comm.is_null() {
            return library.check(code, "to join").and(Err(has_left()));
        }
        let mut handle = lock(&shared.handle);
        let joined = shared.finish(handle.insert(Handle(comm)), code, "to join");
        // An abort waits for the start to give up, which it may never do, so a thread is left to it.
        joined.inspect_err(|_| watch::abandon(&shared))
    })?;
    Ok(Arc::new(Nccl { watch: Watch::start(&shared)?, rank: shared }))
}

impl Rank {
    /// Whether no call goes on in the background.
    fn state(&self, handle: &Handle, what: &str) -> Result<bool> {
        let mut state = ncclResult_t::ncclSuccess;
        // SAFETY: the handle is live, and the call writes one code.
        let code = unsafe { (self.library.table.ncclCommGetAsyncError)(handle.0, &mut state) };
        self.library.check(code, what).and_then(|_| self.library.check(state, what))
    }

    /// Waits for the end of the call that has answered `code`.
    fn finish(&self, handle: &Handle, code: ncclResult_t, what: &str) -> Result<()> {
        if self.library.check(code, what)? {
            return Ok(());
        }
        let done = self.patience.poll(|| Ok(self.state(handle, what)?.then_some(())))?;
        done.ok_or_else(|| self.patience.run_out(format!("the other ranks {what}")))
    }

    /// Fails the device first, since the abort lets streams go on past unfinished collectives.
    fn fail(&self, handle: &mut Option<Handle>, cause: Error) -> Error {
        let error = self.device.fail(cause);
        self.abort(handle);
        error
    }

    fn abort(&self, handle: &mut Option<Handle>) {
        if let Some(handle) = handle.take() {
            // SAFETY: the handle is live, the lock keeps other calls out, and it is not used again.
            unsafe { (self.library.table.ncclCommAbort)(handle.0) };
        }
    }

    /// The device is current.
    fn destroy(&self) -> Result<()> {
        let (table, mut slot) = (&self.library.table, lock(&self.handle));
        let Some(handle) = &*slot else { return Ok(()) };
        // SAFETY: the handle is live, and locked.
        let code = unsafe { (table.ncclCommFinalize)(handle.0) };
        let comm = handle.0;
        self.finish(handle, code, "to leave").inspect_err(|_| self.abort(&mut slot))?;
        *slot = None;
        // SAFETY: it is finalised, and not used again.
        self.library.check(unsafe { (table.ncclCommDestroy)(comm) }, "to leave").map(drop)
    }

    /// # Safety
    /// As for [`Engine::queue`].
    unsafe fn add(&self, comm: ncclComm_t, on: RawStream, operation: &Operation) -> Result<bool> {
        let Operation { kind, to, from } = operation;
        let (table, on, count) = (&self.library.table, on.as_ptr(), operation.count());
        let [to, from] = [to, from].map(|side| side.start as usize as *mut c_void);
        let (of, rank) =
            (ncclDataType_t(number_of(kind.element())?), kind.rank().unwrap_or(0) as c_int);
        let by = match kind.reduction().map_or(Reduction::Sum, |(_, by)| by) {
            Reduction::Sum => ncclRedOp_t::ncclSum,
            Reduction::Product => ncclRedOp_t::ncclProd,
            Reduction::Max => ncclRedOp_t::ncclMax,
            Reduction::Min => ncclRedOp_t::ncclMin,
        };
        // SAFETY: the caller's promise.
        let code = unsafe {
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
        };
        self.library.check(code, "to start a collective")
    }
}

impl Engine for Nccl {
    fn admit(&self, kind: Kind, _: usize) -> Result<()> {
        number_of(kind.element()).map(drop)
    }

    unsafe fn queue(
        &self,
        raw: &dyn RawDevice,
        on: RawStream,
        group: Vec<Operation>,
    ) -> Result<()> {
        let (rank, what) = (&*self.rank, "to start a collective");
        let mut slot = lock(&rank.handle);
        let handle = slot.as_ref().ok_or_else(has_left)?;
        // SAFETY: the caller's promise, and the handle is live and locked.
        let (added, code) = unsafe {
            (rank.library.table.ncclGroupStart)();
            let added = group.iter().try_for_each(|it| rank.add(handle.0, on, it).map(drop));
            (added, (rank.library.table.ncclGroupEnd)())
        };
        // The other ranks cannot go on without this group, and a part of it may have been launched.
        let queued = added.and_then(|()| rank.finish(handle, code, what));
        queued.map_err(|cause| rank.fail(&mut slot, cause))?;
        drop(slot);
        // SAFETY: the caller's promise.
        let watched = unsafe { self.watch.follow(raw, on, group[0].kind) };
        watched.map_err(|cause| rank.fail(&mut lock(&rank.handle), cause))
    }

    fn leave(&self) -> Result<()> {
        self.rank.device.with_current(|_| self.rank.destroy())
    }
}
