//! Turns a recording into an executable: assigns memory to each value, and dependencies to each
//! step.

use gpu_core::graph::{Hole, Step, Template};
use gpu_core::{Device, Result};

use super::arena::{self, Temporary};
use super::control::Item;
use super::order::{Access, Order, Space};
use super::recorder::Declared;
use super::{AnyValue, Recorded, Recorder, Use};
use crate::{Alias, Fingerprint, Leaf, Parameter, Signature, Tree, invalid};

/// Where a value's memory comes from in each run.
#[derive(Clone, Copy, PartialEq)]
enum Location {
    Leaf(Leaf),
    Table(usize),
    Arena,
}

struct Linker {
    signature: Signature,
    /// Indexed like the recorder's values.
    locations: Vec<Location>,
}

pub(super) fn link(
    recorder: Recorder,
    arguments: &Tree<AnyValue>,
    results: &Tree<AnyValue>,
    aliases: &[Alias],
) -> Result<Recorded> {
    let linker = Linker::new(&recorder, arguments, results, aliases)?;
    let Recorder { device, values, steps, .. } = recorder;
    // A loop counts as one step here, so each of its temporaries lives through all of its turns.
    let (offsets, arena) = arena::plan(&temporaries(&values, &linker.accesses_of_each(&steps)?)?)?;
    let steps = linker.place(&device, steps, &offsets)?;
    let slots = linker.slot(Location::Arena) as usize + 1;
    let fingerprint =
        Fingerprint::of(&linker.signature, steps.iter().map(|(step, _)| step.digest()));
    let template = Template::new(&device, steps, slots)?;
    Ok(Recorded { signature: linker.signature, template, arena, fingerprint })
}

/// For each value that is a temporary and is used, its size and its first and last step.
fn temporaries(values: &[Declared], accesses: &[Vec<Access>]) -> Result<Vec<Option<Temporary>>> {
    let chains = Order::of(accesses).chains;
    let mut temporaries = vec![None::<Temporary>; values.len()];
    for (step, access) in
        (0..).zip(accesses).flat_map(|(step, all)| all.iter().map(move |it| (step, it)))
    {
        if let Space::Temporary(value) = access.space
            && let Declared::Array(shape) = &values[value]
        {
            let (len, chain) = (shape.byte_len()? as u64, chains[step]);
            temporaries[value]
                .get_or_insert(Temporary { len, first: step, last: step, chain })
                .last = step;
        }
    }
    Ok(temporaries)
}

impl Linker {
    fn new(
        recorder: &Recorder,
        arguments: &Tree<AnyValue>,
        results: &Tree<AnyValue>,
        aliases: &[Alias],
    ) -> Result<Self> {
        let values = &recorder.values;
        let index = |value: &AnyValue| match value.is_whole {
            true => recorder.index(value.id),
            false => {
                Err(invalid("a range of an array cannot be an argument, a result or in a table"))
            }
        };
        let (arguments, results) =
            (arguments.try_map(&mut { index })?, results.try_map(&mut { index })?);
        let parameters = arguments.try_map(&mut |&value| match &values[value] {
            Declared::Parameter(parameter) => Ok(parameter.clone()),
            _ => Err(invalid("an argument is neither an input nor a scalar")),
        })?;
        let shapes = results.try_map(&mut |&value| match &values[value] {
            Declared::Array(shape) | Declared::Parameter(Parameter::Array(shape)) => {
                Ok(shape.clone())
            }
            _ => Err(invalid("a result is neither an array nor an input")),
        })?;
        let mut signature = Signature::new(parameters, shapes, aliases)?;

        let mut locations = vec![Location::Arena; values.len()];
        for (number, &value) in arguments.leaves().enumerate() {
            let leaf = signature.output_of(number).map_or(Leaf::Input(number), Leaf::Output);
            if std::mem::replace(&mut locations[value], Location::Leaf(leaf)) != Location::Arena {
                return Err(invalid(format!(
                    "argument {:?} is there twice",
                    arguments.path_of(number)
                )));
            }
        }
        let mut unlisted =
            values.iter().zip(&locations).filter(|(_, location)| **location == Location::Arena);
        unlisted.try_for_each(|(value, _)| match value {
            Declared::Parameter(it) => Err(invalid(format!("{it} is not among the arguments"))),
            Declared::Array(shape) => shape.byte_len().map(drop),
            Declared::Table(_) => Ok(()),
        })?;
        for (number, &value) in results.leaves().enumerate() {
            let location = Location::Leaf(Leaf::Output(number));
            if ![Location::Arena, location]
                .contains(&std::mem::replace(&mut locations[value], location))
            {
                let path = results.path_of(number);
                let problem = "is there twice, or is an input that is not aliased to it";
                return Err(invalid(format!("result {path:?} {problem}")).with_remedy(
                    "give an input its `Alias`, or make a copy in a new array the result",
                ));
            }
        }
        for (value, declared) in values.iter().enumerate() {
            if let Declared::Table(tuple) = declared {
                let leaves = tuple.try_map(&mut |entry| match locations[index(entry)?] {
                    Location::Leaf(leaf) => Ok(leaf),
                    _ => Err(invalid("a table has an array that is no argument and no result")),
                })?;
                locations[value] = Location::Table(signature.tables().len());
                signature = signature.with_table(leaves)?;
            }
        }
        Ok(Self { signature, locations })
    }

    fn slot(&self, location: Location) -> u64 {
        let (inputs, outputs) = (self.signature.inputs.len(), self.signature.outputs.len());
        (match location {
            Location::Leaf(Leaf::Input(number)) => number,
            Location::Leaf(Leaf::Output(number)) => inputs + number,
            Location::Table(number) => inputs + outputs + number,
            Location::Arena => inputs + outputs + self.signature.tables().len(),
        }) as u64
    }

    /// Points the placeholders at a run's values, with each temporary at its offset in the arena,
    /// and finds the steps that each must wait for.
    fn place(
        &self,
        device: &Device,
        items: Vec<Item>,
        offsets: &[u64],
    ) -> Result<Vec<(Step, Vec<usize>)>> {
        let mut accesses = self.accesses_of_each(&items)?;
        for access in accesses.iter_mut().flatten() {
            if let Space::Temporary(value) = access.space {
                let (start, end) =
                    (access.bytes.start + offsets[value], access.bytes.end + offsets[value]);
                (access.space, access.bytes) = (Space::Arena, start..end);
            }
        }
        let place = |(item, after)| {
            let mut step = match item {
                Item::Step(step) => step,
                Item::Repeat { addresses: [flag, turns], most, is_negated, body } => {
                    let body = self.place(device, body, offsets)?;
                    Step::repeat(device, (Use(flag), Use(turns)), (most, is_negated), body)?
                }
            };
            for hole in step.holes_mut() {
                let value = hole.slot as usize;
                (hole.slot, hole.offset) =
                    (self.slot(self.locations[value]), hole.offset + offsets[value]);
            }
            Ok((step, after))
        };
        items.into_iter().zip(Order::of(&accesses).after).map(place).collect()
    }

    /// Lists each item's reads and writes of all memory that some step may write.
    fn accesses_of_each(&self, items: &[Item]) -> Result<Vec<Vec<Access>>> {
        let of = |(index, item): (usize, &Item)| match item {
            Item::Step(step) => self.accesses(step).map_err(|error| {
                invalid(format!("step {index} (`{}`) {}", step.name(), error.message()))
            }),
            Item::Repeat { addresses, body, .. } => {
                let body = self.accesses_of_each(body).map_err(|error| {
                    invalid(format!("within step {index}, {}", error.message()))
                })?;
                self.with_placeholders(body.concat(), addresses.iter())
            }
        };
        items.iter().enumerate().map(of).collect()
    }

    /// An error's message is worded to follow the step's name.
    fn accesses(&self, step: &Step) -> Result<Vec<Access>> {
        let real = |(id, bytes, is_written)| Access { space: Space::Real(id), bytes, is_written };
        let all = self.with_placeholders(step.memory().map(real).collect(), step.holes())?;
        let clashes = |(index, a): (usize, &Access)| {
            all[..index].iter().any(|b| (a.is_written || b.is_written) && a.overlaps(b))
        };
        match &all[..] {
            _ if step.forbids_overlap && all.iter().enumerate().any(clashes) => {
                Err(invalid("writes memory that it also reads"))
            }
            [to, from] if step.is_copy() && to.overlaps(from) => {
                Err(invalid("has a source and a destination that overlap"))
            }
            _ => Ok(all),
        }
    }

    fn with_placeholders<'a>(
        &self,
        mut all: Vec<Access>,
        holes: impl Iterator<Item = &'a Hole>,
    ) -> Result<Vec<Access>> {
        let whole = |space, is_written| Access { space, bytes: 0..u64::MAX, is_written };
        for hole in holes {
            let (value, is_written) = (hole.slot as usize, hole.is_written);
            let bytes = hole.offset..hole.offset + hole.len;
            match self.locations[value] {
                Location::Leaf(Leaf::Input(number)) if is_written => {
                    let path = self.signature.parameters().path_of(number);
                    return Err(invalid(format!("writes argument {path:?}, which is not aliased")));
                }
                Location::Leaf(Leaf::Input(_)) => {}
                Location::Leaf(Leaf::Output(number)) => {
                    all.push(Access { space: Space::Output(number), bytes, is_written });
                }
                Location::Arena => {
                    all.push(Access { space: Space::Temporary(value), bytes, is_written })
                }
                Location::Table(number) => {
                    all.extend(self.signature.tables()[number].leaves().filter_map(
                        |leaf| match leaf {
                            Leaf::Output(number) => Some(whole(Space::Output(*number), is_written)),
                            Leaf::Input(_) => None,
                        },
                    ));
                }
            }
        }
        Ok(all)
    }
}
