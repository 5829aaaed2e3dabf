//! `--plugin`. The ignored tests need XLA's CPU plug-in: `cargo xtask test pjrt` runs them.

use std::process::Command;

use crate::folder::{Folder, header, messages, npy, vector};

/// `w` becomes `w + rate * x` in place, and the first result is the sum of `x`.
const STEP: &str = "
func.func @main(%w: tensor<2x2xf32> {tf.aliasing_output = 1 : i32}, %x: tensor<2x2xf32>,
                %rate: tensor<f32>) -> (tensor<f32>, tensor<2x2xf32>) {
    %rates = stablehlo.broadcast_in_dim %rate, dims = [] : (tensor<f32>) -> tensor<2x2xf32>
    %change = stablehlo.multiply %rates, %x : tensor<2x2xf32>
    %new = stablehlo.add %w, %change : tensor<2x2xf32>
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0, 1]
        : (tensor<2x2xf32>, tensor<f32>) -> tensor<f32>
    return %sum, %new : tensor<f32>, tensor<2x2xf32>
}";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("step.mlir", STEP);
    folder.write("w.npy", npy(&header("<f4", "False", "(2, 2)"), &[10f32, 20.0, 30.0, 40.0]));
    folder.write("x.npy", npy(&header("<f4", "True", "(2, 2)"), &[1f32, 3.0, 2.0, 4.0]));
    folder
}

fn with_plugin(folder: &Folder, line: &str) -> Command {
    let mut command = folder.command(line);
    command.arg("--plugin").arg(std::env::var_os("STREAMEXEC_TEST_PLUGIN").unwrap());
    command
}

#[test]
fn a_file_that_is_no_plugin_is_named_and_nothing_changes() {
    let folder = folder();
    folder.refuse("devices --plugin k.cu", 1, "`k.cu`: it does not load");
    let missing = format!("`none.so`: {}", std::io::Error::from_raw_os_error(2));
    folder.refuse("run step.mlir --plugin none.so inout:w.npy", 1, &missing);
}

#[test]
fn wrong_usage_is_found_before_the_plugin_is_loaded() {
    let folder = folder();
    folder.refuse("run step.mlir in:x.npy", 2, "--plugin <PATH>");
    folder.refuse("run step.mlir --plugin k.cu inout:k.cu", 2, "overwrite the plug-in");
    folder.refuse("run step.mlir --plugin k.cu inout:step.mlir", 2, "overwrite the program");
    folder.refuse("run step.mlir --plugin k.cu inout:w.npy inout:w.npy", 2, "the same file");
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn devices_are_listed_as_text_and_as_json() {
    let list = |line: &str| {
        let output = with_plugin(&Folder::new(), line).output().unwrap();
        messages(&output, 0);
        String::from_utf8(output.stdout).unwrap()
    };
    let text = list("devices --plugin-option cpu_device_count=3");
    assert!(text.starts_with("cpu: 3 devices\n  cpu:0  cpu\n"), "{text}");
    let json: serde_json::Value = serde_json::from_str(&list("devices --json")).unwrap();
    assert_eq!(
        (&json["api_version"], &json["devices"][0]["id"]),
        (&"0.81".into(), &"cpu:0".into())
    );
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn results_go_to_inout_and_out_files_and_each_repeat_starts_afresh() {
    let folder = folder();
    let run = |line| messages(&with_plugin(&folder, line).output().unwrap(), 0);
    run("run step.mlir in:w.npy in:x.npy f32:1 out:f32::sum.npy out:f32:2x2:new.npy");
    assert_eq!(folder.values::<f32>("sum.npy"), [10.0]);
    assert_eq!(folder.values::<f32>("new.npy"), [11.0, 22.0, 33.0, 44.0]);

    let said =
        run("run step.mlir out:f32::sum.npy inout:w.npy in:x.npy f32:2 --repeat 3 --device 1");
    assert!(said.contains("device: cpu:1") && said.contains("median of 3 runs"), "{said}");
    assert_eq!(folder.values::<f32>("w.npy"), [12.0, 24.0, 36.0, 48.0]);
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn a_wrong_program_or_argument_is_explained_and_changes_no_file() {
    let folder = folder();
    folder.write("flat.npy", vector("<f4", &[0f32; 4]));
    folder.write("bad.mlir", STEP.replace("multiply", "mulitply"));
    for (line, cause) in [
        ("bad.mlir inout:w.npy", "stablehlo.mulitply"),
        ("step.mlir inout:w.npy", "takes 3 arguments, but got 1"),
        ("step.mlir inout:w.npy in:flat.npy f32:1", "`in:flat.npy` is f32[4], not f32[2, 2]"),
        ("step.mlir inout:w.npy in:x.npy i32:1", "`i32:1` is i32[], not f32[]"),
        ("step.mlir in:w.npy inout:x.npy f32:1", "does not update `inout:x.npy`"),
        ("step.mlir inout:w.npy in:x.npy f32:1", "then out:f32::PATH out:f32:2x2:PATH"),
        ("step.mlir inout:w.npy in:x.npy f32:1 out:f32:1:s.npy", "is f32[1], not f32[]"),
        ("step.mlir --device 99", "no device cpu:99"),
    ] {
        folder.refuse_command(&mut with_plugin(&folder, &format!("run {line}")), 1, cause);
    }
}
