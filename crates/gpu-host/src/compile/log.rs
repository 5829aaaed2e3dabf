//! Runs the compiler and gathers its messages.

use std::process::Command;

use gpu_core::{CompileOptions, Error, ErrorKind, Result};

use super::compiler::unavailable;
use super::folder::Folder;

#[derive(Clone)]
pub(super) struct Log<'a> {
    source: &'a str,
    options: &'a CompileOptions,
    folder: &'a Folder,
    text: String,
}

impl<'a> Log<'a> {
    pub(super) fn new(source: &'a str, options: &'a CompileOptions, folder: &'a Folder) -> Self {
        Self { source, options, folder, text: String::new() }
    }

    /// Gives what the command wrote to its standard output.
    pub(super) fn run(&mut self, command: &mut Command) -> Result<Vec<u8>> {
        let output = command.env("TMPDIR", self.folder.path("")).output();
        let program = command.get_program().display();
        let output =
            output.map_err(|error| unavailable(&format!("cannot run `{program}`: {error}")))?;
        self.add(&String::from_utf8_lossy(&self.folder.hide_path(&output.stderr)));
        match output.status.code() {
            Some(0) if cfg!(windows) => Ok(without_carriage_returns(&output.stdout)),
            Some(0) => Ok(output.stdout),
            Some(_) if !output.stderr.is_empty() => Err(self.failure("")),
            _ => Err(self.failure(&format!("`{program}` ended with {}", output.status))),
        }
    }

    /// The error that holds every message so far, and then this one.
    pub(super) fn failure(&mut self, message: &str) -> Error {
        self.add(message);
        let name = self.options.source_name();
        Error::new(
            ErrorKind::Compile,
            format!("{name} does not compile for the host\n{}", self.text),
        )
    }

    pub(super) fn into_text(self) -> String {
        self.text
    }

    /// The compiler sees only rewritten text, so the lines that it names are quoted here.
    fn add(&mut self, messages: &str) {
        for message in messages.lines() {
            self.text.extend([message, "\n"]);
            if let Some((number, line)) = self.line_named_by(message) {
                self.text += &format!("{number:>5} | {line}\n");
            }
        }
    }

    fn line_named_by(&self, message: &str) -> Option<(usize, &'a str)> {
        let headers = self.options.headers.iter().map(|(name, text)| (&**name, &**text));
        headers.chain([(self.options.source_name(), self.source)]).find_map(|(name, text)| {
            let (number, rest) = message.strip_prefix(name)?.strip_prefix(':')?.split_once(':')?;
            let number: usize = number.parse().ok()?;
            let is_problem = rest.contains("error: ") || rest.contains("warning: ");
            let line = text.lines().nth(number.checked_sub(1)?).filter(|_| is_problem)?;
            (line.len() <= 400).then_some((number, line))
        })
    }
}

/// A compiler on Windows writes its output as text.
fn without_carriage_returns(text: &[u8]) -> Vec<u8> {
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    let parts =
        lines.flat_map(|line| line.strip_suffix(b"\r\n").map_or([line, b""], |it| [it, b"\n"]));
    parts.collect::<Vec<_>>().concat()
}
