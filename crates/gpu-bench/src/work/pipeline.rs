//! Upload, kernel and download on three streams, from and to pinned memory.

use std::time::Duration;

use anyhow::{Result, ensure};
use gpu_core::Grid;

use super::{KIB, MIB, size};
use crate::contest::time;
use crate::peers::Gpu;
use crate::peers::bare::{Bare, check};
use crate::{Contest, Entrant, Judge, Target};

const CHUNKS: usize = 64;
/// How many chunks the hand-written pipeline has on the device at once.
const DEPTH: usize = 3;

pub(super) fn measure(gpu: &Gpu, judge: &mut dyn Judge) -> Result<()> {
    for bytes in [256 * KIB, 4 * MIB] {
        let (ours, driver) = (with_no_events(gpu, bytes)?, by_hand(&gpu.bare, bytes)?);
        judge.contest(Contest {
            work: format!("Pipeline of {} chunks on three streams", size(bytes)),
            repeats: 1,
            rounds: 31,
            bytes: Some(CHUNKS * bytes),
            target: Target::Speed(0.9),
            entrants: vec![Entrant::new("streamexec", ours), Entrant::new("driver", driver)],
        })?;
    }
    Ok(())
}

/// The loop as a user would write it, with new buffers for each chunk.
fn with_no_events(gpu: &Gpu, bytes: usize) -> Result<impl FnMut() -> Result<Duration>> {
    let (device, add, len) = (&gpu.device, gpu.module.kernel("add")?, bytes / 4);
    let [up, work, down] = [device.stream()?, device.stream()?, device.stream()?];
    let input = device.pinned_from(&(0..CHUNKS * len).map(|i| i as f32).collect::<Vec<_>>())?;
    let mut output = device.alloc_pinned::<f32>(CHUNKS * len)?;
    Ok(move || {
        let time = time(1, || {
            for range in (0..CHUNKS).map(|chunk| chunk * len..(chunk + 1) * len) {
                let (mut x, mut y) = (up.alloc(len)?, work.alloc(len)?);
                up.copy(&mut x, input.slice(range.clone())?)?;
                // SAFETY: there is a thread for each element, and only `y` is written.
                unsafe { work.launch(&add, Grid::covering(len), (&mut y, &x, &x)) }?;
                down.copy(output.slice_mut(range)?, &y)?;
            }
            Ok(down.synchronize()?)
        })?;
        let mut samples = output.read()?.iter().enumerate().step_by(16_381);
        ensure!(samples.all(|(i, &y)| y == 2.0 * i as f32), "the pipeline gave a wrong result");
        Ok(time)
    })
}

fn by_hand(bare: &Bare, bytes: usize) -> Result<impl FnMut() -> Result<Duration>> {
    let (cu, add) = (&bare.cu, bare.kernel(c"add")?);
    let [up, work, down] = [bare.stream()?, bare.stream()?, bare.stream()?];
    let (input, output) = (bare.alloc_pinned(CHUNKS * bytes)?, bare.alloc_pinned(CHUNKS * bytes)?);
    let slot = |_| -> Result<_> {
        Ok((bare.alloc(bytes)?, bare.alloc(bytes)?, [bare.event()?, bare.event()?, bare.event()?]))
    };
    let slots = (0..DEPTH).map(slot).collect::<Result<Vec<_>>>()?;
    Ok(move || {
        // SAFETY: every range is within its allocation, and the events order each use of a slot
        // after the one before.
        time(1, || unsafe {
            for chunk in 0..CHUNKS {
                let (x, y, [uploaded, computed, downloaded]) = slots[chunk % DEPTH];
                check((cu.cuStreamWaitEvent)(up, computed, 0))?;
                check((cu.cuMemcpyHtoDAsync_v2)(x, input.add(chunk * bytes), bytes, up))?;
                check((cu.cuEventRecord)(uploaded, up))?;
                check((cu.cuStreamWaitEvent)(work, uploaded, 0))?;
                check((cu.cuStreamWaitEvent)(work, downloaded, 0))?;
                bare.launch(work, add, [(bytes / 4 / 256) as u32, 256], [y, x, x])?;
                check((cu.cuEventRecord)(computed, work))?;
                check((cu.cuStreamWaitEvent)(down, computed, 0))?;
                check((cu.cuMemcpyDtoHAsync_v2)(output.add(chunk * bytes), y, bytes, down))?;
                check((cu.cuEventRecord)(downloaded, down))?;
            }
            bare.synchronize(down)
        })
    })
}
