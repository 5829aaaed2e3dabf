//! Kernels that fail on purpose. Leave this group out under a sanitizer, which reports them.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use gpu_core::ErrorKind::DeviceFault;
use gpu_core::{Device, Grid, Kernel, Result, Stream};

use crate::fixture::{Add, block_on, delay, fails};

cases! {
    __faults_cases;
    Isolated trap_makes_every_later_call_return_the_first_cause,
    Isolated download_behind_a_trap_is_an_error_and_never_stale_data,
    Isolated callback_behind_a_trap_is_dropped_and_not_called,
    Isolated future_behind_a_trap_is_woken_with_the_error,
    Isolated failed_assertion_is_a_fault,
}

fn trap_kernel(device: &Device) -> Result<Kernel> {
    device.compile(r#"extern "C" __global__ void trap() { __trap(); }"#)?.kernel("trap")
}

fn launch(stream: &Stream, trap: &Kernel) -> Result<()> {
    // SAFETY: it takes no arguments and touches no memory.
    unsafe { stream.launch(trap, Grid::new(1, 1), ()) }
}

fn trap_makes_every_later_call_return_the_first_cause(device: &Device) -> Result<()> {
    let (stream, other, add) = (device.stream()?, device.stream()?, Add::on(device)?);
    let (mut buffer, pinned) = (other.zeros::<u32>(4)?, device.pinned_from(&[1u8])?);
    let event = other.record()?;
    let outcome = launch(&stream, &trap_kernel(device)?).and_then(|()| stream.synchronize());
    let first = fails(outcome, DeviceFault, &[&device.info().to_string()]);
    for result in [
        stream.synchronize(),
        other.synchronize(),
        other.is_idle().map(drop),
        other.alloc::<u8>(1).map(drop),
        other.fill(&mut buffer, 1),
        other.download(&buffer).map(drop),
        other.callback(|| ()),
        add.in_place(&other, &mut buffer, 1),
        event.synchronize(),
        pinned.read().map(drop),
        device.stream().map(drop),
        device.synchronize(),
        device.trim(),
        device.compile("").map(drop),
    ] {
        assert_eq!(fails(result, DeviceFault, &[]).to_string(), first.to_string());
    }
    Ok(())
}

fn download_behind_a_trap_is_an_error_and_never_stale_data(device: &Device) -> Result<()> {
    let (stream, trap) = (device.stream()?, trap_kernel(device)?);
    let (buffer, mut pinned) = (stream.zeros::<u32>(4)?, device.pinned_from(&[1u32; 4])?);
    delay(&stream)?;
    let queued = launch(&stream, &trap).and_then(|()| stream.copy(&mut pinned, &buffer));
    fails(queued.and_then(|()| pinned.read().map(drop)), DeviceFault, &[]);
    Ok(())
}

fn callback_behind_a_trap_is_dropped_and_not_called(device: &Device) -> Result<()> {
    let (stream, trap, (send, receive)) = (device.stream()?, trap_kernel(device)?, mpsc::channel());
    delay(&stream)?;
    let queued =
        launch(&stream, &trap).and_then(|()| stream.callback(move || send.send(()).unwrap()));
    fails(queued.and_then(|()| stream.synchronize()), DeviceFault, &[]);
    // The limit only ends a case that has failed.
    assert_eq!(receive.recv_timeout(Duration::from_secs(30)), Err(RecvTimeoutError::Disconnected));
    Ok(())
}

fn future_behind_a_trap_is_woken_with_the_error(device: &Device) -> Result<()> {
    let (stream, trap) = (device.stream()?, trap_kernel(device)?);
    delay(&stream)?;
    fails(launch(&stream, &trap).and_then(|()| block_on(stream.finished())), DeviceFault, &[]);
    Ok(())
}

fn failed_assertion_is_a_fault(device: &Device) -> Result<()> {
    let source = "#include <assert.h>\n__global__ void check(int x) { assert(x == 1); }";
    let (stream, check) = (device.stream()?, device.compile(source)?.kernel("check")?);
    // SAFETY: it takes one integer and touches no memory.
    let run = |x: i32| unsafe { stream.launch(&check, Grid::new(1, 1), (x,)) };
    run(1).and_then(|()| stream.synchronize())?;
    fails(run(2).and_then(|()| stream.synchronize()), DeviceFault, &[]);
    Ok(())
}
