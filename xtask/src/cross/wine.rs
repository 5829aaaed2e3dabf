//! Windows under Wine, in a prefix of its own. `tests/wine` has the programs that it is given.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::Emulated;
use crate::workspace;

/// The stand-in drivers use `std::thread`, which only the toolchain with POSIX threads has.
const CXX: &str = "x86_64-w64-mingw32-g++-posix";
const STAND_IN_CXX: &str = "CXX_x86_64_pc_windows_gnu";

/// `extra` goes to `cargo test`.
pub fn test_windows(extra: &[String]) -> Result<()> {
    workspace::install(&["g++-mingw-w64-x86-64-posix", "wine", "wine64"])?;
    let home = workspace::target().join("wine");
    let prefix = home.join("prefix");
    let [tools, temporary] = ["tools", "tmp"].map(|name| workspace::emptied(home.join(name)));
    let (tools, temporary) = (tools?, temporary?);
    let configure = |command: &mut Command| {
        command.env("WINEPREFIX", &prefix).env("WINEDEBUG", "-all").env("WINEPATH", &tools);
        // No installer for .NET or a browser is offered, and a crash opens no debugger.
        command.env("WINEDLLOVERRIDES", "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=");
    };
    let wine = |program: &str, args: &[&str]| {
        let mut command = Command::new(program);
        configure(&mut command);
        workspace::run(command.args(args))
    };

    let temporary = format!("Z:{}", temporary.display()).replace('/', "\\");
    for name in ["TMP", "TEMP"] {
        wine("wine", &["reg", "add", r"HKCU\Environment", "/f", "/v", name, "/d", &temporary])?;
    }
    let random = prefix.join("drive_c/windows/system32/bcryptprimitives.dll");
    if !random.exists() {
        build("random.cpp", &random, &["-shared".into()])?;
    }
    add_compiler(&tools)?;

    let system = Emulated {
        target: "x86_64-pc-windows-gnu",
        linker: "x86_64-w64-mingw32-gcc-posix",
        // The tests would take the stand-ins' compiler for their own.
        runner: &["env", "-u", STAND_IN_CXX, "wine"],
        // The command, and the libraries that handle files.
        packages: &["streamexec-cli", "streamexec-command-kit", "gpu-core", "gpu-dylib"],
        programs: &["--tests"],
    };
    // conda-forge has no standard library for MinGW.
    let mut cargo = system.cargo_test(&[&["-Zbuild-std".into()], extra].concat())?;
    configure(&mut cargo);
    let result = workspace::run(cargo.env(STAND_IN_CXX, CXX));
    // The prefix's own processes would linger for some seconds. This fails if they are gone.
    let _ = wine("wineserver", &["--kill"]);
    result
}

/// Puts a `g++.exe` in the folder, with the link that it needs there.
fn add_compiler(tools: &Path) -> Result<()> {
    workspace::run(Command::new("ln").args(["-s", "/"]).arg(tools.join("Z:")))?;
    let flags = [
        format!("-DCOMPILER=\"{CXX}\""),
        format!("-DDRIVES=\"{}\"", tools.display()),
        "-municode".into(),
    ];
    build("compiler.cpp", &tools.join("g++.exe"), &flags)
}

fn build(source: &str, output: &Path, flags: &[String]) -> Result<()> {
    let mut compiler = Command::new(CXX);
    compiler.args(["-std=c++17", "-static", "-s"]).args(flags);
    workspace::run(
        compiler.arg(workspace::root().join("tests/wine").join(source)).arg("-o").arg(output),
    )
}
