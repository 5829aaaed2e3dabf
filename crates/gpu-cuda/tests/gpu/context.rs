//! Living beside other users of the driver, and surviving a trap.

use std::process::Command;
use std::ptr::null_mut;
use std::sync::mpsc;
use std::time::Duration;

use cuda_driver_sys::driver::{self, CUcontext, CUresult, Driver};
use gpu_core::{ErrorKind, Grid};
use gpu_cuda::CudaDevice;
use gpu_dylib::{Environment, Library};

use crate::{kernel, stream};

const SUCCESS: CUresult = CUresult::CUDA_SUCCESS;

/// The driver, as another library in the process would reach it.
fn neighbour() -> Driver {
    let search = driver::search(&Environment::current());
    // SAFETY: it is the driver that the backend has loaded.
    search.find(|file| unsafe { Driver::from_library(Library::open(file)?) }).unwrap()
}

fn current(driver: &Driver) -> CUcontext {
    let mut context = null_mut();
    // SAFETY: it writes one handle.
    assert_eq!(unsafe { (driver.cuCtxGetCurrent)(&mut context) }, SUCCESS);
    context
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn another_librarys_context_stays_current() {
    let (stream, driver, mut theirs) = (stream(), neighbour(), null_mut());
    // SAFETY: it writes one handle.
    assert_eq!(unsafe { driver.cuCtxCreate_v2().unwrap()(&mut theirs, 0, 0) }, SUCCESS);

    let set = kernel(&stream, "__global__ void set(int* x) { *x = 7; }", "set");
    let mut x = stream.zeros::<i32>(1).unwrap();
    // SAFETY: the kernel writes the one element.
    unsafe { stream.launch(&set, Grid::new(1, 1), (&mut x,)) }.unwrap();
    assert_eq!(stream.download(&x).unwrap(), [7]);
    drop((set, x, stream));

    assert_eq!(current(&driver), theirs);
    // SAFETY: nothing was made in the context.
    assert_eq!(unsafe { driver.cuCtxDestroy_v2().unwrap()(theirs) }, SUCCESS);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn buffers_are_in_the_primary_context_that_other_libraries_use() {
    let (stream, driver) = (stream(), neighbour());
    let x = stream.upload(&[42u32]).unwrap();
    stream.synchronize().unwrap();
    let (mut primary, mut value) = (null_mut(), 0u32);
    // SAFETY: the copy reads the live buffer, and the context is released as it was retained.
    unsafe {
        assert_eq!((driver.cuDevicePrimaryCtxRetain)(&mut primary, 0), SUCCESS);
        assert_eq!((driver.cuCtxSetCurrent)(primary), SUCCESS);
        let copy = driver.cuMemcpyDtoH_v2().unwrap();
        assert_eq!(copy((&raw mut value).cast(), x.address().0, 4), SUCCESS);
        assert_eq!((driver.cuDevicePrimaryCtxRelease_v2)(0), SUCCESS);
    }
    assert_eq!(value, 42);
    let ours = stream.device().with_backend(|gpu: &CudaDevice| Ok(gpu.raw_context()));
    assert_eq!(ours.unwrap(), primary.cast());
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn trap_is_a_lasting_fault_and_the_process_still_exits_cleanly() {
    const CHILD: &str = "GPU_CUDA_TEST_TRAP";
    if std::env::var_os(CHILD).is_none() {
        let name = "context::trap_is_a_lasting_fault_and_the_process_still_exits_cleanly";
        let mut child = Command::new(std::env::current_exe().unwrap());
        let output = child.args(["--ignored", "--exact", name]).env(CHILD, "1").output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        return assert!(output.status.success() && text.contains(" 1 passed"), "{output:?}");
    }

    let stream = stream();
    let source = "__global__ void trap(volatile int* go) { while (!*go) {} __trap(); }";
    let trap = kernel(&stream, source, "trap");
    let mut go = stream.device().pinned_from(&[0i32]).unwrap();
    let flag = go.write().unwrap().as_mut_ptr();
    let (held, released) = mpsc::channel::<()>();
    // SAFETY: the kernel only reads the flag, which `go` keeps allocated.
    unsafe { stream.launch(&trap, Grid::new(1, 1), (go.address(),)) }.unwrap();
    let queued = stream.callback(move || drop(held));
    // SAFETY: the flag is live, and no reference to it is.
    unsafe { flag.write_volatile(1) };
    queued.unwrap();

    let first = stream.synchronize().unwrap_err();
    assert_eq!(first.kind(), ErrorKind::DeviceFault, "{first}");
    assert_eq!(stream.zeros::<u8>(1).unwrap_err().to_string(), first.to_string());
    // The callback behind the trap is not stranded.
    let outcome = released.recv_timeout(Duration::from_secs(60));
    assert_eq!(outcome, Err(mpsc::RecvTimeoutError::Disconnected));
}
