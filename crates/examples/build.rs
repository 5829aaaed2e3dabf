//! Compiles the examples' kernels, and writes a Rust function for each.

use streamexec::Embed;

fn main() -> streamexec::Result<()> {
    // A shipped program adds its GPUs, as in `.target("sm_90")`, which needs their compilers here.
    Embed::new("kernels/saxpy.cu").target_if_available("host").with_source().bindings("saxpy")?;
    Embed::new("kernels/gradients.cu").with_source().bindings("gradients")?;
    Embed::new("kernels/heat.cu").with_source().bindings("heat")
}
