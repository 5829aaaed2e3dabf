//! Captures a loop of launches once, and replays it as one graph.

use streamexec::Grid;

mod kernels {
    streamexec::bindings!("saxpy");
}

fn main() -> streamexec::Result<()> {
    let device = streamexec::default_device()?;
    let stream = device.stream()?;
    let (x, mut y) = (stream.upload(&[1.0f32; 256])?, stream.zeros::<f32>(256)?);

    let capture = device.capture()?;
    // SAFETY: saxpy touches only the first n elements and writes only y, whatever they hold.
    let graph = unsafe {
        for _ in 0..100 {
            kernels::saxpy(capture.stream(), Grid::covering(256), &mut y, &x, 1.0, 256)?;
        }
        capture.finish()?
    };
    (0..10).try_for_each(|_| stream.replay(&graph))?;
    assert_eq!(stream.download(&y)?, [1000.0; 256]);
    println!("{graph:?} ran ten times");
    Ok(())
}
