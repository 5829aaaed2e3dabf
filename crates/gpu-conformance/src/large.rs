//! Problems too big for an emulator or a small machine.

use gpu_core::{Device, Grid, Result, Rows};

use crate::fixture::{Add, MIB, assert_same, bytes, delay, module, round_trip};

cases! {
    __large_cases;
    Shared transfers_around_each_power_of_two_up_to_64_mib_arrive_whole,
    Shared small_uploads_beyond_all_staging_each_keep_their_bytes,
    Shared more_blocks_than_16_bits_count_all_run,
    Shared offsets_above_4_gib_arrive_whole,
    Shared lengths_above_4_gib_arrive_whole,
}

const GIB: usize = 1 << 30;

fn transfers_around_each_power_of_two_up_to_64_mib_arrive_whole(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    for power in (22..=26).map(|bits| 1 << bits) {
        (power - 1..=power + 1).try_for_each(|len| round_trip(&stream, len))?;
    }
    assert!(device.staging_bytes() <= 64 * MIB);
    Ok(())
}

fn small_uploads_beyond_all_staging_each_keep_their_bytes(device: &Device) -> Result<()> {
    let (stream, data, piece) = (device.stream()?, bytes(80 * MIB, 1), MIB / 2 + 1);
    let mut buffer = stream.alloc(data.len())?;
    delay(&stream)?;
    for (start, piece) in (0..).step_by(piece).zip(data.chunks(piece)) {
        stream.upload_into(buffer.slice_mut(start..start + piece.len())?, piece)?;
    }
    assert_same(&stream.download(&buffer)?, &data, "the uploads");
    assert!(device.staging_bytes() <= 64 * MIB);
    Ok(())
}

fn more_blocks_than_16_bits_count_all_run(device: &Device) -> Result<()> {
    let (stream, add, len) = (device.stream()?, Add::on(device)?, 70_001);
    let (zeros, mut out) = (stream.zeros::<u32>(len)?, stream.zeros::<u32>(len)?);
    // SAFETY: each thread reads one element and writes one.
    unsafe { stream.launch(&add.0, Grid::new(len, 1), (&mut out, &zeros, 1u32, len as u32))? };
    assert_same(&stream.download(&out)?, &vec![1; len], "the blocks");
    Ok(())
}

/// It touches only a few pages of the buffer.
fn offsets_above_4_gib_arrive_whole(device: &Device) -> Result<()> {
    const FAR: usize = 4 * GIB + 16;
    const SOURCE: &str =
        "__global__ void next(unsigned char* x, size_t i) { x[i + 1] = x[i] + 1; }";
    let (stream, next) = (device.stream()?, module(device, SOURCE)?.kernel("next")?);
    let mut buffer = stream.alloc::<u8>(FAR + 4)?;
    stream.fill(buffer.slice_mut(16..20)?, 9)?;
    stream.fill(buffer.slice_mut(FAR..)?, 1)?;
    stream.upload_into(buffer.slice_mut(FAR + 1..FAR + 2)?, &[2])?;
    // SAFETY: one thread reads and writes within the buffer.
    unsafe { stream.launch(&next, Grid::new(1, 1), (&mut buffer, FAR + 1))? };
    let mut both = stream.alloc(8)?;
    let rows = Rows { count: 2, width: 4, to_pitch: 4, from_pitch: 4 * GIB };
    stream.copy_rows(&mut both, buffer.slice(16..)?, rows)?;
    assert_eq!(stream.download(&both)?, [9, 9, 9, 9, 1, 2, 3, 1]);
    assert_eq!(stream.download(buffer.slice(FAR..)?)?, [1, 2, 3, 1]);
    Ok(())
}

/// It needs a little over 8 GiB on the device, and 4 GiB on the host.
fn lengths_above_4_gib_arrive_whole(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    for len in [2 * GIB + 1, 4 * GIB + 1] {
        let (mut source, mut target) = (stream.zeros::<u8>(len + 1)?, stream.zeros(len + 1)?);
        stream.fill(source.slice_mut(..len)?, 7)?;
        assert_eq!(stream.download(source.slice(len - 2..)?)?, [7, 7, 0]);
        stream.copy(target.slice_mut(..len)?, source.slice(..len)?)?;
        assert_eq!(stream.download(target.slice(len - 2..)?)?, [7, 7, 0]);

        let mut host = stream.download(&target)?;
        assert_eq!((host[0], host[len / 2], &host[len - 1..]), (7, 7, &[7, 0][..]));
        host[len] = 8;
        stream.upload_into(&mut source, &host)?;
        assert_eq!(stream.download(source.slice(len - 1..)?)?, [7, 8]);
        drop((source, target));
        device.trim()?;
    }
    Ok(())
}
