//! The abilities that the conformance suite lets a backend refuse, and that HIP 6 and 7 have.

use gpu_core::{Attribute, BankWidth, CachePreference, Grid, LaunchOptions, MemoryKind, Result};

use crate::device;

const SOURCE: &str = "__device__ unsigned step = 3;
                      __global__ void add(unsigned* x) { x[threadIdx.x] += step; }";

#[test]
#[ignore = "needs an AMD GPU"]
fn device_tells_its_address_priorities_attributes_and_banks() -> Result<()> {
    let device = device();
    let info = device.info();
    assert!(info.pci_bus_id.is_some() && info.stream_priorities > 1, "{info:?}");
    let major = info.target.strip_prefix("gfx").unwrap();
    assert!(major.starts_with(&device.attribute(Attribute::ComputeMajor)?.to_string()));
    for attribute in [
        Attribute::ClockKhz,
        Attribute::MemoryClockKhz,
        Attribute::MemoryBusBits,
        Attribute::L2CacheBytes,
        Attribute::ConstantMemoryBytes,
        Attribute::SharedMemoryPerProcessor,
        Attribute::RegistersPerBlock,
        Attribute::ThreadsPerProcessor,
        Attribute::ComputeMinor,
        Attribute::Integrated,
        Attribute::EccEnabled,
        Attribute::ConcurrentKernels,
    ] {
        device.attribute(attribute)?;
    }
    // The runtime accepts a width that the hardware does not have.
    device.set_bank_width(BankWidth::Eight)?;
    assert_eq!(device.bank_width()?, BankWidth::Four);
    Ok(())
}

#[test]
#[ignore = "needs an AMD GPU"]
fn addresses_have_a_kind_and_a_range() -> Result<()> {
    let device = device();
    let (buffer, registered) = (device.stream()?.alloc::<u8>(64)?, device.register(vec![0u8; 64])?);
    let found = device.pointer_info(buffer.address())?.unwrap();
    assert_eq!(found.kind, MemoryKind::Device);
    assert!(found.range.unwrap().contains(&buffer.address().offset(63).0));
    assert_eq!(device.pointer_info(registered.address())?.unwrap().kind, MemoryKind::Pinned);
    Ok(())
}

#[test]
#[ignore = "needs an AMD GPU"]
fn kernel_takes_a_cache_preference_a_global_and_registered_memory() -> Result<()> {
    let (stream, module) = (device().stream()?, device().compile(SOURCE)?);
    let (add, step) = (module.kernel("add")?, module.global::<u32>("step")?);
    add.set_cache_preference(CachePreference::Shared)?;
    assert!(add.occupancy(64, 0)? > add.occupancy(64, 48 << 10)?);
    assert_eq!(stream.download(&step)?, [3]);
    let mut numbers = stream.device().register(vec![1u32, 2])?;
    // SAFETY: each thread writes one element.
    unsafe { stream.launch(&add, Grid::new(1, 2), (&mut numbers,))? };
    assert_eq!(numbers.into_vec()?, [4, 5]);
    Ok(())
}

#[test]
#[ignore = "needs an AMD GPU with cooperative launches"]
fn cooperative_launch_synchronises_its_whole_grid() -> Result<()> {
    let source = include_str!("../../../gpu-cuda/tests/kernels/groups.cu");
    let (stream, rotate) = (device().stream()?, device().compile(source)?.kernel("rotate")?);
    let mut numbers: Vec<u32> = (0..4 * 64).collect();
    let (mut buffer, together) = (stream.upload(&numbers)?, LaunchOptions::new().cooperative());
    // SAFETY: each thread reads and writes one element.
    unsafe { stream.launch_with(&rotate, Grid::new(4, 64), &together, (&mut buffer, 3u32))? };
    numbers.rotate_left(3 * 64);
    assert_eq!(stream.download(&buffer)?, numbers);
    Ok(())
}
