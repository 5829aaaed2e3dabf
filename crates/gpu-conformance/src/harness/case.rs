//! One case, and what it needs in order to run.

use gpu_core::{Device, Result};

use super::in_own_process;

/// Opens the device under test.
pub type Open = fn() -> Result<Device>;

/// A promise about a backend.
#[derive(Clone, Copy, Debug)]
pub enum Case {
    /// Runs beside others, on the same device.
    Shared(fn(&Device) -> Result<()>),
    /// Runs in a process of its own, so nothing else touches the device's allocator or its state.
    Isolated(fn(&Device) -> Result<()>),
    /// Runs on two devices.
    Pair(fn(&Device, &Device) -> Result<()>),
}

impl Case {
    /// Runs the case as the test at `path`, which starts with the crate's name.
    pub fn run(self, path: &str, device: Open, second: Option<Open>) {
        let open = |open: Open| open().expect("the device does not open");
        match self {
            Self::Shared(case) => case(&open(device)).unwrap(),
            Self::Isolated(case) => in_own_process(path, || case(&open(device)).unwrap()),
            Self::Pair(case) => {
                let second = second.expect("the suite was given no `second_device`");
                let (first, second) = (open(device), open(second));
                assert_ne!(first, second, "`second_device` is the same as `device`");
                case(&first, &second).unwrap();
            }
        }
    }
}
