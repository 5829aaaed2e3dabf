//! Turns CUDA C++ into a shared library: preprocess, rewrite, compile and link, then check.

mod assembly;
mod build;
mod checked;
mod compiler;
mod flags;
mod folder;
mod headers;
mod implied;
mod log;
mod rewrite;

use std::path::{Path, PathBuf};

pub(crate) use compiler::Compiler;
use gpu_backend_kit::{Toolchain, ambient_headers, compile_adapted};
use gpu_core::backend::compile_cached;
use gpu_core::{CompileOptions, Error, ErrorKind, Image, Result};

use self::build::Build;
pub(crate) use self::folder::BUILT_IN;
use self::folder::Folder;
use self::log::Log;
use crate::image::{Contents, Target};

/// Part of the disk cache's key. Raise it when a change to `rewrite` or `assembly` changes their output.
const REVISION: u32 = 2;

pub(crate) fn compile(
    program: Option<&Path>,
    source: &str,
    target: Target,
    options: &CompileOptions,
    is_checked: bool,
) -> Result<Image> {
    options.validate()?;
    let headers =
        (headers::files().collect::<Vec<_>>(), headers::ALIASES, is_checked.then(checked::setup));
    let flags = (flags::ALL, assembly::lockstep::ALL_FLAGS, target.flags());
    let setup = (env!("CARGO_PKG_VERSION"), REVISION, headers, flags, Compiler::settings(program));
    compile_cached(&setup, source, options, |files| {
        let compiler = Compiler::find(program)?;
        files.extend(compiler.files().into_iter().chain(ambient_headers(source, options)));
        let toolchain = Toolchain::Other { own_macros: &["__STREAMEXEC_HOST__"] };
        compile_adapted(source, options, toolchain, |form| {
            implied::with_implied_names(form.options, |options| {
                run(&compiler, form.source, target, options, is_checked, files)
            })
        })
    })
}

/// Adds every header that the compiler read from the disk to `files`.
fn run(
    compiler: &Compiler,
    source: &str,
    target: Target,
    options: &CompileOptions,
    is_checked: bool,
    files: &mut Vec<PathBuf>,
) -> Result<Image> {
    let source = source.strip_prefix('\u{feff}').unwrap_or(source);
    let folder = Folder::new(source, options)?;
    let mut log = Log::new(source, options, &folder);
    let build = Build { compiler, target, options, folder: &folder };
    let mut image = Image::new(build.library(is_checked, &mut log, files)?);
    let mut contents = Contents::read(&image.bytes)
        .map_err(|cause| log.failure(&format!("{}: error: {cause}", options.source_name())))?;
    for (number, name) in options.instantiations.iter().enumerate() {
        let not_kernel = || Error::new(ErrorKind::Compile, format!("`{name}` is not a kernel"));
        let symbol = contents.instances.remove(&number).ok_or_else(not_kernel)?;
        image.instantiations.push((name.clone(), symbol));
    }
    image.log = log.into_text();
    Ok(image)
}
