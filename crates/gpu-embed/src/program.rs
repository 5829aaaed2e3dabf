//! Compiles the kernels, and records the encoder.

use streamexec::exec::{Element, Recorded, Recorder, Value};
use streamexec::math::{Float, Matmul, Matrix};
use streamexec::{CompileOptions, Device, Grid, Module, Result, f16};

use crate::MAX_TOKENS;
use crate::config::Config;
use crate::weights::{Affine, Weights};

/// From this many rows on, the tensor cores' large tiles fill the GPU.
const MANY_ROWS: usize = 1024;

#[derive(Debug)]
pub struct Kernels {
    module: Module,
    pub is_half: bool,
    pub is_host: bool,
}

impl Kernels {
    pub fn compile(device: &Device, config: &Config, is_portable: bool) -> Result<Self> {
        let info = device.info();
        let capability =
            info.target.strip_prefix("sm_").and_then(|number| number.parse::<u32>().ok());
        let (is_half, is_host) = (!is_portable && capability >= Some(80), info.backend == "host");
        let (row_lanes, key_lanes) = lanes(is_host);
        let numbers = [
            ("HIDDEN", config.hidden_size),
            ("HEADS", config.num_attention_heads),
            ("WORDS", config.vocab_size),
            ("POSITIONS", MAX_TOKENS),
            ("ROW_LANES", row_lanes),
            ("KEY_LANES", key_lanes),
            ("TENSOR_CORES", is_half.into()),
        ];
        let options = CompileOptions::new()
            .file_name("kernels.cu")
            .header("linear.cuh", include_str!("linear.cuh"));
        let options = numbers
            .iter()
            .fold(options, |all, (name, number)| all.define(*name, number.to_string()));
        let module = device.compile_with(include_str!("kernels.cu"), &options)?;
        Ok(Self { module, is_half, is_host })
    }

    /// Records the program from a batch's tokens to its embeddings, of which there is room for
    /// `rows / 2`. `rows` is a multiple of 32, and on a GPU a power of two.
    pub fn record(&self, config: &Config, weights: &Weights, rows: usize) -> Result<Recorded> {
        let record = if self.is_half { Self::record_as::<f16> } else { Self::record_as::<f32> };
        record(self, config, weights, rows)
    }

    fn record_as<T: Element + Float>(
        &self,
        config: &Config,
        weights: &Weights,
        rows: usize,
    ) -> Result<Recorded> {
        let (hidden, epsilon) = (config.hidden_size, config.layer_norm_eps);
        let (mut r, (row_lanes, key_lanes)) =
            (Recorder::new(self.module.device()), lanes(self.is_host));
        let (tokens, count) = (r.input::<u32>([4 * rows]), rows as u32);
        let matrix = |r: &mut Recorder, width: usize| r.array::<T>([rows, width]);
        let kernel = |name| self.module.kernel_ref(name);
        // Every thread count is a multiple of the block size, so the kernels need no bounds check.
        let threads = |count: usize| Grid::tiling(count, if self.is_host { 16 } else { 128 });

        // SAFETY: each matrix has the shape that its kernel is compiled for or is passed, and the
        // loader has checked each weight's shape. The kernels clamp every index that they read from
        // `tokens`, so any contents of it stay in bounds.
        unsafe {
            let linear = |r: &mut Recorder, x: Value<T>, Affine(w, bias): &Affine, gelu: bool| {
                let (n, k) = (bias.len() / 4, x.len() / rows);
                let y = matrix(r, n);
                if self.is_host {
                    let [of_y, of_x] = [n, k].map(|width| Matrix::row_major(rows, width));
                    Matmul::of(of_y, of_x, Matrix::column_major(k, n)).run(
                        &mut *r,
                        y,
                        x,
                        w.slice(..)?.cast()?,
                    )?;
                    let grid = Grid::new([n / 128, rows], 128);
                    return r
                        .launch(
                            kernel(if gelu { "add_bias<true>" } else { "add_bias<false>" })?,
                            grid,
                            (y.write(), bias),
                        )
                        .map(|()| y);
                }
                let (name, grid) = match (self.is_half, rows >= MANY_ROWS) {
                    (true, true) => ("linear_wide", Grid::new([n / 128, rows / 64], 128)),
                    (true, false) => ("linear_deep", Grid::new([n / 8, rows / 32], 128)),
                    (false, _) => ("linear", Grid::new([n / 32, rows / 32], [16, 8])),
                };
                r.launch(kernel(name)?, grid, (y.write(), x, w, bias, n as u32, k as u32, gelu))
                    .map(|()| y)
            };
            let add_and_norm =
                |r: &mut Recorder, a: Value<T>, b: Value<T>, Affine(scale, bias): &Affine| {
                    let (y, grid) = (matrix(r, hidden), threads(rows * row_lanes));
                    r.launch(kernel("add_and_norm")?, grid, (y.write(), a, b, scale, bias, epsilon))
                        .map(|()| y)
                };

            let (mut x, Affine(scale, bias)) = (matrix(&mut r, hidden), &weights.norm);
            let args =
                (x.write(), tokens, &weights.words, &weights.positions, scale, bias, epsilon);
            r.launch(kernel("look_up")?, threads(rows * row_lanes), args)?;
            for layer in &weights.layers {
                let (qkv, context) =
                    (linear(&mut r, x, &layer.qkv, false)?, matrix(&mut r, hidden));
                let grid = threads(rows * config.num_attention_heads * key_lanes);
                r.launch(kernel("attend")?, grid, (context.write(), qkv, tokens, count))?;
                let attended = linear(&mut r, context, &layer.attention_output, false)?;
                x = add_and_norm(&mut r, x, attended, &layer.first_norm)?;
                let intermediate = linear(&mut r, x, &layer.intermediate, true)?;
                let output = linear(&mut r, intermediate, &layer.output, false)?;
                x = add_and_norm(&mut r, x, output, &layer.second_norm)?;
            }
            let pooled = r.array::<f32>([rows / 2, hidden]);
            r.launch(
                kernel("pool")?,
                threads(rows / 2 * row_lanes),
                (pooled.write(), x, tokens, count),
            )?;
            r.finish(tokens, pooled, &[])
        }
    }
}

/// The number of threads that share a row, and the number that share a head's keys. On a CPU,
/// splitting either only adds shuffles.
fn lanes(is_host: bool) -> (usize, usize) {
    if is_host { (1, 1) } else { (32, 8) }
}
