//! Compiling ahead of time, in a build script.

use std::path::{Path, PathBuf};
use std::{env, fs};

use gpu_core::{CompileOptions, Error, ErrorKind, Result};

use crate::binder;

/// The variables that choose a compiler or its headers, by how the target's name starts.
const VARIABLES: [(&[&str], &str); 4] = [
    (&["host"], "CXX CXXFLAGS HOST_CXXFLAGS PATH COMPILER_PATH GCC_EXEC_PREFIX"),
    (&["host", "gfx"], "CPATH CPLUS_INCLUDE_PATH"),
    (
        &["sm_", "compute_"],
        "STREAMEXEC_NVRTC_LIBRARY CUDA_HOME CUDA_PATH CUDA_ROOT LD_LIBRARY_PATH CONDA_PREFIX VIRTUAL_ENV PYTHONPATH",
    ),
    (
        &["gfx"],
        "STREAMEXEC_HIPRTC_LIBRARY HIP_PATH ROCM_PATH ROCM_HOME HIPRTC_COMPILE_OPTIONS_APPEND LD_LIBRARY_PATH \
         CONDA_PREFIX VIRTUAL_ENV PYTHONPATH",
    ),
];

/// Compiles a kernel file in a build script, so that the program needs no compiler when it runs.
///
/// ```
/// # if cfg!(not(all(feature = "host", feature = "cuda", feature = "hip"))) { return Ok(()); }
/// # let folder = tempfile::tempdir().unwrap();
/// # std::env::set_current_dir(&folder).unwrap();
/// # std::fs::write("saxpy.cu", "__global__ void saxpy() {}").unwrap();
/// # // SAFETY: each example runs in a process of its own, which has no other thread.
/// # unsafe { std::env::set_var("OUT_DIR", folder.path()) };
/// // build.rs
/// streamexec::Embed::new("saxpy.cu")
///     .target("host")
///     .target_if_available("sm_90")
///     .target_if_available("gfx942")
///     .write("saxpy")?;
/// # assert!(folder.path().join("saxpy.streamexec.rs").exists());
/// # Ok::<(), streamexec::Error>(())
/// ```
///
/// The program then has `static SAXPY: ModuleSpec = embedded!("saxpy");`, with
/// [`embedded!`](crate::embedded).
#[derive(Clone, Debug)]
pub struct Embed {
    file: PathBuf,
    options: CompileOptions,
    /// Each target, and whether a missing compiler for it fails the build.
    targets: Vec<(String, bool)>,
    keeps_source: bool,
    has_bindings: bool,
}

impl Embed {
    /// Starts with a UTF-8 source file, whose own folder is searched for what it includes.
    pub fn new(file: impl Into<PathBuf>) -> Self {
        let (options, targets) = Default::default();
        Self { file: file.into(), options, targets, keeps_source: false, has_bindings: false }
    }

    /// Sets the compiler's options.
    #[must_use]
    pub fn options(self, options: CompileOptions) -> Self {
        Self { options, ..self }
    }

    /// Adds an image for one of the targets that [`compile`](crate::compile) takes. `host` adds
    /// two: one for processors like this machine's, and one for any processor of its architecture.
    #[must_use]
    pub fn target(mut self, target: impl Into<String>) -> Self {
        self.targets.push((target.into(), true));
        self
    }

    /// Like [`target`](Self::target), but a missing compiler is only a warning.
    #[must_use]
    pub fn target_if_available(mut self, target: impl Into<String>) -> Self {
        self.targets.push((target.into(), false));
        self
    }

    /// Embeds the source too, to be compiled at run time on devices that no image suits. The source
    /// must then need no options and include none of your own files.
    #[must_use]
    pub fn with_source(self) -> Self {
        Self { keeps_source: true, ..self }
    }

    /// Compiles, writes the result to `OUT_DIR` under `name`, and tells Cargo to watch the
    /// source, its headers, the compiler, and the variables that choose the compiler.
    ///
    /// # Errors
    /// If this is not a build script, a file cannot be read or written, the source does not
    /// compile, or a required target has no compiler.
    pub fn write(&self, name: &str) -> Result<()> {
        let out = env::var_os("OUT_DIR").ok_or_else(|| invalid("OUT_DIR is not set".into()))?;
        let is_cross = env::var_os("TARGET") != env::var_os("HOST");
        for line in self.write_to(out.as_ref(), name, is_cross)? {
            println!("cargo::{}", line.replace(['\n', '\r'], " "));
        }
        Ok(())
    }

    /// Like [`write`](Self::write), and adds a Rust function for each kernel, which
    /// [`bindings!`](crate::bindings!) brings into the program.
    ///
    /// The types come from the compiler of the first target that has one, or else from whichever of
    /// the three is installed. Name template instances with [`CompileOptions::instantiate`].
    ///
    /// # Errors
    /// Those of `write` and of [`bindings`](crate::bindings()).
    pub fn bindings(&self, name: &str) -> Result<()> {
        Self { has_bindings: true, ..self.clone() }.write(name)
    }

    /// Writes the files, and returns the directives to print for Cargo.
    fn write_to(&self, out: &Path, name: &str, is_cross: bool) -> Result<Vec<String>> {
        let file = self.file.display().to_string();
        let bytes = fs::read(&self.file).map_err(|error| failure("read", &self.file, error))?;
        let source = String::from_utf8_lossy(&bytes);
        let mut options = self.options.clone();
        options.file_name.get_or_insert_with(|| file.clone());
        options.include_dirs.insert(0, Path::new(".").join(&self.file).with_file_name(""));

        let includes = options.includes(&source);
        let stands_alone = self.options == CompileOptions::new() && includes.files().count() == 0;
        if self.keeps_source && !stands_alone {
            return Err(invalid(format!("{file} has options or includes, so only images embed")));
        }
        let watch = |file: &Path| format!("rerun-if-changed={}", file.display());
        let mut lines: Vec<_> = includes.files().chain([&*self.file]).map(watch).collect();

        // The generated code names files only by number, so no path has to become a literal.
        let mut parts = 0;
        let mut save = |macro_name: &str, bytes: &[u8]| -> Result<String> {
            parts += 1;
            let part = format!("{name}.{parts}.streamexec");
            fs::write(out.join(&part), bytes).map_err(|error| failure("write", out, error))?;
            Ok(format!("{macro_name}!({part:?})"))
        };
        let (mut images, mut first) = (Vec::new(), None);
        for (target, is_needed) in &self.targets {
            let baseline = (target == "host").then_some("host:baseline");
            for target in [target.as_str()].into_iter().chain(baseline) {
                let image = match target.starts_with("host") && is_cross {
                    true => Err(Error::new(
                        ErrorKind::Unavailable,
                        "the host's kernels cannot be cross-compiled",
                    )),
                    false => crate::compile(&source, target, &options),
                };
                match image {
                    Ok(image) => {
                        // Cargo would take a missing file for a changed one, at every build.
                        lines.extend(
                            image
                                .inputs()
                                .iter()
                                .filter(|file| file.is_file())
                                .map(|file| watch(file)),
                        );
                        images.push(save("include_bytes", &image.bytes)?);
                        first.get_or_insert((target, image));
                    }
                    Err(error) if !is_needed && error.kind() == ErrorKind::Unavailable => {
                        let cause = error.message().lines().next().unwrap_or_default();
                        lines.push(format!("warning={file} has no image for {target}: {cause}"));
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        let mut targets: Vec<_> = self.targets.iter().map(|(target, _)| &**target).collect();
        if self.has_bindings {
            let (target, image) =
                first.map_or_else(|| binder::compile_with_any(&source, &options), Ok)?;
            lines.extend(
                image.inputs().iter().filter(|file| file.is_file()).map(|file| watch(file)),
            );
            targets.push(target);
            let code = binder::generate(&source, &options, target, &image)?;
            let path = out.join(format!("{name}.bindings.rs"));
            fs::write(&path, code).map_err(|error| failure("write", &path, error))?;
        }
        for (starts, variables) in VARIABLES {
            if targets.iter().any(|target| starts.iter().any(|start| target.starts_with(start))) {
                lines.extend(
                    variables.split(' ').map(|name| format!("rerun-if-env-changed={name}")),
                );
            }
        }
        let source = match self.keeps_source {
            true => format!("Some({})", save("include_str", source.as_bytes())?),
            false => "None".into(),
        };
        let code = format!(
            "// SAFETY: each image is a compiler's output, which runs nothing on loading.\n\
             unsafe {{ ModuleSpec::embedded(&[{}], {source}) }}\n",
            images.join(", ")
        );
        let spec = out.join(format!("{name}.streamexec.rs"));
        fs::write(&spec, code).map_err(|error| failure("write", &spec, error))?;
        Ok(lines)
    }
}

fn invalid(problem: String) -> Error {
    Error::new(ErrorKind::InvalidArgument, format!("cannot embed kernels: {problem}"))
}

fn failure(verb: &str, path: &Path, error: std::io::Error) -> Error {
    Error::new(ErrorKind::Other, format!("cannot {verb} {}: {error}", path.display()))
        .with_source(error)
}

#[cfg(test)]
#[cfg(feature = "host")]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn cargo_watches_the_compiler_and_the_headers_that_it_finds() {
        let folder = tempfile::tempdir().unwrap();
        let source = folder.path().join("k.cu");
        fs::write(&source, "#include <type_traits>").unwrap();
        let lines = Embed::new(&source)
            .target("host:baseline")
            .write_to(folder.path(), "k", false)
            .unwrap();
        for end in ["++", "/type_traits", "rerun-if-env-changed=CXX", "rerun-if-env-changed=CPATH"]
        {
            assert!(lines.iter().any(|line| line.ends_with(end)), "{end}: {lines:?}");
        }
    }

    #[test]
    fn cargo_watches_included_files_and_hears_of_a_target_that_is_left_out() {
        let folder = tempfile::tempdir().unwrap();
        let (source, header) = (folder.path().join("k.cu"), folder.path().join("k.h"));
        fs::write(&source, "#include \"k.h\"").unwrap();
        fs::write(&header, "").unwrap();
        let write = |embed: Embed| embed.write_to(folder.path(), "k", true);

        let lines = write(Embed::new(&source).target_if_available("host:baseline")).unwrap();
        assert!(lines[0].ends_with("k.h") && lines[1].ends_with("k.cu"), "{lines:?}");
        assert!(lines[2].starts_with("warning=") && lines[2].contains("cross"), "{lines:?}");
        let kind = |embed| write(embed).unwrap_err().kind();
        assert_eq!(kind(Embed::new(&source).target("host")), ErrorKind::Unavailable);
        assert_eq!(kind(Embed::new(&source).with_source()), ErrorKind::InvalidArgument);
    }
}
