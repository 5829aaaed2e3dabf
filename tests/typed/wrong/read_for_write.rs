use streamexec::{Buffer, Grid, Result, Stream};

mod kernels {
    streamexec::bindings!("typed");
}

unsafe fn launch(stream: &Stream, y: Buffer<f32>, x: Buffer<f32>) -> Result<()> {
    unsafe { kernels::saxpy(stream, Grid::new(1, 2), &y, &x, 3.0, 2) }
}

fn main() {}
