//! The conformance suite on a checking device, which must find no fault in its kernels.

#![cfg(target_os = "linux")]

gpu_conformance::suite! {
    device = gpu_host::HostOptions::new().check(true).open(),
    second_device = gpu_host::new_device(),
    skip = { large = "the checks would need as much memory again" },
}
