//! Compiles with the real NVRTC, which needs no GPU. `STREAMEXEC_NVRTC_LIBRARY` chooses the release.
#![allow(clippy::unwrap_used)]

use gpu_core::{Backend, CompileOptions, Error, ErrorKind, Image, Result};
use gpu_cuda::CudaBackend;
use gpu_dialect::{LIBRARY_HEADERS, STD_HEADERS};
use gpu_image::Format;

fn compile(source: &str, target: &str, options: &CompileOptions) -> Result<Image> {
    CudaBackend::new().compile(source, target, options)
}

fn refusal(source: &str, options: &CompileOptions) -> Error {
    compile(source, "sm_90", options).unwrap_err()
}

/// The symbols of the kernels, from a compile with no warning.
fn kernels(source: &str, target: &str, options: &CompileOptions) -> Vec<String> {
    let image = compile(source, target, options).unwrap();
    assert_eq!(image.log, "", "for {target}");
    let contents = gpu_image::inspect(&image.bytes).unwrap();
    contents.images[0].kernels.iter().map(|kernel| kernel.symbol.clone()).collect()
}

const EMPTY: &str = "extern \"C\" __global__ void k() {}";

/// The built-in headers take a different path on each.
const TARGETS: [&str; 3] = ["sm_75", "sm_80", "sm_90"];

#[test]
#[ignore = "needs NVRTC"]
fn target_decides_between_a_cubin_and_ptx() {
    for (target, format) in [("sm_80", Format::Cubin), ("compute_80", Format::Ptx)] {
        let image = compile(EMPTY, target, &CompileOptions::new()).unwrap();
        let contents = gpu_image::inspect(&image.bytes).unwrap();
        assert_eq!((contents.format, contents.images[0].target.as_str()), (format, "sm_80"));
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn unknown_target_is_named_with_the_range() {
    let error = compile(EMPTY, "sm_20", &CompileOptions::new()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.message().contains("sm_20: its targets run from sm_"), "{error}");
}

#[test]
#[ignore = "needs NVRTC"]
fn components_name_nvrtc_and_its_builtins() {
    let components = CudaBackend::new().components();
    let text = components.into_iter().find(|(role, _)| role == "compiler").unwrap().1.unwrap();
    assert!(text.starts_with("NVRTC 1") && text.contains("nvrtc-builtins"), "{text}");
}

#[test]
#[ignore = "needs NVRTC"]
fn differential_table_compiles_with_the_built_in_narrow_floats() {
    let is_ours = |(name, _): &(&str, _)| ["half", "bfloat16", "fp8"].contains(name);
    for (name, source) in gpu_conformance::language::table_sources().filter(is_ours) {
        // The other tests here compile for the later targets.
        let image = compile(&source, "compute_75", &CompileOptions::new());
        assert_eq!(image.unwrap_or_else(|error| panic!("{name}: {error}")).log, "", "{name}");
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn standard_headers_hold_the_standard_values() {
    let source = include_str!("kernels/standard.cu");
    assert_eq!(kernels(source, "sm_90", &CompileOptions::new()), ["standard"]);
}

#[test]
#[ignore = "needs NVRTC"]
fn each_header_compiles_alone_and_twice() {
    let nvidia = "cuda.h cuda_runtime.h cuda_fp16.h cuda_bf16.h cuda_fp8.h math_constants.h \
                  cooperative_groups.h cuda/std/limits hip/hip_runtime.h hip/hip_fp16.h";
    let libraries = LIBRARY_HEADERS.iter().filter(|(_, text)| text.starts_with("//"));
    for name in STD_HEADERS.iter().chain(libraries).map(|(name, _)| *name).chain(nvidia.split(' '))
    {
        let source = format!("#include <{name}>\n#include \"{name}\"\n{EMPTY}");
        assert_eq!(kernels(&source, "compute_80", &CompileOptions::new()), ["k"], "{name}");
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn narrow_floats_compile_for_each_generation() {
    let halves = CompileOptions::new()
        .instantiate("operations<half, half2>")
        .instantiate("operations<nv_bfloat16, nv_bfloat162>")
        .instantiate("count<half, half2>")
        .instantiate("count<nv_bfloat16, nv_bfloat162>");
    let bytes = CompileOptions::new()
        .instantiate("round_trip<__nv_fp8_e4m3>")
        .instantiate("round_trip<__nv_fp8_e5m2>");
    for target in TARGETS {
        assert_eq!(kernels(include_str!("kernels/float16.cu"), target, &halves).len(), 6);
        assert_eq!(kernels(include_str!("kernels/float8.cu"), target, &bytes).len(), 2);
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn groups_and_hip_source_compile_for_each_generation() {
    let options = CompileOptions::new();
    for (target, with_groups) in TARGETS.into_iter().zip([2, 2, 3]) {
        assert_eq!(kernels(include_str!("kernels/groups.cu"), target, &options).len(), with_groups);
        assert_eq!(kernels(include_str!("kernels/hip.cu"), target, &options).len(), 1);
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn library_headers_host_code_and_guards_compile() {
    for (source, count) in include!("kernels/for_nvcc.rs") {
        assert_eq!(kernels(source, "compute_80", &CompileOptions::new()).len(), count);
    }
}

#[test]
#[ignore = "needs NVRTC"]
#[cfg(unix)]
fn toolkits_own_libraries_win_and_its_headers_are_not_called_missing() {
    // The test runs again, in a process whose NVRTC lies in a made-up toolkit.
    const IN_TOOLKIT: &str = "STREAMEXEC_TEST_IN_TOOLKIT";
    if std::env::var_os(IN_TOOLKIT).is_some() {
        let options = CompileOptions::new();
        assert_eq!(
            kernels(&format!("#include <mma.h>\n{EMPTY}"), "compute_80", &options),
            ["toolkits"]
        );
        let error = refusal(
            "#include <thrust/complex.h>\n__global__ void k(thrust::complex<float>*) {}",
            &options,
        );
        return assert!(error.message().contains("source file \"complex\""), "{error}");
    }
    let search = cuda_driver_sys::nvrtc::search(&gpu_dylib::Environment::current());
    let real = search.find(|file| file.canonicalize()).unwrap().with_file_name("");
    let toolkit =
        tempfile::tempdir_in(std::env::current_exe().unwrap().with_file_name("")).unwrap();
    let place = |name: &str| {
        let path = toolkit.path().join(name);
        std::fs::create_dir_all(path.with_file_name("")).unwrap();
        path
    };
    let mut nvrtc = None;
    for file in std::fs::read_dir(real).unwrap().map(|entry| entry.unwrap()) {
        let name = file.file_name().into_string().unwrap();
        if name.starts_with("libnvrtc.so.") || name.starts_with("libnvrtc-builtins.so.") {
            let copy = place(&format!("lib/{name}"));
            std::fs::hard_link(file.path(), &copy)
                .or_else(|_| std::fs::copy(file.path(), &copy).map(drop))
                .unwrap();
            nvrtc = nvrtc.or(name.starts_with("libnvrtc.so.").then_some(copy));
        }
    }
    for (name, text) in [
        ("cuda_fp16.h", ""),
        ("mma.h", "#define k toolkits"),
        ("thrust/complex.h", "#include <complex>"),
    ] {
        std::fs::write(place(&format!("include/{name}")), text).unwrap();
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.args(["--ignored", "toolkits_own_libraries_win"]).env(IN_TOOLKIT, "1");
    let output = child.env("STREAMEXEC_NVRTC_LIBRARY", nvrtc.unwrap()).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("1 passed"), "{report}");
}

#[test]
#[ignore = "needs NVRTC"]
fn source_may_count_on_nvccs_implied_names_or_define_them_itself() {
    let body = "extern \"C\" __global__ void k(float* x, uint64_t n) { *x = n ? INFINITY : 0; }";
    let own = "typedef unsigned long uint64_t;\n#define INFINITY __int_as_float(0x7f800000)\n";
    for source in [body, &format!("{own}{body}")] {
        assert_eq!(kernels(source, "sm_90", &CompileOptions::new()), ["k"]);
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn users_folder_wins_over_built_in_headers() {
    let folder = tempfile::Builder::new().prefix("a b é").tempdir().unwrap();
    std::fs::create_dir_all(folder.path().join("cccl/cuda/std")).unwrap();
    std::fs::write(folder.path().join("cuda_fp16.h"), "#define NAME(x) theirs_##x\n").unwrap();
    std::fs::write(folder.path().join("cccl/cuda/std/limits"), "#define K NAME(too)\n").unwrap();
    let source = "#include <cuda_fp16.h>\n#include <cuda/std/limits>\n#include <stdint.h>\n\
                  extern \"C\" __global__ void K(uint8_t) {}";
    for options in [
        CompileOptions::new().include_dir(folder.path()),
        CompileOptions::new().flag("cuda", format!("-I{}", folder.path().display())),
    ] {
        assert_eq!(kernels(source, "sm_90", &options), ["theirs_too"]);
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn options_reach_the_compiler() {
    let options = CompileOptions::new()
        .header("lib/a.h", "#include \"b.h\"\n")
        .header("lib/b.h", "static_assert(sizeof TEXT == 7 && TWICE(2) == 4);\n")
        .define("TEXT", "\"a, b c\"")
        .define("TWICE(x)", "(2 * (x))")
        .flag("hip", "--not-for-nvrtc")
        .fast_math(true)
        .instantiate("ns::k<int>");
    let source = "#include \"lib/a.h\"\n\
                  namespace ns { template <class T> __global__ void k(float* x) { *x = sinf(*x); } }";
    let image = compile(source, "compute_80", &options).unwrap();
    assert_eq!(image.instantiations, [("ns::k<int>".into(), "_ZN2ns1kIiEEvPf".into())]);
    assert!(String::from_utf8(image.bytes).unwrap().contains("sin.approx"));
}

#[test]
#[ignore = "needs NVRTC"]
fn source_as_editors_save_it_gives_the_same_code() {
    let options = CompileOptions::new();
    let saved = format!("\u{feff}// größe\r\n#define A \\\r\n 1\r\n{EMPTY}\r\n");
    let [saved, clean] = [&saved, EMPTY].map(|text| compile(text, "compute_80", &options).unwrap());
    assert_eq!(saved, clean);
}

#[test]
#[ignore = "needs NVRTC"]
fn error_names_the_file_the_line_and_only_the_real_mistake() {
    let source = "__global__ void k(uint32_t* x) {\n    *x = mistake;\n}";
    let error = refusal(source, &CompileOptions::new().file_name("my blür.cu"));
    assert_eq!(error.kind(), ErrorKind::Compile);
    assert!(error.message().contains("my blür.cu(2): error"), "{error}");
    assert_eq!(error.message().matches("error:").count(), 1, "{error}");
}

#[test]
#[ignore = "needs NVRTC"]
fn missing_header_bad_flag_and_nul_are_each_named() {
    let plain = CompileOptions::new();
    let error = refusal("#include <nowhere.h>", &plain);
    assert!(error.message().contains("nowhere.h") && error.remedy().is_some(), "{error}");
    let error = refusal(EMPTY, &plain.clone().flag("cuda", "--nonsense"));
    assert_eq!(error.kind(), ErrorKind::InvalidArgument);
    assert!(error.message().contains("--nonsense"), "{error}");
    assert!(refusal("\n\0int x;", &plain).message().contains("(2): the source holds a NUL"));
}
