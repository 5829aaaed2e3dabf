//! Launches.

use std::ffi::c_void;

use streamexec::cuda::Cluster;
use streamexec::{Error, ErrorKind, Kernel, LaunchOptions, Result, Stream};

use super::report;
use super::stream::stream_of;
use crate::values::{grid, invalid, object};

type Params = *const *const c_void;

struct Launch {
    kernel: *const Kernel,
    blocks: [isize; 3],
    threads: [isize; 3],
    shared_memory: i32,
    stream: *mut Stream,
    params: Params,
    extra: Params,
}

impl Launch {
    /// # Safety
    /// `kernel` and `stream` are null or live handles. `params` has a valid pointer for each of the
    /// kernel's parameters, and the kernel stays within its memory for those arguments.
    #[inline]
    unsafe fn queue(self, options: &LaunchOptions, param_count: Option<usize>) -> Result<()> {
        // SAFETY: the caller guarantees that both handles are null or live.
        let (kernel, stream) = unsafe { (object(self.kernel, "kernel")?, stream_of(self.stream)?) };
        if !self.extra.is_null() {
            return Err(Error::unsupported("passing arguments through `extra`"));
        }
        let counts = kernel.info().params.as_ref().map(Vec::len).zip(param_count);
        if let Some((takes, given)) = counts.filter(|(takes, given)| takes != given) {
            let name = kernel.name();
            let message = format!("kernel `{name}` takes {takes} arguments, and got {given}");
            return Err(Error::new(ErrorKind::InvalidLaunch, message));
        }
        let shared_memory = usize::try_from(self.shared_memory)
            .map_err(|_| invalid("the size of shared memory is negative"))?;
        let grid = grid(self.blocks, self.threads)?.shared_memory(shared_memory);
        // SAFETY: the caller guarantees that `params` matches the kernel, and that the launch is
        // sound.
        unsafe { stream.launch_raw(kernel, grid, options, self.params) }
    }
}

/// Queues a kernel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuLaunchKernel(
    kernel: *const Kernel,
    grid_x: isize,
    grid_y: isize,
    grid_z: isize,
    block_x: isize,
    block_y: isize,
    block_z: isize,
    shared_memory: i32,
    stream: *mut Stream,
    params: Params,
    extra: Params,
    param_count: usize,
) {
    let (blocks, threads) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
    let launch = Launch { kernel, blocks, threads, shared_memory, stream, params, extra };
    // SAFETY: the C caller passes live handles, and arguments that suit the kernel.
    report("mgpuLaunchKernel", || unsafe {
        launch.queue(&LaunchOptions::new(), Some(param_count))
    });
}

/// Queues a kernel in clusters of blocks, on NVIDIA. Generated code passes no count of parameters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuLaunchClusterKernel(
    kernel: *const Kernel,
    cluster_x: isize,
    cluster_y: isize,
    cluster_z: isize,
    grid_x: isize,
    grid_y: isize,
    grid_z: isize,
    block_x: isize,
    block_y: isize,
    block_z: isize,
    shared_memory: i32,
    stream: *mut Stream,
    params: Params,
    extra: Params,
) {
    let (blocks, threads) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
    let launch = Launch { kernel, blocks, threads, shared_memory, stream, params, extra };
    report("mgpuLaunchClusterKernel", || {
        let sizes = [cluster_x, cluster_y, cluster_z];
        let [Ok(x @ 1..), Ok(y @ 1..), Ok(z @ 1..)] = sizes.map(u32::try_from) else {
            return Err(invalid(format!("{sizes:?} is not the size of a cluster")));
        };
        // SAFETY: the C caller passes live handles, and arguments that suit the kernel.
        unsafe { launch.queue(&LaunchOptions::new().with(Cluster::new([x, y, z])), None) }
    });
}
