//! Living beside other users of the driver, and surviving a trap.

use std::process::Command;
use std::ptr::null_mut;
use std::sync::mpsc;
use std::time::Duration;

use cuda_driver_sys::driver::{self, CUcontext, CUresult, Driver};
use gpu_core::backend::RawDevice;
use gpu_core::{ErrorKind, Grid};
use gpu_cuda::CudaDevice;
use gpu_dylib::{Environment, Library};

use crate::{kernel, stream};

const ALONE: &str = "GPU_CUDA_TEST_ALONE";
const SUCCESS: CUresult = CUresult::CUDA_SUCCESS;

/// The driver, as another library in the process would reach it.
fn neighbour() -> Driver {
    let search = driver::search(&Environment::current());
    // SAFETY: it is the driver that the backend has loaded.
    search.find(|file| unsafe { Driver::from_library(Library::open(file)?) }).unwrap()
}

/// Runs a test in a process of its own, in which [`ALONE`] is set.
fn run_alone(name: &str) {
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.args(["--ignored", "--exact", name]).env(ALONE, "1").output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && text.contains(" 1 passed"), "{output:?}");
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
    if std::env::var_os(ALONE).is_none() {
        return run_alone("context::trap_is_a_lasting_fault_and_the_process_still_exits_cleanly");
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

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn another_librarys_global_capture_survives_our_calls_and_holds_what_it_retains() {
    // Other tests' waits for the whole device would invalidate the capture.
    if std::env::var_os(ALONE).is_none() {
        return run_alone(
            "context::another_librarys_global_capture_survives_our_calls_and_holds_what_it_retains",
        );
    }
    let (ours, theirs, driver) = (stream(), stream(), neighbour());
    let (device, raw) = (ours.device(), theirs.as_raw().unwrap());
    let ((retained, is_dropped), mut graph) = (mpsc::channel::<()>(), null_mut());
    let global = driver::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL;
    // SAFETY: the stream is live throughout, and dropping a sender calls no driver.
    let capture = |backend: &dyn RawDevice| unsafe {
        let shared = backend.shared_streams().unwrap();
        assert_eq!(driver.cuStreamBeginCapture_v2().unwrap()(raw.as_ptr(), global), SUCCESS);
        assert!(shared.is_capturing(raw)?);
        shared.retain_in_capture(raw, Box::new(retained));

        let (memory, pinned) = (backend.alloc(256)?, backend.alloc_pinned(256)?);
        backend.free(memory, 256).and(backend.free_pinned(pinned, 256))?;
        assert_eq!(ours.download(ours.zeros::<u8>(64 << 20)?.slice(..1)?)?, [0]);
        assert!(ours.is_idle()? && ours.record()?.synchronize().is_ok());

        assert_eq!(driver.cuStreamEndCapture().unwrap()(raw.as_ptr(), &mut graph), SUCCESS);
        assert!(!shared.is_capturing(raw)?);
        assert_eq!(is_dropped.try_recv(), Err(mpsc::TryRecvError::Empty));
        assert_eq!(driver.cuGraphDestroy().unwrap()(graph), SUCCESS);
        Ok(())
    };
    device.with_current(capture).unwrap();
    let outcome = is_dropped.recv_timeout(Duration::from_secs(20));
    assert_eq!(outcome, Err(mpsc::RecvTimeoutError::Disconnected));
}
