//! Copies: to and from the host, within a device, and between devices.

use std::mem::MaybeUninit;

use bytemuck::Pod;

use crate::allocator::Address;
use crate::instrument::Work;
use crate::memory::{Span, host_vec};
use crate::operation::Op;
use crate::order::Access;
use crate::{ArgList, Buffer, Error, Pinned, Result, Rows, Slice, SliceMut, Stream, transfer};

/// The size of the host buffer that stages a copy between devices of different backends.
const RELAY: usize = 32 << 20;

/// Copies. As in an assignment, the destination comes first.
impl Stream {
    /// Allocates a buffer and enqueues a copy of `data` into it. See
    /// [`upload_into`](Self::upload_into).
    ///
    /// # Errors
    /// As for [`alloc`](Self::alloc).
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let buffer = stream.upload(&[1.0f32, 2.0, 3.0])?;
    /// assert_eq!(stream.download(&buffer)?, [1.0, 2.0, 3.0]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "memcpy_stod", alias = "htod")]
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.alloc(data.len())?;
        self.upload_into(&mut buffer, data)?;
        Ok(buffer)
    }

    /// Queues a copy of host data, which can be changed or dropped as soon as this returns.
    ///
    /// Uploads of up to 1 MiB are staged through pinned memory, so the call returns without waiting
    /// for the stream, unless 16 MiB of such uploads are unfinished. A larger upload may wait for
    /// it. No upload waits for a stream that it does not depend on.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the lengths differ, and
    /// [`WrongDevice`](crate::ErrorKind::WrongDevice) if `to` is on another device.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let mut buffer = stream.zeros::<u8>(4)?;
    /// stream.upload_into(buffer.slice_mut(1..3)?, &[8, 9])?;
    /// assert_eq!(stream.download(&buffer)?, [0, 8, 9, 0]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuMemcpyHtoDAsync", alias = "hipMemcpyHtoDAsync")]
    pub fn upload_into<'a, T: Pod>(
        &self,
        to: impl Into<SliceMut<'a, T>>,
        data: &[T],
    ) -> Result<()> {
        let to = to.into();
        same_len(to.len(), data.len())?;
        self.check_reaches(to.span())?;
        let _traced = self.trace(|| Work::Upload { bytes: to.span().len });
        match to.span().len {
            0 => Ok(()),
            _ => self.upload_bytes(to.span(), bytemuck::cast_slice(data)),
        }
    }

    /// Copies the elements to a new vector, and blocks until the stream has done so.
    ///
    /// # Errors
    /// [`DeviceFault`](crate::ErrorKind::DeviceFault) if earlier work has failed,
    /// [`WrongDevice`](crate::ErrorKind::WrongDevice) if `from` is on another device, and
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if the host has no room for the vector.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let buffer = stream.upload(&[1, 2, 3, 4])?;
    /// assert_eq!(stream.download(buffer.slice(2..)?)?, [3, 4]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "memcpy_dtov", alias = "dtoh")]
    pub fn download<'a, T: Pod>(&self, from: impl Into<Slice<'a, T>>) -> Result<Vec<T>> {
        let from = from.into();
        let mut vector = host_vec::<T>(from.len())?;
        // SAFETY: the vector has room for the elements, and success initialises every byte of them.
        unsafe {
            self.download_bytes(vector.as_mut_ptr().cast(), from.span())?;
            vector.set_len(from.len());
        }
        Ok(vector)
    }

    /// Copies the elements into `to`, and blocks until the stream has done so.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the lengths differ, and otherwise
    /// as for [`download`](Self::download).
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let (buffer, mut host) = (stream.upload(&[5, 6])?, [0; 2]);
    /// stream.download_into(&mut host, &buffer)?;
    /// assert_eq!(host, [5, 6]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuMemcpyDtoH", alias = "hipMemcpyDtoH")]
    pub fn download_into<'a, T: Pod>(
        &self,
        to: &mut [T],
        from: impl Into<Slice<'a, T>>,
    ) -> Result<()> {
        let from = from.into();
        same_len(to.len(), from.len())?;
        // SAFETY: `to` has as many bytes, and whichever are written make valid elements.
        unsafe { self.download_bytes(to.as_mut_ptr().cast(), from.span()) }
    }

    /// Enqueues a copy into new pinned memory, and returns without waiting. [`Pinned::read`] waits
    /// for the copy.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory) if no pinned memory can be had.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let buffer = stream.upload(&[5, 6])?;
    /// let result = stream.download_pinned(&buffer)?;
    /// // The host can do other work here.
    /// assert_eq!(result.read()?, [5, 6]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuMemcpyDtoHAsync", alias = "hipMemcpyDtoHAsync")]
    pub fn download_pinned<'a, T: Pod>(&self, from: impl Into<Slice<'a, T>>) -> Result<Pinned<T>> {
        let from = from.into();
        let mut pinned = self.device().alloc_pinned_for(from.len(), Some(self.timeline()?))?;
        self.copy(&mut pinned, from)?;
        Ok(pinned)
    }

    /// Enqueues a copy between two ranges of equal length.
    ///
    /// Each can be device or pinned memory, of any device. Between devices of different backends,
    /// the copy is staged through the host and the call waits for it.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the lengths differ or the ranges
    /// overlap.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let mut buffer = stream.upload(&[1, 2, 0, 0])?;
    /// let (first, second) = buffer.split_at_mut(2)?;
    /// stream.copy(second, first)?;
    /// assert_eq!(stream.download(&buffer)?, [1, 2, 1, 2]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(
        alias = "cuMemcpyAsync",
        alias = "cuMemcpyDtoDAsync",
        alias = "cuMemcpyPeerAsync",
        alias = "hipMemcpyAsync"
    )]
    pub fn copy<'a, T: Pod>(
        &self,
        to: impl Into<SliceMut<'a, T>>,
        from: impl Into<Slice<'a, T>>,
    ) -> Result<()> {
        let (to, from) = (to.into(), from.into());
        same_len(to.len(), from.len())?;
        self.copy_bytes(to.span(), from.span())
    }

    /// Allocates a buffer on this device, and enqueues a [`copy`](Self::copy) of `from` into it.
    ///
    /// # Errors
    /// As for [`alloc`](Self::alloc).
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let mut first = stream.upload(&[1, 2, 3])?;
    /// let second = stream.duplicate(first.slice(1..)?)?;
    /// stream.fill(&mut first, 0)?;
    /// assert_eq!(stream.download(&second)?, [2, 3]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "clone_dtod", alias = "try_clone")]
    pub fn duplicate<'a, T: Pod>(&self, from: impl Into<Slice<'a, T>>) -> Result<Buffer<T>> {
        let from = from.into();
        let mut buffer = self.alloc(from.len())?;
        self.copy(&mut buffer, from)?;
        Ok(buffer)
    }

    /// Enqueues a 2D copy between pitched arrays, on this device or in pinned memory. `rows` counts
    /// in elements, not in bytes.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if a pitch is less than the width, if
    /// the rows do not fit either array, or if the arrays overlap.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// use gpu_core::Rows;
    ///
    /// // Take the first two columns of a 2 x 3 matrix.
    /// let (matrix, mut columns) = (stream.upload(&[1, 2, 3, 4, 5, 6])?, stream.alloc(4)?);
    /// let rows = Rows { count: 2, width: 2, to_pitch: 2, from_pitch: 3 };
    /// stream.copy_rows(&mut columns, &matrix, rows)?;
    /// assert_eq!(stream.download(&columns)?, [1, 2, 4, 5]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuMemcpy2DAsync", alias = "cudaMemcpy2DAsync", alias = "hipMemcpy2DAsync")]
    pub fn copy_rows<'a, T: Pod>(
        &self,
        to: impl Into<SliceMut<'a, T>>,
        from: impl Into<Slice<'a, T>>,
        rows: Rows,
    ) -> Result<()> {
        let (to, from, size) = (to.into(), from.into(), size_of::<T>());
        let to = to.span().part(0, extent("destination", rows, rows.to_pitch, to.len())? * size);
        let from = from.span().part(0, extent("source", rows, rows.from_pitch, from.len())? * size);
        self.check_reaches(to)?;
        self.check_reaches(from)?;
        if to.len == 0 || rows.count == 1 {
            return self.copy_bytes(to, from);
        }
        let Rows { count, width, to_pitch, from_pitch } = rows;
        let (width, to_pitch, from_pitch) = (width * size, to_pitch * size, from_pitch * size);
        self.copy_row_bytes(to, from, Rows { count, width, to_pitch, from_pitch })
    }

    /// The stream reaches the span, which is as long as the data and not empty.
    pub(super) fn upload_bytes(&self, to: Span<'_>, data: &[u8]) -> Result<()> {
        match self.capturing() {
            Some(it) => self.copy_reachable(to, Slice::from(&it.real.upload(data)?).span()),
            None => transfer::upload(self.device(), self.timeline()?, to, data),
        }
    }

    /// # Safety
    /// `to` is valid for writing `from.len` bytes, and nothing else uses them.
    unsafe fn download_bytes(&self, to: *mut MaybeUninit<u8>, from: Span<'_>) -> Result<()> {
        self.check_reaches(from)?;
        let _traced = self.trace(|| Work::Download { bytes: from.len });
        if from.len == 0 {
            return Ok(());
        }
        // SAFETY: `to` is valid for writing `from.len` bytes, which nothing else uses.
        transfer::download(
            self.device(),
            self.timeline()?,
            unsafe { std::slice::from_raw_parts_mut(to, from.len) },
            from,
        )
    }

    fn copy_bytes(&self, to: Span<'_>, from: Span<'_>) -> Result<()> {
        let driver = self.context();
        driver.check()?;
        if to.len == 0 {
            return Ok(());
        }
        apart(to, from)?;
        let _traced = self.trace(|| Work::Copy { bytes: to.len });
        if self.reaches(to) && self.reaches(from) {
            return self.copy_reachable(to, from);
        }
        let (to_driver, from_driver) =
            (to.allocation.device.context(), from.allocation.device.context());
        to_driver.check()?;
        from_driver.check()?;
        match (to.address(), from.address()) {
            (Address::Device(target), Address::Device(source))
                if driver.is_related(to_driver) && driver.is_related(from_driver) =>
            {
                let (target, source) = ((to_driver.raw(), target), (from_driver.raw(), source));
                let touches = [to.touch(Access::Write), from.touch(Access::Read)].into_iter();
                // SAFETY: both spans are tracked, apart, of equal length, and on related devices.
                let copy = self.timeline()?.submit(touches, |raw, on| unsafe {
                    raw.copy_peer(on, target, source, to.len)
                });
                copy.map(drop)
            }
            _ => self.relay(to, from),
        }
    }

    /// The stream reaches both spans, which are apart and have one length, not zero.
    pub(super) fn copy_reachable(&self, to: Span<'_>, from: Span<'_>) -> Result<()> {
        // SAFETY: the one row is all of both spans, and the caller has checked the rest.
        unsafe { self.enqueue_copy(to, from, |on_host| Op::copy(to.len, on_host)) }
    }

    fn copy_row_bytes(&self, to: Span<'_>, from: Span<'_>, rows: Rows) -> Result<()> {
        apart(to, from)?;
        let _traced = self.trace(|| Work::Copy { bytes: rows.count * rows.width });
        // SAFETY: the stream reaches both spans, which are apart and hold every row.
        unsafe { self.enqueue_copy(to, from, |on_host| Op::Copy { rows, on_host }) }
    }

    /// # Safety
    /// The stream reaches both spans, which are apart, and the copy keeps within them.
    #[inline]
    unsafe fn enqueue_copy<'a>(
        &self,
        to: Span<'a>,
        from: Span<'a>,
        op: impl FnOnce([bool; 2]) -> Op<'static>,
    ) -> Result<()> {
        let mut args = ArgList::new();
        let on_host = [(to, Access::Write), (from, Access::Read)].map(|(span, access)| {
            let host = span.address().on_host().map(|host| host.expose_provenance().get() as u64);
            args.push_span(span, host.unwrap_or(span.address().on_device().0), access);
            host.is_some()
        });
        // SAFETY: the arguments name both spans, and the caller has checked the rest.
        unsafe { self.enqueue(&op(on_host), &args) }
    }

    /// Stages a copy through the host. An end that this stream cannot access gets a new stream on
    /// its own device.
    fn relay(&self, to: Span<'_>, from: Span<'_>) -> Result<()> {
        self.timeline()?;
        let stream_for = |span: Span<'_>| {
            if self.reaches(span) { Ok(self.clone()) } else { span.allocation.device.stream() }
        };
        let (writer, reader) = (stream_for(to)?, stream_for(from)?);
        let mut bytes = host_vec::<u8>(to.len.min(RELAY))?;
        bytes.resize(to.len.min(RELAY), 0);
        for offset in (0..to.len).step_by(RELAY) {
            let piece = &mut bytes[..RELAY.min(to.len - offset)];
            let len = piece.len();
            // SAFETY: the piece is borrowed, and has that length.
            unsafe { reader.download_bytes(piece.as_mut_ptr().cast(), from.part(offset, len)) }?;
            writer.upload_bytes(to.part(offset, len), piece)?;
        }
        // The copy is this stream's work, so its `synchronize` must cover it.
        if writer == *self { Ok(()) } else { self.wait(&writer.record()?) }
    }
}

#[inline]
fn same_len(to: usize, from: usize) -> Result<()> {
    if to == from {
        return Ok(());
    }
    Err(Error::invalid(format!("cannot copy {from} elements into {to}"))
        .with_remedy("slice the longer side to the length of the shorter"))
}

fn apart(to: Span<'_>, from: Span<'_>) -> Result<()> {
    match to.overlaps(&from) {
        true => Err(Error::invalid("the source and the destination of a copy overlap")),
        false => Ok(()),
    }
}

/// How many of `len` elements lie between the start of the first row and the end of the last.
fn extent(side: &str, rows: Rows, pitch: usize, len: usize) -> Result<usize> {
    let Rows { count, width, .. } = rows;
    if count == 0 || width == 0 {
        return Ok(0);
    }
    if pitch < width {
        return Err(Error::invalid(format!(
            "the {side}'s pitch {pitch} is below the width {width}"
        )));
    }
    let needed = (count as u128 - 1) * pitch as u128 + width as u128;
    usize::try_from(needed).ok().filter(|&needed| needed <= len).ok_or_else(|| {
        Error::invalid(format!(
            "{count} rows of {width} at pitch {pitch} need {needed} elements, and the {side} has {len}"
        ))
    })
}
