//! A listing of where a cache's memory has gone.

use std::collections::HashSet;
use std::fmt;

use super::free_ranges::{FreeRanges, HOST};
use super::{Cache, MemoryStats};

/// Every range of device memory that the allocator holds, and every block in those ranges. It
/// displays as JSON, whose fields the manual's page on memory describes.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// let snapshot: gpu_core::MemorySnapshot = device.memory_snapshot()?;
/// assert!(snapshot.to_string().starts_with(r#"{"in_use": 0"#));
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MemorySnapshot {
    stats: MemoryStats,
    /// By address.
    ranges: Vec<Range>,
}

#[derive(Clone, Debug)]
struct Range {
    start: u64,
    kind: &'static str,
    size: usize,
    blocks: Vec<Block>,
}

impl Range {
    fn end(&self) -> u64 {
        self.start + self.size as u64
    }
}

#[derive(Clone, Debug)]
struct Block {
    address: u64,
    size: usize,
    state: &'static str,
    stream: u64,
    pending_on: Vec<u64>,
}

impl Cache {
    pub(crate) fn snapshot(&self) -> MemorySnapshot {
        let stats = self.stats();
        let (backing, pool) = (self.backing.lock(), self.pool.lock());
        let range = |start, kind, size| Range { start, kind, size, blocks: Vec::new() };
        let mut ranges: Vec<Range> = Vec::new();
        for mapping in backing.arenas.iter().flat_map(|arenas| arenas.mappings.values()) {
            let size = (mapping.bytes().end - mapping.start) as usize;
            match ranges.last_mut().filter(|last| last.end() == mapping.start) {
                Some(last) => last.size += size,
                None => ranges.push(range(mapping.start, "mapped", size)),
            }
        }
        for (&start, segment) in &backing.segments {
            let index = ranges.partition_point(|range| range.start < start);
            ranges.insert(index, range(start, "segment", segment.len));
        }
        let growing = backing.growing.iter().filter_map(std::sync::Weak::upgrade);
        let growing: HashSet<u64> = growing.map(|range| range.address().0).collect();
        let parked: HashSet<u64> = pool.lists.values().flat_map(|list| list.addresses()).collect();

        let lent = pool.lent.iter().map(|(&address, &(size, stream))| {
            let state = if parked.contains(&address) { "cached" } else { "live" };
            Block { address, size, state, stream, pending_on: Vec::new() }
        });
        let free = pool.free.iter().flat_map(FreeRanges::all).map(|free| {
            let pending = free.pending.iter().filter(|position| !position.is_complete());
            let pending_on = pending.map(|position| position.timeline.id).collect();
            let (address, size) = (free.block.start(), free.block.size);
            Block { address, size, state: "free", stream: HOST, pending_on }
        });
        let mut blocks: Vec<_> = lent.chain(free).collect();
        blocks.sort_unstable_by_key(|block| block.address);
        for block in blocks {
            let index = ranges.partition_point(|range| range.end() <= block.address);
            if ranges.get(index).is_none_or(|range| range.start > block.address) {
                let kind = if growing.contains(&block.address) { "growable" } else { "uncached" };
                ranges.insert(index, range(block.address, kind, block.size));
            }
            ranges[index].blocks.push(block);
        }
        MemorySnapshot { stats, ranges }
    }
}

impl fmt::Display for MemorySnapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let MemoryStats { in_use, peak_in_use, reserved, .. } = self.stats;
        let comma = |index| if index == 0 { "" } else { "," };
        write!(f, r#"{{"in_use": {in_use}, "peak_in_use": {peak_in_use}, "reserved": {reserved}"#)?;
        write!(f, r#", "ranges": ["#)?;
        for (index, Range { start, kind, size, blocks }) in self.ranges.iter().enumerate() {
            writeln!(f, "{}", comma(index))?;
            write!(
                f,
                r#"  {{"address": "{start:#x}", "size": {size}, "kind": "{kind}", "blocks": ["#
            )?;
            for (index, block) in blocks.iter().enumerate() {
                let Block { address, size, state, stream, pending_on } = block;
                writeln!(f, "{}", comma(index))?;
                write!(
                    f,
                    r#"    {{"address": "{address:#x}", "size": {size}, "state": "{state}""#
                )?;
                if *stream != HOST {
                    write!(f, r#", "stream": {stream}"#)?;
                }
                if !pending_on.is_empty() {
                    write!(f, r#", "pending_on": {pending_on:?}"#)?;
                }
                f.write_str("}")?;
            }
            f.write_str("]}")?;
        }
        f.write_str("]}")
    }
}
