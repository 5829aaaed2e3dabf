//! Copies between files and buffers.

use gpu_core::ErrorKind::{InvalidArgument, NotFound, Other, Unsupported};
use gpu_core::{Device, Result};

use crate::fixture::{MIB, assert_same, bytes, delay, fails};

cases! {
    __files_cases;
    Shared ranges_of_any_size_and_offset_arrive_whole_in_both_directions,
    Shared file_copies_are_ordered_with_other_streams,
    Shared missing_or_short_file_is_named_and_changes_no_buffer,
    Shared failed_read_or_write_names_the_file_and_leaves_the_stream_usable,
}

fn ranges_of_any_size_and_offset_arrive_whole_in_both_directions(device: &Device) -> Result<()> {
    let (stream, folder) = (device.stream()?, tempfile::tempdir().unwrap());
    let (source, copy) = (folder.path().join("source"), folder.path().join("copy"));
    let data = bytes(10 * MIB + 9, 1);
    std::fs::write(&source, &data).unwrap();
    let ranges = [9 * MIB + 4..data.len(), 1..4, 4..4, 4..9 * MIB + 4];
    let buffers = ranges.iter().map(|range| stream.alloc::<u8>(range.len()));
    let mut buffers = buffers.collect::<Result<Vec<_>>>()?;
    let offsets = || ranges.iter().map(|range| range.start as u64);
    stream.read_file(&source, offsets().zip(&mut buffers))?;
    for (range, buffer) in ranges.iter().zip(&buffers) {
        assert_same(&stream.download(buffer)?, &data[range.clone()], format_args!("{range:?}"));
    }
    std::fs::write(&copy, &data[..1]).unwrap();
    stream.write_file(&copy, offsets().zip(&buffers))?;
    assert_same(&std::fs::read(&copy).unwrap(), &data, "the written file");
    Ok(())
}

fn file_copies_are_ordered_with_other_streams(device: &Device) -> Result<()> {
    let (a, b, folder) = (device.stream()?, device.stream()?, tempfile::tempdir().unwrap());
    let (path, mut buffer) = (folder.path().join("file"), a.zeros::<u8>(4)?);
    delay(&a)?;
    a.fill(&mut buffer, 7)?;
    b.write_file(&path, [(0, &buffer)])?;
    delay(&a)?;
    a.fill(&mut buffer, 1)?;
    b.read_file(&path, [(2, buffer.slice_mut(..2)?)])?;
    assert_eq!(a.download(&buffer)?, [7, 7, 1, 1]);
    fails(device.capture()?.stream().read_file(&path, [(0, &mut buffer)]), Unsupported, &[]);
    Ok(())
}

fn missing_or_short_file_is_named_and_changes_no_buffer(device: &Device) -> Result<()> {
    let (stream, folder) = (device.stream()?, tempfile::tempdir().unwrap());
    let (path, mut buffer) = (folder.path().join("weights"), stream.zeros::<u32>(4)?);
    fails(stream.read_file(&path, [(0, &mut buffer)]), NotFound, &["weights"]);
    std::fs::write(&path, [1; 12]).unwrap();
    let (head, tail) = buffer.split_at_mut(2)?;
    let short = stream.read_file(&path, [(0, head), (8, tail)]);
    fails(short, InvalidArgument, &["weights", "byte 16", "12 bytes"]);
    fails(stream.read_file(&path, [(u64::MAX, &mut buffer)]), InvalidArgument, &["weights"]);
    fails(stream.write_file(&path, [(u64::MAX, &buffer)]), InvalidArgument, &["weights"]);
    assert_eq!(stream.download(&buffer)?, [0; 4]);
    Ok(())
}

fn failed_read_or_write_names_the_file_and_leaves_the_stream_usable(device: &Device) -> Result<()> {
    let (stream, folder) = (device.stream()?, tempfile::tempdir().unwrap());
    let mut buffer = stream.zeros::<u8>(6 * MIB)?;
    let name = folder.path().file_name().unwrap().to_str().unwrap();
    fails(stream.read_file(folder.path(), [(0, &mut buffer)]), Other, &[name]);
    if cfg!(target_os = "linux") {
        fails(stream.write_file("/dev/full", [(0, &buffer)]), Other, &["/dev/full", "space"]);
    }
    drop(buffer);
    let data = bytes(6 * MIB, 2);
    assert_same(&stream.download(&stream.upload(&data)?)?, &data, "a later copy");
    Ok(())
}
