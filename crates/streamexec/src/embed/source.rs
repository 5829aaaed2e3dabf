//! Embeds a source together with its options and the user's headers.

use std::fs;
use std::path::Path;

use gpu_core::{CompileOptions, Result};
use gpu_dialect::{Search, Sources};

use super::{Output, invalid};

/// Returns Rust code for the source of `ModuleSpec::embedded`, and for the call that sets its options.
pub(super) fn with_headers(
    source: &str,
    options: &CompileOptions,
    output: &mut Output<'_>,
) -> Result<(String, String)> {
    options.validate()?;
    let (source, options) = self_contained(source, options)?;
    let mut calls = format!(".file_name({:?})", options.source_name());
    calls.extend(options.target.iter().map(|target| format!(".target({target:?})")));
    calls.extend(options.defines.iter().map(|(name, it)| format!(".define({name:?}, {it:?})")));
    calls.extend(options.instantiations.iter().map(|name| format!(".instantiate({name:?})")));
    calls.extend(options.flags.iter().map(|(backend, it)| format!(".flag({backend:?}, {it:?})")));
    for (name, text) in &options.headers {
        calls += &format!(".header({name:?}, {})", output.text(text)?);
    }
    let CompileOptions { fast_math, line_info, skip_cache, .. } = options;
    calls += &format!(".fast_math({fast_math}).line_info({line_info}).skip_cache({skip_cache})");
    Ok((format!("Some({})", output.text(&source)?), format!(".embedded_options(|it| it{calls})")))
}

/// The source and its options, with each file that it includes among the headers given as text.
fn self_contained(source: &str, options: &CompileOptions) -> Result<(String, CompileOptions)> {
    let CompileOptions { headers, include_dirs: folders, defines, .. } = options;
    let read = |path: &Path| Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned());
    let sources = Sources::load(source, Search { headers, folders, defines }, read);
    let inlined = sources.inline("embedded", |path| path.display().to_string());
    let mut options = options.clone();
    options.headers.retain(|(name, _)| inlined.headers.iter().all(|(new, _)| new != name));
    options.headers.extend(inlined.headers);
    options.include_dirs.extend(inlined.folders);

    let refuse = |problem: String| Err(invalid(format!("{} {problem}", options.source_name())));
    if !sources.is_complete() {
        return refuse("computes a header's name with a macro, so only images embed".into());
    }
    // `__has_include` would give another answer once the file is gone.
    let is_given = |file: &Path| options.headers.iter().any(|(name, _)| file.ends_with(name));
    if let Some(file) = options.includes(&inlined.source).files().find(|file| !is_given(file)) {
        return refuse(format!(
            "names {} outside an #include, so only images embed",
            file.display()
        ));
    }
    Ok((inlined.source, options))
}
