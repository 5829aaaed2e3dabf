//! Moves byte ranges between a file and a device. Each lane reads or writes the file itself, so the
//! bytes cross the host's memory once.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use super::plan::Plan;
use super::{Staging, copy_and_wait, pieces};
use crate::memory::Span;
use crate::order::{Access, Timeline};
use crate::value::Place;
use crate::{Device, Error, ErrorKind, Result};

/// Each span, with its offset in the file. The timeline reaches them all.
type Ranges<'r, 'a> = &'r [(u64, Span<'a>)];

/// Enqueues copies from the file into the spans, and is done with the file on return.
pub(crate) fn read(
    device: &Device,
    timeline: &Arc<Timeline>,
    path: &Path,
    ranges: Ranges<'_, '_>,
) -> Result<()> {
    let failed = |cause| error("read", path, cause);
    let file = File::open(path).map_err(failed)?;
    let (metadata, end) = (file.metadata().map_err(failed)?, end_of(path, ranges)?);
    if metadata.is_file() && metadata.len() < end {
        let (path, len) = (path.display(), metadata.len());
        let message = format!("cannot read {path} up to byte {end}: it has only {len} bytes");
        return Err(Error::invalid(message));
    }
    let fill = |offset, bytes: &mut [u8]| At(&file, offset).read_exact(bytes).map_err(failed);
    let (plan, mut pieces) = cut(timeline, ranges, Access::Write)?;
    let Staging { lanes, .. } = device.attachment();
    if pieces::upload_pieces(lanes, timeline, plan, pieces.clone(), fill)? {
        return Ok(());
    }
    let mut bytes = vec![0; plan.piece];
    pieces.try_for_each(|(to, offset)| {
        fill(offset, &mut bytes[..to.len])?;
        let from = Place::Host(bytes.as_mut_ptr());
        // SAFETY: `bytes` outlives the call, and is at least as long as the span.
        unsafe { copy_and_wait(timeline, to, Access::Write, to.address().place(), from) }
    })
}

/// Copies the spans into the file, and blocks until the operating system has all the bytes.
pub(crate) fn write(
    device: &Device,
    timeline: &Arc<Timeline>,
    path: &Path,
    ranges: Ranges<'_, '_>,
) -> Result<()> {
    let failed = |cause| error("write", path, cause);
    end_of(path, ranges)?;
    let (plan, mut pieces) = cut(timeline, ranges, Access::Read)?;
    let file = File::options().write(true).create(true).truncate(false).open(path);
    let file = file.map_err(failed)?;
    let take = |offset, bytes: &[u8]| At(&file, offset).write_all(bytes).map_err(failed);
    let Staging { lanes, .. } = device.attachment();
    if pieces::download_pieces(lanes, timeline, plan, pieces.clone(), take)? {
        return Ok(());
    }
    let mut bytes = vec![0; plan.piece];
    pieces.try_for_each(|(from, offset)| {
        let to = Place::Host(bytes.as_mut_ptr());
        // SAFETY: `bytes` outlives the call, and is at least as long as the span.
        unsafe { copy_and_wait(timeline, from, Access::Read, to, from.address().place()) }?;
        take(offset, &bytes[..from.len])
    })
}

/// The pieces with their offsets, once the stream could start on them.
fn cut<'a>(
    timeline: &Arc<Timeline>,
    ranges: Ranges<'_, 'a>,
    access: Access,
) -> Result<(Plan, impl Iterator<Item = (Span<'a>, u64)> + Clone)> {
    let plan = Plan::file(ranges.iter().map(|(_, span)| span.len).fold(0, usize::saturating_add));
    if let Some(&(_, first)) = ranges.first().filter(|_| plan.lanes > 1) {
        pieces::catch_up(timeline, first, access)?;
    }
    let pieces = move |&(offset, span): &(u64, Span<'a>)| {
        span.chunks(plan.piece).map(move |it| (it, offset + (it.offset - span.offset) as u64))
    };
    Ok((plan, ranges.iter().flat_map(pieces)))
}

/// The offset after the last byte of any range.
fn end_of(path: &Path, ranges: Ranges<'_, '_>) -> Result<u64> {
    ranges.iter().try_fold(0, |last, &(offset, Span { len, .. })| {
        let end = offset.checked_add(len as u64).filter(|&end| i64::try_from(end).is_ok());
        end.map(|end| end.max(last)).ok_or_else(|| {
            Error::invalid(format!("{} cannot have {len} bytes at offset {offset}", path.display()))
        })
    })
}

fn error(action: &str, path: &Path, cause: io::Error) -> Error {
    let is_missing = cause.kind() == io::ErrorKind::NotFound;
    let kind = if is_missing { ErrorKind::NotFound } else { ErrorKind::Other };
    Error::new(kind, format!("cannot {action} {}: {cause}", path.display())).with_source(cause)
}

/// One thread's own position in a file that several threads share.
struct At<'a>(&'a File, u64);

impl Read for At<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let read = std::os::unix::fs::FileExt::read_at;
        #[cfg(windows)]
        let read = std::os::windows::fs::FileExt::seek_read;
        read(self.0, bytes, self.1).inspect(|&len| self.1 += len as u64)
    }
}

impl Write for At<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let write = std::os::unix::fs::FileExt::write_at;
        #[cfg(windows)]
        let write = std::os::windows::fs::FileExt::seek_write;
        write(self.0, bytes, self.1).inspect(|&len| self.1 += len as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
