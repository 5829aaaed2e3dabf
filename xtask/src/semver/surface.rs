//! What programs rely on besides Rust: C declarations, the commands' flags, and variables.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::workspace::{self, output};

/// One line for each promise of the tree at `source`, which is built in `target`.
pub fn of(source: &Path, target: &Path) -> Result<BTreeSet<String>> {
    let mut cargo = workspace::cargo();
    cargo.current_dir(source).env("CARGO_TARGET_DIR", target);
    // The first release has no `gpu-generate`.
    let is_there = |name: &&str| source.join("crates").join(name).exists();
    let applications = ["gpu-embed", "gpu-generate"].into_iter().filter(is_there);
    cargo.args(["build", "--quiet", "-pstreamexec-cli", "-pgpu-capi"]);
    workspace::run(cargo.args(applications.clone().map(|name| format!("-p{name}"))))?;
    let built = target.join("debug");

    let mut promises = BTreeSet::new();
    let symbols = output(
        Command::new("nm").args(["-Dj", "--defined-only"]).arg(built.join("libstreamexec_c.so")),
    )?;
    promises.extend(symbols.lines().map(|symbol| format!("the C symbol {symbol}")));
    promises.extend(declarations(&fs::read_to_string(
        source.join("crates/gpu-capi/include/streamexec.h"),
    )?));

    let mut forms: Vec<_> =
        applications.chain(["streamexec"]).map(|it| vec![it.to_owned()]).collect();
    forms.extend(
        ["run", "devices"]
            .map(|name| ["streamexec", name, "--plugin=FILE"].map(String::from).into()),
    );
    while let Some(form) = forms.pop() {
        let help = output(Command::new(built.join(&form[0])).args(&form[1..]).arg("--help"))?;
        let (commands, flags) = offered(&help);
        promises
            .extend(commands.iter().chain(&flags).map(|word| format!("{} {word}", form.join(" "))));
        forms.extend(commands.iter().map(|&name| [&form[..], &[name.to_owned()]].concat()));
    }

    let mut grep = Command::new("grep");
    grep.args([
        "-rhoE",
        "--include=*.rs",
        "--exclude-dir=tests",
        "\"STREAMEXEC_[A-Z_]+\"",
        "crates",
    ]);
    promises.extend(
        output(grep.current_dir(source))?.lines().map(|name| format!("the variable {name}")),
    );
    Ok(promises)
}

/// A header's prototypes and constants, whatever their comments and layout.
fn declarations(header: &str) -> Vec<String> {
    let code: String =
        header.split("/*").map(|part| part.split_once("*/").map_or(part, |it| it.1)).collect();
    let words = code.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
    let code = words.collect::<Vec<_>>().join(" ");
    let statements = code.split([';', '{', '}']);
    let items = statements.flat_map(|it| it.split(move |c| c == ',' && it.contains('=')));
    items
        .filter(|it| it.contains(['(', '=']))
        .map(|it| format!("the C declaration {}", it.trim()))
        .collect()
}

/// The subcommands and the flags in a page of help.
fn offered(help: &str) -> (Vec<&str>, Vec<&str>) {
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands =
        listed.map_while(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    let flags = help.lines().filter(|line| line.starts_with("  -") || line.starts_with("      --"));
    let flags =
        flags.flat_map(|line| line.split_whitespace().take_while(|word| word.starts_with('-')));
    (commands.collect(), flags.map(|flag| flag.trim_end_matches([',', '.'])).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declaration_changes_with_its_types_and_values_alone() {
        let old = declarations("enum { A = 1, B = 2 };\nint f(int a, long b);");
        assert_eq!(old.len(), 3);
        assert_eq!(
            old,
            declarations("#if X\nenum {\n A = 1,\n B = 2\n};/* f(); */\nint f(int a,\n  long b);")
        );
        let new = declarations("enum { A = 1, B = 3 };\nint f(int a, int b);");
        assert_eq!(
            Vec::from_iter(old.iter().zip(&new).map(|(old, new)| old == new)),
            [true, false, false]
        );
    }

    #[test]
    fn help_gives_its_commands_and_both_forms_of_each_flag() {
        let help = "Commands:\n  run   Runs\n  help  Helps\n\nOptions:\n  -o, --out <F>  Not --this\n      --json\n";
        assert_eq!(offered(help), (vec!["run"], vec!["-o", "--out", "--json"]));
    }
}
