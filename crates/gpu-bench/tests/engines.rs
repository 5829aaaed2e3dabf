//! Libraries that hold an engine's raw stream are captured unchanged, on an NVIDIA GPU.

#![allow(clippy::unwrap_used)]

use std::ffi::{c_int, c_void};
use std::process::Command;

use cudarc::cublas::{CudaBlas, Gemm, GemmConfig, sys::cublasOperation_t as Op};
use cudarc::driver::{CudaContext, DevicePtr as _};
use gpu_core::backend::RawStream;
use gpu_core::{Backend, DevicePtr, Result};
use gpu_cuda::CudaBackend;
use half::bf16;

#[test]
#[ignore = "needs an NVIDIA GPU and cuBLAS"]
fn cudarcs_cublas_replays_at_a_language_models_shapes() -> Result<()> {
    let (device, context) = (CudaBackend::new().open(0)?, CudaContext::new(0).unwrap());
    // SAFETY: all of cudarc's work is on one stream, as in candle.
    unsafe { context.disable_event_tracking() };
    let theirs = context.new_stream().unwrap();
    let blas = CudaBlas::new(theirs.clone()).unwrap();
    // SAFETY: the keeper has the stream.
    let stream =
        unsafe { device.adopt_stream(RawStream::from_ptr(theirs.cu_stream()), theirs.clone()) }?;
    for [m, n, k] in [[4096, 1, 4096], [4096, 16, 14336], [1024, 32, 4096]] {
        let [a, b, mut c] =
            [m * k, k * n, m * n].map(|len| theirs.alloc_zeros::<bf16>(len).unwrap());
        // SAFETY: the slices outlive the views' work, which the downloads below wait for.
        let [our_a, our_b, our_c] = [&a, &b, &c].map(|it| unsafe {
            device.adopt_memory::<bf16>(DevicePtr(it.device_ptr(&theirs).0), it.len(), ()).unwrap()
        });
        let ([m, n, k], alpha, beta) = ([m, n, k].map(|it| it as c_int), bf16::ONE, bf16::ZERO);
        let (transa, transb) = (Op::CUBLAS_OP_T, Op::CUBLAS_OP_N);
        let config = GemmConfig { transa, transb, m, n, k, alpha, lda: k, ldb: k, beta, ldc: m };
        // SAFETY: the shapes fit the listed matrices, whatever they hold.
        let (graph, ()) = unsafe {
            stream.capture(|| {
                stream.fill(our_a.write(), bf16::from_f32(0.5))?;
                stream.foreign((our_c.write(), &our_a, &our_b), |_, _| {
                    blas.gemm(config, &a, &b, &mut c).unwrap();
                    Ok(())
                })
            })
        }?;
        for value in [2.0, 0.25] {
            stream.fill(our_b.write(), bf16::from_f32(value))?;
            stream.replay(&graph)?;
            let expected = bf16::from_f32(0.5 * value * k as f32);
            assert!(stream.download(&our_c)?.iter().all(|&it| it == expected), "{m} x {n} x {k}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs an NVIDIA GPU and nvcc"]
fn launcher_that_allocates_on_its_stream_replays() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("launcher.cu"), include_str!("launcher.cu")).unwrap();
    let flags = ["-arch=native", "-shared", "-Xcompiler=-fPIC", "launcher.cu", "-o", "launcher.so"];
    assert!(Command::new("nvcc").args(flags).current_dir(&folder).status().unwrap().success());
    // SAFETY: the library has just been built from the source beside this test.
    let library = unsafe { libloading::Library::new(folder.path().join("launcher.so")) }.unwrap();
    // SAFETY: that is the function's signature. The library is never unloaded.
    let add_two = *unsafe {
        library.get::<unsafe extern "C" fn(u64, c_int, *mut c_void) -> c_int>("add_two")
    }
    .unwrap();
    std::mem::forget(library);

    let stream = CudaBackend::new().open(0)?.stream()?;
    let (held, mut x, mut y) = (stream.as_raw()?, stream.upload(&[1, 2, 3])?, stream.zeros(3)?);
    let address = x.address().0;
    // SAFETY: the launcher touches only the three listed elements and its own scratch.
    let (graph, code) = unsafe {
        stream.capture(|| {
            let code = stream.foreign((&mut x,), |_, _| Ok(add_two(address, 3, held.as_ptr())))?;
            stream.copy(&mut y, &x).map(|()| code)
        })
    }?;
    (0..3).try_for_each(|_| stream.replay(&graph))?;
    assert_eq!((code, stream.download(&y)?), (0, vec![7, 8, 9]));
    Ok(())
}
