//! Graphs as a decode loop uses them: dependent launch, a loop on the device, and a shared pool.

use std::time::Duration;

use anyhow::{Result, ensure};
use gpu_core::{GraphPool, Grid, LaunchOptions};
use gpu_cuda::DependentLaunch;
use gpu_exec::{Alias, Array, Executable, Recorded, Recorder};

use super::{KIB, MIB};
use crate::contest::time;
use crate::peers::Gpu;
use crate::{Contest, Entrant, Judge, Target};

const TURNS: u32 = 200;

pub(super) fn measure(gpu: &Gpu, judge: &mut dyn Judge) -> Result<()> {
    for len in [KIB, 32 * KIB, 256 * KIB, MIB, 4 * MIB] {
        let off = LaunchOptions::new().with(DependentLaunch::Never);
        judge.contest(Contest {
            work: format!("A graph of 100 kernels of {} Ki elements", len / KIB),
            repeats: 1,
            rounds: 101,
            bytes: None,
            target: Target::Speed(1.0),
            entrants: vec![
                Entrant::new("streamexec", chain(gpu, len, &LaunchOptions::new())?),
                Entrant::new("without dependent launch", chain(gpu, len, &off)?),
            ],
        })?;
    }
    judge.contest(Contest {
        work: "A turn of a loop of 7 kernels with a stop test".into(),
        repeats: TURNS,
        rounds: 21,
        bytes: None,
        target: Target::Speed(1.6),
        entrants: vec![
            Entrant::new("streamexec", looping(gpu, true)?),
            Entrant::new("a graph and a download for each turn", looping(gpu, false)?),
        ],
    })?;
    pool(gpu, judge)
}

fn chain<'a>(
    gpu: &'a Gpu,
    len: usize,
    options: &LaunchOptions,
) -> Result<impl FnMut() -> Result<Duration> + use<'a>> {
    let (stream, add) = (&gpu.stream, gpu.module.kernel("add")?);
    let (sum, x) = (stream.zeros::<f32>(len)?.into_view(), stream.zeros::<f32>(len)?);
    // SAFETY: the length is a multiple of the block's, and each thread has its own elements.
    let (graph, ()) = unsafe {
        let launch =
            |_| stream.launch_with(&add, Grid::covering(len), options, (sum.write(), &sum, &x));
        stream.capture(|| (0..100).try_for_each(launch))
    }?;
    Ok(move || time(1, || Ok(stream.replay(&graph).and_then(|()| stream.synchronize())?)))
}

/// Six kernels on a state, and a seventh that counts down. It is one turn, or the whole loop.
fn program(gpu: &Gpu, is_whole: bool) -> Result<Recorded> {
    let (add, count_down) = (gpu.module.kernel("add")?, gpu.module.kernel("count_down")?);
    let mut recorder = Recorder::new(&gpu.device);
    let (state, left) = (recorder.input::<f32>([256]), recorder.input::<u32>([1]));
    // SAFETY: each thread has its own element of the state, and one thread counts.
    let turn = |it: &mut Recorder| unsafe {
        (0..6)
            .try_for_each(|_| it.launch(&add, Grid::new(1, 256), (state.write(), state, state)))?;
        // Each turn's test comes after its work, as a solver's does.
        it.launch(&count_down, Grid::new(1, 1), (left.write(), state))
    };
    if is_whole {
        recorder.repeat_while(left, TURNS + 1, turn)?
    } else {
        turn(&mut recorder)?
    }
    Ok(recorder.finish((state, left), (state, left), &[0, 1].map(|at| Alias::must([at], [at])))?)
}

fn looping(gpu: &Gpu, on_device: bool) -> Result<impl FnMut() -> Result<Duration>> {
    let (stream, program) = (&gpu.stream, program(gpu, on_device)?);
    Ok(move || {
        let mut arrays =
            vec![Array::from(stream.zeros::<f32>(256)?), Array::from(stream.upload(&[TURNS])?)];
        let mut runs = 0;
        let elapsed = time(1, || {
            loop {
                arrays = program
                    .run(stream, std::mem::take(&mut arrays))
                    .map_err(|it| it.error)?
                    .into_leaves();
                runs += 1;
                if stream.download(arrays[1].read::<u32>()?)? == [0] {
                    return Ok(());
                }
            }
        })?;
        ensure!(runs == if on_device { 1 } else { TURNS }, "the loop took {runs} runs");
        Ok(elapsed)
    })
}

fn pool(Gpu { device, stream, .. }: &Gpu, judge: &mut dyn Judge) -> Result<()> {
    device.trim()?;
    let (before, pool) = (device.memory_stats().reserved, GraphPool::new(device));
    // The temporaries of each graph have other sizes, which add up to 64 MiB.
    let capture = |index: usize| {
        let work = || {
            stream.zeros::<u8>(index * MIB).and(stream.zeros::<u8>((64 - index) * MIB)).map(drop)
        };
        // SAFETY: no kernel is captured.
        unsafe { pool.capture(stream, work) }
    };
    let graphs = (1..=16).map(capture).collect::<Result<Vec<_>, _>>()?;
    graphs.iter().try_for_each(|(graph, ())| stream.replay(graph))?;
    let reserved = (device.memory_stats().reserved - before) as f64 / MIB as f64;
    judge.figure("16 graphs with 64 MiB of temporaries each", reserved, 72.0, "MiB");
    Ok(())
}
