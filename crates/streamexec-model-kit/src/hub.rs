//! Fetches a model's files from the Hugging Face hub, and verifies each before keeping it.
//!
//! The `hf-hub` crate only locates the hub's local cache and the user's token. Its own download
//! checks no hash, and trusts only a built-in list of certificates, so it fails behind a company's
//! proxy.

use std::env;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use ring::digest;
use streamexec::DiskCache;
use ureq::config::RedirectAuthHeaders;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;

/// How long the hub may take to accept a connection, or to send its next bytes.
const TIMEOUT: Duration = Duration::from_secs(300);

/// One revision of a model on the hub, and the folder that keeps its files here.
#[derive(Debug)]
pub struct Repo {
    name: String,
    revision: String,
    /// `models/NAME` in the kernel cache's folder.
    pub folder: PathBuf,
}

impl Repo {
    /// Whether the text has the form `owner/model`.
    pub fn is_name(text: &str) -> bool {
        let is_part = |part: &str| {
            part.starts_with(|it: char| it.is_ascii_alphanumeric())
                && part.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
        };
        text.split_once('/').is_some_and(|(owner, model)| is_part(owner) && is_part(model))
    }

    /// It sends no request. `name` is one that [`is_name`](Self::is_name) accepts.
    pub fn new(name: &str, revision: &str) -> Result<Self> {
        let cache =
            DiskCache::current().context("there is no cache folder: set STREAMEXEC_CACHE_DIR")?;
        let folder = cache.folder().join("models").join(name);
        Ok(Self { name: name.into(), revision: revision.into(), folder })
    }

    /// The main branch's file, if Hugging Face's own tools have downloaded it.
    pub fn in_hub_cache(&self, file: &str) -> Option<PathBuf> {
        hub_cache()?.model(self.name.clone()).get(file)
    }

    /// Downloads a file that the folder lacks, and checks it against the hash that the hub states.
    /// Returns `false` if the model has no such file.
    pub fn fetch(&self, file: &str) -> Result<bool> {
        if self.folder.join(file).exists() {
            return Ok(true);
        }
        // A large file is a redirect, and only the redirect itself has the content's hash.
        let head = self.request(file, ureq::Agent::head)?.config().max_redirects(0).build().call();
        let head = match head {
            Err(ureq::Error::StatusCode(404)) => return Ok(false),
            Err(ureq::Error::StatusCode(status @ (401 | 403))) => bail!(
                "the hub answers {status}, so the model does not exist or is not public\n  \
                 help: a gated model needs its licence accepted, and a token in HF_TOKEN"
            ),
            head => head?,
        };
        let own_tag = head.headers().get("etag").filter(|_| head.status().is_success());
        let tag = head.headers().get("x-linked-etag").or(own_tag).and_then(|it| it.to_str().ok());
        let hash = tag.unwrap_or_default().trim_start_matches("W/").trim_matches('"');
        let body = match self.request(file, ureq::Agent::get)?.call() {
            Err(ureq::Error::StatusCode(404)) => return Ok(false),
            reply => reply?.into_body(),
        };
        let is_html = body.mime_type() == Some("text/html");
        let is_right = |saved| Ok(!is_html && has_hash(saved, hash)?);
        self.save(file, body.content_length(), body.into_reader(), is_right).map(|()| true)
    }

    /// Starts to download a file, for a caller that knows its hash.
    pub fn open(&self, file: &str) -> Result<impl Read + use<>> {
        Ok(self.request(file, ureq::Agent::get)?.call()?.into_body().into_reader())
    }

    /// Writes `content` to the folder if `is_right` accepts it, and otherwise leaves nothing there.
    /// `len` is for the progress bar.
    pub fn save(
        &self,
        file: &str,
        len: Option<u64>,
        content: impl Read,
        is_right: impl FnOnce(File) -> io::Result<bool>,
    ) -> Result<()> {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}")?;
        let bar = len.map_or_else(ProgressBar::no_length, ProgressBar::new);
        let bar = bar.with_style(style).with_message(file.to_owned());
        fs::create_dir_all(&self.folder)?;
        let mut partial = tempfile::NamedTempFile::new_in(&self.folder)?;
        streamexec_command_kit::signals::remove_if_killed(partial.path());
        io::copy(&mut bar.wrap_read(content), &mut partial)?;
        bar.finish_and_clear();
        ensure!(
            is_right(partial.reopen()?)?,
            "the reply is not that file, since its hash differs\n  \
             help: a proxy or a login page may have answered in place of the hub"
        );
        partial.as_file().sync_all()?;
        partial.persist(self.folder.join(file))?;
        Ok(())
    }

    fn request(
        &self,
        file: &str,
        method: fn(&ureq::Agent, String) -> ureq::RequestBuilder<WithoutBody>,
    ) -> Result<ureq::RequestBuilder<WithoutBody>> {
        let offline = env::var("HF_HUB_OFFLINE").unwrap_or_default().to_ascii_uppercase();
        ensure!(!["1", "ON", "YES", "TRUE"].contains(&&*offline), "HF_HUB_OFFLINE is set");
        let hub = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
        let (hub, Self { name, revision, .. }) = (hub.trim_end_matches('/'), self);
        let request = method(&agent(), format!("{hub}/{name}/resolve/{revision}/{file}"));
        Ok(match env::var("HF_TOKEN").ok().or_else(|| hub_cache()?.token()) {
            Some(token) if !token.is_empty() => {
                request.header("authorization", format!("Bearer {}", token.trim()))
            }
            _ => request,
        })
    }
}

fn hub_cache() -> Option<hf_hub::Cache> {
    // hf-hub panics if it needs a home folder and there is none.
    env::var("HF_HOME").ok().map(PathBuf::from).or_else(env::home_dir)?;
    Some(hf_hub::Cache::from_env())
}

/// The hub states a large file's SHA-256, and a small file's id in git. A mirror may state neither,
/// and any content then passes.
fn has_hash(file: File, hash: &str) -> io::Result<bool> {
    let expected = hex::decode(hash).unwrap_or_default();
    let (algorithm, prefix) = match expected.len() {
        32 => (&digest::SHA256, String::new()),
        20 => (&digest::SHA1_FOR_LEGACY_USE_ONLY, format!("blob {}\0", file.metadata()?.len())),
        _ => return Ok(true),
    };
    let mut found = digest::Context::new(algorithm);
    let mut content = BufReader::with_capacity(1 << 20, prefix.as_bytes().chain(file));
    while let bytes @ [_, ..] = content.fill_buf()? {
        found.update(bytes);
        let len = bytes.len();
        content.consume(len);
    }
    Ok(found.finish().as_ref() == expected)
}

/// An HTTP client that trusts the system's certificates. It reads the proxy variables itself.
fn agent() -> ureq::Agent {
    // rustls's other provider takes minutes to build.
    #[allow(deprecated)]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(cryptography);
    let config = ureq::Agent::config_builder().tls_config(tls.build());
    let config = config.redirect_auth_headers(RedirectAuthHeaders::SameHost);
    config.timeout_connect(Some(TIMEOUT)).timeout_per_read(Some(TIMEOUT)).build().into()
}
