//! The download, against a hub and a proxy that these tests run on loopback.

#![allow(clippy::unwrap_used)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};
use std::{fs, thread};

use tempfile::TempDir;

const MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// A server that answers each request with a login page, and reports the request's first line.
struct Server {
    address: String,
    requests: Receiver<String>,
}

impl Server {
    fn start(handshake: fn(&mut TcpStream)) -> Self {
        let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
        let address = listener.local_addr().unwrap().to_string();
        thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                handshake(&mut client);
                let lines = BufReader::new(&client).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                sender.send(head[0].clone()).unwrap();
                client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nLog in").unwrap();
            }
        });
        Self { address, requests }
    }

    fn count(&self) -> usize {
        self.requests.try_iter().filter(|request| request.contains(MODEL)).count()
    }
}

/// Accepts a SOCKS5 client's request for an IPv4 address, without connecting anywhere.
fn socks5(client: &mut TcpStream) {
    let mut greeting = [0; 2];
    client.read_exact(&mut greeting).unwrap();
    client.read_exact(&mut vec![0; greeting[1].into()]).unwrap();
    client.write_all(&[5, 0]).unwrap();
    client.read_exact(&mut [0; 10]).unwrap();
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
}

/// The command in a new folder, with no variables but those that name the folder and the hub.
fn command(hub: &str) -> (Command, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.txt"), "text").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpu-embed"));
    command.args(["in.txt", "-o", "out.npy"]).current_dir(&folder).env_clear();
    command.env("STREAMEXEC_CACHE_DIR", folder.path()).env("HF_HOME", folder.path());
    command.env("HF_ENDPOINT", format!("http://{hub}"));
    (command, folder)
}

/// The files in the model's folder, which is made only once a reply arrives.
fn downloads(folder: &TempDir) -> Vec<fs::DirEntry> {
    fs::read_dir(folder.path().join("models").join(MODEL)).into_iter().flatten().flatten().collect()
}

/// Runs the command with these variables. It must fail and keep no file. Returns its message.
fn failure(hub: &Server, variables: &[(&str, &str)]) -> String {
    let (mut command, folder) = command(&hub.address);
    let output = command.envs(variables.iter().copied()).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    assert_eq!(downloads(&folder).len(), 0);
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_reply_that_is_not_the_file_is_not_kept() {
    let hub = Server::start(|_| ());
    let message = failure(&hub, &[]);
    assert!(message.contains("config.json") && message.contains("hash differs"), "{message}");
    assert_eq!(hub.count(), 1);
}

#[test]
fn a_socks_proxy_is_used_unless_no_proxy_names_the_hub() {
    let (hub, proxy) = (Server::start(|_| ()), Server::start(socks5));
    let all_proxy = ("ALL_PROXY", &*format!("socks5://{}", proxy.address));
    failure(&hub, &[all_proxy]);
    assert_eq!((hub.count(), proxy.count()), (0, 1));
    failure(&hub, &[all_proxy, ("NO_PROXY", "localhost,127.0.0.1")]);
    assert_eq!((hub.count(), proxy.count()), (1, 0));
}

#[test]
fn offline_mode_sends_no_request() {
    let hub = Server::start(|_| ());
    assert!(failure(&hub, &[("HF_HUB_OFFLINE", "1")]).contains("HF_HUB_OFFLINE is set"));
    assert_eq!(hub.count(), 0);
}

#[cfg(unix)]
#[test]
fn an_interrupt_leaves_no_partial_download_and_no_partial_output() {
    use std::os::unix::process::ExitStatusExt;

    let hub = TcpListener::bind("127.0.0.1:0").unwrap();
    let (mut command, folder) = command(&hub.local_addr().unwrap().to_string());
    let mut child = command.spawn().unwrap();
    // The reply never ends, so the command waits with both temporary files open.
    let (mut client, _) = hub.accept().unwrap();
    client.read_exact(&mut [0; 3]).unwrap();
    client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 612\r\n\r\n{").unwrap();
    while !downloads(&folder).iter().any(|file| file.metadata().unwrap().len() == 1) {
        assert_eq!(child.try_wait().unwrap(), None);
        thread::sleep(std::time::Duration::from_millis(10));
    }
    let files = || fs::read_dir(&folder).unwrap().count();
    let with_output = files();

    // SAFETY: `kill` has no preconditions, and the child is not yet reaped, so the id is its own.
    assert_eq!(unsafe { libc::kill(child.id() as i32, libc::SIGTERM) }, 0);
    assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
    assert_eq!((downloads(&folder).len(), files()), (0, with_output - 1));
}
