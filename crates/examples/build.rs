//! Compiles the kernel of `03_ahead_of_time`.

fn main() -> streamexec::Result<()> {
    // A shipped program adds its GPUs, as in `.target("sm_90")`, which needs their compilers here.
    streamexec::Embed::new("kernels/saxpy.cu").target("host").with_source().write("saxpy")
}
