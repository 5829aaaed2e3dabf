//! Runs one test in a process of its own.

use std::env;
use std::ffi::OsString;
use std::process::Command;

const CHOSEN: &str = "GPU_CONFORMANCE_ISOLATED";
/// The emulator that starts a program of this one's kind, with its options.
const RUNNER: &str = "STREAMEXEC_TEST_RUNNER";
const FINISHED: &str = "the isolated test ran to its end";

/// Starts this test program again to run only the test at `path`, and runs `body` there.
///
/// `path` is the calling test's, from the crate's name on, as [`module_path!`] begins it.
/// It panics if the child fails, or ends without having run `body` to its end.
pub(super) fn in_own_process(path: &str, body: impl FnOnce()) {
    let test = path.split_once("::").map_or(path, |(_, test)| test);
    if env::var_os(CHOSEN).is_some_and(|chosen| chosen == test) {
        body();
        println!("{FINISHED}");
        return;
    }
    let runner = env::var(RUNNER).unwrap_or_default();
    let mut words: Vec<OsString> = runner.split_whitespace().map(Into::into).collect();
    words.push(env::current_exe().expect("the test program has no path").into());
    let output = Command::new(&words[0])
        .args(&words[1..])
        .args([test, "--exact", "--include-ignored", "--nocapture"])
        .env(CHOSEN, test)
        .output()
        .expect("the test program does not start");
    let [out, errors] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    let passed = output.status.success() && out.contains(FINISHED);
    assert!(passed, "`{test}` failed in its own process ({}):\n{out}{errors}", output.status);
}
