//! The conformance suite, on the shared device and on one that copies as a GPU does.

mod shared {
    use gpu_core::Backend;

    gpu_conformance::suite! {
        device = gpu_host::HostBackend::new().open(0),
        second_device = gpu_host::new_device(),
    }
}
