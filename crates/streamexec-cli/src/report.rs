//! Messages for people, and the error that means wrong usage.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

/// A command line that is wrong whatever the files hold. It gives exit status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// Writes a line to standard error. A failure to write it is ignored, so that the work goes on.
pub fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
}

/// Writes a result to standard output. A reader that has seen enough, as `head` has, is no error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// A path as one line of text, with control characters and invalid bytes escaped.
pub fn name(path: &Path) -> String {
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        for c in chunk.valid().chars() {
            if c.is_control() { text.extend(c.escape_default()) } else { text.push(c) }
        }
        text += &chunk.invalid().escape_ascii().to_string();
    }
    text
}

/// A number of things: "1 byte", "3 bytes".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A size in the largest binary unit that fits.
pub fn size(bytes: u64) -> String {
    let units = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    match (bytes.max(1).ilog2() / 10) as usize {
        0 => count(bytes as usize, "byte"),
        step => format!("{:.1} {}", bytes as f64 / (1u64 << (10 * step)) as f64, units[step - 1]),
    }
}

/// A time in milliseconds, always, so that scripts can read it.
pub fn milliseconds(time: Duration) -> String {
    format!("{:.3} ms", time.as_secs_f64() * 1e3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_use_the_largest_unit_that_fits() {
        let sizes = [0, 1, 1023, 1536, 80 << 30, u64::MAX].map(size);
        assert_eq!(sizes, ["0 bytes", "1 byte", "1023 bytes", "1.5 KiB", "80.0 GiB", "16.0 EiB"]);
    }

    #[test]
    fn a_name_stays_on_one_line() {
        assert_eq!(name(Path::new("é a\n\x1b.cu")), "é a\\n\\u{1b}.cu");
    }
}
