//! Launching kernels. The plain launch takes no lock and allocates nothing.

use std::any::Any;
use std::ptr::null_mut;

use cuda_driver_sys::driver::{
    self as sys, CUfunction_attribute, CUlaunchAttribute, CUlaunchAttributeID, CUlaunchConfig,
    CUresult,
};
use gpu_backend_kit::describe_launch;
use gpu_core::backend::{RawLaunch, RawStream};
use gpu_core::{Error, ErrorKind, Result};

use super::CudaDevice;
use crate::driver::explain;
use crate::{Cluster, DependentLaunch};

/// The most blocks in a cluster that every GPU with clusters allows.
const PORTABLE_CLUSTER: u64 = 8;

impl CudaDevice {
    /// # Safety
    /// As for `RawDevice::launch`.
    #[inline]
    pub(super) unsafe fn enqueue_kernel(
        &self,
        stream: RawStream,
        launch: &RawLaunch<'_>,
    ) -> Result<()> {
        if !launch.options.is_plain() {
            // SAFETY: the arguments match the kernel, and all that it touches outlives it.
            return unsafe { self.enqueue_with_options(stream, launch) };
        }
        if launch.waits_at_start && self.has_dependent_launch {
            // SAFETY: as above, and the kernel waits for earlier work before it touches memory.
            return unsafe { self.enqueue_with_attributes(stream, launch, &mut [dependent()]) };
        }
        let (kernel, stream) = (launch.kernel.as_ptr(), stream.as_ptr());
        let ([x, y, z], [bx, by, bz], shared) = (launch.grid, launch.block, launch.shared_memory);
        let args = launch.args.as_ptr().cast_mut().cast();
        // SAFETY: the caller vouches for the launch, and the driver only reads the arguments.
        let code = self.context.run(|cu| unsafe {
            (cu.cuLaunchKernel)(kernel, x, y, z, bx, by, bz, shared, stream, args, null_mut())
        });
        self.check_launch(launch, code)
    }

    #[inline(never)]
    unsafe fn enqueue_with_options(&self, stream: RawStream, launch: &RawLaunch<'_>) -> Result<()> {
        if launch.options.extensions().len() > 0 {
            // SAFETY: the arguments match the kernel, and all that it touches outlives it.
            return unsafe {
                let mut attributes = self.attributes(launch)?;
                attributes.extend(self.is_dependent(launch).then(dependent));
                self.enqueue_with_attributes(stream, launch, &mut attributes)
            };
        }

        let feature = "a cooperative launch";
        let queue = self.driver().optional(feature, sys::Driver::cuLaunchCooperativeKernel)?;
        let ([x, y, z], [bx, by, bz], shared) = (launch.grid, launch.block, launch.shared_memory);
        let args = launch.args.as_ptr().cast_mut().cast();
        // SAFETY: the caller vouches for the launch, and the driver only reads the arguments.
        let code = self.context.run(|_| unsafe {
            queue(launch.kernel.as_ptr(), x, y, z, bx, by, bz, shared, stream.as_ptr(), args)
        });
        self.check_launch(launch, code)
    }

    /// Whether the kernel may start before the previous one has ended.
    pub(super) fn is_dependent(&self, launch: &RawLaunch<'_>) -> bool {
        let choices = launch.options.extensions().filter_map(|it| (it as &dyn Any).downcast_ref());
        let is_automatic = launch.waits_at_start && !launch.options.is_cooperative();
        self.has_dependent_launch
            && choices
                .last()
                .map_or(is_automatic, |&it: &DependentLaunch| it == DependentLaunch::Always)
    }

    /// A launch's options as the driver takes them, other than dependent launch.
    ///
    /// # Safety
    /// The kernel is live.
    pub(super) unsafe fn attributes(
        &self,
        launch: &RawLaunch<'_>,
    ) -> Result<Vec<CUlaunchAttribute>> {
        let mut attributes = Vec::new();
        for extension in
            launch.options.extensions().filter(|&it| !(it as &dyn Any).is::<DependentLaunch>())
        {
            let cluster = (extension as &dyn Any).downcast_ref::<Cluster>().ok_or_else(|| {
                Error::unsupported(format_args!("on NVIDIA GPUs, the launch option {extension:?}"))
            })?;
            // SAFETY: the kernel is live.
            attributes = vec![unsafe { self.cluster(launch, cluster.blocks) }?];
        }
        if launch.options.is_cooperative() {
            let id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
            let mut attribute = CUlaunchAttribute { id, ..Default::default() };
            attribute.value.cooperative = 1;
            attributes.push(attribute);
        }
        Ok(attributes)
    }

    unsafe fn cluster(
        &self,
        launch: &RawLaunch<'_>,
        blocks: [u32; 3],
    ) -> Result<CUlaunchAttribute> {
        self.require_sm_90("a cluster launch")?;
        if launch.grid.iter().zip(blocks).any(|(grid, size)| grid.checked_rem(size) != Some(0)) {
            let message =
                format!("clusters of {blocks:?} do not divide the grid {:?}", launch.grid);
            return Err(self.context.on_device(Error::new(ErrorKind::InvalidLaunch, message)));
        }
        let kernel = launch.kernel.as_ptr();
        if blocks.iter().map(|&size| u64::from(size)).fold(1, u64::saturating_mul)
            > PORTABLE_CLUSTER
        {
            let set = self.driver().optional("a large cluster", sys::Driver::cuFuncSetAttribute)?;
            let allowed = CUfunction_attribute::CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED;
            // SAFETY: the kernel is live.
            self.context.call("allow a large cluster", |_| unsafe { set(kernel, allowed, 1) })?;
        }

        let (id, [x, y, z]) = (CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, blocks);
        let mut attribute = CUlaunchAttribute { id, ..Default::default() };
        attribute.value.clusterDim = sys::CUlaunchAttributeValue_union__bindgen_ty_1 { x, y, z };
        Ok(attribute)
    }

    #[inline]
    unsafe fn enqueue_with_attributes(
        &self,
        stream: RawStream,
        launch: &RawLaunch<'_>,
        attributes: &mut [CUlaunchAttribute],
    ) -> Result<()> {
        let queue = self.driver().optional("a launch option", sys::Driver::cuLaunchKernelEx)?;
        let kernel = launch.kernel.as_ptr();
        let mut config = CUlaunchConfig {
            sharedMemBytes: launch.shared_memory,
            hStream: stream.as_ptr(),
            attrs: attributes.as_mut_ptr(),
            numAttrs: attributes.len() as u32,
            ..Default::default()
        };
        [config.gridDimX, config.gridDimY, config.gridDimZ] = launch.grid;
        [config.blockDimX, config.blockDimY, config.blockDimZ] = launch.block;
        let args = launch.args.as_ptr().cast_mut().cast();
        // SAFETY: the caller vouches for the launch, and the attributes outlive the call.
        let code = self.context.run(|_| unsafe { queue(&config, kernel, args, null_mut()) });
        self.check_launch(launch, code)
    }

    #[inline]
    fn check_launch(&self, launch: &RawLaunch<'_>, code: CUresult) -> Result<()> {
        if code == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(self.launch_error(launch, code)) }
    }

    #[cold]
    #[inline(never)]
    fn launch_error(&self, launch: &RawLaunch<'_>, code: CUresult) -> Error {
        let what = describe_launch(launch);
        if code == CUresult::CUDA_ERROR_INVALID_VALUE {
            let meaning = explain(code).with_kind(ErrorKind::InvalidLaunch);
            return self.context.on_device(meaning.to_error(&what));
        }
        self.context.error(&what, code)
    }
}

#[inline]
fn dependent() -> CUlaunchAttribute {
    let id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    let mut attribute = CUlaunchAttribute { id, ..Default::default() };
    attribute.value.programmaticStreamSerializationAllowed = 1;
    attribute
}
