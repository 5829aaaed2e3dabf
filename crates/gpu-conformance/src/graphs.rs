//! Graphs as an inference engine uses them: on its own stream, with pinned memory and shared pools.

use std::panic::{AssertUnwindSafe, catch_unwind};

use gpu_core::ErrorKind::{InvalidArgument, Unsupported};
use gpu_core::backend::Pattern;
use gpu_core::{Device, Error, Graph, GraphPool, Result, Rows, Stream};

use crate::Ability;
use crate::fixture::{Add, MIB, delay, fails};

cases! {
    __graphs_cases;
    Shared scope_records_this_threads_work_on_every_clone_and_no_other_threads,
    Shared error_or_panic_ends_the_scope_and_leaves_the_stream_usable,
    Shared library_that_holds_the_raw_stream_is_captured,
    Shared foreign_scope_that_misses_the_captured_stream_is_an_error,
    Shared token_goes_in_and_comes_out_through_pinned_memory,
    Shared pitched_copy_is_one_step,
    Shared fills_and_copies_cross_pages,
    Isolated graphs_of_a_pool_share_their_temporaries,
    Shared graphs_of_a_pool_never_overlap_with_each_other_or_with_readers,
    Shared graph_prints_its_kernels_and_the_memory_behind_each_edge,
}

fn capture<T>(stream: &Stream, work: impl FnOnce() -> Result<T>) -> Result<Graph> {
    // SAFETY: each kernel here touches the same elements whatever they hold, no pinned memory is
    // borrowed during a replay, and no other thread uses a raw stream.
    unsafe { stream.capture(work) }.map(|(graph, _)| graph)
}

fn on_another_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(work).join().unwrap())
}

fn scope_records_this_threads_work_on_every_clone_and_no_other_threads(
    device: &Device,
) -> Result<()> {
    let (stream, add) = (device.stream()?, Add::on(device)?);
    let (held, mut x, mut y) = (stream.clone(), stream.zeros::<u32>(2)?, stream.zeros::<u32>(2)?);
    let graph = capture(&stream, || {
        let input = held.upload(&[1, 2])?;
        add.run(&held, &mut x, &input, 10)?;
        fails(held.download(&x), Unsupported, &["help:"]);
        fails(capture(&held, || Ok(())), InvalidArgument, &["already"]);
        let seen = on_another_thread(|| held.fill(&mut y, 5).and_then(|()| held.download(&y)))?;
        assert_eq!(seen, [5; 2]);
        Ok(())
    })?;
    assert_eq!(held.download(&x)?, [0; 2]);
    held.fill(&mut y, 0)?;
    held.replay(&graph)?;
    assert_eq!([stream.download(&x)?, stream.download(&y)?], [[11, 12], [0, 0]]);
    Ok(())
}

fn error_or_panic_ends_the_scope_and_leaves_the_stream_usable(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let mut x = stream.zeros::<u32>(2)?;
    let failed =
        capture::<()>(&stream, || stream.fill(&mut x, 1).and(Err(Error::unsupported("this"))));
    fails(failed, Unsupported, &["this"]);
    // SAFETY: the closure enqueues nothing.
    let panicking =
        || capture::<()>(&stream, || unsafe { stream.foreign((), |_, _| panic!("expected")) });
    if let Ok(refused) = catch_unwind(AssertUnwindSafe(panicking)) {
        assert!(Ability::ForeignCapture.unless_unsupported(refused).is_none());
    }
    assert!(!stream.is_capturing());
    stream.fill(x.slice_mut(1..)?, 3)?;
    assert_eq!(stream.download(&x)?, [0, 3]);
    Ok(())
}

fn library_that_holds_the_raw_stream_is_captured(device: &Device) -> Result<()> {
    let (stream, other, add) = (device.stream()?, device.stream()?, Add::on(device)?);
    let (held, mut x, mut earlier) = (stream.as_raw()?, stream.zeros::<u32>(2)?, stream.alloc(2)?);
    let address = x.address();
    stream.fill(&mut earlier, 9u32)?;
    let graph = capture(&stream, || {
        // SAFETY: the fill writes the first element of the listed buffer.
        unsafe {
            stream.foreign((&mut x,), |raw, _| {
                // Other threads can still follow the stream's earlier work.
                let seen = on_another_thread(|| {
                    stream
                        .is_idle()
                        .and(stream.synchronize())
                        .and_then(|()| other.download(&earlier))
                });
                assert_eq!(seen?, [9; 2]);
                raw.fill(held, address, Pattern::U32(5), 1)
            })
        }?;
        add.in_place(&stream, &mut x, 1)
    });
    let Some(graph) = Ability::ForeignCapture.unless_unsupported(graph) else { return Ok(()) };
    assert_eq!(stream.download(&x)?, [0; 2]);
    [&stream, &other].into_iter().try_for_each(|on| on.replay(&graph))?;
    drop(graph);
    assert_eq!(stream.download(&x)?, [6, 2]);
    Ok(())
}

fn foreign_scope_that_misses_the_captured_stream_is_an_error(device: &Device) -> Result<()> {
    let (stream, recording) = (device.stream()?, device.capture()?);
    let mut x = stream.zeros::<u32>(2)?;
    // SAFETY: neither closure enqueues anything.
    unsafe {
        let harmless = recording.stream().foreign((&x,), |_, _| Ok(()));
        if Ability::ForeignCapture.unless_unsupported(harmless).is_some() {
            let missed = recording.stream().foreign((&mut x,), |_, _| Ok(()));
            fails(missed, InvalidArgument, &["enqueued nothing", "Stream::capture"]);
        }
    }
    Ok(())
}

fn token_goes_in_and_comes_out_through_pinned_memory(device: &Device) -> Result<()> {
    let (stream, add) = (device.stream()?, Add::on(device)?);
    let [mut token, mut copied, mut mapped, mut echo] =
        [(); 4].map(|()| device.pinned_from(&[0u32]).unwrap());
    let graph = capture(&stream, || {
        let mut state = stream.alloc(1)?;
        stream.copy(&mut state, &token)?;
        add.in_place(&stream, &mut state, 1)?;
        stream.copy(&mut copied, &state)?;
        add.run(&stream, &mut mapped, &token, 2)?;
        stream.copy(&mut echo, &token)
    })?;
    for value in [10, 20] {
        token.write()?[0] = value;
        delay(&stream)?;
        stream.replay(&graph)?;
        token.write()?[0] = 0;
        delay(&stream)?;
        assert_eq!(
            [copied.read()?, mapped.read()?, echo.read()?],
            [[value + 1], [value + 2], [value]]
        );
        stream.replay(&graph)?;
        assert_eq!(copied.read()?, [1]);
    }
    Ok(())
}

fn pitched_copy_is_one_step(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let (matrix, mut column) = (stream.upload(&Vec::from_iter(0..300u32))?, stream.zeros(100)?);
    let rows = Rows { count: 100, width: 1, to_pitch: 1, from_pitch: 3 };
    let graph = capture(&stream, || stream.copy_rows(&mut column, &matrix, rows))?;
    assert!(format!("{graph:?}").contains("(1 steps"), "{graph:?}");
    stream.replay(&graph)?;
    assert_eq!(stream.download(&column)?, Vec::from_iter((0..300).step_by(3)));
    Ok(())
}

fn graphs_of_a_pool_share_their_temporaries(device: &Device) -> Result<()> {
    let (stream, pool, mut graphs) = (device.stream()?, GraphPool::new(device), Vec::new());
    let mut results = stream.zeros::<u8>(16)?;
    for batch in (1..=16).rev() {
        let work = || {
            let (mut first, mut second) =
                (stream.alloc(batch * MIB / 4)?, stream.alloc(batch * MIB / 4)?);
            stream.fill(first.slice_mut(..1)?, batch as u8)?;
            stream.fill(second.slice_mut(..1)?, 0u8)?;
            stream.copy(results.slice_mut(batch - 1..batch)?, first.slice(..1)?)
        };
        // SAFETY: no kernel is captured.
        graphs.push(unsafe { pool.capture(&stream, work) }?.0);
    }
    assert_eq!(pool.bytes(), 8 * MIB);
    assert!(device.memory_stats().in_use <= 9 * MIB, "{:?}", device.memory_stats());
    drop(pool);
    graphs.iter().try_for_each(|graph| stream.replay(graph))?;
    assert_eq!(stream.download(&results)?, Vec::from_iter(1..=16));
    drop((graphs, results));
    device.trim()?;
    assert_eq!(device.memory_stats().in_use, 0);
    Ok(())
}

fn graphs_of_a_pool_never_overlap_with_each_other_or_with_readers(device: &Device) -> Result<()> {
    let (a, b, pool) = (device.stream()?, device.stream()?, GraphPool::new(device));
    let filled = |value: u32| a.alloc(2).and_then(|mut it| a.fill(&mut it, value).map(|()| it));
    // SAFETY: no kernel is captured.
    let ((scratching, ()), (producing, result)) =
        unsafe { (pool.capture(&a, || filled(1).map(drop))?, pool.capture(&a, || filled(2))?) };
    assert_eq!(pool.bytes(), 8);
    let mut seen = a.zeros(2)?;
    delay(&a)?;
    a.replay(&scratching)?;
    b.replay(&producing)?;
    delay(&b)?;
    b.copy(&mut seen, &result)?;
    a.replay(&scratching)?;
    assert_eq!([a.download(&seen)?, b.download(&result)?], [[2; 2], [1; 2]]);
    fails(capture(&a, || a.replay(&producing)), Unsupported, &["pool"]);
    Ok(())
}

fn graph_prints_its_kernels_and_the_memory_behind_each_edge(device: &Device) -> Result<()> {
    let (stream, add) = (device.stream()?, Add::on(device)?);
    let (mut x, mut y) = (stream.alloc::<u32>(4)?, stream.alloc::<u32>(2)?);
    let graph = capture(&stream, || {
        stream.fill(&mut x, 1)?;
        stream.fill(&mut y, 2)?;
        add.run(&stream, &mut y, x.slice(2..)?, 3)
    })?;
    let (text, x, y) = (graph.to_dot(), x.address().offset(8), y.address());
    for line in [
        "step_2 [label=\"add\"]".into(),
        format!("step_0 -> step_2 [label=\"8 bytes at {x:?}\", style=dashed]"),
        format!("step_1 -> step_2 [label=\"8 bytes at {y:?}\"]"),
    ] {
        assert!(text.contains::<&String>(&line), "{line} is not in {text}");
    }
    Ok(())
}

fn fills_and_copies_cross_pages(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let (mut x, mut y) = (stream.zeros::<u8>(3 * MIB)?, stream.zeros::<u8>(3 * MIB)?);
    stream.replay(&capture(&stream, || stream.fill(&mut x, 7))?)?;
    stream.replay(&capture(&stream, || stream.copy(&mut y, &x))?)?;
    assert!(stream.download(&y)? == vec![7; 3 * MIB]);
    Ok(())
}
