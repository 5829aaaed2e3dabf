//! The conformance suite on the first AMD GPU.

use gpu_conformance::Ability;
use gpu_core::Backend;

gpu_conformance::suite! {
    device = gpu_hip::HipBackend::new().open(0),
    second_device = gpu_host::new_device(),
    // The second device is the CPU, which is no GPU's peer. Only some cards launch cooperatively.
    // Virtual memory depends on the release, so `tests/gpu` checks that it is there when it should be.
    requires = |ability| !matches!(
        ability,
        Ability::PeerAccess | Ability::CooperativeLaunch | Ability::VirtualMemory
    ),
    ignore = "needs an AMD GPU",
}
