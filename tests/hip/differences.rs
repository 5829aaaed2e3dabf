//! Where AMD's devices and runtime differ from NVIDIA's.

use gpu_conformance::fails;
use gpu_core::ErrorKind::{InvalidImage, InvalidLaunch, OutOfMemory, Unsupported};
use gpu_core::{Grid, LaunchOptions};
use gpu_hip::HipDevice;
use streamexec_tests::hip::{Gpu, LAUNCH_FAILURE, Runtime};
use streamexec_tests::{Failure, Kernels, SOURCE, compute, native};

use crate::vendor::{VENDOR, install, run};

fn with_targets(targets: &[&'static str]) -> Runtime {
    let devices = targets.iter().map(|&target| Gpu { target, ..Gpu::default() }).collect();
    Runtime { devices, ..Runtime::default() }
}

#[test]
fn threads_along_an_axis_must_fit_in_32_bits() {
    VENDOR.run(|device, driver| {
        let (stream, stall) = (device.stream()?, Kernels::on(device)?.0.kernel("stall")?);
        // SAFETY: it touches no memory.
        let launch = |grid| unsafe { stream.launch(&stall, grid, (1u32,)) };
        let words = ["4294967296 threads", "along x", "at most 4294967295"];
        fails(launch(Grid::new(1 << 24, 256)), InvalidLaunch, &words);
        assert_eq!(driver.count(VENDOR.launch), 0);
        launch(Grid::new((1 << 24) - 1, 256))?;
        // The limit is for each axis, and not for the whole grid.
        launch(Grid::new([1 << 23, 4], 256))?;
        stream.synchronize()
    });
}

#[test]
fn width_is_each_devices_own() {
    // The last is set to wide waves, so neither the vendor nor the processor tells.
    let devices = [("gfx942", 64), ("gfx1100", 32), ("gfx1100", 64)];
    let devices = devices.map(|(target, width)| Gpu { target, width }).into();
    run(Runtime { devices, ..Runtime::default() }, |rig| {
        assert_eq!([0, 1, 2].map(|n| rig.backend.open(n).unwrap().info().warp_size), [64, 32, 64]);
        Ok(())
    });
}

#[test]
fn processor_and_features_are_told_apart() {
    run(with_targets(&["gfx906:sramecc+:xnack-", "gfx90a:xnack+", "gfx1100"]), |rig| {
        let expected = [
            ("gfx906", Some(true), Some(false)),
            ("gfx90a", None, Some(true)),
            ("gfx1100", None, None),
        ];
        for (ordinal, expected) in expected.into_iter().enumerate() {
            let device = rig.backend.open(ordinal)?;
            let told = device.with_backend(|gpu: &HipDevice| {
                Ok((gpu.processor().to_owned(), gpu.feature("sramecc"), gpu.feature("xnack")))
            })?;
            assert_eq!((&*told.0, told.1, told.2), expected);
        }
        Ok(())
    });
}

#[test]
fn whole_target_reaches_the_compiler_and_the_cache() {
    let targets = ["gfx906:sramecc+:xnack-", "gfx90a:xnack+", "gfx90a:xnack-", "gfx1100"];
    run(with_targets(&targets), |rig| {
        for (ordinal, target) in targets.into_iter().enumerate() {
            // The runtime would refuse the cached code of the device before.
            compute(&rig.backend.open(ordinal)?)?;
            let image = rig.backend.compile(SOURCE, target, &Default::default())?;
            assert_eq!(gpu_image::inspect(&image.bytes).unwrap().images[0].target, target);
        }
        Ok(())
    });
}

#[test]
fn code_that_leaves_a_feature_out_runs_and_code_with_its_opposite_is_refused() {
    run(with_targets(&["gfx90a:xnack+"]), |rig| {
        let device = rig.backend.open(0)?;
        let load = |target| {
            let image = rig.backend.compile(SOURCE, target, &Default::default())?;
            // SAFETY: it is the compiler's own output.
            unsafe { device.load(&image) }
        };
        for target in ["gfx90a:xnack-", "gfx942"] {
            fails(load(target), InvalidImage, &[target, "gfx90a:xnack+"]);
        }
        load("gfx90a")?.kernel("add").map(drop)
    });
}

#[test]
fn device_that_the_compiler_does_not_know_is_an_error_with_both() {
    run(with_targets(&["gfx1250"]), |rig| {
        fails(
            rig.backend.open(0)?.compile(SOURCE),
            Unsupported,
            &["gfx1250", native("libhiprtc.so.7")],
        );
        Ok(())
    });
}

#[test]
fn launch_that_is_refused_with_the_code_of_a_fault_leaves_the_device_usable() {
    VENDOR.run(|device, driver| {
        driver.fail(Failure::with(LAUNCH_FAILURE).of(VENDOR.launch));
        fails(compute(device), InvalidLaunch, &["hipErrorLaunchFailure"]);
        compute(device)
    });
}

#[test]
fn cooperative_launch_runs_as_many_blocks_as_fit_and_no_more() {
    VENDOR.run(|device, driver| {
        let (stream, stall) = (device.stream()?, Kernels::on(device)?.0.kernel("stall")?);
        let most = stall.occupancy(256, 0)? * device.info().processors;
        let together = LaunchOptions::new().cooperative();
        // SAFETY: it touches no memory.
        let launch = |blocks| unsafe {
            stream.launch_with(&stall, Grid::new(blocks, 256), &together, (1u32,))
        };
        launch(most)?;
        assert_eq!(driver.count("hipModuleLaunchCooperativeKernel"), 1);
        fails(launch(most + 1), InvalidLaunch, &[]);
        stream.synchronize()
    });
}

#[test]
fn other_libraries_find_the_threads_device_and_last_error_as_they_left_them() {
    let folder = tempfile::tempdir().unwrap();
    let (file, backend) = install(folder.path(), &with_targets(&["gfx942"; 3]));
    let device = backend.open(1).unwrap();
    // SAFETY: the file is a stand-in, and the calls take no pointer but one to an integer.
    unsafe {
        let library = gpu_dylib::Library::open(&file).unwrap();
        let (hip, mut current) = (hip_sys::runtime::Runtime::from_library(library).unwrap(), 0);
        (hip.hipSetDevice)(2);
        compute(&device).unwrap();
        fails(device.stream().unwrap().alloc::<u8>(1 << 40), OutOfMemory, &[]);
        (hip.hipGetDevice)(&mut current);
        assert_eq!((current, hip.hipGetLastError().unwrap()().0), (2, 0));
        let refused = (hip.hipSetDevice)(3);
        assert_eq!(hip.hipGetLastError().unwrap()(), refused, "the stand-in remembers no error");
    }
}

#[test]
fn mapping_that_fails_in_silence_is_an_error() {
    const PAGE: usize = 2 << 20;
    VENDOR.run(|device, driver| {
        driver.fail(Failure::with(-1).of("hipMemMap"));
        device.with_current(|raw| {
            let memory = raw.virtual_memory().unwrap();
            // SAFETY: the range is reserved, and the pages are that long and never get mapped.
            unsafe {
                let (start, pages) = (memory.reserve_addresses(PAGE)?, memory.create_pages(PAGE)?);
                let error = memory.map(start, PAGE, pages).unwrap_err();
                assert_eq!(error.code().unwrap().name, "hipErrorMapFailed");
                memory.release_pages(pages, PAGE).and(memory.free_addresses(start, PAGE))
            }
        })
    });
}
