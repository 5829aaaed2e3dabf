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

/// A BERT encoder with mean pooling. It records one executable for each size of batch that it meets.
#[derive(Debug)]
pub struct Encoder {
    stream: Stream,
    config: Config,
    kernels: Kernels,
    weights: Weights,
    programs: HashMap<usize, Recorded>,
}

impl Encoder {
    /// Reads a folder's `config.json` and `model.safetensors`.
    ///
    /// NVIDIA GPUs from `sm_80` on compute in `f16` on tensor cores, unless `is_portable`. All else
    /// computes in `f32`.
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

    /// Queues a batch, and gives its embeddings one after the other. Reading them waits.
    pub fn embed(&mut self, batch: &Batch) -> Result<Pinned<f32>> {
        ensure!(batch.rows() <= self.max_rows(), "a batch of {} rows is too large", batch.rows());
        let rows = batch.rows().max(32).next_power_of_two();
        let program = match self.programs.entry(rows) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(self.kernels.record(&self.config, &self.weights, rows)?)
            }
        };
        let plan = Array::from(self.stream.upload(&batch.plan(rows))?);
        let results = program.run(&self.stream, plan).and_then(|results| results.unpack());
        let [all] = results.map_err(|refused| refused.error)?;
        let used = all.read()?.slice(..batch.sentences() * self.config.hidden_size)?;
        Ok(self.stream.download_pinned(used)?)
    }
}
