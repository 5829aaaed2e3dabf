//! Enqueues a prompt's way through the model. Many tokens share each weight, so this is matrix
//! products, and so is its attention.

use streamexec::math::{Float, Matmul, Matrix};
use streamexec::typed::TypedKernel;
use streamexec::{Buffer, Grid, Module, Result, Stream, View};

use crate::Config;
use crate::model::State;

/// A prompt goes in chunks of at most this many tokens.
const MAX_CHUNK: usize = 512;
/// A long prompt's chunks are shorter, to stay near this many attention scores.
const MAX_SCORES: usize = 1 << 26;

#[allow(clippy::type_complexity)]
pub struct Prefiller<T: Float> {
    embed: TypedKernel<(*mut f32, *const T, *const u32)>,
    add_and_norm: TypedKernel<(*mut T, *mut f32, *const T, *const T)>,
    rotate: TypedKernel<(*mut f32, *mut T, *const T, *const f32, u32, u32)>,
    widen_keys: TypedKernel<(*mut f32, *const T, u32, u32)>,
    softmax: TypedKernel<(*mut T, *const f32, u32, u32)>,
    join_heads: TypedKernel<(*mut T, *const T)>,
    activate: TypedKernel<(*mut T, *const T)>,
}

impl<T: Float> Prefiller<T> {
    pub fn new(module: &Module) -> Result<Self> {
        Ok(Self {
            embed: module.typed("embed")?,
            add_and_norm: module.typed("add_and_norm")?,
            rotate: module.typed("rotate")?,
            widen_keys: module.typed("widen_keys")?,
            softmax: module.typed("softmax")?,
            join_heads: module.typed("join_heads")?,
            activate: module.typed("activate")?,
        })
    }

    /// Fills the cache, and returns the last layer's output for the last token.
    ///
    /// # Safety
    /// Each token is in the vocabulary, and the cache has a row for each.
    pub unsafe fn run(&self, state: &mut State<T>, prompt: &[u32]) -> Result<Buffer<f32>> {
        let Config { hidden, heads, .. } = state.config;
        let size = (MAX_SCORES / (heads * prompt.len())).clamp(16, MAX_CHUNK);
        let mut last = state.stream.alloc(hidden)?;
        for (start, tokens) in (0..).step_by(size).zip(prompt.chunks(size)) {
            // SAFETY: the caller vouches for these tokens and for their rows.
            let x = unsafe { self.chunk(state, tokens, start) }?;
            state.stream.copy(&mut last, x.slice(x.len() - hidden..)?)?;
        }
        Ok(last)
    }

    /// # Safety
    /// Each token is in the vocabulary, and the cache has a row for each from `start` on.
    unsafe fn chunk(
        &self,
        state: &mut State<T>,
        tokens: &[u32],
        start: usize,
    ) -> Result<Buffer<f32>> {
        let (stream, split, rows) = (&state.stream, state.split, tokens.len());
        let (Config { hidden, inner, .. }, width) = (&state.config, state.config.query_width());
        let mut x = stream.alloc(rows * hidden)?;
        // SAFETY: each buffer has `rows` rows of the width that its kernel is compiled for, and the
        // caller vouches for the tokens and the cache.
        unsafe {
            let arguments = (&mut x, &state.weights.embeddings, &stream.upload(tokens)?);
            self.embed.launch(stream, split.threads(*hidden, rows), arguments)?;
            let mut add_and_norm = |delta: Option<&Buffer<T>>, norm: &View<T>| {
                let (mut normed, grid) =
                    (stream.alloc(rows * hidden)?, Grid::new([1, rows], split.reducers));
                self.add_and_norm.launch(
                    stream,
                    grid,
                    (&mut normed, &mut x, delta.map(Into::into), norm),
                )?;
                Result::<_>::Ok(normed)
            };
            let mut delta = None;
            for (index, layer) in (0..).zip(&state.weights.layers) {
                let normed = add_and_norm(delta.as_ref(), &layer.attention_norm)?;
                let (qkv, mut queries) =
                    (linear(stream, rows, &normed, &layer.qkv)?, stream.alloc(rows * width)?);
                let arguments =
                    (&mut queries, &mut state.cache, &qkv, &state.frequencies, start as u32, index);
                self.rotate.launch(stream, split.threads(qkv.len() / rows / 2, rows), arguments)?;
                let attended = self.attend(state, &queries, start, index)?;
                let output = linear(stream, rows, &attended, &layer.output)?;
                let normed = add_and_norm(Some(&output), &layer.mlp_norm)?;
                let gate_up = linear(stream, rows, &normed, &layer.gate_up)?;
                let mut active = stream.alloc(rows * inner)?;
                self.activate.launch(
                    stream,
                    split.threads(*inner, rows),
                    (&mut active, &gate_up),
                )?;
                delta = Some(linear(stream, rows, &active, &layer.down)?);
            }
            // Only the sum is needed. The kernel for the logits applies the norm itself.
            add_and_norm(delta.as_ref(), &state.weights.final_norm)?;
        }
        Ok(x)
    }

    /// Attention, as a batch with one product for each KV head. The queries of the heads that share
    /// it are the rows of one matrix.
    ///
    /// # Safety
    /// `layer` is one of the model's, and the cache has a row for each query from `start` on.
    unsafe fn attend(
        &self,
        state: &State<T>,
        queries: &Buffer<f32>,
        start: usize,
        layer: u32,
    ) -> Result<Buffer<T>> {
        let State { stream, config, split, cache, .. } = state;
        let (&Config { heads, kv_heads, head, .. }, kv_width) = (config, config.kv_width());
        let rows = queries.len() / config.query_width();
        // Tensor cores need rows that start at multiples of 16 bytes.
        let (len, stride) = (start + rows, (start + rows).next_multiple_of(8));
        let of_queries = Matrix::row_major(heads / kv_heads * rows, head);
        let of_scores = Matrix::strided(of_queries.rows, len, [stride, 1]);
        let of_keys = Matrix::strided(len, head, [kv_width, 1]).batch_stride(head);
        let of_values = Matrix::strided(len, head, [config.cache_row(), 1]).batch_stride(head);
        let values = cache.slice((2 * layer as usize + 1) * kv_width..)?;
        let (mut keys, mut scores) =
            (stream.alloc(len * kv_width)?, stream.alloc(heads * rows * stride)?);
        let (mut weights, mut by_head) =
            (stream.alloc(scores.len())?, stream.alloc(queries.len())?);
        let mut joined = stream.alloc(queries.len())?;
        // TF32 is as precise as the cache's 16-bit types.
        let scoring = Matmul::of(of_scores, of_queries, of_keys.transposed()).batch(kv_heads);
        let scoring = if size_of::<T>() == 2 { scoring.tf32() } else { scoring };
        // SAFETY: each buffer has the size that its grid covers, and the caller vouches for the cache.
        unsafe {
            let grid = split.threads(kv_width, len.min(MAX_CHUNK));
            self.widen_keys.launch(stream, grid, (&mut keys, cache, len as u32, layer))?;
            scoring.run(stream, &mut scores, queries, &keys)?;
            let grid = Grid::new([heads, rows], split.lanes);
            self.softmax.launch(
                stream,
                grid,
                (&mut weights, &scores, start as u32, stride as u32),
            )?;
            let mixing = Matmul::of(of_queries, of_scores, of_values).batch(kv_heads);
            mixing.run(stream, &mut by_head, &weights, values)?;
            self.join_heads.launch(
                stream,
                split.threads(heads * head, rows),
                (&mut joined, &by_head),
            )?;
        }
        Ok(joined)
    }
}

/// `x` times the transposed weights, where `x` has `rows` rows.
fn linear<T: Float>(
    stream: &Stream,
    rows: usize,
    x: &Buffer<T>,
    weights: &View<T>,
) -> Result<Buffer<T>> {
    let (inputs, outputs) = (x.len() / rows, weights.len() / (x.len() / rows));
    let [of_y, of_x] = [outputs, inputs].map(|width| Matrix::row_major(rows, width));
    let mut y = stream.alloc(rows * outputs)?;
    Matmul::of(of_y, of_x, Matrix::column_major(inputs, outputs))
        .run(stream, &mut y, x, weights)?;
    Ok(y)
}
