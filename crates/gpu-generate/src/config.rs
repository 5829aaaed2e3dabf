//! Reads a model's `config.json`, and refuses what the kernels do not compute.

use std::f32::consts::TAU;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use streamexec_model_kit::text_files;

/// The largest width or vocabulary. It keeps the kernels' 32-bit indices from overflowing.
const MAX_WIDTH: usize = 1 << 20;
const MAX_HEAD: usize = 256;
const MAX_CONTEXT: usize = 1 << 24;

/// A model's sizes and constants.
#[derive(Debug)]
pub struct Config {
    /// The most tokens that the prompt and the answer can have together.
    pub context: usize,
    /// The size of the vocabulary.
    pub words: usize,
    pub(crate) hidden: usize,
    /// The width inside the MLP.
    pub(crate) inner: usize,
    pub(crate) layers: usize,
    pub(crate) heads: usize,
    pub(crate) kv_heads: usize,
    /// The width of one head.
    pub(crate) head: usize,
    pub(crate) epsilon: f32,
    /// Whether the embeddings also project to the logits.
    pub(crate) is_tied: bool,
    /// RoPE's angle for each pair of a head, in radians for each position.
    pub(crate) frequencies: Vec<f32>,
}

/// The file as transformers writes it.
#[derive(Deserialize)]
struct Stored {
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    max_position_embeddings: Option<usize>,
    rms_norm_eps: Option<f32>,
    tie_word_embeddings: Option<bool>,
    rope_theta: Option<f32>,
    rope_scaling: Option<Value>,
    /// transformers 5 keeps the two fields above in this one.
    rope_parameters: Option<Value>,
}

impl Config {
    /// Reads the file in a model's folder.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join("config.json");
        Self::parse(text_files::json(&path)?)
            .with_context(|| format!("cannot use {}", path.display()))
    }

    fn parse(json: Value) -> Result<Self> {
        let kind = &json["model_type"];
        ensure!(kind == "llama", "its architecture is {kind}, and only \"llama\" is supported");
        for (key, supported) in [
            ("hidden_act", Value::from("silu")),
            ("attention_bias", false.into()),
            ("mlp_bias", false.into()),
            ("quantization_config", Value::Null),
        ] {
            let found = &json[key];
            ensure!(found.is_null() || *found == supported, "`{key}` of {found} is not supported");
        }
        let it = Stored::deserialize(json)?;
        let (hidden, heads) = (it.hidden_size, it.num_attention_heads);
        let kv_heads = it.num_key_value_heads.unwrap_or(heads);
        let head = it.head_dim.unwrap_or(hidden / heads.max(1));
        let context = it.max_position_embeddings.unwrap_or(2048);
        for (key, size, most) in [
            ("vocab_size", it.vocab_size, MAX_WIDTH),
            ("hidden_size", hidden, MAX_WIDTH),
            ("intermediate_size", it.intermediate_size, MAX_WIDTH),
            ("num_hidden_layers", it.num_hidden_layers, 1024),
            ("num_attention_heads", heads, 1024),
            ("num_key_value_heads", kv_heads, heads),
            ("head_dim", head, MAX_HEAD),
            ("max_position_embeddings", context, MAX_CONTEXT),
        ] {
            ensure!((1..=most).contains(&size), "`{key}` is {size}, and must be from 1 to {most}");
        }
        ensure!(head % 2 == 0, "its heads are {head} wide, and RoPE needs an even width");
        ensure!(heads % kv_heads == 0, "its {heads} heads cannot share {kv_heads} KV heads evenly");
        let rope = it.rope_scaling.or(it.rope_parameters).unwrap_or_default();
        Ok(Self {
            context,
            words: it.vocab_size,
            hidden,
            inner: it.intermediate_size,
            layers: it.num_hidden_layers,
            heads,
            kv_heads,
            head,
            epsilon: it.rms_norm_eps.unwrap_or(1e-6),
            is_tied: it.tie_word_embeddings.unwrap_or(false),
            frequencies: frequencies(&rope, it.rope_theta.unwrap_or(1e4), head)?,
        })
    }

    /// The width of all queries of a token.
    pub(crate) fn query_width(&self) -> usize {
        self.heads * self.head
    }

    /// The width of a token's keys in one layer, and of its values.
    pub(crate) fn kv_width(&self) -> usize {
        self.kv_heads * self.head
    }

    /// The elements that a token takes in the KV cache: each layer's keys, and then its values.
    pub(crate) fn cache_row(&self) -> usize {
        self.layers * 2 * self.kv_width()
    }
}

fn frequencies(rope: &Value, theta: f32, head: usize) -> Result<Vec<f32>> {
    let number = |key: &str| {
        let number = rope[key].as_f64().filter(|&it| it > 0.0).map(|it| it as f32);
        number.with_context(|| format!("its RoPE scaling needs a positive `{key}`"))
    };
    let theta = number("rope_theta").unwrap_or(theta);
    ensure!(theta > 0.0, "`rope_theta` is {theta}, and must be positive");
    let scaled = |plain: f32| match rope["rope_type"].as_str().or(rope["type"].as_str()) {
        None | Some("default") => Ok(plain),
        Some("linear") => Ok(plain / number("factor")?),
        // Pairs that turn often within the original context keep their frequency, those that turn
        // seldom are slowed by the factor, and those between are blended.
        Some("llama3") => {
            let turns = plain * number("original_max_position_embeddings")? / TAU;
            let (low, high) = (number("low_freq_factor")?, number("high_freq_factor")?);
            let kept = ((turns - low) / (high - low)).clamp(0.0, 1.0);
            Ok(plain * (kept + (1.0 - kept) / number("factor")?))
        }
        Some(other) => bail!("RoPE scaling of type {other:?} is not supported"),
    };
    (0..head / 2).map(|pair| scaled(1.0 / theta.powf(2.0 * pair as f32 / head as f32))).collect()
}
