//! Memory, copies, fills and host registration.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Mutex;

use streamexec::backend::Pattern;
use streamexec::{DevicePtr, Result, Stream};

use super::device::Slot;
use super::report;
use super::stream::stream_of;
use crate::lock;
use crate::memory::{Block, Blocks, device_ptr};
use crate::values::{invalid, object};

static BLOCKS: Blocks = Blocks::new();
/// By host address.
static REGISTERED: Mutex<BTreeMap<usize, Registration>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy)]
struct Registration {
    slot: &'static Slot,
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

/// A whole descriptor of one axis.
#[derive(Debug)]
#[repr(C)]
pub struct MemRef1d(MemRef, i64, i64);

/// Allocates device memory, or pinned memory that the host shares. Any stream can use it at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuMemAlloc(len: u64, stream: *mut Stream, is_shared: u8) -> *mut c_void {
    report("mgpuMemAlloc", || {
        // SAFETY: the crate's contract.
        let own = &Slot::of(unsafe { stream_of(stream) }?.device())?.stream;
        let address = BLOCKS.add(own, len.try_into().unwrap_or(usize::MAX), is_shared & 1 == 1)?;
        // Another user of the device may have left work on the memory.
        own.synchronize().map(|()| address)
    })
}

/// Waits for the device, as the vendors' own routines do, and frees memory. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn mgpuMemFree(address: *mut c_void, _stream: *mut Stream) {
    report("mgpuMemFree", || match (!address.is_null()).then(|| BLOCKS.remove(address)) {
        None => Ok(()),
        Some(block) => match &block? {
            Block::Device(view) => view.device().synchronize(),
            Block::Shared(pinned) => pinned.device().synchronize(),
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
    // SAFETY: the crate's contract.
    report("mgpuMemcpy", || unsafe { BLOCKS.copy(stream_of(stream)?, to, from, len) });
}

/// Queues a fill of `count` 32-bit elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuMemset32(to: *mut c_void, value: u32, count: usize, on: *mut Stream) {
    // SAFETY: the crate's contract.
    report("mgpuMemset32", || unsafe { fill(to, Pattern::U32(value), 4, count, on) });
}

/// Queues a fill of `count` 16-bit elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuMemset16(to: *mut c_void, value: u32, count: usize, on: *mut Stream) {
    // Generated code leaves the upper bits of a narrow argument undefined.
    let pattern = Pattern::U16(value as u16);
    // SAFETY: the crate's contract.
    report("mgpuMemset16", || unsafe { fill(to, pattern, 2, count, on) });
}

/// # Safety
/// The crate's contract.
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
    BLOCKS.view(to, count.saturating_mul(width))?;
    // SAFETY: the caller's promise, and the address is aligned.
    unsafe {
        stream_of(stream)?.foreign((), |raw, on| raw.fill(on, device_ptr(to), pattern, count))
    }
}

/// Lets kernels reach the host's memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuMemHostRegister(start: *mut c_void, len: u64) {
    // SAFETY: the crate's contract.
    report("mgpuMemHostRegister", || unsafe { register(start, len as usize) });
}

/// Registers the elements of an array of any rank and strides.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpuMemHostRegisterMemRef(rank: i64, array: *const MemRef, size: i64) {
    // SAFETY: the crate's contract.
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
    // SAFETY: the crate's contract.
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
    let slot = Slot::current()?;
    // SAFETY: the caller's promise, and nothing is queued.
    let on_device = unsafe { slot.stream.foreign((), |raw, _| raw.register_host(host, len)) }?;
    lock(&REGISTERED).insert(start.addr(), Registration { slot, on_device, len });
    Ok(())
}

fn unregister(start: *mut c_void) -> Result<()> {
    let known = NonNull::new(start.cast()).zip(lock(&REGISTERED).remove(&start.addr()));
    let (host, Registration { slot, .. }) =
        known.ok_or_else(|| invalid(format!("{start:?} is not registered")))?;
    slot.stream.device().synchronize()?;
    // SAFETY: it was registered on this device, whose work has ended.
    unsafe { slot.stream.foreign((), |raw, _| raw.unregister_host(host)) }
}

/// The lowest address of an array's elements, and the bytes from there to their end.
///
/// # Safety
/// The descriptor is null or has that rank.
unsafe fn extent(rank: i64, array: *const MemRef, size: i64) -> Result<(*mut c_void, usize)> {
    let rank = usize::try_from(rank).map_err(|_| invalid("the rank is negative"))?;
    // SAFETY: the caller's promise.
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
        /// A registered array as kernels see it.
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(
            _allocated: *mut c_void,
            aligned: *mut c_void,
            offset: i64,
            size: i64,
            stride: i64,
        ) -> MemRef1d {
            let first = aligned.addr().wrapping_add_signed(offset.wrapping_mul(4) as isize);
            let aligned = report(stringify!($name), || Ok(aligned.wrapping_byte_add(shift(first)?)));
            MemRef1d(MemRef { allocated: aligned, aligned, offset }, size, stride)
        }
    )*};
}

device_arrays!(mgpuMemGetDeviceMemRef1dFloat, mgpuMemGetDeviceMemRef1dInt32);

/// How far a registered address is moved for kernels.
fn shift(address: usize) -> Result<usize> {
    match lock(&REGISTERED).range(..=address).next_back() {
        Some((start, known)) if address - start < known.len => {
            Ok((known.on_device.0 as usize).wrapping_sub(*start))
        }
        _ => Err(invalid(format!("{address:#x} is not registered"))),
    }
}
