//! Events, timers, and waiting for streams and devices.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Instant;

use gpu_core::{Device, Event, Result, Stream};

use crate::fixture::delay;

cases! {
    __events_cases;
    Shared event_that_was_never_recorded_has_passed,
    Shared each_way_to_wait_sees_earlier_work_finished,
    Shared stream_is_idle_and_its_events_have_passed_after_a_wait,
    Shared waiting_for_an_event_orders_streams_through_a_chain,
    Shared event_outlives_its_stream,
    Shared device_waits_for_a_stream_that_was_dropped,
    Shared nested_timers_nest_and_outlive_their_stream,
}

/// Queues slow work that no buffer orders, and gives a flag that it raises at its end.
fn slow_flag(stream: &Stream) -> Result<Arc<AtomicU32>> {
    let flag = Arc::new(AtomicU32::new(0));
    let raised = Arc::clone(&flag);
    delay(stream)?;
    stream.callback(move || raised.store(1, SeqCst))?;
    Ok(flag)
}

fn event_that_was_never_recorded_has_passed(device: &Device) -> Result<()> {
    let (stream, event) = (device.stream()?, Event::default());
    assert!(event.is_passed()?);
    event.synchronize()?;
    stream.wait(&event)?;
    stream.synchronize()
}

fn each_way_to_wait_sees_earlier_work_finished(device: &Device) -> Result<()> {
    fn poll(is_done: impl Fn() -> Result<bool>) -> Result<()> {
        while !is_done()? {
            std::thread::yield_now();
        }
        Ok(())
    }
    let ways: [fn(&Stream) -> Result<()>; 6] = [
        Stream::synchronize,
        |stream| stream.device().synchronize(),
        |stream| stream.record()?.synchronize(),
        |stream| stream.timer()?.stop()?.elapsed().map(drop),
        |stream| poll(|| stream.is_idle()),
        |stream| stream.record().and_then(|event| poll(|| event.is_passed())),
    ];
    let stream = device.stream()?;
    for (index, wait) in ways.into_iter().enumerate() {
        let flag = slow_flag(&stream)?;
        wait(&stream)?;
        assert_eq!(flag.load(SeqCst), 1, "way {index}");
    }
    Ok(())
}

fn stream_is_idle_and_its_events_have_passed_after_a_wait(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    delay(&stream)?;
    let events: Vec<_> = (0..200).map(|_| stream.record().unwrap()).collect();
    stream.wait(&events[3])?;
    stream.synchronize()?;
    assert!(stream.is_idle()?);
    assert!(events.iter().all(|event| event.clone().is_passed().unwrap()));
    Ok(())
}

fn waiting_for_an_event_orders_streams_through_a_chain(device: &Device) -> Result<()> {
    let (a, b, c) = (device.stream()?, device.stream()?, device.stream()?);
    let flag = slow_flag(&a)?;
    b.wait(&a.record()?)?;
    c.wait(&b.record()?)?;
    c.synchronize()?;
    assert_eq!(flag.load(SeqCst), 1);
    Ok(())
}

fn event_outlives_its_stream(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let (flag, event) = (slow_flag(&stream)?, stream.record()?);
    drop(stream);
    event.synchronize()?;
    assert_eq!(flag.load(SeqCst), 1);
    device.synchronize()?;
    device.stream()?.wait(&event)?;
    assert!(event.is_passed()?);
    Ok(())
}

fn device_waits_for_a_stream_that_was_dropped(device: &Device) -> Result<()> {
    let flag = slow_flag(&device.stream()?)?;
    device.synchronize()?;
    assert_eq!(flag.load(SeqCst), 1);
    Ok(())
}

fn nested_timers_nest_and_outlive_their_stream(device: &Device) -> Result<()> {
    let (stream, begun) = (device.stream()?, Instant::now());
    let (outer, inner) = (stream.timer()?, stream.timer()?);
    let _work = stream.zeros::<u32>(10_000)?;
    delay(&stream)?;
    let (inner, outer) = (inner.stop()?, outer.stop()?);
    drop(stream);
    let (inside, outside) = (inner.elapsed()?, outer.elapsed()?);
    assert!(!inside.is_zero() && inside <= outside, "{inside:?} within {outside:?}");
    // This bounds the unit, not the speed.
    assert!(outside <= begun.elapsed() * 100, "{outside:?} within {:?}", begun.elapsed());
    assert_eq!(inner.elapsed()?, inside);
    Ok(())
}
