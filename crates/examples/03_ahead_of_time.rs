//! Runs a kernel that `build.rs` has compiled, so the machine that runs it needs no compiler.

use streamexec::{Grid, ModuleSpec};

static SAXPY: ModuleSpec = streamexec::embedded!("saxpy");

fn main() -> streamexec::Result<()> {
    let device = streamexec::default_device()?;
    let (stream, saxpy) = (device.stream()?, device.modules().kernel(&SAXPY, "saxpy")?);
    let (x, mut y) = (stream.upload(&[1.0f32, 2.0])?, stream.zeros::<f32>(2)?);
    // SAFETY: saxpy touches only the first n elements, and writes only y.
    unsafe { stream.launch(saxpy, Grid::covering(2), (&mut y, &x, 3.0f32, 2u32))? };
    assert_eq!(stream.download(&y)?, [3.0, 6.0]);
    println!("{}", device.modules());
    Ok(())
}
