//! The download by name, from a hub that these tests run on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::mpsc::{Receiver, channel};
use std::{fs, thread};

use safetensors::Dtype;
use tempfile::TempDir;

use crate::command::{command, outcome};
use crate::tiny::{EVEN, Tiny};

struct Hub {
    address: String,
    /// The file that each request asks for.
    requests: Receiver<String>,
    cache: TempDir,
}

impl Hub {
    /// Serves a model's folder. It states a wrong hash for the file named `damaged`.
    fn serve(tiny: &Tiny, damaged: &'static str) -> Self {
        let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
        let (address, folder) =
            (listener.local_addr().unwrap().to_string(), tiny.path().to_owned());
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let lines = BufReader::new(&client).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let (method, rest) = head[0].split_once(" /owner/tiny/resolve/main/").unwrap();
                let file = rest.split(' ').next().unwrap();
                sender.send(file.to_owned()).unwrap();
                let content = fs::read(folder.join(file));
                let status = if content.is_ok() { 200 } else { 404 };
                let (content, tag) =
                    (content.unwrap_or_default(), if file == damaged { 64 } else { 1 });
                let (len, tag) = (content.len(), "0".repeat(tag));
                let head = format!("Content-Length: {len}\r\nETag: \"{tag}\"\r\nConnection: close");
                write!(client, "HTTP/1.1 {status} \r\n{head}\r\n\r\n").unwrap();
                let _ = client.write_all(if method == "GET" { &content } else { &[] });
            }
        });
        Self { address, requests, cache: tempfile::tempdir().unwrap() }
    }

    /// Runs the command as far as the tokenizer, which finds the prompt empty if the model is there.
    fn fetch(&self) -> String {
        let mut command = command("owner/tiny".as_ref());
        command.args(["--raw", "--device=host", ""]).env_clear();
        command.envs(std::env::var_os("SystemRoot").map(|folder| ("SystemRoot", folder)));
        command.env("STREAMEXEC_CACHE_DIR", self.cache.path()).env("HF_HOME", self.cache.path());
        outcome(command.env("HF_ENDPOINT", format!("http://{}", self.address))).unwrap_err()
    }

    fn kept(&self, file: impl AsRef<Path>) -> Option<Vec<u8>> {
        fs::read(self.cache.path().join("models/owner/tiny").join(file)).ok()
    }
}

#[test]
fn a_sharded_model_is_downloaded_whole_and_only_once() {
    let tiny = Tiny::new(EVEN, Dtype::BF16, 2);
    let hub = Hub::serve(&tiny, "");
    assert_eq!(hub.fetch(), "error: the prompt is empty\n");
    for file in fs::read_dir(tiny.path()).unwrap().flatten() {
        assert_eq!(hub.kept(file.file_name()), Some(fs::read(file.path()).unwrap()));
    }
    assert!(hub.requests.try_iter().count() > 0);
    assert_eq!(hub.fetch(), "error: the prompt is empty\n");
    assert_eq!(hub.requests.try_iter().count(), 0);
}

#[test]
fn a_file_with_another_hash_is_not_kept() {
    let tiny = Tiny::new(EVEN, Dtype::BF16, 1);
    let hub = Hub::serve(&tiny, "model.safetensors");
    let message = hub.fetch();
    assert!(message.contains("model.safetensors") && message.contains("hash differs"), "{message}");
    assert_eq!(hub.kept("model.safetensors"), None);
}

#[test]
fn another_architecture_is_refused_before_its_weights_are_fetched() {
    let tiny = Tiny::new(EVEN, Dtype::BF16, 1);
    tiny.configure("model_type", "mamba");
    let hub = Hub::serve(&tiny, "");
    assert!(hub.fetch().contains("\"mamba\""));
    assert!(hub.requests.try_iter().all(|file| file == "config.json"));
}
