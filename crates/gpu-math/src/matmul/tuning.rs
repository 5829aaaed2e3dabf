//! Finds the fastest of a product's plans by timing them, and remembers it on disk.

use std::sync::Arc;
use std::time::Duration;

use gpu_core::backend::compile_cached;
use gpu_core::typed::{ConstPtr, MutPtr};
use gpu_core::{CompileOptions, Device, Image, Result};

use super::library::Product;
use crate::plan::Planned;

/// How many of the library's proposals are timed.
pub(super) const CANDIDATES: usize = 16;
/// Each plan is timed this often, in turn with the others, since the clock rate drifts.
const ROUNDS: usize = 5;
/// About how long one timing lasts.
const SAMPLE: Duration = Duration::from_micros(500);

/// The index of the fastest plan. The cache holds only that number, so no entry can make a plan
/// that the library has not proposed.
pub(super) fn fastest(
    device: &Device,
    library: &str,
    product: &Product,
    plans: &[Arc<Planned>],
) -> Result<usize> {
    if plans.len() < 2 {
        return Ok(0);
    }
    let key = ("the fastest product", library, &device.info().name, product, plans.len());
    let measure = |_: &mut _| Ok(Image::new([time(device, product, plans)? as u8]));
    let entry = compile_cached(&key, "", &CompileOptions::new(), measure)?;
    Ok(entry.bytes.first().map_or(0, |&index| usize::from(index)).min(plans.len() - 1))
}

/// It uses a stream and operands of its own, so it can run during a capture.
fn time(device: &Device, product: &Product, plans: &[Arc<Planned>]) -> Result<usize> {
    let (stream, Product { c, a, b, batch, element, .. }) = (device.stream()?, *product);
    let operand = |len: usize| {
        // Zeros would draw less power than real data, and so favour other kernels.
        let pattern: Vec<u8> =
            (0..1u32 << 16).map(|i| (i.wrapping_mul(0x9e37_79b1) >> 24) as u8 & 0xbf).collect();
        let mut buffer = stream.alloc::<u8>(len * element.size())?;
        let mut done = pattern.len().min(buffer.len());
        stream.upload_into(buffer.slice_mut(..done)?, &pattern[..done])?;
        while done < buffer.len() {
            let more = done.min(buffer.len() - done);
            let (filled, mut rest) = buffer.split_at_mut(done)?;
            stream.copy(rest.slice_mut(..more)?, filled.slice(..more)?)?;
            done += more;
        }
        Result::<_>::Ok(buffer)
    };
    let (mut output, left, right, bias) = (
        operand(c.span(batch))?,
        operand(a.span(batch))?,
        operand(b.span(batch))?,
        operand(c.columns)?,
    );
    let pointers = [
        MutPtr::pointer(&mut output),
        ConstPtr::pointer(&left),
        ConstPtr::pointer(&right),
        ConstPtr::pointer(&bias),
    ];
    // SAFETY: the buffers are new, and have the product's sizes.
    let run = |plan: &Arc<Planned>| unsafe {
        Arc::clone(plan).enqueue(&mut &stream, pointers, [1.0, 0.0])
    };
    let timed = |work: &dyn Fn() -> Result<()>| {
        let timer = stream.timer()?;
        work().and_then(|()| timer.stop()?.elapsed())
    };
    plans.iter().try_for_each(run)?;
    let repeats = (SAMPLE.as_nanos() / timed(&|| run(&plans[0]))?.as_nanos().max(1)).clamp(2, 32);
    // A graph leaves out the host's time, which would hide the differences between small kernels.
    // SAFETY: each replay is as sound as one run, and the graphs use no pinned memory.
    let capture = |plan| unsafe { stream.capture(|| (0..repeats).try_for_each(|_| run(plan))) };
    let graphs = plans.iter().map(capture).collect::<Result<Vec<_>>>()?;
    let mut times = vec![Vec::new(); plans.len()];
    for _ in 0..ROUNDS {
        for ((graph, ()), times) in graphs.iter().zip(&mut times) {
            stream.replay(graph)?;
            times.push(timed(&|| stream.replay(graph))?);
        }
    }
    // The library's first choice stands unless another is clearly faster.
    let score = |(index, times): (usize, &mut Vec<Duration>)| {
        (
            times.select_nth_unstable(ROUNDS / 2).1.mul_f64(if index == 0 { 0.99 } else { 1.0 }),
            index,
        )
    };
    Ok(times.iter_mut().enumerate().map(score).min().map_or(0, |(_, index)| index))
}
