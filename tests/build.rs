//! Builds the stand-in drivers as shared libraries in `OUT_DIR`, and the bindings of `typed/`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ENGINE: [&str; 10] = [
    "calls",
    "capture",
    "devices",
    "events",
    "memory",
    "modules",
    "other_library",
    "stalls",
    "streams",
    "virtual_memory",
];

/// Each driver exports what the one before it does, and the routines of one more file.
const CUDA_DRIVERS: [(&str, &str); 4] =
    [("core", "core"), ("11.8", "since_11_8"), ("12.4", "since_12_4"), ("13.0", "since_13")];

/// The versions of NVRTC that tests may ask for.
const NVRTC_VERSIONS: [&str; 5] = ["11.8", "12.4", "12.9", "13.0", "14.1"];

/// Keeps a library loaded, since the threads of its streams outlive any `dlclose`. A DLL pins itself.
const STAYS: &str = "-Wl,-z,nodelete";

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=stand-in");
    println!("cargo::rustc-check-cfg=cfg(cross_compiled)");
    if env::var("TARGET")? != env::var("HOST")? {
        println!("cargo::rustc-cfg=cross_compiled");
    }
    let typed = streamexec::Embed::new("typed/kernels.cu");
    typed.clone().with_source().bindings("typed")?;
    let options = streamexec::CompileOptions::new().instantiate("sets::scale<long long, -3>");
    typed.options(options).target_if_available("host").bindings("instances")?;
    let options =
        streamexec::CompileOptions::new().include_dir("typed/include").define("STEP", "2");
    let offset = streamexec::Embed::new("typed/offset.cu").with_source();
    offset.options(options.instantiate("offset<int>")).bindings("offset")?;
    let is_linux = env::var("CARGO_CFG_TARGET_OS")? == "linux";
    if !is_linux && !env::var("TARGET")?.ends_with("windows-gnu") {
        return Ok(());
    }
    let stays: &[&str] = if is_linux { &[STAYS] } else { &[] };
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for (vendor, name) in [("cuda", "kernels.cubin"), ("hip", "kernels.hsaco")] {
        let code = fs::read(format!("stand-in/{vendor}/{name}"))?;
        let numbers: Vec<_> = code.iter().map(u8::to_string).collect();
        fs::write(out.join(format!("{name}.inc")), numbers.join(","))?;
    }

    let mut build = cc::Build::new();
    build.cpp(true).std("c++17").opt_level(0).debug(false).cargo_metadata(false).include(&out);
    // Many copies are loaded into one process, and must share no state.
    build.flag("-fvisibility=hidden").flag_if_supported("-fno-gnu-unique");
    build.flag("-Wno-missing-field-initializers");
    let compile = |name: String| -> Result<Vec<PathBuf>> {
        Ok(build.clone().file(format!("stand-in/{name}.cpp")).try_compile_intermediates()?)
    };

    let system = compile("engine/system".into())?;
    let mut engine = system.clone();
    for file in ENGINE {
        engine.extend(compile(format!("engine/{file}"))?);
    }
    let mut cuda = engine.clone();
    for (driver, file) in CUDA_DRIVERS {
        cuda.extend(compile(format!("cuda/{file}"))?);
        link(&build, &cuda, &out.join(format!("cuda-{driver}.so")), stays)?;
    }
    let nvrtc = [system.clone(), compile("cuda/nvrtc".into())?].concat();
    link(&build, &nvrtc, &out.join("nvrtc.so"), stays)?;

    let core = [engine, compile("hip/core".into())?].concat();
    let (since_6, extras) = (compile("hip/since_6".into())?, compile("hip/extras".into())?);
    let hip = [&*core, &since_6, &extras].concat();
    let hiprtc = [system, compile("hip/hiprtc".into())?].concat();
    link(&build, &[&*core, &since_6].concat(), &out.join("hip-core.so"), stays)?;
    link(&build, &[core, extras].concat(), &out.join("hip-5.so"), stays)?;
    link(&build, &hip, &out.join("hip-6.so"), stays)?;
    link(&build, &hiprtc, &out.join("hiprtc.so"), stays)?;

    // NVRTC finds its builtins by name alone, so an empty library of that name will do.
    let empty = [out.join("empty.cpp")];
    fs::write(&empty[0], "")?;
    for name in NVRTC_VERSIONS.map(|version| format!("libnvrtc-builtins.so.{version}")) {
        let flags = [STAYS, &format!("-Wl,-soname,{name}")];
        link(&build, &empty, &out.join(&name), if is_linux { &flags } else { &[] })?;
    }
    if !is_linux {
        return Ok(());
    }

    // These are for `tables/`, which links them, and unloads copies of them. Cargo puts the folder
    // on the tests' library path, so they have names that no search looks for.
    let linked = out.join("linked");
    fs::create_dir_all(&linked)?;
    for (name, objects) in [("cuda", cuda), ("nvrtc", nvrtc), ("hip", hip), ("hiprtc", hiprtc)] {
        link(&build, &objects, &linked.join(format!("libstand_in_{name}.so")), &[])?;
    }
    println!("cargo::rustc-link-search=native={}", linked.display());
    Ok(())
}

/// Without a `soname`, the loader never takes one test's copy for the library that another seeks.
fn link(build: &cc::Build, inputs: &[PathBuf], output: &Path, flags: &[&str]) -> Result<()> {
    let mut command = build.try_get_compiler()?.to_command();
    // A DLL takes the C++ library with it, which is on no path of the tests' machine.
    let system: &[&str] = match env::var("CARGO_CFG_TARGET_OS")?.as_str() {
        "windows" => &["-static"],
        _ => &["-Wl,-Bsymbolic", "-ldl"],
    };
    command.args(["-shared", "-pthread", "-s"]).args(flags);
    let status = command.args(inputs).args(system).arg("-o").arg(output).status()?;
    status.success().then_some(()).ok_or_else(|| format!("cannot link {}", output.display()).into())
}
