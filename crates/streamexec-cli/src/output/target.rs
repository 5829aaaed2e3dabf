//! Where an output goes, worked out and checked before the kernel runs.

use std::fs::{self, Metadata, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::NamedTempFile;

use crate::{report, signals};

/// Linux's own limit.
const MAX_LINKS: usize = 40;

/// An output path that has been checked to be writable.
#[derive(Debug)]
pub struct Target {
    /// The user's name for it, for messages.
    pub name: String,
    /// For a file, its real path: renaming onto a link would replace the link.
    pub(super) path: PathBuf,
    /// A device or a pipe, such as `/dev/null`. It is written into and never replaced.
    pub(super) is_stream: bool,
}

impl Target {
    /// Checks that `path` can be written, and changes nothing.
    pub fn check(path: &Path) -> Result<Self> {
        let name = report::name(path);
        let context = format!("cannot write `{name}`");
        Self::resolve(path, name).context(context)
    }

    fn resolve(path: &Path, name: String) -> Result<Self> {
        if is_windows_null(path) {
            return Ok(Self { name, path: path.into(), is_stream: true });
        }
        let path = match fs::metadata(path) {
            Ok(old) if old.is_dir() => bail!("it is a folder"),
            Ok(old) if !old.is_file() => {
                return Ok(Self { name, path: path.into(), is_stream: true });
            }
            Ok(_) => {
                // A rename would get round the protection of a read-only file.
                OpenOptions::new().write(true).open(path)?;
                fs::canonicalize(path)?
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => new_file(path)?,
            Err(error) => return Err(error.into()),
        };
        let target = Self { name, path, is_stream: false };
        target.temporary()?;
        Ok(target)
    }

    /// Whether it is `/dev/null`, a link to that, or `NUL` on Windows.
    pub(super) fn is_null(&self) -> bool {
        let is_dev_null =
            || fs::canonicalize(&self.path).is_ok_and(|it| it == Path::new("/dev/null"));
        self.is_stream && (is_windows_null(&self.path) || is_dev_null())
    }

    /// Whether writing here replaces the file at `path`.
    pub fn replaces(&self, path: &Path) -> bool {
        !self.is_stream && fs::canonicalize(path).is_ok_and(|path| path == self.path)
    }

    /// Whether one of the two would overwrite the other.
    pub fn clashes_with(&self, other: &Self) -> bool {
        !self.is_stream && self.path == other.path
    }

    /// Makes an empty file beside the target, with the permissions that the result must have.
    pub(super) fn temporary(&self) -> Result<NamedTempFile> {
        let folder = self.path.parent().context("it has no folder")?;
        let old = fs::metadata(&self.path).ok();
        let file = tempfile::Builder::new().prefix(".streamexec-").make_in(folder, |path| {
            create(path, old.as_ref()).inspect(|_| signals::remove_if_killed(path))
        });
        file.with_context(|| format!("no file can be made in `{}`", report::name(folder)))
    }
}

/// Windows has no metadata for its null device, so only the name shows it.
fn is_windows_null(path: &Path) -> bool {
    cfg!(windows) && path.as_os_str().eq_ignore_ascii_case("NUL")
}

/// The real path of a file that does not exist yet, though a link to it may.
fn new_file(path: &Path) -> Result<PathBuf> {
    let mut path = Path::new(".").join(path);
    for _ in 0..MAX_LINKS {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { break };
        if let Ok(next) = fs::read_link(&path) {
            path = folder.join(next);
            continue;
        }
        let ends_in_name = path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes());
        ensure!(ends_in_name, "it names a folder");
        let real = fs::canonicalize(folder);
        let folder = folder.strip_prefix(".").unwrap_or(folder);
        let missing = || format!("there is no folder `{}`", report::name(folder));
        return Ok(real.with_context(missing)?.join(name));
    }
    bail!("it does not lead to a file")
}

#[cfg(unix)]
fn create(path: &Path, old: Option<&Metadata>) -> io::Result<fs::File> {
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};

    let mode = if old.is_some() { 0o600 } else { 0o666 };
    let file = OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?;
    if let Some(old) = old {
        // These may fail harmlessly: only root can change the owner, and some file systems have no
        // owners or modes.
        let _ = fchown(&file, None, Some(old.gid()));
        let _ = fchown(&file, Some(old.uid()), None);
        let _ = file.set_permissions(old.permissions());
    }
    Ok(file)
}

#[cfg(not(unix))]
fn create(path: &Path, _old: Option<&Metadata>) -> io::Result<fs::File> {
    fs::File::create_new(path)
}
