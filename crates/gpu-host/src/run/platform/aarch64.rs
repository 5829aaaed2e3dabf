//! Switching stacks on AArch64. `hint #34` and `hint #36` are `bti c` and `bti j`.

use std::arch::naked_asm;

use crate::run::context::{Context, Fiber, LANES};
use crate::run::fibers::{note_request, run_entry};

pub(in crate::run) const START: unsafe extern "C" fn() = start;

/// Suspends the caller as `from`, and resumes `to`.
///
/// # Safety
/// `to` waits, and `from` can be written.
#[unsafe(naked)]
pub(in crate::run) unsafe extern "C" fn switch(from: *mut Fiber, to: *mut Fiber) {
    naked_asm!(
        ".macro se_saved_registers pair",
        "\\pair x29, x30, [sp]",
        "\\pair x19, x20, [sp, #16]",
        "\\pair x21, x22, [sp, #32]",
        "\\pair x23, x24, [sp, #48]",
        "\\pair x25, x26, [sp, #64]",
        "\\pair x27, x28, [sp, #80]",
        "\\pair d8, d9, [sp, #96]",
        "\\pair d10, d11, [sp, #112]",
        "\\pair d12, d13, [sp, #128]",
        "\\pair d14, d15, [sp, #144]",
        ".endm",
        "sub sp, sp, #160",
        "se_saved_registers stp",
        "mov x2, sp",
        "adr x3, 2f",
        "stp x2, x3, [x0]",
        "mov x0, x1",
        "ldp x2, x3, [x0]",
        "mov sp, x2",
        "br x3",
        "2: hint #36",
        "se_saved_registers ldp",
        "add sp, sp, #160",
        "ret",
        ".purgem se_saved_registers",
    )
}

/// # Safety
/// As for [`note_request`].
#[unsafe(naked)]
pub(in crate::run) unsafe extern "C" fn suspend(_: *mut Context, _: u32, _: u32, _: u64, _: u64) {
    naked_asm!(
        "hint #34",
        "stp x29, x30, [sp, #-16]!",
        "bl {note_request}",
        "ldp x29, x30, [sp], #16",
        "ldr x1, [x0, #16]",
        "b {switch}",
        note_request = sym note_request,
        switch = sym switch,
    )
}

/// Calls [`run_entry`], and leaves the stack for the fiber that it returns.
#[unsafe(naked)]
unsafe extern "C" fn start() {
    naked_asm!(
        "hint #36",
        "bl {run_entry}",
        "ldp x2, x3, [x0]",
        "mov sp, x2",
        "br x3",
        run_entry = sym run_entry,
    )
}

/// The set of lanes whose word is `wanted`.
pub(in crate::run) fn equal_lanes(words: &[u32; LANES], wanted: u32) -> u32 {
    words.iter().rev().fold(0, |set, &word| set << 1 | u32::from(word == wanted))
}
