//! Runs a kernel on the best device there is, and reads the result.

use streamexec::Grid;

// `build.rs` writes a function for each kernel of `kernels/saxpy.cu`.
mod kernels {
    streamexec::bindings!("saxpy");
}

fn main() -> streamexec::Result<()> {
    let device = streamexec::default_device()?;
    let stream = device.stream()?;
    let (x, mut y) = (stream.upload(&[1.0f32; 1000])?, stream.upload(&[2.0f32; 1000])?);
    // SAFETY: saxpy touches only the first n elements.
    unsafe { kernels::saxpy(&stream, Grid::covering(1000), &mut y, &x, 3.0, 1000)? };
    assert_eq!(stream.download(&y)?, [5.0; 1000]);
    println!("saxpy ran on {}", device.info().name);
    Ok(())
}
