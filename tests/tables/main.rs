//! The sys crates' tables: linked at build time, and owned.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};

use cuda_driver_sys::driver::Driver;
use cuda_driver_sys::nvrtc::Nvrtc;
use gpu_dylib::{Library, LoadError};
use hip_sys::hiprtc::Hiprtc;
use hip_sys::runtime::Runtime;

// The `link` feature leaves this to the program.
#[link(name = "stand_in_cuda")]
#[link(name = "stand_in_nvrtc")]
#[link(name = "stand_in_hip")]
#[link(name = "stand_in_hiprtc")]
unsafe extern "C" {}

#[test]
fn linked_cuda_tables_call_required_and_optional_routines() {
    let (mut count, mut id, mut program) = (0, [0; 16], null_mut());
    // SAFETY: the stand-ins have the vendor's prototypes, and each pointer is to what they write.
    unsafe {
        let (driver, nvrtc) = (Driver::linked().unwrap(), Nvrtc::linked().unwrap());
        assert_eq!([(driver.cuInit)(0).0, (driver.cuDeviceGetCount)(&mut count).0], [0, 0]);
        driver.cuDeviceGetPCIBusId().unwrap()(id.as_mut_ptr(), 16, 0);
        assert_eq!((count, gpu_dylib::text(id.as_ptr()).unwrap()), (1, "0000:01:00.0".into()));
        assert_eq!(driver.cuMemPoolTrimTo().unwrap_err().symbol, "cuMemPoolTrimTo");
        (nvrtc.nvrtcCreateProgram)(&mut program, c"".as_ptr(), null(), 0, null(), null());
        assert!(!program.is_null());
        (nvrtc.nvrtcDestroyProgram)(&mut program);
    }
}

#[test]
fn linked_hip_tables_call_required_and_optional_routines() {
    let (mut count, mut id, mut program) = (0, [0; 16], null_mut());
    // SAFETY: the stand-ins have the vendor's prototypes, and each pointer is to what they write.
    unsafe {
        let (hip, hiprtc) = (Runtime::linked().unwrap(), Hiprtc::linked().unwrap());
        assert_eq!([(hip.hipInit)(0).0, (hip.hipGetDeviceCount)(&mut count).0], [0, 0]);
        hip.hipDeviceGetPCIBusId().unwrap()(id.as_mut_ptr(), 16, 0);
        assert_eq!((count, gpu_dylib::text(id.as_ptr()).unwrap()), (1, "0000:c1:00.0".into()));
        assert_eq!(hip.hipMemPoolTrimTo().unwrap_err().symbol, "hipMemPoolTrimTo");
        (hiprtc.hiprtcCreateProgram)(&mut program, c"".as_ptr(), null(), 0, null_mut(), null_mut());
        assert!(!program.is_null());
        (hiprtc.hiprtcDestroyProgram)(&mut program);
    }
}

/// Checks one kind of table on a copy of its own library, and on a library that is not its own.
fn check_owned<Table: std::fmt::Debug>(
    [own, other]: [&str; 2],
    required: &[&str],
    from_library: unsafe fn(Library) -> Result<Table, LoadError>,
) {
    let folder = tempfile::tempdir().unwrap();
    let copy = |name: &str| -> PathBuf {
        let built = format!("{}/linked/libstand_in_{name}.so", env!("OUT_DIR"));
        std::fs::copy(built, folder.path().join(name)).unwrap();
        folder.path().join(name)
    };
    let is_mapped = |file: &Path| {
        std::fs::read_to_string("/proc/self/maps").unwrap().contains(file.to_str().unwrap())
    };
    // SAFETY: the files are stand-ins, and no routine is called.
    let load = |file: &Path| unsafe { from_library(Library::open(file).unwrap()) };

    let (own, other) = (copy(own), copy(other));
    let table = load(&own).unwrap();
    assert!(is_mapped(&own));
    drop(table);
    assert!(!is_mapped(&own));

    let LoadError::Missing(missing) = load(&other).unwrap_err() else { panic!("it did not open") };
    assert_eq!(missing, required);
    assert!(!is_mapped(&other));
}

#[test]
fn owned_tables_report_every_missing_routine_at_once_and_unload_on_drop() {
    check_owned(["cuda", "hip"], Driver::REQUIRED, Driver::from_library);
    check_owned(["nvrtc", "hiprtc"], Nvrtc::REQUIRED, Nvrtc::from_library);
    check_owned(["hip", "cuda"], Runtime::REQUIRED, Runtime::from_library);
    check_owned(["hiprtc", "nvrtc"], Hiprtc::REQUIRED, Hiprtc::from_library);
}
