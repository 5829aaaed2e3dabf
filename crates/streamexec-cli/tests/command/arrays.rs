//! What reaches the kernel, and what comes back.

use png::{BitDepth, ColorType};

use crate::folder::{Folder, header, messages, npy, picture, vector};

#[test]
fn a_run_updates_its_array_and_reports_on_standard_error_only() {
    let folder = Folder::new();
    let x: Vec<f32> = (0..1000).map(|i| i as f32).collect();
    folder.write("x.npy", vector("<f4", &x));
    folder.write("y.npy", vector("<f4", &[2.0f32; 1000]));
    let line = "run k.cu saxpy --grid 4 --block 256 inout:y.npy in:x.npy f32:3 u32:1000";
    let output = folder.command(line).output().unwrap();
    let messages = messages(&output, 0);
    assert!(messages.contains("device: ") && messages.contains("time: "), "{messages}");
    assert_eq!(output.stdout, b"");
    assert_eq!(folder.values::<f32>("y.npy"), x.iter().map(|x| 2.0 + 3.0 * x).collect::<Vec<_>>());
}

#[test]
fn a_big_endian_fortran_array_arrives_in_c_order_and_is_written_back_as_it_came() {
    let folder = Folder::new();
    let stored = header(">i4", "True", "(2, 3)");
    folder.write("a.npy", npy(&stored, &[10, 40, 20, 50, 30, 60].map(i32::to_be)));
    folder.run("run k.cu count_up --grid 1 --block 6 inout:a.npy out:i32:2x3:b.npy");
    let c_order = (header("<i4", "False", "(2, 3)"), vec![11, 21, 31, 41, 51, 61]);
    assert_eq!(folder.read_npy("b.npy"), c_order);
    assert_eq!(folder.read_npy("a.npy"), (stored, [11, 41, 21, 51, 31, 61].map(i32::to_be).into()));
}

#[test]
fn every_type_of_scalar_arrives_whole() {
    let folder = Folder::new();
    folder.write(
        "all.cu",
        "#include <stdint.h>
        #include <cuda_fp16.h>
        __global__ void scalars(double* out, int8_t a, int16_t b, int32_t c, int64_t d, uint8_t e,
                            uint16_t f, uint32_t g, uint64_t h, __half i, float j, double k, bool l) {
            double v[] = {1.*a, 1.*b, 1.*c, 1.*d, 1.*e, 1.*f, 1.*g, 1.*h, __half2float(i), j, k, 1.*l};
            for (int n = 0; n < 12; ++n) out[n] = v[n];
        }",
    );
    folder.run(
        "run all.cu scalars --grid 1 --block 1 out:f64:12:v.npy i8:-1 i16:-300 i32:-70000 \
         i64:-5000000000 u8:255 u16:65535 u32:4000000000 u64:9000000000 f16:1.5 f32:-2.25 \
         f64:1e300 bool:true",
    );
    let expected = [-1., -300., -7e4, -5e9, 255., 65535., 4e9, 9e9, 1.5, -2.25, 1e300, 1.];
    assert_eq!(folder.values::<f64>("v.npy"), expected);
}

#[test]
fn a_picture_is_recognised_by_its_content_and_stays_a_picture() {
    let folder = Folder::new();
    folder.write("from.npy", picture(2, 1, ColorType::Rgb, &[1, 2, 3, 4, 5, 6]));
    folder.write("to.dat", picture(1, 2, ColorType::Rgba, &[9; 8]));
    let messages =
        folder.run("run k.cu copy_bytes --grid 1 --block 8 inout:to.dat in:from.npy i32:6");
    assert!(messages.contains("from.npy (u8:1x2x3)"), "{messages}");
    let (info, pixels) = folder.read_png("to.dat");
    assert_eq!((info.width, info.height, info.color_type), (1, 2, ColorType::Rgba));
    assert_eq!(pixels, [1, 2, 3, 4, 5, 6, 9, 9]);
}

#[test]
fn a_sixteen_bit_picture_is_written_in_the_byte_order_of_png() {
    let folder = Folder::new();
    folder.write("x.npy", vector("<u2", &[0x0102u16, 0x0304]));
    folder.run("run k.cu copy_bytes --grid 1 --block 8 out:u16:1x2x1:X.PNG in:x.npy i32:4");
    let (info, pixels) = folder.read_png("X.PNG");
    assert_eq!((info.bit_depth, info.color_type), (BitDepth::Sixteen, ColorType::Grayscale));
    assert_eq!(pixels, [1, 2, 3, 4]);
}

#[test]
fn empty_arrays_and_empty_grids_succeed() {
    let folder = Folder::new();
    folder.write("x.npy", vector::<f32>("<f4", &[]));
    folder.run(
        "run k.cu saxpy --grid 1 --block 32 --repeat 2 out:f32:0x3:y.npy in:x.npy f32:1 u32:0",
    );
    assert_eq!(folder.read_npy::<f32>("y.npy"), (header("<f4", "False", "(0, 3)"), vec![]));
    folder.run("run k.cu poke --grid 4,0 --block 32 out:i32::z.npy i64:0");
    assert_eq!(folder.read_npy("z.npy"), (header("<i4", "False", "()"), vec![0]));
}

#[test]
fn repeating_gives_the_result_of_one_run() {
    let folder = Folder::new();
    folder.write("a.npy", vector("<i4", &[1, 2]));
    let messages =
        folder.run("run k.cu count_up --grid 1 --block 2 --repeat 5 in:a.npy out:i32:2:b.npy");
    assert!(messages.contains("median of 5 runs"), "{messages}");
    assert_eq!((folder.values("a.npy"), folder.values("b.npy")), (vec![1, 2], vec![2, 3]));
    folder.run("run k.cu count_up --grid 1 --block 2 --repeat 4 inout:a.npy inout:b.npy");
    assert_eq!((folder.values("a.npy"), folder.values("b.npy")), (vec![2, 3], vec![4, 6]));
}

#[test]
fn three_axes_and_dynamic_shared_memory_reach_the_kernel() {
    let folder = Folder::new();
    folder.write(
        "s.cu",
        "__global__ void sizes(unsigned* out) {
            extern __shared__ unsigned shared[];
            if (threadIdx.x + threadIdx.y + threadIdx.z == 0)
                shared[1023] = gridDim.x * 100000 + gridDim.y * 10000 + gridDim.z * 1000
                             + blockDim.x * 100 + blockDim.y * 10 + blockDim.z;
            __syncthreads();
            atomicMax(out, shared[1023]);
        }",
    );
    folder.run("run s.cu sizes --grid 1,2,3 --block 4,5,6 --shared 4096 out:u32:1:s.npy");
    assert_eq!(folder.values::<u32>("s.npy"), [123_456]);
}

#[cfg(unix)]
#[test]
fn an_array_can_come_from_a_pipe_and_go_to_one() {
    use std::io::Write;
    use std::process::Stdio;

    let folder = Folder::new();
    let data: Vec<u8> = (0..200_000u32).map(|i| (i % 251) as u8).collect();
    let line = "run k.cu copy_bytes --grid 1 --block 64 out:u8:200000:/dev/stdout in:/dev/stdin i32:200000";
    let mut child =
        folder.command(line).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&vector("|u1", &data)).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    folder.write("piped.npy", output.stdout);
    assert!(folder.values::<u8>("piped.npy") == data);
}

#[test]
fn an_array_of_another_type_than_the_kernel_declares_draws_a_warning() {
    let folder = Folder::new();
    folder.write("x.npy", vector("<f8", &[1.0f64]));
    let messages = folder.run(
        "run k.cu saxpy --grid 1 --block 1 out:f32:1:y.npy in:x.npy f32:3 i32:1 --trace t.json",
    );
    let trace = String::from_utf8(folder.read("t.json")).unwrap();
    assert_eq!(
        trace.matches(r#""name":"compile""#).count(),
        1,
        "the types took a second compile: {trace}"
    );
    let warning = "warning: `in:x.npy` is f64, but the source declares f32 for argument 2";
    assert!(messages.contains(warning) && messages.matches("warning").count() == 1, "{messages}");
}
