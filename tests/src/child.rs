//! Runs a test in a process of its own.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

const FOLDER: &str = "STAND_IN_FOLDER";

/// Starts the calling test again in a child with no variables, and runs `body` there.
///
/// `prepare` runs in the parent, fills an empty folder and sets the child's variables. `body` gets
/// that folder. It must be a closure written in the test's own function, which is found by its
/// name. The child must exit with status 0 and write nothing to standard error.
pub fn in_child<Body: FnOnce(&Path)>(prepare: impl FnOnce(&Path, &mut Command), body: Body) {
    if let Some(folder) = std::env::var_os(FOLDER) {
        return body(folder.as_ref());
    }
    let path = std::any::type_name::<Body>().split("::").skip(1);
    let test = path.filter(|part| !part.starts_with('{')).collect::<Vec<_>>().join("::");
    let folder = tempfile::tempdir().unwrap();
    let runner = std::env::var("STREAMEXEC_TEST_RUNNER").unwrap_or_default();
    let mut words: Vec<OsString> = runner.split_whitespace().map(Into::into).collect();
    words.push(std::env::current_exe().unwrap().into());
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command.args(["--exact", "--nocapture", &test]).env_clear().env(FOLDER, folder.path());
    // Windows needs these to load a library and to make a temporary file.
    for name in ["SystemRoot", "TMP"].into_iter().filter(|_| cfg!(windows)) {
        command.envs(std::env::var_os(name).map(|value| (name, value)));
    }
    prepare(folder.path(), &mut command);
    let output = command.output().unwrap();
    let [out, err] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let passed = output.status.success() && out.contains(" 1 passed") && err.is_empty();
    assert!(passed, "the child ended with {}\n{out}{err}", output.status);
}
