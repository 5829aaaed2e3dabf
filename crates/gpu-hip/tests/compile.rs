//! Compiles with the real hipRTC and loads the real runtime, neither of which needs a GPU.
//! `STREAMEXEC_HIPRTC_LIBRARY` and `STREAMEXEC_HIP_LIBRARY` choose the release.
#![allow(clippy::unwrap_used)]

use gpu_core::{Backend, CompileOptions, Error, ErrorKind, Image, Result};
use gpu_dialect::{LIBRARY_HEADERS, STD_HEADERS};
use gpu_dylib::{Environment, Library};
use gpu_hip::HipBackend;
use gpu_image::Format;
use hip_sys::runtime::{self, Runtime};

/// A source that was written for the NVIDIA backend's tests.
macro_rules! nvidias {
    ($file:literal) => {
        include_str!(concat!("../../gpu-cuda/tests/kernels/", $file))
    };
}

fn compile(source: &str, target: &str, options: &CompileOptions) -> Result<Image> {
    HipBackend::new().compile(source, target, options)
}

fn refusal(source: &str, options: &CompileOptions) -> Error {
    compile(source, "gfx942", options).unwrap_err()
}

/// The symbols of the kernels, from a compile with no warning.
fn kernels(source: &str, target: &str, options: &CompileOptions) -> Vec<String> {
    let image = compile(source, target, options).unwrap_or_else(|error| panic!("{error}"));
    assert!(image.log.is_empty(), "for {target}: {}", image.log);
    let contents = gpu_image::inspect(&image.bytes).unwrap();
    contents.images[0].kernels.iter().map(|kernel| kernel.symbol.clone()).collect()
}

const EMPTY: &str = "extern \"C\" __global__ void k() {}";

/// One with waves of 64, and one with waves of 32.
const TARGETS: [&str; 2] = ["gfx942", "gfx1100"];

#[test]
#[ignore = "needs the HIP runtime"]
fn runtime_exports_every_listed_routine() {
    let search = runtime::search(&Environment::current());
    // SAFETY: whatever has the runtime's name is trusted to be the runtime.
    let file = search.find(|file| unsafe { Library::open(file) }).unwrap();
    let listed = Runtime::REQUIRED.iter().chain(Runtime::OPTIONAL);
    let lacks = |name: &&&str| file.address(&std::ffi::CString::new(**name).unwrap()).is_null();
    assert_eq!(listed.filter(lacks).collect::<Vec<_>>(), [&""; 0]);
    // It has exit handlers, and other tests may be using it.
    std::mem::forget(file);
}

#[test]
#[ignore = "needs the HIP runtime"]
fn runtime_starts_or_says_that_it_sees_no_gpu() {
    match HipBackend::new().device_count() {
        Ok(count) => assert!(count > 0),
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::NoDevice, "{error}");
            assert_eq!(error.code().unwrap().name, "hipErrorNoDevice", "{error}");
            assert!(error.message().contains("libamdhip64"), "{error}");
        }
    }
}

#[test]
#[ignore = "needs hipRTC"]
fn code_object_is_for_the_whole_target() {
    for target in ["gfx906:sramecc+:xnack-", "gfx90a:xnack+", "gfx942", "gfx1100"] {
        let image = compile(EMPTY, target, &CompileOptions::new()).unwrap();
        let contents = gpu_image::inspect(&image.bytes).unwrap();
        assert_eq!((contents.format, &*contents.images[0].target), (Format::CodeObject, target));
    }
}

#[test]
#[ignore = "needs hipRTC"]
fn unknown_target_is_named_with_the_compiler() {
    for target in ["gfx999", "gfx1100:xnack+"] {
        let error = compile(EMPTY, target, &CompileOptions::new()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
        assert!(error.message().contains(&format!("for {target} with hipRTC")), "{error}");
    }
}

#[test]
#[ignore = "needs hipRTC"]
fn components_name_hiprtc_and_its_comgr() {
    let components = HipBackend::new().components();
    let text = components.into_iter().find(|(role, _)| role == "compiler").unwrap().1.unwrap();
    assert!(text.starts_with("hipRTC") && text.contains("amd_comgr"), "{text}");
}

#[test]
#[ignore = "needs hipRTC"]
fn differential_table_compiles() {
    for (name, source) in gpu_conformance::language::table_sources() {
        assert_eq!(kernels(&source, "gfx942", &CompileOptions::new()), ["table"], "{name}");
    }
}

#[test]
#[ignore = "needs hipRTC"]
fn types_are_cudas_unless_the_source_needs_hips() {
    for (body, symbol) in [
        ("v->x = *h;", "_Z1kP6float4P6__half"),
        ("*v = *v * 2.0f + float4(1);", "_Z1kP15HIP_vector_typeIfLj4EEP6__half"),
        (
            "*h = __hmax_nan(*h, __half_raw(*h).data); v->data.y = 0;",
            "_Z1kP15HIP_vector_typeIfLj4EEP6__half",
        ),
    ] {
        let source =
            format!("#include <cuda_fp8.h>\n__global__ void k(float4* v, half* h) {{ {body} }}");
        assert_eq!(kernels(&source, "gfx942", &CompileOptions::new()), [symbol], "{body}");
    }
}

#[test]
#[ignore = "needs hipRTC"]
fn standard_headers_hold_the_standard_values() {
    assert_eq!(kernels(nvidias!("standard.cu"), "gfx942", &CompileOptions::new()), ["standard"]);
}

#[test]
#[ignore = "needs hipRTC"]
fn each_header_compiles_alone_and_twice() {
    let others = "cuda.h cuda_runtime.h cuda_fp16.h cuda_bf16.h cuda_fp8.h math_constants.h \
                  cooperative_groups.h cooperative_groups/reduce.h cuda/std/limits vector_types.h \
                  hip/hip_runtime.h hip/hip_fp16.h hip/hip_bf16.h hip/hip_cooperative_groups.h";
    let libraries = LIBRARY_HEADERS.iter().filter(|(_, text)| text.starts_with("//"));
    for name in STD_HEADERS.iter().chain(libraries).map(|(name, _)| *name).chain(others.split(' '))
    {
        let source = format!("#include <{name}>\n#include \"{name}\"\n{EMPTY}");
        assert_eq!(kernels(&source, "gfx942", &CompileOptions::new()), ["k"], "{name}");
    }
}

#[test]
#[ignore = "needs hipRTC"]
fn narrow_floats_compile_for_both_widths() {
    let halves = CompileOptions::new()
        .instantiate("operations<half, half2>")
        .instantiate("operations<nv_bfloat16, nv_bfloat162>")
        .instantiate("count<half, half2>")
        .instantiate("count<nv_bfloat16, nv_bfloat162>");
    let bytes = CompileOptions::new()
        .instantiate("round_trip<__nv_fp8_e4m3>")
        .instantiate("round_trip<__nv_fp8_e5m2>");
    for target in TARGETS {
        assert_eq!(kernels(nvidias!("float16.cu"), target, &halves).len(), 6);
        assert_eq!(kernels(nvidias!("float8.cu"), target, &bytes).len(), 2);
    }
}

#[test]
#[ignore = "needs hipRTC"]
fn sources_in_either_spelling_compile_for_both_widths() {
    for (source, count) in [
        (nvidias!("groups.cu"), 2),
        (nvidias!("hip.cu"), 1),
        (include_str!("kernels/numbers.cu"), 4),
        (include_str!("kernels/waves.cu"), 2),
        (include_str!("../../gpu-conformance/src/language/blocks.cu"), 6),
        (include_str!("../../gpu-conformance/src/language/numbers.cu"), 5),
        (include_str!("../../examples/kernels/photo.cu"), 2),
    ] {
        for target in TARGETS {
            assert_eq!(kernels(source, target, &CompileOptions::new()).len(), count);
        }
    }
}

#[test]
#[ignore = "needs hipRTC"]
fn library_headers_host_code_and_guards_compile() {
    for (source, count) in include!("../../gpu-cuda/tests/kernels/for_nvcc.rs") {
        assert_eq!(kernels(source, "gfx942", &CompileOptions::new()).len(), count);
    }
}

#[test]
#[ignore = "needs hipRTC"]
fn inline_ptx_and_textures_are_refused_with_their_line_and_a_remedy() {
    for (line, remedy) in [
        (r#"asm("mov.u32 %0, %%laneid;" : "=r"(*(int*)x));"#, "inline PTX"),
        (r#"asm("ex2.approx.f32 %0, %0;" : "+f"(*x));"#, "inline PTX"),
        ("*x = tex2D<float>(cudaTextureObject_t(), 0, 0);", "textures"),
    ] {
        let error =
            refusal(&format!("__global__ void k(float* x) {{\n{line} }}"), &CompileOptions::new());
        assert!(
            error.message().contains("kernel.cu:2") && error.remedy().unwrap().contains(remedy),
            "{error}"
        );
    }
}

#[test]
#[ignore = "needs hipRTC"]
fn masks_widen_only_where_the_source_or_a_header_asks_for_the_width() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("asks.h"), "int width() { return warpSize; }\n").unwrap();
    let options = CompileOptions::new().include_dir(folder.path());
    for (first, target, bytes) in [
        ("", "gfx942", 4),
        ("#include <hip/hip_runtime.h>", "gfx942", 8),
        ("#include <asks.h>", "gfx942", 8),
        ("#include <asks.h>", "gfx1100", 4),
        ("// warpSize, __HIP__ and #include <hip/hip_runtime.h>", "gfx942", 4),
        ("#include <iostream>\nstatic_assert(warpSize == 32);", "gfx942", 4),
        ("#include <mma.h>\n#ifdef USE_ROCM\n#include <hip/hip_runtime.h>\n#endif", "gfx942", 4),
        ("#include <iostream>\n#include <hip/hip_runtime.h>", "gfx942", 8),
    ] {
        let check = format!("static_assert(sizeof __ballot_sync(~0u, 1) == {bytes});");
        let source = format!("{first}\nextern \"C\" __global__ void k() {{ {check} }}");
        assert_eq!(kernels(&source, target, &options), ["k"]);
    }
}

#[test]
#[ignore = "needs hipRTC"]
fn source_may_count_on_nvccs_implied_names_or_define_them_itself() {
    let body = "extern \"C\" __global__ void k(float* x, uint8_t n) { *x = n ? INFINITY : 0; }";
    let own = "typedef unsigned char uint8_t;\n#define INFINITY __int_as_float(0x7f800000)\n";
    for source in [body, &format!("{own}{body}")] {
        assert_eq!(kernels(source, "gfx942", &CompileOptions::new()), ["k"]);
    }
}

#[test]
#[ignore = "needs hipRTC"]
fn kernels_are_instantiated_explicitly_beside_plain_helpers_and_implied_names() {
    let source = "int twice(int x) { return 2 * x; }
        template <class T> __global__ void k(T* x) { *x = twice(*x); }
        #define MAKE(T) template __global__ void k<T>(T*);
        MAKE(int) MAKE(uint8_t)
        template <> __global__ void k<float>(float* x) { *x = 0; }";
    for target in TARGETS {
        assert_eq!(kernels(source, target, &CompileOptions::new()).len(), 3);
    }
}

#[test]
#[ignore = "needs hipRTC"]
fn users_folder_wins_over_built_in_headers() {
    let folder = tempfile::Builder::new().prefix("a b é").tempdir().unwrap();
    std::fs::write(folder.path().join("cuda_fp16.h"), "#define K theirs\n").unwrap();
    let source = "#include <cuda_fp16.h>\n#include <stdint.h>\n\
                  extern \"C\" __global__ void K(uint8_t) {}";
    let options = CompileOptions::new().include_dir(folder.path());
    assert_eq!(kernels(source, "gfx942", &options), ["theirs"]);
}

#[test]
#[ignore = "needs hipRTC"]
fn options_reach_the_compiler() {
    let options = CompileOptions::new()
        .header("lib/a.h", "#include \"b.h\"\n")
        .header("lib/b.h", "static_assert(sizeof TEXT == 7 && TWICE(2) == FOUR);\n")
        .define("TEXT", "\"a, b c\"")
        .define("TWICE(x)", "(2 * (x))")
        .flag("hip", "-DFOUR=4")
        .flag("cuda", "--not-for-hiprtc")
        .instantiate("ns::k<int>");
    let source = "#include \"lib/a.h\"\n\
                  namespace ns { template <class T> __global__ void k(float* x) { *x /= x[1]; } }";
    let image = compile(source, "gfx942", &options).unwrap();
    assert_eq!(image.instantiations, [("ns::k<int>".into(), "_ZN2ns1kIiEEvPf".into())]);
    let [fast, lines] = [options.clone().fast_math(true), options.line_info(true)]
        .map(|options| compile(source, "gfx942", &options).unwrap().bytes);
    let has_lines = |code: &[u8]| code.windows(11).any(|name| name == b".debug_line");
    assert!(fast != image.bytes && has_lines(&lines) && !has_lines(&image.bytes));
}

#[test]
#[ignore = "needs hipRTC"]
fn source_as_editors_save_it_compiles() {
    let saved = format!("\u{feff}// größe\r\n#define A \\\r\n 1\r\n{EMPTY}\r\n");
    assert_eq!(kernels(&saved, "gfx942", &CompileOptions::new()), ["k"]);
}

#[test]
#[ignore = "needs hipRTC"]
fn error_names_the_file_the_line_and_only_the_real_mistake() {
    let source = "__global__ void k(uint8_t* x) {\n    *x = mistake;\n}";
    let error = refusal(source, &CompileOptions::new().file_name("my blür.cu"));
    assert_eq!(error.kind(), ErrorKind::Compile);
    assert!(error.message().contains("my blür.cu:2:10: error"), "{error}");
    assert_eq!(error.message().matches("error:").count(), 1, "{error}");
}

#[test]
#[ignore = "needs hipRTC"]
fn missing_header_bad_flag_and_nul_are_each_named() {
    let plain = CompileOptions::new();
    let error = refusal("#include <nowhere.h>", &plain);
    assert!(error.message().contains("nowhere.h"), "{error}");
    let error = refusal(EMPTY, &plain.clone().flag("hip", "--nonsense"));
    assert!(error.message().contains("--nonsense"), "{error}");
    assert!(refusal("\n\0int x;", &plain).message().contains("(2): the source holds a NUL"));
}

#[test]
#[ignore = "needs hipRTC"]
fn source_that_would_run_on_loading_is_refused() {
    let source =
        "__device__ int x;\n__attribute__((constructor)) __device__ void f() { x = clock(); }";
    let error = refusal(source, &CompileOptions::new());
    assert!(error.message().contains("constructor"), "{error}");
}
