//! Turns lines into tokens.

use std::path::Path;

use anyhow::{Error, Result};
use streamexec_model_kit::text_files;
use tokenizers::TruncationParams;

use crate::MAX_TOKENS;

/// A model's tokenizer, which keeps the first [`MAX_TOKENS`] of a line.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # std::fs::write(folder.path().join("tokenizer.json"), r#"{"pre_tokenizer": {"type": "Whitespace"},
/// #     "model": {"type": "WordLevel", "vocab": {"?": 0, "good": 1, "day": 2}, "unk_token": "?"}}"#)?;
/// let tokenizer = gpu_embed::Tokenizer::read(folder.path())?;
/// assert_eq!(tokenizer.encode(vec!["good day".into(), "day".into()])?, [vec![1, 2], vec![2]]);
/// # anyhow::Ok(())
/// ```
#[derive(Debug)]
pub struct Tokenizer(tokenizers::Tokenizer);

impl Tokenizer {
    /// Reads a model's `tokenizer.json`.
    ///
    /// # Errors
    /// If the file is missing or is not a tokenizer.
    pub fn read(folder: &Path) -> Result<Self> {
        let mut tokenizer = text_files::tokenizer(folder)?;
        let truncation = TruncationParams { max_length: MAX_TOKENS, ..Default::default() };
        tokenizer.with_truncation(Some(truncation)).map_err(Error::from_boxed)?;
        Ok(Self(tokenizer))
    }

    /// Returns the token ids of each line. It uses all cores.
    ///
    /// # Errors
    /// If the tokenizer rejects a line, as one with no token for unknown words can.
    pub fn encode(&self, lines: Vec<String>) -> Result<Vec<Vec<u32>>> {
        let encodings = self.0.encode_batch_fast(lines, true).map_err(Error::from_boxed)?;
        Ok(encodings.iter().map(|encoding| encoding.get_ids().into()).collect())
    }
}
