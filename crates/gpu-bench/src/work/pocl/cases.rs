//! How each kernel of `kernels.cu` and `kernels.cl` is launched.

/// The length of the output and of both inputs.
pub(super) const LEN: usize = 1 << 22;

pub(super) struct Case {
    pub(super) kernel: &'static str,
    pub(super) title: &'static str,
    pub(super) blocks: [usize; 2],
    pub(super) threads: [usize; 2],
    /// The kernel's last argument.
    pub(super) n: usize,
}

/// A thread for each of `n` elements.
const fn line(kernel: &'static str, title: &'static str, n: usize) -> Case {
    Case { kernel, title, blocks: [n / 256, 1], threads: [256, 1], n }
}

/// A thread for each element of an `n` by `n` matrix.
const fn square(kernel: &'static str, title: &'static str, n: usize) -> Case {
    Case { kernel, title, blocks: [n / 16; 2], threads: [16; 2], n }
}

const MI: usize = 1 << 20;

pub(super) const CASES: &[Case] = &[
    line("saxpy", "saxpy", LEN),
    Case { blocks: [128, 1], ..line("grid_stride", "saxpy with a grid-stride loop", LEN) },
    line("exp_log_erf", "`expf`, `logf` and `erff`", MI),
    line("gelu", "GELU with `tanhf`", MI),
    Case { blocks: [MI / 512, 1], ..line("rotary", "Rotary embedding with `sinf` and `cosf`", MI) },
    line("black_scholes", "Black-Scholes", MI),
    square("stencil", "Five-point stencil", 2000),
    square("convolution", "5 × 5 convolution", 1008),
    square("mandelbrot", "Mandelbrot set", 512),
    line("n_body", "N-body forces", 2048),
    line("sparse_product", "Sparse matrix times vector", LEN / 16),
    square("naive_product", "Naive matrix product", 320),
    square("tiled_product", "Tiled matrix product", 320),
    square("transpose", "Tiled transpose", 1008),
    line("tree_sum", "Tree reduction", MI),
    line("scan", "Scan", MI / 2),
    line("bitonic_sort", "Bitonic sort", MI / 8),
    Case { blocks: [1024, 1], threads: [128, 1], ..line("softmax", "Softmax of rows", 1024) },
    Case { blocks: [4096, 1], threads: [32, 1], ..line("row_norm", "RMS norm with shuffles", 512) },
    Case { blocks: [64, 1], ..line("histogram", "Histogram in shared memory", 2 * MI) },
];
