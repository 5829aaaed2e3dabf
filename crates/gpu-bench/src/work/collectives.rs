//! An all-reduce beside NCCL with its default settings, on the same ranks, buffers and stream.

use std::ptr::null_mut;
use std::time::Instant;

use anyhow::{Result, ensure};
use gpu_collectives::{Communicator, Id, Options, Placement, Reduction};
use gpu_core::{Backend, Stream, View};
use gpu_cuda::CudaBackend;
use gpu_dylib::{Environment, Library};
use nccl_sys::{Nccl, ncclComm_t, ncclConfig_t, ncclDataType_t, ncclRedOp_t, ncclUniqueId};

use super::{KIB, MIB, size};
use crate::{Contest, Entrant, Judge, Target};

fn join_bare(nccl: &Nccl, world: &Communicator, stream: &Stream) -> Result<ncclComm_t> {
    let own = if world.rank() == 0 { Id::new(world.device())?.to_bytes() } else { [0; Id::LEN] };
    let (mut shared, mut id) = (stream.upload(&own)?, ncclUniqueId::default());
    world.broadcast(&mut shared, 0).queue(stream)?;
    id.internal.iter_mut().zip(stream.download(&shared)?).for_each(|(to, byte)| *to = byte as _);
    let (mut comm, mut config) = (null_mut(), ncclConfig_t::INITIALIZER);
    let (rank, size) = (world.rank() as i32, world.size() as i32);
    // SAFETY: the id is rank 0's, and the device is current.
    let join = || unsafe { (nccl.ncclCommInitRankConfig)(&mut comm, size, id, rank, &mut config) };
    ensure!(world.device().with_current(|_| Ok({ join }()))?.0 == 0, "bare NCCL does not start");
    Ok(comm)
}

pub(super) fn measure(judge: &mut dyn Judge) -> Result<()> {
    let (place, cuda) = (Placement::from_env()?, CudaBackend::new());
    ensure!(place.size() > 1, "start several ranks, with mpirun, srun or torchrun");
    let device = cuda.open(place.local_rank() % cuda.device_count()?)?;
    let stream = &device.stream()?;
    // SAFETY: every rank runs the same rounds, and whatever has NCCL's name is trusted to be NCCL.
    let (timed, untimed, nccl) = unsafe {
        let search = nccl_sys::search_nccl(&Environment::current());
        let nccl = search.find(|file| Nccl::from_library(Library::open(file)?))?;
        (
            Options::new().join(&device, &place)?,
            Options::new().no_timeout().join(&device, &place)?,
            nccl,
        )
    };
    let (comm, raw) = (join_bare(&nccl, &timed, stream)?, stream.as_raw()?.as_ptr());

    for (bytes, repeats, rounds, to_the_end) in
        [(4 * KIB, 20, 21, true), (64 * MIB, 1, 21, true), (4 * KIB, 20, 11, false)]
    {
        let [to, from] =
            &[stream.zeros::<f32>(bytes / 4)?, stream.zeros(bytes / 4)?].map(View::from);
        let bare = || {
            let [to, from] = [to, from].map(|view| view.address().0 as usize as *mut _);
            let (of, by) = (ncclDataType_t::ncclFloat32, ncclRedOp_t::ncclSum);
            // SAFETY: both buffers have that many elements, and are used on this stream alone.
            let code = unsafe { (nccl.ncclAllReduce)(from, to, bytes / 4, of, by, comm, raw) };
            ensure!(code.0 == 0, "bare NCCL failed with {code:?}");
            Ok(())
        };
        let time = |queue: &dyn Fn() -> Result<()>| {
            let start = Instant::now();
            (0..repeats).try_for_each(|_| queue())?;
            let queued = start.elapsed();
            stream.synchronize()?;
            Ok(if to_the_end { start.elapsed() } else { queued })
        };
        for (world, mode) in [(&timed, "with a timeout"), (&untimed, "with no timeout")] {
            let ours = || Ok(world.all_reduce(to.write(), from, Reduction::Sum).queue(stream)?);
            let verb = if to_the_end { "All-reduce" } else { "Enqueue an all-reduce of" };
            judge.contest(Contest {
                work: format!("{verb} {} on {} ranks, {mode}", size(bytes), place.size()),
                repeats,
                rounds,
                bytes: None,
                target: Target::Time(if to_the_end { 1.05 } else { 1.3 }),
                entrants: vec![
                    Entrant::new("streamexec", || time(&ours)),
                    Entrant::new("NCCL", || time(&bare)),
                ],
            })?;
        }
    }
    // SAFETY: its work has ended, and it is not used again.
    unsafe { (nccl.ncclCommDestroy)(comm) };
    Ok(timed.leave().and(untimed.leave())?)
}
