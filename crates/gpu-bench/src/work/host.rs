//! The CPU backend's cost for a plain kernel, for a barrier, for a shuffle, and for its checks.

use std::hint::black_box;
use std::time::Duration;

use anyhow::{Result, ensure};
use gpu_core::Grid;
use gpu_host::HostOptions;

use crate::contest::time;
use crate::table::median;
use crate::{Contest, Entrant, Judge, Target};

const SOURCE: &str = r#"
    __global__ void saxpy(float* y, const float* x, float a, unsigned n) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] += a * x[i];
    }

    __global__ void rotate(unsigned* out, unsigned turns) {
        __shared__ unsigned values[256];
        unsigned value = threadIdx.x;
        for (unsigned turn = 0; turn < turns; ++turn) {
            values[threadIdx.x] = value;
            __syncthreads();
            value = values[(threadIdx.x + 1) % 256];
            __syncthreads();
        }
        out[blockIdx.x * 256 + threadIdx.x] = value;
    }

    __global__ void shuffle(unsigned* out, unsigned turns) {
        unsigned value = threadIdx.x;
        for (unsigned turn = 0; turn < 2 * turns; ++turn) value = __shfl_sync(~0u, value, threadIdx.x + 1);
        out[blockIdx.x * 256 + threadIdx.x] = value;
    }

    __global__ void multiply(float* c, const float* a, const float* b, unsigned n) {
        __shared__ float left[16][16], right[16][16];
        unsigned x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
        float sum = 0;
        for (unsigned start = 0; start < n; start += 16) {
            left[y][x] = a[row * n + start + x];
            right[y][x] = b[(start + y) * n + column];
            __syncthreads();
            for (unsigned k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
            __syncthreads();
        }
        c[row * n + column] = sum;
    }
"#;
const LEN: usize = 1 << 22;
const REPEATS: u32 = 8;
/// In each turn of its loop, a thread waits twice.
const TURNS: u32 = 50;

pub(super) fn measure(judge: &mut dyn Judge) -> Result<()> {
    let (x, mut y) = (vec![1.0f32; LEN], vec![2.0f32; LEN]);
    let plain = || {
        time(REPEATS, || {
            let a = black_box(3.0);
            y.iter_mut().zip(&x).for_each(|(y, x)| *y += a * x);
            black_box(&mut y);
            Ok(())
        })
    };
    let one_core = HostOptions::new().threads(1);
    let contest = |work, target, entrants| Contest {
        work,
        repeats: REPEATS,
        rounds: 21,
        bytes: None,
        target,
        entrants,
    };
    judge.contest(contest(
        "Host saxpy of 4 Mi elements, on one core".into(),
        Target::Time(2.5),
        vec![Entrant::new("streamexec", saxpy(&one_core)?), Entrant::new("plain loop", plain)],
    ))?;

    // Memory is shared among the cores, so half of the ideal counts as scaling.
    let cores = std::thread::available_parallelism()?.get();
    judge.contest(contest(
        format!("The same on {cores} cores"),
        Target::Speed(cores as f64 / 2.0),
        vec![
            Entrant::new("streamexec", saxpy(&HostOptions::new().threads(cores))?),
            Entrant::new("one core", saxpy(&one_core)?),
        ],
    ))?;

    judge.figure(
        "Host barrier, for each thread, on one core",
        waiting("rotate", TURNS)?,
        3.0,
        "ns",
    );
    let shuffle = waiting("shuffle", 2 * TURNS % 32)?;
    judge.figure("Host warp shuffle, for each thread, on one core", shuffle, 5.0, "ns");

    let checked = one_core.clone().check(true);
    judge.contest(contest(
        "Host saxpy with checks".into(),
        Target::Time(30.0),
        vec![
            Entrant::new("streamexec", saxpy(&checked)?),
            Entrant::new("unchecked", saxpy(&one_core)?),
        ],
    ))?;
    judge.contest(contest(
        "Host tiled 128 x 128 matrix product with checks".into(),
        Target::Time(30.0),
        vec![
            Entrant::new("streamexec", product(&checked)?),
            Entrant::new("unchecked", product(&one_core)?),
        ],
    ))
}

fn saxpy(options: &HostOptions) -> Result<impl FnMut() -> Result<Duration> + use<>> {
    let device = options.open()?;
    let (stream, kernel) = (device.stream()?, device.compile(SOURCE)?.kernel("saxpy")?);
    let (x, mut y) = (stream.upload(&vec![1.0f32; LEN])?, stream.upload(&vec![2.0f32; LEN])?);
    Ok(move || {
        time(1, || {
            for _ in 0..REPEATS {
                let args = (&mut y, &x, 3.0f32, LEN as u32);
                // SAFETY: it touches only the first n elements, and writes only y.
                unsafe { stream.launch(&kernel, Grid::covering(LEN), args) }?;
            }
            Ok(stream.synchronize()?)
        })
    })
}

/// Nearly all that it does is to read shared memory, which is the dearest access to check.
fn product(options: &HostOptions) -> Result<impl FnMut() -> Result<Duration> + use<>> {
    const SIDE: usize = 128;
    let device = options.open()?;
    let (stream, kernel) = (device.stream()?, device.compile(SOURCE)?.kernel("multiply")?);
    let (a, mut c) =
        (stream.upload(&vec![1.0f32; SIDE * SIDE])?, stream.alloc::<f32>(SIDE * SIDE)?);
    Ok(move || {
        time(1, || {
            for _ in 0..REPEATS {
                let grid = Grid::new([SIDE / 16; 2], [16, 16]);
                // SAFETY: each thread writes its own element of c, and barriers part the tiles' uses.
                unsafe { stream.launch(&kernel, grid, (&mut c, &a, &a, SIDE as u32)) }?;
            }
            Ok(stream.synchronize()?)
        })
    })
}

/// The kernel's whole time, in nanoseconds, for each time that a thread waits. `first` is what the
/// first thread should end with.
fn waiting(name: &str, first: u32) -> Result<f64> {
    const THREADS: usize = 64 * 256;
    let device = HostOptions::new().threads(1).open()?;
    let (stream, kernel) = (device.stream()?, device.compile(SOURCE)?.kernel(name)?);
    let mut out = stream.alloc::<u32>(THREADS)?;
    let run = |_| -> Result<f64> {
        let time = time(1, || {
            // SAFETY: each thread has its own element, and barriers part the uses of `values`.
            unsafe { stream.launch(&kernel, Grid::covering(THREADS), (&mut out, TURNS)) }?;
            Ok(stream.synchronize()?)
        })?;
        Ok(time.as_secs_f64() * 1e9 / (THREADS as f64 * f64::from(2 * TURNS)))
    };
    let samples = (0..21).map(run).collect::<Result<_>>()?;
    ensure!(stream.download(out.slice(..1)?)? == [first], "`{name}` gives a wrong result");
    Ok(median(samples))
}
