//! The HIP backend on the stand-ins.

use std::path::Path;

use gpu_core::Result;
use gpu_hip::HipBackend;
use streamexec_tests::hip::{self, Gpu, Runtime};
use streamexec_tests::{Installed, Machine, Rig, Vendor};

pub const VENDOR: Vendor = Vendor {
    install: |folder, Machine { devices, memory, virtual_memory }| {
        let devices = vec![Gpu::default(); devices as usize];
        install(folder, &Runtime { devices, memory, virtual_memory, ..Runtime::default() })
    },
    binding: &["hipGetDevice", "hipSetDevice", "hipThreadExchangeStreamCaptureMode"],
    release_device: None,
    alloc: "hipMalloc",
    free: "hipFree",
    alloc_pinned: "hipHostMalloc",
    launch: "hipModuleLaunchKernel",
    create_event: "hipEventCreateWithFlags",
    record_event: "hipEventRecord",
    wait_event: "hipStreamWaitEvent",
    synchronize_stream: "hipStreamSynchronize",
    synchronize_event: "hipEventSynchronize",
    query_event: "hipEventQuery",
    create_stream: "hipStreamCreateWithPriority",
    free_pinned: "hipHostFree",
    unregister: "hipHostUnregister",
    mapping: ["hipMemAddressReserve", "hipMemCreate", "hipMemMap", "hipMemSetAccess"],
    unmapping: ["hipMemUnmap", "hipMemRelease", "hipMemAddressFree"],
    out_of_memory: hip::OUT_OF_MEMORY,
    shut_down: hip::DEINITIALIZED,
    trapped: hip::LAUNCH_FAILURE,
    unknown: hip::UNKNOWN,
};

pub fn install(folder: &Path, runtime: &Runtime) -> Installed {
    let (runtime, hiprtc) = (runtime.install(folder), runtime.install_hiprtc(folder));
    // SAFETY: both are stand-ins, which keep the contracts.
    let backend = unsafe { HipBackend::from_libraries(&runtime, Some(&hiprtc)) };
    (runtime, Box::new(backend))
}

/// Runs a test on that runtime. See [`Rig::run`].
#[track_caller]
pub fn run(runtime: Runtime, test: impl FnOnce(&Rig) -> Result<()>) {
    Rig::run(|folder| install(folder, &runtime), test);
}
