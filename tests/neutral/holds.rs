//! Memory stays valid while work on it is held up, whatever else fails meanwhile.

use std::sync::mpsc;

use gpu_conformance::fails;
use gpu_core::ErrorKind::{DeviceFault, Other};
use streamexec_tests::{Failure, Kernels, eventually};

use super::{TWO_DEVICES, VENDOR};

#[test]
fn fault_of_a_later_writer_does_not_free_memory_under_another_devices_copy() {
    VENDOR.run_on(TWO_DEVICES, |rig| {
        let (a, b) = (rig.backend.open(0)?.stream()?, rig.backend.open(1)?.stream()?);
        let (on_a, on_b) = (Kernels::on(a.device())?, Kernels::on(b.device())?);
        let (source, mut shared) = (a.zeros::<u32>(4)?, b.device().register(vec![1u32; 4])?);
        let marker = b.device().register(vec![1u32; 4])?;
        rig.driver.lock_gate(1);
        on_a.stall(&a, 1)?;
        a.copy(&mut shared, &source)?;
        on_b.stall(&b, 2)?;
        on_b.trap(&b)?;
        b.fill(&mut shared, 2)?;
        fails(b.synchronize(), DeviceFault, &[]);
        // Releases that are due run in order, so `shared` would go before `marker`.
        drop((shared, marker));
        assert!(eventually(|| rig.driver.count(VENDOR.unregister) > 0));
        assert_eq!((rig.driver.count(VENDOR.unregister), rig.driver.complaints()), (1, vec![]));
        rig.driver.open_gate(1);
        a.synchronize()
    });
}

#[test]
fn unstaged_copy_has_ended_when_its_call_returns_even_if_the_wait_fails() {
    for is_upload in [true, false] {
        VENDOR.run(|device, driver| {
            let (stream, kernels) = (device.stream()?, Kernels::on(device)?);
            let (mut buffer, mut data) = (stream.zeros::<u32>(4)?, [1u32; 4]);
            driver
                .fail(Failure::with(VENDOR.out_of_memory).of(VENDOR.alloc_pinned).times(u32::MAX));
            driver.fail(Failure::with(VENDOR.unknown).of(VENDOR.synchronize_stream));
            driver.lock_gate(1);
            kernels.stall(&stream, 1)?;
            let (running, returned) = mpsc::channel::<()>();
            std::thread::scope(|scope| {
                scope.spawn(move || {
                    // The gate opens once the call polls for the copy, or has wrongly returned.
                    let has_returned =
                        || returned.try_recv() == Err(mpsc::TryRecvError::Disconnected);
                    eventually(|| driver.count(VENDOR.query_event) > 0 || has_returned());
                    driver.open_gate(1);
                });
                let outcome = match is_upload {
                    true => stream.upload_into(&mut buffer, &data),
                    false => stream.download_into(&mut data, &buffer),
                };
                assert!(!driver.has_pending_work_on(data.as_ptr_range()));
                drop(running);
                fails(outcome, Other, &[]);
            });
            Ok(())
        });
    }
}

#[test]
fn timing_and_event_can_be_read_after_their_stream_is_gone() {
    VENDOR.run(|device, driver| {
        // A stream whose handle was lent is destroyed, and not kept for reuse.
        let stream = device.stream()?;
        stream.as_raw()?;
        let (timing, event) = (stream.timer()?.stop()?, stream.record()?);
        drop(stream);
        device.synchronize()?;
        assert!(timing.is_passed()? && event.is_passed()?);
        timing.elapsed()?;
        assert_eq!(driver.complaints(), [""; 0]);
        Ok(())
    });
}
