//! `streamexec completions`.

use std::process::Command;

use crate::folder::{Folder, messages};

#[test]
fn bash_completes_the_flags_of_both_forms_of_run() {
    let folder = Folder::new();
    let output = folder.command("completions bash").output().unwrap();
    messages(&output, 0);
    folder.write("script", output.stdout);
    let ask = r#"source "$0"; COMP_WORDS=(streamexec run --); COMP_CWORD=2
        _streamexec streamexec -- run; echo "${COMPREPLY[@]}""#;
    let offered =
        Command::new("bash").args(["-c", ask]).arg(folder.path("script")).output().unwrap();
    let offered = String::from_utf8(offered.stdout).unwrap();
    assert!(offered.contains("--grid") && offered.contains("--plugin"), "{offered}");
}
