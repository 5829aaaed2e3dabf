//! What code from TensorFlow's kernel generator calls.

use std::ffi::{CStr, c_char, c_void};

use streamexec::{Error, ErrorKind, LaunchOptions};

use crate::context::Context;
use crate::memory::Allocation;
use crate::status::{Failure, OK, UNKNOWN};
use crate::values::{grid, image_len, invalid, text};

static PLAIN: LaunchOptions = LaunchOptions::new();

/// Queues a kernel of the image at `blob`, which is loaded the first time that its address is seen.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _mlir_ciface_tf_launch_kernel(
    context: *mut Context,
    blob: *const c_void,
    kernel_name: *const c_char,
    grid_x: isize,
    grid_y: isize,
    grid_z: isize,
    block_x: isize,
    block_y: isize,
    block_z: isize,
    params: *const *const c_void,
) {
    // SAFETY: the header requires a live context, a C string for the name, a complete image at
    // `blob` that never changes, and one valid pointer in `params` for each of the kernel's
    // parameters. The generated code is responsible for what the kernel accesses.
    let _ = unsafe {
        Context::run_unless_failed(context, "tf_launch_kernel", |context| {
            let module = context.modules.module_at(blob.cast(), || image_len(blob))?;
            let kernel = module.kernel_ref(text(kernel_name, "kernel's name")?)?;
            let grid = grid([grid_x, grid_y, grid_z], [block_x, block_y, block_z])?;
            context.stream.launch_raw(kernel, grid, &PLAIN, params)
        })
    };
}

/// Allocates device memory, or returns null. An input's buffer is never reused for the result, so
/// the last three arguments are ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _mlir_ciface_tf_alloc(
    context: *mut Context,
    elements: usize,
    element_size: usize,
    _output_index: i32,
    _candidate_count: i32,
    _candidate_inputs: *const i32,
) -> *mut c_void {
    let alloc = |context: &Context| {
        let len = elements.checked_mul(element_size).ok_or_else(|| {
            let message = format!("out of memory: {elements} elements of {element_size} bytes");
            Error::new(ErrorKind::OutOfMemory, message)
        })?;
        context.allocations.add(&context.stream, len, false)
    };
    // SAFETY: the header requires `context` to be null or not yet destroyed.
    unsafe { Context::run_unless_failed(context, "tf_alloc", alloc) }.unwrap_or_default()
}

/// Frees memory once the work enqueued so far has finished. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _mlir_ciface_tf_dealloc(context: *mut Context, address: *mut c_void) {
    let free = |context: &Context| match (!address.is_null())
        .then(|| context.allocations.remove(address))
        .transpose()?
    {
        Some(Allocation::Device(view)) => context.stream.claim((view.write(),)),
        Some(Allocation::Pinned(mut pinned)) => context.stream.claim((&mut pinned,)),
        None => Ok(()),
    };
    // SAFETY: the header requires `context` to be null or not yet destroyed.
    let _ = unsafe { Context::run(context, "tf_dealloc", free) };
}

/// Makes this the context's error, unless it has one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _mlir_ciface_tf_report_error(
    context: *mut Context,
    code: i32,
    message: *const c_char,
) {
    let report = |context: &Context| {
        if message.is_null() {
            return Err(invalid(format!("error {code} was reported with a null message")));
        }
        // SAFETY: the header requires a non-null `message` to be a C string.
        let message = unsafe { CStr::from_ptr(message) }.to_string_lossy();
        let code = if code == OK { UNKNOWN } else { code };
        Ok(context.error.get_or_init(|| Failure::new(code, &message)).set_as_last())
    };
    // SAFETY: the header requires `context` to be null or not yet destroyed.
    let _ = unsafe { Context::run(context, "tf_report_error", report) };
}
