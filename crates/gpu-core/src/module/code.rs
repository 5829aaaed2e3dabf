//! Loaded code, which is unloaded once nothing has it and nothing runs it.

use std::mem;
use std::ops::Range;
use std::sync::Arc;

use crate::DevicePtr;
use crate::driver::Keeper;
use crate::memory::SharedMemory;
use crate::order::{Context, Frees, Positions, Release, Usage};
use crate::sync::Mutex;
use crate::value::RawModule;

pub(super) struct Code {
    context: Arc<Context>,
    /// The size of the image.
    len: usize,
    pub(super) raw: RawModule,
    /// The hash of the image.
    pub(super) digest: blake3::Hash,
    /// For an adopted module, the owner that keeps the raw handle alive.
    keeper: Option<Keeper>,
    /// Pending work on variables that have been dropped. It can be on another device.
    on_variables: Mutex<Positions>,
    /// The addresses of the variables that have been found.
    taken: Mutex<Vec<Range<u64>>>,
}

/// A module's variable. All views of it share this, so that they are ordered with each other.
pub(super) struct Variable {
    pub(super) code: Arc<Code>,
    pub(super) address: DevicePtr,
    pub(super) len: usize,
    usage: Usage,
}

impl Code {
    pub(super) fn new(
        context: &Arc<Context>,
        raw: RawModule,
        image: &[u8],
        keeper: Option<Keeper>,
    ) -> Arc<Self> {
        let digest = blake3::hash(image);
        Arc::new(Self {
            context: Arc::clone(context),
            len: image.len(),
            raw,
            digest,
            keeper,
            on_variables: Mutex::default(),
            taken: Mutex::default(),
        })
    }

    /// Gives `None` for an alias of an earlier variable, whose views would not be ordered with it.
    pub(super) fn variable(self: &Arc<Self>, address: DevicePtr, len: usize) -> Option<Variable> {
        let (own, mut taken) = (address.0..address.offset(len).0, self.taken.lock());
        if taken.iter().any(|other| own.start.max(other.start) < own.end.min(other.end)) {
            return None;
        }
        taken.push(own);
        Some(Variable {
            code: Arc::clone(self),
            address,
            len,
            usage: Usage::new(len, Positions::default(), None),
        })
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        if self.context.is_forked() {
            // Dropping it would have its library call the driver.
            return mem::forget(self.keeper.take());
        }
        // Waiting for all that the device has queued spares each launch from noting its module.
        let (mut pending, module) = (self.context.queued_work(), self.raw);
        pending.merge(mem::take(self.on_variables.get_mut()));
        let keeper = self.keeper.take();
        // A loaded module takes device memory far beyond the size of a small image.
        let kind = match keeper {
            Some(_) => Release::HANDLE,
            None => Release::stalling(Frees::Other, self.len.max(1 << 20)),
        };
        self.context.release_after(pending, kind, move |raw| match keeper {
            Some(_) => Ok(()),
            // SAFETY: every launch borrowed a handle, so all are among the work that has ended.
            None => unsafe { raw.unload_module(module) },
        });
    }
}

impl SharedMemory for Variable {
    fn usage(&self) -> &Usage {
        &self.usage
    }
}

impl Drop for Variable {
    fn drop(&mut self) {
        if !self.code.context.is_forked() {
            self.code.on_variables.lock().merge(self.usage.take_pending());
        }
    }
}
