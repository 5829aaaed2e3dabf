//! Compiling ahead of time, in a build script.

mod output;
mod source;

use std::path::{Path, PathBuf};
use std::{env, fs};

use gpu_core::{CompileOptions, Error, ErrorKind, Image, Result};
use output::Output;

use crate::binder;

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
}

impl Embed {
    /// Starts with a UTF-8 source file, whose own folder is searched for what it includes.
    pub fn new(file: impl Into<PathBuf>) -> Self {
        let (options, targets) = Default::default();
        Self { file: file.into(), options, targets, keeps_source: false }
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

    /// Embeds the source too, to be compiled at run time on devices that no image suits. Its options
    /// and the files of yours that it includes go with it, so the program reads none of them.
    #[must_use]
    pub fn with_source(self) -> Self {
        Self { keeps_source: true, ..self }
    }

    /// Compiles, writes the result to `OUT_DIR` under `name`, and tells Cargo to watch the
    /// source, its headers, the compiler, and the variables that choose the compiler.
    ///
    /// # Errors
    /// If this is not a build script, a file cannot be read or written, the source does not
    /// compile, or a required target has no compiler. With [`with_source`](Self::with_source), also
    /// if the source names a file of yours in a way that only the preprocessor can follow.
    pub fn write(&self, name: &str) -> Result<()> {
        self.write_for_cargo(name, false)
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
        self.write_for_cargo(name, true)
    }

    fn write_for_cargo(&self, name: &str, has_bindings: bool) -> Result<()> {
        let out = env::var_os("OUT_DIR").ok_or_else(|| invalid("OUT_DIR is not set".into()))?;
        let is_cross = env::var_os("TARGET") != env::var_os("HOST");
        let mut output = Output::new(out.as_ref(), name);
        self.write_to(&mut output, is_cross, has_bindings)?;
        for line in output.directives {
            println!("cargo::{}", line.replace(['\n', '\r'], " "));
        }
        Ok(())
    }

    fn write_to(&self, output: &mut Output<'_>, is_cross: bool, has_bindings: bool) -> Result<()> {
        let bytes = fs::read(&self.file).map_err(|error| failure("read", &self.file, error))?;
        let source = String::from_utf8_lossy(&bytes);
        let mut options = self.options.clone();
        options.file_name.get_or_insert_with(|| self.file.display().to_string());
        options.include_dirs.insert(0, Path::new(".").join(&self.file).with_file_name(""));

        let includes = options.includes(&source);
        output.watch(includes.files().chain([&*self.file]));
        let stands_alone = self.options == CompileOptions::new() && includes.files().count() == 0;
        let (embedded, setter) = match self.keeps_source {
            false => ("None".into(), String::new()),
            true if stands_alone => (format!("Some({})", output.text(&source)?), String::new()),
            true => source::with_headers(&source, &options, output)?,
        };

        let images = self.compile(&source, &options, is_cross, output)?;
        let parts: Result<Vec<_>> = images.iter().map(|(_, it)| output.bytes(&it.bytes)).collect();
        let code = format!(
            "// SAFETY: each image is a compiler's output, which runs nothing on loading, and any\n\
             // options are literals.\n\
             unsafe {{ ModuleSpec::embedded(&[{}], {embedded}){setter} }}\n",
            parts?.join(", ")
        );
        output.file("streamexec.rs", code.as_bytes())?;
        if has_bindings {
            let (target, image) = match images.into_iter().next() {
                Some(first) => first,
                None => {
                    binder::compile_with_any(&source, &options).inspect(|(target, image)| {
                        output.watch_compiler(target, Some(image));
                    })?
                }
            };
            let code = binder::generate(&source, &options, target, &image)?;
            output.file("bindings.rs", code.as_bytes())?;
        }
        Ok(())
    }

    /// The image of each target that has a compiler.
    fn compile(
        &self,
        source: &str,
        options: &CompileOptions,
        is_cross: bool,
        output: &mut Output<'_>,
    ) -> Result<Vec<(&str, Image)>> {
        let mut images = Vec::new();
        for (target, is_needed) in &self.targets {
            let baseline = (target == "host").then_some("host:baseline");
            for target in [target.as_str()].into_iter().chain(baseline) {
                let image = match target.starts_with("host") && is_cross {
                    true => Err(Error::new(
                        ErrorKind::Unavailable,
                        "the host's kernels cannot be cross-compiled",
                    )),
                    false => crate::compile(source, target, options),
                };
                match &image {
                    Ok(_) => {}
                    Err(error) if !is_needed && error.kind() == ErrorKind::Unavailable => {
                        let cause = error.message().lines().next().unwrap_or_default();
                        let file = self.file.display();
                        output.warn(&format!("{file} has no image for {target}: {cause}"));
                    }
                    Err(error) => return Err(error.clone()),
                }
                output.watch_compiler(target, image.as_ref().ok());
                images.extend(image.map(|image| (target, image)));
            }
        }
        Ok(images)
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

    fn directives(embed: &Embed, folder: &Path, is_cross: bool) -> Result<Vec<String>> {
        let mut output = Output::new(folder, "k");
        embed.write_to(&mut output, is_cross, false).map(|()| output.directives)
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn cargo_watches_the_compiler_and_the_headers_that_it_finds() {
        let folder = tempfile::tempdir().unwrap();
        let source = folder.path().join("k.cu");
        fs::write(&source, "#include <type_traits>").unwrap();
        let lines =
            directives(&Embed::new(&source).target("host:baseline"), folder.path(), false).unwrap();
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
        let write = |embed: Embed| directives(&embed, folder.path(), true);

        let lines = write(Embed::new(&source).target_if_available("host:baseline")).unwrap();
        assert!(lines[0].ends_with("k.h") && lines[1].ends_with("k.cu"), "{lines:?}");
        assert!(lines[2].starts_with("warning=") && lines[2].contains("cross"), "{lines:?}");
        let kind = |embed| write(embed).unwrap_err().kind();
        assert_eq!(kind(Embed::new(&source).target("host")), ErrorKind::Unavailable);
    }

    #[test]
    fn a_source_that_would_still_need_a_file_is_not_embedded() {
        let folder = tempfile::tempdir().unwrap();
        let source = folder.path().join("k.cu");
        fs::write(folder.path().join("k.h"), "").unwrap();
        for text in ["#if __has_include(\"k.h\")\n#endif", "#include \"k.h\"\n#include QUOTE(k.h)"]
        {
            fs::write(&source, text).unwrap();
            let outcome = directives(&Embed::new(&source).with_source(), folder.path(), false);
            assert_eq!(outcome.unwrap_err().kind(), ErrorKind::InvalidArgument, "{text}");
        }
    }
}
