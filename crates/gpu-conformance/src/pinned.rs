//! Pinned and registered host memory.

use gpu_core::{Device, Pinned, Result};

use crate::Ability;
use crate::fixture::{Add, assert_same, delay, words};

cases! {
    __pinned_cases;
    Shared slices_go_up_and_come_down,
    Shared every_operation_on_buffers_takes_pinned_memory_in_order,
    Shared reading_waits_for_a_queued_download,
    Shared writing_waits_for_readers_on_every_stream,
    Shared source_of_a_queued_copy_is_not_reused_when_dropped_or_forgotten,
    Shared target_of_a_dropped_download_does_not_spoil_its_next_owner,
    Shared cast_keeps_the_bytes_or_hands_the_memory_back,
    Shared empty_pinned_memory_works,
    Shared registered_vector_is_used_in_place_or_that_is_unsupported,
    Shared registered_vector_outlives_its_handle_or_that_is_unsupported,
}

fn slices_go_up_and_come_down(device: &Device) -> Result<()> {
    let (stream, data) = (device.stream()?, words(1000, 1));
    let (source, mut target) = (device.pinned_from(&data)?, device.pinned_from(&[0; 500])?);
    assert_eq!(source.read()?.as_ptr().addr() % 512, 0);
    let mut buffer = stream.alloc(300)?;
    stream.copy(&mut buffer, source.slice(7..307)?)?;
    stream.copy(target.slice_mut(100..400)?, &buffer)?;
    assert_eq!(target.into_vec()?, [&[0; 100], &data[7..307], &[0; 100]].concat());
    Ok(())
}

fn every_operation_on_buffers_takes_pinned_memory_in_order(device: &Device) -> Result<()> {
    let (stream, add) = (device.stream()?, Add::on(device)?);
    let (mut a, mut b) = (device.alloc_pinned::<u32>(4)?, device.alloc_pinned(4)?);
    delay(&stream)?;
    stream.fill(&mut a, 0x0102_0304)?;
    stream.upload_into(a.slice_mut(1..3)?, &[5, 6])?;
    stream.copy(&mut b, &a)?;
    add.run(&stream, &mut a, &b, 1)?;
    assert_eq!(stream.download(&a)?, [0x0102_0305, 6, 7, 0x0102_0305]);
    assert_eq!(b.read()?, [0x0102_0304, 5, 6, 0x0102_0304]);
    Ok(())
}

fn reading_waits_for_a_queued_download(device: &Device) -> Result<()> {
    let (stream, data) = (device.stream()?, words(5000, 2));
    let buffer = stream.upload(&data)?;
    delay(&stream)?;
    let pinned = stream.download_pinned(&buffer)?;
    drop((buffer, stream));
    assert_same(pinned.read()?, &data, "the download");
    Ok(())
}

fn writing_waits_for_readers_on_every_stream(device: &Device) -> Result<()> {
    let (a, b, data) = (device.stream()?, device.stream()?, words(5000, 3));
    let mut pinned = device.pinned_from(&data)?;
    let (mut first, mut second) = (a.alloc(5000)?, b.alloc(5000)?);
    delay(&a)?;
    a.copy(&mut first, &pinned)?;
    b.copy(&mut second, &pinned)?;
    pinned.write()?.fill(0);
    assert_same(&a.download(&first)?, &data, "the slow reader");
    assert_same(&b.download(&second)?, &data, "the quick reader");
    Ok(())
}

fn source_of_a_queued_copy_is_not_reused_when_dropped_or_forgotten(device: &Device) -> Result<()> {
    let (stream, data) = (device.stream()?, words(3000, 4));
    for let_go in [drop::<Pinned<u32>>, std::mem::forget] {
        let (mut buffer, source) = (stream.alloc(3000)?, device.pinned_from(&data)?);
        delay(&stream)?;
        stream.copy(&mut buffer, &source)?;
        let_go(source);
        let _later = [(); 5].map(|()| device.pinned_from(&[0u32; 3000]).unwrap());
        assert_same(&stream.download(&buffer)?, &data, "the copy");
    }
    Ok(())
}

fn target_of_a_dropped_download_does_not_spoil_its_next_owner(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let buffer = stream.upload(&[9u32; 2000])?;
    delay(&stream)?;
    for _ in 0..5 {
        drop(stream.download_pinned(&buffer)?);
    }
    let next = device.pinned_from(&[1u32; 2000])?;
    stream.synchronize()?;
    assert_same(next.read()?, &[1; 2000], "the next owner");
    Ok(())
}

fn cast_keeps_the_bytes_or_hands_the_memory_back(device: &Device) -> Result<()> {
    let refused = device.pinned_from(&[1u8; 6])?.cast::<u32>().unwrap_err();
    assert_eq!(refused.value.cast::<u16>()?.read()?, [0x0101; 3]);
    Ok(())
}

fn empty_pinned_memory_works(device: &Device) -> Result<()> {
    let mut pinned = device.alloc_pinned::<u64>(0)?;
    device.stream()?.fill(&mut pinned, 1)?;
    assert_eq!(pinned.write()?, []);
    assert_eq!(pinned.into_vec()?, []);
    assert_eq!(device.register(Vec::<u64>::new())?.into_vec()?, []);
    Ok(())
}

/// Registers `data`, or checks that a device which cannot gives the vector back.
fn register(device: &Device, data: Vec<u32>) -> Option<Pinned<u32>> {
    let copy = data.clone();
    Ability::HostRegistration.unless_unsupported(device.register(data).map_err(|refused| {
        assert_same(&refused.value, &copy, "the refused vector");
        refused.error
    }))
}

fn registered_vector_is_used_in_place_or_that_is_unsupported(device: &Device) -> Result<()> {
    let (stream, add, data) = (device.stream()?, Add::on(device)?, words(10_001, 5));
    let (expected, place) = (Add::expected(&data, 3), data.as_ptr());
    let Some(mut pinned) = register(device, data) else { return Ok(()) };
    let mut buffer = stream.alloc(10_001)?;
    delay(&stream)?;
    stream.copy(&mut buffer, &pinned)?;
    add.in_place(&stream, &mut buffer, 1)?;
    stream.copy(&mut pinned, &buffer)?;
    add.in_place(&stream, &mut pinned, 2)?;
    let back = pinned.into_vec()?;
    assert_eq!(back.as_ptr(), place);
    assert_same(&back, &expected, "the vector");
    assert_same(device.register(back)?.read()?, &expected, "the vector, registered again");
    Ok(())
}

fn registered_vector_outlives_its_handle_or_that_is_unsupported(device: &Device) -> Result<()> {
    let (stream, data) = (device.stream()?, words(100_000, 6));
    let Some(pinned) = register(device, data.clone()) else { return Ok(()) };
    let mut buffer = stream.alloc(data.len())?;
    delay(&stream)?;
    stream.copy(&mut buffer, &pinned)?;
    drop(pinned);
    let _later = std::hint::black_box(vec![1u32; data.len()]);
    assert_same(&stream.download(&buffer)?, &data, "the copy");
    Ok(())
}
