//! Solves Poisson's equation on a square by conjugate gradients, in a loop on the device.
//!
//! usage: 05_conjugate_gradients [SOURCE SOLUTION]
//!
//! Both files hold the raw `f64` values of a square grid.

use anyhow::{Result, bail, ensure};
use streamexec::bytemuck::{cast_slice, pod_read_unaligned};
use streamexec::exec::{Alias, Array, Executable, Recorded, Recorder};
use streamexec::{Device, Grid};

mod kernels {
    streamexec::bindings!("gradients");
}

/// Records the whole solver. Each turn of its loop updates the solution `x`, the residual `r`, the
/// search direction `p` and the residual's squared norm `rr` in place. The device decides when to
/// stop, so the host launches one graph and waits once.
fn record_solver(device: &Device, side: i32, goal: f64) -> streamexec::Result<Recorded> {
    let (n, mut solver) = (side * side, Recorder::new(device));
    let [x, r, p] = [(); 3].map(|()| solver.input::<f64>([n as usize]));
    let (rr, ap) = (solver.input::<f64>([1]), solver.array::<f64>([n as usize]));
    let (pap, next_rr) = (solver.array::<f64>([1]), solver.array::<f64>([1]));
    let [goes_on, steps] = [(); 2].map(|()| solver.array::<u32>([1]));
    let grid = Grid::new((n / 4096).clamp(1, 1024), 256);

    solver.fill(goes_on, 1)?;
    solver.fill(steps, 0)?;
    solver.repeat_while(goes_on, 100 * side as u32, |step| {
        step.fill(pap, 0.0)?;
        step.fill(next_rr, 0.0)?;
        // SAFETY: each kernel keeps within n elements of each vector, whatever they hold.
        unsafe {
            kernels::apply(&mut *step, grid, ap, p, side)?;
            kernels::dot(&mut *step, grid, pap, p, ap, n)?;
            // Neither of these two touches what the other writes, so they can overlap.
            kernels::advance(&mut *step, grid, x, p, 1.0, rr, pap, n)?;
            kernels::advance(&mut *step, grid, r, ap, -1.0, rr, pap, n)?;
            kernels::dot(&mut *step, grid, next_rr, r, r, n)?;
            kernels::turn(&mut *step, grid, p, r, next_rr, rr, n)?;
            kernels::finish(step, Grid::new(1, 1), goes_on, steps, rr, next_rr, goal)
        }
    })?;
    let aliases = [0, 1, 2, 3].map(|at| Alias::must([at], [at]));
    solver.finish((x, r, p, rr), (x, r, p, rr, steps), &aliases)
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
    let first: f64 = source.iter().map(|value| value * value).sum();
    let (stream, goal) = (device.stream()?, 1e-24 * first);
    let solver = record_solver(&device, side as i32, goal)?;
    let start = [&vec![0.0; source.len()], &source, &source, &vec![first]];
    let state = start.iter().map(|values| stream.upload(values).map(Array::from));
    let state = state.collect::<Result<Vec<_>, _>>()?;

    let state = solver.run(&stream, state).map_err(|refused| refused.error)?.into_leaves();
    ensure!(stream.download(state[3].read::<f64>()?)?[0] <= goal, "the residual does not fall");
    let steps = stream.download(state[4].read::<u32>()?)?[0];
    println!("{side} x {side} unknowns on {}: {steps} steps", device.info());
    if let [_, file] = &files[..] {
        std::fs::write(file, cast_slice(&stream.download(state[0].read::<f64>()?)?))?;
    }
    Ok(())
}
