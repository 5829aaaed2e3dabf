//! The calls that wait for a busy device.

use streamexec_tests::{Bare, eventually};

use super::{Cuda, address, start};

/// Makes the call on another thread while a stream is held at a gate, and then enqueues on an idle
/// stream. Returns whether each of the two had to wait.
fn stalls(bare: &Bare, routine: &str, args: &[usize]) -> [bool; 2] {
    let (busy, idle, memory) = (bare.stream(), bare.stream(), bare.memory());
    bare.launch(bare.module(), c"stall", busy, 1);
    std::thread::scope(|scope| {
        let caller = scope.spawn(|| bare.on_another_thread(|| bare.ok(routine, args)));
        assert!(eventually(|| caller.is_finished() || bare.driver.stalled_calls() == [routine]));
        let has_waited = !caller.is_finished();
        // If this is blocked, the gate opens, because this thread launched its kernel.
        bare.ok("cuMemsetD8Async", &[memory, 0, 1, idle]);
        let was_blocked = bare.driver.is_open(1);
        bare.driver.open_gate(1);
        [has_waited, was_blocked]
    })
}

#[test]
fn releasing_memory_and_loading_code_stall_once_that_is_turned_on() {
    let (host, mut out) = ([0u8; 8], 0usize);
    let out = (&raw mut out).expose_provenance();
    type Args<'a> = &'a dyn Fn(&Bare) -> [usize; 2];
    let register = |bare: &Bare| {
        bare.ok("cuMemHostRegister_v2", &[address(&host), 8]);
        [address(&host), 0]
    };
    let table: [(&str, Args<'_>, [bool; 2]); 6] = [
        ("cuMemAlloc_v2", &|_| [out, 8], [false, false]),
        ("cuMemFree_v2", &|bare| [bare.memory(), 0], [true, true]),
        ("cuMemFreeHost", &|bare| [bare.make("cuMemHostAlloc", &[8]), 0], [true, true]),
        ("cuMemHostUnregister", &register, [true, true]),
        ("cuModuleLoadData", &|_| [out, address(c".version 7.0 .target sm_52")], [true, true]),
        ("cuModuleUnload", &|bare| [bare.module(), 0], [true, false]),
    ];
    for (routine, args, expected) in table {
        let (plain, stalling) = (start(), start());
        stalling.driver.set_stalls(true);
        assert_eq!(stalls(&plain, routine, &args(&plain)), [false; 2], "{routine}");
        assert_eq!(stalls(&stalling, routine, &args(&stalling)), expected, "{routine}");
        stalling.assert_no_complaint();
    }
}

#[test]
fn stream_past_the_32nd_stalls() {
    for (existing, expected) in [(31, false), (32, true)] {
        let (bare, mut out) = (start(), 0usize);
        bare.driver.set_stalls(true);
        // `stalls` makes the first two.
        (2..existing).for_each(|_| _ = bare.stream());
        let args = [(&raw mut out).expose_provenance(), 1];
        assert_eq!(stalls(&bare, "cuStreamCreate", &args), [expected; 2]);
    }
}

#[test]
fn busy_device_does_not_stall_another() {
    let bare = start();
    bare.driver.set_stalls(true);
    bare.launch(bare.module(), c"stall", bare.stream(), 1);
    bare.use_device(1);
    bare.ok("cuMemFree_v2", &[bare.memory()]);
    assert!(!bare.driver.is_open(1));
}
