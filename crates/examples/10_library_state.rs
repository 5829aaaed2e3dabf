//! Binds another of NVIDIA's libraries, cuSPARSE, with one handle for each stream.
//!
//! It finds the row of each entry of a sparse matrix. cuDNN and cuSOLVER are bound in the same way.

use std::ffi::c_void;
use std::sync::{LazyLock, Mutex, PoisonError};

use gpu_dylib::{Library, Search};
use streamexec::{Buffer, Error, ErrorKind, Result, Stream};

/// From `cusparse.h`, with the handle and the device's addresses as integers.
#[allow(non_camel_case_types)]
mod prototypes {
    pub type cusparseCreate = unsafe extern "C" fn(handle: *mut usize) -> i32;
    pub type cusparseDestroy = unsafe extern "C" fn(handle: usize) -> i32;
    pub type cusparseSetStream =
        unsafe extern "C" fn(handle: usize, stream: *mut super::c_void) -> i32;
    pub type cusparseXcsr2coo = unsafe extern "C" fn(
        handle: usize,
        starts: u64,
        entries: i32,
        rows: i32,
        out: u64,
        base: i32,
    ) -> i32;
}

gpu_dylib::routines! {
    struct Cusparse from prototypes;
    required { cusparseCreate, cusparseDestroy, cusparseSetStream, cusparseXcsr2coo, }
    optional {}
}

static CUSPARSE: LazyLock<Result<Cusparse>> = LazyLock::new(|| {
    let search = Search::named("cuSPARSE", &["libcusparse.so.12", "libcusparse.so.11"]);
    // SAFETY: whatever has this name is trusted to be cuSPARSE.
    let open = |file: &_| unsafe { Cusparse::from_library(Library::open(file)?) };
    let found = search.loader().folders(["/usr/local/cuda/lib64".into()]).find(open);
    found.map_err(|error| Error::new(ErrorKind::Unavailable, error.to_string()))
});

/// What a stream keeps. The lock is for threads that share the stream.
struct Handle(&'static Cusparse, Mutex<usize>);

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: a stream's state is dropped once, after its work, with the device current.
        unsafe {
            (self.0.cusparseDestroy)(*self.1.get_mut().unwrap_or_else(PoisonError::into_inner))
        };
    }
}

fn check(status: i32) -> Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(Error::new(ErrorKind::Other, format!("cuSPARSE reports the status {status}"))),
    }
}

/// # Safety
/// `starts` rises from 0 to the length of `out`, and both lengths fit an `i32`.
unsafe fn rows_of_entries(
    stream: &Stream,
    out: &mut Buffer<i32>,
    starts: &Buffer<i32>,
) -> Result<()> {
    let Handle(library, handle) = stream.state(|| {
        let (library, mut handle) = (CUSPARSE.as_ref().map_err(Clone::clone)?, 0);
        // SAFETY: it writes one handle, for the device that is current.
        let create = |_: &_| check(unsafe { (library.cusparseCreate)(&mut handle) });
        stream.device().with_current(create)?;
        Ok(Handle(library, Mutex::new(handle)))
    })?;
    let (from, to) = (starts.address().0, out.address().0);
    let (entries, rows) = (out.len() as i32, starts.len() as i32 - 1);
    // SAFETY: the routine reads `starts`, and writes `out` within the bounds that those give.
    unsafe {
        stream.foreign((out, starts), |_, raw| {
            let handle = handle.lock().unwrap_or_else(PoisonError::into_inner);
            check((library.cusparseSetStream)(*handle, raw.as_ptr()))?;
            check((library.cusparseXcsr2coo)(*handle, from, entries, rows, to, 0))
        })
    }
}

fn main() -> Result<()> {
    let stream = streamexec::default_device()?.stream()?;
    if stream.device().info().backend != "cuda" {
        println!("This example needs an NVIDIA GPU, and found {}.", stream.device().info());
        return Ok(());
    }
    let (starts, mut rows) = (stream.upload(&[0, 2, 2, 5])?, stream.alloc(5)?);
    // SAFETY: the starts rise from 0 to 5.
    unsafe { rows_of_entries(&stream, &mut rows, &starts) }?;
    assert_eq!(stream.download(&rows)?, [0, 0, 2, 2, 2]);
    println!("The entries are in the rows {:?}.", stream.download(&rows)?);
    Ok(())
}
