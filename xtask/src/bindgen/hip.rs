//! The bindings of `hip-sys`: made from release 7's headers, checked against release 6's.

use std::path::PathBuf;

use anyhow::Result;

use super::bindings::Bindings;
use super::routine_list::RoutineList;
use crate::fetch::{HIP_6, HIP_7, Wheels};
use crate::workspace;

/// Flags and other items that no prototype mentions.
const EXTRAS: [&str; 5] = [
    "hipStream(Default|NonBlocking)",
    "hipEvent(Default|BlockingSync|DisableTiming)",
    "hipHost(Malloc|Register)(Default|Portable|Mapped|Coherent|NonCoherent)",
    "hipMemAttach(Global|Host)",
    "hipGraphInstantiateFlags",
];

pub fn generate() -> Result<Vec<(PathBuf, String)>> {
    Ok(vec![
        module("runtime", "hip_runtime_api.h", "hipError_t", &[HIP_7, HIP_6])?,
        // Release 7's wheel leaves this header out.
        module("hiprtc", "hiprtc.h", "hiprtcResult", &[HIP_6])?,
    ])
}

/// One module's bindings, from the first of `releases`.
fn module(name: &str, file: &str, result: &str, releases: &[Wheels]) -> Result<(PathBuf, String)> {
    let folder = workspace::root().join("crates/hip-sys/src").join(name);
    let list = RoutineList::read(&folder.join("routines.rs"))?;
    let origin = |release: &Wheels| format!("{file} of {}", release.name);
    let parse = |release: &Wheels| {
        let include = release.fetch()?.join("triton/backends/amd/include");
        let builder = bindgen::builder()
            .clang_arg("-D__HIP_PLATFORM_AMD__")
            .clang_arg(format!("-I{}", include.display()))
            // Its bit-fields would bring in hundreds of lines of accessors.
            .allowlist_type("hipDeviceArch_t")
            .opaque_type("hipDeviceArch_t");
        let builder = EXTRAS.iter().fold(builder, |b, extra| b.allowlist_item(extra));
        Bindings::parse(builder, &include.join("hip").join(file), &list)
    };

    let mut bindings = parse(&releases[0])?;
    bindings.require(list.all(), &origin(&releases[0]))?;
    for release in &releases[1..] {
        let older = parse(release)?;
        bindings.check_against(&older, &list, &origin(release))?;
    }
    bindings.name_codes(result);
    Ok((folder.join("bindings.rs"), bindings.render("hip", &origin(&releases[0]))))
}
