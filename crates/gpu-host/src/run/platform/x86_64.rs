//! Switching stacks on x86-64, with the System V calling convention.

use std::arch::naked_asm;
use std::arch::x86_64::{
    __m128i, _mm_cmpeq_epi32, _mm_movemask_epi8, _mm_packs_epi16, _mm_packs_epi32, _mm_set1_epi32,
};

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
        "push rbp; push rbx; push r12; push r13; push r14; push r15",
        "lea rax, [rip + 2f]",
        "mov [rdi], rsp",
        "mov [rdi + 8], rax",
        "mov rdi, rsi",
        "mov rsp, [rdi]",
        "jmp [rdi + 8]",
        "2:",
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
        // `ret` would be predicted to go where the last thread stopped, one barrier further on.
        "pop rcx",
        "jmp rcx",
    )
}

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

/// The set of lanes whose word is `wanted`.
#[inline]
pub(in crate::run) fn equal_lanes(words: &[u32; LANES], wanted: u32) -> u32 {
    // SAFETY: every x86-64 processor has SSE2, and both arrays are 128 bytes of plain integers.
    unsafe {
        let vectors = std::mem::transmute::<[u32; LANES], [__m128i; 8]>(*words);
        let equal = |at: usize| _mm_cmpeq_epi32(vectors[at], _mm_set1_epi32(wanted as i32));
        let eight = |at| _mm_packs_epi32(equal(at), equal(at + 1));
        let sixteen = |at| _mm_movemask_epi8(_mm_packs_epi16(eight(at), eight(at + 2))) as u32;
        sixteen(0) | sixteen(4) << 16
    }
}
