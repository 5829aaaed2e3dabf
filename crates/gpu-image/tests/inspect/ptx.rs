//! PTX as people and other compilers write it.

use gpu_image::{Code, inspect};

const HEADER: &str = ".version 8.0\n.target texmode_independent, sm_80, debug\n.address_size 64\n";

fn read(body: &str) -> Code {
    inspect(format!("{HEADER}{body}").as_bytes()).unwrap().images.remove(0)
}

#[test]
fn only_defined_entries_are_kernels() {
    let code = read(
        r#"// .entry a() {}
        /* .entry b() {} */
        .file 1 "dir\" .entry c() {}", 12, 34
        .extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);
        .func d() { { ret; } }
        .entry e(.param .u32 n);
        .pragma "nounroll";
        .weak .entry e(.param .u32 n) .maxntid 1, 1, 1 .pragma "nounroll"; { .pragma "}"; ret; }
        .section .debug_loc { }
        .entry f { ret; }"#,
    );
    assert_eq!(code.target, "sm_80");
    assert_eq!(code.kernels.iter().map(|k| k.symbol.as_str()).collect::<Vec<_>>(), ["e", "f"]);
}

#[test]
fn alignment_of_a_pointee_is_not_the_pointers() {
    let code = read(
        ".entry k(.param.b8 a, .param.u64.ptr.global.align 128 b, .param .align 0x10 .b8 c[3]) {}",
    );
    let params = code.kernels[0].params.as_ref().unwrap();
    let layout: Vec<_> = params.iter().map(|p| (p.offset, p.size, p.align.unwrap())).collect();
    assert_eq!(layout, [(0, 1, 1), (8, 8, 8), (16, 3, 16)]);
}

#[test]
fn parameters_that_cannot_be_laid_out_are_unknown() {
    for params in [".param .texref t", ".param .b64 a[4294967296]", ".param .b8 a[]"] {
        assert_eq!(read(&format!(".entry k({params}) {{}}")).kernels[0].params, None);
    }
}

#[test]
fn variables_have_their_whole_size() {
    let code = read(
        ".global .u16 a, b[2][3] = {{1, 2, 3}, {4, 5, 6}};
        .visible .const .v4 .f32 c;
        .global .attribute(.managed) .align 8 .u64 d[] = {generic(a), 0, 0};
        .extern .global .u32 elsewhere;
        .extern .shared .b8 dynamic[];
        .global .texref texture;",
    );
    let globals: Vec<_> = code.globals.iter().map(|g| (g.symbol.as_str(), g.size)).collect();
    assert_eq!(globals, [("a", 2), ("b", 12), ("c", 16), ("d", 24)]);
}

#[test]
fn nul_may_end_the_text_but_not_hide_part_of_it() {
    assert_eq!(read(".entry k() {}\0\0"), read(".entry k() {}"));
    assert!(inspect(format!("{HEADER}\0.entry k() {{}}").as_bytes()).is_err());
}

#[test]
fn error_names_the_line() {
    let error =
        inspect(format!("{HEADER}\n.entry k(.param .u32 a; ) {{}}").as_bytes()).unwrap_err();
    assert!(error.to_string().contains("line 5"), "{error}");
}
