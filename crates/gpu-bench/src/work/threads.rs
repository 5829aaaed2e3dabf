//! Many threads, each with a stream of its own.

use std::sync::Barrier;
use std::time::{Duration, Instant};

use anyhow::Result;
use cuda_driver_sys::driver::{CUfunction, CUstream};
use gpu_core::{Buffer, Grid, Stream};

use super::Random;
use crate::peers::Gpu;
use crate::peers::bare::{check, launch_on};
use crate::{Contest, Entrant, Judge, Target};

const THREADS: usize = 16;
const LAUNCHES: u32 = 2000;
const ALLOCATIONS: u32 = 200_000;

pub(super) fn measure(gpu: &Gpu, judge: &mut dyn Judge) -> Result<()> {
    let (device, add) = (&gpu.device, gpu.module.kernel("add")?);
    let streams = (0..THREADS).map(|_| device.stream()).collect::<Result<Vec<_>, _>>()?;
    let weights = gpu.stream.zeros::<f32>(256)?;
    device.synchronize()?;

    // The driver's handles cross threads as numbers.
    let (cu, kernel) = (&gpu.bare.cu, gpu.bare.kernel(c"add")? as usize);
    let (context, input) = (gpu.bare.context as usize, gpu.bare.alloc(1024)?);
    let own = |_| Ok((gpu.bare.stream()? as usize, gpu.bare.alloc(1024)?));
    let bare = (0..THREADS).map(own).collect::<Result<Vec<_>>>()?;
    let driver = || {
        // SAFETY: the handles are live, and each buffer has an element for each thread.
        together(&bare, |&(stream, out)| unsafe {
            let (stream, kernel) = (stream as CUstream, kernel as CUfunction);
            check((cu.cuCtxSetCurrent)(context as _))?;
            (0..LAUNCHES)
                .try_for_each(|_| launch_on(cu, stream, kernel, [1, 256], [out, input, input]))?;
            check((cu.cuStreamSynchronize)(stream))
        })
    };
    let launch = |stream: &Stream, out: &mut Buffer<f32>| {
        // SAFETY: each buffer has an element for each thread, and only `out` is written.
        unsafe { stream.launch(&add, Grid::new(1, 256), (out, &weights, &weights)) }
    };
    let reading = || {
        together(&streams, |stream| {
            let mut out = stream.alloc(256)?;
            (0..LAUNCHES).try_for_each(|_| launch(stream, &mut out))?;
            Ok(stream.synchronize()?)
        })
    };
    let allocating = || {
        together(&streams, |stream| {
            let mut random = Random(stream.id());
            (0..LAUNCHES)
                .try_for_each(|_| launch(stream, &mut stream.alloc(256 << random.below(13))?))?;
            Ok(stream.synchronize()?)
        })
    };
    let launches = [
        (
            "launch on their own streams, all reading one buffer",
            0.9,
            Entrant::new("streamexec", reading),
        ),
        ("allocate, launch and drop", 0.85, Entrant::new("streamexec", allocating)),
    ];
    for (work, least, ours) in launches {
        judge.contest(Contest {
            work: format!("{THREADS} threads {work}"),
            repeats: LAUNCHES * THREADS as u32,
            rounds: 11,
            bytes: None,
            target: Target::Speed(least),
            entrants: vec![ours, Entrant::new("driver's launches alone", driver)],
        })?;
    }

    let mixed = |streams: &[Stream]| {
        let time = together(streams, |stream| {
            let (mut random, mut held) = (Random(stream.id()), [const { None }; 8]);
            for _ in 0..ALLOCATIONS {
                held[random.below(8)] = Some(stream.alloc::<u8>(512 << random.below(14))?);
            }
            Ok(())
        });
        Ok(time? / streams.len() as u32)
    };
    judge.contest(Contest {
        work: format!("{THREADS} threads allocate and drop 512 bytes to 4 MiB"),
        repeats: ALLOCATIONS,
        rounds: 11,
        bytes: None,
        target: Target::Speed(4.0),
        entrants: vec![
            Entrant::new("streamexec", || mixed(&streams)),
            Entrant::new("one thread", || mixed(&streams[..1])),
        ],
    })
}

/// Runs `work` on a thread for each item, and gives the time from their start to the last one's end.
fn together<T: Sync>(items: &[T], work: impl Fn(&T) -> Result<()> + Sync) -> Result<Duration> {
    let start = Barrier::new(items.len());
    let timed = |item| {
        start.wait();
        let began = Instant::now();
        work(item).map(|()| (began, Instant::now()))
    };
    let spans = std::thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| timed(item))).collect();
        let join = |thread: std::thread::ScopedJoinHandle<'_, _>| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        threads.into_iter().map(join).collect::<Result<Vec<_>>>()
    })?;
    let (began, ended) = (spans.iter().map(|it| it.0).min(), spans.iter().map(|it| it.1).max());
    Ok(began.zip(ended).map_or(Duration::ZERO, |(began, ended)| ended - began))
}
