//! Writes the kernels' Rust functions, once for each element type.

use streamexec::{CompileOptions, Embed};

fn main() -> streamexec::Result<()> {
    // The program compiles the kernels again with its model's sizes, which change no type.
    let sizes = ["HIDDEN", "HEADS", "WORDS", "POSITIONS", "ROW_LANES", "KEY_LANES"];
    let options = sizes.into_iter().zip(["384", "12", "2", "2", "1", "1"]);
    let options = options.fold(CompileOptions::new(), |all, (name, size)| all.define(name, size));
    for (name, is_half) in [("single", "0"), ("half", "1")] {
        let options = options.clone().define("TENSOR_CORES", is_half).define("BINDINGS", "1");
        Embed::new("src/kernels.cu").options(options).bindings(name)?;
    }
    Ok(())
}
