//! Writes an `.npy` file row by row, to a temporary file that is renamed only once it is complete.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use npyz::{NpyWriter, WriteOptions, WriterBuilder};
use tempfile::NamedTempFile;

/// A destination that has been checked, and its temporary file.
pub struct Output {
    target: PathBuf,
    partial: NamedTempFile,
}

impl Output {
    pub fn create(path: &Path, input: &Path) -> Result<Self> {
        // A link is followed, and stays a link.
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        ensure!(fs::canonicalize(input).ok().as_ref() != Some(&target), "it is the input");
        let existing = fs::metadata(&target).ok();
        ensure!(existing.as_ref().is_none_or(fs::Metadata::is_file), "it is not a plain file");
        // This gives the permissions of any new file, where a temporary file would be private.
        let folder = target.parent().unwrap_or(&target);
        let partial = tempfile::Builder::new().make_in(folder, |it| fs::File::create_new(it))?;
        streamexec_command_kit::signals::remove_if_killed(partial.path());
        existing.map_or(Ok(()), |file| partial.as_file().set_permissions(file.permissions()))?;
        Ok(Self { target, partial })
    }

    /// Starts the array. The writer counts the rows, and puts their number in the header at the end.
    pub fn rows(&self, width: usize) -> Result<Rows<'_>> {
        let file = BufWriter::with_capacity(1 << 20, self.partial.as_file());
        Ok(WriteOptions::new().default_dtype().writer(file).begin_2d(width as u64)?)
    }

    /// Renames the temporary file into place. The [`Rows`] must have been finished.
    pub fn commit(self) -> Result<()> {
        self.partial.as_file().sync_all()?;
        self.partial.persist(&self.target)?;
        Ok(())
    }
}

pub type Rows<'a> = NpyWriter<f32, BufWriter<&'a File>>;
