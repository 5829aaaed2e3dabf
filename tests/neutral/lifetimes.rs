//! Queued work keeps alive what it touches, and no drop waits for it.

use std::mem::forget;
use std::sync::mpsc;

use gpu_core::{Pinned, Result};
use streamexec_tests::{Kernels, Machine, Rig, eventually};

use super::{MIB, VENDOR};

#[test]
fn block_that_another_stream_uses_through_a_slice_is_reused_only_after_it() {
    VENDOR.run(|device, driver| {
        device.set_memory_caching(true);
        let (a, b, kernels) = (device.stream()?, device.stream()?, Kernels::on(device)?);
        let (buffer, mut seen) = (a.upload(&vec![1; MIB])?, b.alloc(10)?);
        // With no room to grow, the allocator has only this block to offer.
        device.set_memory_limit(Some(device.memory_stats().reserved));
        kernels.stall(&b, 1)?;
        kernels.add(&b, &mut seen, buffer.slice(500..510)?, 1)?;
        let address = buffer.address();
        drop(buffer);
        let next = a.zeros::<u32>(MIB)?;
        assert_eq!(next.address(), address);
        assert!(!driver.is_open(1) && !a.is_idle()?);
        assert_eq!(b.download(&seen)?, [2; 10]);
        Ok(())
    });
}

#[test]
fn pinned_source_stays_alive_and_unwritten_until_its_copy_has_run() {
    for let_go in [drop::<Pinned<u32>>, forget] {
        let folder = tempfile::tempdir().unwrap();
        let rig = Rig::new((VENDOR.install)(folder.path(), Machine::default()));
        let test = || -> Result<()> {
            let device = rig.backend.open(0)?;
            let (stream, kernels) = (device.stream()?, Kernels::on(&device)?);
            let (mut buffer, source) = (stream.alloc(100)?, device.pinned_from(&[1; 100])?);
            kernels.stall(&stream, 1)?;
            stream.copy(&mut buffer, &source)?;
            let_go(source);
            let _overwriter = device.pinned_from(&[2u32; 100])?;
            assert!(!rig.driver.is_open(1));
            assert_eq!(stream.download(&buffer)?, [1; 100]);
            Ok(())
        };
        test().unwrap();
        assert_eq!(rig.driver.complaints(), [""; 0]);
    }
}

#[test]
fn host_waits_to_write_pinned_memory_that_is_being_read_but_not_to_read_it() {
    VENDOR.run(|device, driver| {
        let (stream, kernels) = (device.stream()?, Kernels::on(device)?);
        let (mut buffer, mut source) = (stream.alloc(4)?, device.pinned_from(&[1u32; 4])?);
        kernels.stall(&stream, 1)?;
        stream.copy(&mut buffer, &source)?;
        assert_eq!(source.read()?, [1; 4]);
        assert!(!driver.is_open(1));
        source.write()?.fill(2);
        assert!(driver.is_open(1));
        assert_eq!(stream.download(&buffer)?, [1; 4]);
        Ok(())
    });
}

#[test]
fn kernel_on_another_stream_sees_an_upload_from_a_vector_that_is_gone() {
    VENDOR.run(|device, driver| {
        let (a, b, kernels) = (device.stream()?, device.stream()?, Kernels::on(device)?);
        // A larger upload may wait for the stalled stream.
        for (gate, len) in [(1, 10), (2, MIB)] {
            let mut out = b.alloc(10)?;
            kernels.stall(&a, gate)?;
            let input = a.upload(&vec![gate; len])?;
            kernels.add(&b, &mut out, input.slice(len - 10..)?, 1)?;
            driver.open_gate(gate);
            assert_eq!(b.download(&out)?, [gate + 1; 10]);
        }
        Ok(())
    });
}

#[test]
fn dropping_everything_calls_no_driver_and_releases_it_once_the_work_has_ended() {
    for caching in [true, false] {
        VENDOR.run_on(Machine::default(), |rig| {
            let device = rig.backend.open(0)?;
            device.set_memory_caching(caching);
            let (stream, kernels) = (device.stream()?, Kernels::on(&device)?);
            let (input, mut registered) = (stream.upload(&[1; 4])?, device.register(vec![0; 4])?);
            let table = kernels.0.global::<u32>("table")?;
            kernels.stall(&stream, 1)?;
            kernels.add(&stream, table.write(), &input, 1)?;
            stream.copy(&mut registered, &table)?;
            let handles = (stream.download_pinned(&input)?, stream.record()?, stream.timer()?);
            let calls = rig.driver.calls_during(|| {
                drop((handles, input, registered, table, kernels, stream, device));
            });
            assert_eq!(calls, [""; 0]);
            assert!(!rig.driver.is_open(1) && !rig.driver.live_objects().is_empty());
            rig.driver.open_gate(1);
            Ok(())
        });
    }
}

#[test]
fn last_handle_dropped_in_a_callback_is_released_on_another_thread() {
    VENDOR.run(|device, driver| {
        device.set_memory_caching(false);
        let (stream, (dropped, told)) = (device.stream()?, mpsc::channel());
        let buffer = stream.zeros::<u8>(100)?;
        stream.callback(move || {
            drop(buffer);
            dropped.send(()).unwrap();
        })?;
        let _meanwhile = stream.zeros::<u8>(100)?;
        told.recv().unwrap();
        assert!(eventually(|| driver.count(VENDOR.free) == 1));
        Ok(())
    });
}

#[test]
fn callback_can_hold_the_last_handle_of_its_own_stream_and_device() {
    VENDOR.run_on(Machine::default(), |rig| {
        let stream = rig.backend.open(0)?.stream()?;
        Kernels::on(stream.device())?.stall(&stream, 1)?;
        let handles = (stream.zeros::<u8>(1)?, stream.clone());
        stream.callback(move || drop(handles))?;
        drop(stream);
        rig.driver.open_gate(1);
        Ok(())
    });
}

#[test]
fn reader_of_earlier_work_does_not_wait_for_a_callback_queued_after_it() {
    VENDOR.run(|device, _| {
        let (a, b, (finish, finished)) = (device.stream()?, device.stream()?, mpsc::channel());
        let buffer = a.upload(&[1u8])?;
        a.callback(move || finished.recv().unwrap())?;
        assert_eq!(b.download(&buffer)?, [1]);
        finish.send(()).unwrap();
        a.synchronize()
    });
}

#[test]
fn image_that_is_overwritten_after_loading_still_runs() {
    VENDOR.run_on(Machine::default(), |rig| {
        let device = rig.backend.open(0)?;
        let source = include_str!("../stand-in/kernels.cu");
        let mut image = rig.backend.compile(source, &device.info().target, &Default::default())?;
        // SAFETY: it is the compiler's own output.
        let kernels = Kernels(unsafe { device.load(&image)? });
        image.bytes.fill(0);
        let stream = device.stream()?;
        let mut out = stream.alloc(1)?;
        kernels.add(&stream, &mut out, &stream.upload(&[1])?, 1)?;
        assert_eq!(stream.download(&out)?, [2]);
        Ok(())
    });
}
