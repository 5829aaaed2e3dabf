//! `run --check`. The host backend's own tests have every kind of fault.

use crate::folder::{Folder, picture, vector};

fn saxpy(arguments: &str) -> (Folder, String) {
    let folder = Folder::new();
    folder.write("x.npy", vector("<f4", &[1.0f32; 100]));
    folder.write("y.npy", vector("<f4", &[2.0f32; 100]));
    (folder, format!("run k.cu saxpy --check --grid 2 --block 64 {arguments}"))
}

#[test]
#[cfg_attr(windows, ignore = "kernels are not checked on Windows")]
fn a_sound_kernel_passes_and_writes_its_output() {
    let (folder, line) = saxpy("inout:y.npy in:x.npy f32:3 u32:100 --repeat 2");
    folder.run(&line);
    assert_eq!(folder.values::<f32>("y.npy"), [5.0; 100]);
}

#[test]
#[cfg_attr(windows, ignore = "kernels are not checked on Windows")]
fn one_element_too_many_is_reported_with_its_place_and_changes_no_file() {
    let (folder, line) = saxpy("inout:y.npy in:x.npy f32:3 u32:101");
    let messages = folder.refuse(&line, 1, "k.cu:4: out-of-bounds read of 4 bytes");
    for words in ["block [1, 0, 0], thread [36, 0, 0]", "byte 400 of argument"] {
        assert!(messages.contains(words), "{messages}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "kernels are not checked on Windows")]
fn a_write_to_an_input_is_a_fault() {
    let (folder, line) = saxpy("in:y.npy in:x.npy f32:3 u32:100");
    let messages = folder.refuse(&line, 1, "k.cu:4: write of 4 bytes");
    assert!(messages.contains("argument 1") && messages.contains("inout:"), "{messages}");
}

#[test]
#[cfg_attr(windows, ignore = "kernels are not checked on Windows")]
fn a_fault_in_an_included_file_names_that_file() {
    let folder = Folder::new();
    folder.write("lib/set.h", "\n__device__ void set(int* at) { *at = 1; }");
    folder.write("m.cu", "#include \"lib/set.h\"\n\n__global__ void k(int* a) { set(a + 1); }");
    let line = "run m.cu k --check --grid 1 --block 1 out:i32:1:a.npy";
    let messages = folder.refuse(line, 1, "lib/set.h:2: out-of-bounds write");
    assert!(messages.contains("called from m.cu:3"), "{messages}");
}

#[test]
#[cfg_attr(windows, ignore = "kernels are not checked on Windows")]
fn it_runs_on_the_cpu_whatever_the_default_device_and_refuses_another() {
    let (folder, line) = saxpy("inout:y.npy in:x.npy f32:3 u32:100");
    let output = folder.command(&line).env("STREAMEXEC_DEVICE", "cuda:7").output().unwrap();
    assert!(crate::folder::messages(&output, 0).contains("device: host"));
    folder.refuse(&format!("{line} --device cuda:0"), 2, "`--check` runs on the CPU");
}

#[test]
#[cfg_attr(windows, ignore = "kernels are not checked on Windows")]
fn the_examples_pass() {
    let folder = Folder::new();
    folder.write("m.cu", include_str!("../../../examples/kernels/mandelbrot.cu"));
    folder.write("photo.cu", include_str!("../../../examples/kernels/photo.cu"));
    let pixels: Vec<u8> = (0..45 * 37 * 3).map(|i| (i * 7) as u8).collect();
    folder.write("in.png", picture(45, 37, png::ColorType::Rgb, &pixels));
    for line in [
        "m.cu mandelbrot --grid 3,3 --block 16,16 out:u8:37x45x3:m.png i32:45 i32:37",
        "photo.cu blur --grid 2,2 --block 32,8 in:in.png out:u8:37x45x3:b.png i32:45 i32:37 i32:3 f32:1.5",
        "photo.cu histogram --grid 5 --block 96 in:in.png out:u32:3x256:h.npy i32:45 i32:37 i32:3",
    ] {
        folder.run(&format!("run --check {line}"));
    }
}

#[cfg(windows)]
#[test]
fn it_is_refused_on_windows_with_a_remedy() {
    let (folder, line) = saxpy("inout:y.npy in:x.npy f32:3 u32:100");
    folder.refuse(&line, 1, "check them on Linux");
}
