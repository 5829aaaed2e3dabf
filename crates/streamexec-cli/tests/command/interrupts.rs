//! An interrupt during a compilation leaves no temporary file and no compiler process.

use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use libc::{SIG_DFL, SIG_IGN, SIGHUP, SIGTERM};

use crate::folder::Folder;

#[test]
fn an_interrupt_stops_the_compiler_and_removes_its_files() {
    let run = "run slow.cu k --grid 1 --block 1 --device host";
    for (line, on_hangup, signals) in [
        ("compile slow.cu --target host -o slow.so", SIG_DFL, &[SIGTERM][..]),
        (run, SIG_DFL, &[SIGHUP]),
        // As under `nohup`: the hangup is ignored, and the next signal ends the command.
        (run, SIG_IGN, &[SIGHUP, SIGTERM]),
    ] {
        let (folder, temporary) = (Folder::new(), tempfile::tempdir().unwrap());
        // The compiler blocks on this header for as long as the pipe is open. Only the preprocessor
        // can tell its name, so the command does not read it first.
        let pipe = folder.path("pipe.h");
        assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        folder.write("slow.cu", "#define QUOTE(x) #x\n#include QUOTE(pipe.h)\n");
        let mut command = folder.command(line);
        // Without this, the command would inherit the setting of whatever started the tests.
        // SAFETY: `signal` is async-signal-safe, and is given a constant of the system as the handler.
        unsafe {
            command.pre_exec(move || {
                libc::signal(SIGHUP, on_hangup);
                Ok(())
            });
        }
        let mut child = command.env("TMPDIR", temporary.path()).spawn().unwrap();
        // This fails while nothing has the pipe open for reading.
        let open = || fs::File::options().write(true).custom_flags(libc::O_NONBLOCK).open(&pipe);
        let _writer = loop {
            if let Ok(writer) = open() {
                break writer;
            }
            assert_eq!(child.try_wait().unwrap(), None);
            thread::sleep(Duration::from_millis(10));
        };
        assert_ne!(fs::read_dir(&temporary).unwrap().count(), 0);

        for &signal in signals {
            // SAFETY: `kill` has no preconditions, and the child is not yet reaped, so the id is its own.
            assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
        }
        assert_eq!(child.wait().unwrap().signal(), signals.last().copied());
        assert_eq!(open().unwrap_err().raw_os_error(), Some(libc::ENXIO), "the compiler runs on");
        assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0);
    }
}
