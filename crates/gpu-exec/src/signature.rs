//! An executable's parameters and results, and which of them share memory.

use std::fmt;

use gpu_core::Result;

use crate::{ArrayShape, Scalar, Tree, invalid};

/// What an executable expects for one argument.
///
/// ```
/// use gpu_exec::{ArrayShape, Parameter};
///
/// assert_eq!(Parameter::Array(ArrayShape::of::<f32>([8])).to_string(), "f32[8]");
/// assert_eq!(Parameter::Scalar(1u32.into(), 64u32.into()).to_string(), "u32 in 1..=64");
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Parameter {
    /// An array, borrowed or donated.
    Array(ArrayShape),
    /// Pinned memory, which is copied to the device ahead of the run. The program gets the copy.
    Prefetched(ArrayShape),
    /// A number, with its least and its greatest allowed value.
    Scalar(Scalar, Scalar),
}

/// Declares that an output reuses the memory of an input, so that the input is updated in place.
///
/// Each is named by its path in its [`Tree`]: `[1]` is a tuple's second element, and `[]` is a tree
/// that is a single array.
///
/// ```
/// use gpu_exec::{Alias, Array, Executable, Recorder};
///
/// # let device = gpu_host::new_device()?;
/// let mut recorder = Recorder::new(&device);
/// let x = recorder.input::<u32>([4]);
/// recorder.fill(x, 9)?;
/// let program = recorder.finish(x, x, &[Alias::may([], [])])?;
///
/// let stream = device.stream()?;
/// let x = Array::from(stream.zeros::<u32>(4)?);
/// let address = x.address();
/// let [copied] = program.run(&stream, &x)?.unpack()?;
/// let [in_place] = program.run(&stream, x)?.unpack()?;
/// assert!(copied.address() != address && in_place.address() == address);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias("donation", "input_output_alias"))]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alias {
    output: Vec<usize>,
    input: Vec<usize>,
    is_required: bool,
}

impl Alias {
    /// A donated input becomes the output. One that is only borrowed is copied first.
    pub fn may(output: impl Into<Vec<usize>>, input: impl Into<Vec<usize>>) -> Self {
        Self { output: output.into(), input: input.into(), is_required: false }
    }

    /// The input has to be donated, and becomes the output.
    pub fn must(output: impl Into<Vec<usize>>, input: impl Into<Vec<usize>>) -> Self {
        Self { is_required: true, ..Self::may(output, input) }
    }
}

/// One input or output, by its position among the leaves of its [`Tree`].
///
/// ```
/// assert_eq!(gpu_exec::Leaf::Output(2).to_string(), "output 2");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Leaf {
    /// An argument.
    Input(usize),
    /// A result.
    Output(usize),
}

/// The shapes of an executable's arguments and results, and their aliases.
///
/// ```
/// use gpu_exec::{Alias, ArrayShape, Parameter, Signature, Tree};
///
/// let shape = ArrayShape::of::<f32>([4]);
/// let parameter = Tree::Leaf(Parameter::Array(shape.clone()));
/// let signature = Signature::new(parameter, shape.into(), &[Alias::must([], [])])?;
/// assert_eq!(signature.to_string(), "f32[4] -> f32[4]; output 0 must alias input 0");
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    parameters: Tree<Parameter>,
    results: Tree<ArrayShape>,
    /// Each leaf, with the output that it is aliased to and whether it must be donated.
    pub(crate) inputs: Vec<(Parameter, Option<(usize, bool)>)>,
    /// Each leaf, with the input that it is aliased to.
    pub(crate) outputs: Vec<(ArrayShape, Option<usize>)>,
    tables: Vec<Tree<Leaf>>,
}

impl Signature {
    /// Makes a signature.
    ///
    /// # Errors
    /// `InvalidArgument` if an alias does not pair two arrays of the same size, a leaf is in two
    /// aliases, a shape is too large, a scalar's range is empty, or tuples nest too deeply.
    pub fn new(
        parameters: Tree<Parameter>,
        results: Tree<ArrayShape>,
        aliases: &[Alias],
    ) -> Result<Self> {
        let (input_numbers, output_numbers) = (parameters.numbered()?, results.numbered()?);
        let mut inputs: Vec<_> = parameters.leaves().map(|leaf| (leaf.clone(), None)).collect();
        let mut outputs: Vec<_> = results.leaves().map(|leaf| (leaf.clone(), None)).collect();
        inputs.iter().try_for_each(|(parameter, _)| parameter.validate())?;
        results.leaves().try_for_each(|shape| shape.byte_len().map(drop))?;

        for Alias { output, input, is_required } in aliases {
            let refuse = |problem: String| {
                invalid(format!("cannot alias result {output:?} to argument {input:?}: {problem}"))
            };
            let Some(&Tree::Leaf(to)) = output_numbers.get(output) else {
                return Err(refuse(format!("the results {results} have no such leaf")));
            };
            let Some(&Tree::Leaf(from)) = input_numbers.get(input) else {
                return Err(refuse(format!("the arguments {parameters} have no such leaf")));
            };
            let ((parameter, its_output), (shape, its_input)) =
                (&mut inputs[from], &mut outputs[to]);
            if !matches!(parameter, Parameter::Array(own) if own.byte_len()? == shape.byte_len()?) {
                return Err(refuse(format!("{parameter} is not an array of the size of {shape}")));
            }
            if its_output.replace((to, *is_required)).is_some() || its_input.replace(from).is_some()
            {
                return Err(refuse("one of them is aliased twice".into()));
            }
        }
        Ok(Self { parameters, results, inputs, outputs, tables: Vec::new() })
    }

    /// Asks each run to write a tuple table for these leaves, as XLA's kernels expect for a tuple.
    ///
    /// The table is a device array with one 64-bit entry for each element of the tuple: an array's
    /// address, a scalar's bytes, or the address of a nested table.
    ///
    /// # Errors
    /// `InvalidArgument` if `table` is not a tuple, or names a leaf that the signature lacks.
    pub fn with_table(mut self, table: Tree<Leaf>) -> Result<Self> {
        let exists = |leaf: &Leaf| match *leaf {
            Leaf::Input(number) => number < self.inputs.len(),
            Leaf::Output(number) => number < self.outputs.len(),
        };
        table.numbered()?;
        if matches!(table, Tree::Leaf(_)) || !table.leaves().all(exists) {
            return Err(invalid(format!("{table:?} is not a tuple of the signature's leaves")));
        }
        self.tables.push(table);
        Ok(self)
    }

    /// The arguments.
    pub fn parameters(&self) -> &Tree<Parameter> {
        &self.parameters
    }

    /// The results.
    pub fn results(&self) -> &Tree<ArrayShape> {
        &self.results
    }

    /// The position of the output that is aliased to the input at this position, if there is one.
    pub fn output_of(&self, input: usize) -> Option<usize> {
        Some(self.inputs.get(input)?.1?.0)
    }

    /// The tuple tables that it asks for.
    pub fn tables(&self) -> &[Tree<Leaf>] {
        &self.tables
    }
}

impl Parameter {
    fn validate(&self) -> Result<()> {
        match self {
            Self::Array(shape) | Self::Prefetched(shape) => shape.byte_len().map(drop),
            Self::Scalar(least, most) if least <= most => Ok(()),
            Self::Scalar(..) => Err(invalid(format!("no number is {self}"))),
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Array(shape) => shape.fmt(f),
            Self::Prefetched(shape) => write!(f, "pinned {shape}"),
            Self::Scalar(least, most) => write!(f, "{} in {least}..={most}", least.element()),
        }
    }
}

impl fmt::Display for Leaf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(number) => write!(f, "input {number}"),
            Self::Output(number) => write!(f, "output {number}"),
        }
    }
}

/// Two signatures display the same exactly when they are equal. Fingerprints rely on that.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {}", self.parameters, self.results)?;
        for (input, (_, alias)) in self.inputs.iter().enumerate() {
            if let Some((output, is_required)) = alias {
                let verb = if *is_required { "must" } else { "may" };
                write!(f, "; output {output} {verb} alias input {input}")?;
            }
        }
        self.tables.iter().try_for_each(|table| write!(f, "; table {table}"))
    }
}
