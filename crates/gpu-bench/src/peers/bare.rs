//! The driver, called as a C program would. Its context is bound once, to the calling thread.

use std::cell::RefCell;
use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use anyhow::{Result, ensure};
use cuda_driver_sys::driver::{
    self, CUcontext, CUdeviceptr, CUevent, CUevent_flags, CUfunction, CUmodule, CUresult, CUstream,
    CUstream_flags, Driver,
};
use gpu_dylib::{Environment, Library};

type Release = Box<dyn FnOnce(&Driver) -> CUresult>;

/// What it makes lasts until it is dropped.
pub(crate) struct Bare {
    pub(crate) cu: Driver,
    pub(crate) context: CUcontext,
    module: CUmodule,
    releases: RefCell<Vec<Release>>,
}

#[inline]
pub(crate) fn check(code: CUresult) -> Result<()> {
    ensure!(code == CUresult::CUDA_SUCCESS, "the bare driver failed: {code:?}");
    Ok(())
}

/// # Safety
/// The handles are of the thread's context, and running the kernel on these buffers is sound.
#[inline]
pub(crate) unsafe fn launch_on<const N: usize>(
    cu: &Driver,
    stream: CUstream,
    kernel: CUfunction,
    [blocks, threads]: [u32; 2],
    mut buffers: [CUdeviceptr; N],
) -> Result<()> {
    let mut args = buffers.each_mut().map(|buffer| std::ptr::from_mut(buffer).cast::<c_void>());
    let (launch, args) = (cu.cuLaunchKernel, args.as_mut_ptr());
    // SAFETY: the caller vouches for the handles and the kernel, and there is a pointer to each value.
    check(unsafe { launch(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, args, null_mut()) })
}

impl Bare {
    /// `cubin` is a compiler's output.
    pub(super) fn open(cubin: &[u8]) -> Result<Self> {
        let search = driver::search(&Environment::current());
        // SAFETY: whatever has the driver's name is trusted to be the driver.
        let cu = search.find(|file| unsafe { Driver::from_library(Library::open(file)?) })?;
        let (mut device, mut context, mut module) = (0, null_mut(), null_mut());
        // SAFETY: each call writes one value, and takes only what an earlier one wrote.
        unsafe {
            check((cu.cuInit)(0))?;
            check((cu.cuDeviceGet)(&mut device, 0))?;
            check((cu.cuDevicePrimaryCtxRetain)(&mut context, device))?;
            check((cu.cuCtxSetCurrent)(context))?;
            check((cu.cuModuleLoadData)(&mut module, cubin.as_ptr().cast()))?;
        }
        Ok(Self { cu, context, module, releases: RefCell::default() })
    }

    pub(crate) fn kernel(&self, name: &CStr) -> Result<CUfunction> {
        let mut kernel = null_mut();
        // SAFETY: the module is loaded, and the call writes one handle.
        check(unsafe { (self.cu.cuModuleGetFunction)(&mut kernel, self.module, name.as_ptr()) })?;
        Ok(kernel)
    }

    pub(crate) fn stream(&self) -> Result<CUstream> {
        let (mut stream, flags) = (null_mut(), CUstream_flags::CU_STREAM_NON_BLOCKING.0);
        // SAFETY: it writes one handle, which is destroyed once.
        unsafe {
            check((self.cu.cuStreamCreate)(&mut stream, flags))?;
            self.later(move |cu| (cu.cuStreamDestroy_v2)(stream));
        }
        Ok(stream)
    }

    pub(crate) fn event(&self) -> Result<CUevent> {
        let (mut event, flags) = (null_mut(), CUevent_flags::CU_EVENT_DISABLE_TIMING.0);
        // SAFETY: it writes one handle, which is destroyed once.
        unsafe {
            check((self.cu.cuEventCreate)(&mut event, flags))?;
            self.later(move |cu| (cu.cuEventDestroy_v2)(event));
        }
        Ok(event)
    }

    pub(crate) fn alloc(&self, bytes: usize) -> Result<CUdeviceptr> {
        let mut memory = 0;
        // SAFETY: it writes one address, which is freed once.
        unsafe {
            check((self.cu.cuMemAlloc_v2)(&mut memory, bytes))?;
            self.later(move |cu| (cu.cuMemFree_v2)(memory));
        }
        Ok(memory)
    }

    pub(crate) fn alloc_pinned(&self, bytes: usize) -> Result<*mut c_void> {
        let mut memory = null_mut();
        // SAFETY: it writes one address, which is freed once.
        unsafe {
            check((self.cu.cuMemHostAlloc)(&mut memory, bytes, 0))?;
            self.later(move |cu| (cu.cuMemFreeHost)(memory));
        }
        Ok(memory)
    }

    /// # Safety
    /// The handles are this value's, and running the kernel on these buffers is sound.
    #[inline]
    pub(crate) unsafe fn launch<const N: usize>(
        &self,
        stream: CUstream,
        kernel: CUfunction,
        shape: [u32; 2],
        buffers: [CUdeviceptr; N],
    ) -> Result<()> {
        // SAFETY: the caller vouches for the handles and the kernel.
        unsafe { launch_on(&self.cu, stream, kernel, shape, buffers) }
    }

    /// # Safety
    /// The stream is this value's.
    pub(crate) unsafe fn synchronize(&self, stream: CUstream) -> Result<()> {
        // SAFETY: the caller passes a live stream of this context.
        check(unsafe { (self.cu.cuStreamSynchronize)(stream) })
    }

    fn later(&self, release: impl FnOnce(&Driver) -> CUresult + 'static) {
        self.releases.borrow_mut().push(Box::new(release));
    }
}

impl Drop for Bare {
    fn drop(&mut self) {
        // SAFETY: after the wait nothing uses the module.
        unsafe {
            (self.cu.cuCtxSynchronize)();
            (self.cu.cuModuleUnload)(self.module);
        }
        for release in self.releases.take() {
            release(&self.cu);
        }
    }
}
