//! The backend's virtual memory, called as the allocator calls it.

use gpu_conformance::fails;
use gpu_core::ErrorKind::{InvalidArgument, InvalidLaunch, OutOfMemory};
use gpu_core::backend::{Pattern, Place, RawDevice, RawPages, RawVirtualMemory};
use gpu_core::{Device, DevicePtr, MemoryKind, Result, Rows, View};
use streamexec_tests::{Failure, Kernels};

use super::{TWO_DEVICES, VENDOR};

const PAGE: usize = 2 << 20;

/// Four pages of addresses, of which the first two are mapped to separate allocations.
struct Range<'a> {
    memory: &'a dyn RawVirtualMemory,
    start: DevicePtr,
    pages: Vec<RawPages>,
    mapped: usize,
}

impl<'a> Range<'a> {
    fn new(device: &'a dyn RawDevice) -> Result<Self> {
        let memory = device.virtual_memory().unwrap();
        assert_eq!(memory.granularity(), PAGE);
        // SAFETY: each step takes what the one before it made, and `drop` undoes those that succeed.
        unsafe {
            let start = memory.reserve_addresses(4 * PAGE)?;
            let mut range = Self { memory, start, pages: Vec::new(), mapped: 0 };
            for index in 0..2 {
                range.pages.push(memory.create_pages(PAGE)?);
                memory.map(start.offset(index * PAGE), PAGE, range.pages[index])?;
                range.mapped += 1;
            }
            memory.allow(start, 2 * PAGE, device)?;
            Ok(range)
        }
    }

    /// The last word of the first allocation.
    fn seam(&self) -> DevicePtr {
        self.start.offset(PAGE - 4)
    }
}

impl Drop for Range<'_> {
    fn drop(&mut self) {
        // SAFETY: the tests wait for their work, and this undoes `new` in reverse.
        unsafe {
            for index in 0..self.mapped {
                _ = self.memory.unmap(self.start.offset(index * PAGE), PAGE);
            }
            self.pages.iter().for_each(|&pages| _ = self.memory.release_pages(pages, PAGE));
            _ = self.memory.free_addresses(self.start, 4 * PAGE);
        }
    }
}

/// Two words at `address`, as a buffer of `device`.
fn words_at(device: &Device, address: DevicePtr) -> Result<View<u32>> {
    // SAFETY: the tests keep the range mapped until they have waited for its work.
    unsafe { device.adopt_memory(address, 2, ()) }
}

#[test]
fn adjacent_mappings_work_as_one_allocation() {
    VENDOR.run(|device, _| {
        let (stream, kernels) = (device.stream()?, Kernels::on(device)?);
        device.with_current(|raw| {
            let range = Range::new(raw)?;
            let (across, mut rows) = (words_at(device, range.seam())?, stream.zeros(3)?);
            kernels.add(&stream, across.write(), &stream.upload(&[1, 2])?, 10)?;
            let shape = Rows { count: 2, width: 1, to_pitch: 2, from_pitch: 1 };
            stream.copy_rows(&mut rows, &across, shape)?;
            assert_eq!(stream.download(&rows)?, [11, 0, 12]);

            let found = device.pointer_info(range.start.offset(PAGE))?.unwrap();
            assert_eq!(found.kind, MemoryKind::Device);
            assert!(found.range.unwrap().contains(&range.start.0));
            assert_eq!(device.pointer_info(range.start.offset(2 * PAGE))?, None);
            Ok(())
        })
    });
}

#[test]
fn peer_reaches_mapped_memory_only_once_it_is_allowed() {
    VENDOR.run_on(TWO_DEVICES, |rig| {
        let (owner, peer) = (rig.backend.open(0)?, rig.backend.open(1)?);
        let (stream, kernels) = (peer.stream()?, Kernels::on(&peer)?);
        owner.with_current(|raw| {
            let range = Range::new(raw)?;
            let (across, input) = (words_at(&peer, range.seam())?, stream.upload(&[1, 2])?);
            fails(kernels.add(&stream, across.write(), &input, 1), InvalidLaunch, &[]);
            assert!(rig.driver.complaints()[0].contains("no access"));

            // SAFETY: the range is two whole mappings, and the peer can access their device.
            peer.with_current(|peer| unsafe { range.memory.allow(range.start, 2 * PAGE, peer) })?;
            kernels.add(&stream, across.write(), &input, 1)?;
            assert_eq!(stream.download(&across)?, [2, 3]);
            Ok(())
        })
    });
}

#[test]
fn each_call_can_fail_with_its_own_code_and_no_leak() {
    for routine in VENDOR.mapping.into_iter().chain(VENDOR.unmapping) {
        VENDOR.run(|device, driver| {
            driver.fail(Failure::with(VENDOR.out_of_memory).of(routine));
            let outcome = device.with_current(|raw| Range::new(raw).map(drop));
            match VENDOR.mapping.contains(&routine) {
                true => drop(fails(outcome, OutOfMemory, &["bytes", &device.info().to_string()])),
                false => outcome?,
            }
            assert!(driver.calls().iter().any(|call| call.made_to_fail), "{routine}");
            Ok(())
        });
    }
}

#[test]
fn buffers_are_whole_allocations_where_the_driver_refuses_to_map() {
    for routine in VENDOR.mapping {
        VENDOR.run(|device, driver| {
            driver.fail(Failure::with(VENDOR.unknown).of(routine).times(u32::MAX));
            device.set_memory_caching(true);
            let stream = device.stream()?;
            assert_eq!(stream.download(&stream.upload(&[7u32])?)?, [7], "{routine}");
            Ok(())
        });
    }
}

#[test]
fn stand_in_finds_races_between_two_mappings_and_early_unmapping() {
    VENDOR.run(|device, driver| {
        let (a, b) = (device.stream()?, device.stream()?);
        device.with_current(|raw| {
            let (range, a, b) = (Range::new(raw)?, a.as_raw()?, b.as_raw()?);
            let (alias, mut byte) = (range.start.offset(2 * PAGE), 0u8);
            // SAFETY: the stand-in checks every address, and `byte` outlives its copy.
            unsafe {
                fails(raw.fill(a, alias, Pattern::U8(1), 1), InvalidArgument, &[]);
                assert!(driver.complaints()[0].contains("nothing is mapped"));
                range.memory.map(alias, PAGE, range.pages[0])?;
                range.memory.allow(alias, PAGE, raw)?;

                raw.fill(a, range.start, Pattern::U8(7), 1)?;
                raw.copy(a, Place::Host(&mut byte), Place::Device(alias), 1)?;
                raw.synchronize_stream(a)?;
                assert_eq!((byte, driver.complaints()), (7, vec![]));

                raw.fill(a, alias, Pattern::U8(1), 1)?;
                raw.fill(b, range.start, Pattern::U8(2), 1)?;
                assert!(driver.complaints()[0].contains("nothing orders"));
                assert!(streamexec_tests::eventually(|| !driver
                    .has_pending_work_on(alias.0 as *const u8..alias.offset(1).0 as *const u8)));
                range.memory.unmap(alias, PAGE)?;
                assert!(driver.complaints()[0].contains("not seen to end"));
                raw.synchronize()
            }
        })
    });
}
