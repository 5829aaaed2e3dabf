//! No module loads on this platform, so nothing here is ever called.

use crate::run::context::{Context, Fiber, LANES};
use crate::run::fibers::{note_request, run_entry};

pub(in crate::run) const START: unsafe extern "C" fn(*mut Fiber) -> *mut Fiber = run_entry;

pub(in crate::run) unsafe extern "C" fn switch(_: *mut Fiber, _: *mut Fiber) {}

pub(in crate::run) unsafe extern "C" fn suspend(_: *mut Context, _: u32, _: u32, _: u64, _: u64) {
    let _ = note_request;
}

pub(in crate::run) fn equal_lanes(_: &[u32; LANES], _: u32) -> u32 {
    u32::MAX
}
