//! Buffers, slices, views and casts.

use std::ops::Bound;

use gpu_core::ErrorKind::{InvalidArgument, OutOfMemory};
use gpu_core::{Device, Result, Rows, Slice};

use crate::fixture::{Add, assert_same, bytes, fails, words};

cases! {
    __buffers_cases;
    Shared live_buffers_are_aligned_to_512_bytes_and_apart,
    Shared zeros_are_zero_in_memory_that_was_used_before,
    Shared any_plain_type_is_an_element,
    Shared empty_buffer_works_everywhere,
    Shared length_that_overflows_is_out_of_memory,
    Shared slices_read_their_own_range,
    Shared slices_write_their_own_range_only,
    Shared range_outside_a_buffer_is_refused_with_its_numbers,
    Shared cast_keeps_the_address_and_the_bytes,
    Shared cast_that_does_not_fit_is_refused_and_loses_nothing,
    Shared views_share_memory_and_keep_it_alive,
    Shared only_a_sole_view_from_the_start_becomes_a_buffer,
}

fn live_buffers_are_aligned_to_512_bytes_and_apart(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let lens = [1, 7, 511, 512, 513, 4096, 100_001, 1, 1 << 20, (1 << 20) + 1];
    let mut buffers = lens.map(|len| stream.alloc::<u8>(len).unwrap());
    for (index, buffer) in buffers.iter_mut().enumerate() {
        assert_eq!((buffer.len(), buffer.address().0 % 512), (lens[index], 0));
        stream.fill(buffer, index as u8)?;
    }
    for (index, buffer) in buffers.iter().enumerate() {
        assert_same(&stream.download(buffer)?, &vec![index as u8; lens[index]], index);
    }
    Ok(())
}

fn zeros_are_zero_in_memory_that_was_used_before(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    for len in [1, 333, 70_000] {
        drop(stream.upload(&vec![-1i64; len])?);
        assert_same(&stream.download(&stream.zeros::<i64>(len)?)?, &vec![0; len], len);
    }
    Ok(())
}

fn any_plain_type_is_an_element(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let floats = [f64::MIN_POSITIVE, -0.0, f64::from_bits(0x7ff8_0000_0000_1234)];
    let back = stream.download(&stream.upload(&floats)?)?;
    assert!(back.iter().zip(floats).all(|(a, b)| a.to_bits() == b.to_bits()));
    assert_eq!(stream.download(&stream.upload(&[[1u8, 2, 3]; 5])?)?, [[1, 2, 3]; 5]);
    assert_eq!(stream.download(&stream.upload(&[u128::MAX - 1])?)?, [u128::MAX - 1]);
    assert_eq!(stream.download(&stream.upload(&[(); 9])?)?.len(), 9);
    Ok(())
}

fn empty_buffer_works_everywhere(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let (mut a, mut b) = (stream.zeros::<u32>(0)?, stream.upload::<u32>(&[])?);
    assert!(a.is_empty() && b.is_empty());
    stream.fill(&mut a, 7)?;
    stream.copy(&mut b, &a)?;
    stream.copy_rows(&mut b, &a, Rows { count: 0, width: 4, to_pitch: 4, from_pitch: 4 })?;
    Add::on(device)?.run(&stream, &mut a, &b, 1)?;
    stream.download_into(&mut [], &a)?;
    assert_eq!(stream.download_pinned(&a)?.read()?, []);
    assert_eq!(stream.download(&a.cast::<u64>()?)?, []);
    stream.synchronize()
}

fn length_that_overflows_is_out_of_memory(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    for len in [usize::MAX, usize::MAX / 8 + 2, isize::MAX as usize / 8] {
        fails(stream.alloc::<u64>(len), OutOfMemory, &[&len.to_string()]);
        fails(device.alloc_pinned::<u64>(len), OutOfMemory, &[&len.to_string()]);
    }
    Ok(())
}

fn slices_read_their_own_range(device: &Device) -> Result<()> {
    let (stream, data) = (device.stream()?, words(100, 1));
    let buffer = stream.upload(&data)?;
    assert_eq!(stream.download(buffer.slice(..)?)?, data);
    assert_eq!(stream.download(buffer.slice(90..)?)?, data[90..]);
    assert_eq!(stream.download(buffer.slice(..=3)?)?, data[..=3]);
    assert_eq!(stream.download(buffer.slice(100..)?)?, []);
    let inner = buffer.slice(10..50)?.slice(5..8)?;
    assert_eq!(inner.address(), buffer.address().offset(15 * 4));
    assert_eq!(stream.download(inner)?, data[15..18]);
    Ok(())
}

fn slices_write_their_own_range_only(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let mut buffer = stream.zeros::<u32>(8)?;
    let mut middle = buffer.slice_mut(1..7)?;
    stream.upload_into(middle.slice_mut(..2)?, &[1, 2])?;
    let (first, mut second) = middle.split_at_mut(3)?;
    Add::on(device)?.run(&stream, &mut second, &first, 10)?;
    assert_eq!(stream.download(&buffer)?, [0, 1, 2, 0, 11, 12, 10, 0]);
    Ok(())
}

fn range_outside_a_buffer_is_refused_with_its_numbers(device: &Device) -> Result<()> {
    let mut buffer = device.stream()?.alloc::<u32>(10)?;
    fails(buffer.slice(4..11), InvalidArgument, &["4..11", "10"]);
    fails(buffer.slice(11..), InvalidArgument, &["11"]);
    fails(buffer.slice((Bound::Included(5), Bound::Excluded(4))), InvalidArgument, &["5..4"]);
    fails(buffer.slice(..=usize::MAX), InvalidArgument, &[]);
    fails(buffer.slice(2..6)?.slice(..5), InvalidArgument, &["4 elements"]);
    fails(buffer.slice_mut(..11), InvalidArgument, &["11"]);
    fails(buffer.split_at_mut(11), InvalidArgument, &["11"]);
    fails(buffer.into_view().view(3..12), InvalidArgument, &["3..12"]);
    Ok(())
}

fn cast_keeps_the_address_and_the_bytes(device: &Device) -> Result<()> {
    let (stream, data) = (device.stream()?, bytes(24, 2));
    let buffer = stream.upload(&data)?;
    let address = buffer.address();
    let mut wide = buffer.cast::<u64>()?;
    assert_eq!((wide.len(), wide.address()), (3, address));
    assert_eq!(stream.download(Slice::from(&wide).cast::<u8>()?)?, data);
    stream.fill(wide.slice_mut(1..2)?.cast::<u16>()?, 0x0707)?;
    let expected = [&data[..8], &[7; 8], &data[16..]].concat();
    assert_eq!(stream.download(&wide.into_view().cast::<u8>()?)?, expected);
    Ok(())
}

fn cast_that_does_not_fit_is_refused_and_loses_nothing(device: &Device) -> Result<()> {
    let (stream, data) = (device.stream()?, bytes(10, 3));
    let refused = stream.upload(&data)?.cast::<u32>().unwrap_err();
    fails::<()>(Err(refused.error), InvalidArgument, &["10 bytes", "u32"]);
    let buffer = refused.value;
    fails(buffer.slice(1..9)?.cast::<u32>(), InvalidArgument, &["aligned"]);
    fails(buffer.slice(..)?.cast::<()>(), InvalidArgument, &[]);
    assert_eq!(stream.download(&buffer)?, data);
    Ok(())
}

fn views_share_memory_and_keep_it_alive(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let whole = stream.upload(&[1u32, 2, 3, 4, 5, 6])?.into_view();
    let (left, right) = (whole.view(..4)?, whole.view(2..)?);
    drop(whole);
    let _other = stream.zeros::<u32>(6)?;
    Add::on(device)?.run(&stream, left.write(), left.read(), 10)?;
    assert_eq!(stream.download(&right.clone())?, [13, 14, 5, 6]);
    Ok(())
}

fn only_a_sole_view_from_the_start_becomes_a_buffer(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let view = stream.upload(&[1u8, 2, 3])?.into_view();
    let tail = view.view(1..)?;
    let refused = view.into_buffer().unwrap_err();
    fails::<()>(Err(refused.error), InvalidArgument, &["share"]);
    drop(tail);
    let buffer = refused.value.into_buffer()?;
    assert_eq!(stream.download(&buffer)?, [1, 2, 3]);
    let tail = buffer.into_view().view(1..)?;
    assert_eq!(stream.download(&tail.into_buffer().unwrap_err().value)?, [2, 3]);
    Ok(())
}
