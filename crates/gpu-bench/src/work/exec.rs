//! Executables, against the same kernels launched one by one through the bare driver.

use std::time::Duration;

use anyhow::{Result, ensure};
use gpu_core::{Grid, Kernel};
use gpu_exec::{Alias, Array, Executable, Recorded, Recorder, Value};

use super::MIB;
use crate::contest::time;
use crate::peers::Gpu;
use crate::{Contest, Entrant, Judge, Target};

const STEPS: usize = 100;
const LEN: usize = 256;
/// Each is run to completion.
const REPEATS: u32 = 10;

pub(super) fn measure(gpu: &Gpu, judge: &mut dyn Judge) -> Result<()> {
    let add = gpu.module.kernel("add")?;
    for (work, chains, sets, target) in [
        ("100 kernels in one chain", 1, 1, 3.6),
        ("100 kernels in four chains", 4, 1, 7.0),
        ("One chain, with every argument at a new address", 1, 64, 2.5),
    ] {
        judge.contest(Contest {
            work: work.into(),
            repeats: REPEATS,
            rounds: 101,
            bytes: None,
            target: Target::Speed(target),
            entrants: vec![
                Entrant::new("streamexec", replayed(gpu, &add, chains, sets)?),
                Entrant::new("driver", one_by_one(gpu, chains)?),
            ],
        })?;
    }
    donated_state(gpu, &add, judge)?;
    arena(gpu, &add, judge)?;

    let ones = Array::from(gpu.stream.upload(&[1.0f32; LEN])?);
    let build = |steps: usize| {
        let (add, ones) = (&add, &ones);
        move || {
            let time = time(1, || {
                let program = layers(gpu, add, &vec![LEN; steps])?.0;
                Ok(program.run(&gpu.stream, ones).map(drop).map_err(|refused| refused.error)?)
            })?;
            Ok(gpu.device.synchronize().map(|()| time)?)
        }
    };
    judge.contest(Contest {
        work: "Record, build and first launch 10,000 steps".into(),
        repeats: 1,
        rounds: 7,
        bytes: None,
        target: Target::Time(12.0),
        entrants: vec![
            Entrant::new("streamexec", build(10_000)),
            Entrant::new("1,000", build(1000)),
        ],
    })
}

fn record(recorder: &mut Recorder, add: &Kernel, [sum, a, b]: [Value<f32>; 3]) -> Result<()> {
    let len = sum.len().min(a.len()).min(b.len());
    // SAFETY: every length is a multiple of the block's, and each thread has its own elements.
    Ok(unsafe { recorder.launch(add, Grid::covering(len), (sum.write(), a, b)) }?)
}

/// Each chain adds `x` to a donated sum again and again.
fn sums(gpu: &Gpu, add: &Kernel, chains: usize, steps: usize, len: usize) -> Result<Recorded> {
    let mut recorder = Recorder::new(&gpu.device);
    let (sums, x) =
        (Vec::from_iter((0..chains).map(|_| recorder.input([len]))), recorder.input([len]));
    for sum in sums.iter().flat_map(|sum| std::iter::repeat_n(*sum, steps / chains)) {
        record(&mut recorder, add, [sum, sum, x])?;
    }
    let aliases: Vec<_> = (0..chains).map(|chain| Alias::must([chain], [0, chain])).collect();
    Ok(recorder.finish((sums.clone(), x), sums, &aliases)?)
}

/// It takes turns among that many sets of arguments.
fn replayed<'a>(
    gpu: &'a Gpu,
    add: &Kernel,
    chains: usize,
    sets: usize,
) -> Result<impl FnMut() -> Result<Duration> + 'a> {
    let (stream, program) = (&gpu.stream, sums(gpu, add, chains, STEPS, LEN)?);
    let array = |value: f32| stream.upload(&[value; LEN]).map(Array::from);
    let set =
        |_| Ok(((0..chains).map(|_| array(0.0)).collect::<Result<Vec<_>, _>>()?, array(1.0)?));
    let (mut all, mut runs) = ((0..sets).map(set).collect::<Result<Vec<_>>>()?, 0);
    Ok(move || {
        let time = time(REPEATS, || {
            let (sums, x) = &mut all[runs % sets];
            let results = program.run(stream, (std::mem::take(sums), &*x));
            (*sums, runs) = (results.map_err(|refused| refused.error)?.into_leaves(), runs + 1);
            Ok(stream.synchronize()?)
        })?;
        let expected = runs.div_ceil(sets) * STEPS / chains;
        let found = stream.download(all[0].0[chains - 1].read::<f32>()?)?[LEN - 1];
        ensure!(found == expected.min(1 << 24) as f32, "the sum is {found}, not {expected}");
        Ok(time)
    })
}

fn one_by_one(gpu: &Gpu, chains: usize) -> Result<impl FnMut() -> Result<Duration>> {
    let bare = &gpu.bare;
    let (on, add, x) = (bare.stream()?, bare.kernel(c"add")?, bare.alloc(4 * LEN)?);
    let sums = (0..chains).map(|_| bare.alloc(4 * LEN)).collect::<Result<Vec<_>>>()?;
    // SAFETY: there is a thread for each element.
    Ok(move || unsafe {
        time(REPEATS, || {
            for sum in sums.iter().flat_map(|sum| std::iter::repeat_n(*sum, STEPS / chains)) {
                bare.launch(on, add, [1, LEN as u32], [sum, sum, x])?;
            }
            bare.synchronize(on)
        })
    })
}

fn donated_state(gpu: &Gpu, add: &Kernel, judge: &mut dyn Judge) -> Result<()> {
    const ELEMENTS: usize = 256 * MIB;
    let mut recorder = Recorder::new(&gpu.device);
    let state = recorder.input([ELEMENTS]);
    record(&mut recorder, add, [state; 3])?;
    let program = recorder.finish(state, state, &[Alias::may([], [])])?;
    gpu.device.trim()?;
    let mut state = Array::from(gpu.stream.zeros::<f32>(ELEMENTS)?);
    let (before, address, mut moves) = (gpu.device.memory_stats().reserved, state.address(), 0);
    for _ in 0..10 {
        [state] =
            program.run(&gpu.stream, state).and_then(|it| it.unpack()).map_err(|it| it.error)?;
        moves += u32::from(state.address() != address);
    }
    let growth = gpu.device.memory_stats().reserved.saturating_sub(before) as f64 / MIB as f64;
    judge.figure(
        "Growth of reserved memory while a donated 1 GiB state is updated",
        growth,
        0.0,
        "MiB",
    );
    judge.figure("Updates of it that moved it", moves.into(), 0.0, "runs");
    Ok(())
}

/// Layers of these lengths, each of which reads the one before and the fifth before. It also gives
/// the most bytes of them that are alive at once.
fn layers(gpu: &Gpu, add: &Kernel, lens: &[usize]) -> Result<(Recorded, usize)> {
    let mut recorder = Recorder::new(&gpu.device);
    let mut values = vec![recorder.input([LEN])];
    for (index, &len) in lens.iter().enumerate() {
        values.push(recorder.array([len]));
        record(
            &mut recorder,
            add,
            [values[index + 1], values[index], values[index.saturating_sub(4)]],
        )?;
    }
    let peak = lens.windows(6).map(|alive| 4 * alive.iter().sum::<usize>()).max();
    Ok((recorder.finish(values[0], (), &[])?, peak.unwrap_or(0)))
}

fn arena(gpu: &Gpu, add: &Kernel, judge: &mut dyn Judge) -> Result<()> {
    let lens =
        (1..=1000u32).map(|at| (1 + at.pow(3).wrapping_mul(0x9e37_79b1) as usize % 61) * MIB);
    let (program, peak) = layers(gpu, add, &lens.collect::<Vec<_>>())?;
    let over = 100.0 * (program.arena_bytes() as f64 / peak as f64 - 1.0);
    judge.figure("Arena beyond the live peak, 1,000 temporaries of 4 to 244 MiB", over, 25.0, "%");
    Ok(())
}
