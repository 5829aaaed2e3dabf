//! Ends a compilation cleanly when an interrupt arrives.
//!
//! Only a compiler and its backend know their temporary files, and they remove them when the
//! compilation fails. So an interrupt stops the compiler's processes, and the command dies of the
//! signal once the compilation has returned.

use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, Signal, System};

use super::{GIVE_UP_AFTER, handlers};

const POLL: Duration = Duration::from_millis(20);
/// After this long, a process that has ignored `SIGTERM` gets `SIGKILL`.
const KILL_AFTER: Duration = Duration::from_secs(2);

/// Calls `compile`, which compiles for `target`, and lets it clean up if an interrupt arrives.
pub fn while_compiling<T>(target: &str, compile: impl FnOnce() -> T) -> T {
    // NVRTC starts no process and writes no file, so there is nothing to wait for.
    if target.starts_with("sm_") || target.starts_with("compute_") {
        return compile();
    }
    let (compiling, finished) = channel();
    let Ok(watcher) = thread::Builder::new().spawn(move || watch(&finished)) else {
        return compile();
    };
    handlers::defer_interrupts();
    let result = compile();
    drop(compiling);
    let _ = watcher.join();
    handlers::resume_interrupts();
    result
}

fn watch(finished: &Receiver<()>) {
    let mut interrupted = None;
    while finished.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
        if handlers::has_deferred_interrupt() {
            let waited = interrupted.get_or_insert_with(Instant::now).elapsed();
            adopt_orphans();
            let mut system = System::new();
            let only_parents = ProcessRefreshKind::nothing().without_tasks();
            system.refresh_processes_specifics(ProcessesToUpdate::All, true, only_parents);
            let signal = if waited < KILL_AFTER { Signal::Term } else { Signal::Kill };
            for child in children(&system, Pid::from_u32(std::process::id())) {
                stop(&system, child, signal);
            }
            if waited > GIVE_UP_AFTER {
                handlers::resume_interrupts();
            }
        }
    }
}

/// A driver can start a step after the processes were listed, and then get the signal in the step's
/// place. This makes that step our own child, so that the next round finds it.
fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    // SAFETY: this option takes one integer, and touches no memory.
    unsafe {
        libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong);
    }
}

/// Signals the innermost processes under `process`. A driver such as `g++` then sees its step fail,
/// and exits in order. If the driver died first, its step would run on as an orphan.
fn stop(system: &System, process: &Process, signal: Signal) {
    let mut steps = children(system, process.pid()).peekable();
    if steps.peek().is_none() || signal == Signal::Kill {
        process.kill_with(signal);
    }
    steps.for_each(|step| stop(system, step, signal));
}

fn children(system: &System, parent: Pid) -> impl Iterator<Item = &Process> {
    system.processes().values().filter(move |process| process.parent() == Some(parent))
}
