//! Checks what kernels do, on a device that was opened with [`HostOptions::check`].
//!
//! The hooks in `include/streamexec/check` test each access against a list of regions, before it
//! happens. This side makes the list, keeps track of what has been written, and words the faults.
//!
//! [`HostOptions::check`]: crate::HostOptions::check

mod abi;
mod ledger;
mod report;
mod scope;
mod watch;

pub(crate) use abi::Begin;
pub(crate) use ledger::Ledger;
pub(crate) use scope::Scope;
pub(crate) use watch::Watch;

/// Bytes on each side of an allocation that belong to no other, so that a stray index hits nothing.
pub(crate) const MARGIN: usize = 16 << 10;
