//! The CUDA backend on the stand-ins.

use std::path::Path;

use gpu_cuda::CudaBackend;
use streamexec_tests::cuda::{self, Driver, Nvrtc};
use streamexec_tests::{Installed, Machine, Vendor};

pub const VENDOR: Vendor = Vendor {
    install: |folder, Machine { devices, memory, virtual_memory }| {
        install(
            folder,
            Driver { devices, memory, virtual_memory, ..Driver::default() },
            Nvrtc::default(),
        )
    },
    binding: &[
        "cuCtxGetCurrent",
        "cuCtxSetCurrent",
        "cuCtxPushCurrent_v2",
        "cuCtxPopCurrent_v2",
        "cuThreadExchangeStreamCaptureMode",
    ],
    release_device: Some("cuDevicePrimaryCtxRelease_v2"),
    alloc: "cuMemAlloc_v2",
    free: "cuMemFree_v2",
    alloc_pinned: "cuMemHostAlloc",
    launch: "cuLaunchKernel",
    create_event: "cuEventCreate",
    record_event: "cuEventRecord",
    wait_event: "cuStreamWaitEvent",
    synchronize_stream: "cuStreamSynchronize",
    synchronize_event: "cuEventSynchronize",
    query_event: "cuEventQuery",
    create_stream: "cuStreamCreateWithPriority",
    free_pinned: "cuMemFreeHost",
    unregister: "cuMemHostUnregister",
    mapping: ["cuMemAddressReserve", "cuMemCreate", "cuMemMap", "cuMemSetAccess"],
    unmapping: ["cuMemUnmap", "cuMemRelease", "cuMemAddressFree"],
    out_of_memory: cuda::OUT_OF_MEMORY,
    shut_down: cuda::DEINITIALIZED,
    trapped: cuda::LAUNCH_FAILED,
    unknown: cuda::UNKNOWN,
};

pub fn install(folder: &Path, driver: Driver, nvrtc: Nvrtc) -> Installed {
    let (driver, nvrtc) = (driver.install(folder), nvrtc.install(folder));
    // SAFETY: both are stand-ins, which keep the contracts and are never really unloaded.
    let backend = unsafe { CudaBackend::from_libraries(&driver, Some(&nvrtc)) };
    (driver, Box::new(backend))
}
