//! Moves a system thread from one of a block's threads to another.
//!
//! [`enter`] notes where the system thread's stack ends and calls the kernel. [`suspend`] pushes the
//! registers that a call must keep, and asks [`schedule`] what comes next. That is either a stack to
//! return into, which is a waiting thread's or `enter`'s own, or a new one to call the kernel on.

#![cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    allow(unused)
)]

use std::mem::offset_of;

use super::block::{Machine, schedule};
use super::context::{Context, request};
pub(super) use target::{enter, suspend};

/// Whether kernels can run on this platform.
pub(crate) const IS_SUPPORTED: bool =
    cfg!(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")));

const TOP: usize = offset_of!(Machine, stack_top);
const ENTRY: usize = offset_of!(Machine, entry);

/// What runs next. It is returned in two registers.
#[repr(C)]
pub(super) struct Next {
    stack: *const u8,
    is_new: usize,
}

impl Next {
    /// Returns into the code whose registers are at `stack`.
    pub(super) fn resume(stack: *const u8) -> Self {
        Self { stack, is_new: 0 }
    }

    /// Calls the kernel on a stack that ends at `top`, a multiple of 16.
    pub(super) fn start(top: *const u8) -> Self {
        Self { stack: top, is_new: 1 }
    }
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod target {
    use super::*;

    macro_rules! save {
        () => {
            "push rbp; push rbx; push r12; push r13; push r14; push r15; push rax; mov rbx, rdi"
        };
    }

    /// # Safety
    /// `context` starts a [`Machine`] that is ready for its kernel, and running that is sound.
    #[unsafe(naked)]
    pub(in crate::run) unsafe extern "C" fn enter(context: *mut Context) {
        std::arch::naked_asm!(
            save!(),
            "mov [rbx + {top}], rsp",
            "mov rax, rsp",
            "mov edx, 1",
            "jmp {dispatch}",
            top = const TOP,
            dispatch = sym dispatch,
        )
    }

    /// # Safety
    /// The caller is a kernel that [`enter`] started with this context.
    #[unsafe(naked)]
    pub(in crate::run) unsafe extern "C" fn suspend(
        _: *mut Context,
        _: u32,
        _: u32,
        _: u64,
        _: u64,
    ) {
        std::arch::naked_asm!(
            save!(),
            "mov r9, rsp",
            "call {schedule}",
            "jmp {dispatch}",
            schedule = sym schedule,
            dispatch = sym dispatch,
        )
    }

    /// Acts on the [`Next`] in `rax` and `rdx`, with the context in `rbx`.
    #[unsafe(naked)]
    unsafe extern "C" fn dispatch() {
        std::arch::naked_asm!(
            "2:",
            "mov rsp, rax",
            "test rdx, rdx",
            "jnz 3f",
            "pop rax; pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
            // `ret` would be predicted to go where the last thread stopped, one barrier further on.
            "pop rcx",
            "jmp rcx",
            "3:",
            "mov rdi, rbx",
            "call [rbx + {entry}]",
            "mov rdi, rbx",
            "mov esi, {returned}",
            "call {schedule}",
            "jmp 2b",
            entry = const ENTRY,
            returned = const request::RETURNED,
            schedule = sym schedule,
        )
    }
}

#[cfg(all(target_os = "linux", target_arch = "aarch64"))]
mod target {
    use super::*;

    macro_rules! registers {
        ($pair:literal) => {
            concat!(
                $pair,
                " x29, x30, [sp]\n",
                $pair,
                " x19, x20, [sp, #16]\n",
                $pair,
                " x21, x22, [sp, #32]\n",
                $pair,
                " x23, x24, [sp, #48]\n",
                $pair,
                " x25, x26, [sp, #64]\n",
                $pair,
                " x27, x28, [sp, #80]\n",
                $pair,
                " d8, d9, [sp, #96]\n",
                $pair,
                " d10, d11, [sp, #112]\n",
                $pair,
                " d12, d13, [sp, #128]\n",
                $pair,
                " d14, d15, [sp, #144]\n",
            )
        };
    }

    macro_rules! save {
        () => {
            concat!("sub sp, sp, #160\n", registers!("stp"), "mov x19, x0\n", "mov x5, sp")
        };
    }

    /// # Safety
    /// `context` starts a [`Machine`] that is ready for its kernel, and running that is sound.
    #[unsafe(naked)]
    pub(in crate::run) unsafe extern "C" fn enter(context: *mut Context) {
        std::arch::naked_asm!(
            save!(),
            "str x5, [x19, #{top}]",
            "mov x0, x5",
            "mov x1, #1",
            "b {dispatch}",
            top = const TOP,
            dispatch = sym dispatch,
        )
    }

    /// # Safety
    /// The caller is a kernel that [`enter`] started with this context.
    #[unsafe(naked)]
    pub(in crate::run) unsafe extern "C" fn suspend(
        _: *mut Context,
        _: u32,
        _: u32,
        _: u64,
        _: u64,
    ) {
        std::arch::naked_asm!(
            // `bti c`: kernels call this through a pointer.
            "hint #34",
            save!(),
            "bl {schedule}",
            "b {dispatch}",
            schedule = sym schedule,
            dispatch = sym dispatch,
        )
    }

    /// Acts on the [`Next`] in `x0` and `x1`, with the context in `x19`.
    #[unsafe(naked)]
    unsafe extern "C" fn dispatch() {
        std::arch::naked_asm!(
            "2:",
            "mov sp, x0",
            "cbnz x1, 3f",
            registers!("ldp"),
            "add sp, sp, #160",
            "ret",
            "3:",
            "mov x0, x19",
            "ldr x2, [x19, #{entry}]",
            "blr x2",
            "mov x0, x19",
            "mov w1, #{returned}",
            "bl {schedule}",
            "b 2b",
            entry = const ENTRY,
            returned = const request::RETURNED,
            schedule = sym schedule,
        )
    }
}

/// No module loads on these platforms, so there is never a kernel to enter.
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
mod target {
    use super::*;

    pub(in crate::run) unsafe extern "C" fn enter(_: *mut Context) {
        let _ = schedule;
    }

    pub(in crate::run) unsafe extern "C" fn suspend(
        _: *mut Context,
        _: u32,
        _: u32,
        _: u64,
        _: u64,
    ) {
    }
}
