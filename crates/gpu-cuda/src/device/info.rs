//! A GPU's identity and limits.

use std::ffi::{CStr, c_char, c_int};

use cuda_driver_sys::driver::{CUdevice, CUdevice_attribute as A, CUresult};
use gpu_core::{Attribute, DeviceInfo, Error, Result};

use crate::NAME;
use crate::driver::{Context, Driver};

/// Describes a GPU without making a context on it.
pub(crate) fn describe(driver: &Driver, device: CUdevice, ordinal: usize) -> Result<DeviceInfo> {
    let table = &driver.table;
    let get = |attribute| driver.attribute(device, attribute);
    let get3 = |x, y, z| -> Result<_> { Ok([get(x)?, get(y)?, get(z)?]) };

    // SAFETY: it writes at most `len` bytes.
    let (code, name) = text(|to, len| unsafe { (table.cuDeviceGetName)(to, len, device) });
    driver.check("read a GPU's name", code)?;
    let mut info = DeviceInfo::new(NAME, ordinal, name);

    let (major, minor) = capability(driver, device)?;
    info.target = format!("sm_{major}{minor}");
    info.pci_bus_id = table.cuDeviceGetPCIBusId().ok().and_then(|bus_id| {
        // SAFETY: it writes at most `len` bytes.
        let (code, id) = text(|to, len| unsafe { bus_id(to, len, device) });
        (code == CUresult::CUDA_SUCCESS).then(|| id.to_ascii_lowercase())
    });
    let mut total = 0;
    // SAFETY: it writes one size.
    let code = unsafe { (table.cuDeviceTotalMem_v2)(&mut total, device) };
    driver.check("read a GPU's size", code)?;
    info.total_memory = total as u64;

    info.processors = get(A::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
    info.warp_size = get(A::CU_DEVICE_ATTRIBUTE_WARP_SIZE)?;
    info.max_block_threads = get(A::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
    info.max_block = get3(
        A::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
        A::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y,
        A::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z,
    )?;
    info.max_grid = get3(
        A::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X,
        A::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y,
        A::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z,
    )?;
    info.max_shared_memory = get(A::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?;
    if table.cuFuncSetAttribute().is_ok() {
        let opt_in = get(A::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        info.max_shared_memory = info.max_shared_memory.max(opt_in);
    }
    let has = |attribute| get(attribute).is_ok_and(|value| value != 0);
    info.cooperative_launch =
        table.cuLaunchCooperativeKernel().is_ok() && has(A::CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH);
    // Only a context tells how many there are. Until the GPU is opened, this is a lower bound.
    if table.cuStreamCreateWithPriority().is_ok()
        && has(A::CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED)
    {
        info.stream_priorities = 2;
    }
    Ok(info)
}

pub(super) fn capability(driver: &Driver, device: CUdevice) -> Result<(u32, u32)> {
    let major = driver.attribute(device, A::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    Ok((major, driver.attribute(device, A::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?))
}

/// The driver's number for the least stream priority, and how many priorities there are.
pub(super) fn priorities(context: &Context) -> Result<(i32, u32)> {
    let table = &context.driver.table;
    let (Ok(range), Ok(_)) =
        (table.cuCtxGetStreamPriorityRange(), table.cuStreamCreateWithPriority())
    else {
        return Ok((0, 1));
    };
    let (mut least, mut greatest) = (0, 0);
    // SAFETY: it writes two integers.
    context.call("read the stream priorities", |_| unsafe { range(&mut least, &mut greatest) })?;
    Ok((least, least.abs_diff(greatest).saturating_add(1)))
}

pub(super) fn attribute(context: &Context, attribute: Attribute) -> Result<u64> {
    let id = match attribute {
        Attribute::ClockKhz => A::CU_DEVICE_ATTRIBUTE_CLOCK_RATE,
        Attribute::MemoryClockKhz => A::CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE,
        Attribute::MemoryBusBits => A::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH,
        Attribute::L2CacheBytes => A::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE,
        Attribute::ConstantMemoryBytes => A::CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY,
        Attribute::SharedMemoryPerProcessor => {
            A::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
        }
        Attribute::RegistersPerBlock => A::CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK,
        Attribute::ThreadsPerProcessor => A::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
        Attribute::ComputeMajor => A::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        Attribute::ComputeMinor => A::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
        Attribute::Integrated => A::CU_DEVICE_ATTRIBUTE_INTEGRATED,
        Attribute::EccEnabled => A::CU_DEVICE_ATTRIBUTE_ECC_ENABLED,
        Attribute::ConcurrentKernels => A::CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS,
        _ => return Err(Error::unsupported(format_args!("the attribute {attribute:?}"))),
    };
    context.driver.attribute(context.device, id).map(u64::from)
}

/// The text that `write` puts in a buffer of the length that it is given.
fn text(write: impl FnOnce(*mut c_char, c_int) -> CUresult) -> (CUresult, String) {
    let mut buffer = [0u8; 256];
    let code = write(buffer.as_mut_ptr().cast(), 255);
    (code, CStr::from_bytes_until_nul(&buffer).unwrap_or_default().to_string_lossy().into_owned())
}
