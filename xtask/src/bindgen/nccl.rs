//! The bindings of `nccl-sys`: made from the oldest header, checked against a newer one.
//!
//! The library fills in the settings that a caller's release lacks, so the oldest suit every one.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::bindings::Bindings;
use super::routine_list::RoutineList;
use crate::fetch::{NCCL_NEW, NCCL_OLD, Wheels};
use crate::workspace;

/// All that `nccl.h` takes from the toolkit's headers.
const RUNTIME: &str = "#include <stddef.h>\n#include <stdint.h>\ntypedef void* cudaStream_t;\n";

pub fn generate() -> Result<Vec<(PathBuf, String)>> {
    let folder = workspace::root().join("crates/nccl-sys/src");
    let list = RoutineList::read(&folder.join("routines.rs"))?;
    let toolkit = tempfile::tempdir()?;
    fs::write(toolkit.path().join("cuda_runtime.h"), RUNTIME)?;
    fs::write(toolkit.path().join("cuda_fp16.h"), "")?;
    let origin = |release: &Wheels| format!("nccl.h of {}", release.name);
    let parse = |release: &Wheels| {
        let builder = bindgen::builder()
            .clang_arg(format!("-I{}", toolkit.path().display()))
            .clang_arg("-DncclConfig_v22800=ncclConfig_v21700")
            .allowlist_var("NCCL_VERSION_CODE");
        Bindings::parse(builder, &release.fetch()?.join("nvidia/nccl/include/nccl.h"), &list)
    };

    let mut bindings = parse(&NCCL_OLD)?;
    bindings.require(list.all(), &origin(&NCCL_OLD))?;
    bindings.check_against(&parse(&NCCL_NEW)?, &list, &origin(&NCCL_NEW))?;
    bindings.name_codes("ncclResult_t");
    Ok(vec![(folder.join("bindings.rs"), bindings.render("nccl", &origin(&NCCL_OLD)))])
}
