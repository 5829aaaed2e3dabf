//! The ways to make a communicator.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use gpu_core::{Device, Error, ErrorKind, Result};

use crate::engine::{self, Alone, Patience, nccl};
use crate::{Communicator, Id, Placement, invalid, rendezvous};

/// Settings for a new [`Communicator`].
///
/// # What every joining rank promises
/// No rank can check what another queues, and an engine may write to one rank's memory by another's
/// lengths. So all ranks queue the same collectives in the same order, with the same types, lengths
/// and roots, and each send has its receive of equal length. The device is one of this project's
/// backends.
///
/// A rank may stop early. The others' results may then hold any bytes, and the kernels that are
/// queued behind them still run, so those must be sound with any.
#[derive(Clone, Debug)]
pub struct Options {
    patience: Patience,
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl Options {
    /// A timeout of ten minutes.
    pub fn new() -> Self {
        Self { patience: Patience(Some(Duration::from_secs(600))) }
    }

    /// How long to wait for other ranks, in joining and in each group. On a GPU a group's time runs
    /// from when it is queued or the one before has ended, so it includes the work between them.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.patience = Patience(Some(timeout));
        self
    }

    /// Waits for ever, for a rank that has died too. It spares a graph an event for each group.
    #[must_use]
    pub fn no_timeout(mut self) -> Self {
        self.patience = Patience(None);
        self
    }

    /// Joins the processes that a launcher has started. Each makes its communicators in the same
    /// order. A lone rank needs no engine.
    ///
    /// # Safety
    /// [What every joining rank promises](Self#what-every-joining-rank-promises).
    pub unsafe fn join(&self, device: &Device, place: &Placement) -> Result<Communicator> {
        let (rank, size) = (place.rank(), place.size());
        if size == 1 {
            return Communicator::new(device, Arc::new(Alone), 0, 1);
        }
        if device.info().backend == "host" {
            return Communicator::new(
                device,
                engine::mpi(device, place, self.patience)?,
                rank,
                size,
            );
        }
        let id = rendezvous::share(place, self.patience, || Id::new(device))?;
        // SAFETY: all ranks will enqueue the same collectives, and the id is the one that rank 0 has just made.
        unsafe { self.join_by_id(device, &id, rank, size) }
    }

    /// Joins the GPUs whose processes or threads were given this id.
    ///
    /// # Safety
    /// [What every joining rank promises](Self#what-every-joining-rank-promises), and the id came
    /// from [`Id::new`].
    pub unsafe fn join_by_id(
        &self,
        device: &Device,
        id: &Id,
        rank: usize,
        size: usize,
    ) -> Result<Communicator> {
        if rank >= size || i32::try_from(size).is_err() {
            return Err(invalid(format!("there is no rank {rank} of {size}")));
        }
        // SAFETY: all ranks will enqueue the same collectives, with the same lengths.
        let engine = unsafe { nccl::join(device, id, rank, size, self.patience) }?;
        Communicator::new(device, engine, rank, size)
    }

    /// A rank for each of this process's GPUs, in order. Give each a thread of its own: queuing a
    /// collective can wait until the other ranks have queued theirs.
    ///
    /// # Safety
    /// [What every joining rank promises](Self#what-every-joining-rank-promises).
    pub unsafe fn join_all(&self, devices: &[Device]) -> Result<Vec<Communicator>> {
        let Some(first) = devices.first() else { return Ok(Vec::new()) };
        if let [device] = devices {
            return Ok(vec![Communicator::new(device, Arc::new(Alone), 0, 1)?]);
        }
        for (rank, device) in devices.iter().enumerate() {
            if devices[..rank].contains(device) || device.info().backend != first.info().backend {
                let info = device.info();
                return Err(invalid(format!("{info} is there twice, or is another vendor's")));
            }
        }
        let id = &Id::new(first)?;
        let lost = || Error::new(ErrorKind::Other, "a thread to join a communicator has failed");
        thread::scope(|scope| {
            let start = |(rank, device)| {
                // SAFETY: all these ranks will enqueue the same collectives, with the same lengths.
                let join = move || unsafe { self.join_by_id(device, id, rank, devices.len()) };
                thread::Builder::new().spawn_scoped(scope, join)
            };
            let threads: Vec<_> = devices.iter().enumerate().map(start).collect();
            threads
                .into_iter()
                .map(|it| it.map_err(|_| lost())?.join().map_err(|_| lost())?)
                .collect()
        })
    }
}
