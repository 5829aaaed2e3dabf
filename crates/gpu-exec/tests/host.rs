//! What takes two processes. The other rules are in the conformance suite.

#![allow(clippy::unwrap_used)]

use std::process::Command;

use gpu_core::{CompileOptions, Grid, Result};
use gpu_exec::{Executable, Recorder};

#[test]
fn fingerprint_is_the_same_in_another_process() -> Result<()> {
    const CHILD: &str = "GPU_EXEC_TEST_CHILD";
    let (device, is_child) = (gpu_host::new_device()?, std::env::var_os(CHILD).is_some());
    let source = "__global__ void k(int* y, const int* x) { *y = *x; }";
    let kernel =
        device.compile_with(source, &CompileOptions::new().skip_cache(true))?.kernel("k")?;
    // The child has other addresses, and its recorder another number.
    let _shift =
        is_child.then(|| (Recorder::new(&device), device.stream().unwrap().alloc::<u8>(1)));
    let (weights, mut recorder) = (device.stream()?.upload(&[1])?, Recorder::new(&device));
    let y = recorder.array::<i32>([1]);
    // SAFETY: one thread reads one element and writes one.
    unsafe { recorder.launch(&kernel, Grid::new(1, 1), (y.write(), &weights)) }?;
    let own = format!("is {}", recorder.finish((), y, &[])?.fingerprint());
    println!("{own}");
    if !is_child {
        let mut child = Command::new(std::env::current_exe().unwrap());
        let said =
            child.args(["fingerprint", "--nocapture"]).env(CHILD, "1").output().unwrap().stdout;
        assert!(String::from_utf8(said).unwrap().contains(&own));
    }
    Ok(())
}
