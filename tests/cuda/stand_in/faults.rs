//! Faults, and calls that are made to fail.

use streamexec_tests::Failure;
use streamexec_tests::cuda::{LAUNCH_FAILED, OUT_OF_MEMORY, UNKNOWN};

use super::{Cuda, address, start};

#[test]
fn fault_of_one_device_says_nothing_of_another_devices_copy() {
    for owner in [0, 1] {
        let (bare, mut host) = (start(), [0u8; 64]);
        let (range, at) = (host.as_ptr_range(), host.as_mut_ptr().expose_provenance());
        bare.use_device(owner);
        bare.ok("cuMemHostRegister_v2", &[at, 64, 1]);

        bare.use_device(0);
        let (held, copied) = (bare.stream(), bare.event());
        bare.driver.lock_gate(1);
        bare.launch(bare.module(), c"stall", held, 1);
        bare.ok("cuMemcpyDtoHAsync_v2", &[at, bare.memory(), 64, held]);
        bare.ok("cuEventRecord", &[copied, held]);

        bare.use_device(1);
        let (behind, trapping) = (bare.stream(), bare.stream());
        bare.ok("cuStreamWaitEvent", &[behind, copied]);
        bare.ok("cuMemcpyDtoHAsync_v2", &[at, bare.memory(), 64, behind]);
        bare.launch(bare.module(), c"trap", trapping, 0);
        assert_eq!(bare.call("cuStreamSynchronize", &[behind]), LAUNCH_FAILED);
        assert!(!bare.driver.is_open(1) && bare.driver.has_pending_work_on(range.clone()));
        bare.assert_no_complaint();

        bare.use_device(owner);
        bare.call("cuMemHostUnregister", &[at]);
        bare.assert_complains("not seen to end");
        bare.driver.open_gate(1);
        bare.use_device(0);
        // The copy faults if its memory is really gone.
        assert_eq!(bare.call("cuStreamSynchronize", &[held]) == 0, owner == 1);
        assert!(!bare.driver.has_pending_work_on(range));
    }
}

#[test]
fn memory_that_only_a_faulted_device_was_using_can_be_released() {
    let bare = start();
    let pinned = bare.make("cuMemHostAlloc", &[64, 1]);
    bare.use_device(1);
    let (stream, module) = (bare.stream(), bare.module());
    bare.ok("cuMemcpyDtoHAsync_v2", &[pinned, bare.memory(), 64, stream]);
    bare.launch(module, c"trap", stream, 0);
    assert_eq!(bare.call("cuStreamSynchronize", &[stream]), LAUNCH_FAILED);
    bare.use_device(0);
    bare.ok("cuMemFreeHost", &[pinned]);
    bare.assert_no_complaint();
}

#[test]
fn failed_wait_leaves_a_copy_from_pageable_memory_pending() {
    let (bare, host) = (start(), [7u8; 64]);
    let (stream, memory, event) = (bare.stream(), bare.memory(), bare.event());
    bare.launch(bare.module(), c"stall", stream, 1);
    bare.ok("cuMemcpyHtoDAsync_v2", &[memory, address(&host), 64, stream]);
    bare.ok("cuEventRecord", &[event, stream]);
    for (wait, handle) in [("cuStreamSynchronize", stream), ("cuEventSynchronize", event)] {
        bare.driver.fail(Failure::with(UNKNOWN).of(wait));
        assert_eq!(bare.call(wait, &[handle]), UNKNOWN);
        assert!(bare.driver.has_pending_work_on(host.as_ptr_range()));
    }
    assert_eq!(bare.read(memory, stream), 7);
    assert!(!bare.driver.has_pending_work_on(host.as_ptr_range()));
}

#[test]
fn each_armed_failure_counts_calls_by_itself() {
    let bare = start();
    bare.driver.fail(Failure::with(UNKNOWN));
    bare.driver.fail(Failure::with(OUT_OF_MEMORY).after(2).times(u32::MAX));
    let codes = [(); 4].map(|()| bare.call("cuCtxSynchronize", &[]));
    assert_eq!(codes, [UNKNOWN, 0, OUT_OF_MEMORY, OUT_OF_MEMORY]);
    bare.driver.stop_failing();
    bare.ok("cuCtxSynchronize", &[]);
}
