//! Fetches the default model, and verifies each file before keeping it.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result};
use streamexec_model_kit::hub::Repo;

const MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";
const REVISION: &str = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41";

/// One file of the model, as it is at [`REVISION`].
struct ModelFile {
    name: &'static str,
    len: u64,
    blake3: &'static str,
}

const FILES: [ModelFile; 3] = [
    ModelFile {
        name: "config.json",
        len: 612,
        blake3: "02ba870d29dc00b373fe71bd273baca30586d6577def4130456e756c7b286890",
    },
    ModelFile {
        name: "tokenizer.json",
        len: 466_247,
        blake3: "82483bb4f0bdb81779f295ecc5a93285d2156834e994a2169f9800e4c8f250c1",
    },
    ModelFile {
        name: "model.safetensors",
        len: 90_868_376,
        blake3: "8087e9bf97c265f8435ed268733ecf3791825ad24850fd5d84d89e32ee3a589a",
    },
];

/// Returns the folder of all-MiniLM-L6-v2, under `models` in the kernel cache's folder, after
/// fetching any file that it lacks.
///
/// A file is copied from Hugging Face's local cache if it is there. Otherwise it is downloaded from
/// the hub or from `HF_ENDPOINT`, through the proxy that the usual variables name. It appears in the
/// folder only once it is complete and has the expected hash.
///
/// # Errors
/// If there is no cache folder, `HF_HUB_OFFLINE` forbids a download, the hub cannot be reached, or
/// its reply is not the expected file.
pub fn download() -> Result<PathBuf> {
    let repo = Repo::new(MODEL, REVISION)?;
    for file in FILES.iter().filter(|file| !repo.folder.join(file.name).exists()) {
        file.fetch(&repo).with_context(|| {
            format!("cannot download {} of {MODEL}; --model takes a folder", file.name)
        })?;
    }
    Ok(repo.folder)
}

impl ModelFile {
    fn fetch(&self, repo: &Repo) -> Result<()> {
        // The hub's cache may hold another revision, which `save` refuses.
        let cached = repo.in_hub_cache(self.name).and_then(|path| File::open(path).ok());
        if cached.is_some_and(|cached| self.save(cached, repo).is_ok()) {
            return Ok(());
        }
        self.save(repo.open(self.name)?, repo)
    }

    /// Writes `content` to the folder if it is this file, and otherwise leaves nothing there.
    fn save(&self, content: impl Read, repo: &Repo) -> Result<()> {
        // One byte too many is enough to change the hash, so an endless reply is not read.
        repo.save(self.name, Some(self.len), content.take(self.len + 1), |saved| {
            let hash = blake3::Hasher::new().update_reader(saved)?.finalize();
            Ok(hash.to_hex().as_str() == self.blake3)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, io};

    use super::*;

    #[test]
    fn only_the_exact_content_is_kept() -> Result<()> {
        let (folder, blake3) = (tempfile::tempdir()?, blake3::hash(b"weights").to_string().leak());
        let file = ModelFile { name: "model", len: 7, blake3 };
        let mut repo = Repo::new(MODEL, REVISION)?;
        repo.folder = folder.path().into();
        for wrong in ["weight", "weighty", "weights!"] {
            assert!(file.save(wrong.as_bytes(), &repo).is_err());
        }
        assert!(file.save(io::repeat(0), &repo).is_err());
        assert_eq!(fs::read_dir(&folder)?.count(), 0);
        file.save(&b"weights"[..], &repo)?;
        assert_eq!(fs::read(folder.path().join("model"))?, b"weights");
        Ok(())
    }
}
