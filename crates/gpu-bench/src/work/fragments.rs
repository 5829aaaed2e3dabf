//! The allocator on traces in the shape of inference servers', and a buffer that grows.

use std::collections::{HashMap, VecDeque};
use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::Result;
use gpu_core::{Device, ErrorKind};

use super::{KIB, MIB, Random};
use crate::Judge;
use crate::peers::Gpu;
use crate::table::median;

/// Allocations and frees, each as a buffer's number and its size, which is zero for a free.
#[derive(Default)]
struct Trace(Vec<(usize, usize)>);

impl Trace {
    fn alloc(&mut self, size: usize) -> usize {
        self.0.push((self.0.len(), size));
        self.0.len() - 1
    }

    fn free(&mut self, buffer: usize) {
        self.0.push((buffer, 0));
    }

    /// Starts a request on a model of 8 billion parameters, and gives the tokens in its prompt.
    /// `keep` allocates what outlasts the prompt's activations and logits.
    fn prefill<T>(
        &mut self,
        random: &mut Random,
        keep: impl FnOnce(&mut Self, usize) -> T,
    ) -> (usize, T) {
        let tokens = (6.0 + random.below(6000) as f64 / 1000.0).exp2() as usize;
        let kept = keep(self, tokens);
        let temporaries =
            [8 * KIB, 28 * KIB, 28 * KIB, 501 * KIB].map(|it| self.alloc(it * tokens));
        temporaries.into_iter().for_each(|buffer| self.free(buffer));
        (tokens, kept)
    }

    /// A batch of 32 requests, whose KV tensors are replaced by longer ones at each step.
    fn concatenating() -> Self {
        let (mut trace, mut random) = (Self::default(), Random(1));
        let layers = |trace: &mut Self, tokens| [(); 8].map(|()| trace.alloc(32 * KIB * tokens));
        let mut batch = [(0, [0; 8], 0); 32];
        for _ in 0..300 {
            for (tokens, cache, steps_left) in &mut batch {
                if *steps_left == 0 {
                    (*tokens, *cache) = trace.prefill(&mut random, layers);
                    *steps_left = 1 + random.below(32);
                }
                (*tokens, *steps_left) = (*tokens + 16, *steps_left - 1);
                for layer in &mut *cache {
                    let old = std::mem::replace(layer, trace.alloc(32 * KIB * *tokens));
                    trace.free(old);
                }
                cache.iter().filter(|_| *steps_left == 0).for_each(|&layer| trace.free(layer));
            }
        }
        trace
    }

    /// Sixteen requests with one KV allocation each, and a cache of the last 256 results.
    fn serving() -> Self {
        let (mut trace, mut random) = (Self::default(), Random(2));
        let (mut active, mut results) = (Vec::new(), VecDeque::new());
        for _ in 0..3000 {
            active.push(
                trace.prefill(&mut random, |it, tokens| it.alloc(512 * KIB * (tokens + 256))).1,
            );
            results.push_back(trace.alloc(1536 * KIB + random.below(6656 * KIB)));
            results.drain(..results.len().saturating_sub(256)).for_each(|it| trace.free(it));
            if active.len() > 16 {
                trace.free(active.swap_remove(random.below(active.len())));
            }
        }
        trace
    }

    /// Batches sorted by length, so that the scratch grows to 2 GiB, with a result kept from each.
    fn sorted() -> Self {
        let mut trace = Self::default();
        for size in (1..=128).map(|batch| batch * 16 * MIB) {
            let scratch = trace.alloc(size);
            trace.free(scratch);
            trace.alloc(2 * MIB);
        }
        trace
    }

    /// Returns the time and the number of failures. It calls `after_step` after every step.
    fn run(&self, device: &Device, mut after_step: impl FnMut()) -> Result<(Duration, usize)> {
        let (stream, mut live, mut failures) = (device.stream()?, HashMap::new(), 0);
        let start = Instant::now();
        for &(buffer, size) in &self.0 {
            match (size > 0).then(|| stream.alloc::<u8>(size)) {
                None => drop(live.remove(&buffer)),
                Some(Err(error)) if error.kind() == ErrorKind::OutOfMemory => failures += 1,
                Some(made) => drop(live.insert(buffer, made?)),
            }
            after_step();
        }
        Ok((start.elapsed(), failures))
    }

    fn replay(&self, device: &Device, limit: Option<usize>) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        device.trim()?;
        let before = device.memory_stats();
        device.set_memory_limit(limit.map(|limit| limit + before.reserved));
        let (_, failures) = self.run(device, || {
            let stats = device.memory_stats();
            outcome.live = outcome.live.max(stats.in_use - before.in_use);
            outcome.reserved = outcome.reserved.max(stats.reserved - before.reserved);
        })?;
        device.set_memory_limit(None);
        Ok(Outcome { failures, ..outcome })
    }
}

/// The most bytes that were live and reserved, and how many allocations failed.
#[derive(Default)]
struct Outcome {
    live: usize,
    reserved: usize,
    failures: usize,
}

/// Each trace with its name, and the most that may be reserved beyond its peak, in percent.
fn traces() -> [(&'static str, Trace, f64); 3] {
    [
        ("concatenating", Trace::concatenating(), 10.0),
        ("serving", Trace::serving(), 25.0),
        ("sorted", Trace::sorted(), 5.0),
    ]
}

/// Prints a line for each trace, for `allocator.py` to replay in PyTorch: its name, our seconds, our
/// peak of reserved bytes, and then its steps.
pub fn print_traces() -> Result<()> {
    let (device, mut out) = (Gpu::open()?.device, std::io::stdout().lock());
    for (name, trace, _) in traces() {
        let reserved = trace.replay(&device, None)?.reserved;
        let time = |_| {
            device.trim()?;
            Ok(trace.run(&device, || ())?.0.as_secs_f64())
        };
        write!(out, "{name} {} {reserved}", median((0..3).map(time).collect::<Result<_>>()?))?;
        trace.0.iter().try_for_each(|(buffer, size)| write!(out, " {buffer}:{size}"))?;
        writeln!(out)?;
    }
    Ok(())
}

pub(super) fn measure(Gpu { device, .. }: &Gpu, judge: &mut dyn Judge) -> Result<()> {
    for (name, trace, most) in traces() {
        let Outcome { live, reserved, .. } = trace.replay(device, None)?;
        let excess = 100.0 * (reserved as f64 / live as f64 - 1.0);
        judge.figure(&format!("Reserved beyond the live peak, `{name}` trace"), excess, most, "%");
        let failures = trace.replay(device, Some(live / 100 * 115))?.failures;
        judge.figure(
            "Its failures under a limit of 1.15× that peak",
            failures as f64,
            0.0,
            "calls",
        );
    }
    device.trim()?;
    let mut cache = device.growable::<u8>(64 << 30)?;
    let grow = |step: usize| {
        let start = Instant::now();
        cache.resize(step * 32 * MIB).map(|()| start.elapsed().as_secs_f64() * 1e6)
    };
    let times = (1..=101).map(grow).collect::<Result<_, _>>()?;
    judge.figure("Grow a buffer by 32 MiB", median(times), 100.0, "µs");
    Ok(())
}
