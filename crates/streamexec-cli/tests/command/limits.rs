//! Input that is too large, too deep or not what it claims is refused, within a cap on memory. Text
//! that looks like a command stays text.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;

use crate::folder::{Folder, header, messages, npy, picture};

/// Each of the command's processes can have this many KiB of data.
const CAP: &str = "-d 1000000";

fn refuse(folder: &Folder, line: &str, cause: &str) {
    folder.refuse_command(folder.limited(CAP, line).env("STREAMEXEC_DEVICE", "host"), 1, cause);
}

#[test]
fn a_source_or_compiled_code_beyond_its_limit_is_refused() {
    let (folder, elsewhere) = (Folder::new(), Folder::new());
    folder.run("compile k.cu --target host -o k.so");
    for (name, cause) in
        [("k.cu", "the limit for a source"), ("k.so", "the limit for compiled code")]
    {
        // The file is nearly all hole, and takes no space.
        elsewhere.write(name, folder.read(name));
        File::options().write(true).open(elsewhere.path(name)).unwrap().set_len(1 << 40).unwrap();
        let file = elsewhere.path(name);
        refuse(&folder, &format!("run {} k --grid 1 --block 1", file.display()), cause);
    }
    refuse(&folder, "run /dev/zero k --grid 1 --block 1", "the limit for a source");
}

#[test]
fn a_header_that_claims_more_than_its_file_holds_is_refused() {
    let folder = Folder::new();
    folder.write("a.npy", npy(&header("<f4", "False", "(100000, 100000)"), &[0f32; 4]));
    let mut png = Vec::new();
    let mut writer = png::Encoder::new(&mut png, 100_000, 100_000).write_header().unwrap();
    let small = picture(1, 1, png::ColorType::Grayscale, &[0]);
    writer.write_chunk(png::chunk::IDAT, &small[41..small.len() - 16]).unwrap();
    drop(writer);
    folder.write("a.png", png);
    for name in ["a.npy", "a.png"] {
        refuse(&folder, &format!("run k.cu poke --grid 1 --block 1 in:{name} i64:0"), "truncated");
    }
}

#[test]
fn a_source_that_includes_itself_is_refused() {
    let folder = Folder::new();
    folder.write("a.h", "#include \"a.h\"\n");
    refuse(&folder, "run a.h k --grid 1 --block 1", "nested");
}

#[test]
fn a_macros_value_and_a_kernels_name_stay_text() {
    let folder = Folder::new();
    folder.write("p.cu", "__global__ void k() { printf(\"%s\", TEXT); }");
    let text = "$(touch x) `touch x`; -o x @x";
    for check in ["", "--check"] {
        let mut command = folder.command(&format!("run p.cu k --grid 1 --block 1 {check}"));
        let output = command.arg(format!("-DTEXT=\"{text}\"")).output().unwrap();
        messages(&output, 0);
        assert_eq!(String::from_utf8_lossy(&output.stdout), text);
    }
    let mut command = folder.command("run --grid 1 --block 1 k.cu");
    folder.refuse_command(command.arg("poke<1>); int injected = (1"), 1, "not a kernel name");
    let mut command = folder.command("run k.cu poke --grid 1 --block 1");
    folder.refuse_command(command.arg("-DA=1\n#include \"k.cu\""), 2, "one line");
    assert!(!folder.path("x").exists());
}

#[test]
fn a_cache_folder_that_others_can_write_to_stays_empty_and_is_pointed_out() {
    let (folder, cache) = (Folder::new(), Folder::new());
    std::fs::set_permissions(cache.path(""), PermissionsExt::from_mode(0o777)).unwrap();
    let before = cache.snapshot();
    let run = |line| {
        messages(
            &folder.command(line).env("STREAMEXEC_CACHE_DIR", cache.path("")).output().unwrap(),
            0,
        )
    };
    run("compile k.cu --target host -o k.so");
    assert_eq!(cache.snapshot(), before);
    assert!(run("cache info").contains("other users can write"));
}

#[cfg(target_os = "linux")]
#[test]
fn running_out_of_memory_while_writing_a_png_is_not_blamed_on_the_kernel() {
    // The array and its download fit under the cap. The encoder's copies of the row do not.
    let line = "run k.cu poke --grid 1 --block 1 out:u8:1x250000000:a.png i64:0";
    let folder = Folder::new();
    let mut command = folder.limited(CAP, line);
    let messages =
        folder.refuse_command(command.env("STREAMEXEC_DEVICE", "host"), 1, "not enough memory");
    assert!(messages.contains("time:") && !messages.contains("crashed"), "{messages}");
}
