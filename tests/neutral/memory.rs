//! Memory that runs out, and sizes beyond 32 bits.

use gpu_conformance::fails;
use gpu_core::ErrorKind::OutOfMemory;
use streamexec_tests::{Failure, Kernels, Machine};

use super::{MIB, NO_VIRTUAL_MEMORY, VENDOR};

const GIB: usize = 1 << 30;
const SMALL: Machine = Machine { devices: 1, memory: 64 << 20, virtual_memory: false };

#[test]
fn full_device_waits_for_pending_frees_and_trims_before_it_reports_the_numbers() {
    for caching in [true, false] {
        VENDOR.run_on(SMALL, |rig| {
            let device = rig.backend.open(0)?;
            device.set_memory_caching(caching);
            let (a, b, kernels) = (device.stream()?, device.stream()?, Kernels::on(&device)?);
            kernels.stall(&b, 1)?;
            drop([(); 8].map(|()| b.zeros::<u8>(8 * MIB).unwrap()));
            let _whole = a.alloc::<u8>(60 * MIB)?;
            assert!(rig.driver.is_open(1));

            let before = rig.driver.count(VENDOR.alloc);
            let words =
                ["requested 10485760", "62914560 bytes (60.0 MiB) in use", "reserved", "free"];
            let error = fails(a.alloc::<u8>(10 * MIB), OutOfMemory, &words);
            assert_eq!(error.code().unwrap().number, i64::from(VENDOR.out_of_memory));
            assert_eq!(rig.driver.count(VENDOR.alloc) - before, 2);
            Ok(())
        });
    }
}

#[test]
fn last_bytes_of_a_device_can_be_had() {
    for virtual_memory in [true, false] {
        VENDOR.run_on(Machine { devices: 1, memory: 7 << 20, virtual_memory }, |rig| {
            let stream = rig.backend.open(0)?.stream()?;
            let _most = stream.alloc::<u8>(6 * MIB)?;
            stream.alloc::<u8>(MIB / 2).map(drop)
        });
    }
}

#[test]
fn full_device_moves_busy_pages_without_waiting_and_reports_the_numbers_once_it_has_none() {
    VENDOR.run_on(Machine { virtual_memory: true, ..SMALL }, |rig| {
        let device = rig.backend.open(0)?;
        device.set_memory_caching(true);
        let (a, b, kernels) = (device.stream()?, device.stream()?, Kernels::on(&device)?);
        kernels.stall(&b, 1)?;
        let mut pieces: Vec<_> = (0..8).map(|_| b.zeros::<u8>(8 * MIB).ok()).collect();
        pieces.iter_mut().step_by(2).for_each(|piece| *piece = None);
        let joined = a.zeros::<u8>(32 * MIB)?;
        assert!(!rig.driver.is_open(1));
        assert_eq!(a.download(joined.slice(..1)?)?, [0]);

        let before = device.memory_stats();
        let error = fails(a.alloc::<u8>(10 * MIB), OutOfMemory, &["10485760", "exhausted"]);
        assert_eq!(error.code().unwrap().number, i64::from(VENDOR.out_of_memory));
        assert_eq!(device.memory_stats(), before);
        Ok(())
    });
}

#[test]
fn allocation_that_fails_makes_no_handle_and_a_smaller_one_works() {
    VENDOR.run_on(NO_VIRTUAL_MEMORY, |rig| {
        let (device, driver) = (rig.backend.open(0)?, &rig.driver);
        let stream = device.stream()?;
        let _first = stream.alloc::<u8>(4 * MIB)?;
        let before = device.memory_stats();
        driver.fail(Failure::with(VENDOR.out_of_memory).of(VENDOR.alloc).times(2));
        fails(stream.alloc::<u8>(100 * MIB), OutOfMemory, &["104857600"]);
        assert_eq!(device.memory_stats(), before);
        assert_eq!(stream.download(&stream.zeros::<u8>(3)?)?, [0; 3]);
        Ok(())
    });
}

#[test]
fn transfers_work_where_no_memory_can_be_pinned() {
    VENDOR.run(|device, driver| {
        driver.fail(Failure::with(VENDOR.out_of_memory).of(VENDOR.alloc_pinned).times(u32::MAX));
        let stream = device.stream()?;
        for len in [1, 300_000, 3 * MIB] {
            assert!(stream.download(&stream.upload(&vec![7u8; len])?)? == vec![7; len]);
        }
        fails(device.alloc_pinned::<u8>(1), OutOfMemory, &["pinned"]);
        Ok(())
    });
}

#[test]
fn sizes_and_offsets_beyond_32_bits_arrive_whole() {
    VENDOR.run(|device, driver| {
        assert_eq!((device.info().total_memory, device.memory_info()?.free), (80 << 30, 80 << 30));
        let stream = device.stream()?;
        let (mut source, mut target) = (stream.alloc::<u8>(5 * GIB)?, stream.alloc(5 * GIB)?);
        for (value, len) in [(1, 2 * GIB + 1), (2, 4 * GIB + 1), (3, 5 * GIB - 1)] {
            stream.upload_into(target.slice_mut(len..=len)?, &[9])?;
            stream.fill(source.slice_mut(..len)?, value)?;
            stream.copy(target.slice_mut(..len)?, source.slice(..len)?)?;
            assert_eq!(stream.download(target.slice(len - 1..=len)?)?, [value, 9]);
            assert_eq!(driver.calls().iter().filter(|call| call.bytes == len as u64).count(), 2);
        }
        Ok(())
    });
}
