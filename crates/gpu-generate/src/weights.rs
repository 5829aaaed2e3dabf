//! A model's weights on a device.

use anyhow::Result;
use streamexec::{Pod, Stream, View};
use streamexec_model_kit::checkpoint::{Checkpoint, Loader};

use crate::Config;

/// The tensor whose element type the whole model takes.
pub const EMBEDDINGS: &str = "model.embed_tokens.weight";

/// A matrix has one row for each output, as in PyTorch.
pub struct Layer<T: Pod> {
    pub attention_norm: View<T>,
    /// The rows for the queries, then for the keys, then for the values.
    pub qkv: View<T>,
    pub output: View<T>,
    pub mlp_norm: View<T>,
    /// The gate's rows, and then the up projection's.
    pub gate_up: View<T>,
    pub down: View<T>,
}

pub struct Weights<T: Pod> {
    pub embeddings: View<T>,
    pub layers: Vec<Layer<T>>,
    pub final_norm: View<T>,
    pub head: View<T>,
}

impl<T: Pod> Weights<T> {
    /// Checks every shape against `config`, and copies the files to the device.
    pub fn load(checkpoint: &Checkpoint, config: &Config, stream: &Stream) -> Result<Self> {
        let (dtype, mut loader) = (checkpoint.tensor(EMBEDDINGS)?.dtype, Loader::new(stream));
        let mut load = |prefix: &str, parts: &[(&str, &[usize])]| -> Result<View<T>> {
            let find = |&(name, shape): &(&str, &[usize])| {
                checkpoint.tensor(&format!("{prefix}{name}.weight"))?.shaped(shape)
            };
            let parts = parts.iter().map(find).collect::<Result<Vec<_>>>()?;
            Ok(loader.concatenate(&parts, dtype)?.cast()?)
        };
        let (&Config { hidden, inner, words, .. }, queries) = (config, config.query_width());
        let (kv, mlp) = (&[config.kv_width(), hidden][..], &[inner, hidden][..]);
        let embeddings = load("model.", &[("embed_tokens", &[words, hidden])])?;
        let head = match config.is_tied {
            true => embeddings.clone(),
            false => load("", &[("lm_head", &[words, hidden])])?,
        };
        let final_norm = load("model.", &[("norm", &[hidden])])?;
        let layer = |index| {
            let layer = &format!("model.layers.{index}.");
            let attention = &format!("{layer}self_attn.");
            Ok(Layer {
                attention_norm: load(layer, &[("input_layernorm", &[hidden])])?,
                qkv: load(
                    attention,
                    &[("q_proj", &[queries, hidden]), ("k_proj", kv), ("v_proj", kv)],
                )?,
                output: load(attention, &[("o_proj", &[hidden, queries])])?,
                mlp_norm: load(layer, &[("post_attention_layernorm", &[hidden])])?,
                gate_up: load(layer, &[("mlp.gate_proj", mlp), ("mlp.up_proj", mlp)])?,
                down: load(layer, &[("mlp.down_proj", &[hidden, inner])])?,
            })
        };
        let layers = (0..config.layers).map(layer).collect::<Result<_>>()?;
        loader.finish()?;
        Ok(Self { embeddings, layers, final_norm, head })
    }
}
