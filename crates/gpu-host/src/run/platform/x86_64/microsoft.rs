//! Entering and leaving a kernel's stack with Microsoft's calling convention. The compiler saves the
//! further registers that it keeps, around each call of [`jump`].

use std::arch::{asm, naked_asm};

use super::jump;
use crate::run::context::{Context, Fiber};
use crate::run::fibers::{note_request, run_entry};

pub(in crate::run) const START: unsafe extern "C" fn() = start;

/// The x87 control word with every exception masked, and 64 bits of precision.
const EXTENDED_PRECISION: u16 = 0x37f;

/// Suspends the scheduler as `from`, and resumes `to`.
///
/// Microsoft's `__chkstk` takes a stack pointer below the thread's limit for a large frame, and touches
/// every page down to it. So the thread's stack has no bounds while a kernel runs. And
/// Windows rounds `long double` as `double`, where the headers count on its full precision.
///
/// # Safety
/// `to` waits, and `from` can be written.
pub(in crate::run) unsafe fn switch(from: *mut Fiber, to: *mut Fiber) {
    // SAFETY: the fibers are as `jump` needs them, and the settings are put back on the thread's own stack.
    unsafe {
        let bounds = replace_bounds([usize::MAX, 0]);
        let control = replace_x87_control(EXTENDED_PRECISION);
        jump(from, to);
        replace_x87_control(control);
        replace_bounds(bounds);
    }
}

/// Sets the x87 control word, and returns what it was.
fn replace_x87_control(new: u16) -> u16 {
    let mut old = 0;
    // SAFETY: both addresses are of live words, and Rust's own arithmetic does not use the x87.
    unsafe {
        asm!("fnstcw [{}]", "fldcw [{}]", in(reg) &raw mut old, in(reg) &raw const new, options(nostack));
    }
    old
}

/// Sets `NT_TIB::StackBase` and `StackLimit`, and returns what they were.
///
/// # Safety
/// The new bounds include every stack that the thread uses until they are replaced.
unsafe fn replace_bounds([base, limit]: [usize; 2]) -> [usize; 2] {
    let (old_base, old_limit);
    // SAFETY: GS addresses the calling thread's own `NT_TIB`, which fibers are meant to change.
    unsafe {
        asm!(
            "mov {old_base}, gs:[0x08]",
            "mov {old_limit}, gs:[0x10]",
            "mov gs:[0x08], {base}",
            "mov gs:[0x10], {limit}",
            old_base = out(reg) old_base,
            old_limit = out(reg) old_limit,
            base = in(reg) base,
            limit = in(reg) limit,
            options(nostack, preserves_flags),
        );
    }
    [old_base, old_limit]
}

/// # Safety
/// As for [`note_request`].
pub(in crate::run) unsafe extern "C" fn suspend(
    context: *mut Context,
    request_and_rank: u32,
    block_x: u32,
    value: u64,
    mask_and_line: u64,
) {
    // SAFETY: the caller is such a kernel, and its fiber is linked to one that waits.
    unsafe {
        let fiber = note_request(context, request_and_rank, block_x, value, mask_and_line);
        jump(fiber, (*fiber).next);
    }
}

/// Calls [`run_entry`], and leaves the stack for the fiber that it returns.
#[unsafe(naked)]
unsafe extern "C" fn start() {
    naked_asm!(
        "mov rcx, rdi",
        // The callee's shadow space.
        "sub rsp, 32",
        "call {run_entry}",
        "mov rdi, rax",
        "mov rsp, [rdi]",
        "jmp [rdi + 8]",
        run_entry = sym run_entry,
    )
}
