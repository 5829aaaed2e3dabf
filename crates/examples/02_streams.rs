//! Overlaps uploads, kernels and downloads on three streams. The runtime derives the dependencies
//! between the streams from `&` and `&mut`, so the program needs no events.

use streamexec::Grid;

mod kernels {
    streamexec::bindings!("saxpy");
}

const CHUNK: usize = 1 << 16;

fn main() -> streamexec::Result<()> {
    let device = streamexec::default_device()?;
    let [up, work, down] = [device.stream()?, device.stream()?, device.stream()?];
    let input = device.pinned_from(&vec![1.0f32; 8 * CHUNK])?;
    let mut output = device.alloc_pinned::<f32>(input.len())?;

    for range in (0..input.len()).step_by(CHUNK).map(|start| start..start + CHUNK) {
        let (mut x, mut y) = (up.alloc(CHUNK)?, work.zeros(CHUNK)?);
        up.copy(&mut x, input.slice(range.clone())?)?;
        // SAFETY: saxpy touches only the first n elements, and writes only y.
        unsafe { kernels::saxpy(&work, Grid::covering(CHUNK), &mut y, &x, 2.0, CHUNK as u32)? };
        down.copy(output.slice_mut(range)?, &y)?;
        // x and y are dropped here, and their memory is reused only after this work.
    }
    assert!(output.read()?.iter().all(|&y| y == 2.0));
    println!("{} elements went through three streams", output.len());
    Ok(())
}
