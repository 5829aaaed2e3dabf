//! Buffers that grow and shrink in place.

use gpu_core::ErrorKind::{InvalidArgument, OutOfMemory};
use gpu_core::{Device, DevicePtr, Grid, Result, Writes};

use crate::fixture::{Add, MIB, assert_same, delay, fails, maps_pages, words};

cases! {
    __growable_cases;
    Shared buffer_keeps_its_address_and_contents_as_it_grows_and_shrinks,
    Shared reaching_past_the_length_is_an_error,
    Shared graph_stays_valid_as_the_buffer_grows_and_is_refused_once_it_is_too_short,
    Shared graph_on_the_whole_buffer_is_ordered_by_what_it_has_grown_to,
    Isolated memory_follows_the_length_and_outlasts_queued_work,
}

/// A length in `u32`s that is one page of a GPU.
const PAGE: usize = 2 * MIB / 4;

fn buffer_keeps_its_address_and_contents_as_it_grows_and_shrinks(device: &Device) -> Result<()> {
    let (stream, add) = (device.stream()?, Add::on(device)?);
    let mut buffer = device.growable::<u32>(4 * PAGE)?;
    let (address, data) = (buffer.address(), words(3 * PAGE, 1));
    for len in [10, PAGE - 1, PAGE + 5, 3 * PAGE] {
        let old = buffer.len();
        buffer.resize(len)?;
        stream.upload_into(buffer.slice_mut(old..)?, &data[old..len])?;
    }
    // One kernel, across pages that were mapped at different times.
    add.in_place(&stream, buffer.slice_mut(PAGE - 8..PAGE + 8)?, 0)?;
    assert_same(&stream.download(&buffer)?, &data, "after growing");
    buffer.resize(PAGE + 1)?;
    device.synchronize()?;
    assert_same(&stream.download(&buffer)?, &data[..=PAGE], "after shrinking");
    assert_eq!((buffer.address(), buffer.capacity()), (address, 4 * PAGE));
    Ok(())
}

fn reaching_past_the_length_is_an_error(device: &Device) -> Result<()> {
    let (stream, mut buffer) = (device.stream()?, device.growable::<u32>(100)?);
    assert_eq!(stream.download(&buffer)?, []);
    buffer.resize(10)?;
    fails(buffer.slice(..11), InvalidArgument, &["10 elements"]);
    fails(stream.upload_into(&mut buffer, &[0; 11]), InvalidArgument, &["11", "10"]);
    fails(buffer.resize(101), InvalidArgument, &["100", "101"]);
    assert_eq!(buffer.len(), 10);
    fails(device.growable::<u32>(usize::MAX / 2), OutOfMemory, &[]);
    device.growable::<u32>(0)?.resize(0)
}

fn graph_stays_valid_as_the_buffer_grows_and_is_refused_once_it_is_too_short(
    device: &Device,
) -> Result<()> {
    let (stream, add, capture) = (device.stream()?, Add::on(device)?, device.capture()?);
    let mut buffer = device.growable::<u32>(4 * PAGE)?;
    buffer.resize(PAGE)?;
    buffer.resize(PAGE + 16)?;
    stream.fill(buffer.slice_mut(PAGE..)?, 0)?;
    add.in_place(capture.stream(), buffer.slice_mut(PAGE..)?, 1)?;
    // SAFETY: the kernel is sound on any contents.
    let graph = unsafe { capture.finish() }?;
    for len in [2 * PAGE, 4 * PAGE, PAGE + 16] {
        buffer.resize(len)?;
        stream.replay(&graph)?;
    }
    assert_eq!(stream.download(buffer.slice(PAGE..)?)?, [3; 16]);
    buffer.resize(1)?;
    fails(stream.replay(&graph), InvalidArgument, &["shrunk to 4"]);
    buffer.resize(PAGE + 16)?;
    drop(buffer);
    stream.replay(&graph)?;
    stream.synchronize()
}

fn graph_on_the_whole_buffer_is_ordered_by_what_it_has_grown_to(device: &Device) -> Result<()> {
    let (a, b, add) = (device.stream()?, device.stream()?, Add::on(device)?);
    let (mut buffer, capture) = (device.growable::<u32>(32)?, device.capture()?);
    buffer.resize(16)?;
    let later: DevicePtr = buffer.address().offset(64);
    let args = (later, later, 1u32, 16u32, Writes::new(&mut buffer));
    // SAFETY: the graph is replayed only once the buffer has the sixteen elements at `later`.
    let graph = unsafe {
        capture.stream().launch(&add.0, Grid::covering(16), args)?;
        capture.finish()?
    };
    buffer.resize(32)?;
    a.fill(&mut buffer, 7)?;
    delay(&a)?;
    a.replay(&graph)?;
    assert_eq!(b.download(buffer.slice(16..)?)?, [8; 16]);
    Ok(())
}

fn memory_follows_the_length_and_outlasts_queued_work(device: &Device) -> Result<()> {
    device.set_memory_caching(true);
    let (stream, is_mapped) = (device.stream()?, maps_pages(device)?);
    device.trim()?;
    let mut buffer = device.growable::<u8>(if is_mapped { 1 << 36 } else { 16 * MIB })?;
    let mut resize = |len: usize| {
        buffer.resize(len)?;
        delay(&stream)?;
        stream.fill(buffer.slice_mut(len - 4..)?, 1)?;
        let stats = device.memory_stats();
        assert_eq!(stats.in_use, if is_mapped { len } else { 16 * MIB });
        Result::<usize>::Ok(stats.reserved)
    };
    [4 * MIB, 16 * MIB, 4 * MIB].into_iter().try_for_each(|len| resize(len).map(drop))?;
    device.synchronize()?;
    if is_mapped {
        assert_eq!(resize(4 * MIB)?, 4 * MIB);
        device.set_memory_limit(Some(8 * MIB));
        fails(buffer.resize(10 * MIB), OutOfMemory, &["limit"]);
        assert_eq!(stream.download(buffer.slice(4 * MIB - 4..)?)?, [1; 4]);
    }
    drop(buffer);
    device.trim()?;
    assert_eq!((device.memory_stats().in_use, device.memory_stats().reserved), (0, 0));
    Ok(())
}
