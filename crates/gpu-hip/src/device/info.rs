//! A GPU's identity and limits.

use std::ffi::{c_char, c_int};

use gpu_core::{Attribute, DeviceInfo, Error, Result};
use hip_sys::runtime::{hipDeviceAttribute_t as A, hipDeviceProp_tR0600, hipError_t};

use crate::NAME;
use crate::driver::{Context, Driver};

/// Describes a GPU without making it current.
pub(crate) fn describe(driver: &Driver, ordinal: usize) -> Result<DeviceInfo> {
    let (table, device) = (&driver.table, driver.device(ordinal)?);
    let mut gpu = hipDeviceProp_tR0600::default();
    // SAFETY: this symbol writes one struct of this layout.
    let code = unsafe { (table.hipGetDevicePropertiesR0600)(&mut gpu, device) };
    driver.check(format_args!("describe {NAME}:{ordinal}"), code)?;
    let count = |value: c_int| u32::try_from(value).unwrap_or(0);

    // The name comes from a table that some installations lack.
    let (name, target) = (text(&gpu.name), text(&gpu.gcnArchName));
    let name = if name.is_empty() { format!("AMD {target}") } else { name };
    let mut info = DeviceInfo::new(NAME, ordinal, name);
    info.target = target;
    info.pci_bus_id = table.hipDeviceGetPCIBusId().ok().and_then(|bus_id| {
        let mut id = [0; 64];
        // SAFETY: it writes at most as many bytes as it is told.
        let code = unsafe { bus_id(id.as_mut_ptr(), id.len() as c_int, device) };
        (code == hipError_t::hipSuccess).then(|| text(&id).to_ascii_lowercase())
    });
    info.total_memory = gpu.totalGlobalMem as u64;
    info.processors = count(gpu.multiProcessorCount);
    info.warp_size = count(gpu.warpSize);
    info.max_block_threads = count(gpu.maxThreadsPerBlock);
    info.max_block = gpu.maxThreadsDim.map(count);
    info.max_grid = gpu.maxGridSize.map(count);
    // The hardware is told a grid's size in threads, as 32 bits for each axis.
    info.max_grid_threads = u32::MAX.into();
    info.max_shared_memory = gpu.sharedMemPerBlock.try_into().unwrap_or(u32::MAX);
    info.cooperative_launch =
        gpu.cooperativeLaunch != 0 && table.hipModuleLaunchCooperativeKernel().is_ok();

    if let (Ok(range), Ok(_)) =
        (table.hipDeviceGetStreamPriorityRange(), table.hipStreamCreateWithPriority())
    {
        let (mut least, mut greatest) = (0, 0);
        // SAFETY: it writes two integers.
        driver.check("read the stream priorities", unsafe { range(&mut least, &mut greatest) })?;
        // The default is 0, and numbers fall as priority rises. Those below the default go unused.
        info.stream_priorities = greatest.min(0).unsigned_abs() + 1;
    }
    Ok(info)
}

pub(super) fn attribute(context: &Context, attribute: Attribute) -> Result<u64> {
    let id = match attribute {
        Attribute::ClockKhz => A::hipDeviceAttributeClockRate,
        Attribute::MemoryClockKhz => A::hipDeviceAttributeMemoryClockRate,
        Attribute::MemoryBusBits => A::hipDeviceAttributeMemoryBusWidth,
        Attribute::L2CacheBytes => A::hipDeviceAttributeL2CacheSize,
        Attribute::ConstantMemoryBytes => A::hipDeviceAttributeTotalConstantMemory,
        Attribute::SharedMemoryPerProcessor => {
            A::hipDeviceAttributeMaxSharedMemoryPerMultiprocessor
        }
        Attribute::RegistersPerBlock => A::hipDeviceAttributeMaxRegistersPerBlock,
        Attribute::ThreadsPerProcessor => A::hipDeviceAttributeMaxThreadsPerMultiProcessor,
        Attribute::ComputeMajor => A::hipDeviceAttributeComputeCapabilityMajor,
        Attribute::ComputeMinor => A::hipDeviceAttributeComputeCapabilityMinor,
        Attribute::Integrated => A::hipDeviceAttributeIntegrated,
        Attribute::EccEnabled => A::hipDeviceAttributeEccEnabled,
        Attribute::ConcurrentKernels => A::hipDeviceAttributeConcurrentKernels,
        _ => return Err(Error::unsupported(format_args!("the attribute {attribute:?}"))),
    };
    let mut value = 0;
    // SAFETY: it writes one integer.
    context.call(format_args!("read the attribute {attribute:?}"), |hip| unsafe {
        (hip.hipDeviceGetAttribute)(&mut value, id, context.device)
    })?;
    Ok(value.try_into().unwrap_or(0))
}

fn text(field: &[c_char]) -> String {
    let bytes: Vec<_> = field.iter().map(|c| c.to_ne_bytes()[0]).take_while(|&c| c != 0).collect();
    String::from_utf8_lossy(&bytes).trim().to_owned()
}
