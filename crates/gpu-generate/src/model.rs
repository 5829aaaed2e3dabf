//! The model on a device: its KV cache, and the graph that is replayed for each token.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use streamexec::math::{Float, Matmul};
use streamexec::{Buffer, Device, Graph, GrowableBuffer, Pinned, Stream, bf16, f16};
use streamexec_model_kit::checkpoint::{Checkpoint, Dtype};

use crate::Config;
use crate::decode::Decoder;
use crate::kernels::{self, Split};
use crate::prefill::Prefiller;
use crate::weights::{EMBEDDINGS, Weights};

/// How a model generates.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The most tokens that the KV cache can grow to.
    pub capacity: usize,
    /// Zero takes the likeliest token.
    pub temperature: f32,
    /// Only the likeliest tokens that together have this probability are sampled.
    pub top_p: f32,
    /// The seed of the sampling.
    pub seed: u64,
    /// Whether a step is one replay of a graph. Otherwise its kernels are launched one by one.
    pub uses_graph: bool,
}

/// A model of any element type. [`prefill`](Self::prefill) and [`step`](Self::step) only enqueue their
/// work, and reading the token that they return waits for it. So the next step can be enqueued first.
pub trait Model {
    /// Starts a new text, and returns the token that follows the prompt.
    fn prefill(&mut self, prompt: &[u32]) -> Result<Pinned<u32>>;

    /// Returns the token that follows the last one returned.
    fn step(&mut self) -> Result<Pinned<u32>>;

    /// The logits from which the last token was chosen.
    fn logits(&self) -> Result<Vec<f32>>;
}

/// Compiles the kernels and loads the weights, in the element type of the files.
pub fn load(
    folder: &Path,
    config: Config,
    device: &Device,
    settings: Settings,
) -> Result<Box<dyn Model>> {
    let checkpoint = Checkpoint::open(folder)?;
    let load = match checkpoint.tensor(EMBEDDINGS)?.dtype {
        Dtype::BF16 => Llama::<bf16>::load,
        Dtype::F16 => Llama::<f16>::load,
        _ => Llama::<f32>::load,
    };
    load(&checkpoint, config, device, settings).with_context(|| {
        format!("cannot load {} ({} MiB of weights)", folder.display(), checkpoint.bytes() >> 20)
    })
}

/// What the prefill and the decode step both work on.
pub struct State<T: Float> {
    pub stream: Stream,
    pub config: Config,
    pub split: Split,
    pub weights: Weights<T>,
    pub frequencies: Buffer<f32>,
    /// A row of [`Config::cache_row`] elements for each token. Its address stays the same as it
    /// grows, so the graph does too.
    pub cache: GrowableBuffer<T>,
    /// The newest token, and its position. They stay on the device, so a replay needs no arguments.
    pub token: Buffer<u32>,
    pub position: Buffer<u32>,
}

struct Llama<T: Float> {
    state: State<T>,
    prefiller: Prefiller<T>,
    decoder: Decoder<T>,
    uses_graph: bool,
    graph: Option<Graph>,
}

impl<T: Float> Llama<T> {
    fn load(
        checkpoint: &Checkpoint,
        config: Config,
        device: &Device,
        settings: Settings,
    ) -> Result<Box<dyn Model>> {
        let (stream, split) = (device.stream()?, Split::new(device, &config));
        let weights = std::thread::scope(|scope| {
            // The vendor's library is large, and loads while the weights do.
            scope.spawn(|| Matmul::library(&device.info().backend));
            Weights::load(checkpoint, &config, &stream)
        })?;
        let module = kernels::compile::<T>(device, &config, split)?;
        let state = State {
            frequencies: stream.upload(&config.frequencies)?,
            cache: device.growable(settings.capacity.min(config.context) * config.cache_row())?,
            token: stream.zeros(1)?,
            position: stream.zeros(1)?,
            stream,
            config,
            split,
            weights,
        };
        let (prefiller, decoder) =
            (Prefiller::new(&module)?, Decoder::new(&module, &state, settings)?);
        Ok(Box::new(Self {
            state,
            prefiller,
            decoder,
            uses_graph: settings.uses_graph,
            graph: None,
        }))
    }
}

impl<T: Float> State<T> {
    fn resize_cache(&mut self, tokens: usize) -> Result<()> {
        let resized = self.cache.resize(tokens * self.config.cache_row());
        resized.with_context(|| format!("the KV cache cannot hold {tokens} tokens"))
    }
}

impl<T: Float> Model for Llama<T> {
    fn prefill(&mut self, prompt: &[u32]) -> Result<Pinned<u32>> {
        let (words, state) = (self.state.config.words, &mut self.state);
        let largest = *prompt.iter().max().context("the prompt has no tokens")?;
        ensure!(
            (largest as usize) < words,
            "the tokenizer gives token {largest}, and the model has {words}"
        );
        // The graph names the cache as long as it was when recorded, so it cannot outlast shrinking.
        self.graph = None;
        state.resize_cache(0)?;
        state.stream.upload_into(&mut state.position, &[prompt.len() as u32 - 1])?;
        state.resize_cache(prompt.len())?;
        // SAFETY: the tokens are in the vocabulary, and the cache has a row for each.
        let x = unsafe { self.prefiller.run(state, prompt) }?;
        self.decoder.sample(state, &x)?;
        Ok(state.stream.download_pinned(&state.token)?)
    }

    fn step(&mut self) -> Result<Pinned<u32>> {
        let (stream, state) = (self.state.stream.clone(), &mut self.state);
        let cached = state.cache.len() / state.config.cache_row();
        ensure!(cached > 0, "a step needs a prompt before it");
        state.resize_cache(cached + 1)?;
        // SAFETY: the position on the device is at most `cached`, since only sampling advances it,
        // and the cache has grown before each of those. The graph is replayed only here, and it
        // names no pinned memory.
        unsafe {
            if self.uses_graph && self.graph.is_none() {
                self.graph = Some(stream.capture(|| self.decoder.step(state))?.0);
            }
            match &self.graph {
                Some(graph) => stream.replay(graph)?,
                None => self.decoder.step(state)?,
            }
        }
        Ok(stream.download_pinned(&state.token)?)
    }

    fn logits(&self) -> Result<Vec<f32>> {
        Ok(self.state.stream.download(&self.decoder.logits)?)
    }
}
