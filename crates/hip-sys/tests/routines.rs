//! The routines that the table promises to hold.

use hip_sys::runtime::Runtime;

/// What a runtime under an ML compiler calls, by the names in the header.
const PROMISED: &str = "\
    hipDeviceCanAccessPeer hipDeviceEnablePeerAccess hipDeviceGet hipDeviceGetAttribute
    hipDeviceGetName hipDeviceGetPCIBusId hipDeviceGetSharedMemConfig
    hipDeviceSetSharedMemConfig hipDeviceSynchronize hipDeviceTotalMem hipDriverGetVersion
    hipEventCreateWithFlags hipEventDestroy hipEventElapsedTime hipEventQuery hipEventRecord
    hipEventSynchronize hipFree hipFuncSetCacheConfig hipGetDevice hipGetDeviceCount
    hipGetDeviceProperties hipHostFree hipHostMalloc hipHostRegister hipHostUnregister hipInit
    hipMalloc hipMemGetAddressRange hipMemGetInfo hipMemcpyDtoD hipMemcpyDtoDAsync hipMemcpyDtoH
    hipMemcpyDtoHAsync hipMemcpyHtoD hipMemcpyHtoDAsync hipMemset hipMemsetAsync hipMemsetD16
    hipMemsetD16Async hipMemsetD32 hipMemsetD32Async hipMemsetD8 hipMemsetD8Async
    hipModuleGetFunction hipModuleGetGlobal hipModuleLaunchKernel hipModuleLoadData
    hipModuleUnload hipPointerGetAttributes hipSetDevice hipStreamAddCallback
    hipStreamCreateWithFlags hipStreamCreateWithPriority hipStreamDestroy hipStreamQuery
    hipStreamSynchronize hipStreamWaitEvent";

#[test]
fn table_holds_all_58_promised_routines() {
    let listed = [Runtime::REQUIRED, Runtime::OPTIONAL].concat();
    let symbols = PROMISED.split_whitespace().map(|name| match name {
        "hipGetDeviceProperties" => "hipGetDevicePropertiesR0600",
        _ => name,
    });
    let (held, lacking): (Vec<_>, Vec<_>) = symbols.partition(|symbol| listed.contains(symbol));
    assert_eq!((held.len(), lacking), (58, vec![]));
}
