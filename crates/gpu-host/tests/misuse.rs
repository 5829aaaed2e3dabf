//! Code that fails a device or panics at the worst moment, and memory that stays valid all the same.

#![allow(clippy::unwrap_used)]

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{fmt, panic, thread};

use gpu_core::backend::{RawDevice, RawStream};
use gpu_core::graph::Call;
use gpu_core::{Device, DevicePtr, Error, ErrorKind, Result, View};
use gpu_host::new_device;

/// Memory that tells, as it is released, whether the slow work on it had ended.
struct Watched {
    has_ended: Arc<AtomicBool>,
    verdict: mpsc::Receiver<bool>,
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// Memory of no length, whose release calls `released`.
fn kept(device: &Device, released: impl FnMut() + Send + 'static) -> Result<View<u8>> {
    // SAFETY: there are no elements.
    unsafe { device.adopt_memory(DevicePtr::NULL, 0, OnDrop(released)) }
}

impl Watched {
    fn on(device: &Device) -> Result<(Self, View<u8>)> {
        let (has_ended, (tell, verdict)) = (Arc::<AtomicBool>::default(), mpsc::channel());
        let seen = Arc::clone(&has_ended);
        let memory = kept(device, move || _ = tell.send(seen.load(SeqCst)))?;
        Ok((Self { has_ended, verdict }, memory))
    }

    fn slow_work(&self) -> Slow {
        Slow(Arc::clone(&self.has_ended))
    }

    fn outlived_its_work(self) -> bool {
        self.verdict.recv_timeout(Duration::from_secs(60)).unwrap()
    }
}

#[derive(Clone)]
struct Slow(Arc<AtomicBool>);

impl Slow {
    fn run(self) {
        thread::sleep(Duration::from_millis(100));
        self.0.store(true, SeqCst);
    }

    /// # Safety
    /// The stream is a live one of the device.
    unsafe fn queue_on(self, device: &dyn RawDevice, stream: RawStream) -> Result<()> {
        // SAFETY: the stream is live.
        unsafe { device.callback(stream, Box::new(|_| self.run())) }
    }
}

fn panic_twice() {
    panic::panic_any(OnDrop(|| panic!("as the payload is dropped")));
}

impl Call for Slow {
    fn name(&self) -> &str {
        "slow"
    }

    unsafe fn queue(&self, device: &dyn RawDevice, stream: RawStream, _: &[u64]) -> Result<()> {
        // SAFETY: the stream is live.
        unsafe { self.clone().queue_on(device, stream) }.map(|()| panic_twice())
    }
}

impl fmt::Debug for Slow {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        panic!("as it is named")
    }
}

#[test]
fn foreign_work_keeps_its_memory_when_the_device_is_failed_meanwhile() -> Result<()> {
    let device = new_device()?;
    let (stream, (watched, memory)) = (device.stream()?, Watched::on(&device)?);
    // SAFETY: the work touches no memory.
    let outcome = unsafe {
        stream.foreign((memory.write(),), |raw, on| {
            stream.record()?;
            watched.slow_work().queue_on(raw, on)?;
            device.fail(Error::new(ErrorKind::Other, "a rank is lost"));
            Ok(())
        })
    };
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::DeviceFault);
    drop(memory);
    assert!(watched.outlived_its_work());
    Ok(())
}

#[test]
fn claim_keeps_memory_though_the_device_was_failed_before() -> Result<()> {
    let device = new_device()?;
    let (stream, (watched, memory)) = (device.stream()?, Watched::on(&device)?);
    stream.claim((&memory,))?;
    stream.record()?;
    let work = watched.slow_work();
    // SAFETY: the stream is live, and the work touches no memory.
    device.with_current(|raw| unsafe { work.queue_on(raw, stream.as_raw()?) })?;
    device.fail(Error::new(ErrorKind::Other, "a rank is lost"));
    assert!(stream.claim((&memory,)).is_err());
    drop(memory);
    assert!(watched.outlived_its_work());
    Ok(())
}

#[test]
fn call_keeps_its_memory_however_it_panics() -> Result<()> {
    let device = new_device()?;
    let (stream, (watched, memory)) = (device.stream()?, Watched::on(&device)?);
    // SAFETY: the work touches no memory.
    let outcome = unsafe { stream.call(watched.slow_work(), (memory.write(),)) };
    assert!(outcome.unwrap_err().message().contains("panicked"));
    drop(memory);
    assert!(watched.outlived_its_work());
    Ok(())
}

#[test]
fn keeper_that_panics_releases_no_other_memory_early() -> Result<()> {
    let device = new_device()?;
    let (stream, (watched, memory)) = (device.stream()?, Watched::on(&device)?);
    let (faulty, work) = (kept(&device, panic_twice)?, watched.slow_work());
    // Both wait to be released, and the faulty one's turn comes first.
    stream.callback(|| thread::sleep(Duration::from_millis(50)))?;
    stream.claim((faulty.write(),))?;
    stream.callback(|| work.run())?;
    stream.claim((memory.write(),))?;
    drop((faulty, memory));
    assert!(watched.outlived_its_work());
    Ok(())
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "kernels do not run on macOS")]
fn two_names_for_one_variable_give_no_views_that_are_not_ordered() -> Result<()> {
    let source = r#"extern "C" {
        __device__ int first[4] = {1};
        extern __device__ int second[4] __attribute__((alias("first")));
    }"#;
    let module = new_device()?.compile(source)?;
    module.global::<i32>("first")?;
    // A DLL does not list an alias as a variable.
    let kind = if cfg!(windows) { ErrorKind::NotFound } else { ErrorKind::Unsupported };
    gpu_conformance::fails(module.global::<i32>("second"), kind, &["second"]);
    module.global::<i32>("first").map(drop)
}
