//! The conformance suite on a checking device, which must find no fault in its kernels.

#![cfg(target_os = "linux")]

use gpu_conformance::Ability::{Attribute, ForeignCapture, PeerAccess, VirtualMemory};

gpu_conformance::suite! {
    device = gpu_host::HostOptions::new().check(true).open(),
    second_device = gpu_host::new_device(),
    // A checking device is no other device's peer, and knows only whole allocations.
    requires = |ability| !matches!(ability, Attribute(_) | ForeignCapture | PeerAccess | VirtualMemory),
    skip = { large = "the checks would need as much memory again" },
}
