//! Many threads on one device, none of which binds a context.

use std::sync::mpsc;

use gpu_core::{Device, Result};

use crate::fixture::{Add, MIB, assert_same, bytes, round_trip, words};

cases! {
    __threads_cases;
    Shared sixteen_threads_work_on_streams_of_their_own,
    Shared threads_share_one_stream,
    Shared writes_to_one_view_from_many_threads_take_turns,
    Shared staged_transfers_of_many_threads_do_not_mix,
    Shared handles_are_made_used_and_dropped_on_different_threads,
}

/// Runs `work` on that many new threads at once, giving each its number.
fn on_threads(count: u32, work: impl Fn(u32) -> Result<()> + Sync) -> Result<()> {
    std::thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = (0..count).map(|number| scope.spawn(move || work(number))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

fn sixteen_threads_work_on_streams_of_their_own(device: &Device) -> Result<()> {
    let add = Add::on(device)?;
    on_threads(16, |number| {
        let stream = device.stream()?;
        for round in 1..=4 {
            let data = words(round * 100, number.into());
            let mut buffer = stream.upload(&data)?;
            add.in_place(&stream, &mut buffer, number)?;
            assert_same(&stream.download(&buffer)?, &Add::expected(&data, number), number);
        }
        Ok(())
    })
}

fn threads_share_one_stream(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    on_threads(6, |number| {
        (0..10).try_for_each(|round| round_trip(&stream, 1000 * number as usize + round + 1))
    })
}

fn writes_to_one_view_from_many_threads_take_turns(device: &Device) -> Result<()> {
    let (stream, add) = (device.stream()?, Add::on(device)?);
    let views = [stream.zeros::<u32>(64)?.into_view(), stream.zeros(64)?.into_view()];
    on_threads(6, |number| {
        let stream = device.stream()?;
        for round in 0..20 {
            add.in_place(&stream, views[0].write(), 1)?;
            // Two allocations in one step, in opposite orders on different threads.
            let (a, b) = if number % 2 == 0 { (0, 1) } else { (1, 0) };
            stream.copy(views[a].view(63..)?.write(), views[b].slice(63..)?)?;
            if round % 8 == 0 {
                let seen = stream.download(views[0].slice(..63)?)?;
                assert_same(&seen, &[seen[0]; 63], "a read between two writes");
            }
        }
        Ok(())
    })?;
    assert_same(&stream.download(views[0].slice(..63)?)?, &[120; 63], "the sum");
    Ok(())
}

fn staged_transfers_of_many_threads_do_not_mix(device: &Device) -> Result<()> {
    on_threads(4, |number| {
        let (stream, data) = (device.stream()?, bytes(2 * MIB + number as usize, number.into()));
        assert_same(&stream.download(&stream.upload(&data)?)?, &data, number);
        Ok(())
    })?;
    assert!(device.staging_bytes() <= 64 * MIB);
    Ok(())
}

fn handles_are_made_used_and_dropped_on_different_threads(device: &Device) -> Result<()> {
    let (send, receive) = mpsc::channel();
    on_threads(1, |_| {
        let stream = device.stream()?;
        let buffer = stream.upload(&[1u32, 2])?;
        send.send((stream.download_pinned(&buffer)?, stream.record()?, buffer, stream)).unwrap();
        Ok(())
    })?;
    let (pinned, event, mut buffer, stream) = receive.recv().unwrap();
    Add::on(device)?.in_place(&stream, &mut buffer, 1)?;
    event.synchronize()?;
    assert_eq!((pinned.read()?, &*stream.download(&buffer)?), (&[1, 2][..], &[2, 3][..]));
    std::thread::spawn(move || drop((pinned, event, buffer, stream))).join().unwrap();
    device.synchronize()
}
