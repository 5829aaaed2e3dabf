//! Streams that must not hold each other up, and futures.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use gpu_core::{Grid, Kernel, SliceMut, Stream};

use super::{KIB, MIB, size};
use crate::contest::time;
use crate::peers::Gpu;
use crate::{Contest, Entrant, Judge, Target};

pub(super) fn measure(gpu: &Gpu, judge: &mut dyn Judge) -> Result<()> {
    let occupy = gpu.module.kernel("occupy")?;
    slices(gpu, &occupy, judge)?;
    beside_a_busy_stream(gpu, &occupy, judge)?;
    [4 * KIB, MIB, 64 * MIB].into_iter().try_for_each(|bytes| awaiting(gpu, bytes, judge))
}

/// Keeps the stream busy for about `time` with one thread that writes `out`.
fn busy(stream: &Stream, occupy: &Kernel, out: SliceMut<'_, u32>, time: Duration) -> Result<()> {
    // SAFETY: the kernel writes only the first element, and no caller's slice is empty.
    Ok(unsafe { stream.launch(occupy, Grid::new(1, 1), (out, time.as_nanos() as u64)) }?)
}

fn slices(Gpu { device, stream, .. }: &Gpu, occupy: &Kernel, judge: &mut dyn Judge) -> Result<()> {
    let streams = (0..8).map(|_| device.stream()).collect::<Result<Vec<_>, _>>()?;
    let whole = stream.zeros::<u32>(8 * KIB)?.into_view();
    let parts = (0..8).map(|index| whole.view(index * KIB..(index + 1) * KIB));
    let parts = parts.collect::<Result<Vec<_>, _>>()?;
    let separate = (0..8).map(|_| Ok(stream.zeros::<u32>(KIB)?.into_view()));
    let separate = separate.collect::<Result<Vec<_>>>()?;
    let run = |views: &[gpu_core::View<u32>]| {
        time(1, || {
            for (stream, view) in streams.iter().zip(views) {
                busy(stream, occupy, view.write(), Duration::from_millis(5))?;
            }
            Ok(device.synchronize()?)
        })
    };
    judge.contest(Contest {
        work: "Eight streams on disjoint slices".into(),
        repeats: 1,
        rounds: 21,
        bytes: None,
        target: Target::Time(1.1),
        entrants: vec![
            Entrant::new("streamexec", || run(&parts)),
            Entrant::new("separate buffers", || run(&separate)),
        ],
    })
}

/// One thread loads a busy stream with futures, uploads and drops, while another makes round trips.
fn beside_a_busy_stream(gpu: &Gpu, occupy: &Kernel, judge: &mut dyn Judge) -> Result<()> {
    let (device, idle, add) = (&gpu.device, &gpu.stream, gpu.module.kernel("add")?);
    let (loaded, mut state) = (device.stream()?, idle.zeros::<u32>(1)?);
    let round_trip = || {
        let (input, mut out) = (idle.upload(&[1.0f32; 256])?, idle.alloc::<f32>(256)?);
        // SAFETY: each buffer has an element for each thread, and only `out` is written.
        unsafe { idle.launch(&add, Grid::new(1, 256), (&mut out, &input, &input)) }?;
        ensure!(idle.download(&out)? == [2.0; 256], "the round trip gave a wrong result");
        Ok(())
    };
    round_trip()?;
    busy(&loaded, occupy, (&mut state).into(), Duration::ZERO)?;
    device.synchronize()?;

    let mut load = || {
        let (mut futures, mut context) = (Vec::new(), Context::from_waker(Waker::noop()));
        busy(&loaded, occupy, (&mut state).into(), Duration::from_secs(1))?;
        // More uploads would fill the driver's queue, and that blocks the thread that makes them.
        for _ in 0..400 {
            drop((loaded.upload(&[0u8; 4 * KIB])?, loaded.alloc::<u8>(3 * MIB)?));
            for _ in 0..25 {
                let mut future = Box::pin(loaded.finished());
                ensure!(future.as_mut().poll(&mut context).is_pending(), "the kernel is too short");
                futures.push(future);
            }
        }
        futures.into_iter().try_for_each(|future| Ok(block_on(future)?))
    };
    let worst = std::thread::scope(|scope| {
        let (loader, mut worst) = (scope.spawn(&mut load), Duration::ZERO);
        while !loader.is_finished() {
            let start = Instant::now();
            round_trip()?;
            worst = worst.max(start.elapsed());
        }
        loader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(|()| worst)
    })?;
    let work = "An idle stream's worst round trip, while a 1 s kernel has 10,000 futures, 400 small \
                uploads and 800 dropped buffers behind it";
    judge.figure(work, worst.as_secs_f64() * 1e3, 5.0, "ms");
    Ok(())
}

fn awaiting(Gpu { stream, .. }: &Gpu, bytes: usize, judge: &mut dyn Judge) -> Result<()> {
    let (buffer, repeats) = (stream.zeros::<u8>(bytes)?, if bytes > MIB { 1 } else { 50 });
    let awaited = || time(repeats, || Ok(block_on(stream.download_async(&buffer)).map(drop)?));
    let blocking = || time(repeats, || Ok(stream.download(&buffer).map(drop)?));
    judge.contest(Contest {
        work: format!("Await a download of {}", size(bytes)),
        repeats,
        rounds: 31,
        bytes: None,
        target: Target::Time(1.5),
        entrants: vec![Entrant::new("streamexec", awaited), Entrant::new("blocking", blocking)],
    })
}

/// An executor that sleeps until it is woken, as a real one does.
fn block_on<F: Future>(future: F) -> F::Output {
    struct Unpark(std::thread::Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let (waker, mut future) = (Waker::from(Arc::new(Unpark(std::thread::current()))), pin!(future));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => std::thread::park(),
        }
    }
}
