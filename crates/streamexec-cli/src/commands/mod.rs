//! The subcommands. Each has its options in a struct with an `execute` method.

mod bindings;
mod cache;
mod compile;
mod completions;
mod devices;
mod inspect;
mod plugin;
mod run;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List the backends and their devices, or why one is unavailable
    Devices(devices::Devices),
    /// Run a kernel, from source or compiled code, on arrays and pictures
    Run(Box<run::Run>),
    /// Compile a source for a target; it needs the compiler, and no GPU
    Compile(compile::Compile),
    /// Print a typed Rust function for each of a source's kernels
    Bindings(bindings::Bindings),
    /// Show the format, targets, kernels and parameters of compiled code
    Inspect(inspect::Inspect),
    /// Show or clear the disk cache of compiled kernels
    #[command(subcommand)]
    Cache(cache::Cache),
    /// Print the script that completes this command in a shell
    Completions(completions::Completions),
    #[command(skip)]
    Plugin(plugin::Command),
}

impl Command {
    /// The command line, if it is one of the forms for a PJRT plug-in.
    pub fn for_plugin() -> Option<Self> {
        plugin::Command::detect().map(Self::Plugin)
    }

    pub fn execute(self) -> anyhow::Result<()> {
        match self {
            Self::Devices(command) => command.execute(),
            Self::Run(command) => command.execute(),
            Self::Compile(command) => command.execute(),
            Self::Bindings(command) => command.execute(),
            Self::Inspect(command) => command.execute(),
            Self::Cache(command) => command.execute(),
            Self::Completions(command) => command.execute(),
            Self::Plugin(command) => command.execute(),
        }
    }
}
