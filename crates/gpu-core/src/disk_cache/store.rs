//! The cache's folder. Processes share it with no lock: a file appears whole, by a rename.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use crate::value::Digest;
use crate::{Error, ErrorKind, Result};

const DEFAULT_LIMIT: u64 = 1 << 30;
/// Each subfolder is kept within its share of the limit, so that a write lists only that one.
const SHARDS: u8 = 16;
/// A hit notes the time of an entry's use only this coarsely.
const REFRESH: Duration = Duration::from_secs(600);

/// The folder in which compiled kernels are kept between runs.
///
/// ```
/// if let Some(cache) = gpu_core::DiskCache::current() {
///     println!("up to {} bytes are kept in {}", cache.limit(), cache.folder().display());
/// }
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiskCache {
    folder: PathBuf,
    limit: u64,
}

/// What a [`DiskCache`] holds.
///
/// ```
/// if let Some(cache) = gpu_core::DiskCache::current() {
///     let usage = cache.usage()?;
///     println!("{} kernels take {} bytes", usage.entries, usage.bytes);
/// }
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheUsage {
    /// How many compiled sources.
    pub entries: usize,
    /// Their size in all.
    pub bytes: u64,
}

impl DiskCache {
    /// The cache that compiles use: `STREAMEXEC_CACHE_DIR`, or else `streamexec` in the user's cache
    /// folder. It is `None` for a user who has no such folder.
    pub fn current() -> Option<Self> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let absolute = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let folder = variable("STREAMEXEC_CACHE_DIR").map(PathBuf::from).or_else(|| {
            let all = absolute(if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" });
            Some(all.or_else(|| Some(absolute("HOME")?.join(".cache")))?.join("streamexec"))
        })?;
        let mebibytes = variable("STREAMEXEC_CACHE_MIB");
        let mebibytes = mebibytes.and_then(|text| text.to_str()?.trim().parse::<u64>().ok());
        Some(Self::new(folder, mebibytes.map_or(DEFAULT_LIMIT, |n| n.saturating_mul(1 << 20))))
    }

    pub(super) fn new(folder: PathBuf, limit: u64) -> Self {
        Self { folder, limit }
    }

    /// Where it is. The folder is made on the first write.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The most bytes that it keeps: `STREAMEXEC_CACHE_MIB`, or else 1 GiB. Zero turns it off.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Whether the folder is another user's, or others can write to it. It is then not used, since
    /// its entries are code that this process would run.
    pub fn is_open_to_others(&self) -> bool {
        is_open_to_others(&self.folder)
    }

    /// Counts what it holds.
    ///
    /// # Errors
    /// If the folder cannot be read.
    pub fn usage(&self) -> Result<CacheUsage> {
        self.count("read", |_| Ok(()))
    }

    /// Removes every entry, and tells how much that was. Other files in the folder stay.
    ///
    /// # Errors
    /// If an entry cannot be removed.
    pub fn clear(&self) -> Result<CacheUsage> {
        self.count("clear", |file| fs::remove_file(file).or_else(unless_missing))
    }

    fn count(&self, verb: &str, visit: impl Fn(&Path) -> io::Result<()>) -> Result<CacheUsage> {
        let mut usage = CacheUsage::default();
        let counted = (0..SHARDS).try_for_each(|shard| {
            files_in(&self.shard(shard))?.iter().try_for_each(|(file, metadata)| {
                (usage.entries, usage.bytes) = (usage.entries + 1, usage.bytes + metadata.len());
                visit(file)
            })
        });
        counted.map(|()| usage).map_err(|error| {
            let folder = self.folder.display();
            Error::new(ErrorKind::Other, format!("cannot {verb} the cache in {folder}: {error}"))
        })
    }

    pub(super) fn read(&self, key: &Digest) -> Option<Vec<u8>> {
        self.check_private(&self.shard(key.0[0] >> 4)).ok()?;
        let mut file = File::open(self.path(key)).ok()?;
        let is_usable =
            |file: &Metadata| file.is_file() && is_private(file) && file.len() <= self.share();
        let metadata = file.metadata().ok().filter(is_usable)?;
        if metadata.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > REFRESH)) {
            // Windows sets a time only through a handle that can write.
            let writable = cfg!(windows).then(|| File::options().write(true).open(self.path(key)));
            let _ = writable
                .and_then(io::Result::ok)
                .as_ref()
                .unwrap_or(&file)
                .set_modified(SystemTime::now());
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok().map(|_| bytes)
    }

    pub(super) fn write(&self, key: &Digest, bytes: &[u8]) -> io::Result<()> {
        static WRITES: AtomicU64 = AtomicU64::new(0);
        let Some(room) = self.share().checked_sub(bytes.len() as u64) else { return Ok(()) };
        let (shard, path) = (self.shard(key.0[0] >> 4), self.path(key));
        let (mut folders, mut new) = (DirBuilder::new(), File::options());
        #[cfg(unix)]
        {
            std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
            std::os::unix::fs::OpenOptionsExt::mode(&mut new, 0o644);
        }
        self.check_private(&shard)?;
        folders.recursive(true).create(&shard)?;
        shrink(&shard, room)?;

        let unique = format!("{}-{}.kernel", std::process::id(), WRITES.fetch_add(1, Relaxed));
        let partial = path.with_extension(unique);
        let mut file = new.write(true).create_new(true).open(&partial)?;
        let placed = file.write_all(bytes).and_then(|()| fs::rename(&partial, path));
        placed.inspect_err(|_| drop(fs::remove_file(&partial)))
    }

    fn check_private(&self, shard: &Path) -> io::Result<()> {
        match self.is_open_to_others() || is_open_to_others(shard) {
            true => Err(io::ErrorKind::PermissionDenied.into()),
            false => Ok(()),
        }
    }

    fn share(&self) -> u64 {
        self.limit / u64::from(SHARDS)
    }

    fn shard(&self, number: u8) -> PathBuf {
        self.folder.join(format!("{number:x}"))
    }

    pub(super) fn path(&self, key: &Digest) -> PathBuf {
        self.shard(key.0[0] >> 4).join(format!("{}.kernel", blake3::Hash::from(key.0)))
    }
}

/// Removes the least recently used files until the rest have at most `room` bytes.
fn shrink(shard: &Path, room: u64) -> io::Result<()> {
    let mut files = files_in(shard)?;
    files.sort_by_key(|(_, metadata)| std::cmp::Reverse(metadata.modified().ok()));
    let mut bytes = 0;
    for (file, metadata) in files {
        bytes += metadata.len();
        if bytes > room {
            fs::remove_file(file).or_else(unless_missing)?;
        }
    }
    Ok(())
}

/// The entries of a subfolder, with those that a process left half written.
fn files_in(shard: &Path) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let is_ours = |name: &str| {
        let is_hash = |hash: &str| hash.len() == 64 && hash.bytes().all(|b| b.is_ascii_hexdigit());
        name.ends_with(".kernel") && name.split('.').next().is_some_and(is_hash)
    };
    let files = match fs::read_dir(shard) {
        Ok(files) => files.flatten().filter(|file| file.file_name().to_str().is_some_and(is_ours)),
        Err(error) => return unless_missing(error).map(|()| Vec::new()),
    };
    let described = files.filter_map(|file| Some((file.path(), file.metadata().ok()?)));
    Ok(described.filter(|(_, metadata)| !metadata.is_dir()).collect())
}

/// Another process may have removed a file first.
fn unless_missing(error: io::Error) -> io::Result<()> {
    if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) }
}

fn is_open_to_others(folder: &Path) -> bool {
    fs::metadata(folder).is_ok_and(|folder| !is_private(&folder))
}

/// Whether only this user and the administrator can write it.
#[cfg(unix)]
fn is_private(file: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: it has no preconditions.
    let user = unsafe { libc::geteuid() };
    [0, user].contains(&file.uid()) && file.mode() & 0o022 == 0
}

#[cfg(not(unix))]
fn is_private(_: &Metadata) -> bool {
    true
}
