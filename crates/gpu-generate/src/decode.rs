//! Enqueues one token's way through the model, and the choice of the next.

use streamexec::cuda::DependentLaunch;
use streamexec::math::{Float, Generator};
use streamexec::typed::TypedKernel;
use streamexec::{Buffer, Grid, LaunchOptions, Module, Result};

use crate::Settings;
use crate::model::State;

/// Each signature is checked against its kernel's when the kernel is looked up.
#[allow(clippy::type_complexity)]
pub struct Decoder<T: Float> {
    embed: TypedKernel<(*mut f32, *const T, *const u32)>,
    qkv: TypedKernel<(
        *mut f32,
        *mut T,
        *const f32,
        *const T,
        *const T,
        *const f32,
        *const u32,
        u32,
    )>,
    attend: TypedKernel<(*mut f32, *mut f32, *mut u32, *const f32, *const T, *const u32, u32)>,
    output: TypedKernel<(*mut f32, *const f32, *const T)>,
    gate_up: TypedKernel<(*mut f32, *const f32, *const T, *const T)>,
    down: TypedKernel<(*mut f32, *const f32, *const T)>,
    head: TypedKernel<(*mut f32, *const f32, *const T, *const T)>,
    sample: TypedKernel<(*mut u32, *mut u32, *const f32, *const f32, f32, f32)>,
    /// Lets a kernel start before the one before it ends. See `kernels/common.cuh`.
    early: LaunchOptions,
    settings: Settings,
    generator: Generator,
    arrivals: Buffer<u32>,
    pub logits: Buffer<f32>,
}

impl<T: Float> Decoder<T> {
    pub fn new(module: &Module, state: &State<T>, settings: Settings) -> Result<Self> {
        let (stream, plain) = (&state.stream, LaunchOptions::new());
        let is_nvidia = stream.device().info().backend == "cuda";
        Ok(Self {
            embed: module.typed("embed")?,
            qkv: module.typed("project_qkv")?,
            attend: module.typed("attend")?,
            output: module.typed("project_output")?,
            gate_up: module.typed("project_gate_up")?,
            down: module.typed("project_down")?,
            head: module.typed("project_logits")?,
            sample: module.typed("sample")?,
            early: if is_nvidia { plain.with(DependentLaunch::Always) } else { plain },
            settings,
            generator: Generator::new(stream, settings.seed)?,
            arrivals: stream.zeros(state.config.heads)?,
            logits: stream.alloc(state.config.words)?,
        })
    }

    /// Adds the newest token to the cache, and replaces it with the next.
    ///
    /// # Safety
    /// Whenever this work runs, the cache has a row for the position that is on the device.
    pub unsafe fn step(&mut self, state: &mut State<T>) -> Result<()> {
        let State { stream, config, split, weights, frequencies, cache, token, position } = state;
        let (stream, frequencies, position) = (&*stream, &*frequencies, &*position);
        let pairs = |count: usize| (split.threads(count * split.lanes, 1), &self.early);
        let (hidden, width) = (config.hidden, config.query_width());
        let (of_qkv, of_x) = (pairs(width / 2 + config.kv_width()), pairs(hidden.div_ceil(2)));
        let by_head = (Grid::new([config.heads, split.key_blocks], split.attenders), &self.early);
        let (mut x, mut inner) = (stream.alloc(hidden)?, stream.alloc(config.inner)?);
        let (mut queries, mut attended) = (stream.alloc(width)?, stream.alloc(width)?);
        let mut parts = stream.alloc(config.heads * split.key_blocks * (config.head + 2))?;

        // SAFETY: every buffer has the size that the kernels are compiled for, sampling gives only
        // tokens of the vocabulary, and the caller vouches for the cache. Before its wait a kernel
        // reads only weights and frequencies, which the prefill has already waited for.
        unsafe {
            let arguments = (&mut x, &weights.embeddings, &*token);
            self.embed.launch(stream, (split.threads(hidden, 1), &self.early), arguments)?;
            for (index, layer) in (0..).zip(&weights.layers) {
                let (norm, qkv) = (&layer.attention_norm, &layer.qkv);
                let arguments =
                    (&mut queries, &mut *cache, &x, norm, qkv, frequencies, position, index);
                self.qkv.launch(stream, of_qkv, arguments)?;
                let arrivals = &mut self.arrivals;
                let arguments =
                    (&mut attended, &mut parts, arrivals, &queries, &*cache, position, index);
                self.attend.launch(stream, by_head, arguments)?;
                self.output.launch(stream, of_x, (&mut x, &attended, &layer.output))?;
                let arguments = (&mut inner, &x, &layer.mlp_norm, &layer.gate_up);
                self.gate_up.launch(stream, pairs(config.inner), arguments)?;
                self.down.launch(stream, of_x, (&mut x, &inner, &layer.down))?;
            }
        }
        self.sample(state, &x)
    }

    /// Chooses the next token from the last layer's output `x`, and advances the position.
    pub fn sample(&mut self, state: &mut State<T>, x: &Buffer<f32>) -> Result<()> {
        let State { stream, config, split, weights, token, position, .. } = state;
        let (stream, Settings { temperature, top_p, .. }) = (&*stream, self.settings);
        let x = x.slice(..config.hidden)?;
        let mut uniform = stream.alloc(if temperature > 0.0 { config.words } else { 0 })?;
        self.generator.uniform(stream, &mut uniform)?;
        let by_pair = (split.threads(config.words.div_ceil(2) * split.lanes, 1), &self.early);
        // SAFETY: the buffers have the sizes that the kernels are compiled for, and `uniform` is
        // read only with a temperature. Before its wait a kernel reads only weights, whose copies
        // the stream has passed.
        unsafe {
            let arguments = (&mut self.logits, x, &weights.final_norm, &weights.head);
            self.head.launch(stream, by_pair, arguments)?;
            let arguments = (token, position, &self.logits, &uniform, temperature, top_p);
            self.sample.launch(stream, (Grid::new(1, split.reducers), &self.early), arguments)
        }
    }
}
