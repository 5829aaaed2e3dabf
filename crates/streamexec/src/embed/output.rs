//! What a build script leaves: files in `OUT_DIR`, and directives for Cargo.

use std::fs;
use std::path::Path;

use gpu_core::{Image, Result};

use super::failure;

/// The variables that choose a compiler or its headers, by how the target's name starts.
const VARIABLES: [(&[&str], &str); 4] = [
    (&["host"], "CXX CXXFLAGS HOST_CXXFLAGS PATH COMPILER_PATH GCC_EXEC_PREFIX"),
    (&["host", "gfx"], "CPATH CPLUS_INCLUDE_PATH"),
    (
        &["sm_", "compute_"],
        "STREAMEXEC_NVRTC_LIBRARY CUDA_HOME CUDA_PATH CUDA_ROOT LD_LIBRARY_PATH CONDA_PREFIX VIRTUAL_ENV PYTHONPATH",
    ),
    (
        &["gfx"],
        "STREAMEXEC_HIPRTC_LIBRARY HIP_PATH ROCM_PATH ROCM_HOME HIPRTC_COMPILE_OPTIONS_APPEND LD_LIBRARY_PATH \
         CONDA_PREFIX VIRTUAL_ENV PYTHONPATH",
    ),
];

pub(super) struct Output<'a> {
    folder: &'a Path,
    /// The start of each file's name.
    name: &'a str,
    parts: usize,
    pub(super) directives: Vec<String>,
}

impl<'a> Output<'a> {
    pub(super) fn new(folder: &'a Path, name: &'a str) -> Self {
        Self { folder, name, parts: 0, directives: Vec::new() }
    }

    /// Returns the file's name.
    pub(super) fn file(&self, ending: &str, bytes: &[u8]) -> Result<String> {
        let name = format!("{}.{ending}", self.name);
        let path = self.folder.join(&name);
        fs::write(&path, bytes).map_err(|error| failure("write", &path, error))?;
        Ok(name)
    }

    /// Returns a Rust expression for these bytes.
    pub(super) fn bytes(&mut self, bytes: &[u8]) -> Result<String> {
        Ok(format!("include_bytes!({:?})", self.part(bytes)?))
    }

    /// Returns a Rust expression for this text.
    pub(super) fn text(&mut self, text: &str) -> Result<String> {
        Ok(format!("include_str!({:?})", self.part(text.as_bytes())?))
    }

    /// The generated code names files only by number, so no path has to become a literal.
    fn part(&mut self, bytes: &[u8]) -> Result<String> {
        self.parts += 1;
        self.file(&format!("{}.streamexec", self.parts), bytes)
    }

    pub(super) fn warn(&mut self, text: &str) {
        self.directives.push(format!("warning={text}"));
    }

    pub(super) fn watch<'p>(&mut self, files: impl Iterator<Item = &'p Path>) {
        self.directives.extend(files.map(|file| format!("rerun-if-changed={}", file.display())));
    }

    /// Watches what chooses the compiler of `target`, and the files that it made `image` from.
    pub(super) fn watch_compiler(&mut self, target: &str, image: Option<&Image>) {
        // Cargo would take a missing file for a changed one, at every build.
        let inputs = image.into_iter().flat_map(Image::inputs);
        self.watch(inputs.map(|file| &**file).filter(|file| file.is_file()));
        for (starts, variables) in VARIABLES {
            if starts.iter().any(|start| target.starts_with(start)) {
                let lines = variables.split(' ').map(|name| format!("rerun-if-env-changed={name}"));
                self.directives.extend(lines);
            }
        }
    }
}
