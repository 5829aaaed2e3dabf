//! What the real driver does with a buffer that spans two physical allocations.
//!
//! `gpu-hip` runs this file too.

use gpu_core::backend::RawDevice;
use gpu_core::{DevicePtr, Grid, MemoryKind, Result, Rows, Stream, View};

/// Works on the 64 words around `seam`, where one mapping ends and the next begins.
fn use_across(stream: &Stream, seam: DevicePtr) -> Result<()> {
    let device = stream.device();
    // SAFETY: the caller keeps both mappings until this has waited for its work.
    let words: View<u32> = unsafe { device.adopt_memory(DevicePtr(seam.0 - 128), 64, ()) }?;
    let increment = device.compile("__global__ void increment(int* x) { x[threadIdx.x]++; }")?;

    stream.fill(words.write(), 1)?;
    // SAFETY: each of the 64 threads touches its own word.
    unsafe { stream.launch(&increment.kernel("increment")?, Grid::new(1, 64), (words.write(),)) }?;
    assert_eq!(stream.download(&words)?, [2; 64]);

    let (ramp, mut column) = (stream.upload(&Vec::from_iter(0..64))?, stream.alloc(8)?);
    let capture = device.capture()?;
    capture.stream().fill(words.write(), 3)?;
    capture.stream().copy(words.write(), &ramp)?;
    // SAFETY: no kernel was captured.
    stream.replay(&unsafe { capture.finish() }?)?;
    stream.copy_rows(
        &mut column,
        &words,
        Rows { count: 8, width: 1, to_pitch: 1, from_pitch: 8 },
    )?;
    assert_eq!(stream.download(&column)?, [0, 8, 16, 24, 32, 40, 48, 56]);

    let found = device.pointer_info(seam)?.unwrap();
    let range = found.range.unwrap();
    assert_eq!(found.kind, MemoryKind::Device);
    assert!(range.start <= seam.0 - 128 && seam.0 + 128 <= range.end, "{range:x?} at {seam:?}");
    Ok(())
}

/// Maps two allocations side by side, and then again in the other order while they are still mapped.
fn map_twice(stream: &Stream, raw: &dyn RawDevice) -> Result<()> {
    let Some(memory) = raw.virtual_memory() else {
        // Only an old HIP runtime goes without.
        assert_eq!(stream.device().info().backend, "hip");
        return Ok(());
    };
    let page = memory.granularity();
    // SAFETY: each step takes what the one before it made, and `use_across` waits for its work.
    unsafe {
        let start = memory.reserve_addresses(5 * page)?;
        let pages = [memory.create_pages(page)?, memory.create_pages(page)?];
        for (first, [a, b]) in [(0, pages), (2, [pages[1], pages[0]])] {
            let [low, high] = [first, first + 1].map(|index| start.offset(index * page));
            memory.map(low, page, a)?;
            memory.map(high, page, b)?;
            memory.allow(low, 2 * page, raw)?;
            use_across(stream, high)?;
        }
        assert_eq!(stream.device().pointer_info(start.offset(4 * page))?, None);
        (0..4).try_for_each(|index| memory.unmap(start.offset(index * page), page))?;
        pages.into_iter().try_for_each(|pages| memory.release_pages(pages, page))?;
        memory.free_addresses(start, 5 * page)
    }
}

#[test]
#[ignore = "needs a GPU"]
fn adjacent_mappings_are_one_buffer_to_kernels_copies_graphs_and_queries() {
    let stream = crate::stream();
    stream.device().with_current(|raw| map_twice(&stream, raw)).unwrap();
}
