//! Lets hot discs cool on a plate, with a band of rows on each rank, and draws the result.
//!
//! usage: [mpirun -n 4 | srun | torchrun --no-python ...] 09_heat [PICTURE.png]

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Result, ensure};
use streamexec::collectives::{Communicator, Options, Placement, Reduction};
use streamexec::{Buffer, Grid, Stream};

mod kernels {
    streamexec::bindings!("heat");
}

const SIDE: usize = 240;
/// The number of steps between two checks of the residual.
const STEPS: usize = 50;

fn start(x: usize, y: usize) -> f32 {
    let is_in = |&(cx, cy, r): &(usize, usize, usize)| {
        x.abs_diff(cx).pow(2) + y.abs_diff(cy).pow(2) < r * r
    };
    f32::from([(70, 65, 36), (170, 115, 28), (90, 175, 22)].iter().any(is_in))
}

/// Swaps edge rows with the ranks above and below. The plate's own edges stay cold.
fn exchange(world: &Communicator, stream: &Stream, band: &mut Buffer<f32>) -> Result<()> {
    let (rank, cells) = (world.rank(), band.len() - 2 * SIDE);
    let (above, mut rest) = band.split_at_mut(SIDE)?;
    let (own, below) = rest.split_at_mut(cells)?;
    let mut group = world.group();
    if rank > 0 {
        group =
            group.and(world.send(own.slice(..SIDE)?, rank - 1)).and(world.receive(above, rank - 1));
    }
    if rank + 1 < world.size() {
        let last = own.slice(cells - SIDE..)?;
        group = group.and(world.send(last, rank + 1)).and(world.receive(below, rank + 1));
    }
    Ok(group.queue(stream)?)
}

fn main() -> Result<()> {
    let place = Placement::from_env()?;
    ensure!(SIDE.is_multiple_of(place.size()), "the ranks do not divide {SIDE} rows");
    let (device, rows) = (streamexec::local_device(place.local_rank())?, SIDE / place.size());
    let stream = device.stream()?;
    // SAFETY: every rank runs this program, and all stop at the same residual.
    let world = unsafe { Options::new().join(&device, &place) }?;

    let cells = (0..(rows + 2) * SIDE).map(|at| start(at % SIDE, place.rank() * rows + at / SIDE));
    let (mut now, mut next) =
        (stream.upload(&cells.collect::<Vec<_>>())?, stream.zeros((rows + 2) * SIDE)?);
    let mut residual = stream.alloc::<u32>(1)?;

    let capture = device.capture()?;
    capture.stream().fill(&mut residual, 0)?;
    for step in 1..=STEPS {
        exchange(&world, capture.stream(), &mut now)?;
        let change = (step == STEPS).then(|| residual.slice_mut(..)).transpose()?;
        let grid = Grid::covering(rows * SIDE);
        // SAFETY: it reads the band with its halos, and writes only the next band and the residual.
        unsafe {
            kernels::flow(capture.stream(), grid, &mut next, &now, change, SIDE as i32, rows as i32)
        }?;
        std::mem::swap(&mut now, &mut next);
    }
    world.all_reduce_in_place(&mut residual, Reduction::Max).queue(capture.stream())?;
    // SAFETY: the kernel's accesses do not depend on the values.
    let (graph, mut steps) = (unsafe { capture.finish() }?, 0);
    while steps == 0 || f32::from_bits(stream.download(&residual)?[0]) > 5e-4 {
        stream.replay(&graph)?;
        steps += STEPS;
    }

    let mut plate = stream.alloc::<f32>(SIDE * SIDE)?;
    world.all_gather(&mut plate, now.slice(SIDE..(rows + 1) * SIDE)?).queue(&stream)?;
    let plate = stream.download(&plate)?;
    world.leave()?;
    if place.rank() == 0 { report(&plate, steps) } else { Ok(()) }
}

fn report(plate: &[f32], steps: usize) -> Result<()> {
    let (mut hasher, heat) =
        (DefaultHasher::new(), plate.iter().copied().map(f64::from).sum::<f64>());
    plate.iter().for_each(|cell| cell.to_bits().hash(&mut hasher));
    println!("{steps} steps, heat {heat:.3}, field {:016x}", hasher.finish());
    let Some(file) = std::env::args_os().nth(1) else { return Ok(()) };
    let glow = |cell: &f32| [0.0, 1.0, 2.0].map(|dark| (255.0 * (3.0 * cell - dark)) as u8);
    let mut png = png::Encoder::new(std::fs::File::create(file)?, SIDE as u32, SIDE as u32);
    png.set_color(png::ColorType::Rgb);
    let mut png = png.write_header()?;
    png.write_image_data(&plate.iter().flat_map(glow).collect::<Vec<_>>())?;
    Ok(png.finish()?)
}
