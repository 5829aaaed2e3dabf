//! Figures about memory.

use std::fmt;

/// The allocator's counters for one kind of memory, in bytes.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// # let stream = device.stream()?;
/// drop(stream.alloc::<u8>(4096)?);
/// let stats = device.memory_stats();
/// assert!(stats.in_use == 0 && stats.peak_in_use == 4096 && stats.reserved >= 4096);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// Held by live buffers, after rounding.
    pub in_use: usize,
    /// The most that was ever in use at once.
    pub peak_in_use: usize,
    /// Taken from the driver: in use, cached, or about to be freed.
    pub reserved: usize,
    /// The most that may be reserved.
    pub limit: Option<usize>,
    /// How many times the driver was asked for memory and gave it.
    pub driver_allocations: u64,
}

/// Prints a size exactly, and for large ones readably too.
pub(crate) struct ByteCount(pub(crate) u64);

impl fmt::Display for ByteCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.0)?;
        match [(40, "TiB"), (30, "GiB"), (20, "MiB")].iter().find(|(bits, _)| self.0 >> bits > 0) {
            Some((bits, unit)) => {
                write!(f, " ({:.1} {unit})", self.0 as f64 / (1u64 << bits) as f64)
            }
            None => Ok(()),
        }
    }
}
