//! Each failure has its status and names its cause. `refuse` also checks that no file changed.

use crate::folder::{Folder, header, npy, vector};

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("a.npy", vector("<i4", &[1, 2, 3, 4]));
    folder
}

#[test]
fn wrong_usage_is_status_2() {
    let folder = folder();
    for (line, cause) in [
        ("", "Usage"),
        ("run k.cu divide --block 1", "--grid"),
        ("run k.cu divide --grid 1,2,3,4 --block 1", "one to three"),
        ("run k.cu divide --grid 1 --block 1 --repeat 0", "--repeat"),
        ("run k.cu divide --grid 1 --block 1 -D 1=2", "not a macro name"),
        ("run k.cu --grid 1 --block 1 inout:a.npy i32:1", "kernel's name"),
        ("run k.cu divide --grid 1 --block 1 inout:a.npy -5", "TYPE:VALUE"),
        ("run k.cu divide --grid 1 --block 1 inout:a.npy i32:3000000000", "out of range"),
        ("run k.cu divide --grid 1 --block 1 out:i32:2x2:a.png i32:1", "u8 or u16"),
        ("run k.cu divide --grid 1 --block 1 out:i32:1:k.cu i32:1", "the kernel's source"),
        ("run k.cu count_up --grid 1 --block 1 inout:a.npy out:i32:1:./a.npy", "the same file"),
    ] {
        folder.refuse(line, 2, cause);
    }
}

#[test]
fn arguments_that_do_not_fit_the_kernel_are_explained() {
    let folder = folder();
    let refuse = |arguments, cause| {
        folder.refuse(&format!("run k.cu divide --grid 1 --block 1 {arguments}"), 1, cause)
    };
    refuse("inout:a.npy", "takes 2 arguments, but 1 was given");
    refuse("inout:a.npy i64:1", "as argument 2, but (64-bit integer) was given");
    refuse("i32:1 inout:a.npy", "as argument 1, but (32-bit integer) was given");
}

#[test]
fn a_launch_beyond_the_devices_limits_is_refused() {
    let folder = folder();
    folder.refuse("run k.cu divide --grid 1 --block 64,64 inout:a.npy i32:1", 1, "1024");
    folder.refuse("run k.cu divide --grid 4294967297 --block 1 inout:a.npy i32:1", 1, "blocks");
    folder.refuse(
        "run k.cu divide --grid 1 --block 1 --shared 999999999 inout:a.npy i32:1",
        1,
        "shared",
    );
}

#[test]
fn a_file_that_cannot_be_read_is_named_with_the_reason() {
    let folder = folder();
    folder.write("short.npy", npy(&header("<f8", "False", "(1000000, 1000000)"), &[0.0]));
    folder.write("photo.png", b"\xff\xd8\xff\xe0\0\x10JFIF");
    folder.write("two.npy", vector("<i4", &[1]).repeat(2));
    for (file, cause) in [
        ("in:missing.npy", "cannot read `missing.npy`"),
        ("in:short.npy", "`short.npy`: it is truncated"),
        ("in:photo.png", "`photo.png`: it is a picture of type image/jpeg"),
        ("inout:two.npy", "writing it back would lose"),
    ] {
        folder.refuse(
            &format!("run k.cu count_up --grid 1 --block 1 inout:a.npy {file}"),
            1,
            cause,
        );
    }
    folder.refuse("run missing.cu k --grid 1 --block 1", 1, "cannot read `missing.cu`");
    folder.refuse("run a.npy k --grid 1 --block 1", 1, "binary data");
}

#[test]
fn too_little_memory_is_an_error() {
    let line = "run k.cu count_up --grid 1 --block 1 inout:a.npy out:f64:1000000x1000000:b.npy";
    folder().refuse(line, 1, "memory");
}

#[cfg(target_os = "linux")]
#[test]
fn an_input_larger_than_memory_is_an_error() {
    let (folder, elsewhere) = (folder(), Folder::new());
    let start = npy::<u8>(&header("|u1", "False", "(1099511627776,)"), &[]);
    elsewhere.write("huge.npy", &start);
    let huge = elsewhere.path("huge.npy");
    // The file is all hole, and takes no space.
    std::fs::File::options()
        .write(true)
        .open(&huge)
        .unwrap()
        .set_len(start.len() as u64 + (1 << 40))
        .unwrap();
    let mut command = folder.command("run k.cu count_up --grid 1 --block 1 inout:a.npy");
    folder.refuse_command(command.arg(format!("in:{}", huge.display())), 1, "not enough memory");
}

#[test]
fn a_wild_pointer_is_status_1() {
    let line = "run k.cu poke --grid 64 --block 32 inout:a.npy i64:0x100000000000000";
    let messages = folder().refuse(line, 1, "kernel `poke`");
    assert_eq!(messages.matches("error:").count(), 1, "{messages}");
}

#[test]
fn a_failed_assertion_is_status_1() {
    let folder = folder();
    folder.write(
        "f.cu",
        "#include <assert.h>\n__global__ void f(int* a) { a[0] = 7; assert(a[1] == 99); }",
    );
    folder.refuse("run f.cu f --grid 1 --block 1 inout:a.npy", 1, "a[1] == 99");
}

// Other processors, GPUs among them, divide by zero without a fault.
#[cfg(all(unix, target_arch = "x86_64"))]
#[test]
fn dividing_by_zero_on_the_cpu_is_status_1() {
    folder().refuse(
        "run k.cu divide --grid 8 --block 1 --device host inout:a.npy i32:0",
        1,
        "by zero",
    );
}

#[cfg(unix)]
#[test]
fn endless_recursion_on_the_cpu_is_status_1() {
    let folder = folder();
    folder.write(
        "r.cu",
        "__device__ int down(volatile int* a) { volatile int b[64]; b[0] = *a; return *a ? down(b) + b[0] : 0; }
        __global__ void plain(int* a) { *a = down(a); }
        __global__ void waiting(int* a) { __syncthreads(); *a = down(a); }",
    );
    for kernel in ["plain", "waiting"] {
        folder.refuse(
            &format!("run r.cu {kernel} --grid 4 --block 2 --device host inout:a.npy"),
            1,
            "stack",
        );
    }
}
