//! Devices, uploads and downloads.

use gpu_core::ErrorKind;
use gpu_exec::{ArrayShape, ElementType, Executable};
use gpu_pjrt::Setting;

use super::{compile, device, four, load};
use crate::assert_fails;

#[test]
#[ignore = "needs a PJRT plug-in"]
fn a_plugin_starts_once_and_lists_its_devices() {
    let plugin = load(&[]).unwrap();
    let names: Vec<_> = plugin.devices().map(|device| device.to_string()).collect();
    assert_eq!(names, ["cpu:0", "cpu:1", "cpu:2", "cpu:3"]);
    assert_eq!(plugin.device(1).unwrap(), device(1));
    assert_fails(plugin.device(4), ErrorKind::NoDevice, "the plug-in has 4");
    let again = load(&[("cpu_device_count", Setting::Integer(2))]);
    assert_fails(again, ErrorKind::InvalidArgument, "already started");
}

#[cfg(unix)]
#[test]
#[ignore = "needs a PJRT plug-in"]
fn a_forked_child_gets_an_error_and_never_enters_the_plugin() {
    let (buffer, mut status) = (four(device(0), 1.0), -1);
    // SAFETY: the child only allocates, which the C library allows after a fork, and exits at once.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            let is_refused = buffer.wait().is_err_and(|error| error.kind() == ErrorKind::Forked);
            drop(buffer);
            libc::_exit(i32::from(!is_refused));
        }
        libc::waitpid(child, &mut status, 0);
    }
    assert_eq!(status, 0);
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn every_element_type_goes_through_a_program_in_c_order() {
    use ElementType::*;

    let types = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, Bf16, F32, F64];
    let names = "i1 i8 i16 i32 i64 ui8 ui16 ui32 ui64 f16 bf16 f32 f64".split(' ');
    for (element, name) in types.into_iter().zip(names) {
        let (from, to) = (format!("tensor<2x3x{name}>"), format!("tensor<3x2x{name}>"));
        let module = format!(
            "func.func @main(%x: {from}) -> {to} {{
                %y = stablehlo.transpose %x, dims = [1, 0] : ({from}) -> {to}
                return %y : {to}
            }}"
        );
        let bytes = |bits: [u8; 6]| bits.map(|bit| vec![bit; element.size()]).concat();
        let x =
            device(0).upload_bytes(&bytes([1, 1, 0, 0, 0, 1]), ArrayShape::new(element, [2, 3]));
        let program = compile(device(0), &module).unwrap();
        let [y] = program.run(&device(0), (x.unwrap(),)).unwrap().unpack().unwrap();
        assert_eq!(*y.shape(), ArrayShape::new(element, [3, 2]));
        assert_eq!(y.size_on_device().unwrap(), program.size_in_bytes(y.shape()).unwrap());
        let mut found = vec![9; 6 * element.size()];
        y.download_bytes(&mut found).unwrap();
        assert_eq!(found, bytes([1, 0, 1, 0, 0, 1]), "{name}");
    }
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn an_upload_is_done_with_its_source_on_return() {
    let mut source: Vec<u32> = (0..4 << 20).collect();
    let buffer = device(0).upload(&source, [4, 1 << 20]).unwrap();
    source.fill(0);
    assert!(buffer.download::<u32>().unwrap().into_iter().eq(0..4 << 20));
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn arrays_with_no_axes_or_no_elements_are_copied() {
    assert_eq!(device(0).upload(&[7i64], []).unwrap().download::<i64>().unwrap(), [7]);
    assert_eq!(device(0).upload::<u8>(&[], [3, 0]).unwrap().download::<u8>().unwrap(), [0u8; 0]);
}

#[test]
#[ignore = "needs a PJRT plug-in"]
fn a_copy_that_does_not_fit_is_refused() {
    let (device, kind) = (device(0), ErrorKind::InvalidArgument);
    assert_fails(device.upload(&[1f32; 3], [2, 2]), kind, "takes 16 bytes, but 12");
    assert_fails(device.upload::<f32>(&[], [0, 1 << 40, 1 << 40]), kind, "too large");
    let bools = ArrayShape::new(ElementType::Bool, [1]);
    assert_fails(device.upload_bytes(&[2], bools), kind, "other than 0 and 1");
    assert_fails(four(device, 1.0).download::<i32>(), kind, "is f32[4], not of i32");
    assert_fails(four(device, 1.0).download_bytes(&mut [0; 15]), kind, "takes 16 bytes");
}
