//! Runtimes of different ages, and the symbols that each exports.

use gpu_conformance::fails;
use gpu_core::CachePreference;
use gpu_core::ErrorKind::{Unavailable, Unsupported};
use gpu_hip::HipDevice;
use streamexec_tests::hip::Runtime;
use streamexec_tests::{Kernels, SOURCE, compute, native};

use crate::vendor::run;

// Each also exports `hipGetDeviceProperties`, and complains if that is called.
#[test]
fn one_binary_runs_on_releases_6_and_7_through_the_r0600_symbol() {
    for version in [(6, 0), (6, 4), (7, 2), (7, 15)] {
        run(Runtime { version, ..Runtime::default() }, |rig| {
            let device = rig.backend.open(0)?;
            assert_eq!(device.with_backend(|gpu: &HipDevice| Ok(gpu.runtime_version()))?, version);
            let info = device.info();
            assert_eq!((&*info.name, &*info.target), ("Stand-in 0", "gfx942:sramecc+:xnack-"));
            assert_eq!((info.processors, info.max_shared_memory), (4, 64 << 10));
            assert_eq!(
                (info.pci_bus_id.as_deref(), info.stream_priorities),
                (Some("0000:c1:00.0"), 2)
            );
            compute(&device)
        });
    }
}

#[test]
fn release_5_is_refused_with_its_file_and_the_remedy_before_any_call() {
    run(Runtime { version: (5, 7), ..Runtime::default() }, |rig| {
        let words =
            [native("libamdhip64.so.5"), "older than ROCm 6", "R0600", "install ROCm 6 or later"];
        fails(rig.backend.open(0), Unavailable, &words);
        let compiled = rig.backend.compile(SOURCE, "gfx942", &Default::default());
        fails(compiled, Unavailable, &[native("libhiprtc.so.5"), "older than ROCm 6"]);
        assert_eq!(rig.driver.calls(), []);
        Ok(())
    });
}

#[test]
fn runtime_with_only_the_core_symbols_runs_and_refuses_each_extra_when_it_is_used() {
    run(Runtime { core_only: true, ..Runtime::default() }, |rig| {
        let device = rig.backend.open(0)?;
        let (stream, module) = (device.stream()?, Kernels::on(&device)?.0);
        let add = module.kernel("add")?;
        for (result, symbol) in [
            (stream.callback(|| ()), "hipStreamAddCallback"),
            (stream.timer()?.stop()?.elapsed().map(drop), "hipEventElapsedTime"),
            (device.register(vec![0u8; 1]).map(drop).map_err(Into::into), "hipHostRegister"),
            (device.pointer_info(Default::default()).map(drop), "hipPointerGetAttributes"),
            (device.bank_width().map(drop), "hipDeviceGetSharedMemConfig"),
            (module.global::<u32>("table").map(drop), "hipModuleGetGlobal"),
            (add.occupancy(64, 0).map(drop), "hipModuleOccupancy"),
            (add.set_cache_preference(CachePreference::L1), "hipFuncSetCacheConfig"),
        ] {
            fails(result, Unsupported, &[symbol, native("libamdhip64.so.7")]);
        }
        assert!(!device.info().cooperative_launch);
        compute(&device)
    });
}

#[test]
fn virtual_memory_is_used_from_release_7_2_where_the_gpu_has_it() {
    for (version, virtual_memory, is_used) in
        [((6, 4), true, false), ((7, 1), true, false), ((7, 2), false, false), ((7, 2), true, true)]
    {
        run(Runtime { version, virtual_memory, ..Runtime::default() }, |rig| {
            let device = rig.backend.open(0)?;
            assert_eq!(device.with_current(|raw| Ok(raw.virtual_memory().is_some()))?, is_used);
            compute(&device)
        });
    }
}
