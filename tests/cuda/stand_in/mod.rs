//! The stand-in's own behaviour, on which the other tests rest. The engine is the same for both
//! vendors, so it is tested here alone.

mod capture;
mod faults;
mod misuse;
mod stalls;

use std::ffi::CStr;

use streamexec_tests::Bare;
use streamexec_tests::cuda::Driver;

/// A driver with two devices, of which the first is current.
fn start() -> Bare {
    let bare = Bare::new(|folder| Driver { devices: 2, ..Driver::default() }.install(folder));
    bare.ok("cuInit", &[0]);
    bare.use_device(0);
    bare
}

fn address<T: ?Sized>(value: &T) -> usize {
    std::ptr::from_ref(value).expose_provenance()
}

/// The calls that many tests make.
trait Cuda {
    fn use_device(&self, ordinal: usize);
    fn stream(&self) -> usize;
    fn event(&self) -> usize;
    fn memory(&self) -> usize;
    fn module(&self) -> usize;
    /// Launches `stall`, for which the number is the gate, or `trap`.
    fn launch(&self, module: usize, kernel: &CStr, stream: usize, number: u32);
    /// Waits for the stream, and reads a byte of device memory.
    fn read(&self, memory: usize, stream: usize) -> u8;
    /// Runs `body` on a new thread with the first device current.
    fn on_another_thread<T: Send>(&self, body: impl FnOnce() -> T + Send) -> T;
}

impl Cuda for Bare {
    fn use_device(&self, ordinal: usize) {
        self.ok("cuCtxSetCurrent", &[self.make("cuDevicePrimaryCtxRetain", &[ordinal])]);
    }

    fn stream(&self) -> usize {
        self.make("cuStreamCreate", &[1])
    }

    fn event(&self) -> usize {
        self.make("cuEventCreate", &[2])
    }

    fn memory(&self) -> usize {
        self.make("cuMemAlloc_v2", &[64])
    }

    fn module(&self) -> usize {
        self.make("cuModuleLoadData", &[address(c".version 7.0 .target sm_52")])
    }

    fn launch(&self, module: usize, kernel: &CStr, stream: usize, number: u32) {
        let kernel = self.make("cuModuleGetFunction", &[module, address(kernel)]);
        let args = [address(&number)];
        self.ok("cuLaunchKernel", &[kernel, 1, 1, 1, 1, 1, 1, 0, stream, address(&args)]);
    }

    fn read(&self, memory: usize, stream: usize) -> u8 {
        let mut byte = 0;
        self.ok("cuMemcpyDtoHAsync_v2", &[(&raw mut byte).expose_provenance(), memory, 1, stream]);
        self.ok("cuStreamSynchronize", &[stream]);
        byte
    }

    fn on_another_thread<T: Send>(&self, body: impl FnOnce() -> T + Send) -> T {
        let with_device = || {
            self.use_device(0);
            body()
        };
        std::thread::scope(|scope| scope.spawn(with_device).join().unwrap())
    }
}
