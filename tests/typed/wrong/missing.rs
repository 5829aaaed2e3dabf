use streamexec::{Buffer, Grid, Result, Stream};

mod kernels {
    streamexec::bindings!("typed");
}

unsafe fn launch(stream: &Stream, mut y: Buffer<f32>, x: Buffer<f32>) -> Result<()> {
    unsafe { kernels::saxpy(stream, Grid::new(1, 2), &mut y, &x, 3.0) }
}

fn main() {}
