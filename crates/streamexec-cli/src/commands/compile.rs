//! `streamexec compile`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use streamexec::ErrorKind;

use crate::output::{Batch, Target};
use crate::program::Program;
use crate::report::{Usage, name, say, size};
use crate::signals;
use crate::source::{CompilerFlags, Source};

#[derive(Debug, clap::Args)]
pub struct Compile {
    /// The CUDA C++ source
    file: PathBuf,

    /// sm_90 or the like for a cubin, compute_90 for PTX, gfx942, host or host:baseline
    #[arg(long)]
    target: String,

    /// The file to write
    #[arg(short, long = "output", value_name = "OUT")]
    output: PathBuf,

    /// Instantiate a kernel template, as in 'scale<float>'
    #[arg(long, value_name = "KERNEL")]
    instantiate: Vec<String>,

    #[command(flatten)]
    compiler: CompilerFlags,
}

impl Compile {
    pub fn execute(self) -> Result<()> {
        let output = Target::check(&self.output)?;
        if output.replaces(&self.file) {
            bail!(Usage(format!("`{}` would overwrite the source", output.name)));
        }
        let Program::Source(Source { text, mut options }) =
            Program::read(&self.file, &self.compiler)?
        else {
            bail!("`{}` is compiled code already", name(&self.file));
        };
        if options.includes(&text).files().any(|header| output.replaces(header)) {
            bail!("`{}` would overwrite a file that the source includes", output.name);
        }
        options.instantiations = self.instantiate;
        let target = self.target.trim();
        let compile = || streamexec::compile(&text, target, &options);
        let image = match signals::while_compiling(target, compile) {
            Err(error) if error.kind() == ErrorKind::InvalidArgument => {
                bail!(Usage(error.to_string()))
            }
            image => image?,
        };
        if !image.log.trim().is_empty() {
            say(image.log.trim_end());
        }
        let mut batch = Batch::default();
        batch.add(&output, |to| Ok(to.write_all(&image.bytes)?))?;
        batch.commit()?;
        say(format_args!("wrote: {} ({})", output.name, size(image.bytes.len() as u64)));
        Ok(())
    }
}
