//! A model's weights on a device.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use half::f16;
use half::slice::HalfFloatSliceExt;
use half::vec::HalfFloatVecExt;
use safetensors::Dtype;
use safetensors::tensor::Metadata;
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
    path: &'a Path,
    file: &'a File,
    tensors: Metadata,
    /// The offset in the file from which the header counts.
    start: u64,
    stream: &'a Stream,
    is_half: bool,
}

/// The format's own limit on a header, in bytes.
const MAX_HEADER: u64 = 100_000_000;

impl Weights {
    /// Uploads the weights. `is_half` says whether the kernels' element type is `f16`.
    pub fn load(folder: &Path, config: &Config, stream: &Stream, is_half: bool) -> Result<Self> {
        let path = &folder.join("model.safetensors");
        let load = || {
            let file = &File::open(path)?;
            let (tensors, start) = read_header(file)?;
            Loader { path, file, tensors, start, stream, is_half }.all(config)
        };
        load().with_context(|| format!("cannot load {}", path.display()))
    }
}

/// The header of a safetensors file, and the offset at which its data starts.
fn read_header(mut file: &File) -> Result<(Metadata, u64)> {
    let mut len = [0; 8];
    file.read_exact(&mut len).context("it has no header")?;
    let len = u64::from_le_bytes(len);
    ensure!(len <= MAX_HEADER, "it is not a safetensors file");
    let header: Metadata =
        serde_json::from_reader(BufReader::new(file.take(len))).context("its header is damaged")?;
    let (found, whole) =
        (file.metadata()?.len(), (8 + len).saturating_add(header.data_len() as u64));
    ensure!(found == whole, "it has {found} bytes, and its header says {whole}");
    Ok((header, 8 + len))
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
        let mut positions = self.read_f32(table("position", MAX_TOKENS)?)?;
        let first_type = self.read_f32(table("token_type", 1)?)?;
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

    /// The place of a tensor of that shape. Unless `is_exact` is set, the tensor may have more
    /// rows, and only the first ones are returned.
    fn rows(&self, name: &str, shape: &[usize], is_exact: bool) -> Result<Stored> {
        let tensor = self.tensors.info(name).or_else(|| self.tensors.info(&format!("bert.{name}")));
        let tensor = tensor.with_context(|| format!("it has no `{name}`"))?;
        let found = &tensor.shape[..];
        let has_more = !is_exact && found.get(1..) == Some(&shape[1..]) && found[0] > shape[0];
        ensure!(
            found == shape || has_more,
            "`{name}` is {found:?}, and config.json says {shape:?}"
        );
        let is_half = match tensor.dtype {
            Dtype::F32 => false,
            Dtype::F16 => true,
            other => bail!("`{name}` is {other}, not F32 or F16"),
        };
        let offset = self.start + tensor.data_offsets.0 as u64;
        Ok(Stored { offset, len: shape.iter().product(), is_half })
    }

    /// Concatenates tensors. One that has the wanted type goes from the file straight to the device.
    fn upload(&self, parts: &[Stored], as_half: bool) -> Result<Buffer<u8>> {
        let size = if as_half { 2 } else { 4 };
        let mut buffer = self.stream.alloc(parts.iter().map(|part| part.len * size).sum())?;
        let mut start = 0;
        for &part in parts {
            let to = buffer.slice_mut(start..start + part.len * size)?;
            start += to.len();
            if part.is_half == as_half {
                self.stream.read_file(self.path, [(part.offset, to)])?;
            } else if as_half {
                let halves = Vec::<f16>::from_f32_slice(&self.read_f32(part)?);
                self.stream.upload_into(to, cast_slice(&halves))?;
            } else {
                self.stream.upload_into(to, cast_slice(&self.read_f32(part)?))?;
            }
        }
        Ok(buffer)
    }

    fn read_f32(&self, part: Stored) -> Result<Vec<f32>> {
        if part.is_half { Ok(self.read::<f16>(part)?.to_f32_vec()) } else { self.read(part) }
    }

    fn read<T: streamexec::Pod>(&self, Stored { offset, len, .. }: Stored) -> Result<Vec<T>> {
        let (mut file, mut elements) = (self.file, vec![T::zeroed(); len]);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(cast_slice_mut(&mut elements))?;
        Ok(elements)
    }
}

/// Where `len` elements of `f16` or `f32` are in the file.
#[derive(Clone, Copy)]
struct Stored {
    offset: u64,
    len: usize,
    is_half: bool,
}
