//! Waiting in async code.

use std::pin::pin;
use std::task::{Context, Waker};

use gpu_core::{Device, Event, Result};

use crate::fixture::{Gate, block_on, delay};

cases! {
    __futures_cases;
    Shared events_streams_and_downloads_wake_once_when_they_are_done,
    Isolated future_is_pending_without_waiting_and_can_be_dropped,
}

fn events_streams_and_downloads_wake_once_when_they_are_done(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let mut buffer = stream.zeros::<u32>(3)?;
    delay(&stream)?;
    let event = stream.record()?;
    block_on(event.clone())?;
    assert!(event.is_passed()?);
    delay(&stream)?;
    block_on(stream.finished())?;
    assert!(stream.is_idle()?);
    delay(&stream)?;
    stream.fill(&mut buffer, 5)?;
    let download = stream.download_async(&buffer);
    stream.fill(&mut buffer, 6)?;
    drop((buffer, stream));
    assert_eq!(std::thread::spawn(|| block_on(download)).join().unwrap()?, [5; 3]);
    block_on(Event::default())
}

fn future_is_pending_without_waiting_and_can_be_dropped(device: &Device) -> Result<()> {
    device.set_memory_caching(true);
    let stream = device.stream()?;
    let buffer = stream.upload(&[1u32, 2])?;
    block_on(stream.download_async(&buffer))?;
    let gate = Gate::close(&stream)?;
    let mut context = Context::from_waker(Waker::noop());
    assert!(pin!(stream.download_async(&buffer)).poll(&mut context).is_pending());
    let mut kept = stream.download_async(&buffer);
    assert!(kept.as_mut().poll(&mut context).is_pending());
    gate.open();
    assert_eq!(block_on(kept)?, [1, 2]);
    Ok(())
}
