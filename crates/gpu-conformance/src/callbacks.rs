//! Host code in a stream's order.

use std::sync::{Arc, mpsc};

use gpu_core::ErrorKind::{CallbackPanicked, InCallback};
use gpu_core::{Device, Result};

use crate::fixture::{Add, delay, fails};

cases! {
    __callbacks_cases;
    Shared callbacks_run_once_in_order_on_another_thread,
    Shared callback_runs_after_earlier_work_and_before_later_work,
    Shared panic_is_reported_once_and_the_stream_goes_on,
    Shared panic_whose_payload_panics_when_dropped_is_caught_too,
    Shared calls_inside_a_callback_are_refused,
    Shared callback_can_drop_the_last_handle_of_anything,
}

fn callbacks_run_once_in_order_on_another_thread(device: &Device) -> Result<()> {
    let (stream, (send, receive)) = (device.stream()?, mpsc::channel());
    let (caller, token) = (std::thread::current().id(), Arc::new(()));
    for number in 0..50 {
        let (send, token) = (send.clone(), Arc::clone(&token));
        stream.callback(move || {
            assert_ne!(std::thread::current().id(), caller);
            send.send(number).unwrap();
            drop(token);
        })?;
    }
    stream.synchronize()?;
    assert!(receive.try_iter().eq(0..50));
    assert_eq!(Arc::strong_count(&token), 1);
    Ok(())
}

fn callback_runs_after_earlier_work_and_before_later_work(device: &Device) -> Result<()> {
    let (stream, (send, receive)) = (device.stream()?, mpsc::channel());
    let (ones, twos) = (stream.upload(&[1u32])?, stream.upload(&[2u32])?);
    let mut pinned = device.pinned_from(&[0u32])?;
    let address = pinned.write()?.as_mut_ptr().expose_provenance();
    stream.copy(&mut pinned, &ones)?;
    delay(&stream)?;
    stream.callback(move || {
        // SAFETY: the copy below keeps the memory alive, and runs only after this returns.
        send.send(unsafe { std::ptr::with_exposed_provenance::<u32>(address).read() }).unwrap();
    })?;
    stream.copy(&mut pinned, &twos)?;
    assert_eq!(pinned.read()?, [2]);
    assert_eq!(receive.try_recv(), Ok(1));
    Ok(())
}

fn panic_is_reported_once_and_the_stream_goes_on(device: &Device) -> Result<()> {
    let (stream, other) = (device.stream()?, device.stream()?);
    stream.callback(|| panic!("the first of {}", 2))?;
    stream.callback(|| panic!("the second"))?;
    let buffer = stream.upload(&[5u8])?;
    assert_eq!(other.download(&buffer)?, [5]);
    other.synchronize()?;
    fails(stream.synchronize(), CallbackPanicked, &["the first of 2"]);
    stream.synchronize()
}

fn panic_whose_payload_panics_when_dropped_is_caught_too(device: &Device) -> Result<()> {
    struct Payload;
    impl Drop for Payload {
        fn drop(&mut self) {
            panic!("the payload's drop");
        }
    }
    let stream = device.stream()?;
    stream.callback(|| std::panic::panic_any(Payload))?;
    fails(stream.synchronize(), CallbackPanicked, &[]);
    Ok(())
}

fn calls_inside_a_callback_are_refused(device: &Device) -> Result<()> {
    let (stream, add) = (device.stream()?, Add::on(device)?);
    let (mut buffer, pinned) = (stream.zeros::<u32>(4)?, device.alloc_pinned::<u8>(1)?);
    let (inner, event, timing) = (stream.clone(), stream.record()?, stream.timer()?.stop()?);
    stream.callback(move || {
        let device = inner.device();
        for result in [
            inner.synchronize(),
            inner.is_idle().map(drop),
            inner.alloc::<u8>(1).map(drop),
            inner.fill(&mut buffer, 1),
            inner.upload_into(&mut buffer, &[1; 4]),
            inner.download(&buffer).map(drop),
            inner.record().map(drop),
            inner.wait(&event),
            inner.timer().map(drop),
            inner.callback(|| ()),
            add.in_place(&inner, &mut buffer, 1),
            event.synchronize(),
            timing.elapsed().map(drop),
            pinned.read().map(drop),
            device.stream().map(drop),
            device.synchronize(),
            device.trim(),
            device.memory_info().map(drop),
            device.compile("").map(drop),
        ] {
            fails(result, InCallback, &["callback"]);
        }
    })?;
    // A failed assertion above comes out here, as the callback's panic.
    stream.synchronize()
}

fn callback_can_drop_the_last_handle_of_anything(device: &Device) -> Result<()> {
    let (stream, other) = (device.stream()?, device.stream()?);
    let add = Add(device.compile(Add::SOURCE)?.kernel("add")?);
    let mut buffer = other.zeros(1000)?;
    add.in_place(&other, &mut buffer, 1)?;
    let handles = (other.download_pinned(&buffer)?, other.record()?, other.timer()?, buffer, add);
    delay(&stream)?;
    stream.callback(move || drop((handles, other)))?;
    for round in 0..20 {
        assert_eq!(stream.download(&stream.upload(&[round; 1000])?)?, [round; 1000]);
    }
    stream.synchronize()
}
