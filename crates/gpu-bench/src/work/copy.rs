//! Copies between an ordinary vector and the device, each timed until the bytes have arrived.

use anyhow::{Result, ensure};

use super::{KIB, MIB, size};
use crate::contest::time;
use crate::peers::Gpu;
use crate::peers::bare::check;
use crate::{Contest, Entrant, Judge, Target};

const GIB: usize = 1 << 30;
const SIZES: [usize; 14] = [
    64,
    4 * KIB,
    32 * KIB,
    64 * KIB,
    128 * KIB,
    256 * KIB,
    512 * KIB,
    MIB,
    2 * MIB,
    4 * MIB,
    16 * MIB,
    64 * MIB,
    256 * MIB,
    GIB,
];

pub(super) fn measure(gpu: &Gpu, judge: &mut dyn Judge) -> Result<()> {
    let Gpu { stream, bare, .. } = gpu;
    let data: Vec<u8> =
        (0..GIB as u32).map(|i| (i.wrapping_mul(0x9e37_79b1) >> 24) as u8).collect();
    let (mut buffer, memory, on) = (stream.alloc::<u8>(GIB)?, bare.alloc(GIB)?, bare.stream()?);

    for len in SIZES {
        let from = &data[..len];
        let ours = || {
            stream.upload_into(buffer.slice_mut(..len)?, from)?;
            Ok(stream.synchronize()?)
        };
        // SAFETY: both ranges have that length, and outlive the wait.
        let driver = || unsafe {
            check((bare.cu.cuMemcpyHtoDAsync_v2)(memory, from.as_ptr().cast(), len, on))?;
            bare.synchronize(on)
        };
        judge.contest(contest("Upload", len, 4.0, ours, driver))?;
    }

    // Criterion's filter may have left out the uploads.
    stream.upload_into(&mut buffer, &data)?;
    let (mut ours_to, mut driver_to) = (vec![1u8; GIB], vec![1u8; GIB]);
    for len in SIZES {
        let mut has_run = false;
        let ours = || {
            has_run = true;
            Ok(stream.download_into(&mut ours_to[..len], buffer.slice(..len)?)?)
        };
        // SAFETY: both ranges have `len` bytes, and the stream is waited for before they are reused.
        let driver = || unsafe {
            check((bare.cu.cuMemcpyDtoHAsync_v2)(driver_to.as_mut_ptr().cast(), memory, len, on))?;
            bare.synchronize(on)
        };
        judge.contest(contest("Download", len, 3.0, ours, driver))?;
        ensure!(!has_run || ours_to[..len] == data[..len], "{} came back changed", size(len));
    }
    let staging = gpu.device.staging_bytes() as f64 / MIB as f64;
    judge.figure("Pinned staging after all those copies", staging, 64.0, "MiB");
    Ok(())
}

fn contest<'a>(
    direction: &str,
    len: usize,
    target_at_1_gib: f64,
    mut ours: impl FnMut() -> Result<()> + 'a,
    mut driver: impl FnMut() -> Result<()> + 'a,
) -> Contest<'a> {
    let repeats = (4 * MIB / len).clamp(1, 16) as u32;
    Contest {
        work: format!("{direction} {}", size(len)),
        repeats,
        rounds: (GIB / len).clamp(7, 101),
        bytes: Some(len).filter(|&len| len >= 16 * MIB),
        target: Target::Speed(match len {
            GIB => target_at_1_gib,
            _ if len == 16 * MIB => 2.0,
            _ => 0.95,
        }),
        entrants: vec![
            Entrant::new("streamexec", move || time(repeats, &mut ours)),
            Entrant::new("driver", move || time(repeats, &mut driver)),
        ],
    }
}
