//! Traces a pipeline on three streams. With a file's name, it writes a timeline for ui.perfetto.dev.

use std::sync::Arc;

use gpu_trace::Timeline;
use streamexec::Grid;

mod kernels {
    streamexec::bindings!("saxpy");
}

const CHUNK: usize = 1 << 20;

fn main() -> anyhow::Result<()> {
    let device = streamexec::default_device()?;
    let [up, work, down] = [device.stream()?, device.stream()?, device.stream()?];
    let (input, mut output) =
        (device.pinned_from(&vec![1.0f32; CHUNK])?, device.alloc_pinned(CHUNK)?);
    let x = work.zeros(CHUNK)?;
    let mut pipeline = || {
        for _ in 0..6 {
            let mut y = up.alloc::<f32>(CHUNK)?;
            up.copy(&mut y, &input)?;
            // SAFETY: each of the first n threads reads and writes its own element of y.
            unsafe { kernels::saxpy(&work, Grid::covering(CHUNK), &mut y, &x, 2.0, CHUNK as u32)? };
            down.copy(&mut output, &y)?;
        }
        down.synchronize()
    };

    let timeline = Arc::new(Timeline::new());
    let registration = streamexec::trace::listen(timeline.clone());
    // The first pass fills the allocator's cache.
    pipeline().and_then(|()| pipeline())?;
    drop(registration);
    let json = timeline.to_json();
    println!("the timeline has {} bars of saxpy", json.matches(r#""name":"saxpy""#).count());
    Ok(std::env::args_os().nth(1).map_or(Ok(()), |file| std::fs::write(file, json))?)
}
