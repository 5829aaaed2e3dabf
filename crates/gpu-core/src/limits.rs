//! The largest inputs that are accepted. Each is far above real use, so that a wrong file is refused
//! at once and not after it has filled the memory.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The most bytes in a kernel's source, and in each header that is given with it.
pub const MAX_SOURCE_BYTES: u64 = 64 << 20;
/// The most bytes in a file of compiled code.
pub const MAX_IMAGE_BYTES: u64 = 4 << 30;

/// Reads a file, which may be a pipe, unless it has more than `limit` bytes.
pub(crate) fn read_within(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    let known = file.metadata()?.len();
    if known <= limit {
        bytes.try_reserve_exact(known as usize)?;
        if file.take(limit + 1).read_to_end(&mut bytes)? as u64 <= limit {
            return Ok(bytes);
        }
    }
    let message = format!("it is larger than the limit of {} MiB", limit >> 20);
    Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::compile_cached;
    use crate::{CompileOptions, ErrorKind, Image, ModuleSpec};

    /// A sparse file, which takes no space on disk.
    fn hole(folder: &Path, len: u64) -> std::path::PathBuf {
        let path = folder.join("hole");
        File::create(&path).unwrap().set_len(len).unwrap();
        path
    }

    #[test]
    fn file_is_read_up_to_the_limit_and_an_endless_one_no_further() {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(read_within(&hole(folder.path(), 100), 100).unwrap().len(), 100);
        let endless = cfg!(unix).then(|| "/dev/zero".into());
        for path in [hole(folder.path(), 101)].into_iter().chain(endless) {
            assert_eq!(read_within(&path, 100).unwrap_err().kind(), io::ErrorKind::FileTooLarge);
        }
    }

    #[test]
    fn image_file_beyond_the_limit_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        // SAFETY: it is never loaded.
        let spec =
            unsafe { ModuleSpec::new().image_file(hole(folder.path(), MAX_IMAGE_BYTES + 1)) };
        assert!(spec.unwrap_err().message().contains("limit of 4096 MiB"));
    }

    #[test]
    fn source_or_header_beyond_the_limit_reaches_no_compiler() {
        let (long, plain) = (" ".repeat(MAX_SOURCE_BYTES as usize + 1), CompileOptions::new());
        for (source, options) in [(&*long, &plain), ("", &plain.clone().header("a.h", &*long))] {
            let error = compile_cached(&(), source, options, |_| Ok(Image::new([]))).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidArgument, "{error}");
        }
    }

    #[test]
    fn included_file_beyond_the_limit_is_not_read() {
        let folder = tempfile::tempdir().unwrap();
        hole(folder.path(), MAX_SOURCE_BYTES + 1);
        let options = CompileOptions::new().include_dir(folder.path());
        assert!(!options.includes("#include <hole>").is_complete());
    }
}
