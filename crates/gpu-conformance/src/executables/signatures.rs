//! What an executable is built from.

use gpu_core::ErrorKind::{InvalidArgument, InvalidLaunch, Unsupported};
use gpu_core::{Device, Grid, Result};
use gpu_exec::{Alias, Array, ArrayShape, Executable, Recorder, Tree};

use super::{add, array, contents, step};
use crate::fixture::{Add, fails};

pub(super) fn arguments_and_results_are_trees_of_shapes(device: &Device) -> Result<()> {
    let (mut recorder, kernel, stream) =
        (Recorder::new(device), Add::on(device)?, device.stream()?);
    let (x, bytes) = (recorder.input([2, 3]), recorder.input::<u8>([0]));
    let (value, y, z) = (recorder.scalar(0u32..=9), recorder.array([6]), recorder.array::<f64>([]));
    add(&mut recorder, &kernel, (y, x), value)?;
    recorder.fill(z, 2.5)?;
    let program = recorder.finish((x, ((), (bytes, value))), ((y,), z), &[])?;
    let text = "(u32[2, 3], ((), (u8[0], u32 in 0..=9))) -> ((u32[6]), f64[])";
    assert_eq!(program.signature().to_string(), text);

    let x = Array::new(stream.upload(&[1u32, 2, 3, 4, 5, 6])?, [2, 3])?;
    let bytes = Array::from(stream.alloc::<u8>(0)?);
    let results = program.run(&stream, (&x, ((), (&bytes, 9u32))))?;
    let Some(Tree::Leaf(y)) = results.get(&[0, 0]) else { panic!("{results:?}") };
    assert_eq!(contents(&stream, y)?, [10, 11, 12, 13, 14, 15]);
    let [_, z] = results.unpack()?;
    assert_eq!((z.shape(), stream.download(z.read()?)?), (&ArrayShape::of::<f64>([]), vec![2.5]));
    fails(z.read::<u64>(), InvalidArgument, &["f64[]", "u64"]);
    let flat = program.run(&stream, (&x, &bytes, 9u32));
    fails(flat.map_err(Into::into), InvalidArgument, &["tuples", "((), (u8[0]"]);
    Ok(())
}

pub(super) fn aliases_are_validated_when_the_executable_is_built(device: &Device) -> Result<()> {
    let build = |aliases: &[Alias]| {
        let mut r = Recorder::new(device);
        let arguments =
            (r.input::<u32>([4]), r.input::<u8>([16]), r.scalar(0..=1), r.input::<u8>([3]));
        let results = (r.array::<f32>([2, 2]), r.array::<u32>([4]));
        r.finish(arguments, results, aliases)
    };
    build(&[Alias::may([0], [1]), Alias::must([1], [0])])?;
    for (aliases, cause) in [
        (&[Alias::may([2], [0])][..], "results (f32[2, 2], u32[4]) have no such leaf"),
        (&[Alias::may([], [0])], "no such leaf"),
        (&[Alias::may([0], [0, 0])], "no such leaf"),
        (&[Alias::may([0], [2])], "i32 in 0..=1 is not an array"),
        (&[Alias::must([0], [3])], "u8[3] is not an array of the size of f32[2, 2]"),
        (&[Alias::may([0], [0]), Alias::may([1], [0])], "twice"),
        (&[Alias::may([0], [0]), Alias::may([0], [1])], "twice"),
    ] {
        fails(build(aliases), InvalidArgument, &[cause]);
    }
    Ok(())
}

pub(super) fn program_that_could_not_run_soundly_is_not_built(device: &Device) -> Result<()> {
    let (kernel, stream) = (Add::on(device)?, device.stream()?);
    let start = || {
        let mut recorder = Recorder::new(device);
        (recorder.input::<u32>([4]), recorder.array::<u32>([4]), recorder)
    };
    let (x, y, mut recorder) = start();
    add(&mut recorder, &kernel, (x, x), 1u32)?;
    fails(recorder.finish(x, y, &[]), InvalidArgument, &["step 0 (`add`) writes argument []"]);
    let (x, y, mut recorder) = start();
    recorder.copy(y.slice(0..2)?, x.slice(1..3)?)?;
    fails(recorder.finish(x, y, &[Alias::may([], [])]), InvalidArgument, &["overlap"]);
    let (_, y, recorder) = start();
    fails(recorder.finish((), y, &[]), InvalidArgument, &["u32[4] is not among"]);
    let (x, y, recorder) = start();
    fails(recorder.finish((x, x), y, &[]), InvalidArgument, &["[1] is there twice"]);
    let (x, _, recorder) = start();
    fails(recorder.finish(x, x, &[]), InvalidArgument, &["not aliased"]);
    let (x, y, recorder) = start();
    fails(recorder.finish(x, y.slice(0..2)?, &[]), InvalidArgument, &["range"]);
    let (x, y, mut recorder) = start();
    recorder.array::<u64>([usize::MAX, 2]);
    fails(recorder.finish(x, y, &[]), InvalidArgument, &["too large"]);

    let ((x, y, mut recorder), (other, ..)) = (start(), start());
    fails(recorder.copy(y, other), InvalidArgument, &["another recorder's"]);
    let (grid, pinned) = (Grid::covering(4), device.pinned_from(&[0u32; 4])?);
    // SAFETY: each is refused, and the recorder is never finished.
    unsafe {
        fails(recorder.launch(&kernel.0, grid, (y.write(), x)), InvalidLaunch, &["4 arguments"]);
        let args = (y.write(), &pinned, 1u32, 4u32);
        fails(recorder.launch(&kernel.0, grid, args), Unsupported, &["pinned"]);
        fails(
            stream.launch(&kernel.0, grid, (y.write(), x, 1u32, 4u32)),
            InvalidArgument,
            &["recorded"],
        );
    }

    let (x, _, mut recorder) = start();
    let kept = array(&stream, &[0; 4])?;
    // SAFETY: each of the first four threads reads one element and writes one.
    unsafe { recorder.launch(&kernel.0, grid, (kept.view::<u32>()?.write(), x, 1u32, 4u32)) }?;
    let racing = recorder.finish(x, (), &[])?.run(&stream, &kept);
    fails(racing.map_err(Into::into), InvalidArgument, &["itself writes"]);
    Ok(())
}

pub(super) fn fingerprint_changes_with_any_kernel_shape_or_alias(device: &Device) -> Result<()> {
    let of = |kernel: &Add, value: u32| -> Result<_> {
        let mut recorder = Recorder::new(device);
        let (x, y) = (recorder.input([4]), recorder.array([4]));
        add(&mut recorder, kernel, (y, x), value)?;
        Ok(recorder.finish(x, y, &[])?.fingerprint())
    };
    let compiled = |source: &str| device.compile(source)?.kernel("add").map(Add);
    let (kernel, minus) = (Add::on(device)?, compiled(&Add::SOURCE.replace("+ value", "- value"))?);
    assert_eq!(of(&kernel, 1)?, of(&compiled(Add::SOURCE)?, 1)?);
    let all = [
        of(&kernel, 1)?,
        of(&kernel, 2)?,
        of(&minus, 1)?,
        step(device, 4, &[])?.fingerprint(),
        step(device, 5, &[])?.fingerprint(),
        step(device, 4, &[Alias::may([], [0])])?.fingerprint(),
        step(device, 4, &[Alias::must([], [0])])?.fingerprint(),
    ];
    assert_eq!(std::collections::HashSet::from(all).len(), all.len(), "{all:?}");
    Ok(())
}
