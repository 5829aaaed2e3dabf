//! Pinned memory, copies and pointer queries.

use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};

use gpu_core::backend::{Place, RawPinned, RawStream};
use gpu_core::{DevicePtr, MemoryKind, PointerInfo, Result, Rows};
use hip_sys::runtime::{
    self as sys, Runtime, hipError_t, hipMemcpyKind, hipMemoryType, hipPointerAttribute_t,
};

use super::callback;
use crate::driver::Context;

/// HIP takes device addresses as pointers.
#[inline]
pub(super) fn pointer(address: DevicePtr) -> *mut c_void {
    std::ptr::with_exposed_provenance_mut(address.0 as usize)
}

pub(super) fn address(pointer: *mut c_void) -> DevicePtr {
    DevicePtr(pointer.expose_provenance() as u64)
}

pub(super) fn alloc_pinned(context: &Context, len: usize) -> Result<RawPinned> {
    let what = format_args!("allocate {len} bytes of pinned memory");
    // Without the last flag, a variable decides whether kernels see the host's later writes.
    let flags = sys::hipHostMallocPortable | sys::hipHostMallocMapped | sys::hipHostMallocCoherent;
    let mut start = null_mut();
    // SAFETY: it writes one pointer.
    context.call_relaxed(what, |hip| unsafe { (hip.hipHostMalloc)(&mut start, len, flags) })?;
    let host = NonNull::new(start.cast::<u8>())
        .ok_or_else(|| context.error(&what, hipError_t::hipErrorOutOfMemory))?;
    Ok(RawPinned { host, device: address(start) })
}

/// # Safety
/// The memory stays allocated until it is unregistered.
pub(super) unsafe fn register(
    context: &Context,
    host: NonNull<u8>,
    len: usize,
) -> Result<DevicePtr> {
    let (driver, feature) = (&context.driver, "host registration");
    let register = driver.optional(feature, Runtime::hipHostRegister)?;
    let unregister = driver.optional(feature, Runtime::hipHostUnregister)?;
    let locate = driver.optional(feature, Runtime::hipHostGetDevicePointer)?;
    let flags = sys::hipHostRegisterPortable | sys::hipHostRegisterMapped;
    let (what, host) = (format_args!("pin {len} bytes of host memory"), host.as_ptr().cast());
    // SAFETY: the caller keeps the memory allocated.
    context.call_relaxed(what, |_| unsafe { register(host, len, flags) })?;
    // Kernels see registered memory at another address than the host does.
    let mut device = null_mut();
    // SAFETY: it writes one pointer.
    let located = context.call(what, |_| unsafe { locate(&mut device, host, 0) });
    if located.is_err() {
        // SAFETY: it was registered above, and nothing has used it.
        context.relaxed(|_| unsafe { unregister(host) });
    }
    located.map(|()| address(device))
}

#[inline]
fn end(place: Place) -> *mut c_void {
    match place {
        Place::Device(address) => pointer(address),
        Place::Host(host) => host.cast(),
    }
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
    let (target, source) = (end(to), end(from));
    // SAFETY: the caller vouches for the stream and both ranges.
    unsafe {
        match (to, from) {
            (Place::Device(_), Place::Device(_)) => {
                context.call(what, |hip| (hip.hipMemcpyDtoDAsync)(target, source, len, on))
            }
            (Place::Device(_), Place::Host(_)) => {
                context.call(what, |hip| (hip.hipMemcpyHtoDAsync)(target, source, len, on))
            }
            (Place::Host(_), Place::Device(_)) => {
                context.call(what, |hip| (hip.hipMemcpyDtoHAsync)(target, source, len, on))
            }
            (Place::Host(_), Place::Host(_)) => {
                let row = Rows { count: 1, width: len, to_pitch: len, from_pitch: len };
                copy_rows(context, stream, to, from, row).map(drop)
            }
        }
    }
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
        // SAFETY: the rows stay valid until the stream passes the callback, or the context reports
        // a fault, before which it stops these copies.
        let queued = unsafe {
            callback::enqueue(context, stream, context.host_copies.callback(to, from, rows))
        };
        return queued.map(|()| true);
    }
    let Ok(copy) = context.driver.table.hipMemcpy2DAsync() else { return Ok(false) };
    let Rows { count, width, to_pitch, from_pitch } = rows;
    let (kind, stream) = (hipMemcpyKind::hipMemcpyDefault, stream.as_ptr());
    // SAFETY: the caller vouches for the stream and every row.
    match context.run(|_| unsafe {
        copy(end(to), to_pitch, end(from), from_pitch, width, count, kind, stream)
    }) {
        // It refuses pitches of 2 GiB and more, and a last row whose pitch leaves the allocation.
        hipError_t::hipErrorInvalidValue | hipError_t::hipErrorInvalidPitchValue => Ok(false),
        code => context.check("queue a pitched copy", code).map(|()| true),
    }
}

pub(super) fn pointer_info(context: &Context, at: DevicePtr) -> Result<Option<PointerInfo>> {
    let query = context.driver.optional("a pointer query", Runtime::hipPointerGetAttributes)?;
    let mut attributes = hipPointerAttribute_t::default();
    // SAFETY: it writes one struct, and does not read the address.
    match context.run(|_| unsafe { query(&mut attributes, pointer(at)) }) {
        hipError_t::hipErrorInvalidValue => return Ok(None),
        code => context.check("describe an address", code)?,
    }
    let kind = match attributes.type_ {
        _ if attributes.isManaged != 0 => MemoryKind::Managed,
        hipMemoryType::hipMemoryTypeDevice => MemoryKind::Device,
        hipMemoryType::hipMemoryTypeHost => MemoryKind::Pinned,
        // The call succeeds on ordinary host memory.
        _ => return Ok(None),
    };
    let mut info = PointerInfo::new(kind, attributes.device.max(0).unsigned_abs() as usize);
    if let Some(reserved) = context.driver.reservations.around(at) {
        info.range = Some(reserved);
    } else if let Ok(find) = context.driver.table.hipMemGetAddressRange() {
        let (mut start, mut size) = (null_mut(), 0);
        // SAFETY: it writes a pointer and a size, and does not read the address.
        context.run(|_| unsafe { find(&mut start, &mut size, pointer(at)) });
        let start = address(start).0;
        // For registered memory it gives a null start.
        info.range = Some(start..start.saturating_add(size as u64))
            .filter(|range| start != 0 && range.contains(&at.0));
    }
    Ok(Some(info))
}
