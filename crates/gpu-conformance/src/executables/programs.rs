//! Whole programs.

use gpu_core::{Device, Result, View};
use gpu_exec::{Alias, Array, Element, Executable, Input, Recorder, Tree, Value};

use super::{add, array, contents};
use crate::fixture::{Add, Random, words};

pub(super) fn independent_chains_stay_independent_in_a_small_arena(device: &Device) -> Result<()> {
    let (mut recorder, kernel, stream) =
        (Recorder::new(device), Add::on(device)?, device.stream()?);
    let (x, mut ends) = (recorder.input([64]), Vec::new());
    for chain in 0u32..4 {
        let mut value = x;
        for _ in 0..5 {
            let next = recorder.array([64]);
            add(&mut recorder, &kernel, (next, value), chain)?;
            value = next;
        }
        ends.push(value);
    }
    let program = recorder.finish(x, ends, &[])?;
    for (index, (_, after)) in program.steps().enumerate() {
        assert_eq!(after, Vec::from_iter((index % 5 > 0).then(|| index - 1)), "step {index}");
    }
    assert_eq!(program.arena_bytes(), 4 * 2 * 256);
    let ends = program.run(&stream, &array(&stream, &[1; 64])?)?.into_leaves();
    for (chain, end) in (0..).zip(ends) {
        assert_eq!(contents(&stream, &end)?, [1 + 5 * chain; 64]);
    }
    Ok(())
}

pub(super) fn fills_of_every_width_reach_only_their_range(device: &Device) -> Result<()> {
    fn check<T: Element + PartialEq + std::fmt::Debug>(device: &Device, value: T) -> Result<()> {
        let (mut recorder, stream) = (Recorder::new(device), device.stream()?);
        let y = recorder.array([13]);
        recorder.fill(y, T::zeroed())?;
        recorder.fill(y.slice(1..12)?, value)?;
        recorder.fill(y.slice(0..0)?, value)?;
        let (program, mut expected) = (recorder.finish((), y, &[])?, [value; 13]);
        (expected[0], expected[12]) = (T::zeroed(), T::zeroed());
        // The second result lies elsewhere, so every step is updated.
        for y in [program.run(&stream, ())?.unpack::<1>()?, program.run(&stream, ())?.unpack()?] {
            assert_eq!(stream.download(y[0].read::<T>()?)?, expected);
        }
        Ok(())
    }
    check(device, 7u8)?;
    check(device, -300i16)?;
    check(device, 1.5f32)?;
    check(device, -1i64)?;
    check(device, std::f64::consts::PI)
}

const LEN: usize = 8;
const INPUTS: usize = 3;
const ARRAYS: usize = 10;

/// An operation on ranges of two values, each as the value's index and the range's start.
#[derive(Clone, Copy, Debug)]
struct Operation {
    kind: usize,
    to: (usize, usize),
    from: (usize, usize),
    len: usize,
}

/// Values are the inputs and then the arrays, of which the first `INPUTS` are the results.
#[derive(Debug)]
struct Program {
    /// For each result, the input that it is aliased to.
    aliases: [Option<usize>; INPUTS],
    operations: Vec<Operation>,
}

impl Program {
    fn random(random: &mut Random) -> Self {
        let shift = random.below(INPUTS);
        let aliases = [0, 1, 2].map(|at| (random.below(2) == 0).then_some((at + shift) % INPUTS));
        let mut program = Self { aliases, operations: Vec::new() };
        let mut is_set: Vec<_> = (0..INPUTS + ARRAYS).map(|at| program.home(at) < INPUTS).collect();
        let count = 5 + random.below(25);
        while program.operations.len() < count || is_set[..2 * INPUTS].contains(&false) {
            let (to, from) = (random.below(is_set.len()), random.below(is_set.len()));
            let len = if is_set[to] { 1 + random.below(LEN) } else { LEN };
            let [to_start, from_start] = [(); 2].map(|()| random.below(LEN - len + 1));
            let is_writable = to >= INPUTS || aliases.contains(&Some(to));
            let is_apart =
                program.home(to) != program.home(from) || to_start.abs_diff(from_start) >= len;
            if is_set[from] && is_writable && is_apart {
                let (kind, to, from) = (random.below(5), (to, to_start), (from, from_start));
                program.operations.push(Operation { kind, to, from, len });
                is_set[to.0] = true;
            }
        }
        program
    }

    /// The value whose memory this one has.
    fn home(&self, value: usize) -> usize {
        value.checked_sub(INPUTS).and_then(|result| *self.aliases.get(result)?).unwrap_or(value)
    }

    fn record(&self, device: &Device, kernel: &Add) -> Result<gpu_exec::Recorded> {
        let mut r = Recorder::new(device);
        let declare = |at| if at < INPUTS { r.input([LEN]) } else { r.array([LEN]) };
        let values: Vec<Value<u32>> = (0..INPUTS + ARRAYS).map(declare).collect();
        let scalar = r.scalar(0..=u32::MAX);
        for (number, &Operation { kind, to, from, len }) in (0u32..).zip(&self.operations) {
            let part = |(value, start): (usize, usize)| values[value].slice(start..start + len);
            match kind {
                0 => r.fill(part(to)?, number),
                1 => r.copy(part(to)?, part(from)?),
                2 => add(&mut r, kernel, (part(to)?, part(from)?), scalar),
                _ => add(&mut r, kernel, (part(to)?, part(from)?), number),
            }?;
        }
        let alias =
            |(result, input): (usize, &Option<usize>)| Some(Alias::may([result], [0, (*input)?]));
        let aliases: Vec<_> = self.aliases.iter().enumerate().filter_map(alias).collect();
        r.finish((values[..INPUTS].to_vec(), scalar), values[INPUTS..2 * INPUTS].to_vec(), &aliases)
    }

    fn launch(&self, kernel: &Add, inputs: &[Vec<u32>], scalar: u32) -> Result<Vec<Vec<u32>>> {
        let stream = kernel.0.device().stream()?;
        let new =
            |at: usize| inputs.get(at).map_or_else(|| stream.alloc(LEN), |it| stream.upload(it));
        let views =
            (0..INPUTS + ARRAYS).map(|at| new(at).map(View::from)).collect::<Result<Vec<_>>>()?;
        for (number, &Operation { kind, to, from, len }) in (0u32..).zip(&self.operations) {
            let part =
                |(value, start): (usize, usize)| views[self.home(value)].view(start..start + len);
            let (to, from) = (part(to)?, part(from)?);
            match kind {
                0 => stream.fill(to.write(), number),
                1 => stream.copy(to.write(), &from),
                _ => {
                    kernel.run(&stream, to.write(), &from, if kind == 2 { scalar } else { number })
                }
            }?;
        }
        (INPUTS..2 * INPUTS).map(|result| stream.download(&views[self.home(result)])).collect()
    }
}

pub(super) fn random_programs_give_the_results_of_plain_launches(device: &Device) -> Result<()> {
    let (kernel, stream, mut random) = (Add::on(device)?, device.stream()?, Random(5));
    for _ in 0..40 {
        let program = Program::random(&mut random);
        let executable = program.record(device, &kernel)?;
        // Earlier results are kept, so that later runs have other addresses.
        let mut kept = Vec::new();
        for _ in 0..3 {
            let (data, scalar) =
                ([(); INPUTS].map(|()| words(LEN, random.word().into())), random.word());
            let arrays =
                data.iter().map(|data| array(&stream, data)).collect::<Result<Vec<_>>>()?;
            let input = |(borrowed, data): (_, &Vec<u32>)| match random.below(2) {
                0 => Ok(Input::<Array>::Borrowed(borrowed)),
                _ => array(&stream, data).map(Input::Donated),
            };
            let inputs = arrays.iter().zip(&data).map(input).collect::<Result<Vec<_>>>()?;
            let results = executable.run(&stream, (Tree::from(inputs), scalar))?.into_leaves();
            let read = |all: &[Array]| {
                all.iter().map(|it| contents(&stream, it)).collect::<Result<Vec<_>>>()
            };
            assert_eq!(read(&results)?, program.launch(&kernel, &data, scalar)?, "{program:?}");
            assert_eq!(read(&arrays)?, data, "a borrowed input has changed: {program:?}");
            kept.push((results, arrays));
        }
    }
    Ok(())
}
