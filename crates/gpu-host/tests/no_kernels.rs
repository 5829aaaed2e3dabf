//! What the backend does on a system where it runs no kernels.

#![cfg(target_os = "macos")]

use gpu_conformance::fails;
use gpu_core::ErrorKind::Unsupported;
use gpu_core::Result;

#[test]
fn compiling_is_refused_with_the_system_and_what_works_there() -> Result<()> {
    let outcome = gpu_host::new_device()?.compile("__global__ void k() {}");
    fails(outcome, Unsupported, &["macOS", "container", "Buffers"]);
    Ok(())
}

#[test]
fn buffers_are_copied() -> Result<()> {
    let stream = gpu_host::new_device()?.stream()?;
    let (from, mut to) = (stream.upload(&[1, 2, 3])?, stream.zeros::<i32>(3)?);
    stream.copy(&mut to, &from)?;
    assert_eq!(stream.download(&to)?, [1, 2, 3]);
    Ok(())
}
