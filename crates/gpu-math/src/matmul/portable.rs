//! Launches the portable kernels.

use gpu_core::typed::{Enqueue, Pointer};
use gpu_core::{ByValue, Grid, Kernel, ModuleSpec, Result};

use super::Activation;
use super::library::Product;
use crate::element::module_for_each_element;

static MODULES: [ModuleSpec; 4] = module_for_each_element!("portable.cu");

const THREADS: usize = 256;
const TILE: usize = 64;
/// Both kernels loop over what is left.
const MOST_BLOCKS: usize = 1 << 20;

fn kernel(on: &impl Enqueue, product: &Product, name: &str) -> Result<Kernel> {
    on.device().modules().kernel(&MODULES[product.element as usize], name).cloned()
}

fn sizes(&Product { c, a, b, batch, activation, .. }: &Product) -> ByValue<[u64; 14]> {
    let activation = match activation {
        None => 0,
        Some(Activation::Relu) => 1,
        Some(Activation::Gelu) => 2,
        Some(Activation::GeluTanh) => 3,
    };
    let all = [
        &[c.rows, c.columns, a.columns, batch, activation][..],
        &c.strides,
        &a.strides,
        &b.strides,
    ]
    .concat();
    ByValue(std::array::from_fn(|index| all[index] as u64))
}

/// `pointers` are `C`, `A`, `B`, and the bias or null.
///
/// # Safety
/// They have the product's sizes, and `C` overlaps no other.
pub(super) unsafe fn multiply(
    on: &mut impl Enqueue,
    product: &Product,
    [c, a, b, bias]: [Pointer<'_>; 4],
    [alpha, beta]: [f64; 2],
) -> Result<()> {
    let tiles = product.c.rows.div_ceil(TILE) * product.c.columns.div_ceil(TILE) * product.batch;
    let (kernel, grid) =
        (kernel(on, product, "matmul")?, Grid::new(tiles.min(MOST_BLOCKS), THREADS));
    // SAFETY: the kernel keeps to the layouts, and each element of `C` belongs to one thread.
    unsafe { on.launch_on(&kernel, grid, (c, a, b, bias, sizes(product), alpha, beta)) }?;
    on.require_no_overlap();
    Ok(())
}

/// Prepares the bias and the activation, so that a failure to compile changes nothing. The result
/// enqueues them.
///
/// # Safety
/// As for [`multiply`].
pub(super) unsafe fn epilogue<'a, E: Enqueue>(
    on: &E,
    product: &Product,
    [c, .., bias]: [Pointer<'a>; 4],
) -> Result<impl FnOnce(&mut E) -> Result<()> + use<'a, E>> {
    let blocks = (product.c.rows * product.c.columns * product.batch).div_ceil(THREADS);
    let (kernel, args) = (kernel(on, product, "epilogue")?, (c, bias, sizes(product)));
    // SAFETY: the kernel keeps to the layout, and each element of `C` belongs to one thread.
    Ok(move |on: &mut E| unsafe {
        on.launch_on(&kernel, Grid::new(blocks.min(MOST_BLOCKS), THREADS), args)
    })
}
