//! `streamexec bindings`.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::program::Program;
use crate::report::{name, print};
use crate::signals;
use crate::source::{CompilerFlags, Source};

#[derive(Debug, clap::Args)]
pub struct Bindings {
    /// The CUDA C++ source
    file: PathBuf,

    /// Whose compiler tells the types, such as host, sm_90 or gfx942 [default: the first installed]
    #[arg(long)]
    target: Option<String>,

    /// Bind an instance of a kernel template too, as in 'scale<float>'
    #[arg(long, value_name = "KERNEL")]
    instantiate: Vec<String>,

    #[command(flatten)]
    compiler: CompilerFlags,
}

impl Bindings {
    pub fn execute(self) -> Result<()> {
        let Program::Source(Source { text, mut options }) =
            Program::read(&self.file, &self.compiler)?
        else {
            bail!("`{}` is compiled code, and bindings need the source", name(&self.file));
        };
        (options.instantiations, options.target) = (self.instantiate, self.target);
        let target = options.target.as_deref().unwrap_or("host");
        print(&signals::while_compiling(target, || streamexec::bindings(&text, &options))?)
    }
}
