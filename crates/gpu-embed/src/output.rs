//! An `.npy` file that grows by rows, and takes its name only once it is whole.

use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use streamexec::bytemuck::cast_slice;
use tempfile::NamedTempFile;

/// Room for the header, which is written last, when the rows are counted.
const HEADER: usize = 128;

pub struct Output {
    target: PathBuf,
    partial: NamedTempFile,
    values: usize,
}

impl Output {
    pub fn create(path: &Path, input: &Path) -> Result<Self> {
        // A link is followed, and stays a link.
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        ensure!(fs::canonicalize(input).ok().as_ref() != Some(&target), "it is the input");
        let existing = fs::metadata(&target).ok();
        ensure!(existing.as_ref().is_none_or(fs::Metadata::is_file), "it is not a plain file");
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut partial = builder.tempfile_in(target.parent().unwrap_or(&target))?;
        existing.map_or(Ok(()), |file| partial.as_file().set_permissions(file.permissions()))?;
        partial.write_all(&[0; HEADER])?;
        Ok(Self { target, partial, values: 0 })
    }

    pub fn append(&mut self, values: &[f32]) -> Result<()> {
        self.values += values.len();
        Ok(self.partial.write_all(cast_slice(values))?)
    }

    /// Gives the number of rows.
    pub fn commit(mut self, width: usize) -> Result<usize> {
        let (rows, order) =
            (self.values / width, if cfg!(target_endian = "big") { '>' } else { '<' });
        let fields = format!(
            "{{'descr': '{order}f4', 'fortran_order': False, 'shape': ({rows}, {width}), }}"
        );
        let text = format!("{fields:len$}\n", len = HEADER - 11);
        self.partial.rewind()?;
        self.partial.write_all(
            &[b"\x93NUMPY\x01\x00", &[text.len() as u8, 0][..], text.as_bytes()].concat(),
        )?;
        self.partial.as_file().sync_all()?;
        self.partial.persist(&self.target)?;
        Ok(rows)
    }
}
