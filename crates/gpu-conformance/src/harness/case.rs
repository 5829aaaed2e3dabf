//! One case, and the devices that it runs on.

use std::sync::OnceLock;

use gpu_core::{Device, Result};

use super::process::in_own_process;
use crate::fixture::keep_modules_of;

/// A promise about a backend. It panics or returns an error where the promise is broken.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Case {
    /// Runs beside others, on the same device.
    Shared(fn(&Device) -> Result<()>),
    /// Needs a device that nothing else uses, before or after, and so gets a process of its own.
    Isolated(fn(&Device) -> Result<()>),
    /// Runs on two devices.
    Pair(fn(&Device, &Device) -> Result<()>),
}

type Open = fn() -> Result<Device>;

/// The devices of one use of [`suite!`].
#[derive(Debug)]
pub struct Suite {
    open: [Option<Open>; 2],
    devices: [OnceLock<Result<Device>>; 2],
}

impl Suite {
    /// Opens nothing yet.
    pub const fn new(device: Open, second: Option<Open>) -> Self {
        Self { open: [Some(device), second], devices: [OnceLock::new(), OnceLock::new()] }
    }

    /// Runs a case as the test at `path`, which starts with the crate's name.
    pub fn run(&self, case: Case, path: &str) {
        match case {
            Case::Shared(case) => case(self.device(0)).unwrap(),
            Case::Isolated(case) => in_own_process(path, || case(self.device(0)).unwrap()),
            Case::Pair(case) => {
                assert_ne!(self.device(0), self.device(1), "`second_device` must be another one");
                case(self.device(0), self.device(1)).unwrap();
            }
        }
    }

    fn device(&self, index: usize) -> &Device {
        let open = self.open[index].expect("the suite was given no `second_device`");
        let device = self.devices[index].get_or_init(|| open().inspect(keep_modules_of));
        device.as_ref().expect("the device does not open")
    }
}
