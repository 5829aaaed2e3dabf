//! A kernel's arguments as the command line gives them.

mod scalar;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

pub use scalar::Scalar;

use crate::array::{Element, Format, Layout};
use crate::report;

/// One ARG.
#[derive(Clone, Debug)]
pub struct Argument {
    /// As it was typed, for messages.
    pub text: String,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Scalar(Scalar),
    In(PathBuf),
    InOut(PathBuf),
    Out { layout: Layout, format: Format, path: PathBuf },
}

impl Argument {
    pub fn parse(text: OsString) -> Result<Self> {
        const FORMS: &str = "an argument is TYPE:VALUE (i32:7, f32:2.5), in:PATH, inout:PATH \
                             or out:TYPE:SHAPE:PATH (out:f32:4x256:y.npy)";
        const OUT: &str = "an output is out:TYPE:SHAPE:PATH, such as out:f32:4x256:y.npy";
        let (prefix, rest) = split(&text).context(FORMS)?;
        let value = match prefix {
            "in" => Value::In(path(rest)?),
            "inout" => Value::InOut(path(rest)?),
            "out" => {
                let (element, rest) = split(rest).context(OUT)?;
                let (lengths, rest) = split(rest).context(OUT)?;
                let layout = Layout::new(element.parse()?, shape(lengths)?)?;
                let path = path(rest)?;
                Value::Out { format: Format::for_output(&path, &layout)?, layout, path }
            }
            _ => match prefix.parse::<Element>() {
                Ok(element) => Value::Scalar(Scalar::parse(element, &rest.to_string_lossy())?),
                Err(error) => bail!("{error}\n  help: {FORMS}"),
            },
        };
        Ok(Self { text: report::name(Path::new(&text)), value })
    }

    /// The file that the argument is written to.
    pub fn output(&self) -> Option<&Path> {
        match &self.value {
            Value::InOut(path) | Value::Out { path, .. } => Some(path),
            Value::Scalar(_) | Value::In(_) => None,
        }
    }

    /// The file that it reads and never writes.
    pub fn input(&self) -> Option<&Path> {
        if let Value::In(path) = &self.value { Some(path) } else { None }
    }
}

/// Splits at the first colon. What follows may be a path, which need not be Unicode.
fn split(text: &OsStr) -> Option<(&str, &OsStr)> {
    let bytes = text.as_encoded_bytes();
    let colon = bytes.iter().position(|&byte| byte == b':')?;
    // SAFETY: the bytes come from an `OsStr` and are cut just after an ASCII character.
    let rest = unsafe { OsStr::from_encoded_bytes_unchecked(&bytes[colon + 1..]) };
    Some((str::from_utf8(&bytes[..colon]).ok()?, rest))
}

fn path(text: &OsStr) -> Result<PathBuf> {
    ensure!(!text.is_empty(), "the path is missing");
    // Shells do not expand a tilde in the middle of a word, as in `in:~/x.npy`.
    match (Path::new(text).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) if !Path::new("~").exists() => Ok(home.join(rest)),
        _ => Ok(text.into()),
    }
}

fn shape(text: &str) -> Result<Vec<usize>> {
    if text.is_empty() {
        return Ok(Vec::new());
    }
    let lengths = text.split(['x', 'X', ',']).map(|len| len.trim().parse().ok());
    lengths
        .collect::<Option<_>>()
        .with_context(|| format!("`{text}` is not a shape, such as 1000 or 4x256"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Value> {
        Ok(Argument::parse(text.into())?.value)
    }

    #[test]
    fn a_path_keeps_its_colons_spaces_and_dashes() {
        assert_eq!(parse("in:C:\\a b:c.npy").unwrap(), Value::In("C:\\a b:c.npy".into()));
        assert_eq!(parse("inout:-x").unwrap(), Value::InOut("-x".into()));
        let Value::Out { layout, path, .. } = parse("out:f32:4x256:12:30.npy").unwrap() else {
            panic!("not an output")
        };
        assert_eq!((layout.to_string(), path), ("f32:4x256".into(), "12:30.npy".into()));
    }

    #[test]
    fn the_name_of_an_output_chooses_its_format() {
        for (name, is_png) in
            [("a.png", true), ("A.PNG", true), ("a.png.npy", false), ("png", false)]
        {
            let value = parse(&format!("out:u8:2x2:{name}")).unwrap();
            assert_eq!(
                matches!(value, Value::Out { format: Format::Png(_), .. }),
                is_png,
                "{name}"
            );
        }
    }

    #[test]
    fn a_wrong_argument_is_refused_with_its_cause() {
        for (text, cause) in [
            ("7", "TYPE:VALUE"),
            ("x.npy", "in:PATH"),
            ("int:7", "`int` is not a type"),
            ("in:", "path is missing"),
            ("out:y.npy", "out:TYPE:SHAPE:PATH"),
            ("out:f32:y.npy", "out:TYPE:SHAPE:PATH"),
            ("out:f32:4x:y.npy", "not a shape"),
            ("out:f32:-4:y.npy", "not a shape"),
            ("out:f64:4294967296x4294967296:y.npy", "larger than any memory"),
            ("out:f32:4x4:y.png", "u8 or u16"),
            ("out:u8:16:y.png", "HEIGHTxWIDTH"),
            ("out:u8:3x8x8:y.png", "1 to 4 channels"),
            ("out:u8:0x4:y.png", "run from 1"),
            ("out:u8:4x4:y.JPG", "`.jpg` files cannot be written"),
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
