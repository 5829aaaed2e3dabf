//! Holds the workspace to its layers.

#![allow(clippy::unwrap_used)]

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use serde_json::Value;

/// A crate depends only on earlier rows.
const LAYERS: &[&[&str]] = &[
    &["gpu-dialect", "gpu-dylib", "gpu-image", "streamexec-command-kit"],
    &["cuda-driver-sys", "hip-sys", "nccl-sys", "pjrt-sys"],
    &["gpu-core"],
    &["gpu-backend-kit"],
    &["gpu-cuda", "gpu-hip", "gpu-host"],
    &["gpu-exec", "gpu-dlpack", "gpu-ipc", "gpu-math", "gpu-trace"],
    &["gpu-pjrt", "gpu-collectives"],
    &["streamexec"],
    &["gpu-capi", "streamexec-cli", "streamexec-model-kit"],
    &[
        "gpu-conformance",
        "gpu-bench",
        "gpu-embed",
        "gpu-generate",
        "streamexec-examples",
        "streamexec-tests",
        "xtask",
    ],
];

const VENDORS: &[&[&str]] = &[
    &["cuda-driver-sys", "gpu-cuda", "cudarc"],
    &["hip-sys", "gpu-hip"],
    &["gpu-host"],
    &["pjrt-sys", "gpu-pjrt"],
];

type Graph = BTreeMap<String, BTreeSet<String>>;

/// What each member needs to build, under any feature and on any platform.
fn workspace() -> Graph {
    let mut cargo = Command::new(env!("CARGO"));
    let output = cargo.args(["metadata", "--no-deps", "--format-version=1"]).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let name = |item: &Value| item["name"].as_str().unwrap().to_owned();
    let member = |package: &Value| {
        let needs = package["dependencies"].as_array().unwrap().iter();
        (name(package), needs.filter(|need| need["kind"] != "dev").map(name).collect())
    };
    metadata["packages"].as_array().unwrap().iter().map(member).collect()
}

fn row(rows: &[&[&str]], name: &str) -> Option<usize> {
    rows.iter().position(|row| row.contains(&name))
}

fn faults(graph: &Graph) -> Vec<String> {
    let mut faults = Vec::new();
    for (name, needs) in graph {
        let Some(layer) = row(LAYERS, name) else {
            faults.push(format!("{name} is in no layer"));
            continue;
        };
        // No crate up to the backends has another's vendor, so none gets one through a third.
        // `gpu-math` has a feature for each vendor, as the facade has.
        let may_mix = Some(layer) >= row(LAYERS, "streamexec") || name == "gpu-math";
        for need in needs {
            if row(LAYERS, need) >= Some(layer) {
                faults.push(format!("{name} is not above {need}"));
            } else if !may_mix && ![None, row(VENDORS, name)].contains(&row(VENDORS, need)) {
                faults.push(format!("{name} pulls in {need}"));
            }
        }
    }
    faults
}

#[test]
fn no_crate_depends_on_a_higher_layer_or_on_another_vendor() {
    assert_eq!(faults(&workspace()), [""; 0]);
}

#[test]
fn each_kind_of_wrong_dependency_is_found() {
    let workspace = workspace();
    for (name, need, fault) in [
        ("gpu-core", "streamexec", "gpu-core is not above streamexec"),
        ("gpu-cuda", "gpu-host", "gpu-cuda is not above gpu-host"),
        ("gpu-core", "cuda-driver-sys", "gpu-core pulls in cuda-driver-sys"),
        ("gpu-hip", "cuda-driver-sys", "gpu-hip pulls in cuda-driver-sys"),
        ("gpu-pjrt", "gpu-cuda", "gpu-pjrt pulls in gpu-cuda"),
        ("gpu-new", "gpu-core", "gpu-new is in no layer"),
    ] {
        let mut graph = workspace.clone();
        graph.entry(name.into()).or_default().insert(need.into());
        assert_eq!(faults(&graph), [fault]);
    }
}
