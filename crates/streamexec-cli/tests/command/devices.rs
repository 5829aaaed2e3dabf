//! `streamexec devices`, and the choice of a device.

use serde_json::Value;

use crate::folder::{Folder, messages};

fn json(command: &mut std::process::Command) -> Value {
    let output = command.output().unwrap();
    messages(&output, 0);
    serde_json::from_slice(&output.stdout).unwrap()
}

fn backend<'a>(survey: &'a Value, name: &str) -> &'a Value {
    survey["backends"].as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap()
}

#[test]
fn the_host_is_listed_and_the_default_is_named() {
    let folder = Folder::new();
    let output = folder.command("devices").env("STREAMEXEC_DEVICE", "host").output().unwrap();
    messages(&output, 0);
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.contains("host: 1 device\n  host:0 "), "{text}");
    assert!(text.ends_with("default: host:0\n"), "{text}");
}

#[test]
fn the_default_in_json_is_one_of_the_devices() {
    let survey = json(&mut Folder::new().command("devices --json"));
    let default = survey["default"].as_str().unwrap();
    let owner = backend(&survey, default.split(':').next().unwrap());
    assert_eq!(owner["status"], "available");
    let device = owner["devices"].as_array().unwrap().iter().find(|d| d["id"] == default).unwrap();
    assert!(device["total_memory"].as_u64().unwrap() > 0);
}

#[test]
fn a_missing_driver_is_explained_and_is_no_failure() {
    let folder = Folder::new();
    let library = folder.path("no \"driver\".so");
    let mut command = folder.command("devices --json");
    let survey =
        json(command.env("STREAMEXEC_CUDA_LIBRARY", library).env("STREAMEXEC_DEVICE", "cuda:0"));
    let cuda = backend(&survey, "cuda");
    assert_ne!(cuda["status"], "available");
    assert!(cuda["error"].as_str().unwrap().contains("driver"), "{cuda}");
    assert!(survey["default"].is_null() && survey["default_error"].is_string(), "{survey}");
    assert_eq!(backend(&survey, "host")["status"], "available");
}

#[test]
fn the_option_overrides_the_variable() {
    let folder = Folder::new();
    let mut command =
        folder.command("run k.cu divide --grid 1 --block 1 --device host out:i32:1:a i32:4");
    let messages = messages(&command.env("STREAMEXEC_DEVICE", "cuda:99").output().unwrap(), 0);
    assert!(messages.contains("device: host:0"), "{messages}");
}

#[test]
fn a_device_that_is_not_there_fails_and_a_misspelt_one_is_wrong_usage() {
    let folder = Folder::new();
    let line = "run k.cu divide --grid 1 --block 1 out:i32:1:a i32:4 --device";
    folder.refuse(&format!("{line} cuda:99"), 1, "cuda");
    folder.refuse(&format!("{line} cuda:first"), 2, "cuda:first");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let folder = Folder::new();
    for line in ["devices", "--help", "run k.cu divide --grid 1 --block 1 out:i32:1:a.npy i32:4"] {
        let (_, pipe) = std::io::pipe().unwrap();
        let status = folder.command(line).stdout(pipe.try_clone().unwrap()).stderr(pipe).status();
        assert_eq!(status.unwrap().code(), Some(0), "{line}");
    }
    assert_eq!(folder.values::<i32>("a.npy"), [25]);
}
