//! The model on a device.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;

use anyhow::{Result, ensure};
use streamexec::exec::{Array, Executable, Recorded};
use streamexec::{Device, Pinned, Stream};

use crate::Batch;
use crate::config::Config;
use crate::program::Kernels;
use crate::weights::Weights;

/// A BERT encoder with mean pooling, loaded on a device.
///
/// It records one executable for each batch size that it meets, and reuses it for later batches.
///
/// ```
/// use std::path::Path;
///
/// use gpu_embed::{Batch, Encoder, Tokenizer};
///
/// fn embed(model: &Path, sentence: &str) -> anyhow::Result<Vec<f32>> {
///     let mut encoder = Encoder::load(model, &streamexec::device("host")?, false)?;
///     let mut batch = Batch::default();
///     batch.push(&Tokenizer::read(model)?.encode(vec![sentence.into()])?[0]);
///     Ok(encoder.embed(&batch)?.read()?.to_vec())
/// }
///
/// // `gpu_embed::download()` returns a folder that does hold a model.
/// let error = embed(Path::new("no-model"), "Hello").unwrap_err();
/// assert!(error.to_string().contains("config.json"));
/// ```
#[derive(Debug)]
pub struct Encoder {
    stream: Stream,
    config: Config,
    kernels: Kernels,
    weights: Weights,
    programs: HashMap<usize, Recorded>,
}

impl Encoder {
    /// Compiles the kernels and uploads the weights, from a folder's `config.json` and
    /// `model.safetensors`.
    ///
    /// NVIDIA GPUs from `sm_80` on compute in `f16` on tensor cores, unless `is_portable` is set.
    /// Other devices compute in `f32`.
    ///
    /// # Errors
    /// If a file is missing or damaged, the model's architecture is not supported, or the device
    /// cannot compile the kernels or hold the weights.
    pub fn load(folder: &Path, device: &Device, is_portable: bool) -> Result<Self> {
        let (config, stream) = (Config::read(folder)?, device.stream()?);
        let kernels = Kernels::compile(device, &config, is_portable)?;
        let weights = Weights::load(folder, &config, &stream, kernels.is_half)?;
        Ok(Self { stream, config, kernels, weights, programs: HashMap::new() })
    }

    /// The length of an embedding.
    pub fn width(&self) -> usize {
        self.config.hidden_size
    }

    /// The most [rows](Batch::rows) that a batch can have.
    pub fn max_rows(&self) -> usize {
        if self.kernels.is_host { 1 << 10 } else { 1 << 14 }
    }

    /// Enqueues a batch, and returns its embeddings, one after another. This call does not wait for
    /// the device, but reading the result does.
    ///
    /// # Errors
    /// If the batch has more than [`max_rows`](Self::max_rows) rows, or the device fails.
    pub fn embed(&mut self, batch: &Batch) -> Result<Pinned<f32>> {
        ensure!(batch.rows() <= self.max_rows(), "a batch of {} rows is too large", batch.rows());
        let rows = match batch.rows().max(32) {
            rows if self.kernels.is_host => rows.next_multiple_of(32),
            rows => rows.next_power_of_two(),
        };
        let program = match self.programs.entry(rows) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(self.kernels.record(&self.config, &self.weights, rows)?)
            }
        };
        let tokens = Array::from(self.stream.upload(&batch.to_words(rows))?);
        let results = program.run(&self.stream, tokens).and_then(|results| results.unpack());
        let [all] = results.map_err(|refused| refused.error)?;
        let used = all.read()?.slice(..batch.sentences() * self.config.hidden_size)?;
        Ok(self.stream.download_pinned(used)?)
    }
}
