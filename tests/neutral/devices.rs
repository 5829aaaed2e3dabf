//! Several devices, and threads that bind none of them.

use gpu_conformance::fails;
use gpu_core::ErrorKind::InvalidArgument;
use gpu_core::{Device, Result};
use streamexec_tests::{Kernels, Machine, eventually};

use super::{TWO_DEVICES, VENDOR, work_during};

fn compute(device: &Device) -> Result<()> {
    let (stream, kernels) = (device.stream()?, Kernels::on(device)?);
    let mut out = stream.alloc(2)?;
    kernels.add(&stream, &mut out, &stream.upload(&[1, 2])?, 10)?;
    assert_eq!(stream.download(&out)?, [11, 12]);
    Ok(())
}

#[test]
fn every_call_runs_on_its_own_device_from_any_thread() {
    VENDOR.run_on(TWO_DEVICES, |rig| {
        let devices = [rig.backend.open(0)?, rig.backend.open(1)?];
        for order in [[0, 1, 0], [1, 0, 1]] {
            let run = || order.iter().try_for_each(|&index| compute(&devices[index]));
            run()?;
            std::thread::scope(|scope| scope.spawn(run).join().unwrap())?;
        }
        Ok(())
    });
}

#[test]
fn buffer_is_freed_once_whichever_device_the_dropping_thread_used() {
    VENDOR.run_on(TWO_DEVICES, |rig| {
        let (owner, other) = (rig.backend.open(0)?, rig.backend.open(1)?);
        owner.set_memory_caching(false);
        for (index, used) in [None, Some(other.clone())].into_iter().enumerate() {
            let buffer = owner.stream()?.zeros::<u8>(100)?;
            let thread = std::thread::spawn(move || {
                used.as_ref().map(|device| device.memory_info().unwrap());
                drop(buffer);
            });
            thread.join().unwrap();
            assert!(eventually(|| rig.driver.count(VENDOR.free) == index + 1));
        }
        Ok(())
    });
}

#[test]
fn device_opened_twice_is_one_and_opens_again_after_it_has_closed() {
    VENDOR.run_on(TWO_DEVICES, |rig| {
        let first = rig.backend.open(0)?;
        assert_eq!(first, rig.backend.open(0)?);
        assert_ne!(first, rig.backend.open(1)?);
        let buffer = first.stream()?.alloc::<u8>(512)?;
        drop(first);
        assert_eq!(rig.backend.open(0)?.memory_stats().in_use, 512);
        drop(buffer);
        (0..20).try_for_each(|_| compute(&rig.backend.open(0)?))
    });
}

#[test]
fn devices_are_described_without_being_opened() {
    VENDOR.run_on(TWO_DEVICES, |rig| {
        assert_eq!(rig.backend.device_count()?, 2);
        let (first, second) = (rig.backend.device_info(0)?, rig.backend.device_info(1)?);
        assert_eq!((first.ordinal, second.ordinal), (0, 1));
        assert_ne!(first.pci_bus_id, second.pci_bus_id);
        assert_eq!(rig.driver.live_objects(), [""; 0]);
        fails(rig.backend.open(2), InvalidArgument, &["2"]);
        Ok(())
    });
}

#[test]
fn copy_between_two_devices_of_one_driver_neither_waits_nor_passes_through_the_host() {
    VENDOR.run_on(Machine { devices: 3, ..Machine::default() }, |rig| {
        let [a, b, c] = [0, 1, 2].map(|index| rig.backend.open(index).unwrap().stream().unwrap());
        Kernels::on(a.device())?.stall(&a, 1)?;
        let (mut source, mut target) = (a.alloc::<u32>(100)?, b.alloc(100)?);
        a.fill(&mut source, 5)?;
        for stream in [&a, &b, &c] {
            let calls = work_during(&rig.driver, || stream.copy(&mut target, &source));
            assert!(!calls.iter().any(|call| call == VENDOR.alloc_pinned), "{calls:?}");
        }
        assert!(!rig.driver.is_open(1));
        assert_eq!(b.download(&target)?, [5; 100]);
        Ok(())
    });
}

#[test]
fn pinned_memory_of_any_length_serves_every_device_of_its_driver() {
    VENDOR.run_on(TWO_DEVICES, |rig| {
        let (owner, stream) = (rig.backend.open(0)?, rig.backend.open(1)?.stream()?);
        let kernels = Kernels::on(stream.device())?;
        for len in [3, 0] {
            let (mut input, mut out) = (owner.alloc_pinned(len)?, owner.alloc_pinned(len)?);
            stream.fill(&mut input, 1)?;
            kernels.add(&stream, &mut out, &input, 1)?;
            assert_eq!(out.read()?, vec![2; len]);
        }
        Ok(())
    });
}
