//! The forms of `run` and `devices` for a PJRT plug-in. They share no option with those for kernels,
//! so they have a parser of their own.

mod binding;
mod devices;
mod run;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Parser;
use streamexec::pjrt::{Plugin, Setting};

#[derive(Debug, Parser)]
#[command(name = "streamexec")]
pub enum Command {
    /// List the devices of a PJRT plug-in
    Devices(devices::Devices),
    /// Run a StableHLO program on a PJRT plug-in
    Run(run::Run),
}

impl Command {
    /// Parses the command line if it is one of the plug-in forms. A usage error exits the process.
    pub fn detect() -> Option<Self> {
        is_for_plugin(&std::env::args_os().skip(1).collect::<Vec<_>>()).then(Self::parse)
    }

    pub fn execute(self) -> Result<()> {
        match self {
            Self::Devices(command) => command.execute(),
            Self::Run(command) => command.execute(),
        }
    }
}

/// An `.mlir` file counts too, so that the error for it is the missing `--plugin`.
fn is_for_plugin(words: &[OsString]) -> bool {
    let [command, first, ..] = words else { return false };
    let mut options = words.iter().take_while(|word| *word != "--");
    (command == "run" || command == "devices")
        && (Path::new(first).extension().is_some_and(|extension| extension == "mlir")
            || options.any(|word| word.as_encoded_bytes().starts_with(b"--plugin")))
}

#[derive(Debug, clap::Args)]
struct PluginFlags {
    /// The plug-in's shared library
    #[arg(long, value_name = "PATH")]
    plugin: PathBuf,

    /// An option of the plug-in's own, such as preallocate=false; it can be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_option)]
    plugin_option: Vec<(String, Setting)>,
}

impl PluginFlags {
    fn load(&self) -> Result<Plugin> {
        let options = self.plugin_option.iter().map(|(name, value)| (&**name, value.clone()));
        // SAFETY: the user has named this library as a PJRT plug-in, and so trusts its code.
        Ok(unsafe { Plugin::load(&self.plugin, &options.collect::<Vec<_>>()) }?)
    }
}

/// The value has the first type that it can be read as.
fn parse_option(text: &str) -> Result<(String, Setting)> {
    let (name, value) = text.split_once('=').context("an option is NAME=VALUE")?;
    let integers = || {
        let items = value.strip_prefix('[')?.strip_suffix(']')?.split(',');
        items.map(|item| item.trim().parse().ok()).collect::<Option<_>>().map(Setting::Integers)
    };
    let setting = (value.parse().map(Setting::Bool).ok())
        .or_else(|| value.parse().map(Setting::Integer).ok())
        .or_else(|| value.parse().map(Setting::Float).ok())
        .or_else(integers);
    Ok((name.into(), setting.unwrap_or_else(|| Setting::Text(value.into()))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_run_and_devices_with_a_plugin_or_a_program_are_taken() {
        let meant =
            |line: &str| is_for_plugin(&line.split(' ').map(Into::into).collect::<Vec<_>>());
        for line in ["devices --plugin p", "run a.txt in:x --plugin=p", "run a.mlir"] {
            assert!(meant(line), "{line}");
        }
        for line in ["devices", "run k.cu k in:a.mlir", "run -- --plugin k", "inspect a.mlir"] {
            assert!(!meant(line), "{line}");
        }
    }

    #[test]
    fn an_option_gets_the_type_of_its_value() {
        for (text, setting) in [
            ("a=false", Setting::Bool(false)),
            ("a=2", Setting::Integer(2)),
            ("a=0.5", Setting::Float(0.5)),
            ("a=[0, 2]", Setting::Integers(vec![0, 2])),
            ("a=b=c", Setting::Text("b=c".into())),
        ] {
            assert_eq!(parse_option(text).unwrap(), ("a".into(), setting));
        }
    }
}
