//! Tests that take all of a GPU's memory or fork the process, and so run apart from the others.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

use std::sync::Mutex;

use gpu_core::{Backend, ErrorKind};
use gpu_cuda::CudaBackend;

static TURN: Mutex<()> = Mutex::new(());

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn memory_that_was_exhausted_serves_one_large_buffer_at_once() {
    const PIECE: usize = 256 << 20;
    let (_turn, device) = (TURN.lock(), CudaBackend::new().open(0).unwrap());
    let (stream, other, mut pieces) =
        (device.stream().unwrap(), device.stream().unwrap(), Vec::new());
    let error = loop {
        match stream.zeros::<u8>(PIECE) {
            Ok(piece) => pieces.push(piece),
            Err(error) => break error,
        }
    };
    assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
    assert!(device.memory_info().unwrap().free < 2 * PIECE as u64);

    let len = (pieces.len() - 1) * PIECE;
    pieces.into_iter().for_each(|mut piece| other.fill(&mut piece, 1).unwrap());
    let mut whole = stream.alloc::<u8>(len).unwrap();
    stream.fill(&mut whole, 7).unwrap();
    assert_eq!(stream.download(whole.slice(len - 2..).unwrap()).unwrap(), [7; 2]);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn forked_child_is_refused_and_the_parent_goes_on() {
    let (_turn, device) = (TURN.lock(), CudaBackend::new().open(0).unwrap());
    let stream = device.stream().unwrap();
    let buffer = stream.upload(&[1u8, 2]).unwrap();
    // SAFETY: the C library keeps its allocator usable in the child, and the runtime takes no lock.
    let child = unsafe { libc::fork() };
    if child == 0 {
        let is_refused = stream.download(&buffer).is_err_and(|it| it.kind() == ErrorKind::Forked);
        drop((buffer, stream, device));
        // SAFETY: it runs the exit handlers, as a program's child would.
        unsafe { libc::exit(if is_refused { 42 } else { 1 }) };
    }
    let mut status = 0;
    // SAFETY: it writes one integer.
    assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
    assert_eq!((libc::WIFEXITED(status), libc::WEXITSTATUS(status)), (true, 42));
    assert_eq!(stream.download(&buffer).unwrap(), [1, 2]);
}
