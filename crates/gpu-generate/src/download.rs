//! Turns `--model` into a folder.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use streamexec_model_kit::checkpoint::{INDEX, SINGLE, shard_names};
use streamexec_model_kit::hub::Repo;

use crate::Config;

const OPTIONAL: [&str; 3] =
    ["tokenizer_config.json", "generation_config.json", "chat_template.jinja"];
/// An empty file that is written last. A folder that has it needs no request.
const COMPLETE: &str = ".complete";

/// Returns `model` if it is a folder. Otherwise it is a name on the hub, such as
/// `HuggingFaceTB/SmolLM2-135M-Instruct`, and is downloaded unless it is in a cache.
pub fn locate(model: &Path) -> Result<PathBuf> {
    if model.is_dir() {
        return Ok(model.into());
    }
    let name = model.to_str().filter(|name| Repo::is_name(name)).with_context(|| {
        format!("{} is neither a folder nor a name such as `owner/model`", model.display())
    })?;
    let repo = Repo::new(name, "main")?;
    if !repo.folder.join(COMPLETE).exists() {
        if let Some(folder) = in_hub_cache(&repo) {
            return Ok(folder);
        }
        download(&repo)
            .with_context(|| format!("{name} is no folder, and cannot be downloaded"))?;
    }
    Ok(repo.folder)
}

/// The folder in which Hugging Face's own tools keep the model, if they have all of it.
fn in_hub_cache(repo: &Repo) -> Option<PathBuf> {
    let folder = repo.in_hub_cache("config.json")?.parent()?.to_owned();
    let mut files = shard_names(&folder).ok()?.into_iter().chain(["tokenizer.json".into()]);
    files.all(|file| folder.join(file).exists()).then_some(folder)
}

fn download(repo: &Repo) -> Result<()> {
    let fetch = |file: &str| repo.fetch(file).with_context(|| file.to_owned());
    let require = |file: &str| {
        ensure!(fetch(file)?, "the hub has no {file} for it");
        Ok(())
    };
    // Another architecture is refused before its weights are fetched. Its file is not kept, since
    // it could also be a login page from a mirror that states no hashes.
    require("config.json")?;
    Config::read(&repo.folder)
        .inspect_err(|_| drop(fs::remove_file(repo.folder.join("config.json"))))?;
    require("tokenizer.json")?;
    OPTIONAL.iter().try_for_each(|file| fetch(file).map(drop))?;
    ensure!(fetch(SINGLE)? || fetch(INDEX)?, "the hub has no {SINGLE} or {INDEX} for it");
    shard_names(&repo.folder)?.iter().try_for_each(|file| require(file))?;
    Ok(fs::write(repo.folder.join(COMPLETE), "")?)
}
