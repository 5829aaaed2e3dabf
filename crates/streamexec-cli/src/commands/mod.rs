//! The subcommands. Each has its options in a struct with an `execute` method.

mod devices;
mod run;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List the backends and their devices, or why one is unavailable
    Devices(devices::Devices),
    /// Compile a kernel and run it on arrays and pictures
    Run(Box<run::Run>),
}

impl Command {
    pub fn execute(self) -> anyhow::Result<()> {
        match self {
            Self::Devices(command) => command.execute(),
            Self::Run(command) => command.execute(),
        }
    }
}
