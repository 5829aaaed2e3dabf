//! Runs the command on the CPU.
//!
//! `sentences.f32` has the raw embeddings that sentence-transformers gives for `sentences.txt`.
//! `tests/reference/embed.py` writes it.

#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;
use std::process::Command;

use streamexec::bytemuck::pod_read_unaligned;

const SENTENCES: &str = include_str!("sentences.txt");

fn embed(folder: &Path, text: &[u8], more: &[&str]) -> Result<Vec<u8>, String> {
    fs::write(folder.join("in.txt"), text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpu-embed"));
    let output =
        command.args(["in.txt", "--device=host"]).args(more).current_dir(folder).output().unwrap();
    match output.status.code() {
        Some(0) => Ok(fs::read(folder.join("out.npy")).unwrap()),
        Some(1) => Err(String::from_utf8(output.stderr).unwrap()),
        _ => panic!("{output:?}"),
    }
}

fn rows(bytes: &[u8]) -> Vec<Vec<f32>> {
    bytes.chunks(4 * 384).map(|row| row.chunks(4).map(pod_read_unaligned).collect()).collect()
}

#[test]
#[ignore = "downloads the model"]
fn embeddings_are_those_of_sentence_transformers() {
    let folder = tempfile::tempdir().unwrap();
    let long = |words| format!("{}\n", "far too long ".repeat(words));
    let text = [
        &SENTENCES.replace('\n', "\r\n"),
        &*long(100),
        &long(100_000),
        &long(100),
        &long(100),
        SENTENCES,
    ]
    .concat();
    let file = embed(folder.path(), text.as_bytes(), &["-o", "out.npy"]).unwrap();
    assert!(String::from_utf8_lossy(&file[..128]).contains("'shape': (12, 384)"));
    let (found, expected) = (rows(&file[128..]), rows(include_bytes!("sentences.f32")));
    assert_eq!((expected.len(), &found[4]), (4, &found[5]));
    for (found, expected) in found[..4].iter().chain(&found[8..]).zip(expected.iter().cycle()) {
        let cosine: f32 = found.iter().zip(expected).map(|(a, b)| a * b).sum();
        assert!((0.999..1.001).contains(&cosine), "{cosine}");
    }
    assert_eq!(embed(folder.path(), b"", &["-o", "out.npy"]).unwrap().len(), 128);
    assert!(
        embed(folder.path(), b"text\n\0\x01", &["-o", "out.npy"]).unwrap_err().contains("line 2")
    );
}

#[test]
fn a_failure_names_its_cause_and_changes_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let refusal = |output| embed(folder.path(), b"text", &["--model=.", "-o", output]).unwrap_err();
    let config = r#"{"model_type": "bert", "hidden_act": "gelu", "hidden_size": 128, "vocab_size": 9,
        "intermediate_size": 128, "num_attention_heads": 4, "num_hidden_layers": 1,
        "layer_norm_eps": 0.1, "max_position_embeddings": 512}"#;
    write("out.npy", "earlier");
    assert!(refusal("in.txt").contains("it is the input"));
    assert!(refusal("no/out.npy").contains("cannot write no/out.npy"));
    assert!(refusal("out.npy").contains("config.json"));
    write("config.json", &config.replace("128", "100"));
    assert!(refusal("out.npy").contains("multiples of 128"));
    write("config.json", config);
    write("model.safetensors", "cut short");
    assert!(refusal("out.npy").contains("model.safetensors"));
    assert_eq!(fs::read(folder.path().join("out.npy")).unwrap(), b"earlier");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 4);
}
