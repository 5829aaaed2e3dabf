//! `gpu-math` beside bare cuBLASLt, and its side of the comparison with PyTorch and NumPy.

use std::collections::HashMap;
use std::io::BufRead;
use std::ptr::{from_ref, null_mut};

use anyhow::{Result, bail, ensure};
use cuda_driver_sys::cublaslt::{self, CublasLt, cublasComputeType_t, cudaDataType_t};
use gpu_core::{Backend, Buffer, Graph, Stream, bf16};
use gpu_dylib::{Environment, Library};
use gpu_math::{Fft, Float, Generator, Matmul, Matrix};

use crate::contest::time;
use crate::peers::Gpu;
use crate::peers::bare::Bare;
use crate::table::median;
use crate::{Contest, Entrant, Judge, Target};

const REPEATS: u32 = 200;
/// The side of the small product's matrices.
const SIDE: usize = 64;
/// How many calls a graph holds, here and in `products.py`.
const CALLS: u32 = 10;

pub(super) fn measure(gpu: &Gpu, judge: &mut dyn Judge) -> Result<()> {
    judge.contest(Contest {
        work: "Enqueue a small matrix product".into(),
        repeats: REPEATS,
        rounds: 101,
        bytes: None,
        target: Target::Time(1.15),
        entrants: vec![small_product(&gpu.stream)?, bare_product(&gpu.bare)?],
    })
}

fn small_product(stream: &Stream) -> Result<Entrant<'_>> {
    let matrix = || stream.zeros::<bf16>(SIDE * SIDE);
    let (mut c, a, b) = (matrix()?, matrix()?, matrix()?);
    Ok(Entrant::new("streamexec", move || {
        let time =
            time(REPEATS, || Ok(Matmul::new(SIDE, SIDE, SIDE).run(stream, &mut c, &a, &b)?))?;
        Ok(stream.synchronize().map(|()| time)?)
    }))
}

/// Its descriptors and its algorithm are made once, which is the library's fastest use.
fn bare_product(bare: &Bare) -> Result<Entrant<'_>> {
    let check = |code: cublaslt::cublasStatus_t| {
        ensure!(code.0 == 0, "cuBLASLt reports {:?}", code.name());
        Ok(())
    };
    let matrix = || bare.alloc(2 * SIDE * SIDE).map(|address| address as *mut _);
    let (on, c, a, b, side) = (bare.stream()?, matrix()?, matrix()?, matrix()?, SIDE as u64);
    let (mut handle, mut operation, mut layout, mut wish) =
        (null_mut(), null_mut(), null_mut(), null_mut());
    let (mut found, mut count) = (Default::default(), 0);
    // SAFETY: the library is cuBLASLt, and each call gets live objects and writes its own results.
    let lt = unsafe {
        let lt = cublaslt::search(&Environment::current())
            .find(|file| CublasLt::from_library(Library::open(file)?))?;
        check((lt.cublasLtCreate)(&mut handle))?;
        check((lt.cublasLtMatmulDescCreate)(
            &mut operation,
            cublasComputeType_t::CUBLAS_COMPUTE_32F,
            cudaDataType_t::CUDA_R_32F,
        ))?;
        check((lt.cublasLtMatrixLayoutCreate)(
            &mut layout,
            cudaDataType_t::CUDA_R_16BF,
            side,
            side,
            side as i64,
        ))?;
        check((lt.cublasLtMatmulPreferenceCreate)(&mut wish))?;
        check((lt.cublasLtMatmulAlgoGetHeuristic)(
            handle, operation, layout, layout, layout, layout, wish, 1, &mut found, &mut count,
        ))?;
        lt
    };
    // SAFETY: the three matrices have that layout, and the algorithm needs no workspace.
    Ok(Entrant::new("cuBLASLt", move || unsafe {
        let [one, zero] = [&1f32, &0f32].map(|it| from_ref(it).cast());
        let multiply = || {
            check((lt.cublasLtMatmul)(
                handle,
                operation,
                one,
                a,
                layout,
                b,
                layout,
                zero,
                c,
                layout,
                c,
                layout,
                &found.algo,
                null_mut(),
                0,
                on.cast(),
            ))
        };
        let time = time(REPEATS, multiply)?;
        bare.synchronize(on).map(|()| time)
    }))
}

fn noise<T: Float>(stream: &Stream, len: usize) -> Result<Buffer<T>> {
    let mut buffer = stream.alloc(len)?;
    Generator::new(stream, len as u64)?.normal(stream, &mut buffer, 0.0, 1.0)?;
    Ok(buffer)
}

/// Captures [`CALLS`] calls of the work that a line of `products.py` names.
fn capture(stream: &Stream, name: &str, sizes: &[usize]) -> Result<Graph> {
    let repeated = |call: &mut dyn FnMut() -> gpu_core::Result<()>| {
        // SAFETY: only safe calls are captured, and no pinned memory.
        Ok(unsafe { stream.capture(|| (0..CALLS).try_for_each(|_| call())) }?.0)
    };
    match (name, sizes) {
        ("linear" | "tuned", &[m, n, k]) => {
            let (mut y, x, w) =
                (stream.alloc::<bf16>(m * n)?, noise(stream, m * k)?, noise(stream, n * k)?);
            let product = Matmul::of(
                Matrix::row_major(m, n),
                Matrix::row_major(m, k),
                Matrix::column_major(k, n),
            );
            let product = if name == "tuned" { product.tuned() } else { product };
            repeated(&mut || product.run(stream, &mut y, &x, &w))
        }
        ("fftn" | "ifftn" | "rfftn" | "irfftn", [batch, shape @ ..]) => {
            let (reals, last) = (batch * shape.iter().product::<usize>(), shape[shape.len() - 1]);
            let half = reals / last * (last / 2 + 1) * 2;
            let (fft, from, to) = match name {
                "fftn" => (Fft::forward(shape), 2 * reals, 2 * reals),
                "ifftn" => (Fft::inverse(shape), 2 * reals, 2 * reals),
                "rfftn" => (Fft::real(shape), reals, half),
                _ => (Fft::inverse_real(shape), half, reals),
            };
            let (from, mut to) = (noise::<f32>(stream, from)?, stream.alloc::<f32>(to)?);
            repeated(&mut || fft.batch(*batch).run(stream, &mut to, &from))
        }
        ("normal", &[len]) => {
            let (mut generator, mut out) = (Generator::new(stream, 1)?, stream.alloc::<f32>(len)?);
            repeated(&mut || generator.normal(stream, &mut out, 0.0, 1.0))
        }
        _ => bail!("`{name}` with {sizes:?} is no known work"),
    }
}

/// Answers each line of standard input with the seconds of one call, so that `products.py` can take
/// turns with it.
pub fn serve_math() -> Result<()> {
    let (host, mut gpu, mut graphs) = (gpu_host::new_device()?.stream()?, None, HashMap::new());
    for line in std::io::stdin().lock().lines() {
        let line = line?;
        let (name, sizes) = line.split_once(' ').unwrap_or((&line, ""));
        let sizes = sizes.split_whitespace().map(str::parse).collect::<Result<Vec<usize>, _>>()?;
        if let ("cpu", &[n]) = (name, &sizes[..]) {
            let (mut c, a, b) =
                (host.zeros::<f32>(n * n)?, noise(&host, n * n)?, noise(&host, n * n)?);
            let mut multiply = || {
                Ok(Matmul::new(n, n, n)
                    .run(&host, &mut c, &a, &b)
                    .and_then(|()| host.synchronize())?)
            };
            println!(
                "{}",
                median(
                    (0..9)
                        .map(|_| Ok(time(1, &mut multiply)?.as_secs_f64()))
                        .collect::<Result<_>>()?
                )
            );
            continue;
        }
        let stream = &*gpu.insert(
            gpu.clone().map_or_else(|| gpu_cuda::CudaBackend::new().open(0)?.stream(), Ok)?,
        );
        if name == "enqueue" {
            println!("{}", (small_product(stream)?.run)()?.as_secs_f64() / f64::from(REPEATS));
            continue;
        }
        if !graphs.contains_key(&line) {
            graphs.insert(line.clone(), capture(stream, name, &sizes)?);
        }
        stream.replay(&graphs[&line])?;
        let timer = stream.timer()?;
        stream.replay(&graphs[&line])?;
        println!("{}", timer.stop()?.elapsed()?.as_secs_f64() / f64::from(CALLS));
    }
    Ok(())
}
