//! Loading weights from a file in the page cache.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use gpu_core::Stream;

use super::MIB;
use crate::contest::time;
use crate::peers::Gpu;
use crate::table::median;
use crate::{Contest, Entrant, Judge, Target};

/// The file holds 128 tensors of 32 MiB.
const TENSOR: usize = 32 * MIB;
const TENSORS: usize = 128;

/// Allocates the tensors, which start at `start`, and fills them from the file.
fn load(stream: &Stream, path: &Path, start: u64) -> Result<Duration> {
    let mut tensors = Vec::new();
    let elapsed = time(1, || {
        tensors = (0..TENSORS).map(|_| stream.alloc::<u8>(TENSOR)).collect::<Result<_, _>>()?;
        stream.read_file(path, (start..).step_by(TENSOR).zip(&mut tensors))?;
        Ok(stream.synchronize()?)
    })?;
    for (index, tensor) in tensors.iter().enumerate() {
        ensure!(
            stream.download(tensor.slice(TENSOR - 1..)?)? == [index as u8],
            "a tensor is wrong"
        );
    }
    Ok(elapsed)
}

/// Writes the tensors as a safetensors file, and returns the offset of the first.
fn write(path: &Path) -> Result<u64> {
    let entry = |index: usize| {
        let (start, end) = (index * TENSOR, (index + 1) * TENSOR);
        format!(
            r#""{index}":{{"dtype":"BF16","shape":[4096,4096],"data_offsets":[{start},{end}]}}"#
        )
    };
    let header = format!("{{{}}}", (0..TENSORS).map(entry).collect::<Vec<_>>().join(","));
    let (mut file, len) = (File::create(path)?, header.len().next_multiple_of(8));
    file.write_all(&(len as u64).to_le_bytes())?;
    file.write_all(format!("{header:len$}").as_bytes())?;
    (0..TENSORS).try_for_each(|index| file.write_all(&vec![index as u8; TENSOR]))?;
    Ok(8 + len as u64)
}

/// Writes the file at `path` and prints our seconds to load it, for `allocator.py` to compare.
pub fn print_load_time(path: &Path) -> Result<()> {
    let (stream, start) = (Gpu::open()?.stream, write(path)?);
    let runs = (0..5).map(|_| Ok(load(&stream, path, start)?.as_secs_f64()));
    println!("{}", median(runs.collect::<Result<_>>()?));
    Ok(())
}

pub(super) fn measure(Gpu { device, stream, .. }: &Gpu, judge: &mut dyn Judge) -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    let start = write(file.path())?;
    let (pinned, mut to) = (device.alloc_pinned::<u8>(8 * TENSOR)?, stream.alloc(8 * TENSOR)?);
    let copy = || {
        time(1, || {
            (0..TENSORS / 8).try_for_each(|_| stream.copy(&mut to, &pinned))?;
            Ok(stream.synchronize()?)
        })
    };
    judge.contest(Contest {
        work: "Load 4 GiB of safetensors from the page cache".into(),
        repeats: 1,
        rounds: 5,
        bytes: Some(TENSORS * TENSOR),
        target: Target::Speed(0.8),
        entrants: vec![
            Entrant::new("streamexec", || load(stream, file.path(), start)),
            Entrant::new("pinned copy", copy),
        ],
    })
}
