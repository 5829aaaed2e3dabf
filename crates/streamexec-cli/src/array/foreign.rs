//! Recognizes file formats that the command does not support, in order to suggest a remedy.

use infer::MatcherType;

/// Whether an extension belongs to another format, so that writing `.npy` data under it would
/// mislead.
pub fn is_foreign(extension: &str) -> bool {
    const DATA: [&str; 11] =
        ["csv", "h5", "hdf5", "jpeg", "json", "mat", "npz", "pt", "safetensors", "tiff", "txt"];
    DATA.contains(&extension) || infer::is_supported(extension)
}

/// Says what a file that begins with `start` is, and how to make it readable.
pub fn explain(start: &[u8]) -> String {
    if start.is_empty() {
        return "the file is empty".into();
    }
    let holds = |mark: &[u8]| start.windows(mark.len()).any(|window| window == mark);
    let (what, remedy) = match infer::get(start) {
        Some(kind) if ["zip", "gz", "xz", "zst", "bz2"].contains(&kind.extension()) => (
            format!("a compressed file of type {}", kind.mime_type()),
            "unpack it; `unzip` turns an .npz file into .npy files",
        ),
        _ if holds(b"NUMPY") || holds(b"PNG\r") || holds(b"PNG\n") => {
            ("damaged at its start".into(), "it may have been saved as text: copy it as binary")
        }
        Some(kind) if kind.matcher_type() == MatcherType::Image => (
            format!("a picture of type {}", kind.mime_type()),
            "convert it, as with Pillow's `Image.open(path).save('image.png')`",
        ),
        _ if start.starts_with(b"version https://git-lfs") => {
            ("a Git LFS pointer".into(), "run `git lfs pull`")
        }
        _ if start.iter().all(|&b| b >= b' ' || b.is_ascii_whitespace()) => {
            ("text".into(), "convert it, as with `numpy.save('array.npy', numpy.loadtxt(path))`")
        }
        _ => ("in another format".into(), "load it in Python, and write it with `numpy.save`"),
    };
    format!("it is {what}, and only .npy and PNG files can be read\n  help: {remedy}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_formats_are_named() {
        for (start, name) in [
            (&b""[..], "empty"),
            (b"PK\x03\x04\x14\0a.npy\x93NUMPY", ".npz"),
            (b"\xff\xd8\xff\xe0\0\x10JFIF", "image/jpeg"),
            (b"RIFF\0\0\0\0WEBPVP8", "image/webp"),
            (b"1.5,2.5\r\n", "is text"),
            (b"\x89PNG\n\x1a\n", "saved as text"),
            (b"\xef\xbf\xbdNUMPY\x01\0", "saved as text"),
            (b"\0\0\x80\x3f", "another format"),
        ] {
            assert!(explain(start).contains(name), "{name}: {}", explain(start));
        }
    }
}
