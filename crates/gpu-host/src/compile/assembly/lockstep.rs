//! Keeps only the `volatile` hooks of ThreadSanitizer's instrumentation, and finds the functions that
//! reach one. `include/streamexec/lockstep.h` has the hooks.

use std::collections::{BTreeSet, HashMap};

use super::{is_instruction, lines, starts_sanitizers_constructors};
use crate::compile::Compiler;
use crate::image::LOCKSTEP;

const BOTH: &[&str] = &[
    "-D__SE_LOCKSTEP",
    // The scheduler puts the accesses in the source's order by their lines.
    "-g1",
    // A hook must see its caller, and each call must look like one.
    "-fno-optimize-sibling-calls",
];

/// Without a PLT, AArch64 calls a hook through a register, so the call does not show the hook's name.
const NAMED_CALLS: &[&str] = if cfg!(target_arch = "aarch64") { &["-fplt"] } else { &[] };

const GCC: &[&str] = &[
    "-fsanitize=thread",
    "--param=tsan-distinguish-volatile=1",
    "--param=tsan-instrument-func-entry-exit=0",
    "-Wno-tsan",
];

const CLANG: &[&str] = &[
    // The driver refuses the option for systems that have no run-time library, though none is needed.
    if cfg!(windows) { "-Xclang" } else { "-fsanitize=thread" },
    "-fsanitize=thread",
    "-gdwarf-4",
    "-gline-tables-only",
    "-mllvm",
    "-tsan-distinguish-volatile",
    "-mllvm",
    "-tsan-instrument-func-entry-exit=0",
    "-mllvm",
    "-tsan-instrument-atomics=0",
    "-mllvm",
    "-tsan-instrument-memintrinsics=0",
];

/// Every list above, for the disk cache's key.
pub(in crate::compile) const ALL_FLAGS: [&[&str]; 4] = [BOTH, NAMED_CALLS, GCC, CLANG];

/// Stands for whatever function a call through a pointer may reach.
const ANY: &str = "*";
/// How the name of a static function in the runtime's headers starts.
const RUNTIME: &str = "_ZN4__seL";

pub(in crate::compile) fn flags(compiler: &Compiler) -> Vec<&'static str> {
    [BOTH, NAMED_CALLS, if compiler.is_clang() { CLANG } else { GCC }].concat()
}

/// Instrumented assembly, and what its functions call.
pub(in crate::compile) struct Instrumented<'a> {
    assembly: &'a [u8],
    functions: Vec<&'a str>,
    /// The functions that can reach a `volatile` access.
    in_lockstep: BTreeSet<&'a str>,
}

impl<'a> Instrumented<'a> {
    pub(in crate::compile) fn read(assembly: &'a [u8]) -> Self {
        let (mut functions, mut callers) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for line in lines(assembly) {
            match (defined_function(line), callee(line), functions.last()) {
                (Some(name), ..) => functions.push(name),
                // The runtime's own indirect calls are ignored, since they lead only to the scheduler or
                // to a whole kernel. Counting them would put nearly every kernel in lockstep.
                (_, Some(ANY), Some(caller)) if caller.starts_with(RUNTIME) => {}
                // GCC moves rare branches to a function of their own, and jumps there.
                (_, Some(callee), Some(&caller)) => {
                    callers.entry(callee).or_default().push(caller.trim_end_matches(".cold"));
                }
                _ => {}
            }
        }
        let mut reached: Vec<&str> =
            callers.keys().copied().filter(|&it| is_volatile(it)).collect();
        reached.extend((!reached.is_empty()).then_some(ANY));
        let mut in_lockstep = BTreeSet::new();
        while let Some(function) = reached.pop() {
            let callers = callers.get(function).into_iter().flatten();
            reached.extend(callers.filter(|&&caller| in_lockstep.insert(caller)));
        }
        Self { assembly, functions, in_lockstep }
    }

    pub(in crate::compile) fn has_volatile_access(&self) -> bool {
        !self.in_lockstep.is_empty()
    }

    /// GCC's option that leaves the thread loops of kernels without hooks, if some kernel has no
    /// `volatile` access. With hooks, even those that are removed afterwards, it vectorises nothing.
    /// A kernel in lockstep does not use that loop.
    pub(in crate::compile) fn spare_thread_loops(&self) -> Option<String> {
        let is_entry =
            |name: &&str| name.starts_with("_ZN4__se6Kernel") && name.ends_with("ContextE");
        let entries = self.functions.iter().copied().filter(is_entry);
        let plain: Vec<_> = entries.filter(|entry| !self.in_lockstep.contains(entry)).collect();
        let option = format!("-fdisable-tree-tsan1={}", plain.join(","));
        // Linux limits the length of one argument, and Windows that of all together.
        let limit = if cfg!(windows) { 24_000 } else { 100_000 };
        (!plain.is_empty() && option.len() < limit).then_some(option)
    }

    /// The assembly without the other hooks, and with a symbol that marks each function in lockstep.
    pub(in crate::compile) fn strip(&self) -> Vec<u8> {
        let mut stripped = Vec::with_capacity(self.assembly.len());
        for line in lines(self.assembly) {
            if starts_sanitizers_constructors(line) {
                stripped.extend_from_slice(b"\t.data\n");
            } else if !callee(line).is_some_and(is_unwanted) {
                stripped.extend_from_slice(line);
            }
        }
        for (number, function) in self.in_lockstep.iter().enumerate() {
            stripped.extend(format!("\t.set {LOCKSTEP}{number}, {function}\n").bytes());
        }
        stripped
    }
}

fn is_volatile(function: &str) -> bool {
    function.starts_with("__tsan_") && function.contains("volatile")
}

fn is_unwanted(function: &str) -> bool {
    function.starts_with("__tsan_") && !function.contains("atomic") && !is_volatile(function)
}

/// The name in a line such as `.type name, @function`, or in COFF's `.def name;`. That also declares
/// external functions, but only after the last definition.
fn defined_function(line: &[u8]) -> Option<&str> {
    if let Some(rest) = line.strip_prefix(b"\t.def\t") {
        return Some(str::from_utf8(rest).ok()?.split_once(';')?.0.trim());
    }
    let (name, kind) = str::from_utf8(line.strip_prefix(b"\t.type\t")?).ok()?.split_once(',')?;
    kind.trim_start().get(1..)?.starts_with("function").then_some(name)
}

/// The function that a line calls, if it is a call.
fn callee(line: &[u8]) -> Option<&str> {
    let mut words = str::from_utf8(line).ok().filter(|_| is_instruction(line))?.split_whitespace();
    match (words.next()?, words.next()?) {
        ("call" | "callq" | "bl", target) => match target.split_once('@') {
            Some((name, _)) => Some(name.trim_start_matches('*')),
            None => Some(if target.starts_with('*') { ANY } else { target }),
        },
        ("blr", _) => Some(ANY),
        _ => None,
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use gpu_core::CompileOptions;
    use object::{File, Object, ObjectSymbol};

    use super::*;
    use crate::image::Target;

    #[test]
    fn only_kernels_that_can_reach_a_volatile_access_lose_their_plain_loop() {
        let source = "__noinline__ __device__ int peek(int* at) { return *(volatile int*)at; }
            __global__ void by_call(int* x) { x[1] = peek(x); }
            __global__ void by_pointer(int* x, int (*read)(int*)) { x[1] = read(x); }
            __global__ void plain(int* x, int n) { x[0] /= n; __syncthreads(); atomicAdd(x, 1); }";
        let options = CompileOptions::new();
        let image =
            crate::compile::compile(None, source, Target::Baseline, &options, false).unwrap();
        let file = File::parse(&*image.bytes).unwrap();
        let symbols = || file.symbols().map(|it| (it.name().unwrap(), it.address()));
        let is_marked = |at| symbols().any(|it| it.0.starts_with(LOCKSTEP) && it.1 == at);
        // A kernel's name is also part of the name of its loop over the threads.
        let loop_of = |kernel: &str| {
            let is_loop = |name: &str| name.contains(kernel) && name.ends_with("ContextE");
            symbols().find(|it| is_loop(it.0)).unwrap().1
        };
        let marks = ["by_call", "by_pointer", "plain"].map(|kernel| is_marked(loop_of(kernel)));
        assert_eq!(marks, [true, true, false]);
    }
}
