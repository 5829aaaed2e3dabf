//! Solves Poisson's equation on a square by conjugate gradients, donating the state in each step.
//!
//! usage: 05_conjugate_gradients [SOURCE SOLUTION]
//!
//! Both files hold the raw `f64` values of a square grid.

use anyhow::{Result, bail, ensure};
use streamexec::bytemuck::{cast_slice, pod_read_unaligned};
use streamexec::exec::{Alias, Array, Executable, Recorded, Recorder};
use streamexec::{Device, Grid};

/// Records one iteration, which updates the solution `x`, the residual `r`, the search direction
/// `p` and the residual's squared norm `rr` in place.
fn record_step(device: &Device, side: i32) -> streamexec::Result<Recorded> {
    let module = device.compile(include_str!("kernels/gradients.cu"))?;
    let (n, mut step) = (side * side, Recorder::new(device));
    let [x, r, p] = [(); 3].map(|()| step.input::<f64>([n as usize]));
    let (rr, ap) = (step.input::<f64>([1]), step.array::<f64>([n as usize]));
    let (pap, next_rr) = (step.array::<f64>([1]), step.array::<f64>([1]));
    let (grid, kernel) = (Grid::new((n / 4096).clamp(1, 1024), 256), |name| module.kernel(name));

    step.fill(pap, 0.0)?;
    step.fill(next_rr, 0.0)?;
    // SAFETY: each kernel keeps within n elements of each vector, whatever they hold, and writes
    // only its first argument.
    unsafe {
        step.launch(&kernel("apply")?, grid, (ap.write(), p, side))?;
        step.launch(&kernel("dot")?, grid, (pap.write(), p, ap, n))?;
        // Neither of these two touches what the other writes, so they can overlap.
        step.launch(&kernel("advance")?, grid, (x.write(), p, 1.0f64, rr, pap, n))?;
        step.launch(&kernel("advance")?, grid, (r.write(), ap, -1.0f64, rr, pap, n))?;
        step.launch(&kernel("dot")?, grid, (next_rr.write(), r, r, n))?;
        step.launch(&kernel("turn")?, grid, (p.write(), r, next_rr, rr, n))?;
    }
    step.copy(rr, next_rr)?;
    step.finish((x, r, p, rr), (x, r, p, rr), &[0, 1, 2, 3].map(|at| Alias::must([at], [at])))
}

fn main() -> Result<()> {
    let files: Vec<_> = std::env::args_os().skip(1).collect();
    let source: Vec<f64> = match &files[..] {
        [] => vec![1.0; 64 * 64],
        [file, _] => std::fs::read(file)?.chunks_exact(8).map(pod_read_unaligned).collect(),
        _ => bail!("name the source's file and the solution's, or neither"),
    };
    let side = source.len().isqrt();
    ensure!(
        side * side == source.len() && side <= 1 << 15,
        "the source is no square, or too large"
    );

    let device = streamexec::default_device()?;
    let (stream, step) = (device.stream()?, record_step(&device, side as i32)?);
    let first: f64 = source.iter().map(|value| value * value).sum();
    let start = [&vec![0.0; source.len()], &source, &source, &vec![first]];
    let state = start.iter().map(|values| stream.upload(values).map(Array::from));
    let (mut state, mut steps, mut square) = (state.collect::<Result<Vec<_>, _>>()?, 0, first);

    while square > 1e-24 * first {
        ensure!(steps < 100 * side, "the residual does not fall");
        for _ in 0..20 {
            state = step.run(&stream, state).map_err(|refused| refused.error)?.into_leaves();
        }
        (steps, square) = (steps + 20, stream.download(state[3].read::<f64>()?)?[0]);
    }
    println!("{side} x {side} unknowns on {}: {steps} steps", device.info());
    if let [_, file] = &files[..] {
        std::fs::write(file, cast_slice(&stream.download(state[0].read::<f64>()?)?))?;
    }
    Ok(())
}
