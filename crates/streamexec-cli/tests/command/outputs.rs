//! Files are replaced whole, together, and only after success.

use crate::folder::{Folder, vector};

#[test]
fn an_output_that_cannot_be_written_is_refused_before_the_kernel_runs() {
    let folder = Folder::new();
    let line = "run k.cu count_up --grid 1 --block 1 out:i32:1:a.npy out:i32:1:missing/b.npy";
    let messages = folder.refuse(line, 1, "no folder `missing`");
    assert!(!messages.contains("time:"), "{messages}");
}

#[test]
fn a_file_can_be_both_read_and_replaced() {
    let folder = Folder::new();
    folder.write("a.npy", vector("<i4", &[1, 2]));
    folder.run("run k.cu count_up --grid 1 --block 2 in:a.npy out:i32:2:a.npy");
    assert_eq!(folder.values::<i32>("a.npy"), [2, 3]);
    assert_eq!(folder.snapshot().into_keys().collect::<Vec<_>>(), ["a.npy", "k.cu"]);
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_midway_leaves_every_output_as_it_was() {
    let folder = Folder::new();
    folder.write("a.npy", vector("<i4", &[1]));
    let line = "run k.cu count_up --grid 1 --block 1 inout:a.npy out:i32:8000000:b.npy";
    folder.refuse_command(&mut folder.limited("-f 16384", line), 1, "cannot write `b.npy`");
}

#[cfg(unix)]
#[test]
fn an_interrupt_while_writing_leaves_no_temporary_file() {
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;

    let (folder, elsewhere) = (Folder::new(), Folder::new());
    folder.write("a.npy", vector("<i4", &[1]));
    let before = folder.snapshot();
    // The command cannot finish while this pipe is full, and by then `a.npy` has its temporary.
    let pipe = elsewhere.path("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let mut command = folder.command("run k.cu count_up --grid 1 --block 1 inout:a.npy");
    let mut child = command.arg(format!("out:i32:1000000:{}", pipe.display())).spawn().unwrap();
    let reader = std::thread::spawn(move || std::fs::File::open(pipe).unwrap());
    while !reader.is_finished() {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    assert_eq!(folder.snapshot().len(), before.len() + 1);

    // SAFETY: `kill` has no preconditions, and the child is not yet reaped, so the id is its own.
    assert_eq!(unsafe { libc::kill(child.id() as i32, libc::SIGTERM) }, 0);
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!(folder.snapshot(), before);
}

#[test]
fn a_trace_has_the_kernel_and_replaces_no_file_of_the_run() {
    let folder = Folder::new();
    folder.write("x.npy", crate::folder::vector("<i4", &[1]));
    let line = "run k.cu count_up --grid 1 --block 1 in:x.npy out:i32:1:y.npy --trace";
    folder.run(&format!("{line} t.json"));
    let trace: serde_json::Value = serde_json::from_slice(&folder.read("t.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    assert_eq!(events.iter().filter(|event| event["name"] == "count_up").count(), 2);
    for file in ["k.cu", "x.npy", "y.npy"] {
        folder.refuse(&format!("{line} {file}"), 2, "would overwrite");
    }
}

#[cfg(unix)]
#[test]
fn output_to_dev_null_needs_no_space_on_disk() {
    let folder = Folder::new();
    std::os::unix::fs::symlink("/dev/null", folder.path("link")).unwrap();
    let line =
        "run k.cu count_up --grid 1 --block 1 out:i32:8000000:/dev/null out:i32:8000000:link";
    crate::folder::messages(&folder.limited("-f 16384", line).output().unwrap(), 0);
}

#[cfg(windows)]
#[test]
fn output_to_nul_makes_no_file() {
    let folder = Folder::new();
    folder.run("run k.cu count_up --grid 1 --block 1 out:i32:8:NUL out:i32:8:nul");
    assert_eq!(folder.snapshot().into_keys().collect::<Vec<_>>(), ["k.cu"]);
}

#[cfg(any(target_os = "linux", windows))]
#[test]
fn printf_to_a_full_output_fails_but_to_a_closed_pipe_does_not() {
    let folder = Folder::new();
    folder.write("p.cu", "__global__ void k(int* a) { printf(\"%d\\n\", *a); }");
    let command = || folder.command("run p.cu k --grid 1 --block 1 out:i32:1:a.npy");
    // Windows has no full device, and there a file that is open for reading refuses the output.
    let full = match cfg!(windows) {
        true => std::fs::File::open(folder.path("k.cu")).unwrap(),
        false => std::fs::File::options().write(true).open("/dev/full").unwrap(),
    };
    folder.refuse_command(command().stdout(full), 1, "`printf` output");
    let (_, without_reader) = std::io::pipe().unwrap();
    crate::folder::messages(&command().stdout(without_reader).output().unwrap(), 0);
}
