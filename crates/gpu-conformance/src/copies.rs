//! Uploads, downloads, and plain and pitched copies within a device.

use gpu_core::ErrorKind::InvalidArgument;
use gpu_core::{Device, Result, Rows, SliceMut, Stream};

use crate::fixture::{Add, KIB, MIB, assert_same, bytes, delay, fails, round_trip, words};

cases! {
    __copies_cases;
    Shared sizes_around_each_power_of_two_arrive_whole,
    Shared upload_is_done_with_its_source_on_return,
    Shared kernel_sees_an_upload_made_just_before,
    Shared many_small_uploads_behind_a_busy_stream_each_keep_their_bytes,
    Shared download_sees_all_earlier_work,
    Shared copy_on_the_device_moves_its_range_only,
    Shared copy_within_a_buffer_works_unless_the_ranges_overlap,
    Shared unequal_lengths_are_refused_and_change_nothing,
    Shared pitched_copy_moves_rows_only_between_every_kind_of_memory,
    Shared pitched_copy_needs_no_padding_after_its_last_row_and_no_less,
}

fn sizes_around_each_power_of_two_arrive_whole(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    for power in (1..=21).map(|bits| 1 << bits) {
        (power - 1..=power + 1).try_for_each(|len| round_trip(&stream, len))?;
    }
    Ok(())
}

fn upload_is_done_with_its_source_on_return(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    for len in [64, 300 * KIB, MIB + 1, 5 * MIB] {
        let (expected, mut buffer) = (bytes(len, 1), stream.alloc(len)?);
        let mut source = expected.clone();
        delay(&stream)?;
        stream.upload_into(&mut buffer, &source)?;
        std::hint::black_box(&mut source).fill(0);
        assert_same(&stream.download(&buffer)?, &expected, len);
    }
    Ok(())
}

fn kernel_sees_an_upload_made_just_before(device: &Device) -> Result<()> {
    let (stream, add) = (device.stream()?, Add::on(device)?);
    for len in [16, 70_000, 300_000] {
        let data = words(len, 2);
        let mut buffer = stream.upload(&data)?;
        add.in_place(&stream, buffer.slice_mut(len - 16..)?, 1)?;
        let found = stream.download(buffer.slice(len - 16..)?)?;
        assert_eq!(found, Add::expected(&data[len - 16..], 1));
    }
    Ok(())
}

fn many_small_uploads_behind_a_busy_stream_each_keep_their_bytes(device: &Device) -> Result<()> {
    let (stream, data) = (device.stream()?, bytes(3 * MIB, 3));
    let mut buffer = stream.alloc(data.len())?;
    delay(&stream)?;
    for (index, piece) in data.chunks(20_011).enumerate() {
        let start = index * 20_011;
        stream.upload_into(buffer.slice_mut(start..start + piece.len())?, piece)?;
    }
    assert_same(&stream.download(&buffer)?, &data, "the uploads");
    Ok(())
}

fn download_sees_all_earlier_work(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    for len in [1, 300 * KIB, 3 * MIB] {
        let mut buffer = stream.zeros::<u8>(len)?;
        delay(&stream)?;
        stream.fill(&mut buffer, 5)?;
        assert_same(&stream.download(&buffer)?, &vec![5; len], len);
    }
    Ok(())
}

fn copy_on_the_device_moves_its_range_only(device: &Device) -> Result<()> {
    let (stream, data) = (device.stream()?, bytes(100_003, 4));
    let source = stream.upload(&data)?;
    for len in [1, 15, 16, 4097, 100_000] {
        let mut target = stream.zeros(len + 2)?;
        stream.copy(target.slice_mut(1..=len)?, source.slice(3..3 + len)?)?;
        assert_same(&stream.download(&target)?, &[&[0], &data[3..3 + len], &[0]].concat(), len);
    }
    Ok(())
}

fn copy_within_a_buffer_works_unless_the_ranges_overlap(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let view = stream.upload(&[1u8, 2, 3, 4, 5, 6])?.into_view();
    fails(stream.copy(view.view(..3)?.write(), view.slice(2..5)?), InvalidArgument, &["overlap"]);
    fails(stream.copy(view.write(), &view), InvalidArgument, &["overlap"]);
    stream.copy(view.view(..3)?.write(), view.slice(3..)?)?;
    assert_eq!(stream.download(&view)?, [4, 5, 6, 4, 5, 6]);
    Ok(())
}

fn unequal_lengths_are_refused_and_change_nothing(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let (mut three, five, mut host) = (stream.upload(&[3u8; 3])?, stream.zeros(5)?, [9u8; 5]);
    fails(stream.copy(&mut three, &five), InvalidArgument, &["3", "5"]);
    fails(stream.upload_into(&mut three, &host), InvalidArgument, &["3", "5"]);
    fails(stream.download_into(&mut host, &three), InvalidArgument, &["3", "5"]);
    assert_eq!((stream.download(&three)?, host), (vec![3; 3], [9; 5]));
    Ok(())
}

fn check_rows(
    stream: &Stream,
    mut to: SliceMut<u16>,
    from: SliceMut<u16>,
    rows: Rows,
) -> Result<()> {
    let source = stream.download(&from)?;
    stream.fill(&mut to, 0)?;
    stream.copy_rows(to.slice_mut(1..)?, from.slice(3..)?, rows)?;
    let mut expected = vec![0; to.len()];
    for row in 0..rows.count {
        expected[1 + row * rows.to_pitch..][..rows.width]
            .copy_from_slice(&source[3 + row * rows.from_pitch..][..rows.width]);
    }
    assert_same(&stream.download(&to)?, &expected, format_args!("{rows:?}"));
    Ok(())
}

fn pitched_copy_moves_rows_only_between_every_kind_of_memory(device: &Device) -> Result<()> {
    let (stream, data) = (device.stream()?, (0..2000).collect::<Vec<u16>>());
    let (mut source, mut pinned_source) = (stream.upload(&data)?, device.pinned_from(&data)?);
    let (mut target, mut pinned_target) = (stream.alloc(2000)?, device.alloc_pinned(2000)?);
    for (count, width, to_pitch, from_pitch) in
        [(5, 7, 9, 13), (3, 256, 256, 512), (9, 1, 1, 200), (1, 10, usize::MAX, 10), (4, 0, 0, 0)]
    {
        let rows = Rows { count, width, to_pitch, from_pitch };
        check_rows(&stream, (&mut target).into(), (&mut source).into(), rows)?;
        check_rows(&stream, (&mut target).into(), (&mut pinned_source).into(), rows)?;
        check_rows(&stream, (&mut pinned_target).into(), (&mut source).into(), rows)?;
        check_rows(&stream, (&mut pinned_target).into(), (&mut pinned_source).into(), rows)?;
    }
    Ok(())
}

fn pitched_copy_needs_no_padding_after_its_last_row_and_no_less(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let (mut to, from) = (stream.zeros::<u8>(8)?, stream.upload(&[1u8, 2, 3, 4, 5, 6])?);
    let rows = Rows { count: 3, width: 2, to_pitch: 3, from_pitch: 2 };
    for (bad, words) in [
        (Rows { to_pitch: 4, ..rows }, ["destination", "10"]),
        (Rows { from_pitch: 3, ..rows }, ["source", "8"]),
        (Rows { from_pitch: 1, ..rows }, ["source", "pitch"]),
        (Rows { count: usize::MAX, to_pitch: usize::MAX, ..rows }, ["destination", "rows"]),
    ] {
        fails(stream.copy_rows(&mut to, &from, bad), InvalidArgument, &words);
    }
    assert_eq!(stream.download(&to)?, [0; 8]);
    stream.copy_rows(&mut to, &from, rows)?;
    assert_eq!(stream.download(&to)?, [1, 2, 0, 3, 4, 0, 5, 6]);
    Ok(())
}
