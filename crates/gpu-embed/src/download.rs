//! Fetches the default model, and verifies each file before keeping it.
//!
//! The `hf-hub` crate only locates the hub's local cache. Its own download checks no hash, and
//! trusts only a built-in list of certificates, so it fails behind a company's proxy.

use std::env;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use streamexec::DiskCache;
use ureq::tls::{RootCerts, TlsConfig};

const MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";
const REVISION: &str = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41";
/// How long the hub may take to accept a connection, or to send its next bytes.
const TIMEOUT: Duration = Duration::from_secs(300);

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
    let cache =
        DiskCache::current().context("there is no cache folder: set STREAMEXEC_CACHE_DIR")?;
    let folder = cache.folder().join("models").join(MODEL);
    for file in FILES.iter().filter(|file| !folder.join(file.name).exists()) {
        file.fetch(&folder).with_context(|| {
            format!("cannot download {} of {MODEL}; --model takes a folder", file.name)
        })?;
    }
    Ok(folder)
}

impl ModelFile {
    fn fetch(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        // The hub's cache may hold another revision, which `save` refuses.
        if self.in_hub_cache().is_some_and(|cached| self.save(cached, folder).is_ok()) {
            return Ok(());
        }
        let offline = env::var("HF_HUB_OFFLINE").unwrap_or_default().to_ascii_uppercase();
        ensure!(!["1", "ON", "YES", "TRUE"].contains(&&*offline), "HF_HUB_OFFLINE is set");
        let hub = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
        let url = format!("{}/{MODEL}/resolve/{REVISION}/{}", hub.trim_end_matches('/'), self.name);
        self.save(agent().get(&url).call()?.into_body().into_reader(), folder)
    }

    fn in_hub_cache(&self) -> Option<File> {
        // hf-hub panics if it needs a home folder and there is none.
        env::var("HF_HOME").ok().map(PathBuf::from).or_else(env::home_dir)?;
        File::open(hf_hub::Cache::from_env().model(MODEL.into()).get(self.name)?).ok()
    }

    /// Writes `content` to the folder if it is this file, and otherwise leaves nothing there.
    fn save(&self, content: impl Read, folder: &Path) -> Result<()> {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}")?;
        let bar = ProgressBar::new(self.len).with_style(style).with_message(self.name);
        let mut partial = tempfile::NamedTempFile::new_in(folder)?;
        streamexec_command_kit::signals::remove_if_killed(partial.path());
        // One byte too many is enough to change the hash, so an endless reply is not read.
        io::copy(&mut bar.wrap_read(content.take(self.len + 1)), &mut partial)?;
        bar.finish_and_clear();
        let hash = blake3::Hasher::new().update_reader(partial.reopen()?)?.finalize();
        ensure!(
            hash.to_hex().as_str() == self.blake3,
            "the reply is not that file, since its hash differs\n  \
             help: a proxy or a login page may have answered in place of the hub"
        );
        partial.as_file().sync_all()?;
        partial.persist(folder.join(self.name))?;
        Ok(())
    }
}

/// An HTTP client that trusts the system's certificates. It reads the proxy variables itself.
fn agent() -> ureq::Agent {
    // rustls's other provider takes minutes to build. Its post-quantum key exchange would protect
    // nothing here, since the files are public and are verified by their hashes.
    #[allow(deprecated)]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(cryptography);
    let config = ureq::Agent::config_builder().tls_config(tls.build());
    config.timeout_connect(Some(TIMEOUT)).timeout_per_read(Some(TIMEOUT)).build().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_exact_content_is_kept() -> Result<()> {
        let (folder, blake3) = (tempfile::tempdir()?, blake3::hash(b"weights").to_string().leak());
        let file = ModelFile { name: "model", len: 7, blake3 };
        for wrong in ["weight", "weighty", "weights!"] {
            assert!(file.save(wrong.as_bytes(), folder.path()).is_err());
        }
        assert!(file.save(io::repeat(0), folder.path()).is_err());
        assert_eq!(fs::read_dir(&folder)?.count(), 0);
        file.save(&b"weights"[..], folder.path())?;
        assert_eq!(fs::read(folder.path().join("model"))?, b"weights");
        Ok(())
    }
}
