use gpu_core::Stream;
use gpu_exec::{Array, Executable, Recorded};

pub fn run(program: &Recorded, stream: &Stream, x: Array) {
    let _ = program.run(stream, (x, x));
}

fn main() {}
