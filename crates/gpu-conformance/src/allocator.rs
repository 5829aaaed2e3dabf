//! The caching allocator, its figures and limit, and a user's own.

use gpu_core::ErrorKind::{InvalidArgument, OutOfMemory};
use gpu_core::{Device, Result, Stream};

use crate::fixture::{KIB, MIB, Slots, assert_same, delay, fails};

cases! {
    __allocator_cases;
    Isolated figures_follow_buffers_and_trim_gives_everything_back,
    Isolated trim_leaves_live_buffers_alone,
    Isolated memory_stays_flat_while_buffers_come_and_go_across_streams,
    Isolated freed_blocks_split_and_merge_with_no_new_memory,
    Isolated without_the_cache_each_buffer_is_one_exact_allocation,
    Isolated limit_refuses_with_the_numbers_and_the_device_keeps_working,
    Isolated full_device_waits_for_pending_frees_before_it_gives_up,
    Isolated more_than_the_device_has_is_out_of_memory_and_no_fault,
    Isolated users_allocator_replaces_the_cache_until_it_is_taken_away,
    Shared users_allocator_gets_memory_back_only_after_its_work,
    Shared misaligned_memory_from_a_users_allocator_is_refused_and_returned,
}

fn caching_stream(device: &Device) -> Result<Stream> {
    device.set_memory_caching(true);
    device.stream()
}

fn figures_follow_buffers_and_trim_gives_everything_back(device: &Device) -> Result<()> {
    let stream = caching_stream(device)?;
    let (small, mut large) = (stream.alloc::<u8>(1)?, stream.alloc::<u8>(4 * MIB)?);
    let pinned = device.alloc_pinned::<u8>(KIB)?;
    let held = device.memory_stats();
    assert_eq!((held.in_use, held.limit), (512 + 4 * MIB, None));
    assert!(held.reserved >= held.in_use && held.driver_allocations > 0, "{held:?}");
    assert_eq!(device.pinned_stats().in_use, KIB);

    delay(&stream)?;
    stream.fill(large.slice_mut(..KIB)?, 1)?;
    drop((small, large, pinned));
    let cached = device.memory_stats();
    assert_eq!(
        (cached.in_use, cached.peak_in_use, cached.reserved),
        (0, held.in_use, held.reserved)
    );
    device.trim()?;
    assert_eq!((device.memory_stats().reserved, device.pinned_stats().reserved), (0, 0));
    Ok(())
}

fn trim_leaves_live_buffers_alone(device: &Device) -> Result<()> {
    let stream = caching_stream(device)?;
    let [before, kept, after] = [1u8, 2, 3].map(|value| stream.upload(&[value; 600]).unwrap());
    drop((before, after));
    device.trim()?;
    assert_same(&stream.download(&kept)?, &[2; 600], "the buffer");
    Ok(())
}

fn memory_stays_flat_while_buffers_come_and_go_across_streams(device: &Device) -> Result<()> {
    let (a, b) = (caching_stream(device)?, device.stream()?);
    delay(&b)?;
    for _ in 0..200 {
        let mut buffer = a.alloc::<u8>(MIB)?;
        a.fill(buffer.slice_mut(..4)?, 1)?;
        drop(b.download_pinned(buffer.slice(..4)?)?);
    }
    let (memory, pinned) = (device.memory_stats(), device.pinned_stats());
    assert!(memory.reserved <= 16 * MIB && pinned.reserved <= 16 * MIB, "{memory:?} {pinned:?}");
    b.synchronize()
}

fn freed_blocks_split_and_merge_with_no_new_memory(device: &Device) -> Result<()> {
    let stream = caching_stream(device)?;
    drop(stream.alloc::<u8>(48 * MIB)?);
    let before = device.memory_stats().driver_allocations;
    drop([(); 4].map(|()| stream.alloc::<u8>(12 * MIB).unwrap()));
    drop(stream.alloc::<u8>(48 * MIB)?);
    assert_eq!(device.memory_stats().driver_allocations, before);
    Ok(())
}

fn without_the_cache_each_buffer_is_one_exact_allocation(device: &Device) -> Result<()> {
    let stream = caching_stream(device)?;
    let cached = stream.alloc::<u8>(1)?;
    let before = device.memory_stats();
    device.set_memory_caching(false);
    let buffers = [stream.zeros::<u8>(100)?, stream.zeros::<u8>(1001)?];
    let held = device.memory_stats();
    assert_eq!(held.driver_allocations - before.driver_allocations, 2);
    assert_eq!((held.in_use - before.in_use, held.reserved - before.reserved), (1101, 1101));
    drop((buffers, cached));
    device.synchronize()?;
    assert_eq!(
        (device.memory_stats().in_use, device.memory_stats().reserved),
        (0, before.reserved)
    );
    Ok(())
}

fn limit_refuses_with_the_numbers_and_the_device_keeps_working(device: &Device) -> Result<()> {
    let stream = caching_stream(device)?;
    device.set_memory_limit(Some(7 * MIB));
    assert_eq!(device.memory_stats().limit, Some(7 * MIB));
    let _held = stream.alloc::<u8>(4 * MIB)?;
    let numbers = [5, 4, 7].map(|size| (size * MIB).to_string());
    fails(stream.alloc::<u8>(5 * MIB), OutOfMemory, &numbers.each_ref().map(String::as_str));
    assert_eq!(device.memory_stats().in_use, 4 * MIB);
    drop(stream.alloc::<u8>(3 * MIB)?);
    assert_eq!(stream.download(&stream.upload(&[1u8, 2])?)?, [1, 2]);
    device.set_memory_limit(None);
    stream.alloc::<u8>(5 * MIB).map(drop)
}

fn full_device_waits_for_pending_frees_before_it_gives_up(device: &Device) -> Result<()> {
    let (a, b) = (device.stream()?, device.stream()?);
    device.set_memory_limit(Some(8 * MIB));
    for caching in [true, false] {
        device.set_memory_caching(caching);
        let pieces = [(); 4].map(|()| a.alloc::<u8>(2 * MIB).unwrap());
        delay(&b)?;
        for mut piece in pieces {
            b.fill(piece.slice_mut(..KIB)?, 1)?;
        }
        assert_eq!(a.alloc::<u8>(8 * MIB)?.len(), 8 * MIB);
        assert!(device.memory_stats().reserved <= 8 * MIB);
    }
    Ok(())
}

fn more_than_the_device_has_is_out_of_memory_and_no_fault(device: &Device) -> Result<()> {
    let (stream, len) = (device.stream()?, device.info().total_memory as usize * 64);
    let error = fails(stream.alloc::<u8>(len), OutOfMemory, &[&len.to_string()]);
    assert_eq!(error.device(), Some(&*device.info().to_string()));
    assert_eq!(device.memory_stats().reserved, 0);
    assert_eq!(stream.download(&stream.upload(&[1u8, 2])?)?, [1, 2]);
    Ok(())
}

fn users_allocator_replaces_the_cache_until_it_is_taken_away(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let slots = Slots::new(&stream, 2, 0)?;
    let in_use = device.memory_stats().in_use;
    device.set_allocator(Some(slots.clone()))?;
    let (theirs, _empty) = (stream.upload(&[7u8; 100])?, stream.alloc::<u8>(0)?);
    assert_eq!((slots.free_count(), device.memory_stats().in_use), (1, in_use));
    device.set_allocator(None)?;
    let _ours = stream.alloc::<u8>(100)?;
    assert_eq!((slots.free_count(), stream.download(&theirs)?), (1, vec![7; 100]));
    drop(theirs);
    device.synchronize()?;
    assert_eq!(slots.free_count(), 2);
    Ok(())
}

fn users_allocator_gets_memory_back_only_after_its_work(device: &Device) -> Result<()> {
    let (a, b) = (device.stream()?, device.stream()?);
    let (slots, mut seen) = (Slots::new(&a, 1, 0)?, b.alloc::<u32>(64)?);
    let mut first = a.alloc_in(slots.clone(), 64)?;
    fails(a.alloc_in::<u8>(slots.clone(), 1), OutOfMemory, &["no slot is free"]);
    a.fill(&mut first, 1)?;
    delay(&b)?;
    b.copy(&mut seen, &first)?;
    drop(first);
    a.fill(&mut a.alloc_in::<u32>(slots, 64)?, 2)?;
    assert_eq!(b.download(&seen)?, [1; 64]);
    Ok(())
}

fn misaligned_memory_from_a_users_allocator_is_refused_and_returned(device: &Device) -> Result<()> {
    let stream = device.stream()?;
    let slots = Slots::new(&stream, 1, 256)?;
    fails(stream.alloc_in::<u8>(slots.clone(), 1), InvalidArgument, &["512"]);
    device.synchronize()?;
    assert_eq!(slots.free_count(), 1);
    Ok(())
}
