//! The logic that backends on a vendor's driver and run-time compiler have in common.

mod callback;
mod codes;
mod devices;
mod headers;
mod host_copies;
mod modules;
mod program;
mod setup;
mod start;

pub use callback::{queue_callback, run_callback};
pub use codes::Meaning;
pub use devices::{checked_ordinal, describe_launch, sibling};
pub use headers::headers_for;
pub use host_copies::HostCopies;
pub use modules::{Loadable, Modules, c_symbol};
pub use program::{Job, Rtc, common_flags, with_fewer_errors};
pub use setup::Setup;
pub use start::{Process, Refusal, Vendor, Version, has_pci_device};
