//! The facade's choice: a GPU that works, the CPU where there is none, or else an error.

use std::path::Path;
use std::process::Command;

use gpu_conformance::fails;
use gpu_core::ErrorKind::Unavailable;
use streamexec_tests::cuda::{DRIVER_MISMATCH, Driver};
use streamexec_tests::{in_child, native};

fn with_driver(driver: Driver) -> impl FnOnce(&Path, &mut Command) {
    move |folder, child| {
        child.env("STREAMEXEC_CUDA_LIBRARY", driver.install(folder));
        // Hides any real AMD GPU of the machine that runs the test.
        child.env("HIP_VISIBLE_DEVICES", "-1");
    }
}

fn broken() -> Driver {
    Driver { init: DRIVER_MISMATCH, ..Driver::default() }
}

#[test]
fn gpu_that_works_is_chosen() {
    in_child(with_driver(Driver { devices: 2, ..Driver::default() }), |_| {
        let device = streamexec::default_device().unwrap();
        assert_eq!(device.info().to_string(), "cuda:0");
        assert_eq!(device, streamexec::device("cuda:0").unwrap());
    });
}

#[test]
fn cpu_is_chosen_where_there_is_no_gpu() {
    in_child(with_driver(Driver { devices: 0, ..Driver::default() }), |_| {
        assert_eq!(streamexec::default_device().unwrap().info().backend, "host");
    });
}

#[test]
fn broken_gpu_is_an_error_and_hides_no_other_backend() {
    in_child(with_driver(broken()), |_| {
        fails(streamexec::default_device(), Unavailable, &[native("libcuda.so.1"), "MISMATCH"]);
        assert_eq!(streamexec::device("host").unwrap().info().backend, "host");
    });
}

#[test]
fn variable_picks_the_device() {
    in_child(
        |folder, child| {
            with_driver(Driver { devices: 2, ..Driver::default() })(folder, child);
            child.env("STREAMEXEC_DEVICE", "cuda:1");
        },
        |_| assert_eq!(streamexec::default_device().unwrap().info().to_string(), "cuda:1"),
    );
}
