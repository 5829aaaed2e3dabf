//! The peer: PoCL's CPU device.

use std::ptr;

use anyhow::{Context as _, Result, anyhow};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_CPU, Device};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use super::cases::{Case, LEN};

pub(super) struct Pocl {
    pub(super) cores: usize,
    queue: CommandQueue,
    program: Program,
    /// The output, and the two inputs.
    buffers: Vec<Buffer<f32>>,
}

impl Pocl {
    pub(super) fn open(inputs: &[Vec<f32>; 2]) -> Result<Self> {
        let missing = "PoCL is not installed; `cargo xtask pocl` installs it and runs this";
        let platforms = opencl3::platform::get_platforms().context(missing)?;
        let is_pocl = |name: String| name == "Portable Computing Language";
        let platform = platforms.iter().find(|it| it.name().is_ok_and(is_pocl)).context(missing)?;
        let devices = platform.get_devices(CL_DEVICE_TYPE_CPU)?;
        let device = Device::new(*devices.first().context("PoCL has no CPU device")?);
        let context = Context::from_device(&device)?;
        let program =
            Program::create_and_build_from_source(&context, include_str!("kernels.cl"), "");
        let program = program.map_err(|log| anyhow!("kernels.cl does not compile: {log}"))?;
        let queue = CommandQueue::create_default(&context, 0)?;
        // SAFETY: no host memory is given.
        let create =
            |_| unsafe { Buffer::create(&context, CL_MEM_READ_WRITE, LEN, ptr::null_mut()) };
        let buffers = (0..3).map(create).collect::<Result<_, _>>()?;
        let mut pocl =
            Self { cores: device.max_compute_units()? as usize, queue, program, buffers };
        pocl.write(1, &inputs[0])?;
        pocl.write(2, &inputs[1])?;
        Ok(pocl)
    }

    fn write(&mut self, buffer: usize, values: &[f32]) -> Result<()> {
        let buffer = &mut self.buffers[buffer];
        // SAFETY: the call blocks until it has read `values`.
        unsafe { self.queue.enqueue_write_buffer(buffer, CL_BLOCKING, 0, values, &[]) }?;
        Ok(())
    }

    pub(super) fn kernel(&self, case: &Case) -> Result<Kernel> {
        Ok(Kernel::create(&self.program, case.kernel)?)
    }

    /// Runs a kernel, and waits for it.
    pub(super) fn run(&self, kernel: &Kernel, case: &Case) -> Result<()> {
        let global = [0, 1].map(|axis| case.blocks[axis] * case.threads[axis]);
        let mut launch = ExecuteKernel::new(kernel);
        // SAFETY: every kernel takes these arguments, and stays within `LEN` elements of each buffer.
        unsafe {
            self.buffers.iter().for_each(|buffer| _ = launch.set_arg(buffer));
            launch.set_arg(&(case.n as i32)).set_global_work_sizes(&global);
            launch.set_local_work_sizes(&case.threads).enqueue_nd_range(&self.queue)?;
        }
        Ok(self.queue.finish()?)
    }

    /// What a kernel leaves in an output of zeros.
    pub(super) fn result(&mut self, kernel: &Kernel, case: &Case) -> Result<Vec<f32>> {
        let mut out = vec![0.0; LEN];
        self.write(0, &out)?;
        self.run(kernel, case)?;
        // SAFETY: the call blocks until it has written `out`.
        unsafe { self.queue.enqueue_read_buffer(&self.buffers[0], CL_BLOCKING, 0, &mut out, &[]) }?;
        Ok(out)
    }
}
