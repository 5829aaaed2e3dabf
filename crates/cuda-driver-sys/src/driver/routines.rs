//! The routine list. After changing it, run `cargo xtask bindgen cuda`.

use super::bindings;

gpu_dylib::routines! {
    /// The [driver's routines](https://docs.nvidia.com/cuda/cuda-driver-api/).
    ///
    /// Where a routine has several forms, this has the one that 11.8 exports, which later drivers
    /// keep. Stream routines are the plain forms, not the per-thread `_ptsz` ones.
    ///
    /// ```
    /// use cuda_driver_sys::driver::{self, Driver};
    /// use cuda_driver_sys::gpu_dylib::{Environment, Library};
    ///
    /// let search = driver::search(&Environment::current());
    /// // SAFETY: a library with the driver's name is trusted to be the driver.
    /// match search.find(|file| unsafe { Driver::from_library(Library::open(file)?) }) {
    ///     Ok(driver) => println!("has clusters: {}", driver.cuLaunchKernelEx().is_ok()),
    ///     Err(not_found) => println!("{not_found}"),
    /// }
    /// ```
    pub struct Driver from bindings;
    required {
        cuInit,
        cuDriverGetVersion,
        cuDeviceGetCount,
        cuDeviceGet,
        cuDeviceGetName,
        cuDeviceGetAttribute,
        cuDeviceTotalMem_v2,
        cuDevicePrimaryCtxRetain,
        cuDevicePrimaryCtxRelease_v2,
        cuCtxGetCurrent,
        cuCtxSetCurrent,
        cuCtxPushCurrent_v2,
        cuCtxPopCurrent_v2,
        cuCtxSynchronize,
        cuMemAlloc_v2,
        cuMemFree_v2,
        cuMemGetInfo_v2,
        cuMemHostAlloc,
        cuMemFreeHost,
        cuMemcpyHtoDAsync_v2,
        cuMemcpyDtoHAsync_v2,
        cuMemcpyDtoDAsync_v2,
        cuMemsetD8Async,
        cuMemsetD16Async,
        cuMemsetD32Async,
        cuStreamCreate,
        cuStreamDestroy_v2,
        cuStreamQuery,
        cuStreamSynchronize,
        cuStreamWaitEvent,
        cuEventCreate,
        cuEventDestroy_v2,
        cuEventRecord,
        cuEventQuery,
        cuEventSynchronize,
        cuModuleLoadData,
        cuModuleUnload,
        cuModuleGetFunction,
        cuFuncGetAttribute,
        cuLaunchKernel,
    }
    optional {
        // Descriptions
        cuGetErrorName,
        cuGetErrorString,
        cuDeviceGetPCIBusId,
        cuDeviceGetUuid_v2,
        // Contexts
        cuCtxGetDevice,
        cuCtxGetLimit,
        cuCtxSetLimit,
        cuCtxGetSharedMemConfig,
        cuCtxSetSharedMemConfig,
        cuCtxGetStreamPriorityRange,
        cuDevicePrimaryCtxGetState,
        cuCtxCreate_v2,
        cuCtxDestroy_v2,
        // Memory
        cuMemHostGetDevicePointer_v2,
        cuMemHostRegister_v2,
        cuMemHostUnregister,
        cuMemAllocManaged,
        cuMemGetAddressRange_v2,
        cuPointerGetAttribute,
        cuPointerGetAttributes,
        cuMemcpyAsync,
        cuMemcpy2DAsync_v2,
        cuMemcpyHtoD_v2,
        cuMemcpyDtoH_v2,
        // Virtual memory
        cuMemGetAllocationGranularity,
        cuMemAddressReserve,
        cuMemAddressFree,
        cuMemCreate,
        cuMemRelease,
        cuMemMap,
        cuMemUnmap,
        cuMemSetAccess,
        // Sharing between processes
        cuMemExportToShareableHandle,
        cuMemImportFromShareableHandle,
        cuStreamWaitValue32_v2,
        cuStreamWriteValue32_v2,
        // Pools
        cuMemAllocAsync,
        cuMemFreeAsync,
        cuMemAllocFromPoolAsync,
        cuDeviceGetDefaultMemPool,
        cuMemPoolCreate,
        cuMemPoolDestroy,
        cuMemPoolGetAttribute,
        cuMemPoolSetAttribute,
        cuMemPoolTrimTo,
        // Peers
        cuDeviceCanAccessPeer,
        cuCtxEnablePeerAccess,
        cuCtxDisablePeerAccess,
        cuMemcpyPeerAsync,
        // Streams and events
        cuStreamCreateWithPriority,
        cuStreamGetPriority,
        cuStreamGetCtx,
        cuStreamAddCallback,
        cuLaunchHostFunc,
        cuEventElapsedTime,
        cuEventRecordWithFlags,
        // Modules and kernels
        cuModuleLoadDataEx,
        cuModuleGetGlobal_v2,
        cuFuncSetAttribute,
        cuFuncSetCacheConfig,
        cuFuncGetParamInfo,
        cuFuncLoad,
        cuLinkCreate_v2,
        cuLinkAddData_v2,
        cuLinkComplete,
        cuLinkDestroy,
        cuOccupancyMaxActiveBlocksPerMultiprocessor,
        cuOccupancyMaxPotentialBlockSize,
        cuOccupancyMaxActiveClusters,
        cuLaunchCooperativeKernel,
        cuLaunchKernelEx,
        cuTensorMapEncodeTiled,
        // Capture
        cuStreamBeginCapture_v2,
        cuStreamEndCapture,
        cuStreamIsCapturing,
        cuStreamGetCaptureInfo_v2,
        cuThreadExchangeStreamCaptureMode,
        // Graphs
        cuGraphCreate,
        cuGraphDestroy,
        cuGraphGetNodes,
        cuGraphNodeGetType,
        cuGraphAddDependencies,
        cuGraphAddDependencies_v2,
        cuGraphAddNode_v2,
        cuGraphConditionalHandleCreate,
        cuGraphAddEmptyNode,
        cuGraphAddChildGraphNode,
        cuGraphAddHostNode,
        cuGraphAddKernelNode,
        cuGraphAddMemcpyNode,
        cuGraphAddMemsetNode,
        cuGraphAddEventRecordNode,
        cuGraphAddEventWaitNode,
        cuGraphKernelNodeSetAttribute,
        cuGraphInstantiateWithFlags,
        cuGraphUpload,
        cuGraphLaunch,
        cuGraphExecDestroy,
        cuGraphExecUpdate,
        cuGraphExecChildGraphNodeSetParams,
        cuGraphExecKernelNodeSetParams,
        cuGraphExecMemcpyNodeSetParams,
        cuGraphExecMemsetNodeSetParams,
        cuUserObjectCreate,
        cuGraphRetainUserObject,
    }
    linked if feature = "link";
}
