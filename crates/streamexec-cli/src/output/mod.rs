//! Replaces files together: all are written beside their targets before any is renamed.

mod target;

use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, Seek, Write};

use anyhow::{Context, Result};
use tempfile::TempPath;

pub use target::Target;

use crate::signals;

/// Outputs that are written but not yet in place. Dropping it leaves every target as it was.
#[derive(Debug, Default)]
pub struct Batch<'a> {
    files: Vec<(&'a Target, TempPath)>,
    streams: Vec<(&'a Target, File)>,
}

impl<'a> Batch<'a> {
    /// Lets `write` produce the new content of `target`.
    pub fn add(
        &mut self,
        target: &'a Target,
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        self.stage(target, write).with_context(|| format!("cannot write `{}`", target.name))
    }

    fn stage(
        &mut self,
        target: &'a Target,
        write: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        if target.is_null() {
            return write(&mut io::sink());
        }
        let fill = |file: &File| {
            let mut writer = BufWriter::new(file);
            write(&mut writer)?;
            anyhow::Ok(writer.flush()?)
        };
        if target.is_stream {
            // A pipe cannot be taken back, so it gets nothing until every output is complete.
            let file = tempfile::tempfile()?;
            fill(&file)?;
            self.streams.push((target, file));
        } else {
            let (file, path) = target.temporary()?.into_parts();
            fill(&file)?;
            // Without this, a power cut after the rename can leave an empty file.
            file.sync_all()?;
            self.files.push((target, path));
        }
        Ok(())
    }

    /// Puts every output in place.
    pub fn commit(self) -> Result<()> {
        // Writing to a pipe or a device can fail or block, so it is done before any file is
        // replaced.
        for (target, mut content) in self.streams {
            content.rewind()?;
            let stream = OpenOptions::new().write(true).open(&target.path);
            stream
                .and_then(|mut stream| io::copy(&mut content, &mut stream))
                .with_context(|| format!("cannot write `{}`", target.name))?;
        }
        signals::ignore_interrupts();
        let mut replaced = String::new();
        for (target, path) in self.files {
            path.persist(&target.path).map_err(|failure| {
                anyhow::anyhow!("cannot replace `{}`: {}{replaced}", target.name, failure.error)
            })?;
            replaced += &format!("\n  note: `{}` is already written", target.name);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    fn replace(path: &Path, text: &str) {
        let target = Target::check(path).unwrap();
        let mut batch = Batch::default();
        batch.add(&target, |to| Ok(to.write_all(text.as_bytes())?)).unwrap();
        batch.commit().unwrap();
    }

    #[test]
    fn a_failure_in_a_later_output_leaves_the_earlier_one_as_it_was() {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("a"), "old").unwrap();
        let [a, b] = ["a", "b"].map(|name| Target::check(&dir.path().join(name)).unwrap());
        let mut batch = Batch::default();
        batch.add(&a, |to| Ok(to.write_all(b"new")?)).unwrap();
        batch.add(&b, |_| anyhow::bail!("the disk is full")).unwrap_err();
        drop(batch);
        assert_eq!(fs::read(dir.path().join("a")).unwrap(), b"old");
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
    }

    #[test]
    fn places_that_cannot_be_written_are_refused_beforehand() {
        let dir = tempfile::tempdir().unwrap();
        for (name, cause) in
            [(".", "is a folder"), ("new/", "names a folder"), ("no/a", "no folder")]
        {
            let error = format!("{:#}", Target::check(&dir.path().join(name)).unwrap_err());
            assert!(error.contains(cause), "{name}: {error}");
        }
    }

    #[test]
    fn a_name_of_the_greatest_length_can_be_written() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("n".repeat(255));
        replace(&path, "new");
        assert_eq!(fs::read(path).unwrap(), b"new");
    }

    #[cfg(unix)]
    #[test]
    fn permissions_are_kept_and_new_files_get_the_usual_ones() {
        use std::os::unix::fs::PermissionsExt;

        let dir = tempfile::tempdir().unwrap();
        let [old, new] = ["old", "new"].map(|name| dir.path().join(name));
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        fs::write(&old, "").unwrap();
        replace(&new, "x");
        assert_eq!(mode(&new), mode(&old));
        fs::set_permissions(&old, fs::Permissions::from_mode(0o662)).unwrap();
        replace(&old, "x");
        assert_eq!(mode(&old), 0o662);
    }

    #[cfg(unix)]
    #[test]
    fn a_link_is_written_through_whether_or_not_its_file_exists() {
        let dir = tempfile::tempdir().unwrap();
        let [link, real] = ["link", "real"].map(|name| dir.path().join(name));
        std::os::unix::fs::symlink("real", &link).unwrap();
        for text in ["first", "second"] {
            assert!(Target::check(&link).unwrap().clashes_with(&Target::check(&real).unwrap()));
            replace(&link, text);
            assert!(link.is_symlink());
            assert_eq!(fs::read_to_string(&real).unwrap(), text);
        }
    }
}
