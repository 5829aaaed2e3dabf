//! Files and tables that cannot be used.

use gpu_core::{ErrorKind, Result};
use gpu_pjrt::Plugin;

use crate::assert_fails;

fn load(path: &str) -> Result<Plugin> {
    // SAFETY: each path is no whole library, or one that this process has loaded already.
    unsafe { Plugin::load(path, &[]) }
}

#[test]
fn a_file_that_is_no_library_is_refused() {
    assert_fails(load("Cargo.toml"), ErrorKind::Unavailable, "`Cargo.toml`: it does not load");
    assert_fails(load("src"), ErrorKind::Unavailable, "it is not a file");
    assert_fails(load(""), ErrorKind::Unavailable, "cannot use the plug-in");
}

#[test]
fn the_systems_error_is_the_source() {
    let error = load("no/such/plugin.so").unwrap_err();
    let source = std::error::Error::source(&error).unwrap().downcast_ref::<std::io::Error>();
    assert_eq!(source.unwrap().kind(), std::io::ErrorKind::NotFound);
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn another_library_is_refused_whole_or_cut_and_a_bare_name_is_not_searched_for() {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let libc = maps.split_whitespace().find(|word| word.ends_with("/libc.so.6")).unwrap();
    assert_fails(load(libc), ErrorKind::Unavailable, "does not export GetPjrtApi");
    assert_fails(load("libc.so.6"), ErrorKind::Unavailable, "No such file");

    let cut = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&cut, &std::fs::read(libc).unwrap()[..100_000]).unwrap();
    assert_fails(load(cut.path().to_str().unwrap()), ErrorKind::Unavailable, "cut short");
}

#[cfg(all(target_pointer_width = "64", target_endian = "little"))]
#[test]
fn a_table_of_another_version_or_with_no_routines_is_refused() {
    let start = |major: usize, minor: usize| {
        let table = Box::leak(Box::new([40, 0, 24, 0, major | minor << 32]));
        // SAFETY: the table is leaked, and is as long as it says.
        unsafe { Plugin::from_table(table.as_ptr().cast(), &[]) }
    };
    assert_fails(start(1, 3), ErrorKind::Unavailable, "API 1.3, whose major version differs");
    assert_fails(start(0, 38), ErrorKind::Unavailable, "API 0.38, which is too old");
    assert_fails(start(0, 39), ErrorKind::Unsupported, "lacks PJRT_Error_Destroy");
}
