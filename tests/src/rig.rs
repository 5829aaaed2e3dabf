//! A backend on a private copy of a stand-in driver, whichever vendor's it is.

use std::path::{Path, PathBuf};

use gpu_core::{Backend, Device, Result};

use crate::StandIn;

/// The devices that a stand-in driver pretends to have.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// How many there are.
    pub devices: u32,
    /// Bytes of memory on each.
    pub memory: u64,
    /// Whether they have virtual memory.
    pub virtual_memory: bool,
}

impl Default for Machine {
    fn default() -> Self {
        Self { devices: 1, memory: 80 << 30, virtual_memory: true }
    }
}

/// The path of a stand-in driver, and a backend that uses it.
pub type Installed = (PathBuf, Box<dyn Backend>);

/// What the tests in `neutral/` need to know of a vendor.
#[derive(Clone, Copy, Debug)]
pub struct Vendor {
    /// Writes the stand-ins into a folder.
    pub install: fn(&Path, Machine) -> Installed,
    /// The routines that read or change the thread's current device or its capture mode.
    pub binding: &'static [&'static str],
    /// The routine that gives back a reference to a device, if the vendor counts them.
    pub release_device: Option<&'static str>,
    /// The routine that allocates device memory.
    pub alloc: &'static str,
    /// The routine that frees device memory.
    pub free: &'static str,
    /// The routine that allocates pinned memory.
    pub alloc_pinned: &'static str,
    /// The routine that launches a kernel.
    pub launch: &'static str,
    /// The routine that makes an event.
    pub create_event: &'static str,
    /// The routine that records an event.
    pub record_event: &'static str,
    /// The routine that makes a stream wait for an event.
    pub wait_event: &'static str,
    /// The routine that waits for a stream.
    pub synchronize_stream: &'static str,
    /// The routine that waits for an event.
    pub synchronize_event: &'static str,
    /// The routine that asks whether an event has completed.
    pub query_event: &'static str,
    /// The routine that makes a stream with a priority.
    pub create_stream: &'static str,
    /// The routine that frees pinned memory.
    pub free_pinned: &'static str,
    /// The routine that unregisters host memory.
    pub unregister: &'static str,
    /// The routines that reserve addresses, create physical memory, map it and give access to it.
    pub mapping: [&'static str; 4],
    /// The routines that unmap, release physical memory and free addresses.
    pub unmapping: [&'static str; 3],
    /// The code for a lack of memory.
    pub out_of_memory: i32,
    /// The code of a driver that has shut down.
    pub shut_down: i32,
    /// The code that the `trap` kernel causes.
    pub trapped: i32,
    /// A code that leaves the device usable.
    pub unknown: i32,
}

impl Vendor {
    /// Runs a test on that machine. See [`Rig::run`].
    #[track_caller]
    pub fn run_on(&self, machine: Machine, test: impl FnOnce(&Rig) -> Result<()>) {
        Rig::run(|folder| (self.install)(folder, machine), test);
    }

    /// Runs a test on the only device of the default machine. See [`Rig::run`].
    #[track_caller]
    pub fn run(&self, test: impl FnOnce(&Device, &StandIn) -> Result<()>) {
        self.run_on(Machine::default(), |rig| test(&rig.backend.open(0)?, &rig.driver));
    }
}

/// A backend, and the test's side of its driver.
pub struct Rig {
    /// The backend under test.
    pub backend: Box<dyn Backend>,
    /// Its driver.
    pub driver: StandIn,
}

impl Rig {
    /// Runs a test, and then asserts that it leaked nothing and broke none of the driver's rules.
    #[track_caller]
    pub fn run(install: impl FnOnce(&Path) -> Installed, test: impl FnOnce(&Self) -> Result<()>) {
        let folder = tempfile::tempdir().unwrap();
        let rig = Self::new(install(folder.path()));
        if let Err(error) = test(&rig) {
            panic!("{error:?}\nthe driver's complaints: {:#?}", rig.driver.complaints());
        }
        rig.driver.assert_clean();
    }

    /// Joins the driver that the backend uses.
    pub fn new((driver, backend): Installed) -> Self {
        // SAFETY: only stand-ins are installed.
        Self { backend, driver: unsafe { StandIn::load(&driver) } }
    }
}

impl std::fmt::Debug for Rig {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Rig({})", self.backend.name())
    }
}
