//! Prints streamexec's speed beside its peers', as ratios within one run.

use anyhow::{Context, Result};
use clap::Parser;
use clap::builder::PossibleValuesParser;
use gpu_bench::{GROUPS, Table};

/// Interleaves streamexec, the bare CUDA driver and cudarc, and prints the ratios
#[derive(Parser)]
struct Options {
    /// What to measure [default: all that this machine can run]
    #[arg(value_parser = PossibleValuesParser::new(GROUPS.iter().map(|group| group.name)))]
    groups: Vec<String>,
    /// Print the allocation traces and their times, for tests/reference/allocator.py
    #[arg(long, conflicts_with = "groups")]
    traces: bool,
    /// Write this safetensors file and print the seconds to load it, for the same script
    #[arg(long, value_name = "FILE", conflicts_with = "groups")]
    weights: Option<std::path::PathBuf>,
    /// Time the work that each line of standard input names, for tests/reference/products.py
    #[arg(long, conflicts_with = "groups")]
    math: bool,
}

fn main() -> Result<()> {
    gpu_bench::serve_as_child()?;
    let Options { groups: wanted, traces, weights, math } = Options::parse();
    if math {
        return gpu_bench::serve_math();
    }
    if let Some(path) = weights {
        return gpu_bench::print_load_time(&path);
    }
    if traces {
        return gpu_bench::print_traces();
    }
    if cfg!(debug_assertions) {
        eprintln!("warning: this build is not optimised; pass --release");
    }
    let mut table = Table::start();
    for group in GROUPS {
        if wanted.iter().any(|name| name == group.name) || wanted.is_empty() && group.can_run() {
            group.run(&mut table).with_context(|| format!("cannot measure `{}`", group.name))?;
        }
    }
    println!("\nTargets missed: {}", table.missed);
    Ok(())
}
