//! Virtual memory: reserved addresses, and the physical memory that is mapped into them.

use cuda_driver_sys::driver::{
    CUdevice_attribute as Attribute, CUmemAccess_flags, CUmemAccessDesc,
    CUmemAllocationGranularity_flags, CUmemAllocationHandleType, CUmemAllocationProp,
    CUmemAllocationType, CUmemLocation, CUmemLocationType, CUresult, Driver as Table,
};
use gpu_core::backend::{RawDevice, RawPages, RawVirtualMemory};
use gpu_core::{DevicePtr, Result};

use super::CudaDevice;
use crate::driver::Context;

const FEATURE: &str = "virtual memory";

/// How one GPU's physical memory is allocated.
pub(super) struct PageKind {
    /// The granularity of every address and length, in bytes.
    size: usize,
    /// Whether network cards can register the memory, as they can that of `cuMemAlloc`.
    rdma: bool,
}

impl PageKind {
    /// Asks the driver. It is `None` if the driver or the GPU has no virtual memory.
    pub fn of(context: &Context) -> Result<Option<Self>> {
        let (driver, table) = (&context.driver, &context.driver.table);
        let has = |attribute| driver.attribute(context.device, attribute).map(|value| value != 0);
        // All the routines for virtual memory came with CUDA 10.2, so one stands for the rest.
        let Ok(granularity) = table.cuMemGetAllocationGranularity() else { return Ok(None) };
        if !has(Attribute::CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)? {
            return Ok(None);
        }
        let rdma = has(Attribute::CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED)?;
        let (mut size, properties) = (0, properties(context, rdma));
        let minimum = CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_MINIMUM;
        // SAFETY: it reads one struct and writes one size.
        match context.run(|_| unsafe { granularity(&mut size, &properties, minimum) }) {
            CUresult::CUDA_ERROR_NOT_SUPPORTED => return Ok(None),
            code => context.check("read the page size", code)?,
        }
        Ok(size.is_power_of_two().then_some(Self { size, rdma }))
    }
}

fn location(context: &Context) -> CUmemLocation {
    CUmemLocation { type_: CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE, id: context.device }
}

fn properties(context: &Context, rdma: bool) -> CUmemAllocationProp {
    let mut properties = CUmemAllocationProp {
        // "Pinned" here means device memory that does not migrate.
        type_: CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
        location: location(context),
        ..Default::default()
    };
    properties.allocFlags.gpuDirectRDMACapable = rdma.into();
    properties
}

impl CudaDevice {
    /// Allocates physical memory that can be exported as that kind of handle.
    pub(super) fn new_pages(
        &self,
        len: usize,
        kind: CUmemAllocationHandleType,
    ) -> Result<RawPages> {
        let create = self.driver().optional(FEATURE, Table::cuMemCreate)?;
        let rdma = self.pages.as_ref().is_some_and(|pages| pages.rdma);
        let (mut properties, mut handle) = (properties(&self.context, rdma), 0);
        properties.requestedHandleTypes = kind;
        let what = format_args!("allocate {len} bytes");
        // SAFETY: it reads one struct and writes one handle.
        self.context.call_relaxed(what, |_| unsafe { create(&mut handle, len, &properties, 0) })?;
        Ok(RawPages(handle as usize))
    }
}

// SAFETY: each method is the driver's routine for that step. The driver treats adjacent mappings
// as one range, and allows one allocation to be mapped at several addresses.
unsafe impl RawVirtualMemory for CudaDevice {
    fn granularity(&self) -> usize {
        self.pages.as_ref().map_or(1, |pages| pages.size)
    }

    unsafe fn reserve_addresses(&self, len: usize) -> Result<DevicePtr> {
        let reserve = self.driver().optional(FEATURE, Table::cuMemAddressReserve)?;
        let (what, mut address) = (format_args!("reserve {len} bytes of addresses"), 0);
        let alignment = self.granularity();
        // SAFETY: it writes one address.
        let code = self.context.relaxed(|_| unsafe { reserve(&mut address, len, alignment, 0, 0) });
        self.context.check(what, code)?;
        Ok(DevicePtr(address))
    }

    unsafe fn free_addresses(&self, address: DevicePtr, len: usize) -> Result<()> {
        let free = self.driver().optional(FEATURE, Table::cuMemAddressFree)?;
        // SAFETY: the range is a whole reservation in which nothing is mapped.
        self.context.call_relaxed("free reserved addresses", |_| unsafe { free(address.0, len) })
    }

    unsafe fn create_pages(&self, len: usize) -> Result<RawPages> {
        self.new_pages(len, CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_NONE)
    }

    unsafe fn release_pages(&self, pages: RawPages, _: usize) -> Result<()> {
        let release = self.driver().optional(FEATURE, Table::cuMemRelease)?;
        // SAFETY: the handle is live and mapped nowhere.
        self.context.call_relaxed("free memory", |_| unsafe { release(pages.0 as u64) })
    }

    unsafe fn map(&self, address: DevicePtr, len: usize, pages: RawPages) -> Result<()> {
        let map = self.driver().optional(FEATURE, Table::cuMemMap)?;
        let what = format_args!("map {len} bytes");
        // SAFETY: the handle is live and that long, and the range is reserved and unmapped.
        self.context.call_relaxed(what, |_| unsafe { map(address.0, len, 0, pages.0 as u64, 0) })
    }

    unsafe fn allow(&self, address: DevicePtr, len: usize, device: &dyn RawDevice) -> Result<()> {
        let set = self.driver().optional(FEATURE, Table::cuMemSetAccess)?;
        let access = CUmemAccessDesc {
            location: location(&self.peer(device)?.context),
            flags: CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
        };
        let what = format_args!("give {} access to {len} mapped bytes", device.info());
        // SAFETY: the whole range is mapped, and it reads one struct.
        self.context.call_relaxed(what, |_| unsafe { set(address.0, len, &access, 1) })
    }

    unsafe fn unmap(&self, address: DevicePtr, len: usize) -> Result<()> {
        let unmap = self.driver().optional(FEATURE, Table::cuMemUnmap)?;
        // SAFETY: the range is one mapping that no unfinished work uses.
        self.context.call_relaxed("unmap memory", |_| unsafe { unmap(address.0, len) })
    }
}
