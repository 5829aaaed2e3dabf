//! The kernel language: one CUDA C++ source means the same on every backend.

use gpu_core::{Device, Grid, Result};

// `Shared name` runs beside other cases, and `Isolated name` in a process of its own. A case in a
// submodule is listed as `Shared file::name`, and is `pub(super)`.
cases! {
    __language_cases;
    Shared kernel_writes_its_argument,
}

fn kernel_writes_its_argument(device: &Device) -> Result<()> {
    let kernel = device.compile("__global__ void set(int* x) { *x = 7; }")?.kernel("set")?;
    let stream = device.stream()?;
    let mut x = stream.zeros::<i32>(1)?;
    // SAFETY: every thread writes the same value to the one element of x.
    unsafe { stream.launch(&kernel, Grid::covering(1), (&mut x,))? };
    assert_eq!(stream.download(&x)?, [7]);
    Ok(())
}
