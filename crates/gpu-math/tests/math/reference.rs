//! Seeded products and transforms, each checked against a sum in `f64` on the host.

use std::f64::consts::{FRAC_1_SQRT_2, PI, TAU};

use gpu_core::{Result, Stream, bf16, f16};
use gpu_math::{Activation, Complex, Fft, Float, Matmul, Matrix, Norm, Sample};

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (((self.0 >> 32) * bound as u64) >> 32) as usize
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn numbers<T: Number>(&mut self, len: usize) -> Vec<T> {
        (0..len).map(|_| T::of(self.below(1 << 30) as f64 / f64::from(1 << 29) - 1.0)).collect()
    }
}

pub trait Number: Float + Into<f64> {
    /// The relative error of storing a result, and that of one step of a sum.
    const ERRORS: [f64; 2];

    fn of(value: f64) -> Self;
}

macro_rules! numbers {
    ($($number:ty: $stored:expr, $summed:expr, $of:expr;)*) => {$(
        impl Number for $number {
            const ERRORS: [f64; 2] = [$stored, $summed];

            fn of(value: f64) -> Self {
                $of(value)
            }
        }
    )*};
}

numbers! {
    f16: 5e-4, 6e-8, f16::from_f64;
    bf16: 4e-3, 6e-8, bf16::from_f64;
    f32: 6e-8, 6e-8, |it| it as f32;
    f64: 1.2e-16, 1.2e-16, |it| it;
}

/// Where the elements of a batch are, by matrix, row and column.
fn index(matrix: Matrix, [batch, row, column]: [usize; 3]) -> usize {
    row * matrix.strides[0] + column * matrix.strides[1] + batch * matrix.strides[2]
}

/// `adapt` gets each product before it runs. With `any_strides`, some are beyond BLAS.
pub fn check_products<T: Number>(
    stream: &Stream,
    cases: u64,
    any_strides: bool,
    adapt: fn(Matmul) -> Matmul,
) -> Result<()> {
    for seed in 0..cases {
        let mut random = Random(seed ^ 0x5eed << 32);
        let sizes = [0, 1, 1, 2, 3, 7, 8, 16, 16, 17, 32, 33, 64, 65, 72];
        let ([m, n, k], batch) =
            ([(); 3].map(|()| random.pick(&sizes)), random.pick(&[0, 1, 1, 1, 1, 1, 2, 3, 3]));
        let mut layout = |rows: usize, columns: usize, is_input: bool| {
            let (pad, step) = (
                random.pick(&[0, 0, 1, 8]),
                if any_strides { random.pick(&[1, 1, 1, 2]) } else { 1 },
            );
            let strides = random.pick(&[[columns * step + pad, step], [step, rows * step + pad]]);
            let matrix = Matrix::strided(rows, columns, strides);
            let spaced = matrix.strides[2] + random.pick(&[0, 0, 3]);
            matrix.batch_stride(if is_input && random.below(4) == 0 { 0 } else { spaced })
        };
        let [of_c, of_a, of_b] = [layout(m, n, false), layout(m, k, true), layout(k, n, true)];
        let (alpha, beta, skip) = (
            random.pick(&[1.0, 1.0, -0.5]),
            random.pick(&[0.0, 0.0, 1.0, 0.25]),
            random.pick(&[0, 0, 0, 1, 8]),
        );
        let activation = random.pick(&[
            None,
            None,
            Some(Activation::Relu),
            Some(Activation::Gelu),
            Some(Activation::GeluTanh),
        ]);
        let has_bias = random.below(2) == 0;
        let [mut c, a, b] = [of_c, of_a, of_b]
            .map(|it| random.numbers::<T>(skip + index(it, [batch, it.rows, it.columns])));
        let bias = random.numbers::<T>(skip + n);
        let cells =
            (0..batch).flat_map(|z| (0..m).flat_map(move |y| (0..n).map(move |x| [z, y, x])));
        cells
            .clone()
            .filter(|_| beta == 0.0)
            .for_each(|cell| c[skip + index(of_c, cell)] = T::of(f64::NAN));

        let product = Matmul::of(of_c, of_a, of_b).batch(batch).alpha(alpha).beta(beta);
        let product = adapt(activation.map_or(product, |it| product.activation(it)));
        let [mut result, left, right, shift] =
            [&c, &a, &b, &bias].map(|it| stream.upload(it).unwrap());
        let (to, left, right) =
            (result.slice_mut(skip..)?, left.slice(skip..)?, right.slice(skip..)?);
        match has_bias {
            true => product.run_with_bias(stream, to, left, right, shift.slice(skip..)?)?,
            false => product.run(stream, to, left, right)?,
        }

        let mut expected: Vec<(f64, f64)> = c.iter().map(|&it| (it.into(), 0.0)).collect();
        for cell @ [z, y, x] in cells {
            let place = skip + index(of_c, cell);
            let term = |i| {
                alpha
                    * a[skip + index(of_a, [z, y, i])].into()
                    * b[skip + index(of_b, [z, i, x])].into()
            };
            let others = [
                if beta == 0.0 { 0.0 } else { beta * c[place].into() },
                if has_bias { bias[skip + x].into() } else { 0.0 },
            ];
            let (sum, size) = (0..k)
                .map(term)
                .chain(others)
                .fold((0.0, 0.0), |(sum, size), it| (sum + it, size + it.abs()));
            let value = match activation {
                Some(Activation::Relu) => sum.max(0.0),
                Some(Activation::Gelu) => 0.5 * sum * (1.0 + libm::erf(sum * FRAC_1_SQRT_2)),
                Some(_) => {
                    0.5 * sum * (1.0 + ((2.0 / PI).sqrt() * (sum + 0.044715 * sum.powi(3))).tanh())
                }
                None => sum,
            };
            // A library's own GELU may use the GPU's approximate tanh, and the result may be stored twice.
            let is_approximate = activation == Some(Activation::GeluTanh) && size_of::<T>() < 8;
            let approximation = if is_approximate { 5e-4 * sum.abs() } else { 0.0 };
            expected[place] = (
                value,
                3.0 * T::ERRORS[0] * (sum.abs() + 2.0) + 8.0 * T::ERRORS[1] * size + approximation,
            );
        }
        for (place, (found, (value, error))) in
            stream.download(&result)?.into_iter().zip(expected).enumerate()
        {
            let found: f64 = found.into();
            assert!(
                (found - value).abs() <= error,
                "seed {seed}, bias {has_bias}, {product:?}: element {place} is {found}, not {value}"
            );
        }
    }
    Ok(())
}

/// The unscaled transform of each array, by its definition. `lens` has three axes.
pub fn transformed(data: &[Complex<f64>], lens: [usize; 3], sign: f64) -> Vec<Complex<f64>> {
    let (mut data, mut inner) = (data.to_vec(), 1);
    for len in lens.into_iter().rev() {
        let value = |at: usize| {
            let k = at / inner % len;
            let term = |j| {
                data[at - k * inner + j * inner]
                    * Complex::cis(sign * TAU * (j * k % len) as f64 / len as f64)
            };
            (0..len).map(term).sum()
        };
        (data, inner) = ((0..data.len()).map(value).collect(), inner * len);
    }
    data
}

pub fn check_transforms<T: Number + Sample<Real = T>>(stream: &Stream, cases: u64) -> Result<()> {
    for seed in 0..cases {
        let mut random = Random(seed ^ 0xff7 << 32);
        let (rank, batch) = (1 + random.below(3), random.pick(&[0, 1, 1, 1, 2, 3, 3]));
        let lens: [usize; 3] = std::array::from_fn(|axis| match axis + rank {
            ..3 => 1,
            _ => random.pick(&[1, 2, 3, 4, 5, 8, 9, 13, 16, 18, 31, 64][..14 - 2 * rank]),
        });
        let (shape, points, kind) = (&lens[3 - rank..], lens.iter().product::<usize>(), seed % 5);
        let reals: Vec<f64> =
            random.numbers::<T>(2 * batch * points).into_iter().map(Into::into).collect();
        let signal: Vec<_> = reals
            .chunks(2)
            .map(|it| Complex::new(it[0], if kind < 3 { it[1] } else { 0.0 }))
            .collect();
        let spectrum = transformed(&signal, lens, -1.0);
        let flat = |all: &[Complex<f64>], kept: usize| {
            all.chunks(lens[2])
                .flat_map(|row| &row[..kept])
                .flat_map(|it| [it.re, it.im])
                .collect::<Vec<_>>()
        };
        let (real, half) =
            (signal.iter().map(|it| it.re).collect::<Vec<_>>(), flat(&spectrum, lens[2] / 2 + 1));
        let (fft, input, output, is_forward) = match kind {
            0 | 2 => (Fft::forward(shape), flat(&signal, lens[2]), flat(&spectrum, lens[2]), true),
            1 => (Fft::inverse(shape), flat(&spectrum, lens[2]), flat(&signal, lens[2]), false),
            3 => (Fft::real(shape), real, half, true),
            _ => (Fft::inverse_real(shape), half, real, false),
        };
        let (norm, power) =
            random.pick(&[(Norm::Backward, 0.0), (Norm::Ortho, 0.5), (Norm::Forward, 1.0)]);
        let (fft, factor) = (
            fft.batch(batch).norm(norm),
            (points as f64).powf(if is_forward { -power } else { power }),
        );

        let input: Vec<T> = input.into_iter().map(T::of).collect();
        let (from, mut to) = (stream.upload(&input)?, stream.alloc::<T>(output.len())?);
        match kind {
            2 => stream.copy(&mut to, &from).and_then(|()| fft.run_in_place(stream, &mut to))?,
            _ => fft.run(stream, &mut to, &from)?,
        }
        let is_kept = stream
            .download(&from)?
            .into_iter()
            .map(Into::<f64>::into)
            .eq(input.into_iter().map(Into::<f64>::into));
        assert!(is_kept, "seed {seed}: {fft:?} changed its input");
        let error = 64.0
            * T::ERRORS[0]
            * factor
            * output.iter().fold(1.0, |most: f64, it| most.max(it.abs()));
        for (place, (found, value)) in stream.download(&to)?.into_iter().zip(output).enumerate() {
            let (found, value): (f64, _) = (found.into(), value * factor);
            assert!(
                (found - value).abs() <= error,
                "seed {seed}, {fft:?}: element {place} is {found}, not {value}"
            );
        }
    }
    Ok(())
}
