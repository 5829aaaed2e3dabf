//! Installs the stand-ins for NVIDIA's libraries. Each copy has its own state.

use std::fs;
use std::path::{Path, PathBuf};

use crate::install::{built, install, native};

/// `CUDA_ERROR_OUT_OF_MEMORY`.
pub const OUT_OF_MEMORY: i32 = 2;
/// `CUDA_ERROR_DEINITIALIZED`.
pub const DEINITIALIZED: i32 = 4;
/// `CUDA_ERROR_STUB_LIBRARY`.
pub const STUB_LIBRARY: i32 = 34;
/// `CUDA_ERROR_LAUNCH_FAILED`, which the `trap` kernel causes.
pub const LAUNCH_FAILED: i32 = 719;
/// `CUDA_ERROR_SYSTEM_DRIVER_MISMATCH`.
pub const DRIVER_MISMATCH: i32 = 803;
/// `CUDA_ERROR_UNKNOWN`.
pub const UNKNOWN: i32 = 999;

/// What a stand-in driver pretends to be.
#[derive(Clone, Copy, Debug)]
pub struct Driver {
    /// The version that it reports, which decides the routines that it exports.
    pub version: (u32, u32),
    /// Whether it leaves out every routine that a backend can do without.
    pub core_only: bool,
    /// How many devices it has.
    pub devices: u32,
    /// Their compute capability, such as 90.
    pub capability: u32,
    /// Bytes of memory on each.
    pub memory: u64,
    /// Whether the devices have virtual memory, in pages of 2 MiB.
    pub virtual_memory: bool,
    /// What `cuInit` answers.
    pub init: i32,
    /// What every call answers, unless it is 0.
    pub answer: i32,
}

impl Default for Driver {
    fn default() -> Self {
        let (version, memory) = ((12, 4), 80 << 30);
        Self {
            version,
            core_only: false,
            devices: 1,
            capability: 90,
            memory,
            virtual_memory: true,
            init: 0,
            answer: 0,
        }
    }
}

impl Driver {
    /// Writes `libcuda.so.1` into `folder`, and gives its path.
    pub fn install(&self, folder: &Path) -> PathBuf {
        let library = match self.version {
            _ if self.core_only => built!("cuda-core.so"),
            (13.., _) => built!("cuda-13.0.so"),
            (12, 4..) => built!("cuda-12.4.so"),
            _ => built!("cuda-11.8.so"),
        };
        let Self { version, devices, capability, memory, init, answer, .. } = *self;
        let settings = format!(
            "version {}\ndevices {devices}\ncapability {capability}\nmemory {memory}\n\
             init {init}\nanswer {answer}\nvirtual_memory {}\n",
            number(version),
            u8::from(self.virtual_memory),
        );
        install(folder, "libcuda.so.1", library, &settings)
    }
}

/// What a stand-in NVRTC pretends to be.
#[derive(Clone, Copy, Debug)]
pub struct Nvrtc {
    /// The version that it reports: 11.8, 12.4, 12.9, 13.0, or the future 14.1.
    pub version: (u32, u32),
    /// The lowest and the highest architecture that it compiles for.
    pub architectures: (u32, u32),
    /// Whether its builtins library lies beside it. One that is loaded serves the whole process, so
    /// a test that goes without needs a process of its own.
    pub builtins: bool,
}

impl Default for Nvrtc {
    fn default() -> Self {
        Self { version: (12, 4), architectures: (52, 90), builtins: true }
    }
}

impl Nvrtc {
    /// Writes the library into `folder` under its usual name, and gives its path.
    pub fn install(&self, folder: &Path) -> PathBuf {
        let Self { version: (major, minor), architectures: (lowest, highest), .. } = *self;
        let (suffix, builtins) = match self.version {
            (11, 8) => ("11.2", built!("libnvrtc-builtins.so.11.8")),
            (12, 4) => ("12", built!("libnvrtc-builtins.so.12.4")),
            (12, 9) => ("12", built!("libnvrtc-builtins.so.12.9")),
            (13, 0) => ("13", built!("libnvrtc-builtins.so.13.0")),
            (14, 1) => ("14", built!("libnvrtc-builtins.so.14.1")),
            _ => panic!("no stand-in is built for NVRTC {major}.{minor}"),
        };
        let settings =
            format!("version {}\nlowest {lowest}\nhighest {highest}\n", number(self.version));
        let path = install(folder, &format!("libnvrtc.so.{suffix}"), built!("nvrtc.so"), &settings);
        if self.builtins {
            fs::write(
                folder.join(native(&format!("libnvrtc-builtins.so.{major}.{minor}"))),
                builtins,
            )
            .unwrap();
        }
        path
    }
}

fn number((major, minor): (u32, u32)) -> u32 {
    major * 1000 + minor * 10
}
