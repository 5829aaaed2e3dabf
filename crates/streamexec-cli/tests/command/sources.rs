//! Kernel files as people write and save them.

use crate::folder::Folder;

const RUN: &str = "answer --grid 1 --block 1 out:i32:1:a.npy";
const ANSWER: &str = "__global__ void answer(int* a) { *a = VALUE; }\n";

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|c| c as u8).collect()
}

#[test]
fn a_source_gives_the_same_result_however_it_is_saved() {
    let text = format!("// Größe\n#define VALUE \\\n  40 + __LINE__\n{ANSWER}");
    for file in [
        format!("\u{feff}{text}").replace('\n', "\r\n").into_bytes(),
        latin1(&text.replace('\n', "\r")),
        utf16(&format!("\u{feff}{text}"), u16::to_le_bytes),
        utf16(&text, u16::to_be_bytes),
    ] {
        let folder = Folder::new();
        folder.write("a.cu", file);
        folder.run(&format!("run a.cu {RUN}"));
        assert_eq!(folder.values::<i32>("a.npy"), [44]);
    }
}

#[test]
fn includes_are_found_beside_the_source_and_in_named_folders() {
    let folder = Folder::new();
    folder.write("my src/a.cu", format!("#include \"near.h\"\r\n#include <far.h>\r\n{ANSWER}"));
    folder.write("my src/near.h", "#define NEAR 100\r\n");
    folder.write("-lib/far.h", "#define VALUE NEAR + TENS(2) + ONE\n");
    let mut command = folder.command("run -I./-lib -D ONE -DTENS(n)=n*10");
    let output = command.arg("my src/a.cu").args(RUN.split(' ')).output().unwrap();
    crate::folder::messages(&output, 0);
    assert_eq!(folder.values::<i32>("a.npy"), [121]);
}

#[test]
fn nested_includes_are_decoded_too() {
    let folder = Folder::new();
    let includes =
        "#include <stdint.h>\n#include \"sub/one.h\"\n#include <two.h>\n#include CHOICE\n";
    folder.write("src/a.cu", format!("{includes}#define VALUE ONE + two + THREE + FOUR\n{ANSWER}"));
    folder
        .write("src/sub/one.h", "#include \"../../lib/two.h\"\n#include \"same.h\"\n#define ONE 1");
    folder.write("src/sub/same.h", latin1("// né\r#define THREE 300\r"));
    folder.write("src/same.h", "#error the wrong file\n");
    folder.write(
        "lib/two.h",
        utf16("\u{feff}#pragma once\r\nconst int two = 20;\r\n", u16::to_le_bytes),
    );
    folder.write("lib/four.h", utf16("#define FOUR 4000\n", u16::to_be_bytes));
    folder.run(&format!("run src/a.cu {RUN} -I lib -D CHOICE=\"four.h\""));
    assert_eq!(folder.values::<i32>("a.npy"), [4321]);
}

#[test]
fn compile_errors_name_the_users_file_and_line() {
    let folder = Folder::new();
    let place = |messages: &str, file: &str| {
        let forms = [format!("{file}:3:"), format!("{file}(3)")];
        assert!(forms.iter().any(|form| messages.contains(form)), "{messages}");
        assert!(!messages.contains(['\0', '\u{fffd}']), "{messages:?}");
    };
    folder.write("src/a.cu", format!("\n\n{ANSWER}"));
    place(&folder.refuse(&format!("run src/a.cu {RUN}"), 1, "VALUE"), "src/a.cu");
    folder.write("b.cu", "#include \"src/b.h\"\n");
    folder.write("src/b.h", utf16(&format!("\u{feff}\r\n\r\n{ANSWER}"), u16::to_le_bytes));
    place(&folder.refuse(&format!("run b.cu {RUN}"), 1, "VALUE"), "src/b.h");
}

#[test]
fn a_template_is_instantiated_by_its_name() {
    let folder = Folder::new();
    folder.write("t.cu", "namespace ns { template <class T, int N> __global__ void scale(T* a, T by) { *a = N * by; } }");
    folder.run("run t.cu ns::scale<float,3> --grid 1 --block 1 out:f32:1:a.npy f32:0.5");
    assert_eq!(folder.values::<f32>("a.npy"), [1.5]);
    folder.refuse("run t.cu ns::scale --grid 1 --block 1 out:f32:1:a.npy f32:0.5", 1, "template");
}

#[test]
fn an_unknown_kernel_lists_the_ones_there_are() {
    for name in ["saxby", "saxby<float>"] {
        let messages =
            Folder::new().refuse(&format!("run k.cu {name} --grid 1 --block 1"), 1, "saxby");
        assert!(messages.contains("saxpy") && messages.contains("count_up"), "{messages}");
    }
}

#[test]
fn what_a_kernel_prints_goes_to_standard_output() {
    let folder = Folder::new();
    folder.write(
        "p.cu",
        "#include <stdio.h>\n__global__ void hello(int n) { printf(\"n=%d\\n\", n); }",
    );
    let output = folder.command("run p.cu hello --grid 1 --block 1 i32:-7").output().unwrap();
    crate::folder::messages(&output, 0);
    assert_eq!(output.stdout, format!("n=-7{}", crate::folder::LINE_END).as_bytes());
}

#[cfg(target_os = "linux")]
#[test]
fn any_file_name_will_do() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let odd = |before: &str, after: &str| {
        let name = [before.as_bytes(), b"-caf\xe9 $(x): \"a\\b\"\n%s", after.as_bytes()].concat();
        OsStr::from_bytes(&name).to_owned()
    };
    let folder = Folder::new();
    folder.write(odd("", "/k.h"), crate::folder::KERNELS);
    folder.write(odd("", "/-k.CU"), "#include \"k.h\"\n");
    folder.write(odd("", ".NPY"), crate::folder::vector("<i4", &[4]));
    let mut command = folder.command("run --grid 1 --block 1 --");
    command.args([
        odd("", "/-k.CU"),
        "count_up".into(),
        odd("inout:", ".NPY"),
        odd("out:i32:1:", ".b"),
    ]);
    crate::folder::messages(&command.output().unwrap(), 0);
    assert_eq!((folder.values(odd("", ".NPY")), folder.values(odd("", ".b"))), (vec![5], vec![5]));
}

#[test]
fn the_cache_notices_a_header_on_cpath_that_is_edited_or_hidden() {
    let (folder, cache) = (Folder::new(), Folder::new());
    folder.write("a.cu", format!("#include <value.h>\n{ANSWER}"));
    folder.write("first/other.h", "");
    let path = std::env::join_paths([folder.path("first"), folder.path("second")]).unwrap();
    for (header, value) in [("second/value.h", 1), ("second/value.h", 22), ("first/value.h", 333)] {
        folder.write(header, format!("#define VALUE {value}"));
        let mut command = folder.command(&format!("run a.cu {RUN}"));
        command.env("CPATH", &path).env("STREAMEXEC_CACHE_DIR", cache.path(""));
        crate::folder::messages(&command.env("STREAMEXEC_CACHE_MIB", "64").output().unwrap(), 0);
        assert_eq!(folder.values::<i32>("a.npy"), [value]);
    }
    assert!(!cache.snapshot().is_empty());
}
