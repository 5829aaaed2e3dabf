//! Pinned memory, copies and pointer queries.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr::{NonNull, null_mut};

use cuda_driver_sys::driver::{self as sys, CUDA_MEMCPY2D, CUmemorytype, CUresult};
use gpu_core::backend::{Place, RawPinned, RawStream};
use gpu_core::{DevicePtr, MemoryKind, PointerInfo, Result, Rows};

use super::callback;
use crate::driver::Context;

pub(super) fn alloc_pinned(context: &Context, len: usize) -> Result<RawPinned> {
    let what = format_args!("allocate {len} bytes of pinned memory");
    let (mut host, flags) =
        (null_mut(), sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP);
    // SAFETY: it writes one pointer.
    context.call_relaxed(what, |cu| unsafe { (cu.cuMemHostAlloc)(&mut host, len, flags) })?;
    let host = NonNull::new(host.cast::<u8>())
        .ok_or_else(|| context.error(&what, CUresult::CUDA_ERROR_OUT_OF_MEMORY))?;
    // A 64-bit process has unified addressing, which gives this memory one address everywhere.
    Ok(RawPinned { host, device: DevicePtr(host.as_ptr().expose_provenance() as u64) })
}

/// # Safety
/// The memory stays allocated until it is unregistered.
pub(super) unsafe fn register(
    context: &Context,
    host: NonNull<u8>,
    len: usize,
) -> Result<DevicePtr> {
    let (driver, feature) = (&context.driver, "host registration");
    let register = driver.optional(feature, sys::Driver::cuMemHostRegister_v2)?;
    let unregister = driver.optional(feature, sys::Driver::cuMemHostUnregister)?;
    let locate = driver.optional(feature, sys::Driver::cuMemHostGetDevicePointer_v2)?;
    let flags = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP;
    let (host, mut address) = (host.as_ptr().cast(), 0);
    // SAFETY: the caller keeps the memory allocated, and the look-up writes one address.
    context.call_relaxed(format_args!("pin {len} bytes of host memory"), |_| unsafe {
        let mut code = register(host, len, flags);
        if code == CUresult::CUDA_SUCCESS {
            code = locate(&mut address, host, 0);
            if code != CUresult::CUDA_SUCCESS {
                unregister(host);
            }
        }
        code
    })?;
    Ok(DevicePtr(address))
}

/// # Safety
/// As for `RawDevice::copy`.
#[inline]
pub(super) unsafe fn copy(
    context: &Context,
    stream: RawStream,
    to: Place,
    from: Place,
    len: usize,
) -> Result<()> {
    let (what, on) = (format_args!("queue a copy of {len} bytes"), stream.as_ptr());
    // SAFETY: the caller vouches for the stream and both ranges.
    unsafe {
        match (to, from) {
            (Place::Device(to), Place::Device(from)) => {
                context.call(what, |cu| (cu.cuMemcpyDtoDAsync_v2)(to.0, from.0, len, on))
            }
            (Place::Device(to), Place::Host(from)) => {
                context.call(what, |cu| (cu.cuMemcpyHtoDAsync_v2)(to.0, from.cast(), len, on))
            }
            (Place::Host(to), Place::Device(from)) => {
                context.call(what, |cu| (cu.cuMemcpyDtoHAsync_v2)(to.cast(), from.0, len, on))
            }
            (Place::Host(to), Place::Host(from)) => {
                let row = Rows { count: 1, width: len, to_pitch: len, from_pitch: len };
                copy_on_host(context, stream, to, from, row)
            }
        }
    }
}

/// # Safety
/// As for `RawDevice::copy_rows`.
unsafe fn copy_on_host(
    context: &Context,
    stream: RawStream,
    to: *mut u8,
    from: *mut u8,
    rows: Rows,
) -> Result<()> {
    // SAFETY: the rows stay valid until the stream passes the callback, or the context reports a
    // fault, before which it stops these copies.
    unsafe { callback::enqueue(context, stream, context.host_copies.callback(to, from, rows)) }
}

/// # Safety
/// As for `RawDevice::copy_rows`.
pub(super) unsafe fn copy_rows(
    context: &Context,
    stream: RawStream,
    to: Place,
    from: Place,
    rows: Rows,
) -> Result<bool> {
    if let (Place::Host(to), Place::Host(from)) = (to, from) {
        // SAFETY: the stream is live, and every row stays valid until it passes the copy.
        return unsafe { copy_on_host(context, stream, to, from, rows) }.map(|()| true);
    }
    let Ok(copy) = context.driver.table.cuMemcpy2DAsync_v2() else { return Ok(false) };
    let mut shape = CUDA_MEMCPY2D {
        srcPitch: rows.from_pitch,
        dstPitch: rows.to_pitch,
        WidthInBytes: rows.width,
        Height: rows.count,
        ..Default::default()
    };
    (shape.dstMemoryType, shape.dstHost, shape.dstDevice) = copy_end(to);
    let (memory, host, device) = copy_end(from);
    (shape.srcMemoryType, shape.srcHost, shape.srcDevice) = (memory, host.cast_const(), device);
    // SAFETY: the caller vouches for the stream and every row.
    match context.run(|_| unsafe { copy(&shape, stream.as_ptr()) }) {
        // The driver refuses some pitches, those of 2 GiB and more among them.
        CUresult::CUDA_ERROR_INVALID_VALUE => Ok(false),
        code => context.check("queue a pitched copy", code).map(|()| true),
    }
}

/// One end of a 2D or 3D copy: its kind of memory, and its host or device address.
pub(super) fn copy_end(place: Place) -> (CUmemorytype, *mut c_void, u64) {
    match place {
        Place::Device(address) => (CUmemorytype::CU_MEMORYTYPE_DEVICE, null_mut(), address.0),
        Place::Host(address) => (CUmemorytype::CU_MEMORYTYPE_HOST, address.cast(), 0),
    }
}

pub(super) fn pointer_info(context: &Context, address: DevicePtr) -> Result<Option<PointerInfo>> {
    use sys::CUpointer_attribute as A;

    let query = context.driver.optional("a pointer query", sys::Driver::cuPointerGetAttributes)?;
    let (mut memory, mut managed): (c_uint, c_uint) = (0, 0);
    let (mut ordinal, mut start, mut size): (c_int, u64, usize) = (0, 0, 0);
    let mut names = [
        A::CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        A::CU_POINTER_ATTRIBUTE_IS_MANAGED,
        A::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        A::CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        A::CU_POINTER_ATTRIBUTE_RANGE_SIZE,
    ];
    let mut values: [*mut c_void; 5] = [
        (&raw mut memory).cast(),
        (&raw mut managed).cast(),
        (&raw mut ordinal).cast(),
        (&raw mut start).cast(),
        (&raw mut size).cast(),
    ];
    // SAFETY: each value has its attribute's type, and the address is not read.
    match context.run(|_| unsafe { query(5, names.as_mut_ptr(), values.as_mut_ptr(), address.0) }) {
        CUresult::CUDA_ERROR_INVALID_VALUE => return Ok(None),
        code => context.check("describe an address", code)?,
    }
    let kind = match sys::CUmemorytype_enum(memory) {
        _ if managed != 0 => MemoryKind::Managed,
        CUmemorytype::CU_MEMORYTYPE_DEVICE => MemoryKind::Device,
        CUmemorytype::CU_MEMORYTYPE_HOST => MemoryKind::Pinned,
        _ => return Ok(None),
    };
    let mut info = PointerInfo::new(kind, ordinal.try_into().unwrap_or(context.ordinal));
    info.range = (size > 0).then(|| start..start.saturating_add(size as u64));
    Ok(Some(info))
}
