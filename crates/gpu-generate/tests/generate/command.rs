//! The command, as a user runs it.

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use safetensors::Dtype;
use serde_json::json;

use crate::tiny::{CONTEXT, EVEN, Tiny, WORDS};

pub fn command(model: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpu-generate"));
    command.arg("--model").arg(model).env("STREAMEXEC_DEVICE", "host");
    command
}

/// Standard output and standard error, or the latter alone if the command fails.
pub fn outcome(command: &mut Command) -> Result<(String, String), String> {
    let output = command.output().unwrap();
    let [out, error] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    match output.status.code() {
        Some(0) => Ok((out, error)),
        Some(1) if out.is_empty() => Err(error),
        _ => panic!("{}: {out}{error}", output.status),
    }
}

fn run(tiny: &Tiny, arguments: &[&str], input: &[u8]) -> Result<(String, String), String> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).and_then(|()| file.rewind()).unwrap();
    outcome(command(tiny.path()).args(arguments).stdin(file))
}

#[test]
fn a_seed_repeats_the_answer_however_the_prompt_arrives() {
    let tiny = Tiny::new(EVEN, Dtype::BF16, 1);
    let answer = |arguments: &[&str], input: &[u8]| {
        run(&tiny, &[&["--max-tokens=40"], arguments].concat(), input).unwrap()
    };
    let (expected, speed) = answer(&["--seed=1", "né\nb"], b"");
    assert!(speed.starts_with("8 prompt tokens") && speed.contains("then 40 tokens"), "{speed}");
    assert!(speed.contains("until --max-tokens"), "{speed}");
    let wide: Vec<_> = "\u{feff}né\r\nb\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for input in ["né\nb".as_bytes(), "\u{feff}né\r\nb\r\n".as_bytes(), &wide] {
        assert_eq!(answer(&["--seed=1"], input).0, expected);
    }
    #[cfg(target_os = "linux")]
    assert_eq!(answer(&["--seed=1", "--check", "-"], "né\nb".as_bytes()).0, expected);
    assert_ne!(answer(&["--seed=2", "né\nb"], b"").0, expected);
}

#[test]
fn an_answer_ends_at_an_end_token_or_with_the_context() {
    let tiny = Tiny::new(EVEN, Dtype::BF16, 1);
    tiny.configure("max_position_embeddings", 10);
    let (_, speed) = run(&tiny, &["--raw", "abc"], b"").unwrap();
    assert!(speed.contains("then 7 tokens") && speed.contains("context was full"), "{speed}");
    tiny.write("generation_config.json", json!({"eos_token_id": Vec::from_iter(0..WORDS)}));
    let (answer, speed) = run(&tiny, &["--raw", "abc"], b"").unwrap();
    assert!(answer == "\n" && speed.contains("then 0 tokens"), "{answer}{speed}");
}

#[test]
fn a_bad_prompt_or_option_is_named() {
    let tiny = Tiny::new(EVEN, Dtype::BF16, 1);
    for (arguments, input, cause) in [
        (&["--raw"][..], &[b'a'; CONTEXT][..], "2000 tokens, which leaves no room"),
        (&[], &vec![b'a'; 1 << 20], "over 64000 bytes"),
        (&["--raw"], b"", "the prompt is empty"),
        (&[], b"caf\xe9", "neither UTF-8"),
        (&["--temperature=-1"], b"a", "--temperature"),
        (&["--temperature=NaN"], b"a", "--temperature"),
        (&["--top-p=0"], b"a", "--top-p"),
        (&["--device=tpu"], b"a", "tpu"),
    ] {
        let message = run(&tiny, arguments, input).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn another_architecture_or_a_wrong_configuration_is_named() {
    for (key, value, cause) in [
        ("model_type", json!("gpt2"), "its architecture is \"gpt2\""),
        ("attention_bias", json!(true), "`attention_bias` of true"),
        ("rope_scaling", json!({"type": "yarn"}), "\"yarn\" is not supported"),
        ("num_key_value_heads", json!(3), "cannot share 3 KV heads"),
        ("hidden_size", json!(u64::MAX), "`hidden_size` is"),
        (
            "intermediate_size",
            json!(32),
            "gate_proj.weight` is [96, 64], and config.json says [32, 64]",
        ),
        ("num_hidden_layers", json!(3), "no `model.layers.2."),
    ] {
        let tiny = Tiny::new(EVEN, Dtype::BF16, 1);
        tiny.configure(key, value);
        let message = run(&tiny, &["a"], b"").unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_damaged_or_missing_file_is_named() {
    for file in fs::read_dir(Tiny::new(EVEN, Dtype::BF16, 2).path()).unwrap().collect::<Vec<_>>() {
        let (tiny, name) = (Tiny::new(EVEN, Dtype::BF16, 2), file.unwrap().file_name());
        let (path, name) = (tiny.path().join(&name), name.to_str().unwrap());
        let file = File::options().write(true).open(&path).unwrap();
        file.set_len(file.metadata().unwrap().len() - 1).unwrap();
        let message = run(&tiny, &["a"], b"").unwrap_err();
        assert!(message.contains(name), "{name}: {message}");
        if name.ends_with(".safetensors") {
            fs::remove_file(&path).unwrap();
            assert!(run(&tiny, &["a"], b"").unwrap_err().contains(name));
        }
    }
}

#[test]
fn a_closed_pipe_or_an_interrupt_ends_it_quietly() {
    let tiny = Tiny::new(EVEN, Dtype::BF16, 1);
    // The answer is longer than a pipe holds, so the command cannot end by itself.
    tiny.configure("max_position_embeddings", 1 << 20);
    let started = || {
        let mut command = command(tiny.path());
        command.args(["--max-tokens=1000000", "a"]).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        child
    };
    let mut child = started();
    child.stdout = None;
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");

    #[cfg(unix)]
    {
        use std::os::unix::process::ExitStatusExt;

        let child = started();
        // A shell has its background jobs ignore SIGINT, and SIGTERM takes the same path.
        // SAFETY: `kill` has no preconditions, and the child is not yet reaped, so the id is its own.
        assert_eq!(unsafe { libc::kill(child.id() as i32, libc::SIGTERM) }, 0);
        let output = child.wait_with_output().unwrap();
        assert!(
            output.status.signal() == Some(libc::SIGTERM) && output.stderr.is_empty(),
            "{output:?}"
        );
    }
}
