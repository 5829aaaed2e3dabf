//! Raw handles, both ways. The runtime's own stand for another library's.

use std::sync::mpsc::{self, TryRecvError};

use gpu_core::ErrorKind::InvalidArgument;
use gpu_core::{Device, Result};

use crate::fixture::{Add, delay, fails};

cases! {
    __handles_cases;
    Shared adopted_stream_memory_and_module_work_and_are_not_destroyed,
    Shared keeper_is_dropped_only_after_the_work,
    Shared raw_event_orders_another_stream,
}

fn adopted_stream_memory_and_module_work_and_are_not_destroyed(device: &Device) -> Result<()> {
    let (stream, module) = (device.stream()?, device.compile(Add::SOURCE)?);
    let mut buffer = stream.upload(&[1u32, 2])?;
    // SAFETY: the keepers have the stream and the module. The memory outlives the wait below, and is
    // used on one raw stream alone.
    let (on, memory, kernels) = unsafe {
        fails(
            device.adopt_memory::<u32>(buffer.address().offset(1), 1, ()),
            InvalidArgument,
            &["u32"],
        );
        let memory = device.adopt_memory::<u32>(buffer.address(), 2, ())?;
        (
            device.adopt_stream(stream.as_raw()?, stream.clone())?,
            memory,
            device.adopt_module(module.as_raw(), module.clone())?,
        )
    };
    Add(kernels.kernel("add")?).in_place(&on, memory.write(), 10)?;
    assert!(memory.is_shared() && memory.into_buffer().is_err());
    drop((on, kernels));
    device.synchronize()?;
    Add(module.kernel("add")?).in_place(&stream, &mut buffer, 100)?;
    assert_eq!(stream.download(&buffer)?, [111, 112]);
    Ok(())
}

fn keeper_is_dropped_only_after_the_work(device: &Device) -> Result<()> {
    let (stream, (keeper, dropped)) = (device.stream()?, mpsc::channel::<()>());
    let buffer = stream.zeros::<u32>(2)?;
    // SAFETY: the keeper has the buffer, and it is used on its own stream alone.
    let memory = unsafe { device.adopt_memory::<u32>(buffer.address(), 2, (buffer, keeper)) }?;
    let (report, seen) = mpsc::channel();
    delay(&stream)?;
    stream.callback(move || report.send((dropped.try_recv(), dropped)).unwrap())?;
    stream.fill(memory.write(), 1)?;
    drop(memory);
    let (early, dropped) = seen.recv().unwrap();
    assert_eq!((early, dropped.recv().is_err()), (Err(TryRecvError::Empty), true));
    Ok(())
}

fn raw_event_orders_another_stream(device: &Device) -> Result<()> {
    let (a, b) = (device.stream()?, device.stream()?);
    delay(&a)?;
    let event = a.record()?;
    // SAFETY: the event is lent for the call.
    event.with_raw(|raw| raw.map_or(Ok(()), |raw| unsafe { b.wait_raw(raw) }))??;
    b.synchronize()?;
    assert!(event.is_passed()? && event.with_raw(|raw| raw.is_none())?);

    // SAFETY: the event is made, used on this thread and destroyed here, and touches no memory.
    unsafe {
        let theirs = a.foreign((), |raw, _| raw.create_event(false))?;
        delay(&a)?;
        let before = a.record()?;
        a.record_raw(theirs).and_then(|()| b.wait_raw(theirs)).and_then(|()| b.synchronize())?;
        assert!(before.is_passed()?);
        a.foreign((), |raw, _| raw.destroy_event(theirs))
    }
}
