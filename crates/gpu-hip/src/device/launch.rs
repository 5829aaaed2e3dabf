//! Launching kernels. The plain launch takes no lock and allocates nothing.

use std::ptr::null_mut;

use gpu_backend_kit::describe_launch;
use gpu_core::backend::{RawLaunch, RawStream};
use gpu_core::{Error, ErrorKind, Result};
use hip_sys::runtime::{Runtime, hipError_t};

use super::HipDevice;
use crate::driver::explain;

impl HipDevice {
    /// # Safety
    /// As for `RawDevice::launch`.
    #[inline]
    pub(super) unsafe fn enqueue_kernel(
        &self,
        stream: RawStream,
        launch: &RawLaunch<'_>,
    ) -> Result<()> {
        let RawLaunch { grid: [x, y, z], block: [bx, by, bz], shared_memory: shared, .. } = *launch;
        let (kernel, on) = (launch.kernel.as_ptr(), stream.as_ptr());
        let args = launch.args.as_ptr().cast_mut().cast();
        let code = if launch.options.is_plain() {
            // SAFETY: the caller vouches for the launch, and the runtime only reads the arguments.
            self.context.run(|hip| unsafe {
                (hip.hipModuleLaunchKernel)(
                    kernel,
                    x,
                    y,
                    z,
                    bx,
                    by,
                    bz,
                    shared,
                    on,
                    args,
                    null_mut(),
                )
            })
        } else if let Some(extension) = launch.options.extensions().next() {
            let what = format_args!("on AMD GPUs, the launch option {extension:?}");
            return Err(self.context.on_device(Error::unsupported(what)));
        } else {
            let routine = Runtime::hipModuleLaunchCooperativeKernel;
            let queue = self.driver().optional("a cooperative launch", routine)?;
            // SAFETY: the caller vouches for the launch, and the runtime only reads the arguments.
            self.context.run(|_| unsafe { queue(kernel, x, y, z, bx, by, bz, shared, on, args) })
        };
        // SAFETY: the stream is live.
        (code == hipError_t::hipSuccess)
            .then_some(())
            .ok_or_else(|| unsafe { self.launch_error(stream, launch, code) })
    }

    /// # Safety
    /// The stream is live.
    #[cold]
    #[inline(never)]
    unsafe fn launch_error(
        &self,
        stream: RawStream,
        launch: &RawLaunch<'_>,
        code: hipError_t,
    ) -> Error {
        // SAFETY: the stream is live.
        let query = || self.context.relaxed(|hip| unsafe { (hip.hipStreamQuery)(stream.as_ptr()) });
        let meaning = match code {
            // The code of a kernel's failure is also given to launches that are merely refused.
            hipError_t::hipErrorLaunchFailure
                if explain(query()).kind != ErrorKind::DeviceFault =>
            {
                let cause = "the kernel or the GPU does not allow it";
                explain(code).with_kind(ErrorKind::InvalidLaunch).with_cause(cause).with_remedy("")
            }
            hipError_t::hipErrorInvalidValue => explain(code).with_kind(ErrorKind::InvalidLaunch),
            _ => explain(code),
        };
        self.context.on_device(meaning.to_error(&describe_launch(launch)))
    }
}
