//! Runs a kernel that `build.rs` has compiled, so the machine that runs it needs no compiler.

use streamexec::Grid;

mod kernels {
    streamexec::bindings!("saxpy");
}

fn main() -> streamexec::Result<()> {
    let device = streamexec::default_device()?;
    let stream = device.stream()?;
    let (x, mut y) = (stream.upload(&[1.0f32, 2.0])?, stream.zeros::<f32>(2)?);
    // SAFETY: saxpy touches only the first n elements, and writes only y.
    unsafe { kernels::saxpy(&stream, Grid::covering(2), &mut y, &x, 3.0, 2)? };
    assert_eq!(stream.download(&y)?, [3.0, 6.0]);
    println!("{}", device.modules());
    Ok(())
}
