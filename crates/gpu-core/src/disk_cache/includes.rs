//! Finds the files that a source may include, with no preprocessor.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::CompileOptions;
use crate::limits::{MAX_SOURCE_BYTES, read_within};
use crate::value::Digest;

/// The files that a compile may read. `#if` conditions are not evaluated, and each name is looked
/// up in every folder, so the compiler may read fewer.
///
/// ```
/// let includes = gpu_core::CompileOptions::new().includes("#include HEADER_NAME");
/// assert!(!includes.is_complete());
/// ```
#[derive(Clone, Debug, Hash)]
pub struct Includes {
    files: BTreeMap<PathBuf, Digest>,
    is_complete: bool,
}

impl Includes {
    /// The files that exist now.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.keys().map(PathBuf::as_path)
    }

    /// It is `false` where a macro or a compiler's flag may name further files.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }
}

impl CompileOptions {
    /// Follows the includes of `source` through the given headers and the include folders.
    pub fn includes(&self, source: &str) -> Includes {
        let names_files = |(_, flag): &(_, String)| {
            ["-I", "-i", "@"].iter().any(|start| flag.starts_with(start))
                || ["include", "file", "/", "\\"].iter().any(|part| flag.contains(part))
        };
        let is_complete = !self.flags.iter().any(names_files);
        let mut found = Includes { files: BTreeMap::new(), is_complete };

        let beside = |name: &str| Path::new(".").join(name).with_file_name("");
        let given = self.headers.iter().map(|(name, text)| (name.as_str(), text.as_str()));
        let mut wanted = Vec::new();
        for (name, text) in given.chain([(self.source_name(), source)]) {
            found.is_complete &= self.seek(text.as_bytes(), &beside(name), &mut wanted);
        }
        while let Some(path) = wanted.pop() {
            // One spelling for each folder ends cycles. A linked file's neighbours are the link's.
            let folder = path.is_file().then(|| path.parent()?.canonicalize().ok()).flatten();
            let Some((folder, name)) = folder.zip(path.file_name()) else { continue };
            let path = folder.join(name);
            if found.files.contains_key(&path) {
                continue;
            }
            let bytes = read_within(&path, MAX_SOURCE_BYTES);
            let bytes = bytes.inspect_err(|_| found.is_complete = false).unwrap_or_default();
            found.is_complete &= self.seek(&bytes, &folder, &mut wanted);
            found.files.insert(path, Digest::of(&bytes));
        }
        found
    }

    /// Adds each place where an include of `text` may be, and tells whether all were spelled out.
    fn seek(&self, text: &[u8], folder: &Path, wanted: &mut Vec<PathBuf>) -> bool {
        let mut is_complete = true;
        for directive in gpu_dialect::directives(text) {
            for name in directive.header_names() {
                is_complete &= name.is_some();
                let folders = self.include_dirs.iter().map(|folder| Path::new(".").join(folder));
                wanted.extend(folders.chain([folder.into()]).filter_map(|it| Some(it.join(name?))));
            }
        }
        is_complete
    }
}
