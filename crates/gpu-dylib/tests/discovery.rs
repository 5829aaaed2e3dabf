//! Searches over made-up file systems.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use gpu_dylib::{Environment, Platform, Search};
use tempfile::TempDir;

fn machine(files: &[&str]) -> (TempDir, Environment) {
    let root = TempDir::new().unwrap();
    for file in files.iter().map(|file| root.path().join(file)) {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, "").unwrap();
    }
    let environment = Environment::new(Platform::Linux, root.path());
    (root, environment)
}

fn search(environment: &Environment) -> Search {
    Search::new(environment, "libx", "X_LIBRARY", &["libx.so.2"])
        .versioned("libx.so.", "")
        .loader()
        .folders([environment.fixed("/a"), environment.fixed("/b")])
}

fn relative(root: &TempDir, paths: Vec<PathBuf>) -> Vec<String> {
    let short = |path: &PathBuf| path.strip_prefix(root).unwrap_or(path).display().to_string();
    paths.iter().map(short).collect()
}

#[test]
fn known_names_come_before_unknown_versions_and_each_file_comes_once() {
    let (root, environment) =
        machine(&["b/libx.so.2.5", "b/libx.so.9", "b/libx.so.10", "b/libx.so.2.debug"]);
    symlink("libx.so.2.5", root.path().join("b/libx.so.2")).unwrap();
    assert_eq!(
        relative(&root, search(&environment).candidates()),
        ["libx.so.2", "b/libx.so.2", "b/libx.so.10", "b/libx.so.9"]
    );
}

#[test]
fn override_is_the_only_file_tried() {
    let (_root, environment) = machine(&["a/libx.so.2"]);
    let search = search(&environment.with("X_LIBRARY", "/my own/x.so"));
    assert_eq!(search.candidates(), [Path::new("/my own/x.so")]);
    assert_eq!(
        search.find(|_| Err::<(), _>("bad")).unwrap_err().to_string(),
        "libx could not be loaded from the file that X_LIBRARY names\n  tried /my own/x.so: bad"
    );
}

#[test]
fn empty_override_counts_as_unset() {
    let (_root, environment) = machine(&[]);
    assert!(!search(&environment.with("X_LIBRARY", "")).is_explicit());
}

#[test]
fn refused_candidate_gives_way_to_the_next() {
    let (root, environment) = machine(&["a/libx.so.2", "b/libx.so.2"]);
    let good = root.path().join("b/libx.so.2");
    let found = search(&environment).find(|f| if f == good { Ok(f.to_owned()) } else { Err("no") });
    assert_eq!(found.unwrap(), good);
}

#[test]
fn failure_lists_every_name_file_and_folder() {
    let (root, environment) = machine(&["b/libx.so.2"]);
    let error = search(&environment).find(|_| Err::<(), _>("bad")).unwrap_err();
    assert_eq!(
        error.to_string().replace(root.path().to_str().unwrap(), ""),
        "libx could not be loaded\n  tried libx.so.2: bad\n  tried /b/libx.so.2: bad\n  not in: /a"
    );
}

#[test]
fn working_folder_is_never_searched() {
    let (_root, environment) = machine(&[]);
    let environment = environment.with("LD_LIBRARY_PATH", ":.:lib:/lib");
    assert_eq!(environment.loader_folders(), [Path::new("/lib")]);
}

#[test]
fn sites_of_environments_pythons_on_the_path_and_the_user_are_found_in_order() {
    let sites = [
        "extra",
        "venv/lib/python3.12/site-packages",
        "conda/lib/python3.10/site-packages",
        "pyenv/versions/3.9.1/lib/python3.9/site-packages",
        "pyenv/versions/3.13.0/lib/python3.13/site-packages",
        "linked/lib/python3.11/site-packages",
        "usr/lib/python3/dist-packages",
        "usr/local/lib/python3.11/dist-packages",
        "home/.local/lib/python3.11/site-packages",
    ];
    let marks = sites.map(|site| format!("{site}/mark"));
    let mut files = vec!["pyenv/shims/python3", "usr/bin/python3", "linked/bin/python3", "bin/ls"];
    files.extend(marks.iter().map(String::as_str));
    let (root, environment) = machine(&files);
    let at = |path| root.path().join(path);
    symlink(at("linked/bin/python3"), at("bin/python3")).unwrap();
    std::fs::write(at("pyenv/version"), "3.9.1\n").unwrap();
    let environment = environment
        .with("PYTHONPATH", at("extra"))
        .with("VIRTUAL_ENV", at("venv"))
        .with("CONDA_PREFIX", at("conda"))
        .with("PATH", std::env::join_paths(["pyenv/shims", "bin", "usr/bin"].map(at)).unwrap())
        .with("HOME", at("home"));
    assert_eq!(relative(&root, environment.site_packages()), sites);
}

#[test]
fn windows_has_its_own_sites_and_ignores_the_case_of_variables() {
    let (root, _) = machine(&[
        "venv/Scripts/python.exe",
        "venv/Lib/site-packages/mark",
        "roaming/Python/Python312/site-packages/mark",
    ]);
    let environment = Environment::new(Platform::Windows, root.path())
        .with("Path", root.path().join("venv/Scripts"))
        .with("AppData", root.path().join("roaming"));
    assert_eq!(
        relative(&root, environment.site_packages()),
        ["venv/Lib/site-packages", "roaming/Python/Python312/site-packages"]
    );
}
