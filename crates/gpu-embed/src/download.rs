//! Fetches the default model.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use streamexec::DiskCache;

const MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// The folder of all-MiniLM-L6-v2, beside the compiled kernels. Files that it lacks come from Hugging
/// Face, or from `HF_ENDPOINT`, and each appears only once it is whole.
pub fn download() -> Result<PathBuf> {
    let cache =
        DiskCache::current().context("there is no cache folder: set STREAMEXEC_CACHE_DIR")?;
    let folder = cache.folder().join("models").join(MODEL);
    let hub = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
    for name in ["config.json", "tokenizer.json", "model.safetensors"] {
        let (file, url) = (
            folder.join(name),
            format!("{}/{MODEL}/resolve/main/{name}", hub.trim_end_matches('/')),
        );
        let fetch = || -> Result<()> {
            fs::create_dir_all(&folder)?;
            let agent = ureq::AgentBuilder::new().timeout_read(Duration::from_secs(300)).build();
            let response = agent.get(&url).call()?;
            let len = response.header("content-length").and_then(|len| len.parse().ok());
            let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}")?;
            let bar = ProgressBar::new(len.unwrap_or(0)).with_style(style).with_message(name);
            let mut partial = tempfile::NamedTempFile::new_in(&folder)?;
            io::copy(&mut bar.wrap_read(response.into_reader()), &mut partial)?;
            bar.finish_and_clear();
            partial.as_file().sync_all()?;
            Ok(partial.persist(&file).map(drop)?)
        };
        if !file.exists() {
            fetch().with_context(|| {
                format!("cannot download {name} of {MODEL}; --model takes a folder")
            })?;
        }
    }
    Ok(folder)
}
