//! Switching stacks on x86-64.

use std::arch::naked_asm;
use std::arch::x86_64::{
    __m128i, _mm_cmpeq_epi32, _mm_movemask_epi8, _mm_packs_epi16, _mm_packs_epi32, _mm_set1_epi32,
};

pub(in crate::run) use convention::{START, suspend, switch};

use crate::run::context::{Fiber, LANES};

#[cfg_attr(windows, path = "microsoft.rs")]
#[cfg_attr(not(windows), path = "system_v.rs")]
mod convention;

/// Suspends the caller as `from`, and resumes `to`, whose address is then in RDI on every system.
///
/// # Safety
/// `to` waits, and `from` can be written.
#[unsafe(naked)]
pub(in crate::run) unsafe extern "sysv64" fn jump(from: *mut Fiber, to: *mut Fiber) {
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
