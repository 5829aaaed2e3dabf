//! Real compilers' output is read rightly, and everything else is refused.

#![allow(clippy::unwrap_used)]

mod compiled;
mod damaged;
mod ptx;

use std::path::PathBuf;

fn folder() -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", "fixtures"].iter().collect()
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(folder().join(name)).unwrap()
}

/// The name and bytes of each fixture with one of these suffixes.
fn fixtures(suffixes: &[&str]) -> Vec<(String, Vec<u8>)> {
    let names = folder().read_dir().unwrap().map(|e| e.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.filter(|n| suffixes.iter().any(|s| n.ends_with(s))).collect();
    names.sort();
    assert!(names.len() >= suffixes.len());
    names.into_iter().map(|name| (name.clone(), fixture(&name))).collect()
}

#[test]
fn every_format_is_measured_without_a_read_past_its_end() {
    for (name, mut bytes) in fixtures(&[".cubin", ".fatbin", ".hsaco", ".bundle", ".ptx"]) {
        let contents = gpu_image::inspect(&bytes).unwrap();
        bytes.extend(name.ends_with(".ptx").then_some(0));
        let len = gpu_image::measure(|at| bytes[at as usize]).unwrap();
        assert_eq!(gpu_image::inspect(&bytes[..len]).unwrap(), contents, "{name}");
        assert!(bytes[len..].iter().all(|&byte| byte == 0), "{name}");
    }
}
