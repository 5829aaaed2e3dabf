//! MPI, for the CPU. A group runs as a callback on its stream's thread.
//!
//! MPI cannot cancel a collective, so it gets copies of the data, which a timeout leaves to it.

mod world;

use std::ffi::{c_int, c_void};
use std::ptr::{self, null_mut};
use std::sync::{Arc, Mutex};

use gpu_core::backend::{RawDevice, RawStream};
use gpu_core::{Device, Error, ErrorKind, Result};
use gpu_exec::ElementType;

use super::{Engine, Patience, has_left, number_of};
use crate::operation::{Kind, Operation, len};
use crate::{Placement, Reduction, lock};

unsafe extern "C" {
    fn streamexec_mpi_join(comm: &mut *mut c_void, request: &mut *mut c_void) -> c_int;
    fn streamexec_mpi_return_errors(comm: *mut c_void) -> c_int;
    fn streamexec_mpi_leave(comm: *mut c_void) -> c_int;
    fn streamexec_mpi_begin(
        comm: *mut c_void,
        kind: c_int,
        to: *mut u64,
        from: *const u64,
        count: c_int,
        element: c_int,
        reduction: c_int,
        rank: c_int,
        request: &mut *mut c_void,
    ) -> c_int;
    fn streamexec_mpi_test(request: *mut c_void, is_done: &mut c_int) -> c_int;
}

struct Handle(*mut c_void);

// SAFETY: MPI was started for use from any thread.
unsafe impl Send for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: it is live and not used again. MPI keeps it for requests that are under way.
        drop(world::call(|| unsafe { streamexec_mpi_leave(self.0) }));
    }
}

#[derive(Clone)]
struct Mpi {
    device: Device,
    patience: Patience,
    /// It is `None` once the rank has left.
    handle: Arc<Mutex<Option<Handle>>>,
}

pub(crate) fn join(
    device: &Device,
    place: &Placement,
    patience: Patience,
) -> Result<Arc<dyn Engine>> {
    let [rank, size] = world::start(patience)?;
    if [rank, size] != [place.rank(), place.size()] {
        let message = format!(
            "this is rank {} of {} to its launcher, but rank {rank} of {size} to MPI",
            place.rank(),
            place.size()
        );
        return Err(Error::new(ErrorKind::Unavailable, message)
            .with_remedy("start it with the launcher of the MPI that it was built with"));
    }
    let (mut comm, mut request) = (null_mut(), null_mut());
    // SAFETY: the first call makes both handles, and the communicator is whole once it is waited for.
    unsafe {
        world::call(|| streamexec_mpi_join(&mut comm, &mut request))?;
        wait(vec![request], patience, "to join")?;
        world::call(|| streamexec_mpi_return_errors(comm))?;
    }
    let handle = Arc::new(Mutex::new(Some(Handle(comm))));
    Ok(Arc::new(Mpi { device: device.clone(), patience, handle }))
}

/// # Safety
/// The requests are live, and what they use stays valid unless this succeeds.
unsafe fn wait(mut requests: Vec<*mut c_void>, patience: Patience, what: &str) -> Result<()> {
    let done = patience.poll(|| {
        while let Some(&request) = requests.last() {
            let mut is_done = 0;
            // SAFETY: the request is live, and one that is done is forgotten.
            world::call(|| unsafe { streamexec_mpi_test(request, &mut is_done) })?;
            if is_done == 0 {
                return Ok(None);
            }
            requests.pop();
        }
        Ok(Some(()))
    });
    let late = || patience.run_out(format!("the other ranks {what}"));
    done.and_then(|done| done.ok_or_else(late)).inspect_err(|_| world::give_up())
}

/// Room for `len` bytes, aligned for any element.
fn room(len: usize) -> Result<Vec<u64>> {
    let mut words = Vec::new();
    words.try_reserve_exact(len.div_ceil(8)).map_err(|_| {
        Error::new(ErrorKind::OutOfMemory, format!("no memory for a message of {len} bytes"))
    })?;
    words.resize(len.div_ceil(8), 0);
    Ok(words)
}

impl Mpi {
    /// # Safety
    /// The operations are admitted, and their addresses are host memory that is theirs meanwhile.
    unsafe fn run(&self, group: &[Operation]) -> Result<()> {
        let handle = lock(&self.handle);
        let comm = handle.as_ref().ok_or_else(has_left)?.0;
        let bytes = |address: u64| ptr::with_exposed_provenance_mut::<u8>(address as usize);
        let copies = group.iter().map(|it| Ok([room(len(&it.to))?, room(len(&it.from))?]));
        let mut copies = std::mem::ManuallyDrop::new(copies.collect::<Result<Vec<_>>>()?);
        let mut requests = vec![null_mut(); group.len()];
        for ((it, [to, from]), request) in group.iter().zip(&mut *copies).zip(&mut requests) {
            let (to, from) = (to.as_mut_ptr(), from.as_mut_ptr());
            let (kind, staged) = match it.kind {
                Kind::AllReduce(..) => (0, from),
                Kind::Reduce(..) => (1, from),
                Kind::ReduceScatter(..) => (2, from),
                Kind::AllGather => (3, from),
                Kind::Broadcast(_) => (4, to),
                Kind::Send(_) => (5, from),
                Kind::Receive(_) => (6, from),
            };
            let by = match it.kind.reduction().map_or(Reduction::Sum, |(_, by)| by) {
                Reduction::Sum => 0,
                Reduction::Product => 1,
                Reduction::Max => 2,
                Reduction::Min => 3,
            };
            let (count, of) = (it.count() as c_int, number_of(it.kind.element())? as c_int);
            let rank = it.kind.rank().unwrap_or(0) as c_int;
            // SAFETY: both sides are valid. Each copy is as long as its side, and is leaked on failure.
            unsafe {
                ptr::copy_nonoverlapping(bytes(it.from.start), staged.cast(), len(&it.from));
                world::call(|| {
                    streamexec_mpi_begin(comm, kind, to, from, count, of, by, rank, request)
                })?;
            }
        }
        // SAFETY: as above.
        unsafe { wait(requests, self.patience, &format!("in `{}`", group[0].kind.name())) }?;
        for (it, [to, _]) in group.iter().zip(std::mem::ManuallyDrop::into_inner(copies)) {
            // SAFETY: as above, and MPI is done with the copy.
            unsafe {
                ptr::copy_nonoverlapping(to.as_ptr().cast(), bytes(it.to.start), len(&it.to))
            };
        }
        Ok(())
    }
}

impl Engine for Mpi {
    fn admit(&self, kind: Kind, len: usize) -> Result<()> {
        let element = kind.element();
        if let ElementType::F16 | ElementType::Bf16 = element {
            return Err(Error::unsupported(format!("reducing {element} over MPI")));
        }
        if c_int::try_from(len / element.size()).is_err() {
            let name = kind.name();
            return Err(Error::unsupported(format!("`{name}` of {len} bytes at once over MPI")));
        }
        number_of(element).map(drop)
    }

    unsafe fn queue(&self, raw: &dyn RawDevice, on: RawStream, group: &[Operation]) -> Result<()> {
        let (engine, group) = (self.clone(), group.to_vec());
        let run = move |earlier: Result<()>| {
            // After one group has timed out, those behind it do not wait in their turn.
            let device = &engine.device;
            // SAFETY: the buffers are valid in the stream's turn, and the CPU's device memory is the host's.
            let outcome =
                earlier.and_then(|()| device.health()).and_then(|()| unsafe { engine.run(&group) });
            if let Err(cause) = outcome {
                world::give_up();
                device.fail(cause);
            }
        };
        // SAFETY: the stream is live, and the closure calls no device.
        unsafe { raw.callback(on, Box::new(run)) }
    }

    fn leave(&self) -> Result<()> {
        *lock(&self.handle) = None;
        Ok(())
    }
}
