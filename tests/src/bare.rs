//! Calls a stand-in driver with no runtime in between, to test the stand-in itself.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::StandIn;

/// A private copy of a stand-in driver, whose routines are called by name.
#[derive(Debug)]
pub struct Bare {
    /// The controls of that copy.
    pub driver: StandIn,
    _folder: TempDir,
}

impl Bare {
    /// Loads the stand-in that `install` writes into a new folder.
    pub fn new(install: impl FnOnce(&Path) -> PathBuf) -> Self {
        let folder = tempfile::tempdir().unwrap();
        // SAFETY: the tests install only stand-ins.
        Self { driver: unsafe { StandIn::load(&install(folder.path())) }, _folder: folder }
    }

    /// Calls a routine whose parameters are integers or pointers, and returns its result code.
    /// Arguments that are left out are 0.
    pub fn call(&self, routine: &str, args: &[usize]) -> i32 {
        type W = usize;
        type Routine = unsafe extern "C" fn(W, W, W, W, W, W, W, W, W, W, W) -> i32;
        let [a, b, c, d, e, f, g, h, i, j, k] =
            std::array::from_fn(|index| args.get(index).copied().unwrap_or(0));
        // SAFETY: on 64-bit Linux each such argument takes one register or stack slot, and a
        // routine ignores the extra ones. The tests pass pointers to live values, and the stand-in
        // checks handles and device addresses.
        unsafe { self.driver.entry::<Routine>(routine)(a, b, c, d, e, f, g, h, i, j, k) }
    }

    /// Calls a routine that must succeed.
    #[track_caller]
    pub fn ok(&self, routine: &str, args: &[usize]) {
        assert_eq!(self.call(routine, args), 0, "{routine}: {:?}", self.driver.complaints());
    }

    /// Calls a routine that returns a value through its first parameter, and must succeed.
    #[track_caller]
    pub fn make(&self, routine: &str, args: &[usize]) -> usize {
        let mut made = 0usize;
        self.ok(routine, &[&[(&raw mut made).expose_provenance()], args].concat());
        made
    }

    /// Asserts that there has been exactly one complaint since the last check, with these words.
    #[track_caller]
    pub fn assert_complains(&self, words: &str) {
        let complaints = self.driver.complaints();
        assert!(matches!(&complaints[..], [one] if one.contains(words)), "{complaints:?}");
    }

    /// Asserts that there has been no complaint since the last check.
    #[track_caller]
    pub fn assert_no_complaint(&self) {
        assert_eq!(self.driver.complaints(), [""; 0]);
    }
}
