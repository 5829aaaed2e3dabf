//! What the runtime's result codes mean. Nothing here calls the runtime, so callbacks can use it.

use gpu_backend_kit::ResultCode;
use gpu_core::ErrorKind as Kind;
use hip_sys::runtime::hipError_t as R;

pub(crate) fn explain(code: R) -> ResultCode {
    let (kind, cause, remedy) = fault(code).or_else(|| recoverable(code)).unwrap_or((
        Kind::Other,
        "the runtime reports an error",
        "AMD_LOG_LEVEL=1 prints more",
    ));
    let name = code.name().unwrap_or("an unknown HIP error");
    ResultCode::new(name, code.0, kind).with_cause(cause).with_remedy(remedy)
}

type Row = (Kind, &'static str, &'static str);

/// The sticky errors, after which the device runs nothing more.
fn fault(code: R) -> Option<Row> {
    const KERNEL: &str = "restart the process; rocgdb shows the kernel and the line";
    let (cause, remedy) = match code {
        R::hipErrorIllegalAddress => ("a kernel used an illegal address", KERNEL),
        R::hipErrorLaunchFailure => ("a kernel trapped or failed", KERNEL),
        R::hipErrorAssert => ("an assertion failed in a kernel", KERNEL),
        R::hipErrorLaunchTimeOut => (
            "a kernel ran longer than the watchdog allows",
            "restart the process, and split the work into shorter kernels",
        ),
        R::hipErrorContextIsDestroyed => {
            ("another library has reset the device", "do not call hipDeviceReset while it is open")
        }
        R::hipErrorECCNotCorrectable => (
            "the GPU's memory has an uncorrectable error",
            "restart the process, and check the GPU's health with amd-smi",
        ),
        _ => return None,
    };
    Some((Kind::DeviceFault, cause, remedy))
}

/// The codes that leave the device as it was.
fn recoverable(code: R) -> Option<Row> {
    const REBUILD: &str =
        "compile for this GPU's whole target, with a ROCm no newer than the runtime";
    Some(match code {
        R::hipErrorDeinitialized => (Kind::ShuttingDown, "the runtime is shutting down", ""),
        R::hipErrorNoDevice => (
            Kind::NoDevice,
            "the runtime sees no GPU",
            "if there is one, check rocminfo, HIP_VISIBLE_DEVICES, and access to /dev/kfd and \
             /dev/dri (the groups `render` and `video`)",
        ),
        R::hipErrorNotInitialized | R::hipErrorInsufficientDriver => (
            Kind::Unavailable,
            "the runtime cannot use the amdgpu kernel module",
            "check that rocminfo runs, and that the module is as new as this ROCm asks",
        ),
        R::hipErrorOutOfMemory => (
            Kind::OutOfMemory,
            "out of memory",
            "free some buffers; amd-smi shows what other programs hold",
        ),
        R::hipErrorInvalidValue => (Kind::InvalidArgument, "a value is out of range", ""),
        R::hipErrorHostMemoryAlreadyRegistered => {
            (Kind::InvalidArgument, "part of the memory is pinned already", "")
        }
        R::hipErrorNotFound => (Kind::NotFound, "the module has no such symbol", ""),
        R::hipErrorNoBinaryForGpu => (Kind::InvalidImage, "it is for another GPU", REBUILD),
        R::hipErrorInvalidImage
        | R::hipErrorInvalidKernelFile
        | R::hipErrorInvalidSource
        | R::hipErrorSharedObjectInitFailed
        | R::hipErrorSharedObjectSymbolNotFound => {
            (Kind::InvalidImage, "the runtime does not accept the code", REBUILD)
        }
        R::hipErrorInvalidConfiguration => {
            (Kind::InvalidLaunch, "the grid or the block is too large", "")
        }
        R::hipErrorLaunchOutOfResources => (
            Kind::InvalidLaunch,
            "the block needs more registers or scratch memory than the GPU has",
            "use fewer threads in a block",
        ),
        R::hipErrorCooperativeLaunchTooLarge => (
            Kind::InvalidLaunch,
            "the blocks cannot all run at once",
            "launch no more blocks than the kernel's occupancy times the processors",
        ),
        R::hipErrorNotSupported | R::hipErrorPeerAccessUnsupported => {
            (Kind::Unsupported, "this GPU or system does not support it", "")
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sticky_codes_and_no_others_are_device_faults() {
        let faults = (0..1100).filter(|&code| explain(R(code)).kind == Kind::DeviceFault);
        assert_eq!(faults.collect::<Vec<_>>(), [214, 700, 702, 709, 710, 719]);
    }

    #[test]
    fn code_with_two_names_goes_by_its_present_one() {
        let error = explain(R::hipErrorMemoryAllocation).to_error(&"allocate 8 bytes");
        assert_eq!(error.message(), "cannot allocate 8 bytes: out of memory");
        assert_eq!(error.code().unwrap().name, "hipErrorOutOfMemory");
    }
}
