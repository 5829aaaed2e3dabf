//! Loads tensors from safetensors files onto a device.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use half::{bf16, f16};
pub use safetensors::Dtype;
use safetensors::tensor::Metadata;
use serde::Deserialize;
use streamexec::bytemuck::{cast_slice, cast_slice_mut};
use streamexec::{Pod, Stream, View};

use crate::text_files;

/// The file of a model whose weights are in one piece.
pub const SINGLE: &str = "model.safetensors";
/// The file that lists the shards of any other model.
pub const INDEX: &str = "model.safetensors.index.json";
/// The format's own limit on a header, in bytes.
const MAX_HEADER: u64 = 100_000_000;

/// The names of the files that hold a folder's weights.
pub fn shard_names(folder: &Path) -> Result<BTreeSet<String>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }

    if folder.join(SINGLE).exists() || !folder.join(INDEX).exists() {
        return Ok([SINGLE.into()].into());
    }
    let Index { weight_map } = text_files::json(&folder.join(INDEX))?;
    for name in weight_map.values() {
        let is_plain = Path::new(name).file_name().is_some_and(|plain| plain == &**name);
        ensure!(is_plain, "{INDEX} names {name:?}, which is not a file beside it");
    }
    Ok(weight_map.into_values().collect())
}

/// The headers of a model's safetensors files.
#[derive(Debug)]
pub struct Checkpoint(Vec<Shard>);

#[derive(Debug)]
struct Shard {
    path: PathBuf,
    header: Metadata,
    /// The offset in the file from which the header counts.
    start: u64,
}

impl Shard {
    fn open(path: &Path) -> Result<Self> {
        let (mut file, mut len) = (File::open(path)?, [0; 8]);
        file.read_exact(&mut len).context("it has no header")?;
        let (len, mut json) = (u64::from_le_bytes(len), Vec::new());
        ensure!(len <= MAX_HEADER, "it is not a safetensors file");
        (&file).take(len).read_to_end(&mut json)?;
        let header: Metadata = serde_json::from_slice(&json).context("its header is damaged")?;
        let (found, whole) =
            (file.metadata()?.len(), (8 + len).saturating_add(header.data_len() as u64));
        ensure!(found == whole, "it has {found} bytes, and its header says {whole}");
        Ok(Self { path: path.into(), header, start: 8 + len })
    }
}

impl Checkpoint {
    /// Reads each file's header, and checks it against the file's length.
    pub fn open(folder: &Path) -> Result<Self> {
        let open = |name| {
            let path = folder.join(name);
            Shard::open(&path).with_context(|| format!("cannot load {}", path.display()))
        };
        Ok(Self(shard_names(folder)?.into_iter().map(open).collect::<Result<_>>()?))
    }

    /// The size of all tensors, in bytes.
    pub fn bytes(&self) -> u64 {
        self.0.iter().map(|shard| shard.header.data_len() as u64).sum()
    }

    /// Finds a tensor of `bf16`, `f16` or `f32`.
    pub fn tensor(&self, name: &str) -> Result<Tensor<'_>> {
        let found = self.0.iter().find_map(|shard| Some((shard, shard.header.info(name)?)));
        let (shard, info) = found.with_context(|| format!("the weights have no `{name}`"))?;
        let (dtype, offset) = (info.dtype, shard.start + info.data_offsets.0 as u64);
        let is_float = [Dtype::BF16, Dtype::F16, Dtype::F32].contains(&dtype);
        ensure!(is_float, "`{name}` is {dtype}, not BF16, F16 or F32");
        Ok(Tensor {
            name: name.into(),
            path: &shard.path,
            offset,
            shape: info.shape.clone(),
            dtype,
        })
    }
}

/// Where a tensor is stored.
#[derive(Debug)]
pub struct Tensor<'a> {
    name: String,
    path: &'a Path,
    offset: u64,
    shape: Vec<usize>,
    /// The type of its elements.
    pub dtype: Dtype,
}

impl Tensor<'_> {
    /// Leaves out the rows after the first `count`.
    pub fn first_rows(mut self, count: usize) -> Self {
        if let Some(rows) = self.shape.first_mut() {
            *rows = count.min(*rows);
        }
        self
    }

    /// Checks that it has the shape that the model's configuration implies.
    pub fn shaped(self, shape: &[usize]) -> Result<Self> {
        let (name, found) = (&self.name, &self.shape);
        ensure!(found == shape, "`{name}` is {found:?}, and config.json says {shape:?}");
        Ok(self)
    }

    /// Reads it into the host's memory.
    pub fn to_f32(&self) -> Result<Vec<f32>> {
        Ok(match self.dtype {
            Dtype::BF16 => self.read()?.into_iter().map(bf16::to_f32).collect(),
            Dtype::F16 => self.read()?.into_iter().map(f16::to_f32).collect(),
            _ => self.read()?,
        })
    }

    fn read<T: Pod>(&self) -> Result<Vec<T>> {
        let mut elements = vec![T::zeroed(); self.shape.iter().product()];
        let read = File::open(self.path).and_then(|mut file| {
            file.seek(SeekFrom::Start(self.offset))?;
            file.read_exact(cast_slice_mut(&mut elements))
        });
        read.with_context(|| format!("cannot read {}", self.path.display()))?;
        Ok(elements)
    }

    fn bytes_as(&self, dtype: Dtype) -> usize {
        self.shape.iter().product::<usize>() * dtype.bitsize() / 8
    }
}

/// Allocates tensors on a device, and then fills them in one pass over each file.
#[derive(Debug)]
pub struct Loader<'a> {
    stream: &'a Stream,
    unread: BTreeMap<&'a Path, Vec<(u64, View<u8>)>>,
}

impl<'a> Loader<'a> {
    /// Makes a loader that enqueues its copies on `stream`.
    pub fn new(stream: &'a Stream) -> Self {
        Self { stream, unread: BTreeMap::new() }
    }

    /// Returns memory that holds the tensors end to end, as `dtype`, once [`finish`](Self::finish)
    /// has been called. A tensor of another type is converted on the host.
    pub fn concatenate(&mut self, parts: &[Tensor<'a>], dtype: Dtype) -> Result<View<u8>> {
        let len = parts.iter().map(|part| part.bytes_as(dtype)).sum();
        let (whole, mut start) = (self.stream.alloc::<u8>(len)?.into_view(), 0);
        for part in parts {
            let to = whole.view(start..start + part.bytes_as(dtype))?;
            start += to.len();
            match dtype {
                _ if dtype == part.dtype => {
                    self.unread.entry(part.path).or_default().push((part.offset, to));
                }
                Dtype::BF16 => self.convert(&to, part, bf16::from_f32)?,
                Dtype::F16 => self.convert(&to, part, f16::from_f32)?,
                _ => self.convert(&to, part, f32::from)?,
            }
        }
        Ok(whole)
    }

    fn convert<T: Pod>(&self, to: &View<u8>, from: &Tensor<'_>, round: fn(f32) -> T) -> Result<()> {
        let elements: Vec<T> = from.to_f32()?.into_iter().map(round).collect();
        Ok(self.stream.upload_into(to.write(), cast_slice(&elements))?)
    }

    /// Copies from the files straight to the device.
    pub fn finish(self) -> Result<()> {
        for (path, mut ranges) in self.unread {
            ranges.sort_by_key(|&(offset, _)| offset);
            self.stream.read_file(path, ranges.iter().map(|(offset, to)| (*offset, to.write())))?;
        }
        Ok(())
    }
}
