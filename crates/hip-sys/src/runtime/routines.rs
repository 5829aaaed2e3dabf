//! The routine list. After changing it, run `cargo xtask bindgen hip`.

use super::bindings;

gpu_dylib::routines! {
    /// The [runtime's routines](https://rocm.docs.amd.com/projects/HIP/en/latest/).
    ///
    /// It has only routines whose prototypes and structs are the same in releases 6 and 7. The
    /// header's `hipGetDeviceProperties` is `hipGetDevicePropertiesR0600` here: the symbol of the
    /// plain name fills release 5's struct. Stream routines are not the per-thread `_spt` forms.
    ///
    /// The [crate's example](crate) loads this table and calls it.
    pub struct Runtime from bindings;
    required {
        hipInit,
        hipRuntimeGetVersion,
        hipGetDeviceCount,
        hipGetDevice,
        hipSetDevice,
        hipGetDevicePropertiesR0600,
        hipDeviceGetAttribute,
        hipDeviceSynchronize,
        hipMalloc,
        hipFree,
        hipMemGetInfo,
        hipHostMalloc,
        hipHostFree,
        hipMemcpyHtoDAsync,
        hipMemcpyDtoHAsync,
        hipMemcpyDtoDAsync,
        hipMemsetD8Async,
        hipMemsetD16Async,
        hipMemsetD32Async,
        hipStreamCreateWithFlags,
        hipStreamDestroy,
        hipStreamQuery,
        hipStreamSynchronize,
        hipStreamWaitEvent,
        hipEventCreateWithFlags,
        hipEventDestroy,
        hipEventRecord,
        hipEventQuery,
        hipEventSynchronize,
        hipModuleLoadData,
        hipModuleUnload,
        hipModuleGetFunction,
        hipFuncGetAttribute,
        hipModuleLaunchKernel,
    }
    optional {
        // Descriptions
        hipGetErrorName,
        hipGetErrorString,
        hipGetLastError,
        hipDriverGetVersion,
        hipDeviceGet,
        hipDeviceGetName,
        hipDeviceGetPCIBusId,
        hipDeviceGetUuid,
        hipDeviceTotalMem,
        // Device settings
        hipDeviceGetLimit,
        hipDeviceSetLimit,
        hipDeviceGetSharedMemConfig,
        hipDeviceSetSharedMemConfig,
        hipDeviceGetStreamPriorityRange,
        // Memory
        hipHostGetDevicePointer,
        hipHostRegister,
        hipHostUnregister,
        hipMallocManaged,
        hipMemGetAddressRange,
        hipPointerGetAttributes,
        hipMemcpyAsync,
        hipMemcpy2DAsync,
        hipMemcpyHtoD,
        hipMemcpyDtoH,
        hipMemcpyDtoD,
        hipMemset,
        hipMemsetAsync,
        hipMemsetD8,
        hipMemsetD16,
        hipMemsetD32,
        // Pools
        hipMallocAsync,
        hipFreeAsync,
        hipMallocFromPoolAsync,
        hipDeviceGetDefaultMemPool,
        hipMemPoolCreate,
        hipMemPoolDestroy,
        hipMemPoolGetAttribute,
        hipMemPoolSetAttribute,
        hipMemPoolTrimTo,
        // Peers
        hipDeviceCanAccessPeer,
        hipDeviceEnablePeerAccess,
        hipDeviceDisablePeerAccess,
        hipMemcpyPeerAsync,
        // Streams and events
        hipStreamCreateWithPriority,
        hipStreamGetPriority,
        hipStreamGetDevice,
        hipStreamAddCallback,
        hipLaunchHostFunc,
        hipEventElapsedTime,
        // Modules and kernels
        hipModuleGetGlobal,
        hipFuncSetCacheConfig,
        hipModuleOccupancyMaxActiveBlocksPerMultiprocessor,
        hipModuleOccupancyMaxPotentialBlockSize,
        hipModuleLaunchCooperativeKernel,
        // Capture
        hipStreamBeginCapture,
        hipStreamEndCapture,
        hipStreamIsCapturing,
        hipThreadExchangeStreamCaptureMode,
        // Graphs
        hipGraphCreate,
        hipGraphDestroy,
        hipGraphGetNodes,
        hipGraphNodeGetType,
        hipGraphAddDependencies,
        hipGraphAddEmptyNode,
        hipGraphAddChildGraphNode,
        hipGraphAddHostNode,
        hipGraphAddKernelNode,
        hipGraphAddMemcpyNode1D,
        hipGraphAddMemsetNode,
        hipGraphAddEventRecordNode,
        hipGraphAddEventWaitNode,
        hipGraphInstantiateWithFlags,
        hipGraphUpload,
        hipGraphLaunch,
        hipGraphExecDestroy,
        hipGraphExecUpdate,
        hipGraphExecKernelNodeSetParams,
        hipGraphExecMemcpyNodeSetParams1D,
        hipGraphExecMemsetNodeSetParams,
    }
    linked if feature = "link";
}
