//! What every run does: check the arguments, find memory for the outputs, and enqueue the program.

use std::{fmt, mem};

use gpu_core::{Error, Refused, Result};

use crate::{
    Executable, Input, Leaf, Parameter, Queue, RunOptions, Scalar, Signature, Storage, Tree,
    invalid,
};

/// The value that a program receives for one input or output. [`Run::operand`] returns it.
///
/// ```
/// use gpu_exec::{Array, Operand};
///
/// fn describe(operand: Operand<'_, Array>) -> String {
///     match operand {
///         Operand::Buffer(array) => array.shape().to_string(),
///         Operand::Scalar(number) => number.to_string(),
///         _ => "something newer".into(),
///     }
/// }
/// assert_eq!(describe(Operand::Scalar(2.5f32.into())), "2.5");
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub enum Operand<'a, B> {
    /// An array.
    Buffer(&'a B),
    /// A number.
    Scalar(Scalar),
}

enum Source<'a, B> {
    Given(Input<'a, B>),
    Prefetched(B),
    /// The input's buffer has moved to `outputs[output]`.
    Aliased {
        output: usize,
        was_donated: bool,
    },
}

/// A run whose arguments have been checked, as [`Executable::load_and_enqueue`] receives it.
///
/// This executable fills its output with a scalar:
///
/// ```
/// use gpu_core::{Result, Stream};
/// use gpu_exec::*;
///
/// struct Splat(Signature);
///
/// impl Executable for Splat {
///     type Buffer = Array;
///     type Queue = Stream;
///
///     unsafe fn load_and_enqueue(&self, run: &mut Run<'_, '_, Stream>) -> Result<()> {
///         let Operand::Scalar(value) = run.operand(Leaf::Input(0))? else { unreachable!() };
///         let stream = run.options.queue;
///         let output = run.outputs_mut()[0].as_mut().expect("a stream allocates every output");
///         stream.fill(output.write()?, value.to_bytes()[0])
///     }
///     fn signature(&self) -> &Signature { &self.0 }
///     fn device_shape(&self, host: &ArrayShape) -> Result<ArrayShape> { Ok(host.clone()) }
///     fn size_in_bytes(&self, shape: &ArrayShape) -> Result<usize> { shape.byte_len() }
///     fn fingerprint(&self) -> Fingerprint { Fingerprint::of(&self.0, ["splat"]) }
/// }
///
/// let digit = Tree::Leaf(Parameter::Scalar(0u8.into(), 9u8.into()));
/// let splat = Splat(Signature::new(digit, ArrayShape::of::<u8>([3]).into(), &[])?);
/// # let stream = gpu_host::new_device()?.stream()?;
/// let [sevens] = splat.run(&stream, 7u8)?.unpack()?;
/// assert_eq!(stream.download(sevens.read::<u8>()?)?, [7; 3]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
pub struct Run<'o, 'i, Q: Queue> {
    /// The caller's settings.
    pub options: RunOptions<'o, Q>,
    sources: Vec<Source<'i, Q::Buffer>>,
    outputs: Vec<Option<Q::Buffer>>,
    tables: Vec<Q::Buffer>,
    nested_tables: Vec<Q::Buffer>,
}

impl<Q: Queue> Run<'_, '_, Q> {
    /// The value of an input or an output. For an aliased input it is the output's buffer, which
    /// the program may write.
    ///
    /// # Errors
    /// `InvalidArgument` if there is no such leaf, or it is an output that has no buffer yet.
    pub fn operand(&self, leaf: Leaf) -> Result<Operand<'_, Q::Buffer>> {
        let output = |number: usize| self.outputs.get(number)?.as_ref().map(Operand::Buffer);
        let operand = match leaf {
            Leaf::Output(number) => output(number),
            Leaf::Input(number) => match self.sources.get(number) {
                Some(&Source::Given(Input::Borrowed(buffer))) => Some(Operand::Buffer(buffer)),
                Some(Source::Given(Input::Donated(buffer)) | Source::Prefetched(buffer)) => {
                    Some(Operand::Buffer(buffer))
                }
                Some(&Source::Given(Input::Scalar(scalar))) => Some(Operand::Scalar(scalar)),
                Some(&Source::Aliased { output: number, .. }) => output(number),
                Some(Source::Given(Input::Pinned(..))) | None => None,
            },
        };
        operand.ok_or_else(|| invalid(format!("the run has no buffer for {leaf}")))
    }

    /// Whether this input's buffer still belongs to the caller, so that the program must not write
    /// it. That includes a borrowed input that is aliased, if the queue did not
    /// [copy](Queue::duplicate) it.
    pub fn is_borrowed(&self, input: usize) -> bool {
        matches!(self.sources.get(input), Some(Source::Given(Input::Borrowed(_))))
    }

    /// The buffer of each output, or `None` for one that the device has yet to allocate.
    pub fn outputs_mut(&mut self) -> &mut [Option<Q::Buffer>] {
        &mut self.outputs
    }

    /// The tuple tables that the signature asks for, and the nested ones that those point to.
    pub fn tables(&self) -> (&[Q::Buffer], &[Q::Buffer]) {
        (&self.tables, &self.nested_tables)
    }

    fn check<E: Executable<Queue = Q, Buffer = Q::Buffer>>(&self, executable: &E) -> Result<()> {
        self.options.queue.admit_transfer(self.options.transfer)?;
        let signature = executable.signature();
        let shape_problem = |buffer: &Q::Buffer, shape| -> Result<_> {
            self.options.queue.admit(buffer)?;
            let (found, wanted) = (buffer.shape(), executable.device_shape(shape)?);
            Ok((*found != wanted).then(|| format!("is {found}, not {wanted}")))
        };
        for (number, (source, (parameter, alias))) in
            self.sources.iter().zip(&signature.inputs).enumerate()
        {
            let is_required = alias.is_some_and(|(_, is_required)| is_required);
            let Source::Given(input) = source else { continue };
            let problem = match (input, parameter) {
                (Input::Borrowed(_), _) if is_required => {
                    Some("must be donated: pass `x`, not `&x`".into())
                }
                (Input::Donated(buffer), _) if buffer.is_shared() => {
                    Some("is donated, but something else shares its memory".into())
                }
                (Input::Borrowed(buffer), Parameter::Array(shape)) => shape_problem(buffer, shape)?,
                (Input::Donated(buffer), Parameter::Array(shape)) => shape_problem(buffer, shape)?,
                (Input::Scalar(value), Parameter::Scalar(least, most)) => (!(least..=most)
                    .contains(&value))
                .then(|| format!("is {value:?}, not {parameter}")),
                (Input::Pinned(bytes, element), Parameter::Prefetched(shape)) => {
                    let fits = *element == shape.element() && bytes.len() == shape.byte_len()?;
                    let len = bytes.len() / element.size();
                    (!fits).then(|| format!("is pinned {element}[{len}], not {parameter}"))
                }
                _ => Some(format!("is not {parameter}")),
            };
            if let Some(problem) = problem {
                let path = signature.parameters().path_of(number);
                return Err(argument_error(signature, &format!("argument {path:?} {problem}")));
            }
        }
        Ok(())
    }

    fn prepare<E: Executable<Queue = Q, Buffer = Q::Buffer>>(
        &mut self,
        executable: &E,
    ) -> Result<()> {
        let RunOptions { queue, transfer, ref allocator, .. } = self.options;
        let (signature, allocator) = (executable.signature(), allocator.as_ref());
        for (shape, input) in &signature.outputs {
            self.outputs.push(match input {
                Some(_) => None,
                None => {
                    let shape = executable.device_shape(shape)?;
                    queue.allocate(&shape, executable.size_in_bytes(&shape)?, allocator)?
                }
            });
        }
        for (source, (parameter, alias)) in self.sources.iter_mut().zip(&signature.inputs) {
            match (&*source, parameter, *alias) {
                (Source::Given(Input::Pinned(bytes, _)), Parameter::Prefetched(shape), _) => {
                    let shape = executable.device_shape(shape)?;
                    *source = Source::Prefetched(transfer.prefetch(*bytes, &shape, allocator)?);
                }
                (Source::Given(Input::Borrowed(buffer)), _, Some((output, _))) => {
                    self.outputs[output] = queue.duplicate(buffer, allocator)?;
                    if self.outputs[output].is_some() {
                        *source = Source::Aliased { output, was_donated: false };
                    }
                }
                (_, _, Some((output, _))) => {
                    let aliased = Source::Aliased { output, was_donated: true };
                    self.outputs[output] = donated(mem::replace(source, aliased), &mut []);
                }
                _ => {}
            }
        }
        for table in signature.tables() {
            let table = self.write_table(table)?;
            self.tables.push(table);
        }
        Ok(())
    }

    fn write_table(&mut self, tuple: &Tree<Leaf>) -> Result<Q::Buffer> {
        let parts =
            if let Tree::Tuple(parts) = tuple { parts } else { std::slice::from_ref(tuple) };
        let tuples = parts.iter().filter(|part| matches!(part, Tree::Tuple(_)));
        let nested = tuples.map(|part| self.write_table(part)).collect::<Result<Vec<_>>>()?;
        let mut next = nested.iter().map(Operand::Buffer);
        let entries = parts.iter().filter_map(|part| match part {
            Tree::Leaf(leaf) => Some(self.operand(*leaf)),
            Tree::Tuple(_) => next.next().map(Ok),
        });
        let RunOptions { transfer, allocator, .. } = &self.options;
        let table = transfer.tuple_table(&entries.collect::<Result<Vec<_>>>()?, allocator.as_ref());
        self.nested_tables.extend(nested);
        table
    }

    fn results<E: Executable<Queue = Q, Buffer = Q::Buffer>>(
        &mut self,
        executable: &E,
    ) -> Result<Tree<Q::Buffer>> {
        let signature = executable.signature();
        let lacking = || invalid("the executable left an output with no buffer");
        for (buffer, (shape, input)) in self.outputs.iter_mut().zip(&signature.outputs) {
            let buffer = buffer.as_mut().ok_or_else(lacking)?;
            if input.is_some() {
                buffer.reshape(&executable.device_shape(shape)?)?;
            }
        }
        let mut outputs = self.outputs.drain(..).flatten();
        signature.results().try_map(&mut |_| outputs.next().ok_or_else(lacking))
    }
}

/// Takes back the caller's buffer, if it was donated.
fn donated<B>(source: Source<'_, B>, outputs: &mut [Option<B>]) -> Option<B> {
    match source {
        Source::Given(Input::Donated(buffer)) => Some(buffer),
        Source::Aliased { output, was_donated: true } => outputs.get_mut(output)?.take(),
        _ => None,
    }
}

#[cold]
fn argument_error(signature: &Signature, problem: &str) -> Error {
    invalid(format!("{problem}\n  expected: {}", signature.parameters()))
}

pub(crate) fn run<E: Executable>(
    executable: &E,
    options: RunOptions<'_, E::Queue>,
    arguments: Tree<Input<'_, E::Buffer>>,
) -> Result<Tree<E::Buffer>, Refused<Vec<E::Buffer>>> {
    let signature = executable.signature();
    let has_structure = signature.parameters().has_same_structure(&arguments);
    let sources = arguments.into_leaves().into_iter().map(Source::Given).collect();
    let (outputs, tables, nested_tables) = Default::default();
    let mut run = Run { options, sources, outputs, tables, nested_tables };
    let mut attempt = || {
        if !has_structure {
            return Err(argument_error(
                signature,
                "the arguments are not in the executable's tuples",
            ));
        }
        run.check(executable)?;
        run.prepare(executable)?;
        // SAFETY: `run` was just checked and prepared against this executable's signature.
        unsafe { executable.load_and_enqueue(&mut run) }?;
        run.results(executable)
    };
    attempt().map_err(|error| {
        let sources = run.sources.into_iter();
        Refused::new(error, sources.filter_map(|it| donated(it, &mut run.outputs)).collect())
    })
}

impl<Q: Queue> fmt::Debug for Run<'_, '_, Q> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Run({} inputs, {} outputs)", self.sources.len(), self.outputs.len())
    }
}
