//! Work waits only for work that it depends on.
//!
//! Each case holds one stream at a gate, and uses others until it opens the gate. A call that waits
//! for the held stream never returns, so no case needs a clock.

use std::sync::mpsc;
use std::task::{Context, Waker};

use gpu_core::{Buffer, Device, DevicePtr, Result, Stream};

use crate::fixture::{Add, Gate, KIB, MIB, assert_same, block_on, maps_pages, words};

cases! {
    __independence_cases;
    Isolated pending_futures_hold_up_no_stream_and_no_other_future,
    Isolated streams_can_be_made_and_used_while_another_is_held,
    Isolated small_uploads_on_a_held_stream_do_not_take_the_staging_of_others,
    Isolated new_buffer_does_not_inherit_a_wait_for_a_held_stream,
    Isolated new_pinned_memory_does_not_inherit_a_wait_for_a_held_stream,
    Isolated slices_of_one_buffer_do_not_wait_for_each_other,
    Isolated finished_page_is_read_while_later_pages_of_its_stream_are_held,
    Isolated graph_is_ordered_only_by_the_slices_that_it_uses,
    Isolated earlier_work_of_a_stream_is_not_held_by_what_it_waits_for_later,
    Isolated dropping_what_the_driver_is_slow_to_release_holds_up_no_stream,
    Isolated growing_allocations_hold_up_no_stream,
    Isolated growable_buffer_changes_length_while_its_stream_is_held,
}

/// A stream that a case holds up, and another that must go on meanwhile.
struct Streams {
    held: Stream,
    free: Stream,
    add: Add,
    scratch: Buffer<u32>,
}

impl Streams {
    fn on(device: &Device) -> Result<Self> {
        device.set_memory_caching(true);
        let (held, free, add) = (device.stream()?, device.stream()?, Add::on(device)?);
        let mut streams = Self { scratch: free.zeros(16)?, held, free, add };
        // A driver can wait for the device when it first loads the code of a kernel, fill or copy.
        streams.free.copy(&mut streams.held.zeros(16)?, &streams.scratch)?;
        streams.free.fill(&mut streams.scratch, 0x0102_0304)?;
        streams.free.download_pinned(&streams.scratch)?.read()?;
        streams.round_trip(0).map(|()| streams)
    }

    /// An upload, a kernel and a download on the stream that is not held.
    fn round_trip(&mut self, seed: u64) -> Result<()> {
        self.free.upload_into(&mut self.scratch, &words(16, seed))?;
        self.add.in_place(&self.free, &mut self.scratch, 1)?;
        assert_same(&self.free.download(&self.scratch)?, &Add::expected(&words(16, seed), 1), seed);
        Ok(())
    }
}

/// Returns once the background thread has looked at everything that was dropped before.
fn let_releases_run(device: &Device) -> Result<()> {
    // The second keeper is dropped in a later round than any earlier release.
    for _ in 0..2 {
        let (keeper, dropped) = mpsc::channel::<()>();
        // SAFETY: there are no elements.
        drop(unsafe { device.adopt_memory::<u8>(DevicePtr::NULL, 0, keeper) }?);
        assert!(dropped.recv().is_err());
    }
    Ok(())
}

fn pending_futures_hold_up_no_stream_and_no_other_future(device: &Device) -> Result<()> {
    let mut streams = Streams::on(device)?;
    let mut buffer = streams.held.zeros::<u32>(1)?;
    let gate = Gate::close(&streams.held)?;
    let (mut futures, mut context) = (Vec::new(), Context::from_waker(Waker::noop()));
    for value in 0..100 {
        streams.held.fill(&mut buffer, value)?;
        for _ in 0..100 {
            let mut future = Box::pin(streams.held.finished());
            assert!(future.as_mut().poll(&mut context).is_pending());
            futures.push(future);
        }
    }
    streams.round_trip(1)?;
    let expected = Add::expected(&words(16, 1), 1);
    assert_eq!(block_on(streams.free.download_async(&streams.scratch))?, expected);
    gate.open();
    futures.into_iter().try_for_each(block_on)
}

fn streams_can_be_made_and_used_while_another_is_held(device: &Device) -> Result<()> {
    let mut streams = Streams::on(device)?;
    let gate = Gate::close(&streams.held)?;
    let many = (0..60).map(|_| device.stream()).collect::<Result<Vec<_>>>()?;
    streams.round_trip(1)?;
    drop(many);
    for request in 0..200 {
        drop(device.stream()?);
        streams.round_trip(request)?;
    }
    gate.open();
    Ok(())
}

fn small_uploads_on_a_held_stream_do_not_take_the_staging_of_others(device: &Device) -> Result<()> {
    let mut streams = Streams::on(device)?;
    let (mut slow, mut quick) = (streams.held.zeros::<u32>(MIB / 4)?, streams.free.zeros(MIB / 4)?);
    let data = words(MIB / 4, 7);
    let gate = Gate::close(&streams.held)?;
    for round in 0..40 {
        streams.held.upload_into(slow.slice_mut(..1)?, &[round])?;
        streams.free.upload_into(&mut quick, &data)?;
    }
    streams.free.synchronize()?;
    // With these, the held stream has most of the staging memory.
    (0..14).try_for_each(|_| streams.held.upload_into(&mut slow, &data))?;
    (0..8).try_for_each(|_| streams.free.upload_into(&mut quick, &data))?;
    streams.round_trip(1)?;
    assert_same(&streams.free.download(&quick)?, &data, "the other stream's upload");
    gate.open();
    assert_same(&streams.free.download(&slow)?, &data, "the held stream's upload");
    Ok(())
}

fn new_buffer_does_not_inherit_a_wait_for_a_held_stream(device: &Device) -> Result<()> {
    let Streams { held, free, .. } = Streams::on(device)?;
    let gate = Gate::close(&held)?;
    for len in [KIB, MIB, 24 * MIB] {
        let mut dropped = [(); 4].map(|()| held.alloc::<u8>(len).unwrap());
        dropped.iter_mut().try_for_each(|buffer| held.fill(buffer.slice_mut(..4)?, 1))?;
        drop(dropped);
        let mut new = [(); 4].map(|()| free.alloc::<u8>(len).unwrap());
        new.iter_mut().try_for_each(|buffer| free.fill(buffer.slice_mut(..4)?, 2))?;
        free.synchronize()?;
    }
    gate.open();
    Ok(())
}

fn new_pinned_memory_does_not_inherit_a_wait_for_a_held_stream(device: &Device) -> Result<()> {
    let Streams { held, .. } = Streams::on(device)?;
    let (mut buffer, data) = (held.zeros::<u8>(MIB)?, vec![1u8; MIB]);
    let gate = Gate::close(&held)?;
    for _ in 0..8 {
        held.copy(&mut buffer, &device.pinned_from(&data)?)?;
    }
    assert_eq!(device.pinned_from(&data)?.read()?, data);
    gate.open();
    Ok(())
}

fn slices_of_one_buffer_do_not_wait_for_each_other(device: &Device) -> Result<()> {
    let Streams { held, free, add, .. } = Streams::on(device)?;
    let mut pages = held.zeros::<u32>(64 * 16)?;
    let page = |index: usize| 16 * index..16 * (index + 1);
    let gate = Gate::close(&held)?;
    for index in (0..64).step_by(2) {
        add.in_place(&held, pages.slice_mut(page(index))?, 1)?;
        add.in_place(&free, pages.slice_mut(page(index + 1))?, 2)?;
        assert_eq!(free.download(pages.slice(page(index + 1))?)?, [2; 16]);
    }
    // One element of a held page is enough to make the reader wait.
    let across = free.download_pinned(pages.slice(15..17)?)?;
    assert!(!free.is_idle()?);
    gate.open();
    assert_eq!(across.read()?, [1, 2]);
    Ok(())
}

fn finished_page_is_read_while_later_pages_of_its_stream_are_held(device: &Device) -> Result<()> {
    let Streams { held, free, add, .. } = Streams::on(device)?;
    let mut pages = held.zeros::<u32>(32)?;
    device.synchronize()?;
    add.in_place(&held, pages.slice_mut(..16)?, 1)?;
    let gate = Gate::close_behind_queued_work(&held)?;
    add.in_place(&held, pages.slice_mut(16..)?, 2)?;
    assert_eq!(free.download(pages.slice(..16)?)?, [1; 16]);
    gate.open();
    assert_eq!(free.download(pages.slice(16..)?)?, [2; 16]);
    Ok(())
}

fn graph_is_ordered_only_by_the_slices_that_it_uses(device: &Device) -> Result<()> {
    let Streams { held, free, add, .. } = Streams::on(device)?;
    let (mut pages, capture) = (held.zeros::<u32>(48)?, device.capture()?);
    add.in_place(capture.stream(), pages.slice_mut(..16)?, 1)?;
    add.in_place(capture.stream(), pages.slice_mut(32..)?, 1)?;
    // SAFETY: the kernel is sound on any contents.
    let graph = unsafe { capture.finish() }?;
    held.replay(&graph)?;
    let gate = Gate::close(&held)?;
    held.replay(&graph)?;
    add.in_place(&free, pages.slice_mut(16..32)?, 5)?;
    assert_eq!(free.download(pages.slice(16..32)?)?, [5; 16]);
    gate.open();
    assert_eq!(free.download(pages.slice(31..33)?)?, [5, 2]);
    Ok(())
}

fn earlier_work_of_a_stream_is_not_held_by_what_it_waits_for_later(device: &Device) -> Result<()> {
    let (Streams { held, free, add, .. }, between) = (Streams::on(device)?, device.stream()?);
    let (mut early, mut late) = (between.zeros::<u32>(16)?, held.zeros::<u32>(16)?);
    let gate = Gate::close(&held)?;
    add.in_place(&held, &mut late, 1)?;
    add.in_place(&between, &mut early, 2)?;
    add.in_place(&between, &mut late, 3)?;
    assert_eq!(free.download(&early)?, [2; 16]);
    gate.open();
    assert_eq!(free.download(&late)?, [4; 16]);
    Ok(())
}

fn dropping_what_the_driver_is_slow_to_release_holds_up_no_stream(device: &Device) -> Result<()> {
    let mut streams = Streams::on(device)?;
    let (module, registered) = (device.compile(Add::SOURCE)?, device.register(vec![0u8; MIB]).ok());
    device.set_memory_caching(false);
    let uncached = (streams.free.zeros::<u8>(MIB)?, device.alloc_pinned::<u8>(MIB)?);
    device.set_memory_caching(true);
    let reserved = device.memory_stats().reserved;
    let gate = Gate::close(&streams.held)?;
    drop((module, registered, uncached));
    let_releases_run(device)?;
    streams.round_trip(1)?;
    gate.open();
    device.synchronize()?;
    assert_eq!(device.memory_stats().reserved, reserved - MIB);
    Ok(())
}

fn growing_allocations_hold_up_no_stream(device: &Device) -> Result<()> {
    let mut streams = Streams::on(device)?;
    drop(device.alloc_pinned::<u8>(4 * MIB)?);
    let gate = Gate::close(&streams.held)?;
    for step in 0..12 {
        drop(streams.free.alloc::<u8>((40 + 4 * step) * MIB)?);
    }
    // `trim` gives memory back at once, which only some drivers can do on a busy device.
    if maps_pages(device)? && !device.with_current(|raw| Ok(raw.stalls().on_unmap))? {
        device.trim()?;
        assert!(device.memory_stats().reserved <= 2 * MIB, "{:?}", device.memory_stats());
    }
    let_releases_run(device)?;
    streams.round_trip(1)?;
    gate.open();
    Ok(())
}

fn growable_buffer_changes_length_while_its_stream_is_held(device: &Device) -> Result<()> {
    let Streams { held, free, .. } = Streams::on(device)?;
    let mut cache = device.growable::<u8>(16 * MIB)?;
    let gate = Gate::close(&held)?;
    for len in [MIB, 5 * MIB, 9 * MIB, 3 * MIB, 16 * MIB] {
        cache.resize(len)?;
        held.fill(cache.slice_mut(len - 4..)?, (len / MIB) as u8)?;
    }
    cache.resize(3 * MIB)?;
    let_releases_run(device)?;
    gate.open();
    assert_eq!(free.download(cache.slice(3 * MIB - 4..)?)?, [3; 4]);
    Ok(())
}
