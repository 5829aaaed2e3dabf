//! A model's weights on a device.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use half::f16;
use half::slice::HalfFloatSliceExt;
use half::vec::HalfFloatVecExt;
use safetensors::{Dtype, SafeTensors};
use streamexec::bytemuck::{cast_slice, cast_slice_mut};
use streamexec::{Buffer, Stream};

use crate::MAX_TOKENS;
use crate::config::Config;

/// A linear layer's matrix or a layer norm's scales, and then its bias. A matrix has the kernels'
/// element type, and everything else is `f32`.
#[derive(Debug)]
pub struct Affine(pub Buffer<u8>, pub Buffer<u8>);

#[derive(Debug)]
pub struct Layer {
    pub qkv: Affine,
    pub attention_output: Affine,
    pub first_norm: Affine,
    pub intermediate: Affine,
    pub output: Affine,
    pub second_norm: Affine,
}

#[derive(Debug)]
pub struct Weights {
    pub words: Buffer<u8>,
    /// In `f32`, with the first token type's row added to each.
    pub positions: Buffer<u8>,
    pub norm: Affine,
    pub layers: Vec<Layer>,
}

struct Loader<'a> {
    tensors: SafeTensors<'a>,
    stream: &'a Stream,
    is_half: bool,
}

impl Weights {
    /// Uploads the weights. `is_half` says whether the kernels' element type is `f16`.
    pub fn load(folder: &Path, config: &Config, stream: &Stream, is_half: bool) -> Result<Self> {
        let path = folder.join("model.safetensors");
        let load = || {
            let bytes = std::fs::read(&path)?;
            Loader { tensors: SafeTensors::deserialize(&bytes)?, stream, is_half }.all(config)
        };
        load().with_context(|| format!("cannot load {}", path.display()))
    }
}

impl Loader<'_> {
    fn all(&self, config: &Config) -> Result<Weights> {
        let (hidden, inner) = (config.hidden_size, config.intermediate_size);
        let layer = |index| {
            let name = |part: &str| format!("encoder.layer.{index}.{part}");
            let qkv = ["query", "key", "value"].map(|part| name(&format!("attention.self.{part}")));
            Ok(Layer {
                qkv: self.affine(&qkv, &[hidden, hidden])?,
                attention_output: self
                    .affine(&[name("attention.output.dense")], &[hidden, hidden])?,
                first_norm: self.affine(&[name("attention.output.LayerNorm")], &[hidden])?,
                intermediate: self.affine(&[name("intermediate.dense")], &[inner, hidden])?,
                output: self.affine(&[name("output.dense")], &[hidden, inner])?,
                second_norm: self.affine(&[name("output.LayerNorm")], &[hidden])?,
            })
        };
        let table = |kind: &str, rows| {
            self.rows(&format!("embeddings.{kind}_embeddings.weight"), &[rows, hidden], false)
        };
        let mut positions = to_f32(table("position", MAX_TOKENS)?);
        let first_type = to_f32(table("token_type", 1)?);
        positions.iter_mut().zip(first_type.iter().cycle()).for_each(|(sum, term)| *sum += term);
        Ok(Weights {
            words: self.upload(&[table("word", config.vocab_size)?], self.is_half)?,
            positions: self.stream.upload(cast_slice(&positions))?,
            norm: self.affine(&["embeddings.LayerNorm".into()], &[hidden])?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
        })
    }

    /// Uploads the weight and bias of the named layers, concatenated in that order.
    fn affine(&self, names: &[String], shape: &[usize]) -> Result<Affine> {
        let part = |suffix: &str, shape: &[usize]| {
            let parts =
                names.iter().map(|name| self.rows(&format!("{name}.{suffix}"), shape, true));
            self.upload(&parts.collect::<Result<Vec<_>>>()?, self.is_half && shape.len() > 1)
        };
        Ok(Affine(part("weight", shape)?, part("bias", &shape[..1])?))
    }

    /// The bytes of a tensor of that shape. Unless `is_exact` is set, the tensor may have more
    /// rows, and only the first ones are returned.
    fn rows(&self, name: &str, shape: &[usize], is_exact: bool) -> Result<Stored<'_>> {
        let tensor =
            self.tensors.tensor(name).or_else(|_| self.tensors.tensor(&format!("bert.{name}")));
        let tensor = tensor.ok().with_context(|| format!("it has no `{name}`"))?;
        let found = tensor.shape();
        let has_more = !is_exact && found.get(1..) == Some(&shape[1..]) && found[0] > shape[0];
        ensure!(
            found == shape || has_more,
            "`{name}` is {found:?}, and config.json says {shape:?}"
        );
        let len: usize = shape.iter().product();
        match tensor.dtype() {
            Dtype::F32 => Ok(Stored::F32(&tensor.data()[..4 * len])),
            Dtype::F16 => Ok(Stored::F16(&tensor.data()[..2 * len])),
            other => bail!("`{name}` is {other}, not F32 or F16"),
        }
    }

    fn upload(&self, parts: &[Stored<'_>], as_half: bool) -> Result<Buffer<u8>> {
        let mut converted = Vec::new();
        for &part in parts {
            match (part, as_half) {
                (Stored::F16(bytes), true) | (Stored::F32(bytes), false) if parts.len() == 1 => {
                    return Ok(self.stream.upload(bytes)?);
                }
                (Stored::F16(bytes), true) | (Stored::F32(bytes), false) => converted.extend(bytes),
                (_, false) => converted.extend(cast_slice::<_, u8>(&to_f32(part))),
                (_, true) => converted
                    .extend(cast_slice::<_, u8>(&Vec::<f16>::from_f32_slice(&to_f32(part)))),
            }
        }
        Ok(self.stream.upload::<u8>(&converted)?)
    }
}

#[derive(Clone, Copy)]
enum Stored<'a> {
    F32(&'a [u8]),
    F16(&'a [u8]),
}

/// Converts to `f32`. The file's bytes may be unaligned, so they are always copied.
fn to_f32(stored: Stored<'_>) -> Vec<f32> {
    fn copied<T: streamexec::Pod>(bytes: &[u8]) -> Vec<T> {
        let mut elements = vec![T::zeroed(); bytes.len() / size_of::<T>()];
        cast_slice_mut(&mut elements).copy_from_slice(bytes);
        elements
    }
    match stored {
        Stored::F32(bytes) => copied(bytes),
        Stored::F16(bytes) => copied::<f16>(bytes).to_f32_vec(),
    }
}
