//! A scratch folder to run the command in.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use bytemuck::Pod;

/// Every folder starts with these, as `k.cu`.
pub const KERNELS: &str = r#"
extern "C" __global__ void saxpy(float* y, const float* x, float a, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
__global__ void copy_bytes(unsigned char* to, const unsigned char* from, int n) {
    for (int i = threadIdx.x; i < n; i += blockDim.x) to[i] = from[i];
}
__global__ void count_up(int* a, int* b) { a[threadIdx.x] += 1; b[threadIdx.x] += a[threadIdx.x]; }
__global__ void poke(int* a, long long index) { a[0] = 9; a[index] = 9; }
__global__ void divide(int* a, int by) { a[0] = 100 / by; }
"#;

/// What the C library makes of a kernel's `\n`.
pub const LINE_END: &str = if cfg!(windows) { "\r\n" } else { "\n" };

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("k.cu", KERNELS);
        folder
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, name: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The header and the stored values of a version 1 `.npy` file.
    pub fn read_npy<T: Pod>(&self, name: impl AsRef<Path>) -> (String, Vec<T>) {
        let bytes = self.read(name);
        assert_eq!(&bytes[..8], b"\x93NUMPY\x01\x00");
        let (header, data) = bytes[10..].split_at(u16::from_le_bytes([bytes[8], bytes[9]]).into());
        let header = str::from_utf8(header).unwrap().trim_end();
        (header.into(), bytemuck::pod_collect_to_vec(data))
    }

    pub fn values<T: Pod>(&self, name: impl AsRef<Path>) -> Vec<T> {
        self.read_npy(name).1
    }

    pub fn read_png(&self, name: &str) -> (png::OutputInfo, Vec<u8>) {
        let file = std::io::Cursor::new(self.read(name));
        let mut reader = png::Decoder::new(file).read_info().unwrap();
        let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
        (reader.next_frame(&mut pixels).unwrap(), pixels)
    }

    pub fn snapshot(&self) -> BTreeMap<OsString, Option<Vec<u8>>> {
        let entries = fs::read_dir(self.0.path()).unwrap().map(Result::unwrap);
        entries.map(|entry| (entry.file_name(), fs::read(entry.path()).ok())).collect()
    }

    /// The command, with the words of `line` as its arguments.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(executable());
        command.args(line.split_whitespace());
        command
    }

    /// The same, under a limit that `ulimit` sets.
    #[cfg(unix)]
    pub fn limited(&self, limit: &str, line: &str) -> Command {
        let mut command = self.program("sh");
        command.arg("-c").arg(format!("ulimit {limit} && exec \"$@\"")).arg("sh");
        command.arg(executable()).args(line.split_whitespace());
        command
    }

    fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let device = env::var_os("STREAMEXEC_DEVICE").unwrap_or("host".into());
        command.current_dir(self.0.path()).env("STREAMEXEC_DEVICE", device);
        command
    }

    /// Runs a line that must succeed, and returns its messages.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        messages(&self.command(line).output().unwrap(), 0)
    }

    /// Runs a line that must fail with `status`, mention `cause`, and change nothing.
    #[track_caller]
    pub fn refuse(&self, line: &str, status: i32, cause: &str) -> String {
        self.refuse_command(&mut self.command(line), status, cause)
    }

    #[track_caller]
    pub fn refuse_command(&self, command: &mut Command, status: i32, cause: &str) -> String {
        let before = self.snapshot();
        let output = command.output().unwrap();
        let messages = messages(&output, status);
        assert!(messages.contains(cause), "no {cause:?} in:\n{messages}");
        assert!(self.snapshot() == before, "the folder changed:\n{messages}");
        messages
    }
}

fn executable() -> PathBuf {
    let path = env::var_os("STREAMEXEC_TEST_COMMAND");
    std::path::absolute(path.unwrap_or(env!("CARGO_BIN_EXE_streamexec").into())).unwrap()
}

/// Checks the exit status, and returns standard error.
#[track_caller]
pub fn messages(output: &Output, status: i32) -> String {
    let messages = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(status), "{}:\n{messages}", output.status);
    messages
}

pub fn header(descr: &str, fortran: &str, shape: &str) -> String {
    format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}")
}

pub fn npy<T: Pod>(header: &str, values: &[T]) -> Vec<u8> {
    let len = (header.len() as u16 + 1).to_le_bytes();
    [b"\x93NUMPY\x01\x00", &len[..], header.as_bytes(), b"\n", bytemuck::cast_slice(values)]
        .concat()
}

pub fn vector<T: Pod>(descr: &str, values: &[T]) -> Vec<u8> {
    npy(&header(descr, "False", &format!("({},)", values.len())), values)
}

pub fn picture(width: u32, height: u32, color: png::ColorType, pixels: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(color);
    encoder.write_header().unwrap().write_image_data(pixels).unwrap();
    bytes
}
