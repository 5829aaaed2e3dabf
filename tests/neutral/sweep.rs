//! Fails each driver call of a full workload in turn.

use std::collections::BTreeMap;
use std::sync::Arc;

use gpu_core::{Backend, Result, Rows};
use streamexec_tests::{Failure, Kernels, Rig};

use super::{MIB, TWO_DEVICES, VENDOR};

/// Uses every kind of handle and every path of a copy. A result that it gets must be right.
fn workload(backend: &dyn Backend, token: &Arc<()>) -> Result<()> {
    let (device, peer) = (backend.open(0)?, backend.open(1)?);
    device.set_memory_caching(true);
    let (a, b, on_peer) = (device.stream()?, device.stream_with_priority(1)?, peer.stream()?);
    let (kernels, timer) = (Kernels::on(&device)?, a.timer()?);
    let table = kernels.0.global::<u32>("table")?;

    let (input, mut out) = (a.upload(&[1, 2, 3, 4])?, b.zeros(4)?);
    kernels.add(&b, table.write(), &input, 10)?;
    a.copy_rows(&mut out, &table, Rows { count: 2, width: 1, to_pitch: 1, from_pitch: 2 })?;
    assert_eq!(b.download_pinned(&out)?.read()?, [11, 13, 0, 0]);

    let token = Arc::clone(token);
    a.callback(move || drop(token))?;
    b.wait(&a.record()?)?;
    let mut registered = device.register(vec![0; 4])?;
    b.copy(&mut registered, &input)?;
    assert_eq!(registered.into_vec()?, [1, 2, 3, 4]);

    let mut abroad = on_peer.alloc(4)?;
    a.copy(&mut abroad, &input)?;
    device.enable_peer_access(&peer)?;
    kernels.add(&b, &mut out, &abroad, 1)?;
    assert_eq!(a.download(&out)?, [2, 3, 4, 5]);

    let large = vec![7u8; MIB + 1];
    assert!(b.download(&a.upload(&large)?)? == large);

    // Two free pages on both sides of a live one are moved, and a growable buffer maps and unmaps.
    let [first, between, last] = [a.alloc::<u8>(4 * MIB), a.alloc(4 * MIB), a.alloc(4 * MIB)];
    drop((first?, last?));
    device.set_memory_limit(Some(device.memory_stats().reserved + 2 * MIB));
    let moved = a.zeros::<u8>(10 * MIB);
    device.set_memory_limit(None);
    // An injected lack of memory can leave a segment in place of pages, and that cannot move.
    if !moved.as_ref().is_err_and(|error| error.code().is_none()) {
        assert_eq!(b.download(moved?.slice(..2)?)?, [0, 0]);
    }
    between?;
    let mut growable = device.growable::<u8>(8 * MIB)?;
    [MIB, 5 * MIB, 1].into_iter().try_for_each(|len| growable.resize(len))?;
    #[cfg(target_os = "linux")]
    if device.with_current(|raw| Ok(raw.ipc().is_some()))? {
        let (_shared, handle) = gpu_ipc::alloc::<u32>(&a, 4)?;
        // SAFETY: the original is never used.
        b.fill(&mut unsafe { gpu_ipc::import::<u32>(&b, &handle) }?, 1)?;
        gpu_ipc::SharedEvent::new(&device)?.0.record(&b)?;
    }
    timer.stop()?.elapsed()?;
    device.memory_info()?;
    drop((input, out));
    device.trim()?;
    device.synchronize()
}

/// How often a run with no failure calls each routine, clean-up included.
fn calls_of_a_clean_run() -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    VENDOR.run_on(TWO_DEVICES, |rig| {
        workload(&*rig.backend, &Arc::default())?;
        rig.driver.assert_clean();
        rig.driver
            .calls()
            .into_iter()
            .for_each(|call| *counts.entry(call.routine).or_default() += 1);
        Ok(())
    });
    counts
}

/// Gives whether the workload reported the failure.
fn run_with(rig: &Rig, routine: &'static str, earlier: usize, code: i32) -> bool {
    let token = Arc::default();
    rig.driver.fail(Failure::with(code).of(routine).after(earlier));
    let outcome = workload(&*rig.backend, &token);
    if let Err(error) = &outcome {
        assert_eq!(error.code().map(|code| code.number), Some(code.into()), "{error}");
        assert!(error.message().len() > 10, "{error}");
    }
    if VENDOR.release_device == Some(routine) {
        // The reference that the driver refuses to take back is all that may be left.
        let is_left = |object: &String| object.starts_with("context");
        assert!(streamexec_tests::eventually(|| rig.driver.live_objects().iter().all(is_left)));
        assert_eq!(rig.driver.complaints(), [""; 0]);
    } else {
        rig.driver.assert_clean();
    }
    assert!(streamexec_tests::eventually(|| Arc::strong_count(&token) == 1), "a callback leaked");
    outcome.is_err()
}

fn sweep(code: i32) {
    let (mut runs, mut reported) = (0, 0);
    for (routine, count) in calls_of_a_clean_run() {
        let routine: &str = routine.leak();
        // One of these comes with every other call, so a sample of them is enough.
        let step = if VENDOR.binding.contains(&routine) { 13 } else { 1 };
        // Spare streams are made and destroyed by the hundred, all alike.
        let step = if routine.contains("Stream") && count > 100 { step * 37 } else { step };
        for earlier in (0..count).step_by(step) {
            println!("call {earlier} of {routine}");
            let folder = tempfile::tempdir().unwrap();
            let rig = Rig::new((VENDOR.install)(folder.path(), TWO_DEVICES));
            reported += usize::from(run_with(&rig, routine, earlier, code));
            runs += 1;
        }
    }
    assert!(runs > 100 && reported > runs / 3, "{reported} of {runs} failures were reported");
}

#[test]
#[cfg_attr(cross_compiled, ignore = "its hundreds of runs take an emulator too long")]
fn any_call_can_fail_with_a_clear_error_and_no_leak_or_double_free() {
    sweep(VENDOR.unknown);
}

#[test]
#[cfg_attr(cross_compiled, ignore = "its hundreds of runs take an emulator too long")]
fn any_call_can_run_out_of_memory_with_a_clear_error_and_no_leak_or_double_free() {
    sweep(VENDOR.out_of_memory);
}
