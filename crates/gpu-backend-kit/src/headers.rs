//! Which headers a run-time compiler is handed as text.

use std::borrow::Cow;
use std::collections::HashSet;
use std::env;
use std::path::PathBuf;

use gpu_core::CompileOptions;
use gpu_dialect::{STD_HEADERS, directives};

/// The name and text of every header for one compile, each name once: the user's, then the
/// backend's `own`, then [`STD_HEADERS`].
///
/// A compiler looks at these before any folder, so a built-in header is left out where one of the
/// user's include folders has a file of its name.
pub fn headers_for<'a>(
    options: &'a CompileOptions,
    own: impl IntoIterator<Item = &'a (&'a str, &'a str)>,
) -> Vec<(&'a str, Cow<'a, str>)> {
    // The user's last text for a name counts.
    let users = options.headers.iter().rev().map(|(name, text)| (name.as_str(), text.into()));
    let built_in = (own.into_iter().chain(STD_HEADERS))
        .filter(|(name, _)| !options.include_dirs.iter().any(|folder| folder.join(name).is_file()))
        .map(|&(name, text)| (name, text.into()));
    let mut seen = HashSet::new();
    let all = users.chain(neighbours(&options.headers)).chain(built_in);
    all.filter(|(name, _)| seen.insert(*name)).collect()
}

/// The files that a source may include through `CPATH` and `CPLUS_INCLUDE_PATH`, which GCC and Clang
/// search unasked. Each is listed under every one of those folders, whether it is there or not, so a
/// cache also notices a new file that hides an old one.
///
/// ```
/// let options = gpu_core::CompileOptions::new();
/// assert!(gpu_backend_kit::ambient_headers("__global__ void k() {}", &options).is_empty());
/// ```
pub fn ambient_headers(source: &str, options: &CompileOptions) -> Vec<PathBuf> {
    let variables = ["CPATH", "CPLUS_INCLUDE_PATH"].into_iter().filter_map(env::var_os);
    let folders = variables.flat_map(|list| env::split_paths(&list).collect::<Vec<_>>());
    let folders: Vec<_> =
        folders.filter_map(|it| PathBuf::from(".").join(it).canonicalize().ok()).collect();
    if folders.is_empty() {
        return Vec::new();
    }
    let mut options = options.clone();
    options.include_dirs.extend_from_slice(&folders);
    let found = options.includes(source);
    let names = found
        .files()
        .flat_map(|file| folders.iter().filter_map(|folder| file.strip_prefix(folder).ok()));
    let places = names.flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    places.chain(found.files().map(PathBuf::from)).collect()
}

/// The short names by which headers in one folder include each other. NVRTC matches whole names
/// only, so it would not find `lib/b.h` for the `#include "b.h"` in `lib/a.h`.
fn neighbours(headers: &[(String, String)]) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
    headers.iter().flat_map(move |(name, text)| {
        let folder = &name[..name.rfind('/').map_or(0, |slash| slash + 1)];
        let lines = directives(text.as_bytes());
        let included: HashSet<_> = lines
            .filter_map(|line| {
                // The second place is that of `#define NAME "b.h"`.
                line.operands.header_name(0).or(line.operands.header_name(1))
            })
            .collect();
        headers.iter().filter_map(move |(other, _)| {
            let short = other.strip_prefix(folder).filter(|_| !folder.is_empty())?;
            let forward = || (short, format!("#include \"{other}\"\n").into());
            included.contains(short).then(forward)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(options: &CompileOptions, name: &str) -> Vec<String> {
        let all = headers_for(options, &[("math.h", "own")]);
        all.into_iter().filter(|(had, _)| *had == name).map(|(_, text)| text.into()).collect()
    }

    #[test]
    fn users_last_header_wins_over_the_backends_and_that_over_the_standard_one() {
        let options = CompileOptions::new();
        assert_eq!(texts(&options, "math.h"), ["own"]);
        assert_eq!(texts(&options.header("math.h", "1").header("math.h", "2"), "math.h"), ["2"]);
    }

    #[test]
    fn headers_in_one_folder_find_each_other_by_their_short_names() {
        let options =
            CompileOptions::new().header("lib/a.h", "#include \"b.h\"").header("lib/b.h", "");
        assert_eq!(texts(&options, "b.h"), ["#include \"lib/b.h\"\n"]);
        assert!(texts(&options, "a.h").is_empty());
    }
}
