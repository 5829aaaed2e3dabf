//! The backend, and its one shared device.

use std::sync::LazyLock;

use gpu_core::backend::OpenDevices;
use gpu_core::{Backend, CompileOptions, Device, DeviceInfo, Error, ErrorKind, Image, Result};

use crate::compile::{Compiler, compile};
use crate::image::Target;
use crate::{HostDevice, HostOptions, NAME, info};

static OPEN: LazyLock<OpenDevices> = LazyLock::new(OpenDevices::default);

/// The CPU as a backend. It has one device, `host:0`, which the whole process shares.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct HostBackend;

impl HostBackend {
    /// Makes the backend. The compiler is looked for when it is first needed.
    pub const fn new() -> Self {
        Self
    }
}

/// Makes an independent device with the default [`HostOptions`].
pub fn new_device() -> Result<Device> {
    HostOptions::new().open()
}

impl Backend for HostBackend {
    fn name(&self) -> &str {
        NAME
    }

    fn device_count(&self) -> Result<usize> {
        Ok(1)
    }

    fn device_info(&self, ordinal: usize) -> Result<DeviceInfo> {
        check_ordinal(ordinal)?;
        Ok(info::describe(ordinal, &HostOptions::new()))
    }

    fn open(&self, ordinal: usize) -> Result<Device> {
        check_ordinal(ordinal)?;
        OPEN.get_or_open(ordinal, || HostDevice::new(ordinal, &HostOptions::new()))
    }

    fn compile(&self, source: &str, target: &str, options: &CompileOptions) -> Result<Image> {
        compile(None, source, Target::parse(target)?, options, false)
    }

    fn components(&self) -> Vec<(String, Result<String>)> {
        vec![("compiler".into(), Compiler::find(None).map(|compiler| compiler.to_string()))]
    }
}

fn check_ordinal(ordinal: usize) -> Result<()> {
    match ordinal {
        0 => Ok(()),
        _ => Err(Error::new(
            ErrorKind::NoDevice,
            format!("there is no device {NAME}:{ordinal}: the CPU is {NAME}:0"),
        )),
    }
}
