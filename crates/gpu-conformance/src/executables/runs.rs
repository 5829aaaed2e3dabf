//! The options of a run, and its place among other work.

use gpu_core::ErrorKind::InvalidArgument;
use gpu_core::{Device, Grid, Result};
use gpu_exec::{Alias, Executable, Profile, Recorder, RunOptions};

use super::{add, array, contents, step};
use crate::fixture::{Add, Gate, delay, fails, module};

const KERNELS: &str = r#"
    struct Inner { const unsigned* x; unsigned long long value; };
    struct Outer { unsigned* y; const Inner* inner; };
    extern "C" __global__ void through(const Outer* table) {
        table->y[threadIdx.x] = table->inner->x[threadIdx.x] + (unsigned)table->inner->value;
    }
    extern "C" __global__ void locate(unsigned long long* out, const unsigned* x) {
        out[0] = (unsigned long long)x;
        out[1] = x[1];
    }
"#;

pub(super) fn tuple_tables_are_written_on_the_transfer_stream_before_the_run(
    device: &Device,
) -> Result<()> {
    let (stream, transfer, mut r) = (device.stream()?, device.stream()?, Recorder::new(device));
    let (x, value, y, z) = (r.input::<u32>([2]), r.scalar(0u32..=9), r.array([2]), r.array([2]));
    let (table, through) = (r.table((y, (x, value))), module(device, KERNELS)?.kernel("through")?);
    // SAFETY: the table has the kernel's layout, and each thread touches its own elements.
    unsafe { r.launch(&through, Grid::new(1, 2), (table.write(),)) }?;
    add(&mut r, &Add::on(device)?, (z, y), 100u32)?;
    let program = r.finish((x, value), (y, z), &[])?;
    for value in [3u32, 4] {
        let x = array(&stream, &[10, 20])?;
        delay(&transfer)?;
        let held_up = transfer.record()?;
        let options = RunOptions::new(&stream).transfer(&transfer);
        let [_, z] = program.run(options, (&x, value))?.unpack()?;
        assert_eq!(contents(&stream, &z)?, [110 + value, 120 + value]);
        assert!(held_up.is_passed()?);
    }
    Ok(())
}

pub(super) fn pinned_input_is_prefetched_and_the_program_gets_that_address(
    device: &Device,
) -> Result<()> {
    let (stream, transfer, mut r) = (device.stream()?, device.stream()?, Recorder::new(device));
    let (x, out) = (r.prefetched::<u32>([2]), r.array::<u64>([2]));
    let locate = module(device, KERNELS)?.kernel("locate")?;
    // SAFETY: one thread reads the second element, and writes two.
    unsafe { r.launch(&locate, Grid::new(1, 1), (out.write(), x)) }?;
    let (program, mut pinned) = (r.finish(x, out, &[])?, device.pinned_from(&[5u32, 6])?);
    delay(&transfer)?;
    let held_up = transfer.record()?;
    let [out] = program.run(RunOptions::new(&stream).transfer(&transfer), &pinned)?.unpack()?;
    let found = stream.download(out.read::<u64>()?)?;
    assert!(found[0] != pinned.address().0 && found[1] == 6 && held_up.is_passed()?, "{found:?}");
    pinned.write()?;

    let short = program.run(&stream, &device.pinned_from(&[5u32])?);
    fails(short.map_err(Into::into), InvalidArgument, &["pinned u32[1], not pinned u32[2]"]);
    Ok(())
}

pub(super) fn profile_times_the_run_and_each_step(device: &Device) -> Result<()> {
    let (stream, step, mut profile) = (device.stream()?, step(device, 2, &[])?, Profile::default());
    fails(profile.total(), InvalidArgument, &["no run"]);
    let options = RunOptions::new(&stream).profile(&mut profile);
    let [next] = step.run(options, (array(&stream, &[1, 2])?, 1u32))?.unpack()?;
    let (steps, total) = (profile.steps()?, profile.total()?);
    assert_eq!(steps.iter().map(|(name, _)| *name).collect::<Vec<_>>(), ["add", "copy"]);
    assert!(!total.is_zero() && steps.iter().all(|(_, time)| *time <= total), "{steps:?}");
    assert_eq!(contents(&stream, &next)?, [2, 3]);
    Ok(())
}

pub(super) fn run_is_ordered_with_other_work_on_its_arrays(device: &Device) -> Result<()> {
    let ([a, b, c], step) =
        ([device.stream()?, device.stream()?, device.stream()?], step(device, 2, &[])?);
    let mut state = array(&a, &[0, 0])?;
    delay(&a)?;
    a.fill(state.write()?, 7u32)?;
    let [first] = step.run(&b, (&state, 1u32))?.unpack()?;
    delay(&b)?;
    let [second] = step.run(&b, (&state, 2u32))?.unpack()?;
    a.fill(state.write()?, 0u32)?;
    assert_eq!((contents(&c, &second)?, contents(&c, &first)?), (vec![9; 2], vec![8; 2]));
    Ok(())
}

pub(super) fn run_does_not_wait_and_outlives_its_executable(device: &Device) -> Result<()> {
    device.set_memory_caching(true);
    let (stream, step) = (device.stream()?, step(device, 2, &[Alias::must([], [0])])?);
    let [mut state] = step.run(&stream, (array(&stream, &[0, 1])?, 1u32))?.unpack()?;
    let gate = Gate::close(&stream)?;
    for value in [10u32, 20, 30] {
        [state] = step.run(&stream, (state, value))?.unpack()?;
    }
    drop(step);
    gate.open();
    assert_eq!(contents(&stream, &state)?, [61, 62]);
    Ok(())
}

pub(super) fn threads_run_one_executable_at_once(device: &Device) -> Result<()> {
    let step = step(device, 2, &[Alias::may([], [0])])?;
    let work = |own: u32| -> Result<()> {
        let stream = device.stream()?;
        let mut state = array(&stream, &[0, own])?;
        for _ in 0..10 {
            [state] = step.run(&stream, (&state, own))?.unpack()?;
            [state] = step.run(&stream, (state, own))?.unpack()?;
        }
        assert_eq!(contents(&stream, &state)?, [20 * own, 21 * own]);
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (1..=4).map(|own| scope.spawn(move || work(own))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}
