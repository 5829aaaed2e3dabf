//! Turns CUDA C++ into a shared library: preprocess, rewrite, compile and link, then check.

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
use gpu_core::backend::compile_cached;
use gpu_core::{CompileOptions, Error, ErrorKind, Image, Result};

pub(crate) use self::folder::BUILT_IN;
use self::folder::Folder;
use self::log::Log;
use crate::image::{Contents, Target};

pub(crate) fn compile(
    program: Option<&Path>,
    source: &str,
    target: &str,
    options: &CompileOptions,
    is_checked: bool,
) -> Result<Image> {
    options.validate()?;
    let target = Target::parse(target)?;
    let headers =
        (headers::files().collect::<Vec<_>>(), headers::ALIASES, is_checked.then(checked::setup));
    let setup = (env!("CARGO_PKG_VERSION"), headers, target.flags(), Compiler::settings(program));
    compile_cached(&setup, source, options, |files| {
        let compiler = Compiler::find(program)?;
        implied::with_implied_names(options, |options| {
            run(&compiler, source, target, options, is_checked, files)
        })
    })
}

/// Adds the compiler and the system's headers to `files`.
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
    let checks = if is_checked { checked::flags(compiler)? } else { Vec::new() };
    let command = || {
        let mut command = compiler.command();
        command.args(flags::common(compiler, target, options)).args(&checks);
        // Line tables then name no folder of this machine.
        command.envs(is_checked.then_some(("PWD", "/proc/self/cwd")));
        command
    };

    let text = folder.hide_path(&log.run(command().arg("-E").args(folder.inputs()))?);
    files.extend(compiler.files().chain(rewrite::system_headers(&text)));
    let text = rewrite::rewrite(&text, is_checked).map_err(|problem| log.failure(&problem))?;
    let (rewritten, library) = (folder.write("kernel.ii", &text)?, folder.path("kernel.so"));
    let mut link = match is_checked {
        true => {
            let assembly = log.run(command().arg(rewritten).args(["-S", "-o", "-"]))?;
            checked::linker(compiler, target, &folder, &assembly, &mut log)?
        }
        false => {
            let mut link = command();
            link.arg(rewritten);
            link
        }
    };
    log.run(link.arg("-o").arg(&library).args(flags::LINK))?;

    let mut image = Image::new(folder.read(&library)?);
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
