//! Runs the compiler's steps: preprocess, compile to assembly, and link.

use std::path::PathBuf;
use std::process::Command;

use gpu_core::{CompileOptions, Result};

use super::assembly::lockstep::{self, Instrumented};
use super::folder::Folder;
use super::log::Log;
use super::rewrite::{self, Rewritten};
use super::{Compiler, assembly, checked, flags};
use crate::image::Target;

pub(super) struct Build<'a> {
    pub(super) compiler: &'a Compiler,
    pub(super) target: Target,
    pub(super) options: &'a CompileOptions,
    pub(super) folder: &'a Folder,
}

impl Build<'_> {
    /// Returns the shared library, and adds the files that went into it to `files`.
    pub(super) fn library(
        &self,
        is_checked: bool,
        log: &mut Log<'_>,
        files: &mut Vec<PathBuf>,
    ) -> Result<Vec<u8>> {
        let extra = if is_checked {
            checked::flags(self.compiler)?
        } else {
            assembly::flags(self.compiler).into()
        };
        let preprocessed = self.preprocess(&extra, log)?;
        files.extend(rewrite::opened_files(&preprocessed));
        let source = rewrite(&preprocessed, is_checked, log)?;
        let mut link = if is_checked {
            let assembly = self.compile(&source, &extra, log)?;
            checked::linker(self.compiler, self.target, self.folder, &assembly, log)?
        } else {
            let in_lockstep = source.uses_volatile.then(|| self.compile_in_lockstep(log));
            let assembly = match in_lockstep.transpose()?.flatten() {
                Some(assembly) => assembly,
                None => self.compile(&source, &extra, log)?,
            };
            let mut link = self.command(&["-g0"]);
            link.arg(self.folder.write("kernel.s", &assembly::finish(&assembly))?);
            link
        };
        let library = self.folder.path(if cfg!(windows) { "kernel.dll" } else { "kernel.so" });
        log.run(link.arg("-o").arg(&library).args(flags::LINK))?;
        self.folder.read(&library)
    }

    /// Compiles with a hook at each `volatile` access. It returns `None` if no kernel has one.
    fn compile_in_lockstep(&self, log: &mut Log<'_>) -> Result<Option<Vec<u8>>> {
        let mut extra = [assembly::flags(self.compiler), &lockstep::flags(self.compiler)].concat();
        // The source is compiled more than once, and each of its warnings is to be shown once.
        let mut quiet = log.clone();
        let source = rewrite(&self.preprocess(&extra, &mut quiet.clone())?, false, &mut quiet)?;
        let assembly = self.compile(&source, &extra, &mut quiet)?;
        let instrumented = Instrumented::read(&assembly);
        if !instrumented.has_volatile_access() {
            return Ok(None);
        }
        *log = quiet;
        if let Some(spare) = instrumented.spare_thread_loops().filter(|_| !self.compiler.is_clang())
        {
            extra.push(&spare);
            // The option names one of GCC's passes. Without it, the kernels are only slower.
            if let Ok(faster) = self.compile(&source, &extra, &mut log.clone()) {
                return Ok(Some(Instrumented::read(&faster).strip()));
            }
        }
        Ok(Some(instrumented.strip()))
    }

    fn preprocess(&self, extra: &[&str], log: &mut Log<'_>) -> Result<Vec<u8>> {
        let text = log.run(self.command(extra).arg("-E").args(self.folder.inputs()))?;
        Ok(self.folder.hide_path(&text))
    }

    /// Returns the assembly.
    fn compile(&self, source: &Rewritten, extra: &[&str], log: &mut Log<'_>) -> Result<Vec<u8>> {
        let file = self.folder.write("kernel.ii", &source.text)?;
        let assembly = log.run(self.command(extra).arg(file).args(["-S", "-o", "-"]))?;
        Ok(self.folder.hide_path(&assembly))
    }

    fn command(&self, extra: &[&str]) -> Command {
        let mut command = self.compiler.command();
        command.args(flags::common(self.compiler, self.target, self.options)).args(extra);
        // Line tables then name no folder of this machine.
        command.env("PWD", "/proc/self/cwd");
        command
    }
}

fn rewrite(preprocessed: &[u8], is_checked: bool, log: &mut Log<'_>) -> Result<Rewritten> {
    rewrite::rewrite(preprocessed, is_checked).map_err(|problem| log.failure(&problem))
}
