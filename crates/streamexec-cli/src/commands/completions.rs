//! `streamexec completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::plugin;
use crate::report::print;

#[derive(Debug, clap::Args)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn execute(self) -> Result<()> {
        let mut whole = crate::Cli::command();
        for form in plugin::Command::command().get_subcommands() {
            whole = whole.mut_subcommand(form.get_name(), |usual| {
                let is_known = |arg: &clap::Arg| {
                    usual.get_arguments().any(|it| it.get_long() == arg.get_long())
                };
                let more: Vec<_> = form
                    .get_arguments()
                    .filter(|arg| !arg.is_positional() && !is_known(arg))
                    .collect();
                usual.args(more)
            });
        }
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut whole, "streamexec", &mut script);
        print(&String::from_utf8_lossy(&script))
    }
}
