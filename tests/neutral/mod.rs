//! Tests of the safe API that hold on any vendor's stand-in. A vendor's test program includes this
//! module, and describes its vendor in `crate::vendor::VENDOR`.

mod adopted;
mod arguments;
mod call_counts;
mod conformance;
mod devices;
mod faults;
mod heap;
mod holds;
mod lifetimes;
mod memory;
mod other_captures;
mod process;
mod sweep;
mod virtual_memory;

use gpu_core::Result;
use streamexec_tests::{Machine, StandIn};

use crate::vendor::VENDOR;

const MIB: usize = 1 << 20;
const TWO_DEVICES: Machine = Machine { devices: 2, memory: 80 << 30, virtual_memory: true };
const NO_VIRTUAL_MEMORY: Machine = Machine { virtual_memory: false, ..TWO_DEVICES };

/// The routines that this thread calls during `body`, other than to find or bind its device.
fn work_during(driver: &StandIn, body: impl FnOnce() -> Result<()>) -> Vec<String> {
    let mut calls = driver.calls_during(|| body().unwrap());
    calls.retain(|call| !VENDOR.binding.contains(&call.as_str()));
    calls
}
