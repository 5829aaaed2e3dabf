//! `streamexec cache`.

use anyhow::{Context, Result};
use streamexec::DiskCache;

use crate::report::{count, name, print, say, size};

#[derive(Debug, clap::Subcommand)]
pub enum Cache {
    /// Show where it is, what it holds and its limit
    Info,
    /// Remove every compiled kernel from it
    Clear,
}

impl Cache {
    pub fn execute(self) -> Result<()> {
        let cache = DiskCache::current()
            .context("there is no cache: neither STREAMEXEC_CACHE_DIR nor HOME is set")?;
        let folder = name(cache.folder());
        match self {
            Self::Info => {
                let usage = cache.usage()?;
                if cache.is_open_to_others() {
                    say("warning: other users can write to the folder, so it is not used\n  \
                         help: make it yours alone, or name another in STREAMEXEC_CACHE_DIR");
                }
                let (entries, used, limit) =
                    (usage.entries, size(usage.bytes), size(cache.limit()));
                print(&format!(
                    "folder: {folder}\nentries: {entries}\nsize: {used}\nlimit: {limit}\n"
                ))
            }
            Self::Clear => {
                let usage = cache.clear()?;
                let files = count(usage.entries, "file");
                say(format_args!("removed: {files} ({}) from {folder}", size(usage.bytes)));
                Ok(())
            }
        }
    }
}
