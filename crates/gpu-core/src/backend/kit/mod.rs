//! The logic that backends on a vendor's driver and run-time compiler have in common.
//!
//! It serves this workspace's backends and changes with them, so it is no part of the API.

mod callback;
mod codes;
mod devices;
mod headers;
mod host_copies;
mod modules;
mod program;
mod setup;
mod start;
mod std_headers;

pub use callback::{queue_callback, run_callback};
pub use codes::Meaning;
pub use devices::{checked_ordinal, describe_launch, sibling};
pub use headers::SHARED_HEADERS;
pub use host_copies::HostCopies;
pub use modules::{Loadable, Modules, c_symbol};
pub use program::{Job, Rtc, common_flags, with_fewer_errors};
pub use setup::Setup;
pub use start::{Process, Refusal, Vendor, Version, has_pci_device};
pub use std_headers::{STD_HEADERS, headers_for};
