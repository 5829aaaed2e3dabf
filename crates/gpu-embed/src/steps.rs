//! The encoder's steps, for one element type.

use streamexec::exec::{Recorded, Recorder, Value};
use streamexec::math::{Matmul, Matrix};
use streamexec::{Grid, Pod, Result, Slice, View};

use super::{Real, kernels};
use crate::config::Config;
use crate::program::{Kernels, lanes};
use crate::weights::{Affine, Weights};

/// From this many rows on, the tensor cores' large tiles fill the GPU.
const MANY_ROWS: usize = 1024;

fn typed<T: Pod>(weight: &View<u8>) -> Result<Slice<'_, T>> {
    weight.read().cast()
}

pub(crate) fn record(built: &Kernels, config: &Config, weights: &Weights, rows: usize) -> Result<Recorded> {
    let (&Kernels { ref module, is_half, is_host }, hidden) = (built, config.hidden_size);
    let (mut r, (row_lanes, key_lanes)) = (Recorder::new(module.device()), lanes(is_host));
    let (batch, count, epsilon) = (r.input::<u32>([4 * rows]), rows as u32, config.layer_norm_eps);
    let matrix = |r: &mut Recorder, width: usize| r.array::<Real>([rows, width]);
    // Every thread count is a multiple of the block size, so the kernels need no bounds check.
    let threads = |count: usize| Grid::tiling(count, if is_host { 16 } else { 128 });

    // SAFETY: each matrix has the shape that its kernel is compiled for or is passed, and the
    // loader has checked each weight's shape. The kernels clamp every index that they read from
    // `batch`, so any contents of it stay in bounds. `module` has the types of `Real`.
    unsafe {
        let linear = |r: &mut Recorder, x: Value<Real>, Affine(w, bias): &Affine, gelu: bool| {
            let (w, bias) = (typed::<Real>(w)?, typed::<f32>(bias)?);
            let (n, k) = (bias.len(), x.len() / rows);
            let (y, n32, k32) = (matrix(r, n), n as u32, k as u32);
            if is_host {
                let [of_y, of_x] = [n, k].map(|width| Matrix::row_major(rows, width));
                Matmul::of(of_y, of_x, Matrix::column_major(k, n)).run(&mut *r, y, x, w)?;
                let finish = if gelu { kernels::add_bias_and_gelu } else { kernels::add_bias };
                return finish((module, r), Grid::new([n / 128, rows], 128), y, bias).map(|()| y);
            }
            let (wide, deep) = ([n / 128, rows / 64], [n / 8, rows / 32]);
            let launch = match (is_half, rows >= MANY_ROWS) {
                (true, true) => kernels::linear_wide((module, r), Grid::new(wide, 128), y, x, w, bias, n32, k32, gelu),
                (true, false) => kernels::linear_deep((module, r), Grid::new(deep, 128), y, x, w, bias, n32, k32, gelu),
                (false, _) => kernels::linear((module, r), Grid::new([n / 32, rows / 32], [16, 8]), y, x, w, bias, n32, k32, gelu),
            };
            launch.map(|()| y)
        };
        let add_and_norm = |r: &mut Recorder, a: Value<Real>, b: Value<Real>, Affine(scale, bias): &Affine| {
            let (y, grid, scale, bias) = (matrix(r, hidden), threads(rows * row_lanes), typed(scale)?, typed(bias)?);
            kernels::add_and_norm((module, r), grid, y, a, b, scale, bias, epsilon).map(|()| y)
        };

        let (mut x, grid) = (matrix(&mut r, hidden), threads(rows * row_lanes));
        let (words, positions) = (typed(&weights.words)?, typed(&weights.positions)?);
        let (scale, bias) = (typed(&weights.norm.0)?, typed(&weights.norm.1)?);
        kernels::look_up((module, &mut r), grid, x, batch, words, positions, scale, bias, epsilon)?;
        for layer in &weights.layers {
            let (qkv, context) = (linear(&mut r, x, &layer.qkv, false)?, matrix(&mut r, hidden));
            let grid = threads(rows * config.num_attention_heads * key_lanes);
            kernels::attend((module, &mut r), grid, context, qkv, batch, count)?;
            let attended = linear(&mut r, context, &layer.attention_output, false)?;
            x = add_and_norm(&mut r, x, attended, &layer.first_norm)?;
            let intermediate = linear(&mut r, x, &layer.intermediate, true)?;
            let output = linear(&mut r, intermediate, &layer.output, false)?;
            x = add_and_norm(&mut r, x, output, &layer.second_norm)?;
        }
        let pooled = r.array::<f32>([rows / 2, hidden]);
        kernels::pool((module, &mut r), threads(rows / 2 * row_lanes), pooled, x, batch, count)?;
        r.finish(batch, pooled, &[])
    }
}
