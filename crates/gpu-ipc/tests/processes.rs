//! Two processes share a buffer. The second is this program, started again as the test `peer`.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use gpu_core::{Backend, Buffer, Device, ErrorKind, Grid, Stream};
use gpu_ipc::{Handle, SharedEvent};

const LEN: usize = 1 << 20;

fn open(backend: &str) -> Device {
    match backend {
        "cuda" => gpu_cuda::CudaBackend::new().open(0).unwrap(),
        _ => gpu_host::new_device().unwrap(),
    }
}

/// Appends a digit to every element, late enough that an unordered reader would miss it.
fn append(stream: &Stream, buffer: &mut Buffer<u32>, digit: u32) {
    let source = "__global__ void append(unsigned* x, unsigned digit) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        x[i] = x[i] * 10 + digit;
    }";
    let kernel = stream.device().compile(source).unwrap().kernel("append").unwrap();
    stream.callback(|| std::thread::sleep(Duration::from_millis(50))).unwrap();
    // SAFETY: there is one thread for each element.
    unsafe { stream.launch(&kernel, Grid::new(LEN / 256, 256), (buffer, digit)) }.unwrap();
    // Unloading the module would wait for the device.
    std::mem::forget(kernel);
}

struct Peer(Child, BufReader<ChildStdout>);

impl Peer {
    /// Starts a process that creates a buffer of zeros and an event, and returns their handles.
    fn start(backend: &str) -> (Self, [Handle; 2]) {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["peer", "--exact", "--ignored", "--nocapture"]).env("IPC_PEER", backend);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut peer = Self(child, output);
        let handles = [(); 2].map(|()| peer.answer().parse().unwrap());
        (peer, handles)
    }

    fn answer(&mut self) -> String {
        let mut lines = (&mut self.1).lines().map(Result::unwrap);
        lines.find_map(|line| Some(line.split_once("answer ")?.1.to_owned())).unwrap()
    }

    fn ask(&mut self, request: &str) -> String {
        writeln!(self.0.stdin.as_ref().unwrap(), "{request}").unwrap();
        self.answer()
    }

    fn end(mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[test]
#[ignore = "it is the other tests' second process"]
fn peer() {
    let backend = std::env::var("IPC_PEER").expect("only the other tests start this one");
    let stream = open(&backend).stream().unwrap();
    let (mut buffer, memory) = gpu_ipc::alloc::<u32>(&stream, LEN).unwrap();
    let (event, signal) = SharedEvent::new(stream.device()).unwrap();
    stream.fill(&mut buffer, 0).unwrap();
    event.record(&stream).unwrap();
    println!("answer {memory}\nanswer {signal}");
    for request in std::io::stdin().lines() {
        event.wait(&stream).unwrap();
        let mut answer = 0;
        match request.unwrap().as_str() {
            "read" => answer = stream.download(&buffer).unwrap()[LEN - 1],
            "hang" => stream.callback(|| std::thread::sleep(Duration::MAX)).unwrap(),
            digit => append(&stream, &mut buffer, digit.parse().unwrap()),
        }
        event.record(&stream).unwrap();
        println!("answer {answer}");
    }
}

fn import(device: &Device, [memory, signal]: &[Handle; 2]) -> (Stream, Buffer<u32>, SharedEvent) {
    let stream = device.stream().unwrap();
    // SAFETY: both processes wait for the event before each use of the buffer, and record it after.
    unsafe {
        let (buffer, event) =
            (gpu_ipc::import(&stream, memory), SharedEvent::import(device, signal));
        (stream, buffer.unwrap(), event.unwrap())
    }
}

fn take_turns(backend: &str) {
    let (mut peer, handles) = Peer::start(backend);
    let (stream, mut buffer, event) = import(&open(backend), &handles);
    for digit in [1, 3, 5] {
        event.wait(&stream).unwrap();
        append(&stream, &mut buffer, digit);
        event.record(&stream).unwrap();
        peer.ask(&(digit + 1).to_string());
    }
    event.wait(&stream).unwrap();
    assert!(stream.download(&buffer).unwrap() == [123_456; LEN]);

    // The exporter goes on after the importer has left, and then the other way round.
    drop((buffer, event));
    stream.device().synchronize().unwrap();
    assert_eq!(peer.ask("read"), "123456");
    let (stream, mut buffer, event) = import(stream.device(), &handles);
    event.wait(&stream).and_then(|()| stream.synchronize()).unwrap();
    peer.end();
    append(&stream, &mut buffer, 7);
    event.record(&stream).unwrap();
    assert!(stream.download(&buffer).unwrap() == [1_234_567; LEN]);
    // SAFETY: nothing is imported.
    let stale = unsafe { gpu_ipc::import::<u32>(&stream, &handles[0]) };
    assert_eq!(stale.unwrap_err().kind(), ErrorKind::NotFound);
}

fn lose_a_recording(backend: &str) {
    let (mut peer, handles) = Peer::start(backend);
    let (stream, buffer, event) = import(&open(backend), &handles);
    peer.ask("hang");
    event.wait(&stream).unwrap();
    peer.end();
    let error = stream.download(&buffer).unwrap_err();
    assert!(error.message().contains("shared event is lost"), "{error}");
}

#[test]
fn each_process_sees_the_others_writes_in_order_and_either_may_leave_first() {
    take_turns("host");
}

#[test]
fn wait_for_a_process_that_has_died_is_an_error_and_no_hang() {
    lose_a_recording("host");
}

/// One test, because its second half fails the GPU's device.
#[test]
#[ignore = "needs an NVIDIA GPU"]
fn both_hold_on_a_gpu() {
    take_turns("cuda");
    lose_a_recording("cuda");
}

#[test]
fn wrong_damaged_and_dropped_handles_are_errors() {
    let stream = open("host").stream().unwrap();
    let (buffer, memory) = gpu_ipc::alloc::<u8>(&stream, 6).unwrap();
    let (_event, signal) = SharedEvent::new(stream.device()).unwrap();
    // SAFETY: every import fails.
    let refusal = |text: &str| unsafe {
        text.parse().and_then(|handle| gpu_ipc::import::<u32>(&stream, &handle)).unwrap_err()
    };
    let text = memory.to_string();
    assert!(refusal(&format!(" {text}\r\n")).message().contains("6 bytes"));
    assert!(refusal(&signal.to_string()).message().contains("is for an event"));
    for at in 0..text.len() {
        let other = if text[at..].starts_with('0') { "1" } else { "0" };
        for damaged in [&text[..at], &[&text[..at], other, &text[at + 1..]].concat()] {
            assert!(refusal(damaged).message().contains("damaged"), "{damaged}");
        }
    }
    drop(buffer);
    stream.device().synchronize().unwrap();
    assert_eq!(refusal(&text).kind(), ErrorKind::NotFound);
    assert_eq!(gpu_ipc::alloc::<u8>(&stream, 0).unwrap_err().kind(), ErrorKind::InvalidArgument);
}
