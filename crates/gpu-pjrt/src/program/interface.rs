//! Reads a compiled program's parameters, results and aliases.
//!
//! The C API has no routine for parameters or aliases, and the source does not tell which aliases
//! the compiler chose. So both are read from the optimised module.

use std::collections::HashMap;

use gpu_core::{Error, ErrorKind, Result};
use gpu_exec::{Alias, ArrayShape, Parameter, Signature, Tree};
use pjrt_sys::{PJRT_Executable, PJRT_Program};
use prost::Message;

use super::messages::{AliasEntry, HloModule, HloModuleWithConfig, Layout, Shape};
use crate::axis_order::AxisOrder;
use crate::calls::{Calls, args, text};
use crate::handle::Owned;
use crate::{element, malformed};

pub(super) struct Interface {
    pub signature: Signature,
    pub parameters: Vec<ArraySlot>,
    pub results: Vec<ArraySlot>,
    /// The sizes of the arrays that the device pads.
    pub padded: HashMap<ArrayShape, usize>,
}

/// One parameter or result.
pub(super) struct ArraySlot {
    pub shape: ArrayShape,
    pub order: Option<AxisOrder>,
    padded: Option<usize>,
}

impl Interface {
    pub fn read(calls: &Calls, executable: &Owned<PJRT_Executable>) -> Result<Self> {
        const WHAT: &str = "read the compiled program's signature";
        let executable = executable.raw();
        let mut program = args!(PJRT_Program { struct_size: PJRT_Program::STRUCT_SIZE });
        let ask = |program| args!(PJRT_Executable_OptimizedProgram_Args { executable, program });
        // SAFETY: the executable is alive, and owns the format's name. The first call only reports
        // the size, and the second gets a buffer of that size.
        let (mut code, format, outputs) = unsafe {
            calls.call(WHAT, ask(&raw mut program))?;
            let mut code = vec![0u8; program.code_size];
            program.code = code.as_mut_ptr().cast();
            calls.call(WHAT, ask(&raw mut program))?;
            let outputs =
                calls.call(WHAT, args!(PJRT_Executable_NumOutputs_Args { executable }))?;
            (code, text(program.format, program.format_size), outputs.num_outputs)
        };
        code.truncate(program.code_size);
        let module = match format.as_str() {
            "hlo" => HloModule::decode(&*code),
            "hlo_with_config" => {
                HloModuleWithConfig::decode(&*code).map(|both| both.hlo_module.unwrap_or_default())
            }
            _ => {
                return Err(Error::unsupported(format!("an optimised program in `{format}` form")));
            }
        };
        let interface = Self::of(module.map_err(|error| malformed(&error).with_source(error))?)?;
        // A run passes an array with one entry for each result, and the plug-in writes one for each
        // output. If the counts differed, it could write past the array.
        match interface.results.len() {
            results if results == outputs => Ok(interface),
            results => Err(malformed(format!("{outputs} outputs for {results} results"))),
        }
    }

    fn of(module: HloModule) -> Result<Self> {
        let lacking = || malformed("a program with no signature");
        let shapes = module.host_program_shape.ok_or_else(lacking)?;
        let results = match shapes.result.ok_or_else(lacking)? {
            tuple if tuple.element_type == element::TUPLE => tuple.tuple_shapes,
            array => vec![array],
        };
        let slots = |role: &str, shapes: &[Shape]| -> Result<Vec<ArraySlot>> {
            let slot = |(number, shape)| {
                ArraySlot::of(shape).map_err(|what| {
                    let message = format!("{role} {number} is {what}, which is not supported");
                    Error::new(ErrorKind::Unsupported, message)
                })
            };
            shapes.iter().enumerate().map(slot).collect()
        };
        let parameters = slots("parameter", &shapes.parameters)?;
        let results = slots("result", &results)?;

        let index = |number: i64| [usize::try_from(number).unwrap_or(usize::MAX)];
        let alias = |entry: &AliasEntry| {
            // A lone result has an empty index.
            let output = index(entry.output_shape_index.first().copied().unwrap_or(0));
            match entry.kind {
                AliasEntry::MUST_ALIAS => Alias::must(output, index(entry.parameter_number)),
                _ => Alias::may(output, index(entry.parameter_number)),
            }
        };
        let entries = module.input_output_alias.unwrap_or_default().entries;
        let takes = parameters.iter().map(|slot| Tree::Leaf(Parameter::Array(slot.shape.clone())));
        let gives = results.iter().map(|slot| Tree::Leaf(slot.shape.clone()));
        let signature = Signature::new(
            Tree::Tuple(takes.collect()),
            Tree::Tuple(gives.collect()),
            &entries.iter().map(alias).collect::<Vec<_>>(),
        )?;
        let all = parameters.iter().chain(&results);
        let padded = all.filter_map(|slot| Some((slot.shape.clone(), slot.padded?))).collect();
        Ok(Self { signature, parameters, results, padded })
    }
}

impl ArraySlot {
    /// Reads an XLA shape. For an unsupported one, the error describes what it is.
    fn of(shape: &Shape) -> Result<Self, String> {
        let element = element::from_xla(shape.element_type)?;
        let dims: Option<Vec<_>> =
            shape.dimensions.iter().map(|&len| len.try_into().ok()).collect();
        let dims = dims.filter(|_| !shape.is_dynamic_dimension.contains(&true));
        let array = ArrayShape::new(element, dims.ok_or("of a dynamic shape")?);
        let layout = shape.layout.as_ref();
        if layout.is_some_and(|layout| layout.memory_space != 0) {
            return Err("outside the device's own memory".into());
        }
        Ok(Self {
            order: layout.and_then(|layout| AxisOrder::new(&array, &layout.minor_to_major)),
            padded: layout.and_then(|layout| tiled_size(&array, layout)),
            shape: array,
        })
    }
}

/// The size of a tiled array, whose fastest axes are padded to whole tiles, or `None` if the layout
/// has no tiles. Only the first tile causes padding, since any further ones subdivide it.
fn tiled_size(shape: &ArrayShape, layout: &Layout) -> Option<usize> {
    let mut tile = layout.tiles.first()?.dimensions.iter().rev().map(|&len| len.max(1) as usize);
    let mut bytes = shape.element().size();
    for &axis in &layout.minor_to_major {
        let len = shape.dims().get(usize::try_from(axis).ok()?)?;
        bytes = bytes.checked_mul(len.checked_next_multiple_of(tile.next().unwrap_or(1))?)?;
    }
    tile.try_fold(bytes, usize::checked_mul)
}

#[cfg(test)]
mod tests {
    use super::super::messages::Tile;
    use super::*;

    #[test]
    fn tiles_pad_the_fastest_axes() {
        let size = |dims: &[usize], order: &[i64], tile: &[i64]| {
            let tiles = vec![Tile { dimensions: tile.into() }];
            let layout = Layout { minor_to_major: order.into(), tiles, memory_space: 0 };
            tiled_size(&ArrayShape::of::<f32>(dims), &layout).unwrap() / 4
        };
        assert_eq!(size(&[5, 3, 200], &[2, 1, 0], &[8, 128]), 5 * 8 * 256);
        assert_eq!(size(&[3, 200], &[0, 1], &[8, 128]), 128 * 200);
        assert_eq!(size(&[], &[], &[256]), 256);
    }
}
