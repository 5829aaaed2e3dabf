//! Compiling, fingerprints, and programs as bytes.

use std::process::Command;

use gpu_core::{ErrorKind, Result};
use gpu_pjrt::{Device, Executable, Program};

use super::{ADD, compile, device, four, values};
use crate::assert_fails;

fn reload(device: Device, bytes: &[u8]) -> Result<Program> {
    // SAFETY: the bytes come from this plug-in in this process, or fail their checksum.
    unsafe { device.deserialize(bytes) }
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn the_signature_has_the_programs_shapes_and_aliases() {
    assert_eq!(
        compile(device(0), ADD).unwrap().signature().to_string(),
        "(f32[4], f32[4]) -> (f32[4], f32[4]); output 0 may alias input 0"
    );
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn a_program_that_does_not_compile_gets_the_plugins_message() {
    for (module, cause) in [
        (&*ADD.replace("%y, %x", "%y, %typo"), "undeclared SSA value"),
        (&ADD.replace("@main", "@other"), "main"),
        ("", "main"),
    ] {
        assert_fails(compile(device(0), module), ErrorKind::Compile, cause);
    }
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn a_parameter_that_no_buffer_can_hold_is_unsupported() {
    for (kind, cause) in [
        ("tensor<2xcomplex<f32>>", "parameter 0 is complex"),
        ("tensor<2xf8E5M2>", "parameter 0 is of 8-bit floats"),
        ("tensor<?xf32, #stablehlo.bounds<4>>", "parameter 0 is of a dynamic shape"),
    ] {
        let module = format!("func.func @main(%x: {kind}) -> {kind} {{ return %x : {kind} }}");
        assert_fails(compile(device(0), &module), ErrorKind::Unsupported, cause);
    }
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn the_fingerprint_follows_the_program_and_not_the_process() {
    const CHILD: &str = "PRINT_FINGERPRINT";
    let print = |module: &str| compile(device(0), module).unwrap().fingerprint().to_string();
    let own = print(ADD);
    if std::env::var_os(CHILD).is_some() {
        return println!("{own}");
    }
    for (old, new) in [("negate", "abs"), ("4x", "5x"), ("output = 0", "output = 1")] {
        assert_ne!(print(&ADD.replace(old, new)), own);
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--ignored", "--nocapture", "the_fingerprint_follows"]).env(CHILD, "");
    assert!(String::from_utf8(child.output().unwrap().stdout).unwrap().contains(&own));
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn a_reloaded_program_is_the_same_on_any_device_of_its_kind() {
    let original = compile(device(0), ADD).unwrap();
    for device in device(0).plugin().devices() {
        let program = reload(device, &original.serialize().unwrap()).unwrap();
        assert_eq!(program.signature(), original.signature());
        assert_eq!(program.fingerprint(), original.fingerprint());
        let (y, x) = (four(device, 1.0), four(device, 2.0));
        let address = y.address().unwrap();
        let [sum, _] = program.run(&device, (y, &x)).unwrap().unpack().unwrap();
        assert_eq!((values(&sum), sum.address().unwrap()), (vec![3.0; 4], address));
    }
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn damaged_bytes_never_reach_the_plugin() {
    let mut bytes = compile(device(0), ADD).unwrap().serialize().unwrap();
    let refused = |bytes: &[u8], cause| {
        assert_fails(reload(device(0), bytes), ErrorKind::InvalidImage, cause)
    };
    refused(ADD.as_bytes(), "no serialised program");
    refused(&bytes[..20], "damaged");
    let middle = bytes.len() / 2;
    refused(&bytes[..middle], "damaged");
    bytes[middle] ^= 1;
    refused(&bytes, "damaged");
}
