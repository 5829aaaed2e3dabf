//! Reads a model's `config.json`.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::Deserialize;
use streamexec_model_kit::text_files;

use crate::MAX_TOKENS;

#[derive(Debug, Deserialize)]
pub struct Config {
    model_type: String,
    hidden_act: String,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_attention_heads: usize,
    pub num_hidden_layers: usize,
    pub vocab_size: usize,
    pub layer_norm_eps: f32,
    max_position_embeddings: usize,
}

impl Config {
    /// Refuses sizes that the kernels are not written for.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join("config.json");
        let config: Self = text_files::json(&path)?;
        let is_tiled = |size: usize, most| (1..=most).contains(&size) && size.is_multiple_of(128);
        let has_head =
            |size| config.num_attention_heads.checked_mul(size) == Some(config.hidden_size);
        ensure!(
            (&*config.model_type, &*config.hidden_act) == ("bert", "gelu")
                && is_tiled(config.hidden_size, 1024)
                && is_tiled(config.intermediate_size, 8192)
                && (has_head(32) || has_head(64))
                && (1..=1 << 20).contains(&config.vocab_size)
                && config.max_position_embeddings >= MAX_TOKENS,
            "{} is not supported: it takes BERT with GELU, heads of 32 or 64, widths that are \
             multiples of 128, and at least {MAX_TOKENS} positions",
            path.display()
        );
        Ok(config)
    }
}
