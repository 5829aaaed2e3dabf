//! Borrowing and donating.

use std::sync::Arc;

use gpu_core::ErrorKind::{InvalidArgument, OutOfMemory};
use gpu_core::{Device, Result};
use gpu_exec::{Alias, Array, Executable, Input, Recorder, RunOptions, Tree};

use super::{array, contents, step};
use crate::fixture::{Gate, MIB, Slots, fails};

pub(super) fn donated_leaf_that_is_aliased_becomes_the_output(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    for alias in [Alias::may([], [0]), Alias::must([], [0])] {
        let (step, mut state) = (step(device, 3, &[alias])?, array(&stream, &[1, 2, 3])?);
        let address = state.address();
        for value in 1u32..=4 {
            [state] = step.run(&stream, (state, value))?.unpack()?;
        }
        assert_eq!((state.address(), contents(&stream, &state)?), (address, vec![11, 12, 13]));
    }

    let mut recorder = Recorder::new(device);
    let (words, bytes) = (recorder.input::<u32>([1]), recorder.array::<u8>([2, 2]));
    let cast = recorder.finish(words, bytes, &[Alias::must([], [])])?;
    let [bytes] = cast.run(&stream, array(&stream, &[0x0707_0707])?)?.unpack()?;
    assert_eq!(
        (bytes.shape().dims(), stream.download(bytes.read()?)?),
        (&[2, 2][..], vec![7u8; 4])
    );
    Ok(())
}

pub(super) fn borrowed_leaf_that_may_alias_is_copied_first(device: &Device) -> Result<()> {
    let (stream, step) = (device.stream()?, step(device, 2, &[Alias::may([], [0])])?);
    let state = array(&stream, &[1, 2])?;
    let [next] = step.run(&stream, (&state, 5u32))?.unpack()?;
    assert_ne!(next.address(), state.address());
    assert_eq!((contents(&stream, &state)?, contents(&stream, &next)?), (vec![1, 2], vec![6, 7]));
    Ok(())
}

pub(super) fn wrong_arguments_are_refused_before_any_work_and_come_back(
    device: &Device,
) -> Result<()> {
    let (stream, step) = (device.stream()?, step(device, 2, &[Alias::must([], [0])])?);
    let (allocator, kept) = (Slots::new(&stream, 0, 0)?, array(&stream, &[1, 2])?);
    let refused = |arguments: Tree<Input<'_, Array>>, cause: &str| -> Result<_> {
        let options = RunOptions::new(&stream).allocator(allocator.clone());
        let refused = step.run(options, arguments).unwrap_err();
        fails(Err::<(), _>(refused.error), InvalidArgument, &[cause, "expected: (u32[2], u32 in"]);
        refused.value.iter().map(|array| contents(&stream, array)).collect::<Result<Vec<_>>>()
    };
    let new = || array(&stream, &[1, 2]);
    assert!(refused((&kept, 1u32).into(), "argument [0] must be donated")?.is_empty());
    assert_eq!(refused((array(&stream, &[9])?, 1u32).into(), "is u32[1], not u32[2]")?, [[9]]);
    assert_eq!(refused((new()?, 101u32).into(), "argument [1] is u32 101")?, [[1, 2]]);
    assert_eq!(refused((new()?, 1i32).into(), "argument [1] is i32 1")?, [[1, 2]]);
    assert_eq!(refused((kept.clone(), 1u32).into(), "shares its memory")?, [[1, 2]]);
    assert_eq!(refused((new()?, new()?).into(), "argument [1] is not u32")?, [[1, 2]; 2]);
    assert_eq!(refused(new()?.into(), "tuples")?, [[1, 2]]);

    let mut recorder = Recorder::new(device);
    let any = recorder.scalar(f32::NEG_INFINITY..=f32::INFINITY);
    let nan = recorder.finish(any, (), &[])?.run(&stream, f32::NAN);
    fails(nan.map_err(Into::into), InvalidArgument, &["NaN"]);
    Ok(())
}

pub(super) fn run_that_lacks_memory_hands_back_and_leaks_nothing(device: &Device) -> Result<()> {
    let (stream, mut r) = (device.stream()?, Recorder::new(device));
    let (a, b, c) = (r.input::<u32>([2]), r.input::<u32>([2]), r.input::<u32>([2]));
    let (between, fresh) = (r.array([2]), r.array([2]));
    r.copy(between, c)?;
    r.copy(a, between)?;
    r.copy(fresh, between)?;
    let aliases = [Alias::must([0], [0]), Alias::may([1], [1])];
    let program = r.finish((a, b, c), (a, b, fresh), &aliases)?;

    let (mut a, b, mut c) =
        (array(&stream, &[1; 2])?, array(&stream, &[2; 2])?, array(&stream, &[3; 2])?);
    // A run allocates the fresh output, the copy of `b`, and the arena.
    for allowed in 0..3 {
        let (allocator, addresses) = (Slots::new(&stream, allowed, 0)?, [a.address(), c.address()]);
        let options = RunOptions::new(&stream).allocator(allocator.clone());
        let refused = program.run(options, (a, &b, c)).unwrap_err();
        assert_eq!(refused.error.kind(), OutOfMemory);
        [a, c] = refused.value.try_into().unwrap();
        assert_eq!([a.address(), c.address()], addresses);
        assert_eq!((contents(&stream, &a)?, contents(&stream, &c)?), (vec![1; 2], vec![3; 2]));
        device.synchronize()?;
        assert_eq!((allocator.free_count(), Arc::strong_count(&allocator)), (allowed, 1));
    }
    let options = RunOptions::new(&stream).allocator(Slots::new(&stream, 3, 0)?);
    let [a, _, fresh] = program.run(options, (a, &b, c))?.unpack()?;
    assert_eq!((contents(&stream, &a)?, contents(&stream, &fresh)?), (vec![3; 2], vec![3; 2]));

    let (large, state) = (step(device, MIB, &[Alias::must([], [0])])?, stream.zeros::<u32>(MIB)?);
    device.trim()?;
    let before = device.memory_stats();
    device.set_memory_limit(Some(before.reserved));
    let refused = large.run(&stream, (Array::from(state), 1u32)).unwrap_err();
    assert_eq!((refused.error.kind(), refused.value.len()), (OutOfMemory, 1));
    assert_eq!(device.memory_stats().in_use, before.in_use);
    device.synchronize()
}

pub(super) fn donated_leaf_with_no_alias_is_freed_once_the_run_has_passed(
    device: &Device,
) -> Result<()> {
    device.set_memory_caching(true);
    let (stream, step) = (device.stream()?, step(device, 2, &[])?);
    let allocator = Slots::new(&stream, 1, 0)?;
    let mut state = stream.alloc_in::<u32>(allocator.clone(), 2)?;
    stream.fill(&mut state, 4)?;
    let state = Array::from(state);
    step.run(&stream, (&state, 1u32))?;
    let gate = Gate::close(&stream)?;
    let [next] = step.run(&stream, (state, 1u32))?.unpack()?;
    std::thread::sleep(std::time::Duration::from_millis(20));
    assert_eq!(allocator.free_count(), 0);
    gate.open();
    device.synchronize()?;
    assert_eq!((allocator.free_count(), contents(&stream, &next)?), (1, vec![5, 5]));
    Ok(())
}
