//! Loops and branches.

use gpu_core::ErrorKind::InvalidArgument;
use gpu_core::{Device, Result};
use gpu_exec::{Alias, Executable, Recorder};

use super::{add, array, contents};
use crate::fixture::{Add, fails};

/// Adding this takes one away.
const MINUS_ONE: u32 = u32::MAX;

pub(super) fn loop_repeats_while_its_flag_holds_and_stops_at_its_bound(
    device: &Device,
) -> Result<()> {
    let (stream, kernel, mut recorder) =
        (device.stream()?, Add::on(device)?, Recorder::new(device));
    let (left, step, sum) = (recorder.input([1]), recorder.scalar(0u32..=9), recorder.array([2]));
    let carried = recorder.array([2]);
    recorder.fill(carried, 0)?;
    recorder.fill(sum, 0)?;
    recorder.repeat_while(left, 5, |body| {
        // `carried` is next read in the following turn, so `later` must not take its memory.
        add(body, &kernel, (sum, carried), step)?;
        body.copy(carried, sum)?;
        let later = body.array([2]);
        add(body, &kernel, (later, sum), 1000u32)?;
        add(body, &kernel, (left, left), MINUS_ONE)
    })?;
    let program = recorder.finish((left, step), (sum, left), &[Alias::may([1], [0])])?;
    let mut kept = Vec::new();
    for (start, step) in [(3, 2u32), (0, 2), (8, 7), (1, 1), (5, 3)] {
        let [sum, left] = program.run(&stream, (array(&stream, &[start])?, step))?.unpack()?;
        let turns = start.min(5);
        assert_eq!(contents(&stream, &sum)?, [turns * step; 2], "from {start}");
        assert_eq!(contents(&stream, &left)?, [start - turns]);
        kept.push((sum, left));
    }
    let text = program.to_dot();
    assert!(text.contains("\"while\"") && text.contains("result 0, bytes 0..8"), "{text}");
    Ok(())
}

pub(super) fn branch_takes_one_arm_within_nested_loops_and_in_a_capture(
    device: &Device,
) -> Result<()> {
    let (stream, kernel, mut recorder) =
        (device.stream()?, Add::on(device)?, Recorder::new(device));
    let [always, flag, sum] = [(); 3].map(|()| recorder.array::<u32>([1]));
    [(always, 1), (flag, 1), (sum, 0)]
        .into_iter()
        .try_for_each(|(it, value)| recorder.fill(it, value))?;
    // Each arm turns the flag over, so the arms alternate.
    let arm = |arm: &mut Recorder, next: u32, amount: u32| {
        arm.fill(flag, next).and_then(|()| add(arm, &kernel, (sum, sum), amount))
    };
    recorder.repeat_while(always, 3, |outer| {
        outer.repeat_while(always, 3, |inner| {
            inner.branch(flag, |it| arm(it, 0, 100), |it| arm(it, 1, 1))
        })
    })?;
    recorder.repeat_while(always, 0, |never| never.fill(sum, 0))?;
    recorder.branch(always, |_| Ok(()), |never| never.fill(sum, 0))?;
    let program = recorder.finish((), sum, &[])?;
    let [sum] = program.run(&stream, ())?.unpack()?;
    assert_eq!(contents(&stream, &sum)?, [504]);

    // SAFETY: the kernel touches the same elements whatever they hold.
    let (graph, [sum]) =
        unsafe { stream.capture(|| Result::<_>::Ok(program.run(&stream, ())?.unpack()?)) }?;
    (0..2).try_for_each(|_| stream.replay(&graph))?;
    assert_eq!(contents(&stream, &sum)?, [504]);
    Ok(())
}

pub(super) fn wrong_flag_or_body_is_refused_and_records_nothing(device: &Device) -> Result<()> {
    let mut recorder = Recorder::new(device);
    let (flag, pair) = (recorder.input::<u32>([1]), recorder.array::<u32>([2]));
    fails(recorder.repeat_while(pair, 1, |_| Ok(())), InvalidArgument, &["one element"]);
    let foreign = Recorder::new(device).array([1]);
    fails(recorder.branch(foreign, |_| Ok(()), |_| Ok(())), InvalidArgument, &["another recorder"]);
    let failed = recorder.branch(flag, |it| it.fill(pair, 1), |it| it.copy(pair, flag));
    fails(failed, InvalidArgument, &["cannot copy"]);
    recorder.repeat_while(flag, 1, |body| body.fill(flag, 0))?;
    fails(recorder.finish(flag, (), &[]), InvalidArgument, &["within step 0", "not aliased"]);
    Ok(())
}
