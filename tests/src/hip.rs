//! Installs the stand-ins for AMD's libraries. Each copy has its own state.

use std::path::{Path, PathBuf};

use crate::install::{built, install};

/// `hipErrorOutOfMemory`.
pub const OUT_OF_MEMORY: i32 = 2;
/// `hipErrorDeinitialized`.
pub const DEINITIALIZED: i32 = 4;
/// `hipErrorInsufficientDriver`.
pub const INSUFFICIENT_DRIVER: i32 = 35;
/// `hipErrorLaunchFailure`, which the `trap` kernel causes.
pub const LAUNCH_FAILURE: i32 = 719;
/// `hipErrorUnknown`.
pub const UNKNOWN: i32 = 999;

/// One device of a stand-in runtime.
#[derive(Clone, Copy, Debug)]
pub struct Gpu {
    /// Its processor and features.
    pub target: &'static str,
    /// The lanes in a wave.
    pub width: u32,
}

impl Default for Gpu {
    fn default() -> Self {
        Self { target: "gfx942:sramecc+:xnack-", width: 64 }
    }
}

/// What a stand-in runtime pretends to be.
#[derive(Clone, Debug)]
pub struct Runtime {
    /// The release that it reports. One before 6 lacks the `R0600` symbols.
    pub version: (u32, u32),
    /// Whether it leaves out every routine that a backend can do without.
    pub core_only: bool,
    /// Its devices.
    pub devices: Vec<Gpu>,
    /// Bytes of memory on each.
    pub memory: u64,
    /// Whether the devices have virtual memory.
    pub virtual_memory: bool,
    /// What `hipInit` answers.
    pub init: i32,
    /// Whether it complains of a query or a wait for an event whose stream is destroyed.
    pub checks_event_streams: bool,
    /// Whether callbacks behind a fault are called, with success, or never.
    pub calls_back_after_fault: bool,
}

impl Default for Runtime {
    fn default() -> Self {
        let devices = vec![Gpu::default()];
        Self {
            version: (7, 2),
            core_only: false,
            devices,
            memory: 80 << 30,
            virtual_memory: true,
            init: 0,
            checks_event_streams: true,
            calls_back_after_fault: true,
        }
    }
}

impl Runtime {
    /// Writes the library into `folder` under its usual name, and gives its path.
    pub fn install(&self, folder: &Path) -> PathBuf {
        let Self { version: (major, minor), devices, memory, init, .. } = self;
        let library = match major {
            ..6 => built!("hip-5.so"),
            _ if self.core_only => built!("hip-core.so"),
            _ => built!("hip-6.so"),
        };
        let (version, count) = (major * 10_000_000 + minor * 100_000 + 43_483, devices.len());
        let mut settings =
            format!("version {version}\ndevices {count}\nmemory {memory}\ninit {init}\n");
        settings += &format!("checks_event_streams {}\n", u8::from(self.checks_event_streams));
        settings += &format!("calls_back_after_fault {}\n", u8::from(self.calls_back_after_fault));
        settings += &format!("virtual_memory {}\n", u8::from(self.virtual_memory));
        for (index, Gpu { target, width }) in devices.iter().enumerate() {
            settings += &format!("target{index} {target}\nwidth{index} {width}\n");
        }
        install(folder, &format!("libamdhip64.so.{major}"), library, &settings)
    }

    /// Writes this release's hipRTC and comgr into `folder`, and gives hipRTC's path.
    pub fn install_hiprtc(&self, folder: &Path) -> PathBuf {
        let comgr = if self.version < (6, 4) { 2 } else { 3 };
        install(folder, &format!("libamd_comgr.so.{comgr}"), built!("hiprtc.so"), "");
        install(folder, &format!("libhiprtc.so.{}", self.version.0), built!("hiprtc.so"), "")
    }
}
