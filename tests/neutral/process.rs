//! Fork and exit, each in a process of its own.

use std::cell::RefCell;
use std::path::Path;

use gpu_conformance::fails;
use gpu_core::ErrorKind::ShuttingDown;
use gpu_core::{Buffer, Event, Pinned, Stream, Timer};
use streamexec_tests::{Failure, Kernels, Machine, Rig, in_child};

use super::VENDOR;

/// One of every kind of handle.
#[cfg_attr(windows, allow(dead_code, reason = "only the test of a fork reads them all"))]
struct Handles {
    stream: Stream,
    kernels: Kernels,
    buffer: Buffer<u32>,
    pinned: Pinned<u32>,
    event: Event,
    _others: (Pinned<u32>, Timer, Buffer<u8>),
}

fn start(folder: &Path) -> (Rig, Handles) {
    let rig = Rig::new((VENDOR.install)(folder, Machine::default()));
    let make = || -> gpu_core::Result<Handles> {
        let device = rig.backend.open(0)?;
        let (stream, kernels) = (device.stream()?, Kernels::on(&device)?);
        let buffer = stream.upload(&[1, 2])?;
        let large = stream.upload(&vec![0; 3 << 20])?;
        let _others = (device.register(vec![0; 4])?, stream.timer()?, large);
        let (pinned, event) = (stream.download_pinned(&buffer)?, stream.record()?);
        Ok(Handles { stream, kernels, buffer, pinned, event, _others })
    };
    let handles = make().unwrap();
    (rig, handles)
}

thread_local! {
    static KEPT: RefCell<Option<Handles>> = const { RefCell::new(None) };
}

#[test]
fn handles_in_thread_locals_go_quietly_when_the_driver_has_shut_down() {
    in_child(
        |_, _| (),
        |folder| {
            let (rig, handles) = start(folder);
            let stream = handles.stream.clone();
            KEPT.set(Some(handles));
            rig.driver.fail(Failure::with(VENDOR.shut_down).times(u32::MAX));
            fails(stream.synchronize(), ShuttingDown, &[]);
        },
    );
}

#[test]
fn exit_does_not_wait_for_work_that_never_ends() {
    in_child(
        |_, _| (),
        |folder| {
            let (_rig, mut handles) = start(folder);
            handles.kernels.stall(&handles.stream, 1).unwrap();
            handles.stream.fill(&mut handles.buffer, 1).unwrap();
        },
    );
}

#[cfg(unix)]
#[test]
fn forked_child_is_refused_and_calls_no_driver_and_the_parent_goes_on() {
    in_child(
        |_, _| (),
        |folder| {
            let (rig, mut handles) = start(folder);
            // SAFETY: the C library keeps its allocator usable in the child, and that the runtime
            // takes no lock there is what is being tested.
            let child = unsafe { libc::fork() };
            if child == 0 {
                let Handles { stream, kernels, buffer, pinned, event, .. } = &mut handles;
                for result in [
                    stream.synchronize(),
                    stream.fill(&mut *buffer, 1),
                    stream.upload(&[1u8]).map(drop),
                    stream.download(&*buffer).map(drop),
                    stream.callback(|| ()),
                    kernels.trap(stream),
                    pinned.read().map(drop),
                    event.synchronize(),
                    stream.device().stream().map(drop),
                    stream.device().trim(),
                    rig.backend.open(0).map(drop),
                ] {
                    fails(result, gpu_core::ErrorKind::Forked, &["fork"]);
                }
                drop((handles, rig));
                // SAFETY: it runs the exit handlers, as a program's child would. The stand-in
                // makes the status 97 if it is called.
                unsafe { libc::exit(42) };
            }
            let mut status = 0;
            // SAFETY: it writes one integer.
            assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
            assert_eq!((libc::WIFEXITED(status), libc::WEXITSTATUS(status)), (true, 42));
            assert_eq!(handles.stream.download(&handles.buffer).unwrap(), [1, 2]);
            drop(handles);
            rig.driver.assert_clean();
        },
    );
}
