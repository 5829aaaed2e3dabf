//! Gives a DLL what ELF has by itself: the sizes of its variables, and thread-locals that are cheap
//! and need no code to run on loading.
//!
//! The scheduler has one area of memory for each system thread, and keeps its address in that
//! thread's `NT_TIB`. Every thread-local gets an offset in it here:
//!
//! - Shared memory is compiled as emulated thread-locals. Each has a descriptor, which the code passes
//!   to `__emutls_get_address`. The offset goes into the descriptor, and the call becomes an addition.
//! - GCC vectorises nothing around such a call. So it gets the built-in indices as plain variables in
//!   a section of their own, and each use of one is made relative to the area, through R11.
//!
//! It also sends calls of math functions to the system's C library.

use std::collections::HashMap;
use std::fmt::Write;

use super::lines;
use crate::image::{EMULATED, END_OF, THREAD_AREA};

/// The word of `NT_TIB` that `run::platform` sets.
const AREA: &str = "%gs:0x28";
/// `__SE_LOCAL` in `include/streamexec/system.h` names it.
const INDICES: &str = ".selocal";
/// No variable in that section is larger.
const INDEX_SIZE: u64 = 16;
/// No guard of a lazily initialised thread-local is larger. The area is zeroed up to the last one.
const GUARD_SIZE: u64 = 8;
const FIND: &str = "__emutls_get_address";

/// The Universal C Runtime's functions that MinGW's import library hides, in favour of its own.
const HIDDEN_MATH: [&str; 26] = [
    "acosf", "asinf", "atan2", "atan2f", "atanf", "cos", "cosf", "coshf", "exp", "expf", "fmod",
    "fmodf", "ldexp", "lgamma", "lgammaf", "log", "log10f", "logf", "modf", "modff", "pow", "powf",
    "sin", "sinf", "sinhf", "tanf",
];

/// The directives that add to a variable.
const DATA: [&str; 12] = [
    ".ascii", ".asciz", ".byte", ".fill", ".long", ".octa", ".quad", ".short", ".space", ".value",
    ".word", ".zero",
];

pub(super) fn adapt(assembly: &[u8]) -> Vec<u8> {
    let layout = Layout::new(assembly);
    let mut adapted = Vec::with_capacity(assembly.len() + assembly.len() / 8);
    let mut is_debug = false;
    // The latest label, while nothing but data has followed it, and how many lines of that.
    let mut variable: Option<(&str, usize)> = None;
    for raw in lines(assembly) {
        let line = Line::new(raw);
        let mut replacement = None;
        if let Some((name, count)) = &mut variable {
            if DATA.contains(&line.first) {
                // A descriptor has a size, an alignment, and then a word for the run-time library.
                let offset = layout.emulated.get(name).filter(|_| *count == 2);
                replacement = offset.map(|offset| format!("\t.quad\t{offset}\n"));
                *count += 1;
            } else if !line.first.is_empty() {
                if *count > 0 {
                    adapted.extend(end_of(name, ".").bytes());
                }
                variable = None;
            }
        }
        variable = line.label().map(|name| (name, 0)).or(variable);
        is_debug = line.section().map_or(is_debug, |name| name.starts_with(".debug"));
        match (line.first, line.rest.split(',').next()) {
            ("call" | "callq", Some(FIND)) => replacement = Some(find()),
            (".lcomm", Some(name)) => {
                let size = line.rest.split(',').nth(1).unwrap_or("0");
                let end = end_of(name, &format!("{name}+{size}"));
                replacement = Some(format!("\t.lcomm\t{}\n{end}", line.rest));
            }
            _ if !is_debug => replacement = replacement.or_else(|| layout.move_index(&line)),
            _ => {}
        }
        adapted.extend_from_slice(replacement.as_ref().map_or(raw, String::as_bytes));
    }
    adapted.extend(variable.map(|(name, _)| end_of(name, ".")).unwrap_or_default().bytes());
    adapted.extend(layout.epilogue().bytes());
    for name in HIDDEN_MATH {
        // A source may have a function or a variable of that name itself.
        let jump =
            format!(".ifndef {name}\n\t.text\n{name}:\n\tjmp\t*__imp_{name}(%rip)\n.endif\n");
        adapted.extend(jump.bytes());
    }
    adapted
}

fn end_of(name: &str, address: &str) -> String {
    format!("\t.set\t{END_OF}{name}, {address}\n")
}

/// What takes the place of a call of [`FIND`].
fn find() -> String {
    format!("\tmovq\t16(%rcx), %rax\n\taddq\t{AREA}, %rax\n")
}

/// A line's first word and the rest, without a comment. The rest of a string is of no interest.
struct Line<'a> {
    first: &'a str,
    rest: &'a str,
}

impl<'a> Line<'a> {
    fn new(line: &'a [u8]) -> Self {
        let text = line.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let text = text.split(['#', '"']).next().unwrap_or_default().trim();
        let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        Self { first, rest: rest.trim_start() }
    }

    /// The label that it defines, unless that is one of the compiler's own.
    fn label(&self) -> Option<&'a str> {
        let is_own = |c: char| c == '.' || c.is_ascii_digit();
        self.first.strip_suffix(':').filter(|name| !name.starts_with(is_own))
    }

    /// The section that it starts.
    fn section(&self) -> Option<&'a str> {
        match self.first {
            ".section" => self.rest.split(',').next(),
            ".text" | ".data" | ".bss" => Some(self.first),
            _ => None,
        }
    }
}

/// Where each thread-local is in the area.
#[derive(Default)]
struct Layout<'a> {
    indices: HashMap<&'a str, u64>,
    /// By the name of the descriptor.
    emulated: HashMap<&'a str, u64>,
    zeroed: u64,
    len: u64,
}

impl<'a> Layout<'a> {
    fn new(assembly: &'a [u8]) -> Self {
        let (mut layout, mut emulated, mut section) = (Self::default(), Vec::new(), "");
        let mut lines = lines(assembly).map(Line::new).filter(|line| !line.first.is_empty());
        while let Some(line) = lines.next() {
            section = line.section().unwrap_or(section);
            match line.label() {
                Some(name) if section == INDICES => {
                    layout.indices.insert(name, layout.len);
                    layout.len += INDEX_SIZE;
                }
                Some(name) if name.starts_with(EMULATED) => {
                    let mut number = || lines.next().and_then(|it| it.rest.parse::<u64>().ok());
                    emulated.push((number().unwrap_or(0), number().unwrap_or(1), name));
                }
                _ => {}
            }
        }
        emulated.sort_unstable();
        for (size, alignment, name) in emulated {
            let offset = layout.len.next_multiple_of(alignment.max(1));
            layout.emulated.insert(name, offset);
            layout.len = offset.saturating_add(size).min(u32::MAX.into());
            layout.zeroed = if size <= GUARD_SIZE { layout.len } else { layout.zeroed };
        }
        layout
    }

    /// The line with a built-in index addressed in the area, if it names one.
    fn move_index(&self, line: &Line<'_>) -> Option<String> {
        let mut words = line.rest.split(|c: char| !c.is_ascii_alphanumeric() && !"_.$".contains(c));
        let (name, offset) = words.find_map(|word| self.indices.get_key_value(word))?;
        if !line.rest.contains("(%rip)") {
            let problem = "the address of a built-in index cannot be stored in a table on Windows";
            return (line.first == ".quad").then(|| format!("\t.error\t\"{problem}\"\n"));
        }
        let operands = line.rest.replace(name, &offset.to_string()).replace("(%rip)", "(%r11)");
        Some(format!("\tmovq\t{AREA}, %r11\n\t{}\t{operands}\n", line.first))
    }

    /// [`FIND`] for the calls that are jumps, and the two words that tell the scheduler of the area.
    fn epilogue(&self) -> String {
        let mut text = format!("\t.text\n{FIND}:\n{}\tret\n", find());
        let Self { len, zeroed, .. } = self;
        let _ = write!(
            text,
            "\t.section\t.rdata,\"dr\"\n\t.p2align\t2\n\t.globl\t{THREAD_AREA}\n\
             {THREAD_AREA}:\n\t.long\t{len}, {zeroed}\n\
             \t.section\t.drectve\n\t.ascii\t\" -export:{THREAD_AREA},data\"\n"
        );
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn adapted(assembly: &str) -> String {
        String::from_utf8(adapt(assembly.as_bytes())).unwrap()
    }

    #[test]
    fn each_variable_gets_a_symbol_at_its_end_and_no_function_does() {
        let text =
            adapted("f:\n\tret\na:   # @a\n\t.long\t1\n\t.ascii \"b:\"\n\t.text\n.lcomm c,28,16\n");
        assert!(text.contains("\t.ascii \"b:\"\n\t.set\t__se_end.a, .\n\t.text\n"), "{text}");
        assert!(text.contains("\t.set\t__se_end.c, c+28\n"), "{text}");
        assert_eq!(text.matches(END_OF).count(), 2);
    }

    #[test]
    fn thread_locals_are_aligned_and_the_guards_come_first() {
        let descriptor = |name, size, alignment| {
            format!(
                "{EMULATED}{name}:\n\t.quad\t{size}\n\t.quad\t{alignment}\n\t.quad\t0\n\t.quad\t0\n"
            )
        };
        let text = adapted(&(descriptor("tile", 1024, 64) + &descriptor("guard", 1, 1)));
        assert!(text.contains("\t.quad\t1024\n\t.quad\t64\n\t.quad\t64\n"), "{text}");
        assert!(text.contains("\t.long\t1088, 1\n"), "{text}");
    }

    #[test]
    fn only_the_indices_move_to_the_area() {
        let indices = "\t.section\t.selocal,\"w\"\nx:\n\t.space 4\ny:\n\t.space 12\n\t.data\n";
        let text = adapted(&format!("\tmovl\t4+y(%rip), %eax\n\tincl\tyy(%rip)\n{indices}"));
        let expected = "\tmovq\t%gs:0x28, %r11\n\tmovl\t4+16(%r11), %eax\n\tincl\tyy(%rip)\n";
        assert!(text.starts_with(expected), "{text}");
        assert!(adapted(&format!("{indices}\t.quad\ty+4\n")).contains(".error"));
    }
}
