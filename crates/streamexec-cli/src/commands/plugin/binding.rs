//! Pairs the command line's arguments with a program's parameters and results.

use anyhow::{Context, Result, anyhow, ensure};
use streamexec::exec::{ArrayShape, ElementType, Parameter, Signature};

use crate::argument::{Argument, Value};
use crate::array::{Array, Class, Element, Format, Layout};
use crate::report::count;

/// The value of one parameter.
pub struct Input {
    pub shape: ArrayShape,
    pub bytes: Vec<u8>,
}

/// Where one result goes.
pub struct Output {
    /// The index of its argument on the command line.
    pub argument: usize,
    pub layout: Layout,
    pub format: Format,
}

/// Reads the input files, and checks every argument. Each list is in the program's order.
pub fn bind(arguments: &[Argument], signature: &Signature) -> Result<(Vec<Input>, Vec<Output>)> {
    let mismatch = |problem: String| anyhow!("{problem}\n  expected: {}", usage(signature));
    let (outs, ins): (Vec<_>, Vec<_>) = (arguments.iter().enumerate())
        .partition(|(_, argument)| matches!(argument.value, Value::Out { .. }));
    let (parameters, results) = (parameters(signature), signature.results().leaves());
    let mut results: Vec<(_, Option<Output>)> = results.map(|shape| (shape, None)).collect();
    if ins.len() != parameters.len() {
        let takes = count(parameters.len(), "argument");
        return Err(mismatch(format!("the program takes {takes}, but got {}", ins.len())));
    }
    let check = |text: &str, layout: &Layout, wanted: &ArrayShape| {
        let found = shape(layout.element(), layout.shape())?;
        ensure!(found == *wanted, mismatch(format!("`{text}` is {found}, not {wanted}")));
        Ok(found)
    };

    let mut inputs = Vec::new();
    for (number, ((position, argument), wanted)) in ins.into_iter().zip(parameters).enumerate() {
        let (text, is_output) = (&argument.text, argument.output().is_some());
        let (layout, bytes) = match &argument.value {
            Value::Scalar(scalar) => (Layout::new(scalar.element, vec![])?, scalar.bytes.clone()),
            Value::In(path) | Value::InOut(path) | Value::Out { path, .. } => {
                let Array { layout, data, format, .. } = Array::read_argument(path, is_output)?;
                if is_output {
                    let result = signature.output_of(number).map(|result| &mut results[result]);
                    let Some((_, output)) = result.filter(|(shape, _)| *shape == wanted) else {
                        return Err(mismatch(format!(
                            "the program does not update `{text}` in place"
                        )));
                    };
                    *output = Some(Output { argument: position, layout: layout.clone(), format });
                }
                (layout, data)
            }
        };
        inputs.push(Input { shape: check(text, &layout, wanted)?, bytes });
    }

    let unclaimed: Vec<_> = results.iter_mut().filter(|(_, output)| output.is_none()).collect();
    if outs.len() != unclaimed.len() {
        let needs = count(unclaimed.len(), "`out:` argument");
        return Err(mismatch(format!("the results need {needs}, but got {}", outs.len())));
    }
    for ((position, argument), (wanted, output)) in outs.into_iter().zip(unclaimed) {
        if let Value::Out { layout, format, .. } = &argument.value {
            check(&argument.text, layout, wanted)?;
            *output =
                Some(Output { argument: position, layout: layout.clone(), format: format.clone() });
        }
    }
    Ok((inputs, results.into_iter().filter_map(|(_, output)| output).collect()))
}

fn parameters(signature: &Signature) -> Vec<&ArrayShape> {
    let arrays = signature.parameters().leaves().filter_map(|parameter| match parameter {
        Parameter::Array(shape) => Some(shape),
        _ => None,
    });
    arrays.collect()
}

/// What the program expects, for errors: its parameters, and an `out:` argument for each result.
fn usage(signature: &Signature) -> String {
    let out = |shape: &ArrayShape| {
        let dims: Vec<_> = shape.dims().iter().map(usize::to_string).collect();
        format!(" out:{}:{}:PATH", shape.element(), dims.join("x"))
    };
    let outs: String = signature.results().leaves().map(out).collect();
    format!("{}, then{outs}", signature.parameters())
}

fn shape(element: Element, dims: &[usize]) -> Result<ArrayShape> {
    use ElementType::*;

    let types: &[ElementType] = match element.class() {
        Class::Signed => &[I8, I16, I32, I64],
        Class::Unsigned => &[U8, U16, U32, U64],
        Class::Float => &[F16, F32, F64],
        Class::Bool => &[Bool],
    };
    let found = types.iter().find(|found| found.size() == element.size());
    Ok(ArrayShape::new(*found.with_context(|| format!("programs take no {element}"))?, dims))
}
