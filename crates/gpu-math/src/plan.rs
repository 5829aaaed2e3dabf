//! A library's prepared work, and how it becomes a step of a stream or a graph.

use std::collections::HashMap;
use std::fmt;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::fast::FixedState;
use gpu_core::backend::{RawDevice, RawStream};
use gpu_core::graph::Call;
use gpu_core::typed::{Enqueue, Pointer};
use gpu_core::{Device, DevicePtr, Result};

const WORKSPACE_ALIGNMENT: usize = 256;

/// The addresses and factors of one run of a [`Plan`]. What the work does not use is null or zero.
///
/// ```
/// fn is_in_place(operands: &gpu_math::backend::Operands) -> bool {
///     operands.inputs[0] == operands.output
/// }
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Operands {
    /// `C`, or the transform's result.
    pub output: DevicePtr,
    /// `A`, `B` and the bias, or the transform's input. They must not be changed, except by a
    /// transform in place.
    pub inputs: [DevicePtr; 3],
    /// As many bytes as the plan asked for, aligned to 256.
    pub workspace: DevicePtr,
    /// The factor of the product, or of the transform's result.
    pub alpha: f64,
    /// The factor of the old `C`. If it is zero, that is not read.
    pub beta: f64,
}

type Queue = dyn Fn(&dyn RawDevice, RawStream, &Operands) -> Result<()> + Send + Sync;

/// One way to do a product or a transform.
///
/// It is dropped with the device current, once all its work has finished.
///
/// ```
/// use gpu_core::backend::Pattern;
/// use gpu_math::backend::Plan;
///
/// // The product of two 1 x 1 matrices of zeros.
/// // SAFETY: the runtime keeps the operands alive and ordered until the stream has done the work.
/// let plan = Plan::new(0, |device, stream, at| unsafe { device.fill(stream, at.output, Pattern::U32(0), 1) });
/// ```
pub struct Plan {
    queue: Box<Queue>,
    workspace: usize,
    is_capturable: bool,
    is_partial: bool,
}

impl Plan {
    /// A plan that needs `workspace` bytes for each run.
    ///
    /// `queue` enqueues the work, on the terms of [`Call::queue`]. A graph keeps the plan, so several
    /// threads may call it at once, with any of the device's streams.
    pub fn new(
        workspace: usize,
        queue: impl Fn(&dyn RawDevice, RawStream, &Operands) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { queue: Box::new(queue), workspace, is_capturable: false, is_partial: false }
    }

    /// Declares that it can be a node of a graph, as [`Call::is_capturable`] describes.
    #[must_use]
    pub fn capturable(self, is_capturable: bool) -> Self {
        Self { is_capturable, ..self }
    }

    /// Declares that it leaves out a product's bias and activation, or a transform's scaling. A
    /// portable kernel then applies them.
    #[must_use]
    pub fn partial(self, is_partial: bool) -> Self {
        Self { is_partial, ..self }
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan").field("workspace", &self.workspace).finish_non_exhaustive()
    }
}

/// A plan as the runtime enqueues it.
pub(crate) struct Planned {
    device: Device,
    name: &'static str,
    /// The work in words, which go into an executable's fingerprint.
    description: String,
    plan: Plan,
}

impl Planned {
    pub(crate) fn new(
        device: &Device,
        name: &'static str,
        work: &dyn fmt::Debug,
        plan: Plan,
    ) -> Arc<Self> {
        Arc::new(Self { device: device.clone(), name, description: format!("{work:?}"), plan })
    }

    pub(crate) fn is_partial(&self) -> bool {
        self.plan.is_partial
    }

    /// `pointers` are the output and then the inputs, and `factors` are alpha and beta. A null first
    /// input stands for the output.
    ///
    /// # Safety
    /// The pointers have the sizes and the alignment that the plan was made for, and the output
    /// overlaps no input.
    pub(crate) unsafe fn enqueue(
        self: Arc<Self>,
        on: &mut impl Enqueue,
        pointers: [Pointer<'_>; 4],
        factors: [f64; 2],
    ) -> Result<()> {
        // A user's allocator may align an executable's temporaries to less.
        let padding = if self.plan.workspace == 0 { 0 } else { WORKSPACE_ALIGNMENT };
        let workspace = self.plan.workspace.saturating_add(padding);
        // SAFETY: the plan's library keeps to operands of those sizes, whatever they hold.
        unsafe { on.call_on(self, &pointers, &factors.map(f64::to_bits), workspace) }?;
        on.require_no_overlap();
        Ok(())
    }
}

impl Call for Planned {
    fn name(&self) -> &str {
        self.name
    }

    fn is_capturable(&self) -> bool {
        self.plan.is_capturable
    }

    unsafe fn queue(&self, device: &dyn RawDevice, stream: RawStream, args: &[u64]) -> Result<()> {
        let &[output, first, second, third, alpha, beta, workspace] = args else {
            return Err(crate::invalid(format!("`{}` takes seven arguments", self.name)));
        };
        let operands = Operands {
            output: DevicePtr(output),
            inputs: [if first == 0 { output } else { first }, second, third].map(DevicePtr),
            workspace: DevicePtr(workspace.next_multiple_of(WORKSPACE_ALIGNMENT as u64)),
            alpha: f64::from_bits(alpha),
            beta: f64::from_bits(beta),
        };
        (self.plan.queue)(device, stream, &operands)
    }
}

impl fmt::Debug for Planned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

impl Drop for Planned {
    fn drop(&mut self) {
        self.device.retire(std::mem::replace(&mut self.plan.queue, Box::new(|_, _, _| Ok(()))));
    }
}

/// One stream's plans. When it has `MOST`, it starts anew.
pub(crate) struct Plans<K, V, const MOST: usize>(Mutex<HashMap<K, V, FixedState>>);

impl<K: Hash + Eq + Clone, V: Clone, const MOST: usize> Plans<K, V, MOST> {
    pub(crate) fn new() -> Self {
        Self(Mutex::default())
    }

    #[inline]
    pub(crate) fn get_or_make(&self, key: &K, make: impl FnOnce() -> Result<V>) -> Result<V> {
        if let Some(known) = lock(&self.0).get(key) {
            return Ok(known.clone());
        }
        let (plan, mut all) = (make()?, lock(&self.0));
        if all.len() >= MOST {
            all.clear();
        }
        Ok(all.entry(key.clone()).or_insert(plan).clone())
    }
}

/// The libraries that the program has registered, each with its backend's name.
pub(crate) struct Registry<L: ?Sized>(Mutex<Vec<(String, Open<L>)>>);

pub(crate) type Open<L> = fn(&Device) -> Result<Box<L>>;

impl<L: ?Sized> Registry<L> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub(crate) fn add(&self, backend: &str, open: Open<L>) {
        lock(&self.0).push((backend.into(), open));
    }

    pub(crate) fn find(&self, backend: &str) -> Option<Open<L>> {
        lock(&self.0).iter().rfind(|(name, _)| name == backend).map(|(_, open)| *open)
    }
}

/// No lock here protects anything that a panic could leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
