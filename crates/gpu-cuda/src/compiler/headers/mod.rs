//! The headers that let kernels compile with no toolkit.

use std::borrow::Cow;

use gpu_core::CompileOptions;
use gpu_core::backend::STD_HEADERS;

const ALWAYS: &[(&str, &str)] = &[("cuda_runtime.h", "#include <stdint.h>\n")];

/// These stand in for NVIDIA's own, where those are not installed.
const FALLBACKS: &[(&str, &str)] = &[("vector_functions.h", ""), ("vector_types.h", "")];

/// The user's headers, then the built-in ones that nothing of the user's replaces.
pub(super) fn for_compile(
    options: &CompileOptions,
    has_vendors: bool,
) -> Vec<(&str, Cow<'_, str>)> {
    let mut headers = Vec::new();
    // NVRTC refuses a name that comes twice. The user's last text for a name counts.
    let mut add = |name, text| {
        if headers.iter().all(|(had, _)| *had != name) {
            headers.push((name, text));
        }
    };
    for (name, text) in options.headers.iter().rev() {
        add(name.as_str(), Cow::from(text));
    }
    for (short, full) in neighbours(&options.headers) {
        add(short, format!("#include \"{full}\"\n").into());
    }
    let fallbacks = if has_vendors { &[] } else { FALLBACKS };
    for &(name, text) in STD_HEADERS.iter().chain(ALWAYS).chain(fallbacks) {
        // NVRTC looks at these before any folder.
        if !options.include_dirs.iter().any(|folder| folder.join(name).is_file()) {
            add(name, text.into());
        }
    }
    headers
}

/// The short names by which headers in one folder include each other. NVRTC matches whole names
/// only, so it would not find `lib/b.h` for the `#include "b.h"` in `lib/a.h`.
fn neighbours(headers: &[(String, String)]) -> impl Iterator<Item = (&str, &str)> {
    headers.iter().flat_map(move |(name, text)| {
        let folder = &name[..name.rfind('/').map_or(0, |slash| slash + 1)];
        headers.iter().filter_map(move |(other, _)| {
            let short = other.strip_prefix(folder).filter(|_| !folder.is_empty())?;
            text.contains(&format!("\"{short}\"")).then_some((short, other.as_str()))
        })
    })
}
