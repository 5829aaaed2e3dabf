//! Memory, copies, fills and host registration.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Mutex;

use streamexec::backend::Pattern;
use streamexec::{DevicePtr, Result, Stream};

use super::device::DeviceState;
use super::report;
use super::stream::stream_of;
use crate::lock;
use crate::memory::{Allocation, Allocations, device_ptr};
use crate::values::{invalid, object};

static ALLOCATIONS: Allocations = Allocations::new();
/// The registered host ranges, by their start address.
static REGISTERED: Mutex<BTreeMap<usize, Registration>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy)]
struct Registration {
    state: &'static DeviceState,
    on_device: DevicePtr,
    len: usize,
}

/// The start of MLIR's descriptor of a strided array. Sizes and then strides follow it.
#[derive(Debug)]
#[repr(C)]
pub struct MemRef {
    allocated: *mut c_void,
    aligned: *mut c_void,
    offset: i64,
}

/// MLIR's complete descriptor of a one-dimensional array: the start, the size and the stride.
#[derive(Debug)]
#[repr(C)]
pub struct MemRef1d(MemRef, i64, i64);

/// Allocates device memory, or pinned memory that the host shares. Any stream can use it at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuMemAlloc(len: u64, stream: *mut Stream, is_shared: u8) -> *mut c_void {
    report("mgpuMemAlloc", || {
        // SAFETY: the C caller passes a null or live stream.
        let own = &DeviceState::of(unsafe { stream_of(stream) }?.device())?.stream;
        let address =
            ALLOCATIONS.add(own, len.try_into().unwrap_or(usize::MAX), is_shared & 1 == 1)?;
        // The memory may be reused from a buffer whose work is still running. C will use it on any
        // stream, so that work must finish first.
        own.synchronize().map(|()| address)
    })
}

/// Waits for the device, as the vendors' own routines do, and frees memory. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn mgpuMemFree(address: *mut c_void, _stream: *mut Stream) {
    report("mgpuMemFree", || match (!address.is_null()).then(|| ALLOCATIONS.remove(address)) {
        None => Ok(()),
        Some(block) => match &block? {
            Allocation::Device(view) => view.device().synchronize(),
            Allocation::Pinned(pinned) => pinned.device().synchronize(),
        },
    });
}

/// Queues a copy in whichever direction the addresses show.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuMemcpy(
    to: *mut c_void,
    from: *const c_void,
    len: usize,
    stream: *mut Stream,
) {
    // SAFETY: the C caller passes a null or live stream, and valid ranges that do not overlap.
    report("mgpuMemcpy", || unsafe { ALLOCATIONS.copy(stream_of(stream)?, to, from, len) });
}

/// Queues a fill of `count` 32-bit elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuMemset32(to: *mut c_void, value: u32, count: usize, on: *mut Stream) {
    // SAFETY: the C caller passes a null or live stream, and device memory for `count` elements.
    report("mgpuMemset32", || unsafe { fill(to, Pattern::U32(value), 4, count, on) });
}

/// Queues a fill of `count` 16-bit elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuMemset16(to: *mut c_void, value: u32, count: usize, on: *mut Stream) {
    // Generated code leaves the upper bits of a narrow argument undefined.
    let pattern = Pattern::U16(value as u16);
    // SAFETY: the C caller passes a null or live stream, and device memory for `count` elements.
    report("mgpuMemset16", || unsafe { fill(to, pattern, 2, count, on) });
}

/// # Safety
/// `stream` is null or live, and `to` has room for `count` elements until the fill has finished.
unsafe fn fill(
    to: *mut c_void,
    pattern: Pattern,
    width: usize,
    count: usize,
    stream: *mut Stream,
) -> Result<()> {
    if count == 0 {
        return Ok(());
    }
    if to.is_null() || !to.addr().is_multiple_of(width) {
        return Err(invalid(format!("{to:?} is not the address of {width}-byte elements")));
    }
    ALLOCATIONS.view(to, count.saturating_mul(width))?;
    // SAFETY: the caller guarantees the stream and the range, and the alignment was checked above.
    unsafe {
        stream_of(stream)?.foreign((), |raw, on| raw.fill(on, device_ptr(to), pattern, count))
    }
}

/// Page-locks host memory, so that kernels can access it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuMemHostRegister(start: *mut c_void, len: u64) {
    // SAFETY: the C caller keeps the range allocated until it unregisters it.
    report("mgpuMemHostRegister", || unsafe { register(start, len as usize) });
}

/// Registers the elements of an array of any rank and strides.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuMemHostRegisterMemRef(rank: i64, array: *const MemRef, size: i64) {
    // SAFETY: the C caller passes a descriptor of that rank, and keeps the array allocated until it
    // unregisters it.
    report("mgpuMemHostRegisterMemRef", || unsafe {
        extent(rank, array, size).and_then(|(start, len)| register(start, len))
    });
}

/// Waits for the device, and undoes a registration.
#[unsafe(no_mangle)]
pub extern "C" fn mgpuMemHostUnregister(start: *mut c_void) {
    report("mgpuMemHostUnregister", || unregister(start));
}

/// Undoes [`mgpuMemHostRegisterMemRef`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuMemHostUnregisterMemRef(rank: i64, array: *const MemRef, size: i64) {
    // SAFETY: the C caller passes a descriptor of that rank.
    report("mgpuMemHostUnregisterMemRef", || match unsafe { extent(rank, array, size) }? {
        (_, 0) => Ok(()),
        (start, _) => unregister(start),
    });
}

/// # Safety
/// The range stays allocated until it is unregistered.
unsafe fn register(start: *mut c_void, len: usize) -> Result<()> {
    if len == 0 {
        return Ok(());
    }
    let host = NonNull::new(start.cast()).ok_or_else(|| invalid("the address is null"))?;
    let state = DeviceState::current()?;
    // SAFETY: the caller keeps the range allocated while it is registered. The scope enqueues no
    // work.
    let on_device = unsafe { state.stream.foreign((), |raw, _| raw.register_host(host, len)) }?;
    lock(&REGISTERED).insert(start.addr(), Registration { state, on_device, len });
    Ok(())
}

fn unregister(start: *mut c_void) -> Result<()> {
    let known = NonNull::new(start.cast()).zip(lock(&REGISTERED).remove(&start.addr()));
    let (host, Registration { state, .. }) =
        known.ok_or_else(|| invalid(format!("{start:?} is not registered")))?;
    state.stream.device().synchronize()?;
    // SAFETY: it was registered on this device, whose work has ended.
    unsafe { state.stream.foreign((), |raw, _| raw.unregister_host(host)) }
}

/// The lowest address of an array's elements, and the bytes from there to their end.
///
/// # Safety
/// The descriptor is null or has that rank.
unsafe fn extent(rank: i64, array: *const MemRef, size: i64) -> Result<(*mut c_void, usize)> {
    let rank = usize::try_from(rank).map_err(|_| invalid("the rank is negative"))?;
    // SAFETY: `object` refuses null, and the caller guarantees that `rank` sizes and `rank` strides
    // follow the descriptor's start.
    let (head, axes) = unsafe {
        let head = object(array, "descriptor")?;
        (head, std::slice::from_raw_parts(array.add(1).cast::<i64>(), 2 * rank))
    };
    let (sizes, strides) = axes.split_at(rank);
    let span = || {
        let (mut low, mut high) = (head.offset, head.offset);
        for (count, &stride) in sizes.iter().zip(strides) {
            let reach = count.checked_sub(1).filter(|&last| last >= 0)?.checked_mul(stride)?;
            (low, high) = (low.checked_add(reach.min(0))?, high.checked_add(reach.max(0))?);
        }
        let len = high.checked_sub(low)?.checked_add(1)?.checked_mul(size)?;
        let start = head.aligned.wrapping_byte_offset(low.checked_mul(size)?.try_into().ok()?);
        Some((start, len.try_into().ok()?))
    };
    let span = if sizes.contains(&0) { Some((head.aligned, 0)) } else { span() };
    span.ok_or_else(|| invalid(format!("sizes {sizes:?} and strides {strides:?} are no array's")))
}

macro_rules! device_arrays {
    ($($name:ident),*) => {$(
        /// Translates a registered array's descriptor to the address that kernels use.
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(
            _allocated: *mut c_void,
            aligned: *mut c_void,
            offset: i64,
            size: i64,
            stride: i64,
        ) -> MemRef1d {
            let first = aligned.addr().wrapping_add_signed(offset.wrapping_mul(4) as isize);
            let aligned = report(stringify!($name), || Ok(aligned.wrapping_byte_add(device_offset(first)?)));
            MemRef1d(MemRef { allocated: aligned, aligned, offset }, size, stride)
        }
    )*};
}

device_arrays!(mgpuMemGetDeviceMemRef1dFloat, mgpuMemGetDeviceMemRef1dInt32);

/// What to add to a registered host address to get its device address.
fn device_offset(address: usize) -> Result<usize> {
    match lock(&REGISTERED).range(..=address).next_back() {
        Some((start, known)) if address - start < known.len => {
            Ok((known.on_device.0 as usize).wrapping_sub(*start))
        }
        _ => Err(invalid(format!("{address:#x} is not registered"))),
    }
}
