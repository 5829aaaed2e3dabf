//! The bytes of one entry: a mark, a checksum, and then fields that each start with their length.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use crate::Image;
use crate::value::Digest;

/// An entry with any other mark is a miss.
const MARK: &[u8] = b"streamexec kernel 1\n";

pub(super) struct Entry {
    pub(super) image: Image,
    /// Each of the compiler's files, with its stamp.
    files: Vec<(String, String)>,
}

impl Entry {
    pub(super) fn new(image: Image) -> Self {
        let stamped = |file: &PathBuf| (file.to_string_lossy().into_owned(), stamp(file));
        Self { files: image.inputs().iter().map(stamped).collect(), image }
    }

    pub(super) fn is_current(&self) -> bool {
        self.files.iter().all(|(file, had)| stamp(file.as_ref()) == *had)
    }

    pub(super) fn encode(&self, key: &Digest) -> Vec<u8> {
        let pairs = |pairs: &[(String, String)]| {
            join(pairs.iter().flat_map(|(a, b)| [a.as_bytes(), b.as_bytes()]))
        };
        let Image { bytes, log, instantiations, .. } = &self.image;
        let body = join([bytes, log.as_bytes(), &pairs(instantiations), &pairs(&self.files)]);
        [MARK, blake3::keyed_hash(&key.0, &body).as_bytes(), &body].concat()
    }

    pub(super) fn decode(key: &Digest, stored: &[u8]) -> Option<Self> {
        let (checksum, body) = stored.strip_prefix(MARK)?.split_first_chunk::<32>()?;
        if blake3::keyed_hash(&key.0, body) != *checksum {
            return None;
        }
        let text = |field: &[u8]| String::from_utf8_lossy(field).into_owned();
        let pairs = |field| -> Option<_> {
            Some(split(field)?.chunks_exact(2).map(|two| (text(two[0]), text(two[1]))).collect())
        };
        let [bytes, log, instantiations, files] = split(body)?[..] else { return None };
        let (instantiations, files): (_, Vec<_>) = (pairs(instantiations)?, pairs(files)?);
        let inputs = files.iter().map(|(file, _)| file.into()).collect();
        Some(Self {
            image: Image { log: text(log), instantiations, ..Image::new(bytes) }
                .with_inputs(inputs),
            files,
        })
    }
}

/// Stands for the content of a file that is too large to read for each compile. It is empty for one
/// that is missing.
fn stamp(file: &Path) -> String {
    file.metadata().map_or_else(
        |_| String::new(),
        |file| {
            let time = file.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
            format!("{} {}", file.len(), time.unwrap_or_default().as_nanos())
        },
    )
}

fn join<'a>(fields: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for field in fields {
        bytes.extend((field.len() as u64).to_le_bytes());
        bytes.extend_from_slice(field);
    }
    bytes
}

fn split(mut bytes: &[u8]) -> Option<Vec<&[u8]>> {
    let mut fields = Vec::new();
    while let Some((len, rest)) = bytes.split_first_chunk() {
        let (field, rest) = rest.split_at_checked(u64::from_le_bytes(*len).try_into().ok()?)?;
        fields.push(field);
        bytes = rest;
    }
    Some(fields)
}
