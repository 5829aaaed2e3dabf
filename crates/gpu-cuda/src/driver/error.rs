//! What the driver's result codes mean. Nothing here calls the driver, so callbacks can use it.

use cuda_driver_sys::driver::CUresult as R;
use gpu_backend_kit::ResultCode;
use gpu_core::ErrorKind as Kind;

pub(crate) fn explain(code: R) -> ResultCode {
    let (kind, cause, remedy) = fault(code)
        .or_else(|| unavailable(code))
        .or_else(|| recoverable(code))
        .unwrap_or((Kind::Other, "the driver reports an error", ""));
    let name = code.name().unwrap_or("an unknown CUDA error");
    ResultCode::new(name, code.0, kind).with_cause(cause).with_remedy(remedy)
}

type Row = (Kind, &'static str, &'static str);

/// The sticky errors, after which the context runs nothing more.
fn fault(code: R) -> Option<Row> {
    const KERNEL: &str = "restart the process; compute-sanitizer shows the kernel and the line";
    const SYSTEM: &str = "restart the process, and check the GPU's health with nvidia-smi";
    let (cause, remedy) = match code {
        R::CUDA_ERROR_ILLEGAL_ADDRESS => ("a kernel used an illegal address", KERNEL),
        R::CUDA_ERROR_MISALIGNED_ADDRESS => ("a kernel used a misaligned address", KERNEL),
        R::CUDA_ERROR_INVALID_ADDRESS_SPACE => ("a kernel used the wrong address space", KERNEL),
        R::CUDA_ERROR_ILLEGAL_INSTRUCTION => ("a kernel ran an illegal instruction", KERNEL),
        R::CUDA_ERROR_INVALID_PC => ("a kernel jumped to an invalid address", KERNEL),
        R::CUDA_ERROR_HARDWARE_STACK_ERROR => ("a kernel overran or corrupted its stack", KERNEL),
        R::CUDA_ERROR_LAUNCH_FAILED => ("a kernel trapped or failed", KERNEL),
        R::CUDA_ERROR_TENSOR_MEMORY_LEAK => ("a kernel ended with tensor memory allocated", KERNEL),
        R::CUDA_ERROR_ASSERT => {
            ("an assertion failed in a kernel", "see standard error, and restart the process")
        }
        R::CUDA_ERROR_LAUNCH_TIMEOUT => (
            "a kernel ran longer than the display's watchdog allows",
            "restart the process, and split the work into shorter kernels",
        ),
        R::CUDA_ERROR_CONTEXT_IS_DESTROYED => {
            ("another library has reset the device", "do not call cudaDeviceReset while it is open")
        }
        R::CUDA_ERROR_ECC_UNCORRECTABLE => ("the GPU's memory has an uncorrectable error", SYSTEM),
        R::CUDA_ERROR_NVLINK_UNCORRECTABLE => ("NVLink has an uncorrectable error", SYSTEM),
        R::CUDA_ERROR_CONTAINED => ("the GPU contained a hardware or peer-access error", SYSTEM),
        R::CUDA_ERROR_EXTERNAL_DEVICE => ("a device that the GPU waited for has failed", SYSTEM),
        R::CUDA_ERROR_MPS_CLIENT_TERMINATED => ("the MPS server has ended this client", SYSTEM),
        _ => return None,
    };
    Some((Kind::DeviceFault, cause, remedy))
}

/// The codes of a driver or device that cannot start.
fn unavailable(code: R) -> Option<Row> {
    let (cause, remedy) = match code {
        R::CUDA_ERROR_STUB_LIBRARY => (
            "it is a stub for linking, not the driver",
            "install the NVIDIA driver, and keep the toolkit's `stubs` folder off the loader's path",
        ),
        R::CUDA_ERROR_NOT_INITIALIZED => (
            "the driver is not initialised",
            "if this process was forked after a GPU call, start it with exec instead",
        ),
        R::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH => (
            "the library and the kernel module are of different versions",
            "reboot after a driver update, or take the other libcuda off the loader's path",
        ),
        R::CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE => (
            "this GPU does not support the forward-compatibility driver",
            "take the toolkit's `compat` folder off the loader's path",
        ),
        R::CUDA_ERROR_SYSTEM_NOT_READY => {
            ("the system is not ready", "check that NVIDIA's fabric manager is running")
        }
        R::CUDA_ERROR_DEVICE_UNAVAILABLE => (
            "the GPU is in exclusive use, or barred from computing",
            "nvidia-smi shows its compute mode and its users",
        ),
        R::CUDA_ERROR_DEVICE_NOT_LICENSED => ("the virtual GPU has no licence", ""),
        R::CUDA_ERROR_JIT_COMPILER_NOT_FOUND | R::CUDA_ERROR_JIT_COMPILATION_DISABLED => {
            ("the driver's PTX compiler is missing or turned off", "load a cubin for this GPU")
        }
        _ => return None,
    };
    Some((Kind::Unavailable, cause, remedy))
}

/// The codes that leave the device usable.
fn recoverable(code: R) -> Option<Row> {
    const REBUILD: &str = "compile for this GPU, with a compiler no newer than the driver";
    Some(match code {
        R::CUDA_ERROR_DEINITIALIZED => (Kind::ShuttingDown, "the driver is shutting down", ""),
        R::CUDA_ERROR_NO_DEVICE => (
            Kind::NoDevice,
            "the driver sees no GPU",
            "if there is one, check nvidia-smi, CUDA_VISIBLE_DEVICES and access to /dev/nvidia*",
        ),
        R::CUDA_ERROR_OUT_OF_MEMORY => (
            Kind::OutOfMemory,
            "out of memory",
            "free some buffers; nvidia-smi shows what other programs hold",
        ),
        R::CUDA_ERROR_INVALID_VALUE => (Kind::InvalidArgument, "a value is out of range", ""),
        R::CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED => {
            (Kind::InvalidArgument, "part of the memory is pinned already", "")
        }
        R::CUDA_ERROR_NOT_FOUND => (Kind::NotFound, "the module has no such symbol", ""),
        R::CUDA_ERROR_INVALID_IMAGE | R::CUDA_ERROR_INVALID_SOURCE => {
            (Kind::InvalidImage, "the driver does not accept the code", REBUILD)
        }
        R::CUDA_ERROR_NO_BINARY_FOR_GPU => (Kind::InvalidImage, "it is for another GPU", REBUILD),
        R::CUDA_ERROR_INVALID_PTX => (Kind::InvalidImage, "the PTX does not compile", REBUILD),
        R::CUDA_ERROR_UNSUPPORTED_PTX_VERSION => (
            Kind::InvalidImage,
            "the PTX is newer than the driver",
            "load a cubin for this GPU, or update the driver",
        ),
        R::CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES => (
            Kind::InvalidLaunch,
            "the block needs more registers than the GPU has",
            "use fewer threads in a block",
        ),
        R::CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE => (
            Kind::InvalidLaunch,
            "the blocks cannot all run at once",
            "launch no more blocks than the kernel's occupancy times the processors",
        ),
        R::CUDA_ERROR_INVALID_CLUSTER_SIZE => (
            Kind::InvalidLaunch,
            "the cluster's size does not suit the grid, the kernel or the GPU",
            "use at most 8 blocks, in sizes that divide the grid's",
        ),
        R::CUDA_ERROR_NOT_SUPPORTED | R::CUDA_ERROR_PEER_ACCESS_UNSUPPORTED => {
            (Kind::Unsupported, "this GPU or system does not support it", "")
        }
        R::CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER => {
            (Kind::Unsupported, "the driver is too old", "update the NVIDIA driver")
        }
        R::CUDA_ERROR_UNKNOWN => (
            Kind::Other,
            "the driver reports an unknown error",
            "check nvidia-smi, and that the nvidia_uvm kernel module is loaded",
        ),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use cuda_driver_sys::driver::cudaError_enum;

    use super::*;

    #[test]
    fn sticky_codes_and_no_others_are_device_faults() {
        let is_fault = |code: &u32| explain(cudaError_enum(*code)).kind == Kind::DeviceFault;
        assert_eq!(
            (0..1000).filter(is_fault).collect::<Vec<_>>(),
            [214, 220, 226, 700, 702, 709, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911]
        );
    }

    #[test]
    fn error_says_what_was_tried_with_the_code_and_a_remedy() {
        let failure = |what, code| explain(code).to_error(what);
        let error = failure(&"allocate 8 bytes", R::CUDA_ERROR_OUT_OF_MEMORY);
        assert_eq!(error.message(), "cannot allocate 8 bytes: out of memory");
        assert_eq!(error.code().unwrap().name, "CUDA_ERROR_OUT_OF_MEMORY");
        assert!(error.remedy().is_some());
        assert_eq!(failure(&"wait", cudaError_enum(4)).kind(), Kind::ShuttingDown);
        assert_eq!(failure(&"wait", cudaError_enum(12345)).code().unwrap().number, 12345);
    }
}
