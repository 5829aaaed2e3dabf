//! Builds the stand-in drivers as shared libraries in `OUT_DIR`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ENGINE: [&str; 5] = ["calls", "devices", "memory", "modules", "streams"];

/// Each driver exports what the one before it does, and the routines of one more file.
const CUDA_DRIVERS: [(&str, &str); 4] =
    [("core", "core"), ("11.8", "since_11_8"), ("12.4", "since_12_4"), ("13.0", "since_13")];

/// The versions of NVRTC that tests may ask for.
const NVRTC_VERSIONS: [&str; 5] = ["11.8", "12.4", "12.9", "13.0", "14.1"];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=stand-in");
    if env::var("CARGO_CFG_TARGET_OS")? != "linux" {
        return Ok(());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let cubin = fs::read("stand-in/cuda/kernels.cubin")?;
    let numbers: Vec<_> = cubin.iter().map(u8::to_string).collect();
    fs::write(out.join("kernels.cubin.inc"), numbers.join(","))?;

    let mut build = cc::Build::new();
    build.cpp(true).std("c++17").opt_level(0).debug(false).cargo_metadata(false).include(&out);
    // Many copies are loaded into one process, and must share no state.
    build.flag("-fvisibility=hidden").flag_if_supported("-fno-gnu-unique");
    let compile = |name: String| -> Result<Vec<PathBuf>> {
        Ok(build.clone().file(format!("stand-in/{name}.cpp")).try_compile_intermediates()?)
    };

    let mut objects = Vec::new();
    for file in ENGINE {
        objects.extend(compile(format!("engine/{file}"))?);
    }
    for (driver, file) in CUDA_DRIVERS {
        objects.extend(compile(format!("cuda/{file}"))?);
        link(&build, &objects, &out.join(format!("cuda-{driver}.so")), None)?;
    }
    link(&build, &compile("cuda/nvrtc".into())?, &out.join("nvrtc.so"), None)?;

    // NVRTC finds its builtins by name alone, so an empty library of that name will do.
    let empty = [out.join("empty.cpp")];
    fs::write(&empty[0], "")?;
    for name in NVRTC_VERSIONS.map(|version| format!("libnvrtc-builtins.so.{version}")) {
        link(&build, &empty, &out.join(&name), Some(&name))?;
    }
    Ok(())
}

/// Without a `soname`, the loader never takes one test's copy for the library that another seeks.
fn link(build: &cc::Build, inputs: &[PathBuf], output: &Path, soname: Option<&str>) -> Result<()> {
    let mut command = build.try_get_compiler()?.to_command();
    // The threads of its streams outlive any `dlclose`.
    command.args(["-shared", "-pthread", "-Wl,-z,nodelete", "-Wl,-Bsymbolic", "-s"]);
    command.args(soname.map(|name| format!("-Wl,-soname,{name}")));
    let status = command.args(inputs).arg("-ldl").arg("-o").arg(output).status()?;
    status.success().then_some(()).ok_or_else(|| format!("cannot link {}", output.display()).into())
}
