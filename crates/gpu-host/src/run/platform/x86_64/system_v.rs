//! Entering and leaving a kernel's stack with the System V calling convention.

use std::arch::naked_asm;

pub(in crate::run) use super::jump as switch;
use crate::run::context::Context;
use crate::run::fibers::{note_request, run_entry};

pub(in crate::run) const START: unsafe extern "C" fn() = start;

/// # Safety
/// As for [`note_request`].
#[unsafe(naked)]
pub(in crate::run) unsafe extern "C" fn suspend(_: *mut Context, _: u32, _: u32, _: u64, _: u64) {
    naked_asm!(
        "push rax",
        "call {note_request}",
        "pop rcx",
        "mov rdi, rax",
        "mov rsi, [rax + 16]",
        "jmp {switch}",
        note_request = sym note_request,
        switch = sym switch,
    )
}

/// Calls [`run_entry`], and leaves the stack for the fiber that it returns.
#[unsafe(naked)]
unsafe extern "C" fn start() {
    naked_asm!(
        "call {run_entry}",
        "mov rdi, rax",
        "mov rsp, [rdi]",
        "jmp [rdi + 8]",
        run_entry = sym run_entry,
    )
}
