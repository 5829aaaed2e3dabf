//! The conformance suite on the CPU.

use gpu_conformance::Ability;
use gpu_core::Attribute::{
    ConcurrentKernels, Integrated, SharedMemoryPerProcessor, ThreadsPerProcessor,
};
use gpu_core::Backend;

gpu_conformance::suite! {
    device = gpu_host::HostBackend::new().open(0),
    second_device = gpu_host::new_device(),
    requires = |ability| match ability {
        // The others describe a GPU, or depend on what the operating system reports.
        Ability::Attribute(attribute) => matches!(
            attribute,
            SharedMemoryPerProcessor | ThreadsPerProcessor | Integrated | ConcurrentKernels
        ),
        Ability::ForeignCapture => false,
        _ => true,
    },
}
