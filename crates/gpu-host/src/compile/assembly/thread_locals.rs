//! Makes a kernel's thread-locals as cheap as plain variables.
//!
//! Shared memory and the built-in indices are thread-local. On x86-64, a shared library finds such a
//! variable with a call, which costs more than a barrier does. So kernels are compiled as if they were
//! part of a program, which addresses them from the FS segment. Then FS becomes GS, which the
//! scheduler points at the library's own thread-locals. Other processors need none of this.

use memchr::memmem;

use super::{is_instruction, lines};
use crate::image::FIND_THREAD_LOCALS;

const IS_NEEDED: bool = cfg!(all(target_arch = "x86_64", target_os = "linux"));

pub(super) const FLAGS: &[&str] =
    if IS_NEEDED { &["-ftls-model=local-exec", "-masm=att", "-mno-red-zone"] } else { &[] };

/// A thread-local that holds the address of the first. It stands in for `%fs:0`.
const START: &str = "__se_thread_locals";

pub(super) fn adapt(assembly: &[u8]) -> Vec<u8> {
    if !IS_NEEDED {
        return assembly.to_vec();
    }
    let mut adapted = Vec::with_capacity(assembly.len() + assembly.len() / 16);
    for line in lines(assembly) {
        let is_code = is_instruction(line) || line.starts_with(b"\t.quad");
        let is_affected = || memmem::find(line, b"%fs:").is_some() || line.contains(&b'@');
        match is_code && is_affected() {
            true => adapted.extend(adapt_line(&String::from_utf8_lossy(line)).bytes()),
            false => adapted.extend_from_slice(line),
        }
    }
    adapted.extend(finder().bytes());
    adapted
}

fn adapt_line(line: &str) -> String {
    // The stack protector's canary is the C library's, and stays where it is.
    if line.contains("%fs:40,") {
        return line.to_owned();
    }
    (line.replace("@tpoff", "@dtpoff").replace("@TPOFF", "@dtpoff"))
        .replace("%fs:0,", &format!("%gs:{START}@dtpoff,"))
        .replace("%fs:", "%gs:")
}

/// The function that tells the scheduler where the calling thread's thread-locals are.
fn finder() -> String {
    format!(
        "
	.section .tbss,\"awT\",@nobits
	.p2align 3
{START}:
	.zero 8
	.text
	.globl {FIND_THREAD_LOCALS}
	.type {FIND_THREAD_LOCALS}, @function
{FIND_THREAD_LOCALS}:
	pushq %rax
	leaq {START}@tlsld(%rip), %rdi
	callq __tls_get_addr@PLT
	movq %rax, {START}@dtpoff(%rax)
	popq %rcx
	ret
"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_access_moves_to_the_other_segment() {
        for (before, after) in [
            ("movl %fs:x@tpoff, %eax", "movl %gs:x@dtpoff, %eax"),
            ("movl %fs:x@TPOFF+4(,%rcx,4), %eax", "movl %gs:x@dtpoff+4(,%rcx,4), %eax"),
            ("addq %fs:0, %rax", "addq %gs:__se_thread_locals@dtpoff, %rax"),
            ("movl %fs:0(%rbp), %eax", "movl %gs:0(%rbp), %eax"),
            ("movl %fs:40(%rbp), %eax", "movl %gs:40(%rbp), %eax"),
            ("movq %fs:40, %rax", "movq %fs:40, %rax"),
        ] {
            assert_eq!(adapt_line(before), after);
        }
    }

    #[test]
    fn strings_stay_as_they_are() {
        let text = b"\t.string\t\"%fs:0, x@tpoff\"\n";
        assert!(adapt(text).starts_with(text));
    }
}
