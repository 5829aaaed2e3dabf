//! HIP does not tell a callback of a fault.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use gpu_conformance::fails;
use gpu_core::ErrorKind::DeviceFault;
use streamexec_tests::Kernels;
use streamexec_tests::hip::Runtime;

use crate::vendor::{VENDOR, run};

/// It only ends a test that has failed.
const LIMIT: Duration = Duration::from_secs(20);

#[test]
fn callback_that_is_passed_success_after_a_fault_is_dropped_uncalled() {
    VENDOR.run(|device, driver| {
        let (stream, kernels, (send, called)) =
            (device.stream()?, Kernels::on(device)?, mpsc::channel());
        kernels.stall(&stream, 1)?;
        kernels.trap(&stream)?;
        stream.callback(move || send.send(()).unwrap())?;
        // No call of this thread notices the fault first.
        driver.open_gate(1);
        assert_eq!(called.recv_timeout(LIMIT), Err(RecvTimeoutError::Disconnected));
        fails(stream.synchronize(), DeviceFault, &["hip:0"]);
        Ok(())
    });
}

#[test]
fn callback_that_the_runtime_never_calls_is_dropped_once_the_fault_is_noticed() {
    run(Runtime { calls_back_after_fault: false, ..Runtime::default() }, |rig| {
        let device = rig.backend.open(0)?;
        let (stream, kernels, (send, called)) =
            (device.stream()?, Kernels::on(&device)?, mpsc::channel());
        kernels.stall(&stream, 1)?;
        kernels.trap(&stream)?;
        stream.callback(move || send.send(()).unwrap())?;
        fails(stream.synchronize(), DeviceFault, &[]);
        assert_eq!(called.recv_timeout(LIMIT), Err(RecvTimeoutError::Disconnected));
        Ok(())
    });
}

#[test]
fn flags_are_reused_and_more_are_allocated_when_all_are_pending() {
    VENDOR.run(|device, driver| {
        let (stream, kernels, (send, called)) =
            (device.stream()?, Kernels::on(device)?, mpsc::channel());
        for gate in [1, 2] {
            kernels.stall(&stream, gate)?;
            for index in 0..1100 {
                let send = send.clone();
                stream.callback(move || send.send(index).unwrap())?;
            }
            stream.synchronize()?;
            assert!(called.try_iter().eq(0..1100));
            assert_eq!(driver.count(VENDOR.alloc_pinned), 2);
        }
        Ok(())
    });
}
