//! Tables, from closures and from the C library.
#![allow(clippy::unwrap_used)]

use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use gpu_dylib::{LoadError, text};

#[allow(non_camel_case_types)]
mod prototypes {
    use std::ffi::{c_char, c_int};

    pub type abs = unsafe extern "C" fn(c_int) -> c_int;
    pub type strerror = unsafe extern "C" fn(c_int) -> *const c_char;
    pub type toupper = unsafe extern "C" fn(c_int) -> c_int;
    pub type absent_v2 = unsafe extern "C" fn();
}

gpu_dylib::routines! {
    /// A few routines of the C library.
    struct C from prototypes;
    required { abs, strerror, }
    optional { toupper, absent_v2, }
    linked if target_os = "linux";
}

extern "C" fn double(x: i32) -> i32 {
    2 * x
}

extern "C" fn describe(code: i32) -> *const c_char {
    if code == 0 { c"fine".as_ptr() } else { std::ptr::null() }
}

fn address(symbol: &CStr) -> *const c_void {
    match symbol.to_bytes() {
        b"abs" | b"toupper" => double as *const c_void,
        b"strerror" => describe as *const c_void,
        _ => std::ptr::null(),
    }
}

#[test]
fn loading_reports_every_missing_required_symbol() {
    // SAFETY: the closure gives no address.
    let error = unsafe { C::from_lookup(|_| std::ptr::null()) }.unwrap_err();
    assert_eq!(error, LoadError::Missing(vec!["abs", "strerror"]));
}

#[test]
fn routines_that_return_strings_work() {
    // SAFETY: the addresses have the listed prototypes, and the strings are static.
    unsafe {
        let table = C::from_lookup(address).unwrap();
        assert_eq!(text((table.strerror)(0)).as_deref(), Some("fine"));
        assert_eq!(text((table.strerror)(1)), None);
    }
}

#[test]
fn optional_routine_is_looked_up_once_and_only_when_used() {
    let lookups = Arc::new(AtomicUsize::new(0));
    let counter = lookups.clone();
    let counting = move |symbol: &CStr| {
        counter.fetch_add(1, Relaxed);
        address(symbol)
    };
    // SAFETY: the addresses have the listed prototypes.
    let table = unsafe { C::from_lookup(counting) }.unwrap();
    assert_eq!(lookups.load(Relaxed), C::REQUIRED.len());
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                // SAFETY: it is `double`.
                assert_eq!(unsafe { table.toupper().unwrap()(4) }, 8);
                assert_eq!(table.absent_v2().unwrap_err().symbol, "absent_v2");
            });
        }
    });
    assert_eq!(lookups.load(Relaxed), C::REQUIRED.len() + 2);
    drop(table);
    assert_eq!(Arc::strong_count(&lookups), 1);
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::path::Path;

    use gpu_dylib::Library;

    use super::*;

    #[test]
    fn linked_table_has_required_and_optional_routines() {
        // SAFETY: these are the C library's prototypes.
        unsafe {
            let table = C::linked().unwrap();
            assert_eq!((table.abs)(-3), 3);
            assert_eq!(table.toupper().unwrap()(b'a'.into()), b'A'.into());
            assert!(table.absent_v2().is_err());
        }
    }

    #[test]
    fn owned_table_names_the_loaders_file_and_unloads_it_on_drop() {
        let mapped = || std::fs::read_to_string("/proc/self/maps").unwrap().contains("libanl");
        assert!(!mapped());
        // SAFETY: it is part of glibc, and look-ups in it reach the C library.
        let table = unsafe { C::from_library(Library::open(Path::new("libanl.so.1")).unwrap()) };
        let table = table.unwrap();
        assert!(mapped());
        assert!(table.path().unwrap().is_absolute() && table.path().unwrap().is_file());
        drop(table);
        assert!(!mapped());
    }

    #[test]
    fn file_that_is_no_library_is_an_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for path in [file.path(), Path::new(""), Path::new("a\0b")] {
            // SAFETY: nothing is loaded.
            assert!(matches!(unsafe { Library::open(path) }, Err(LoadError::Open(_))), "{path:?}");
        }
    }
}
