//! The allocator's speed, and memory over a long run.

use std::hint::black_box;

use anyhow::Result;
use gpu_core::Grid;

use super::{KIB, MIB};
use crate::contest::time;
use crate::peers::Gpu;
use crate::peers::bare::check;
use crate::{Contest, Entrant, Judge, Target, heap};

const REPEATS: u32 = 1000;

pub(super) fn measure(gpu: &Gpu, judge: &mut dyn Judge) -> Result<()> {
    warm(gpu, judge)?;
    flat(gpu, judge)
}

fn warm(Gpu { stream, bare, cudarc, .. }: &Gpu, judge: &mut dyn Judge) -> Result<()> {
    // The driver's pool gives its memory back at each wait, so each run first warms it again.
    fn warmed<'a>(name: &'static str, mut once: impl FnMut() -> Result<()> + 'a) -> Entrant<'a> {
        Entrant::new(name, move || once().and_then(|()| time(REPEATS, &mut once)))
    }
    let ours = || {
        black_box(stream.alloc::<u8>(black_box(MIB))?);
        Ok(())
    };
    let peer = || {
        // SAFETY: the memory is not read.
        black_box(unsafe { cudarc.stream.alloc::<u8>(black_box(MIB)) }?);
        Ok(())
    };
    let (on, alloc, free) = (bare.stream()?, bare.cu.cuMemAllocAsync()?, bare.cu.cuMemFreeAsync()?);
    // SAFETY: the stream is live, and what the first call makes the second frees.
    let driver = || unsafe {
        let mut memory = 0;
        check(alloc(&mut memory, MIB, on))?;
        check(free(memory, on))
    };
    judge.contest(Contest {
        work: "Allocate and drop 1 MiB, warm".into(),
        repeats: REPEATS,
        rounds: 101,
        bytes: None,
        target: Target::Speed(20.0),
        entrants: vec![
            warmed("streamexec", ours),
            warmed("cudarc", peer),
            warmed("driver", driver),
        ],
    })
}

/// A host that runs far ahead of two streams, with buffers of changing sizes passing between them.
fn flat(Gpu { device, module, .. }: &Gpu, judge: &mut dyn Judge) -> Result<()> {
    let (streams, add) = ([device.stream()?, device.stream()?], module.kernel("add")?);
    let mut last = streams[0].zeros::<f32>(256)?;
    let mut run = |launches: usize| -> Result<[f64; 2]> {
        for step in 0..launches {
            let stream = &streams[step / 16 % 2];
            let mut next = stream.alloc::<f32>(256 << (step % 11))?;
            // SAFETY: each buffer has an element for each thread, and only `next` is written.
            unsafe { stream.launch(&add, Grid::new(1, 256), (&mut next, &last, &last)) }?;
            last = next;
        }
        Ok([heap::resident_kib()?, (device.memory_stats().reserved / KIB) as f64])
    };
    let (before, after) = (run(100_000)?, run(1_000_000)?);
    device.synchronize()?;
    let work = "over a million launches and allocations";
    judge.figure(&format!("Growth of host memory {work}"), after[0] - before[0], 1024.0, "KiB");
    judge.figure(&format!("Growth of device memory {work}"), after[1] - before[1], 0.0, "KiB");
    Ok(())
}
