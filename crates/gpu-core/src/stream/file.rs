//! Copies between files and buffers.

use std::path::Path;

use bytemuck::Pod;

use crate::instrument::Work;
use crate::memory::Span;
use crate::{Result, Slice, SliceMut, Stream, transfer};

/// Files.
impl Stream {
    /// Fills each slice from the file, starting at the byte offset that it is paired with.
    ///
    /// Several threads read straight into pinned staging memory, which is the fastest way to load
    /// weights. Pass all the tensors of a file in one call, so that small ones overlap too;
    /// [`SliceMut::bytes`] gives slices of different types a common one. The call returns once the
    /// file has been read, and the last copies may still be running.
    ///
    /// # Errors
    /// An error that names the file. If the file is missing ([`NotFound`](crate::ErrorKind::NotFound))
    /// or too short ([`InvalidArgument`](crate::ErrorKind::InvalidArgument)), no slice is changed.
    /// After a read error, their values are unspecified.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("weights");
    /// std::fs::write(&path, [1, 2, 3, 4, 5])?;
    /// let (mut head, mut tail) = (stream.alloc::<u8>(1)?, stream.alloc::<u8>(2)?);
    /// stream.read_file(&path, [(0, &mut head), (3, &mut tail)])?;
    /// assert_eq!(stream.download(&tail)?, [4, 5]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "cuFileRead")]
    pub fn read_file<'a, T: Pod>(
        &self,
        path: impl AsRef<Path>,
        ranges: impl IntoIterator<Item = (u64, impl Into<SliceMut<'a, T>>)>,
    ) -> Result<()> {
        let ranges = self.reached(ranges.into_iter().map(|(at, to)| (at, to.into().span())))?;
        let _traced = self.trace(|| Work::Upload { bytes: bytes_of(&ranges) });
        transfer::file::read(self.device(), self.timeline()?, path.as_ref(), &ranges)
    }

    /// Writes each slice to the file, at the byte offset that it is paired with, and blocks until
    /// the operating system has the bytes.
    ///
    /// It creates the file if there is none, and keeps the file's other bytes, such as a header.
    /// To replace a checkpoint safely, write a new file and then rename it.
    ///
    /// # Errors
    /// An error that names the file, for example if the disk is full. Some of the ranges may have
    /// been written by then.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("checkpoint");
    /// std::fs::write(&path, "v1")?;
    /// stream.write_file(&path, [(2, &stream.upload(b":data")?)])?;
    /// assert_eq!(std::fs::read(&path)?, b"v1:data");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "cuFileWrite")]
    pub fn write_file<'a, T: Pod>(
        &self,
        path: impl AsRef<Path>,
        ranges: impl IntoIterator<Item = (u64, impl Into<Slice<'a, T>>)>,
    ) -> Result<()> {
        let ranges = self.reached(ranges.into_iter().map(|(at, from)| (at, from.into().span())))?;
        let _traced = self.trace(|| Work::Download { bytes: bytes_of(&ranges) });
        transfer::file::write(self.device(), self.timeline()?, path.as_ref(), &ranges)
    }

    fn reached<'a>(
        &self,
        ranges: impl Iterator<Item = (u64, Span<'a>)>,
    ) -> Result<Vec<(u64, Span<'a>)>> {
        self.context().check()?;
        ranges.map(|range| self.check_reaches(range.1).map(|()| range)).collect()
    }
}

fn bytes_of(ranges: &[(u64, Span<'_>)]) -> usize {
    ranges.iter().map(|(_, span)| span.len).fold(0, usize::saturating_add)
}
