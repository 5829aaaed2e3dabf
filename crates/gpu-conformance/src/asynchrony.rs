//! Calls that must not wait for the device, shown on a stream that is held up until they return.
//!
//! These cases fail under a tool or a setting that makes every call synchronous.

use gpu_core::{Device, Result, Stream};

use crate::fixture::{Add, Gate, assert_same, delay, words};

cases! {
    __asynchrony_cases;
    Isolated queries_report_unfinished_work_without_waiting,
    Isolated queuing_and_dropping_do_not_wait_for_a_busy_stream,
    Isolated crossing_streams_makes_the_device_wait_and_not_the_host,
    Isolated reader_does_not_wait_for_a_reader_that_is_held_up,
    Isolated copy_within_pinned_memory_keeps_its_turn_and_does_not_wait,
    Isolated process_exits_cleanly_with_work_in_flight,
}

/// A stream of a device whose caches hold enough that the driver need not allocate again.
fn warm_stream(device: &Device) -> Result<Stream> {
    device.set_memory_caching(true);
    let (stream, add) = (device.stream()?, Add::on(device)?);
    let mut buffer = stream.upload(&[0; 16])?;
    stream.fill(&mut buffer, 1)?;
    add.in_place(&stream, &mut buffer, 1)?;
    stream.download_pinned(&buffer)?.read()?;
    stream.download(&buffer)?;
    Ok(stream)
}

fn queries_report_unfinished_work_without_waiting(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let before = stream.record()?;
    let gate = Gate::close(&stream)?;
    let after = stream.record()?;
    assert!(before.is_passed()? && !after.is_passed()? && !stream.is_idle()?);
    gate.open();
    after.synchronize()
}

fn queuing_and_dropping_do_not_wait_for_a_busy_stream(device: &Device) -> Result<()> {
    let (stream, add) = (warm_stream(device)?, Add::on(device)?);
    let mut results = Vec::new();
    let gate = Gate::close(&stream)?;
    let timer = stream.timer()?;
    for round in 0..8 {
        let (input, mut output) = (stream.upload(&words(16, round))?, stream.zeros(16)?);
        add.run(&stream, &mut output, &input, 1)?;
        results.push(stream.download_pinned(&output)?);
    }
    drop((timer.stop()?, stream));
    gate.open();
    for (round, result) in (0..).zip(results) {
        assert_same(result.read()?, &Add::expected(&words(16, round), 1), round);
    }
    Ok(())
}

fn crossing_streams_makes_the_device_wait_and_not_the_host(device: &Device) -> Result<()> {
    let (a, b) = (warm_stream(device)?, device.stream()?);
    let mut buffer = a.zeros::<u32>(16)?;
    let gate = Gate::close(&a)?;
    a.fill(&mut buffer, 3)?;
    let result = b.download_pinned(&buffer)?;
    assert!(!b.is_idle()?);
    gate.open();
    assert_eq!(result.read()?, [3; 16]);
    Ok(())
}

fn reader_does_not_wait_for_a_reader_that_is_held_up(device: &Device) -> Result<()> {
    let (a, b, add) = (warm_stream(device)?, device.stream()?, Add::on(device)?);
    let (shared, mut slow, mut quick) = (a.upload(&[1; 16])?, a.alloc(16)?, b.alloc(16)?);
    let gate = Gate::close(&a)?;
    add.run(&a, &mut slow, &shared, 1)?;
    add.run(&b, &mut quick, &shared, 2)?;
    b.synchronize()?;
    gate.open();
    assert_eq!((a.download(&slow)?, a.download(&quick)?), (vec![2; 16], vec![3; 16]));
    Ok(())
}

fn copy_within_pinned_memory_keeps_its_turn_and_does_not_wait(device: &Device) -> Result<()> {
    let (stream, mut from) = (warm_stream(device)?, device.pinned_from(&[1u32; 64])?);
    let (mut to, twos) = (device.pinned_from(&[0u32; 64])?, stream.upload(&[2u32; 64])?);
    let gate = Gate::close(&stream)?;
    stream.copy(&mut from, &twos)?;
    stream.copy(&mut to, &from)?;
    gate.open();
    assert_eq!(to.read()?, [2; 64]);
    Ok(())
}

fn process_exits_cleanly_with_work_in_flight(device: &Device) -> Result<()> {
    let (stream, add) = (device.stream()?, Add::on(device)?);
    let mut buffer = stream.zeros(1000)?;
    delay(&stream)?;
    (0..20).try_for_each(|_| add.in_place(&stream, &mut buffer, 1))?;
    // What is asserted is the exit status, by the process that started this one.
    stream.download_pinned(&buffer).map(drop)
}
