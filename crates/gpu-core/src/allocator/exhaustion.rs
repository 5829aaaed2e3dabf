//! What a cache does when memory runs out: it gives back what it can, and then explains.

use std::sync::atomic::Ordering::SeqCst;

use super::cache::Backing;
use super::supply::unless_full;
use super::{ByteCount, Cache, MemoryStats, Space};
use crate::{Error, ErrorKind, Result};

/// How often a request is tried again while other threads keep taking what is released for it.
const MAX_RETRIES: usize = 100;

impl Cache {
    /// Waits for the work on dropped buffers, and gives all unused memory back to the driver.
    /// Releases that stall the device are left for when it is idle, unless they are `urgent`.
    pub(crate) fn trim(&self, urgent: bool) {
        let (reclaimer, kind) = (&self.supply.context.reclaimer, self.supply.frees());
        self.release_unused();
        reclaimer.wait_for(kind);
        reclaimer.sweep(urgent.then_some(kind));
    }

    /// Runs `attempt` to get `len` bytes. While it runs out of memory and there is some to release,
    /// it is run again.
    pub(super) fn with_retries<T>(
        &self,
        len: usize,
        mut attempt: impl FnMut(&mut Backing) -> Result<T>,
    ) -> Result<T> {
        let (reclaimer, kind) = (&self.supply.context.reclaimer, self.supply.frees());
        let (mut retries, mut can_sweep) = (0, true);
        loop {
            let releases = self.supply.releases.load(SeqCst);
            let error = match unless_full(attempt(&mut self.backing.lock()))? {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            self.release_unused();
            let has_more =
                reclaimer.wait_for(kind) || self.supply.releases.load(SeqCst) != releases;
            let may_succeed = has_more && can_sweep && retries < MAX_RETRIES;
            if retries > 0 && !(may_succeed && self.could_fit(len)) {
                return Err(self.explain(len, &error));
            }
            can_sweep = reclaimer.sweep_to_allocate(kind);
            retries += 1;
        }
    }

    /// Whether the request would fit if only the live buffers took memory.
    fn could_fit(&self, len: usize) -> bool {
        let MemoryStats { in_use, limit, .. } = self.stats();
        let total = self.supply.context.info.total_memory;
        let is_bounded = self.supply.space == Space::Device && total > 0;
        in_use + len <= limit.unwrap_or(usize::MAX)
            && (!is_bounded || (in_use + len) as u64 <= total)
    }

    #[cold]
    fn explain(&self, requested: usize, cause: &Error) -> Error {
        let (context, stats) = (&self.supply.context, self.stats());
        let is_device = self.supply.space == Space::Device;
        let mut message = format!(
            "out of {} memory: requested {}, with {} in use and {} reserved",
            if is_device { "device" } else { "pinned host" },
            ByteCount(requested as u64),
            ByteCount(stats.in_use as u64),
            ByteCount(stats.reserved as u64),
        );
        if let Some(limit) = stats.limit {
            message += &format!("\n  limit: {}", ByteCount(limit as u64));
        }
        // SAFETY: `call` checks all that the method asks.
        let memory = is_device.then(|| context.call(|raw| unsafe { raw.memory_info() }).ok());
        if let Some(memory) = memory.flatten() {
            message +=
                &format!("\n  free: {} of {}", ByteCount(memory.free), ByteCount(memory.total));
        }
        let free = memory.flatten().map_or(0, |memory| memory.free);
        let (requested, room) = (requested as u64, self.supply.room() as u64);
        let (obtainable, cached) =
            (free.min(room), stats.reserved.saturating_sub(stats.in_use) as u64);

        let remedy = if obtainable < requested && requested <= obtainable + cached {
            message += &format!(
                "\n  cause: fragmentation; {} are free, but in pieces between live buffers",
                ByteCount(cached)
            );
            match is_device && self.mapper.is_none() && context.raw().virtual_memory().is_some() {
                true => "unset STREAMEXEC_NO_VIRTUAL_MEMORY, so that free memory can be moved",
                false => {
                    "allocate long-lived buffers before short-lived ones, or drop and remake them"
                }
            }
        } else if room < requested && requested <= free + cached {
            message += "\n  cause: the limit is reached";
            "raise the limit with `Device::set_memory_limit`, or drop buffers"
        } else {
            message += "\n  cause: memory is exhausted";
            "drop buffers that are no longer needed, or work in smaller pieces"
        };
        let error = Error::new(ErrorKind::OutOfMemory, message).with_remedy(remedy);
        context.note(match cause.code() {
            Some(code) => error.with_code(&code.name, code.number),
            None => error,
        })
    }
}
