//! `griddepcontrol.wait`, which makes a kernel safe to start before the stream's previous one ends.
//!
//! Compilers may move a load through a `const __restrict__` pointer above that instruction. So only
//! the machine code shows whether a kernel really waits first.

use super::tokens::Tokens;
use crate::elf::Section;
use crate::error::Result;

/// The architectures whose encoding is known: instructions of 16 bytes, with the operation in the
/// low nine bits and the predicate in bits 12 to 15.
const KNOWN: std::ops::Range<u32> = 90..130;
/// `ACQBULK` with no predicate, which is the wait.
const WAIT: u16 = 0x782e;

/// Whether an operation stays within registers and constant banks, and never branches: arithmetic,
/// conversions, `S2R`, `S2UR`, `LDC` and `LDCU`. `PREEXIT`, the trigger, is not among them.
fn is_local(instruction: u16) -> bool {
    matches!(instruction & 0x1ff, ..0x2d | 0x2f..0x114 | 0x118 | 0x119 | 0x1c3 | 0x182 | 0x1ac)
}

/// Whether every thread of this machine code waits before it touches memory.
pub(super) fn waits_at_start(code: &[u8]) -> bool {
    let mut instructions = code.chunks_exact(16).map(|it| u16::from_le_bytes([it[0], it[1]]));
    instructions.find(|&it| !is_local(it)) == Some(WAIT)
}

/// Whether a cubin's kernels can be judged. Those with `__constant__` variables cannot: an earlier
/// kernel may write one, and nothing promises that the wait refreshes the constant cache.
pub(super) fn can_judge(target: &str, sections: &[Section<'_>]) -> bool {
    number(target.as_bytes()).is_some_and(|it| KNOWN.contains(&it))
        && !sections.iter().any(|it| it.name == b".nv.constant3" && !it.data.is_empty())
}

/// The number in a target such as `sm_90a`.
fn number(target: &[u8]) -> Option<u32> {
    let target = str::from_utf8(target).ok()?.strip_prefix("sm_")?;
    target.trim_end_matches(|it: char| it.is_ascii_alphabetic()).parse().ok()
}

/// Returns PTX in which every kernel starts with `griddepcontrol.wait`, for `sm_90` or later.
///
/// It returns `None` for anything but PTX for `sm_70` or later, and for PTX that places that
/// instruction itself. Line numbers are kept.
///
/// ```
/// let ptx = gpu_image::with_initial_waits(b".version 7.0 .target sm_80 .entry k() { ret; }").unwrap();
/// assert_eq!(ptx, b".version 7.8 .target sm_90 .entry k() {griddepcontrol.wait; ret; }");
/// assert_eq!(gpu_image::with_initial_waits(&ptx), None);
/// ```
pub fn with_initial_waits(ptx: &[u8]) -> Option<Vec<u8>> {
    super::ptx::is_ptx(ptx).then(|| add_waits(ptx).ok())??
}

fn add_waits(ptx: &[u8]) -> Result<Option<Vec<u8>>> {
    let (mut tokens, mut out, mut done) = (Tokens::new(ptx), Vec::new(), 0);
    let (mut previous, mut is_in_header): (&[u8], _) = (&[], false);
    while let Some(token) = tokens.advance()? {
        let replacement: &[u8] = match (previous, token) {
            (_, b"griddepcontrol") => return Ok(None),
            (b".version", [b'0'..=b'6', b'.', ..] | [b'7', b'.', b'0'..=b'7']) => b"7.8",
            (b".target", _) => match number(token) {
                None | Some(..70) => return Ok(None),
                Some(..90) => b"sm_90",
                Some(_) => token,
            },
            (_, b"{") if is_in_header => b"{griddepcontrol.wait;",
            _ => token,
        };
        if replacement != token {
            out.extend([&ptx[done..tokens.offset() - token.len()], replacement].concat());
            done = tokens.offset();
        }
        let ends_header = token == b"{" || token == b";" && !previous.starts_with(b"\"");
        (previous, is_in_header) = (token, token == b".entry" || is_in_header && !ends_header);
    }
    out.extend(&ptx[done..]);
    Ok(Some(out))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judged(instructions: &[u16]) -> bool {
        waits_at_start(
            &instructions.iter().flat_map(|&it| u128::from(it).to_le_bytes()).collect::<Vec<_>>(),
        )
    }

    #[test]
    fn only_an_unconditional_wait_before_any_load_or_branch_counts() {
        let [constant, special, load, exit, trigger] = [0x7b82, 0x7919, 0x7981, 0x094d, 0x782d];
        assert!(judged(&[constant, special, WAIT, load]));
        for before in [load, exit, trigger, WAIT & 0x0fff] {
            assert!(!judged(&[constant, before, WAIT]), "{before:#x}");
        }
        assert!(!judged(&[constant, special]));
    }

    #[test]
    fn only_the_bodies_of_kernels_get_a_wait() {
        let ptx = |wait| {
            format!(
                ".version 8.5 .target sm_90a .entry declared(); .func f() {{ ret; }} // .entry {{\n\
             .entry k() .maxntid 32 .pragma \"nounroll\"; {{{wait} {{ }} }} .global .u8 g[1] = {{0}};"
            )
        };
        assert_eq!(
            with_initial_waits(ptx("").as_bytes()),
            Some(ptx("griddepcontrol.wait;").into())
        );
        assert_eq!(with_initial_waits(b".version 6.0 .target sm_52 .entry k() { ret; }"), None);
    }
}
