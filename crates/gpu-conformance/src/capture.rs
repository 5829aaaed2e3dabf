//! Stream capture.

use std::time::Duration;

use gpu_core::ErrorKind::{InvalidArgument, Unsupported};
use gpu_core::backend::Pattern;
use gpu_core::{Capture, Device, Graph, Grid, Result, Rows};
use gpu_exec::{Array, Executable, Recorder};

use crate::Ability;
use crate::fixture::{Add, MIB, Slots, delay, fails};

cases! {
    __capture_cases;
    Shared captured_work_runs_only_when_replayed_and_in_its_order,
    Shared graph_owns_its_uploads_its_memory_and_its_module,
    Shared replay_is_ordered_with_other_streams_by_its_memory,
    Shared what_cannot_be_captured_is_refused_and_the_capture_goes_on,
    Shared drops_and_another_threads_work_leave_a_capture_valid,
    Isolated allocation_waits_for_another_threads_capture_rather_than_fail,
    Shared graphs_and_executables_are_captured_too,
    Isolated memory_of_a_capture_is_reused_within_it_and_flat_over_replays,
}

fn finish(capture: Capture) -> Result<Graph> {
    // SAFETY: the only kernel here touches the same elements whatever they hold.
    unsafe { capture.finish() }
}

fn captured_work_runs_only_when_replayed_and_in_its_order(device: &Device) -> Result<()> {
    let (stream, add, capture) = (device.stream()?, Add::on(device)?, device.capture()?);
    let (mut x, mut y, on) = (stream.zeros::<u32>(4)?, stream.zeros::<u32>(4)?, capture.stream());
    add.in_place(on, &mut x, 1)?;
    on.fill(&mut y, 9)?;
    on.copy_rows(&mut y, &x, Rows { count: 2, width: 1, to_pitch: 2, from_pitch: 1 })?;
    add.in_place(on, &mut y, 10)?;
    let graph = finish(capture)?;
    assert_eq!(stream.download(&y)?, [0; 4]);
    (0..3).try_for_each(|_| stream.replay(&graph))?;
    assert_eq!(stream.download(&y)?, [13, 19, 13, 19]);
    stream.replay(&finish(device.capture()?)?)
}

fn graph_owns_its_uploads_its_memory_and_its_module(device: &Device) -> Result<()> {
    let (stream, capture) = (device.stream()?, device.capture()?);
    let (add, mut out) = (Add(device.compile(Add::SOURCE)?.kernel("add")?), stream.zeros(4)?);
    let (mut data, outside) = (vec![1, 2], stream.upload(&[3, 4])?);
    let inside = capture.stream().upload(&data)?;
    add.run(capture.stream(), out.slice_mut(..2)?, &inside, 10)?;
    add.run(capture.stream(), out.slice_mut(2..)?, &outside, 10)?;
    let graph = finish(capture)?;
    data.fill(0);
    drop((data, inside, outside, add));
    let _over_them = (0..8).map(|_| stream.upload(&[0u32; 2])).collect::<Result<Vec<_>>>()?;
    device.synchronize()?;
    delay(&stream)?;
    stream.replay(&graph)?;
    drop(graph);
    assert_eq!(stream.download(&out)?, [11, 12, 13, 14]);
    Ok(())
}

fn replay_is_ordered_with_other_streams_by_its_memory(device: &Device) -> Result<()> {
    let (a, b, capture) = (device.stream()?, device.stream()?, device.capture()?);
    let (mut x, mut y) = (a.zeros(2)?, a.zeros(2)?);
    Add::on(device)?.run(capture.stream(), &mut y, &x, 1)?;
    let graph = finish(capture)?;
    delay(&a)?;
    a.fill(&mut x, 5)?;
    b.replay(&graph)?;
    delay(&b)?;
    b.replay(&graph)?;
    a.fill(&mut x, 0)?;
    assert_eq!(a.download(&y)?, [6; 2]);
    Ok(())
}

fn what_cannot_be_captured_is_refused_and_the_capture_goes_on(device: &Device) -> Result<()> {
    let (stream, capture) = (device.stream()?, device.capture()?);
    let (on, mut x) = (capture.stream().clone(), stream.zeros::<u32>(2)?);
    for refused in [
        on.synchronize(),
        on.is_idle().map(drop),
        on.download(&x).map(drop),
        on.download_pinned(&x).map(drop),
        on.callback(|| ()),
        on.record().map(drop),
        on.wait(&stream.record()?),
        on.timer().map(drop),
    ] {
        fails(refused, Unsupported, &["help:"]);
    }
    on.fill(&mut x, 3)?;
    stream.replay(&finish(capture)?)?;
    assert_eq!(stream.download(&x)?, [3; 2]);
    fails(on.fill(&mut x, 4), InvalidArgument, &["has ended"]);
    Ok(())
}

/// Foreign work puts the driver itself in capture, where a backend can.
fn drops_and_another_threads_work_leave_a_capture_valid(device: &Device) -> Result<()> {
    let (stream, add, earlier) = (device.stream()?, Add::on(device)?, device.capture()?);
    let (mut x, mut unrelated) = (stream.zeros::<u32>(4)?, stream.alloc::<u8>(3 * MIB)?);
    earlier.stream().fill(&mut unrelated, 1)?;
    let (graph, module) = (finish(earlier)?, device.compile(Add::SOURCE)?);
    stream.replay(&graph)?;
    let mut doomed = Some((unrelated, graph, module));
    let mut disturb = || -> Result<()> {
        drop(doomed.take());
        let other = || -> Result<()> {
            let stream = device.stream()?;
            assert_eq!(stream.download(&stream.upload(&vec![7u8; 5 * MIB])?)?[MIB], 7);
            device.trim().and_then(|()| device.synchronize())
        };
        std::thread::scope(|scope| scope.spawn(other).join().unwrap())
    };

    let (capture, address) = (device.capture()?, x.address());
    capture.stream().fill(&mut x, 1)?;
    // SAFETY: the fill writes half of the buffer, which is named as written.
    let foreign = Ability::ForeignCapture.unless_unsupported(unsafe {
        capture.stream().foreign((&mut x,), |raw, on| {
            raw.fill(on, address, Pattern::U32(5), 2).and_then(|()| disturb())
        })
    });
    disturb()?;
    add.in_place(capture.stream(), &mut x, 10)?;
    stream.replay(&finish(capture)?)?;
    let first = if foreign.is_some() { 15 } else { 11 };
    assert_eq!(stream.download(&x)?, [first, first, 11, 11]);
    Ok(())
}

/// Nothing is freed while the driver captures, so the memory can be had only after the capture.
fn allocation_waits_for_another_threads_capture_rather_than_fail(device: &Device) -> Result<()> {
    let (stream, capture) = (device.stream()?, device.capture()?);
    let slots = Slots::new(&stream, 1, 0)?;
    device.set_memory_caching(false);
    device.set_memory_limit(Some(device.memory_stats().reserved + MIB));
    for users_allocator in [true, false] {
        let allocate = || match users_allocator {
            true => stream.alloc_in::<u8>(slots.clone(), 64),
            false => stream.alloc::<u8>(MIB),
        };
        let only = allocate()?;
        std::thread::scope(|scope| {
            let mut second = None;
            // SAFETY: the closure enqueues nothing.
            let captured = unsafe {
                capture.stream().foreign((), |_, _| {
                    drop(only);
                    second = Some(scope.spawn(allocate));
                    // The pause gives the other thread time to fail. The right result does not need it.
                    std::thread::sleep(Duration::from_millis(100));
                    Ok(())
                })
            };
            Ability::ForeignCapture.unless_unsupported(captured);
            second.map_or(Ok(()), |thread| thread.join().unwrap().map(drop))
        })?;
    }
    Ok(())
}

fn graphs_and_executables_are_captured_too(device: &Device) -> Result<()> {
    let (stream, add, inner) = (device.stream()?, Add::on(device)?, device.capture()?);
    let mut x = Array::from(stream.zeros::<u32>(2)?);
    add.in_place(inner.stream(), x.write()?, 1)?;
    let mut recorder = Recorder::new(device);
    let (input, y, z) =
        (recorder.input::<u32>([2]), recorder.array::<u32>([2]), recorder.array([2]));
    // SAFETY: each of the first two threads reads one element and writes one.
    unsafe { recorder.launch(&add.0, Grid::covering(2), (y.write(), input, 10u32, 2u32)) }?;
    recorder.copy(z, input)?;
    let (program, inner) = (recorder.finish(input, (y, z), &[])?, finish(inner)?);

    let outer = device.capture()?;
    outer.stream().replay(&inner)?;
    let [mut y, z] = program.run(outer.stream(), &x)?.unpack()?;
    add.in_place(outer.stream(), y.write()?, 100)?;
    outer.stream().replay(&inner)?;
    let outer = finish(outer)?;
    (0..2).try_for_each(|_| stream.replay(&outer))?;
    let read = |array: &Array| stream.download(array.read::<u32>()?);
    assert_eq!([read(&x)?, read(&y)?, read(&z)?], [[4; 2], [113; 2], [3; 2]]);
    Ok(())
}

fn memory_of_a_capture_is_reused_within_it_and_flat_over_replays(device: &Device) -> Result<()> {
    let (stream, add, capture) = (device.stream()?, Add::on(device)?, device.capture()?);
    let mut kept = capture.stream().zeros::<u32>(128)?;
    for _ in 0..3 {
        let mut next = capture.stream().alloc(128)?;
        add.run(capture.stream(), &mut next, &kept, 1)?;
        kept = next;
    }
    let graph = finish(capture)?;
    let before = device.memory_stats();
    assert_eq!(before.in_use, 2 * 512);
    (0..1000).try_for_each(|_| stream.replay(&graph))?;
    assert_eq!((stream.download(&kept)?, device.memory_stats()), (vec![3; 128], before));
    drop((kept, graph));
    assert_eq!(device.memory_stats().in_use, 0);
    Ok(())
}
