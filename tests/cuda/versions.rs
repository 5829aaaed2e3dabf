//! Drivers and compilers of different ages, and the symbols that each exports.

use gpu_conformance::fails;
use gpu_core::ErrorKind::{InvalidImage, Unavailable, Unsupported};
use gpu_core::{CachePreference, Device, Result};
use streamexec_tests::cuda::{Driver, Nvrtc};
use streamexec_tests::{Kernels, Rig, SOURCE, compute, native};

use crate::vendor::install;

#[track_caller]
fn run(driver: Driver, nvrtc: Nvrtc, test: impl FnOnce(&Device, &Rig) -> Result<()>) {
    Rig::run(|folder| install(folder, driver, nvrtc), |rig| test(&rig.backend.open(0)?, rig));
}

// The stand-in complains of a form that is too old or too new, `cuGetProcAddress` among them.
#[test]
fn one_binary_runs_on_drivers_11_8_12_and_13() {
    for version in [(11, 8), (12, 4), (13, 0)] {
        let nvrtc = Nvrtc { version, ..Nvrtc::default() };
        run(Driver { version, ..Driver::default() }, nvrtc, |device, _| {
            compute(device)?;
            device.stream()?.timer()?.stop()?.elapsed()?;
            assert_eq!(
                Kernels::on(device)?.0.kernel("add")?.info().params.as_ref().unwrap().len(),
                4
            );
            device.synchronize()
        });
    }
}

#[test]
fn driver_with_only_the_core_symbols_runs_and_refuses_each_extra_when_it_is_used() {
    run(Driver { core_only: true, ..Driver::default() }, Nvrtc::default(), |device, _| {
        let (stream, module) = (device.stream()?, Kernels::on(device)?.0);
        let add = module.kernel("add")?;
        for (result, symbol) in [
            (stream.callback(|| ()), "cuStreamAddCallback"),
            (stream.timer()?.stop()?.elapsed().map(drop), "cuEventElapsedTime"),
            (device.register(vec![0u8; 1]).map(drop).map_err(Into::into), "cuMemHostRegister"),
            (device.pointer_info(Default::default()).map(drop), "cuPointerGetAttributes"),
            (device.bank_width().map(drop), "cuCtxGetSharedMemConfig"),
            (module.global::<u32>("table").map(drop), "cuModuleGetGlobal"),
            (add.occupancy(32, 0).map(drop), "cuOccupancy"),
            (add.set_cache_preference(CachePreference::L1), "cuFuncSetCacheConfig"),
        ] {
            fails(result, Unsupported, &[symbol, native("libcuda.so.1")]);
        }
        compute(device)
    });
}

#[test]
fn compiler_newer_than_the_driver_gives_a_cubin_that_runs() {
    run(Driver::default(), Nvrtc { version: (12, 9), ..Nvrtc::default() }, |device, _| {
        compute(device)
    });
}

#[test]
fn ptx_that_the_driver_could_not_read_is_an_error_with_both_versions() {
    let driver = Driver { capability: 100, ..Driver::default() };
    run(driver, Nvrtc { version: (12, 9), ..Nvrtc::default() }, |device, _| {
        fails(device.compile(SOURCE), Unavailable, &["12.9", "12.4", "sm_100"]);
        Ok(())
    });
}

#[test]
fn device_newer_than_the_compiler_runs_ptx() {
    run(Driver { capability: 120, ..Driver::default() }, Nvrtc::default(), |device, _| {
        compute(device)
    });
}

#[test]
fn device_older_than_the_compiler_is_an_error_with_the_device_and_the_range() {
    let nvrtc = Nvrtc { architectures: (75, 90), ..Nvrtc::default() };
    run(Driver { capability: 60, ..Driver::default() }, nvrtc, |device, _| {
        fails(device.compile(SOURCE), Unsupported, &["Stand-in 0", "sm_60", "sm_75", "sm_90"]);
        Ok(())
    });
}

#[test]
fn code_for_another_device_is_refused_with_both_targets() {
    run(Driver::default(), Nvrtc::default(), |device, rig| {
        let image = rig.backend.compile(SOURCE, "sm_80", &Default::default())?;
        // SAFETY: it is the compiler's own output.
        fails(unsafe { device.load(&image) }, InvalidImage, &["sm_80", "sm_90"]);
        compute(device)
    });
}

#[test]
fn driver_or_gpu_without_virtual_memory_offers_none() {
    let plain = Driver { virtual_memory: false, ..Driver::default() };
    for driver in [plain, Driver { core_only: true, ..Driver::default() }] {
        Rig::run(
            |folder| install(folder, driver, Nvrtc::default()),
            |rig| {
                let device = rig.backend.open(0)?;
                assert!(device.with_current(|raw| Ok(raw.virtual_memory().is_none()))?);
                streamexec_tests::compute(&device)
            },
        );
    }
}
