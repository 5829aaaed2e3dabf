//! Safe launches of the kernels that the stand-in drivers know.

use gpu_core::{Device, Grid, Module, Result, Slice, SliceMut, Stream};

/// The kernels that the stand-ins know, whatever source they are given.
pub const SOURCE: &str = include_str!("../stand-in/kernels.cu");

/// Runs a kernel between two streams, and checks its result.
pub fn compute(device: &Device) -> Result<()> {
    let (a, b, kernels) = (device.stream()?, device.stream_with_priority(1)?, Kernels::on(device)?);
    let mut out = a.zeros(3)?;
    kernels.add(&b, &mut out, &a.upload(&[1, 2])?, 10)?;
    assert_eq!(a.download(&out)?, [11, 12, 0]);
    Ok(())
}

/// The module of `stand-in/kernels.cu` on one device.
#[derive(Clone, Debug)]
pub struct Kernels(pub Module);

impl Kernels {
    /// Compiles it, and looks each kernel up, so that a launch makes no other driver call.
    pub fn on(device: &Device) -> Result<Self> {
        let module = device.compile(SOURCE)?;
        ["add", "stall", "trap"].into_iter().try_for_each(|name| module.kernel(name).map(drop))?;
        Ok(Self(module))
    }

    /// Writes each element of `from`, plus `value`, to `to`.
    pub fn add<'a>(
        &self,
        stream: &Stream,
        to: impl Into<SliceMut<'a, u32>>,
        from: impl Into<Slice<'a, u32>>,
        value: u32,
    ) -> Result<()> {
        let (to, from) = (to.into(), from.into());
        let len = to.len().min(from.len());
        let args = (to, from, value, u32::try_from(len).unwrap());
        // SAFETY: it touches the first `len` elements of each.
        unsafe { stream.launch(&self.0.kernel("add")?, Grid::covering(len), args) }
    }

    /// Holds the stream up until the gate opens. See [`StandIn::is_open`](crate::StandIn::is_open).
    pub fn stall(&self, stream: &Stream, gate: u32) -> Result<()> {
        // SAFETY: it touches no memory.
        unsafe { stream.launch(&self.0.kernel("stall")?, Grid::new(1, 1), (gate,)) }
    }

    /// Makes the device fault.
    pub fn trap(&self, stream: &Stream) -> Result<()> {
        // SAFETY: it touches no memory.
        unsafe { stream.launch(&self.0.kernel("trap")?, Grid::new(1, 1), ()) }
    }
}
