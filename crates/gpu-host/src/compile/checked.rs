//! Compiles kernels that call a hook at each access, and links them with the hooks.

use std::hash::Hash;
use std::process::Command;

use gpu_core::backend::compile_cached;
use gpu_core::{CompileOptions, Error, Image, Result};

use super::folder::{BUILT_IN, Folder};
use super::log::Log;
use super::{Compiler, assembly, flags, headers};
use crate::image::Target;

const KERNEL: &[&str] = &[
    "-D__SE_CHECK",
    "-g1",
    "-fsanitize=thread,alignment,shift-exponent,signed-integer-overflow,float-cast-overflow",
    "-fno-sanitize-recover=alignment",
    "--param=tsan-instrument-func-entry-exit=0",
    "--param=tsan-distinguish-volatile=1",
    "-Wno-tsan",
    "-fno-builtin-memcpy",
    "-fno-builtin-memmove",
    "-fno-builtin-memset",
    // Each access stays where the source has it, and none is made up or merged with another.
    "-O1",
    "-fno-tree-loop-im",
    "-fno-tree-sink",
    "-fno-tree-cselim",
    "-fno-ipa-modref",
    "-fno-aggressive-loop-optimizations",
    // This has multiplications and additions fused, as they are without checks.
    "-fexpensive-optimizations",
    "-finline-functions",
    "-ftls-model=local-dynamic",
    // The variables are moved apart afterwards.
    "-fno-section-anchors",
    // The hooks' state is there.
    if cfg!(target_arch = "x86_64") { "-ffixed-r15" } else { "-ffixed-x28" },
];

const HOOKS: &[&str] = &[
    "-c",
    "-O2",
    "-g0",
    "-w",
    "-fno-sanitize=all",
    "-fno-tree-loop-distribute-patterns",
    "-fno-ipa-icf",
    "-ftls-model=local-dynamic",
    "-fno-tree-vectorize",
];

/// The C library's functions that the hooks stand before.
const WRAP: &[&str] = &[
    "-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset,--wrap=malloc,--wrap=free",
    "-Wl,--wrap=sincos,--wrap=frexp,--wrap=modf,--wrap=remquo",
    "-Wl,--wrap=sincosf,--wrap=frexpf,--wrap=modff,--wrap=remquof",
];

/// Bytes before each variable, so that an index just outside one does not reach the next. It is a
/// multiple of any alignment that a GPU allows.
const GAP: usize = 4096;

const FIND_LOCAL: &[u8] = b"__tls_get_addr";

/// All that decides what the checks add to an image.
pub(super) fn setup() -> impl Hash {
    (headers::CHECK, KERNEL, HOOKS, WRAP, GAP)
}

/// What the kernel's own options are followed by.
pub(super) fn flags(compiler: &Compiler) -> Result<Vec<&'static str>> {
    if cfg!(windows) {
        return Err(Error::unsupported("checking kernels on Windows")
            .with_remedy("check them on Linux, as under WSL"));
    }
    if compiler.is_clang() {
        return Err(Error::unsupported(format_args!("checking kernels with {compiler}"))
            .with_remedy("install g++, and name it in the variable CXX"));
    }
    Ok(KERNEL.to_vec())
}

/// The command that links the kernel's assembly with the hooks, less its output and libraries.
pub(super) fn linker(
    compiler: &Compiler,
    target: Target,
    folder: &Folder,
    assembly: &[u8],
    log: &mut Log<'_>,
) -> Result<Command> {
    // The hooks take longer to compile than most kernels, and are the same for all.
    let options = CompileOptions::new();
    let key = (setup(), headers::files().collect::<Vec<_>>(), target.flags(), compiler.to_string());
    let hooks = compile_cached(&key, "", &options, |files| {
        files.extend(compiler.files());
        for (name, text) in headers::CHECK {
            folder.write(&format!("{BUILT_IN}/{name}"), text.as_bytes())?;
        }
        let (source, object) = (folder.path(BUILT_IN).join(headers::HOOKS), folder.path("hooks.o"));
        let mut command = compiler.command();
        command.args(flags::ALWAYS).args(flags::SYSTEM).args(flags::GCC_SYSTEM);
        command.args(target.flags()).args(HOOKS);
        log.run(command.arg(source).arg("-o").arg(&object))?;
        folder.read(&object).map(Image::new)
    })?;
    let mut command = compiler.command();
    command.args(WRAP).arg(folder.write("kernel.s", &adapt(assembly))?);
    command.arg(folder.write("hooks.o", &hooks.bytes)?);
    Ok(command)
}

/// Spaces the variables out, has the hooks find thread-locals, and keeps the sanitizer's constructor
/// from running on loading.
fn adapt(assembly: &[u8]) -> Vec<u8> {
    let mut adapted = Vec::with_capacity(assembly.len());
    for (number, line) in assembly.split_inclusive(|&byte| byte == b'\n').enumerate() {
        if assembly::starts_sanitizers_constructors(line) {
            adapted.extend_from_slice(b"\t.data\n");
            continue;
        }
        // Only the local-dynamic form is a plain call, with no prefix.
        if line.starts_with(b"\tcall\t")
            && adapted.ends_with(b"@tlsld(%rip), %rdi\n")
            && let Some(at) = memchr::memmem::find(line, FIND_LOCAL)
        {
            adapted.extend(
                [&line[..at], b"__se_thread_local", &line[at + FIND_LOCAL.len()..]].concat(),
            );
            continue;
        }
        let symbol = line.strip_prefix(b"\t.type\t").filter(|rest| rest.ends_with(b"object\n"));
        if symbol.is_some_and(|symbol| !symbol.starts_with(b".")) {
            adapted.extend(format!("\t.zero {GAP}\n").bytes());
        } else if line.starts_with(b"\t.comm\t") {
            adapted.extend(format!("\t.lcomm .Lgap{number}, {GAP}\n").bytes());
        }
        adapted.extend_from_slice(line);
    }
    adapted
}
