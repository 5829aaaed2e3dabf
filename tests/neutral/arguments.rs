//! What reaches the driver of a launch, and what never does.

use gpu_conformance::fails;
use gpu_core::ErrorKind::InvalidLaunch;
use gpu_core::{ByValue, Grid};
use streamexec_tests::Kernels;

use super::VENDOR;

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Pair([u64; 2]);

// SAFETY: it is two integers, with no padding.
unsafe impl gpu_core::bytemuck::NoUninit for Pair {}

#[test]
fn padded_layout_comes_from_the_kernel_and_one_that_disagrees_is_refused() {
    VENDOR.run(|device, driver| {
        let (stream, layout) = (device.stream()?, Kernels::on(device)?.0.kernel("layout")?);
        let (mut out, one, pair) =
            (stream.alloc::<u64>(4)?, Grid::new(1, 1), ByValue(Pair([2, 3])));
        // SAFETY: the first list matches and it writes four elements. The others are refused.
        unsafe {
            stream.launch(&layout, one, (1u8, pair, 4u32, &mut out))?;
            let wide = stream.launch(&layout, one, (1u32, pair, 4u32, &mut out));
            fails(wide, InvalidLaunch, &["argument 1"]);
            let loose = stream.launch(&layout, one, (1u8, ByValue([2u64, 3]), 4u32, &mut out));
            fails(loose, InvalidLaunch, &["argument 2", "aligned to 16"]);
            let split = stream.launch(&layout, one, (1u8, 2u64, 3u64, 4u32, &mut out));
            fails(split, InvalidLaunch, &["4 arguments"]);
        }
        assert_eq!(stream.download(&out)?, [1, 2, 3, 4]);
        assert_eq!(driver.count(VENDOR.launch), 1);
        Ok(())
    });
}

#[test]
fn grid_too_large_for_its_field_never_reaches_the_driver() {
    VENDOR.run(|device, driver| {
        let (stream, stall) = (device.stream()?, Kernels::on(device)?.0.kernel("stall")?);
        let wraps = (1usize << 32) + 1;
        for grid in [Grid::new(wraps, 1), Grid::new(1, wraps), Grid::new(1, 1).shared_memory(wraps)]
        {
            // SAFETY: it touches no memory.
            fails(unsafe { stream.launch(&stall, grid, (1u32,)) }, InvalidLaunch, &["4294967297"]);
        }
        assert_eq!(driver.count(VENDOR.launch), 0);
        Ok(())
    });
}

#[test]
fn all_of_a_devices_shared_memory_needs_no_further_step() {
    VENDOR.run(|device, _| {
        let (stream, stall) = (device.stream()?, Kernels::on(device)?.0.kernel("stall")?);
        let most = device.info().max_shared_memory as usize;
        assert!(most > 48 << 10);
        // SAFETY: it touches no memory.
        unsafe { stream.launch(&stall, Grid::new(1, 1).shared_memory(most), (1u32,))? };
        stream.synchronize()
    });
}
