//! The bindings of `cuda-driver-sys`: made from the newest headers, checked against the older.

use std::path::PathBuf;

use anyhow::Result;

use super::bindings::Bindings;
use super::routine_list::RoutineList;
use crate::fetch::{CUDA_11, CUDA_12, CUDA_13, Wheels};
use crate::workspace;

struct Header {
    module: &'static str,
    file: &'static str,
    /// The folder of its wheel before CUDA 13.
    old_wheel: &'static str,
    result: &'static str,
    /// Flags and other items that no prototype mentions.
    extras: &'static [&'static str],
}

const HEADERS: [Header; 2] = [
    Header {
        module: "driver",
        file: "cuda.h",
        old_wheel: "cuda_runtime",
        result: "cudaError_enum",
        extras: &[
            "CU(stream|event|memAttach|graphInstantiate)_flags",
            "CUmemorytype",
            "CUuserObject(Retain)?_flags",
            "CU_MEMHOST(ALLOC|REGISTER)_.*",
            "CUDA_VERSION",
        ],
    },
    Header {
        module: "nvrtc",
        file: "nvrtc.h",
        old_wheel: "cuda_nvrtc",
        result: "nvrtcResult",
        extras: &[],
    },
];

pub fn generate() -> Result<Vec<(PathBuf, String)>> {
    HEADERS.iter().map(Header::generate).collect()
}

impl Header {
    fn generate(&self) -> Result<(PathBuf, String)> {
        let folder = workspace::root().join("crates/cuda-driver-sys/src").join(self.module);
        let list = RoutineList::read(&folder.join("routines.rs"))?;
        let origin = |release: &Wheels| format!("{} of {}", self.file, release.name);

        let mut bindings = self.parse(&CUDA_13, "cu13", &list)?;
        bindings.require(list.all(), &origin(&CUDA_13))?;
        for release in [CUDA_11, CUDA_12] {
            let older = self.parse(&release, self.old_wheel, &list)?;
            bindings.check_against(&older, &list, &origin(&release))?;
        }
        bindings.name_codes(self.result);
        Ok((folder.join("bindings.rs"), bindings.render("cuda", &origin(&CUDA_13))))
    }

    fn parse(&self, release: &Wheels, wheel: &str, list: &RoutineList) -> Result<Bindings> {
        let header = release.fetch()?.join("nvidia").join(wheel).join("include").join(self.file);
        // With this macro the header declares every exported symbol under its own name, and no
        // longer maps old names to the newest forms.
        let builder = bindgen::builder().clang_arg("-D__CUDA_API_VERSION_INTERNAL");
        let builder = self.extras.iter().fold(builder, |b, extra| b.allowlist_item(extra));
        Bindings::parse(builder, &header, list)
    }
}
