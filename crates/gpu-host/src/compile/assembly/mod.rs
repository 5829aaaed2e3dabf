//! Edits the compiler's assembly, for what no option can ask of it.

pub(super) mod lockstep;
mod thread_locals;
mod windows;

use super::Compiler;

/// The options that these edits and `switch.h` rely on. They come after the user's.
pub(super) fn flags(compiler: &Compiler) -> &'static [&'static str] {
    match cfg!(windows) {
        true if compiler.is_clang() => &["-masm=att", "-femulated-tls"],
        true => &["-masm=att", "-ffixed-r11"],
        false => thread_locals::FLAGS,
    }
}

/// Readies the assembly of a kernel without checks to be assembled and linked.
pub(super) fn finish(assembly: &[u8]) -> Vec<u8> {
    if cfg!(windows) { windows::adapt(assembly) } else { thread_locals::adapt(assembly) }
}

fn lines(assembly: &[u8]) -> impl Iterator<Item = &[u8]> {
    assembly.split_inclusive(|&byte| byte == b'\n')
}

/// Whether a line is an instruction, and no label, directive or comment.
fn is_instruction(line: &[u8]) -> bool {
    line.starts_with(b"\t") && line.get(1).is_some_and(u8::is_ascii_lowercase)
}

/// Whether a line starts the section that has ThreadSanitizer's constructor, which must not run.
pub(super) fn starts_sanitizers_constructors(line: &[u8]) -> bool {
    const SECTIONS: [&[u8]; 4] =
        [b".init_array.00099,", b".init_array.0,", b".ctors.65436,", b".ctors.65535,"];
    SECTIONS.iter().any(|section| {
        line.strip_prefix(b"\t.section\t").is_some_and(|rest| rest.starts_with(section))
    })
}
