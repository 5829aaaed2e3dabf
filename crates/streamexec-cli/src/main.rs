//! The `streamexec` command. `docs/command.md` is its manual.
//!
//! [`commands`] has a module for each subcommand. They share [`program`] for kernel files,
//! [`argument`] and [`mod@array`] for data, and [`output`] for replacing files.

mod argument;
mod array;
mod commands;
mod memory;
mod output;
mod program;
mod report;
mod source;

use std::process::ExitCode;

use clap::Parser;
use streamexec_command_kit::report::causes;
use streamexec_command_kit::signals;

#[global_allocator]
static ALLOCATOR: signals::Allocator = signals::Allocator;

/// Runs CUDA C++ kernels on a GPU or on the CPU
#[derive(Debug, Parser)]
#[command(name = "streamexec", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let command = commands::Command::for_plugin().unwrap_or_else(|| Cli::parse().command);
    signals::install();
    match command.execute() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            report::say(format_args!("error: {}", causes(&error)));
            ExitCode::from(if error.is::<report::Usage>() { 2 } else { 1 })
        }
    }
}
