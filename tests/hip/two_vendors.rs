//! The facade on a machine with both vendors' libraries.

use std::path::Path;
use std::process::Command;

use gpu_conformance::{Case, fails};
use gpu_core::ErrorKind::Unavailable;
use streamexec_tests::cuda::{DRIVER_MISMATCH, Driver, Nvrtc};
use streamexec_tests::hip::{INSUFFICIENT_DRIVER, Runtime};
use streamexec_tests::{compute, in_child, native};

/// One device of each, whose drivers answer these codes when they are started.
fn both(cuda: i32, hip: i32) -> impl FnOnce(&Path, &mut Command) {
    move |folder, child| {
        let driver = Driver { init: cuda, ..Driver::default() };
        let runtime = Runtime { init: hip, ..Runtime::default() };
        child.env("STREAMEXEC_CUDA_LIBRARY", driver.install(folder));
        child.env("STREAMEXEC_NVRTC_LIBRARY", Nvrtc::default().install(folder));
        child.env("STREAMEXEC_HIP_LIBRARY", runtime.install(folder));
        child.env("STREAMEXEC_HIPRTC_LIBRARY", runtime.install_hiprtc(folder));
    }
}

/// Each backend, with the number of its devices unless it has failed.
fn listing() -> Vec<String> {
    let line = |backend: std::sync::Arc<dyn gpu_core::Backend>| match backend.device_count() {
        Ok(count) => format!("{} {count}", backend.name()),
        Err(error) => format!("{} {}", backend.name(), error.code().unwrap().name),
    };
    streamexec::backends().into_iter().map(line).collect()
}

#[track_caller]
fn assert_default_is(name: &str) {
    let device = streamexec::default_device().unwrap();
    assert_eq!(device.info().to_string(), name);
    compute(&device).unwrap();
}

#[test]
fn both_are_listed_and_exchange_buffers_in_one_process() {
    in_child(both(0, 0), |_| {
        assert_eq!(listing(), ["cuda 1", "hip 1", "host 1"]);
        assert_default_is("cuda:0");
        let [nvidia, amd] = ["cuda", "hip"].map(|name| streamexec::device(name).unwrap());
        for &(_, case) in gpu_conformance::peers::cases::ALL {
            let Case::Pair(case) = case else { panic!("it takes one device") };
            case(&nvidia, &amd).and_then(|()| case(&amd, &nvidia)).unwrap();
        }
    });
}

#[test]
fn nvidias_failure_is_reported_and_does_not_hide_amd() {
    in_child(both(DRIVER_MISMATCH, 0), |_| {
        assert_eq!(listing(), ["cuda CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "hip 1", "host 1"]);
        assert_default_is("hip:0");
    });
}

#[test]
fn amds_failure_is_reported_and_does_not_hide_nvidia() {
    in_child(both(0, INSUFFICIENT_DRIVER), |_| {
        assert_eq!(listing(), ["cuda 1", "hip hipErrorInsufficientDriver", "host 1"]);
        assert_default_is("cuda:0");
        fails(streamexec::device("hip"), Unavailable, &[native("libamdhip64.so.7"), "amdgpu"]);
    });
}

#[test]
fn two_failures_are_both_named_and_the_cpu_is_not_taken() {
    in_child(both(DRIVER_MISMATCH, INSUFFICIENT_DRIVER), |_| {
        fails(
            streamexec::default_device(),
            Unavailable,
            &[native("libcuda.so.1"), native("libamdhip64.so.7")],
        );
    });
}
