//! What each rank does.

use std::sync::mpsc;
use std::thread::sleep;
use std::time::Duration;

use gpu_collectives::{Communicator, Reduction};
use gpu_core::{ErrorKind, Result, Stream};
use gpu_exec::{Array, Element, Executable, Recorder};

use crate::launch::{Rank, pass};

/// Rank `r` brings `r + 1` and `3 - r`.
fn reductions<T: Element + From<u8> + PartialEq + std::fmt::Debug>(
    world: &Communicator,
    stream: &Stream,
) -> Result<()> {
    let brought = |rank: usize| [rank as u8 + 1, 3 - rank as u8];
    let from = stream.upload(&brought(world.rank()).map(T::from))?;
    let mut to = stream.zeros::<T>(2)?;
    let ways = [
        (Reduction::Sum, u8::wrapping_add as fn(u8, u8) -> u8),
        (Reduction::Product, u8::wrapping_mul),
        (Reduction::Max, u8::max),
        (Reduction::Min, u8::min),
    ];
    for (by, combine) in ways {
        world.all_reduce(&mut to, &from, by).queue(stream)?;
        let expected = |at: usize| (0..world.size()).map(|rank| brought(rank)[at]).reduce(combine);
        assert_eq!(
            stream.download(&to)?,
            [0, 1].map(|at| T::from(expected(at).unwrap())),
            "{by:?}"
        );
    }
    Ok(())
}

pub fn every_collective_gives_its_result(me: &Rank) -> Result<()> {
    let (world, stream) = (me.join(60)?, &me.device.stream()?);
    let (rank, size, last) = (world.rank(), world.size(), world.size() - 1);
    for check in [reductions::<u8>, reductions::<i32>, reductions::<u32>, reductions::<i64>] {
        check(&world, stream)?;
    }
    for check in [reductions::<u64>, reductions::<f32>, reductions::<f64>] {
        check(&world, stream)?;
    }

    // Long enough for an engine to send it in pieces.
    const SHARE: usize = 70_001;
    let of =
        |rank: usize| Vec::from_iter((0..SHARE * size).map(|at| at as i32 - 1000 * rank as i32));
    let sums = Vec::from_iter(
        (0..SHARE * size).map(|at| (0..size).map(|r| at as i32 - 1000 * r as i32).sum::<i32>()),
    );
    let (own, mut whole) = (stream.upload(&of(rank))?, stream.zeros::<i32>(SHARE * size)?);

    world.reduce(&mut whole, &own, Reduction::Sum, last).queue(stream)?;
    assert!(
        stream.download(&whole)? == if rank == last { sums.clone() } else { vec![0; sums.len()] }
    );

    let mut share = stream.alloc::<i32>(SHARE)?;
    world.reduce_scatter(&mut share, &own, Reduction::Sum).queue(stream)?;
    assert!(stream.download(&share)? == sums[rank * SHARE..][..SHARE]);
    world.all_gather(&mut whole, &share).queue(stream)?;
    assert!(stream.download(&whole)? == sums);

    let (next, previous) = ((rank + 1) % size, (rank + last) % size);
    world.send(&own, next).and(world.receive(&mut whole, previous)).queue(stream)?;
    assert!(stream.download(&whole)? == of(previous));
    world.broadcast(&mut whole, 0).queue(stream)?;
    assert!(stream.download(&whole)? == of(last));

    let mut signed = stream.upload(&[rank as i8 - 1])?;
    world.all_reduce_in_place(&mut signed, Reduction::Min).queue(stream)?;
    world.all_reduce_in_place(&mut stream.alloc::<f32>(0)?, Reduction::Sum).queue(stream)?;
    assert_eq!(stream.download(&signed)?, [-1]);
    world.leave()
}

pub fn recorded_collectives_follow_each_run(me: &Rank) -> Result<()> {
    let (world, stream) = (me.join(60)?, me.device.stream()?);
    let size = world.size() as u32;

    let (mut total, capture) = (stream.upload(&[1u32; 3])?, me.device.capture()?);
    let mut sum = capture.stream().alloc::<u32>(3)?;
    world.all_reduce(&mut sum, &total, Reduction::Sum).queue(capture.stream())?;
    capture.stream().copy(&mut total, &sum)?;
    // SAFETY: no kernel was captured.
    let graph = unsafe { capture.finish() }?;
    (0..5).try_for_each(|_| stream.replay(&graph))?;
    assert_eq!(stream.download(&total)?, [size.pow(5); 3]);

    let mut recorder = Recorder::new(&me.device);
    let input = recorder.input::<u32>([2]);
    let [padded, summed, result] = [(); 3].map(|()| recorder.array::<u32>([3]));
    recorder.fill(padded, 7)?;
    recorder.copy(padded.slice(0..2)?, input)?;
    world.all_reduce(summed, padded, Reduction::Sum).record(&mut recorder)?;
    recorder.fill(result, 0)?;
    recorder.copy(result.slice(0..2)?, summed.slice(1..3)?)?;
    let program = recorder.finish(input, result, &[])?;
    // The executable keeps the communicator, and the results keep each run's addresses apart.
    drop(world);
    let run =
        |run| program.run(&stream, Array::from(stream.upload(&[0, run])?)).map_err(|it| it.error);
    let results = (0..4u32).map(run).collect::<Result<Vec<_>>>()?;
    for (run, result) in (0..).zip(results) {
        assert_eq!(
            stream.download(result.into_leaves()[0].read::<u32>()?)?,
            [run * size, 7 * size, 0]
        );
    }
    Ok(())
}

/// Each rank holds up a different stream, so left to themselves they would pair the wrong two.
pub fn collectives_on_two_streams_keep_their_order(me: &Rank) -> Result<()> {
    let (world, streams) = (me.join(60)?, [me.device.stream()?, me.device.stream()?]);
    let mut data = [streams[0].upload(&[1u32])?, streams[1].upload(&[100u32])?];
    world.broadcast(&mut streams[0].zeros::<u32>(1)?, 0).queue(&streams[0])?;
    streams[world.rank() % 2].callback(|| sleep(Duration::from_millis(200)))?;
    for (data, stream) in data.iter_mut().zip(&streams) {
        world.all_reduce_in_place(data, Reduction::Sum).queue(stream)?;
    }
    let size = world.size() as u32;
    assert_eq!(
        [streams[1].download(&data[0])?, streams[0].download(&data[1])?],
        [[size], [100 * size]]
    );
    world.leave()
}

pub fn a_rank_that_never_joins_is_a_timeout(me: &Rank) -> Result<()> {
    if me.place.rank() == 0 {
        assert_eq!(me.join(1).unwrap_err().kind(), ErrorKind::TimedOut);
        me.device.health()?;
    }
    Ok(())
}

const TIMEOUT: u64 = 8;

/// After one all-reduce that works, rank 1 does `instead`, and rank 0 gets the error of a second.
fn lose_rank_one(me: &Rank, instead: fn() -> !) -> Result<gpu_core::Error> {
    let (world, stream) = (me.join(TIMEOUT)?, me.device.stream()?);
    let mut data = stream.upload(&[1u32; 1024])?;
    world.all_reduce_in_place(&mut data, Reduction::Sum).queue(&stream)?;
    assert_eq!(stream.download(&data)?, [2; 1024]);
    if world.rank() == 1 {
        instead();
    }
    let (tell, told) = mpsc::channel();
    let outcome = (world.all_reduce_in_place(&mut data, Reduction::Sum).queue(&stream))
        .and_then(|()| stream.callback(move || tell.send(()).unwrap()))
        .and_then(|()| stream.download(&data));
    let error = outcome.unwrap_err();
    eprintln!("{error}");
    assert_eq!(error.kind(), ErrorKind::DeviceFault);
    assert_eq!(me.device.stream().unwrap_err().message(), error.message());
    assert!(told.recv().is_err(), "a callback ran after the lost collective");
    Ok(error)
}

pub fn a_rank_that_stalls_fails_the_download_behind_it(me: &Rank) -> Result<()> {
    let stall = || -> ! {
        pass();
        sleep(Duration::from_secs(TIMEOUT + 3));
        std::process::exit(0);
    };
    let error = lose_rank_one(me, stall)?;
    assert_eq!(error.message(), "timed out after 8s, waiting for the other ranks in `all_reduce`");
    Ok(())
}

pub fn a_killed_rank_is_reported(me: &Rank) -> Result<()> {
    let die = || -> ! {
        pass();
        // Its own part of the first all-reduce is on its way by now.
        sleep(Duration::from_millis(500));
        std::process::abort();
    };
    assert!(lose_rank_one(me, die)?.message().contains("all_reduce"));
    Ok(())
}
