//! With the feature `mpi`, compiles the glue with the MPI that `MPICC` or the path offers.

#[cfg(feature = "mpi")]
#[path = "build/run_path.rs"]
mod run_path;

#[cfg(not(feature = "mpi"))]
fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}

#[cfg(feature = "mpi")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    const GLUE: &str = "src/engine/mpi/glue.c";
    println!("cargo::rerun-if-changed={GLUE}\ncargo::rerun-if-env-changed=MPICC");
    let wrapper = std::env::var("MPICC").unwrap_or_else(|_| "mpicc".into());
    let shown = std::process::Command::new(&wrapper).arg("-show").output().map_err(|error| {
        format!("the feature `mpi` needs an MPI's compiler wrapper, but {wrapper}: {error}")
    })?;
    cc::Build::new().compiler(&wrapper).file(GLUE).try_compile("streamexec_mpi")?;
    let flags = String::from_utf8(shown.stdout)?;
    if std::env::var("CARGO_CFG_TARGET_OS")? == "linux"
        && let Some(library) = run_path::library(&flags)
    {
        let (compiler, folder) = (cc::Build::new().try_get_compiler()?, std::env::var("OUT_DIR")?);
        run_path::build_stub(compiler.to_command(), &library, folder.as_ref())?;
        println!("cargo::rustc-link-search=native={folder}");
        println!("cargo::rustc-link-lib={}", run_path::STUB);
    }
    for flag in flags.split_whitespace() {
        match flag.split_at_checked(2) {
            Some(("-L", folder)) => println!("cargo::rustc-link-search=native={folder}"),
            Some(("-l", library)) => println!("cargo::rustc-link-lib={library}"),
            _ => {}
        }
    }
    Ok(())
}
