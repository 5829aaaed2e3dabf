//! One rank's two NCCL communicators, from joining to their end.
//!
//! NCCL may abort a communicator only while no thread is in a call on it. A non-blocking
//! communicator allows that, but starts a thread for every group, which costs ten times the enqueue.
//! So a rank joins a non-blocking *parent*, and splits off a blocking *child* that shares its
//! resources and does all the work. The two have one abort flag. Aborting the idle parent therefore
//! ends the child's kernels and any call that is stuck in it, and then the child can be aborted too.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use gpu_core::{Device, Error, Result};
use nccl_sys::{ncclComm, ncclComm_t, ncclConfig_t, ncclResult_t, ncclUniqueId};

use super::library::Library;
use super::watch;
use crate::engine::{Patience, has_left};
use crate::lock;

pub(super) struct Handle(pub(super) ncclComm_t);

// SAFETY: any thread may use a communicator, one at a time.
unsafe impl Send for Handle {}

/// What the engine shares with its watchdog. A handle is `None` once it is aborted or destroyed.
pub(super) struct Rank {
    pub(super) library: &'static Library,
    pub(super) device: Device,
    pub(super) patience: Patience,
    /// It is held for the whole of each call. A thread that needs both locks takes this one first.
    pub(super) child: Mutex<Option<Handle>>,
    parent: Mutex<Option<Handle>>,
    /// Where NCCL's own thread stores the child, which it may do after joining has timed out.
    split: AtomicPtr<ncclComm>,
}

impl Rank {
    /// # Safety
    /// The id is the library's, and `rank` is below `size`.
    pub(super) unsafe fn join(
        device: &Device,
        id: ncclUniqueId,
        (rank, size): (c_int, c_int),
        patience: Patience,
    ) -> Result<Arc<Self>> {
        let (library, what) = (Library::of(device)?, "to join");
        let lacks = |_| Error::unsupported("a library without `ncclCommSplit`");
        let split = library.table.ncclCommSplit().map_err(lacks)?;
        let (child, parent, device) = (Mutex::default(), Mutex::default(), device.clone());
        let split_to = AtomicPtr::default();
        let own = Arc::new(Self { library, device, patience, child, parent, split: split_to });
        let config = |is_blocking: bool| ncclConfig_t {
            blocking: (is_blocking || patience.0.is_none()).into(),
            splitShare: 1,
            ..ncclConfig_t::INITIALIZER
        };
        // This variable overrides the setting above, and the parent then cannot end the child's calls.
        let shares = std::env::var("NCCL_COMM_SPLIT_SHARE_RESOURCES").map_or(true, |it| it == "1");
        own.device.with_current(|_| {
            let (init, mut comm) = (library.table.ncclCommInitRankConfig, null_mut());
            // SAFETY: the caller vouches for the id and the rank. The handle is stored before the
            // call returns.
            let code = unsafe { init(&mut comm, size, id, rank, &mut config(false)) };
            if comm.is_null() {
                return library.check(code, what).and(Err(has_left()));
            }
            let mut parent = lock(&own.parent);
            let parent = parent.insert(Handle(comm));
            let joined = own.finish(parent, code, what).and_then(|()| {
                // SAFETY: the parent is ready and locked, and `own` outlives it.
                let code = unsafe { split(comm, 0, rank, own.split.as_ptr(), &mut config(shares)) };
                // The call reports success while the split still goes on in the background.
                library.check(code, what)?;
                own.finish(parent, ncclResult_t::ncclInProgress, what)
            });
            // An abort waits for the start to give up, which it may never do, so a thread is left to it.
            joined.inspect_err(|_| watch::abandon(&own))
        })?;
        *lock(&own.child) = own.take_split();
        Ok(own)
    }

    fn take_split(&self) -> Option<Handle> {
        Some(Handle(self.split.swap(null_mut(), Ordering::Acquire))).filter(|it| !it.0.is_null())
    }

    /// Whether no call goes on in the background.
    fn state(&self, handle: &Handle, what: &str) -> Result<bool> {
        let mut state = ncclResult_t::ncclSuccess;
        // SAFETY: the handle is live, and the call writes one code.
        let code = unsafe { (self.library.table.ncclCommGetAsyncError)(handle.0, &mut state) };
        self.library.check(code, what).and_then(|_| self.library.check(state, what))
    }

    /// Fails if NCCL has noticed a lost rank. The parent hears of the network's errors too, and can
    /// be asked while a call is stuck in the child.
    pub(super) fn check_health(&self, what: &str) -> Result<()> {
        for handle in [&self.child, &self.parent] {
            if let Ok(Some(handle)) = handle.try_lock().as_deref() {
                self.state(handle, what)?;
            }
        }
        Ok(())
    }

    /// Waits for the end of the call that has answered `code`.
    #[inline]
    pub(super) fn finish(&self, handle: &Handle, code: ncclResult_t, what: &str) -> Result<()> {
        if self.library.check(code, what)? {
            return Ok(());
        }
        let done = self.patience.poll(|| Ok(self.state(handle, what)?.then_some(())))?;
        done.ok_or_else(|| self.timed_out(what))
    }

    pub(super) fn timed_out(&self, what: &str) -> Error {
        self.patience.run_out(format!("the other ranks {what}"))
    }

    /// Fails the device first, since the abort lets streams go on past unfinished collectives. The
    /// caller holds neither lock.
    pub(super) fn fail(&self, cause: Error) -> Error {
        let error = self.device.fail(cause);
        self.abort();
        error
    }

    /// The caller holds neither lock.
    pub(super) fn abort(&self) {
        self.abort_one(&mut lock(&self.parent));
        self.abort_one(&mut lock(&self.child));
        self.abort_one(&mut self.take_split());
    }

    fn abort_one(&self, handle: &mut Option<Handle>) {
        if let Some(handle) = handle.take() {
            // SAFETY: the handle is live, its lock keeps other calls out, and it is not used again.
            unsafe { (self.library.table.ncclCommAbort)(handle.0) };
        }
    }

    /// Ends both communicators in good order, or aborts them at the timeout. The device is current.
    pub(super) fn destroy(&self) -> Result<()> {
        let (done, is_done) = mpsc::channel::<()>();
        let interrupt = move |timeout| {
            let is_late = is_done.recv_timeout(timeout) == Err(mpsc::RecvTimeoutError::Timeout);
            is_late.then(|| self.abort_one(&mut lock(&self.parent))).is_some()
        };
        let child = thread::scope(|scope| {
            let start = |timeout| watch::builder().spawn_scoped(scope, move || interrupt(timeout));
            let timer = self.patience.0.and_then(|timeout| start(timeout).ok());
            let mut child = lock(&self.child);
            let finalized = self.finalize(&child);
            drop(done);
            match timer.is_some_and(|timer| timer.join().unwrap_or(true)) {
                true => Err(self.timed_out("to leave")),
                false => finalized.and_then(|()| self.free(&mut child)),
            }
        });
        let both = child.and_then(|()| {
            let mut parent = lock(&self.parent);
            self.finalize(&parent).and_then(|()| self.free(&mut parent))
        });
        both.inspect_err(|_| self.abort())
    }

    fn finalize(&self, handle: &Option<Handle>) -> Result<()> {
        let Some(handle) = handle else { return Ok(()) };
        // SAFETY: the handle is live, and locked.
        self.finish(handle, unsafe { (self.library.table.ncclCommFinalize)(handle.0) }, "to leave")
    }

    fn free(&self, handle: &mut Option<Handle>) -> Result<()> {
        let Some(handle) = handle.take() else { return Ok(()) };
        // SAFETY: the handle is finalized, and is not used again.
        let code = unsafe { (self.library.table.ncclCommDestroy)(handle.0) };
        self.library.check(code, "to leave").map(drop)
    }
}
