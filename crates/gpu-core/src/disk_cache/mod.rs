//! Keeps compiled kernels on disk, so that a second compile is a read.
//!
//! An entry's name is a hash of all that is known before the compiler runs: the source, the options,
//! the content of the user's included files, and how the backend will look for its compiler. The
//! entry lists the compiler's own files, with their sizes and times, and counts only while those
//! hold. A hit therefore loads no compiler.

mod entry;
mod includes;
mod store;

use std::hash::Hash;
use std::path::PathBuf;

use entry::Entry;
pub use includes::Includes;
pub use store::{CacheUsage, DiskCache};

use crate::limits::MAX_SOURCE_BYTES;
use crate::value::Digest;
use crate::{CompileOptions, Error, Image, Result};

/// Gives the cached image, or else what `compile` makes, which it then keeps.
///
/// `setup` stands for all else that decides the result: the backend and its release, the target,
/// its built-in headers, and how it finds its compiler. `compile` adds to its list each file of the
/// compiler's that it used, and each whose appearing would change its choice.
pub fn compile_cached(
    setup: &impl Hash,
    source: &str,
    options: &CompileOptions,
    compile: impl FnOnce(&mut Vec<PathBuf>) -> Result<Image>,
) -> Result<Image> {
    let headers = options.headers.iter().map(|(name, text)| (&**name, text.len()));
    let mut texts = headers.chain([(options.source_name(), source.len())]);
    if let Some((name, _)) = texts.find(|&(_, len)| len as u64 > MAX_SOURCE_BYTES) {
        let limit = MAX_SOURCE_BYTES >> 20;
        return Err(Error::invalid(format!("{name} is larger than the limit of {limit} MiB")));
    }
    match DiskCache::current() {
        Some(cache) => through(&cache, setup, source, options, compile),
        None => with_inputs(source, options, compile),
    }
}

/// Runs `compile`, and notes in the image the files that it lists.
fn with_inputs(
    source: &str,
    options: &CompileOptions,
    compile: impl FnOnce(&mut Vec<PathBuf>) -> Result<Image>,
) -> Result<Image> {
    let mut inputs = Vec::new();
    let image = compile(&mut inputs)?;
    // The user's headers count by their content, so saving one unchanged costs no compile.
    let includes = options.includes(source);
    inputs.retain(|file| {
        !file.canonicalize().is_ok_and(|real| includes.files().any(|known| known == real))
    });
    inputs.sort();
    inputs.dedup();
    Ok(image.with_inputs(inputs))
}

fn through(
    cache: &DiskCache,
    setup: &impl Hash,
    source: &str,
    options: &CompileOptions,
    compile: impl FnOnce(&mut Vec<PathBuf>) -> Result<Image>,
) -> Result<Image> {
    let key_now = || {
        let includes = options.includes(source);
        includes.is_complete().then(|| Digest::of(&(setup, source, options, includes)))
    };
    let Some(key) = (!options.skip_cache && cache.limit() > 0).then(key_now).flatten() else {
        return with_inputs(source, options, compile);
    };
    let stored = cache.read(&key).and_then(|bytes| Entry::decode(&key, &bytes));
    if let Some(entry) = stored.filter(Entry::is_current) {
        return Ok(entry.image);
    }
    let entry = Entry::new(with_inputs(source, options, compile)?);
    // A header that was saved meanwhile may or may not have reached the compiler.
    if key_now() == Some(key) {
        // The cache is only a convenience, so a failure to write it is not an error.
        let _ = cache.write(&key, &entry.encode(&key));
    }
    Ok(entry.image)
}

#[cfg(test)]
mod tests;
