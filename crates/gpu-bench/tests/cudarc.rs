//! Work beside cudarc, on an NVIDIA GPU.

#![allow(clippy::unwrap_used)]

use cudarc::cublas::result as blas;
use cudarc::cublas::sys::cublasOperation_t::CUBLAS_OP_N as PLAIN;
use cudarc::driver::{CudaContext, DevicePtr as _, sys};
use gpu_core::backend::RawStream;
use gpu_core::{Backend, Buffer, DevicePtr, Result, Stream};
use gpu_cuda::CudaBackend;

const N: usize = 64;

#[test]
#[ignore = "needs an NVIDIA GPU and cuBLAS"]
fn cublas_multiplies_our_buffers_on_our_stream_and_in_a_capture() -> Result<()> {
    let device = CudaBackend::new().open(0)?;
    let (stream, other) = (device.stream()?, device.stream()?);
    // SAFETY: it queues nothing.
    let handle = unsafe { stream.foreign((), |_, _| Ok(blas::create_handle().unwrap())) }?;
    let square = |on: &Stream, y: &mut Buffer<f32>, x: &Buffer<f32>| {
        let (to, from, n) = (y.address().0 as *mut f32, x.address().0 as *const f32, N as i32);
        // SAFETY: both matrices are N by N, the handle outlives the work, and it writes only y.
        unsafe {
            on.foreign((y, x), |_, raw| {
                blas::set_stream(handle, raw.as_ptr()).unwrap();
                blas::sgemm(handle, PLAIN, PLAIN, n, n, n, &1.0, from, n, from, n, &0.0, to, n)
                    .unwrap();
                Ok(())
            })
        }
    };
    let (mut x, mut y, mut z) = (other.zeros(N * N)?, other.zeros(N * N)?, other.zeros(N * N)?);
    other.callback(|| std::thread::sleep(std::time::Duration::from_millis(200)))?;
    other.fill(&mut x, 1.0)?;
    square(&stream, &mut y, &x)?;
    assert_eq!(other.download(&y)?, [64.0; N * N]);

    let capture = device.capture()?;
    square(capture.stream(), &mut y, &x)?;
    capture.stream().copy(&mut x, &y)?;
    square(capture.stream(), &mut z, &x)?;
    // SAFETY: the products touch the same elements whatever those hold.
    let graph = unsafe { capture.finish() }?;
    for (value, expected) in [(2.0, 64.0 * 256.0 * 256.0), (0.5, 64.0 * 16.0 * 16.0)] {
        other.fill(&mut x, value)?;
        stream.replay(&graph)?;
        assert_eq!(other.download(&z)?, [expected; N * N]);
    }
    Ok(())
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cudarcs_stream_and_memory_are_adopted() -> Result<()> {
    let device = CudaBackend::new().open(0)?;
    let theirs = CudaContext::new(0).unwrap().new_stream().unwrap();
    let slice = std::sync::Arc::new(theirs.clone_htod(&[1u32, 2, 3]).unwrap());
    let (address, handle) =
        (DevicePtr(slice.device_ptr(&theirs).0), RawStream::from_ptr(theirs.cu_stream()));
    // SAFETY: each keeper has its handle, and all work is on the one stream.
    let (stream, view) = unsafe {
        (
            device.adopt_stream(handle, theirs.clone())?,
            device.adopt_memory::<u32>(address, 3, slice.clone())?,
        )
    };
    stream.fill(view.view(1..)?.write(), 9)?;
    drop((stream, view));
    assert_eq!(theirs.clone_dtoh(&*slice).unwrap(), [1, 9, 9]);
    Ok(())
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn context_that_is_not_the_primary_one_is_adopted() -> Result<()> {
    let theirs = CudaContext::new_non_primary(0, 0).unwrap();
    // SAFETY: the keeper has the context.
    let device =
        unsafe { CudaBackend::new().adopt_context(theirs.cu_ctx().cast(), theirs.clone()) }?;
    let stream = device.stream()?;
    // Only a whole allocation has a context. The cache's mapped memory has none.
    device.set_memory_caching(false);
    let (buffer, mut owner) = (stream.upload(&[5u8])?, std::ptr::null_mut::<sys::CUctx_st>());
    let attribute = sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_CONTEXT;
    // SAFETY: it writes one handle.
    unsafe { sys::cuPointerGetAttribute((&raw mut owner).cast(), attribute, buffer.address().0) }
        .result()
        .unwrap();
    assert_eq!((owner, stream.download(&buffer)?), (theirs.cu_ctx(), vec![5]));
    device.set_memory_caching(true);
    assert_eq!(stream.download(&stream.upload(&[6u8])?)?, [6]);
    Ok(())
}
