//! Records the table's expected values on an NVIDIA GPU.

use std::io::Write;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use gpu_core::{CompileOptions, Device, Error, ErrorKind, Result};

use super::inputs::SAMPLES;
use super::{SECTIONS, compute, differences, results};

/// Records the expected values of the differential table's section `name` into `folder`.
///
/// `device` is an NVIDIA GPU of sm_90 or later, and `headers` is the CUDA toolkit's include folder.
/// The section is then computed again with the built-in headers, once for each of `targets`, and the
/// result describes every row that differs.
///
/// # Errors
/// If there is no such section, if it does not compile or run, if the GPU or its toolkit lacks a row,
/// or if the file cannot be written.
#[doc(hidden)]
pub fn record_table(
    device: &Device,
    name: &str,
    headers: &Path,
    folder: &Path,
    targets: &[&str],
) -> Result<Vec<String>> {
    let section = SECTIONS.iter().find(|section| section.name == name).ok_or_else(|| {
        Error::new(ErrorKind::InvalidArgument, format!("the table has no section `{name}`"))
    })?;
    let program = section.program();
    let nvidias = CompileOptions::new().include_dir(headers).define("RECORDING", "1");
    let outputs = compute(device, &program, &nvidias)?;
    let lines = results(&program, &outputs).map(|(row, kind, samples)| {
        let samples: Vec<_> = samples[..SAMPLES].iter().map(|word| format!("{word:x}")).collect();
        format!("{}\t{}\t{}\n", row.name, kind.name, samples.join(" "))
    });
    let recording: String = lines.collect();
    if recording.lines().count() < program.rows.len() {
        return Err(Error::unsupported(format!(
            "recording all of `{name}` with this GPU and toolkit"
        )));
    }
    let file = folder.join(format!("{name}.gz"));
    write_gzip(&file, &recording).map_err(|error| {
        Error::new(ErrorKind::Other, format!("cannot write {}: {error}", file.display()))
    })?;

    let mut report = Vec::new();
    for target in targets {
        let wrong = match compute(device, &program, &CompileOptions::new().target(*target)) {
            Ok(outputs) => differences(device, &program, &outputs, &recording),
            Err(error) => vec![error.to_string()],
        };
        report.extend(wrong.iter().map(|line| format!("{name} for {target}: {line}")));
    }
    Ok(report)
}

fn write_gzip(file: &Path, text: &str) -> std::io::Result<()> {
    let mut encoder = GzEncoder::new(std::fs::File::create(file)?, Compression::best());
    encoder.write_all(text.as_bytes())?;
    encoder.finish().map(drop)
}
