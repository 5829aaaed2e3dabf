//! Reads a model's JSON files and its tokenizer.

use std::path::Path;

use anyhow::{Context, Error, Result};
use serde::de::DeserializeOwned;
use tokenizers::Tokenizer;

/// Reads a UTF-8 file, without the byte-order mark that some editors add.
pub fn read(path: &Path) -> Result<String> {
    let text =
        std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

/// Reads a JSON file. An error names the file, and the line if the content is at fault.
pub fn json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read(path)?).with_context(|| format!("cannot parse {}", path.display()))
}

/// Reads a folder's `tokenizer.json`, and turns off the padding and truncation that it may ask for.
pub fn tokenizer(folder: &Path) -> Result<Tokenizer> {
    let path = folder.join("tokenizer.json");
    let parsed = read(&path)?.parse::<Tokenizer>().map_err(Error::from_boxed);
    let mut tokenizer = parsed.with_context(|| format!("{} is no tokenizer", path.display()))?;
    tokenizer.with_padding(None).with_truncation(None).map_err(Error::from_boxed)?;
    Ok(tokenizer)
}
