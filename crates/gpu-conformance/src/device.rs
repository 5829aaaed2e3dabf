//! What a device tells of itself, and its settings.

use gpu_core::{Attribute, BankWidth, Device, DevicePtr, MemoryKind, Result};

use crate::Ability;
use crate::fixture::Add;

cases! {
    __device_cases;
    Shared identity_and_limits_are_filled_in,
    Shared pci_address_is_absent_or_in_the_usual_form,
    Shared memory_totals_agree,
    Shared each_attribute_is_in_its_range_or_unsupported,
    Shared addresses_are_described_or_that_is_unsupported,
    Shared bank_width_can_be_asked_for_or_that_is_unsupported,
    Shared every_priority_runs_work_and_one_too_high_becomes_the_highest,
    Shared clones_are_equal_and_handles_know_their_device,
}

fn identity_and_limits_are_filled_in(device: &Device) -> Result<()> {
    let info = device.info();
    assert_eq!(info.to_string(), format!("{}:{}", info.backend, info.ordinal));
    assert!(!info.backend.is_empty() && !info.name.is_empty() && !info.target.is_empty());
    assert!(info.total_memory > 0 && info.processors > 0 && info.stream_priorities > 0, "{info:?}");
    assert!(info.warp_size.is_power_of_two(), "{info:?}");
    assert!(info.max_block_threads >= 256 && info.max_block[0] >= 256, "{info:?}");
    assert!(info.max_grid.iter().all(|&blocks| blocks >= 65_535), "{info:?}");
    assert!(info.max_shared_memory >= 32 << 10, "{info:?}");
    Ok(())
}

fn pci_address_is_absent_or_in_the_usual_form(device: &Device) -> Result<()> {
    let shape = |id: &String| id.replace(|c: char| matches!(c, '0'..='9' | 'a'..='f'), "h");
    let shape = device.info().pci_bus_id.as_ref().map(shape);
    assert!(shape.as_ref().is_none_or(|shape| shape.ends_with("hhhh:hh:hh.h")), "{shape:?}");
    Ok(())
}

fn memory_totals_agree(device: &Device) -> Result<()> {
    let (memory, total) = (device.memory_info()?, device.info().total_memory);
    assert!(memory.free > 0 && memory.free <= memory.total, "{memory:?}");
    assert!(memory.total.abs_diff(total) <= total / 8, "{memory:?}, but {total} in all");
    Ok(())
}

fn each_attribute_is_in_its_range_or_unsupported(device: &Device) -> Result<()> {
    let block = u64::from(device.info().max_block_threads);
    // A driver answers 0 for a clock or a bus that it does not know.
    for (attribute, range) in [
        (Attribute::ClockKhz, 0..=20_000_000),
        (Attribute::MemoryClockKhz, 0..=50_000_000),
        (Attribute::MemoryBusBits, 0..=65_536),
        (Attribute::L2CacheBytes, 0..=1 << 32),
        (Attribute::ConstantMemoryBytes, 1024..=u64::MAX),
        (Attribute::SharedMemoryPerProcessor, 32 << 10..=1 << 32),
        (Attribute::RegistersPerBlock, block..=1 << 24),
        (Attribute::ThreadsPerProcessor, block..=1 << 20),
        (Attribute::ComputeMajor, 1..=99),
        (Attribute::ComputeMinor, 0..=99),
        (Attribute::Integrated, 0..=1),
        (Attribute::EccEnabled, 0..=1),
        (Attribute::ConcurrentKernels, 0..=1),
    ] {
        if let Some(value) =
            Ability::Attribute(attribute).unless_unsupported(device.attribute(attribute))
        {
            assert!(range.contains(&value), "{attribute:?} is {value}");
        }
    }
    Ok(())
}

fn addresses_are_described_or_that_is_unsupported(device: &Device) -> Result<()> {
    let buffer = device.stream()?.alloc::<u8>(5000)?;
    let found = device.pointer_info(buffer.address().offset(4999));
    let Some(found) = Ability::PointerInfo.unless_unsupported(found) else {
        return Ok(());
    };
    let found = found.expect("the driver does not know a buffer's last byte");
    assert_eq!((found.kind, found.ordinal), (MemoryKind::Device, device.info().ordinal));
    let start = buffer.address().0;
    assert!(found.range.is_none_or(|range| range.start <= start && start + 5000 <= range.end));

    let pinned = device.alloc_pinned::<u8>(100)?;
    let found = device.pointer_info(pinned.address().offset(99))?;
    assert_eq!(found.map(|found| found.kind), Some(MemoryKind::Pinned));

    let on_stack = 0u64;
    assert_eq!(device.pointer_info(DevicePtr((&raw const on_stack).addr() as u64))?, None);
    assert_eq!(device.pointer_info(DevicePtr::NULL)?, None);
    Ok(())
}

fn bank_width_can_be_asked_for_or_that_is_unsupported(device: &Device) -> Result<()> {
    Ability::BankWidth.unless_unsupported(device.set_bank_width(BankWidth::Eight));
    let was_set = Ability::BankWidth.unless_unsupported(device.set_bank_width(BankWidth::Four));
    let width = Ability::BankWidth.unless_unsupported(device.bank_width());
    assert!(was_set.is_none() || width == Some(BankWidth::Four), "{width:?}");
    Ok(())
}

fn every_priority_runs_work_and_one_too_high_becomes_the_highest(device: &Device) -> Result<()> {
    let (add, levels) = (Add::on(device)?, device.info().stream_priorities);
    let plain = device.stream()?;
    assert_eq!(plain.priority(), 0);
    let mut buffer = plain.zeros(3)?;
    for priority in (0..levels).chain([u32::MAX]) {
        let stream = device.stream_with_priority(priority)?;
        assert_eq!(stream.priority(), priority.min(levels - 1));
        add.in_place(&stream, &mut buffer, 1)?;
    }
    assert_eq!(plain.download(&buffer)?, [levels + 1; 3]);
    Ok(())
}

fn clones_are_equal_and_handles_know_their_device(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    assert_eq!(stream, stream.clone());
    assert_ne!(stream, device.stream()?);
    assert_eq!(stream.device(), device);
    assert_eq!(stream.alloc::<u8>(1)?.device(), device);
    assert_eq!(device.alloc_pinned::<u8>(1)?.device(), device);
    assert_eq!(Add::on(device)?.0.device(), device);
    Ok(())
}
