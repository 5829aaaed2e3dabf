//! Checks a launch against the kernel's signature and the device's limits.

use crate::{Error, ErrorKind, Grid, Kernel, LaunchOptions, Param, ParamKind, Result};

const AXES: [char; 3] = ['x', 'y', 'z'];

#[inline(never)]
pub(crate) fn arguments(kernel: &Kernel, given: &[Param]) -> Result<()> {
    match &kernel.info().params {
        Some(expected)
            if expected.len() != given.len()
                || !expected.iter().zip(given).all(|(&param, &arg)| accepts(param, arg)) =>
        {
            Err(mismatch(kernel, expected, given))
        }
        _ => Ok(()),
    }
}

#[inline]
fn accepts(param: Param, arg: Param) -> bool {
    let is_unknown = param.kind == ParamKind::Bytes || arg.kind == ParamKind::Bytes;
    // NVIDIA's code does not tell a pointer from a 64-bit integer, so no backend does.
    let is_address =
        |it: Param| it.size == 8 && matches!(it.kind, ParamKind::Pointer | ParamKind::Integer);
    param.size == arg.size
        && (param.kind == arg.kind
            || is_unknown
            || param.kind == ParamKind::Pointer && is_address(arg))
        && (arg.align.is_none() || arg.align >= param.align)
}

#[cold]
fn mismatch(kernel: &Kernel, expected: &[Param], given: &[Param]) -> Error {
    let list =
        |params: &[Param]| params.iter().map(Param::to_string).collect::<Vec<_>>().join(", ");
    let wrong = expected.iter().zip(given).position(|(&param, &arg)| !accepts(param, arg));
    let problem = match wrong.filter(|_| expected.len() == given.len()) {
        Some(index) => {
            let (param, arg, number) = (expected[index], given[index], index + 1);
            format!("takes ({param}) as argument {number}, but ({arg}) was given")
        }
        None => {
            let plural = if expected.len() == 1 { "" } else { "s" };
            let verb = if given.len() == 1 { "was" } else { "were" };
            format!("takes {} argument{plural}, but {} {verb} given", expected.len(), given.len())
        }
    };
    let (expected, given) = (list(expected), list(given));
    refusal(kernel, format!("{problem}\n  expected: ({expected})\n  given: ({given})"))
}

/// A grid as backends take it: blocks, threads and shared memory.
pub(crate) type Shape = ([u32; 3], [u32; 3], u32);

/// Checks a grid against the kernel's and the device's limits. An empty grid gives `None`.
#[inline(always)]
pub(crate) fn shape(
    kernel: &Kernel,
    grid: &Grid,
    options: &LaunchOptions,
) -> Result<Option<Shape>> {
    let (device, info) = (kernel.device().info(), kernel.info());
    let Grid { blocks, threads, shared_memory } = *grid;
    if blocks[0] == 0 || blocks[1] == 0 || blocks[2] == 0 {
        return Ok(None);
    }
    if options.is_cooperative() && !device.cooperative_launch {
        return Err(Error::unsupported("cooperative launch").on_device(device));
    }
    let axis_fits = |axis: usize| {
        (1..=u64::from(device.max_block[axis])).contains(&threads[axis])
            && blocks[axis] <= u64::from(device.max_grid[axis])
            && blocks[axis] * threads[axis] <= device.max_grid_threads
    };
    if axis_fits(0)
        && axis_fits(1)
        && axis_fits(2)
        && block_size(threads) <= u64::from(info.max_block_threads)
        && shared_memory <= info.max_dynamic_shared_memory as usize
    {
        let narrow = |sizes: [u64; 3]| sizes.map(|size| size as u32);
        return Ok(Some((narrow(blocks), narrow(threads), shared_memory as u32)));
    }
    Err(refusal(kernel, misfit(kernel, grid)))
}

#[inline]
fn block_size([x, y, z]: [u64; 3]) -> u64 {
    x.saturating_mul(y).saturating_mul(z)
}

#[cold]
fn misfit(kernel: &Kernel, grid: &Grid) -> String {
    let (device, info) = (kernel.device().info(), kernel.info());
    let ([x, y, z], size) = (grid.threads, block_size(grid.threads));
    if size == 0 {
        return format!("cannot run in blocks of {x}x{y}x{z}, which have no threads");
    }
    if size > u64::from(info.max_block_threads) {
        let limit = info.max_block_threads;
        let cause = match limit < device.max_block_threads {
            true => "its registers or launch bounds allow",
            false => "the device allows",
        };
        return format!(
            "cannot run a block of {size} threads ({x}x{y}x{z}): {cause} at most {limit}"
        );
    }
    for (axis, name) in AXES.into_iter().enumerate() {
        let (blocks, threads) = (grid.blocks[axis], grid.threads[axis]);
        let limits = [
            ("threads in a block", threads, u64::from(device.max_block[axis])),
            ("blocks", blocks, u64::from(device.max_grid[axis])),
            ("threads in a grid", blocks.saturating_mul(threads), device.max_grid_threads),
        ];
        if let Some((what, count, limit)) =
            limits.into_iter().find(|(_, count, limit)| count > limit)
        {
            return format!(
                "cannot run {count} {what} along {name}: the device allows at most {limit}"
            );
        }
    }
    format!(
        "cannot have {} bytes of dynamic shared memory: with its own {}, the device allows at most {}",
        grid.shared_memory, info.static_shared_memory, info.max_dynamic_shared_memory,
    )
}

#[cold]
fn refusal(kernel: &Kernel, problem: String) -> Error {
    Error::new(ErrorKind::InvalidLaunch, format!("kernel `{}` {problem}", kernel.name()))
        .on_device(kernel.device().info())
}
