//! Free memory serves requests of any size, and running out of it is explained.

use std::collections::BTreeMap;

use gpu_core::ErrorKind::OutOfMemory;
use gpu_core::{Buffer, Device, Result, Stream};

use crate::fixture::{MIB, Random, delay, fails, maps_pages};

cases! {
    __fragmentation_cases;
    Isolated random_requests_never_overlap_leak_or_fail_needlessly,
    Isolated small_request_succeeds_while_one_buffer_splits_all_cached_memory,
    Isolated growing_scratch_between_kept_results_reserves_little_more_than_its_peak,
    Isolated moved_memory_is_used_only_after_the_work_on_its_old_address,
    Isolated threads_never_run_out_while_half_of_the_limit_is_free,
    Isolated error_tells_fragmentation_from_a_limit_and_from_exhaustion,
}

fn caching_stream(device: &Device) -> Result<Stream> {
    device.set_memory_caching(true);
    device.stream()
}

/// Writes `tag` to both ends of a buffer, and with it makes work pending there.
fn mark(stream: &Stream, buffer: &mut Buffer<u8>, tag: u8) -> Result<()> {
    stream.fill(buffer.slice_mut(..1)?, tag)?;
    stream.fill(buffer.slice_mut(buffer.len() - 1..)?, tag)
}

fn random_requests_never_overlap_leak_or_fail_needlessly(device: &Device) -> Result<()> {
    const LIMIT: usize = 1024 * MIB;
    let streams = [caching_stream(device)?, device.stream()?, device.stream()?];
    // Whole segments can be split by live buffers in any way, so only mapped memory has a bound.
    let sure = if maps_pages(device)? { LIMIT / 4 * 3 } else { 0 };
    device.set_memory_limit(Some(LIMIT));
    let (mut random, mut live) = (Random(17), BTreeMap::<u64, (Buffer<u8>, u8)>::new());
    for step in 0..1500usize {
        let in_use: usize = live.values().map(|(it, _)| it.len().next_multiple_of(512)).sum();
        assert_eq!(device.memory_stats().in_use, in_use, "at step {step}");
        let [stream, user] = [(); 2].map(|()| &streams[random.below(3)]);
        if random.below(10) < 4 && !live.is_empty() || live.len() > 24 {
            let address = *live.keys().nth(random.below(live.len())).unwrap();
            let (buffer, tag) = live.remove(&address).unwrap();
            if step.is_multiple_of(4) {
                let ends = [buffer.slice(..1)?, buffer.slice(buffer.len() - 1..)?];
                assert_eq!(ends.map(|end| user.download(end).unwrap()[0]), [tag; 2], "at {step}");
            }
            continue;
        }
        let scale = 1 << [10, 20, 23, 26, 28, 28][random.below(6)];
        let len = 1 + random.below(scale);
        let mut buffer = match stream.alloc::<u8>(len) {
            Err(error) if error.kind() == OutOfMemory && in_use + len > sure => continue,
            outcome => outcome?,
        };
        let start = buffer.address().0;
        let before = live.range(..start + len as u64).next_back();
        assert!(before.is_none_or(|(at, (it, _))| at + it.len() as u64 <= start), "at step {step}");
        assert!(start.is_multiple_of(512) && device.memory_stats().reserved <= LIMIT);
        mark(user, &mut buffer, step as u8)?;
        live.insert(start, (buffer, step as u8));
    }
    drop(live);
    device.trim()?;
    assert_eq!((device.memory_stats().in_use, device.memory_stats().reserved), (0, 0));
    Ok(())
}

fn small_request_succeeds_while_one_buffer_splits_all_cached_memory(device: &Device) -> Result<()> {
    let stream = caching_stream(device)?;
    device.set_memory_limit(Some(256 * MIB));
    drop(stream.alloc::<u8>(256 * MIB)?);
    let _kept = stream.alloc::<u8>(2 * MIB)?;
    assert_eq!(stream.download(&stream.upload(&[7u32])?)?, [7]);
    Ok(())
}

fn growing_scratch_between_kept_results_reserves_little_more_than_its_peak(
    device: &Device,
) -> Result<()> {
    let (stream, mut results) = (caching_stream(device)?, Vec::new());
    let is_mapped = maps_pages(device)?;
    for step in 1..=if is_mapped { 32 } else { 8 } {
        mark(&stream, &mut stream.alloc(step * 16 * MIB)?, 1)?;
        results.push(stream.alloc::<u8>(2 * MIB)?);
    }
    let stats = device.memory_stats();
    let bound = if is_mapped { stats.peak_in_use / 20 * 21 } else { stats.peak_in_use * 5 };
    assert!(stats.reserved <= bound, "{stats:?}");
    Ok(())
}

fn moved_memory_is_used_only_after_the_work_on_its_old_address(device: &Device) -> Result<()> {
    let (a, b) = (caching_stream(device)?, device.stream()?);
    let mut seen = b.zeros::<u8>(4)?;
    device.set_memory_limit(Some(device.memory_stats().reserved + 96 * MIB));
    let [mut first, _between, mut last] = [(); 3].map(|()| a.alloc::<u8>(32 * MIB).unwrap());
    mark(&a, &mut first, 1)?;
    mark(&a, &mut last, 2)?;
    delay(&b)?;
    b.copy(seen.slice_mut(..1)?, first.slice(..1)?)?;
    b.copy(seen.slice_mut(1..2)?, last.slice(..1)?)?;
    drop((first, last));
    let mut joined = a.alloc::<u8>(64 * MIB)?;
    for at in [0, 32 * MIB] {
        a.fill(joined.slice_mut(at..at + 4)?, 9)?;
    }
    assert_eq!(a.download(joined.slice(32 * MIB..32 * MIB + 4)?)?, [9; 4]);
    assert_eq!(b.download(&seen)?, [1, 2, 0, 0]);
    Ok(())
}

fn threads_never_run_out_while_half_of_the_limit_is_free(device: &Device) -> Result<()> {
    device.set_memory_limit(Some(4 * 32 * MIB));
    let work = |seed| {
        let (stream, mut random) = (device.stream()?, Random(seed));
        (0..150)
            .try_for_each(|_| mark(&stream, &mut stream.alloc((2 + random.below(15)) * MIB)?, 1))
    };
    [false, true].into_iter().try_for_each(|caching| {
        device.set_memory_caching(caching);
        std::thread::scope(|scope| {
            let threads = [0, 1, 2, 3].map(|seed| scope.spawn(move || work(seed)));
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })
    })
}

fn error_tells_fragmentation_from_a_limit_and_from_exhaustion(device: &Device) -> Result<()> {
    let stream = caching_stream(device)?;
    let too_much = device.info().total_memory as usize * 64;
    fails(stream.alloc::<u8>(too_much), OutOfMemory, &["exhausted", "smaller pieces"]);
    device.set_memory_limit(Some(4 * MIB));
    fails(stream.alloc::<u8>(5 * MIB), OutOfMemory, &["limit is reached", "set_memory_limit"]);
    // Every page keeps two live buffers, with a free quarter after each.
    let mut quarters: Vec<_> = (0..8).map(|_| stream.alloc::<u8>(MIB / 2).unwrap()).collect();
    quarters.sort_by_key(Buffer::address);
    let _kept: Vec<_> = quarters.into_iter().step_by(2).collect();
    let could_map = device.with_current(|raw| Ok(raw.virtual_memory().is_some()))?;
    let remedy = if could_map && !maps_pages(device)? { "VIRTUAL_MEMORY" } else { "long-lived" };
    fails(stream.alloc::<u8>(MIB), OutOfMemory, &["fragmentation", "2097152 bytes", remedy]);
    Ok(())
}
