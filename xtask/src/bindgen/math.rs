//! The bindings of the vendors' matrix and FFT libraries. NVIDIA's are made from CUDA 13's headers
//! and checked against CUDA 11's. AMD's are made from ROCm 6's.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::bindings::Bindings;
use super::routine_list::RoutineList;
use crate::fetch::{CUDA_11, CUDA_13, HIP_6, HIPBLAS, HIPFFT, MATH_11, MATH_13, Repository};
use crate::workspace;

/// What the libraries' headers take from the toolkits and from their own builds.
const STAND_INS: [(&str, &str); 9] = [
    ("driver_types.h", "#pragma once\n#include <stddef.h>\ntypedef void* cudaStream_t;"),
    (
        "cuComplex.h",
        "#pragma once\ntypedef struct { float x, y; } cuComplex;\ntypedef struct { double x, y; } cuDoubleComplex;",
    ),
    ("cuda_fp16.h", ""),
    ("cuda_bf16.h", ""),
    ("hipblas-export.h", "#define HIPBLAS_EXPORT"),
    ("hipblas-version.h", ""),
    ("hipfft-export.h", "#define HIPFFT_EXPORT"),
    ("hipfft-version.h", ""),
    (
        "hip/hip_complex.h",
        "#pragma once\ntypedef struct { float x, y; } hipComplex;\ntypedef struct { double x, y; } hipDoubleComplex;",
    ),
];

pub fn generate() -> Result<Vec<(PathBuf, String)>> {
    let stand_ins = tempfile::tempdir()?;
    fs::create_dir(stand_ins.path().join("hip"))?;
    STAND_INS.iter().try_for_each(|(name, text)| fs::write(stand_ins.path().join(name), text))?;
    let builder = |toolkit: &Path| {
        let folders = [stand_ins.path(), toolkit].map(|folder| format!("-I{}", folder.display()));
        bindgen::builder()
            .clang_args(folders)
            .clang_args(["-D__HIP_PLATFORM_AMD__", "-D__host__=", "-D__device__="])
            .allowlist_item("cublasLt(Epilogue|ReductionScheme)_t|cublasOperation_t")
            .allowlist_item("(CU|HIP)FFT_(FORWARD|INVERSE|BACKWARD)")
    };
    let nvidia = |module: &str, old_wheel: &str, file: &str, result: &str| -> Result<_> {
        let folder = workspace::root().join("crates/cuda-driver-sys/src").join(module);
        let list = RoutineList::read(&folder.join("routines.rs"))?;
        let include = |root: PathBuf, wheel: &str| root.join("nvidia").join(wheel).join("include");
        let parse = |toolkit: PathBuf, own: PathBuf| {
            let builder = builder(&toolkit).clang_arg(format!("-I{}", own.display()));
            Bindings::parse(builder, &own.join(file), &list)
        };
        let mut bindings =
            parse(include(CUDA_13.fetch()?, "cu13"), include(MATH_13.fetch()?, "cu13"))?;
        let older =
            parse(include(CUDA_11.fetch()?, "cuda_runtime"), include(MATH_11.fetch()?, old_wheel))?;
        bindings.require(list.all(), MATH_13.name)?;
        bindings.check_against(&older, &list, MATH_11.name)?;
        bindings.name_codes(result);
        Ok((
            folder.join("bindings.rs"),
            bindings.render("math", &format!("{file} of {}", MATH_13.name)),
        ))
    };
    let amd = |module: &str, source: &Repository, file: &str, result: &str| -> Result<_> {
        let folder = workspace::root().join("crates/hip-sys/src").join(module);
        let list = RoutineList::read(&folder.join("routines.rs"))?;
        let builder = builder(&HIP_6.fetch()?.join("triton/backends/amd/include"));
        let header = source.fetch()?.join("library/include").join(file);
        let mut bindings = Bindings::parse(builder, &header, &list)?;
        bindings.require(list.all(), source.name)?;
        bindings.name_codes(result);
        Ok((
            folder.join("bindings.rs"),
            bindings.render("math", &format!("{file} of {}", source.name)),
        ))
    };
    Ok(vec![
        nvidia("cublaslt", "cublas", "cublasLt.h", "cublasStatus_t")?,
        nvidia("cufft", "cufft", "cufft.h", "cufftResult_t")?,
        amd("hipblas", &HIPBLAS, "hipblas.h", "hipblasStatus_t")?,
        amd("hipfft", &HIPFFT, "hipfft/hipfft.h", "hipfftResult_t")?,
    ])
}
