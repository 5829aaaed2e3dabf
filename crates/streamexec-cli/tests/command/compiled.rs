//! `compile`, `inspect`, `cache`, and running what is compiled already.

use std::process::{Command, Stdio};

use crate::folder::{Folder, messages};

const DIVIDE: &str = "divide --grid 1 --block 1 --device host out:i32:1:a.npy i32:4";
const PTX: &str = ".version 8.0\n.target sm_90\n.address_size 64\n.global .u32 total;\n\
                   .visible .entry _Z5scalefPf(.param .f32 a, .param .u64 x) { ret; }\n";

fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    messages(&output, 0);
    String::from_utf8(output.stdout).unwrap()
}

fn with_cache(folder: &Folder, line: &str) -> Command {
    let mut command = folder.command(line);
    command.env("STREAMEXEC_CACHE_DIR", folder.path("cache"));
    command
}

#[test]
fn compiled_file_runs_with_no_compiler_and_its_launch_is_checked() {
    let folder = Folder::new();
    folder.run("compile k.cu --target host -o k.so");
    printed(folder.command(&format!("run k.so {DIVIDE}")).env("CXX", "/no/compiler"));
    assert_eq!(folder.values::<i32>("a.npy"), [25]);
    folder.refuse(&format!("run k.so {DIVIDE} i32:5"), 1, "expected: (pointer, 32-bit integer)");

    let listed = printed(&mut folder.command("inspect k.so"));
    assert!(listed.contains("saxpy: (pointer, pointer, 32-bit float, 32-bit integer)"), "{listed}");
}

#[test]
fn code_that_is_cut_short_or_for_another_device_is_refused() {
    let folder = Folder::new();
    folder.run("compile k.cu --target host -o k.so");
    folder.write("cut.so", &folder.read("k.so")[..2000]);
    folder.write("k.ptx", PTX);
    folder.refuse(&format!("run cut.so {DIVIDE}"), 1, "cut.so");
    folder.refuse(&format!("run k.ptx {DIVIDE}"), 1, "PTX for sm_90");
    folder.refuse("inspect cut.so", 1, "cut.so");
    folder.refuse("inspect k.cu", 1, "streamexec compile");
}

#[test]
fn failed_compile_leaves_the_output_as_it_was() {
    let folder = Folder::new();
    folder.write("bad.cu", "__global__ void k() { missing(); }");
    folder.write("out", "earlier");
    folder.refuse("compile bad.cu --target host -o out", 1, "missing");
    folder.refuse("compile k.cu --target z80 -o out", 2, "z80");
    folder.refuse("compile k.cu --target host -o k.cu", 2, "k.cu");
}

#[test]
fn ptx_is_listed_the_same_however_it_was_saved() {
    let folder = Folder::new();
    let wide = format!("\u{feff}{PTX}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let marked = format!("\u{feff}{}", PTX.replace('\n', "\r\n")).into_bytes();
    for bytes in [PTX.into(), wide, marked] {
        folder.write("k.ptx", bytes);
        let json = printed(&mut folder.command("inspect k.ptx --json"));
        let image = &serde_json::from_str::<serde_json::Value>(&json).unwrap()["images"][0];
        assert_eq!(image["target"], "sm_90");
        assert_eq!(image["kernels"][0]["name"], "scale(float, float*)");
        assert_eq!(image["kernels"][0]["params"][1]["offset"], 8);
        assert_eq!(image["globals"][0]["size"], 4);
    }
}

#[test]
fn eight_processes_fill_one_entry_which_can_be_counted_and_cleared() {
    let folder = Folder::new();
    folder.write("e.cu", "__global__ void k() {}");
    let start = |number| {
        let mut command =
            with_cache(&folder, &format!("compile e.cu --target host -o {number}.so"));
        command.stderr(Stdio::piped()).spawn().unwrap()
    };
    for child in (0..8).map(start).collect::<Vec<_>>() {
        messages(&child.wait_with_output().unwrap(), 0);
    }
    let info = || printed(&mut with_cache(&folder, "cache info"));
    assert!(info().contains("entries: 1\n"), "{}", info());
    printed(&mut with_cache(&folder, "cache clear"));
    assert!(info().contains("entries: 0\n"), "{}", info());
}

#[cfg(unix)]
#[test]
fn compiler_runs_again_only_when_an_input_has_changed() {
    use std::os::unix::fs::PermissionsExt;

    let folder = Folder::new();
    folder.write("cxx", "#!/bin/sh\necho >> runs\nexec c++ \"$@\"\n");
    std::fs::set_permissions(folder.path("cxx"), PermissionsExt::from_mode(0o755)).unwrap();
    folder.write(
        "k.cu",
        format!("#include \"by.h\"\n{}", crate::folder::KERNELS.replace("100", "BY")),
    );
    let run = |header: &str| {
        folder.write("by.h", header);
        folder.write("runs", "");
        printed(with_cache(&folder, &format!("run k.cu {DIVIDE}")).env("CXX", folder.path("cxx")));
        (folder.values::<i32>("a.npy")[0], !folder.read("runs").is_empty())
    };
    assert_eq!(run("#define BY 40"), (10, true));
    assert_eq!(run("#define BY 40"), (10, false));
    assert_eq!(run("#define BY 80"), (20, true));
}

#[test]
fn cache_that_cannot_be_written_fails_no_compile() {
    let folder = Folder::new();
    folder.write("cache", "a file, not a folder");
    printed(&mut with_cache(&folder, &format!("run k.cu {DIVIDE}")));
    assert_eq!(folder.values::<i32>("a.npy"), [25]);
}

#[test]
fn kernel_prints_to_standard_output() {
    let folder = Folder::new();
    let source =
        r#"__global__ void say(float x) { printf("%d %.1f %s\n", threadIdx.x, x, "ok"); }"#;
    folder.write("say.cu", source);
    let said = printed(&mut folder.command("run say.cu say --grid 1 --block 2 f32:2.5"));
    assert_eq!(said, ["0 2.5 ok", "1 2.5 ok", ""].join(crate::folder::LINE_END));
}
