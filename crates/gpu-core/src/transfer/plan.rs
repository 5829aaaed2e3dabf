//! How a copy of each size is cut up and shared out. The figures come from `gpu-bench copy`.

use super::lanes::LANE;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub(super) piece: usize,
    pub(super) lanes: usize,
    /// Whether the host's half of the copy bypasses the cache.
    pub(super) past_cache: bool,
    /// Whether a lane may come to use a slot twice, so that each piece needs an event.
    pub(super) reuses_slots: bool,
}

impl Plan {
    /// The longest uploads push their pieces out of the cache by themselves.
    pub(super) fn upload(len: usize) -> Self {
        let (piece, lanes) = match len {
            _ if len <= 4 * MIB => (256 * KIB, 4),
            _ if len <= 32 * MIB => (MIB, 8),
            _ if len <= 256 * MIB => (MIB, usize::MAX),
            _ => (2 * MIB, usize::MAX),
        };
        let lanes = lanes.min(len.div_ceil(piece));
        Self { piece, lanes, past_cache: len <= 256 * MIB, reuses_slots: len > LANE }
    }

    /// A download that fits the cache is left there for whoever asked for it.
    pub(super) fn download(len: usize) -> Self {
        let (piece, lanes) = match len {
            _ if len <= MIB => (512 * KIB, 1),
            _ if len <= 4 * MIB => (512 * KIB, 4),
            _ if len <= 8 * MIB => (MIB, 4),
            _ if len <= 32 * MIB => (MIB, 8),
            _ if len <= 256 * MIB => (2 * MIB, 8),
            _ => (2 * MIB, usize::MAX),
        };
        let lanes = lanes.min(len.div_ceil(piece));
        Self { piece, lanes, past_cache: len > 32 * MIB, reuses_slots: true }
    }

    /// The operating system does the host's half of a copy to or from a file.
    pub(super) fn file(len: usize) -> Self {
        let piece = if len <= 32 * MIB { 512 * KIB } else { 2 * MIB };
        Self { piece, lanes: len.div_ceil(2 * piece), past_cache: false, reuses_slots: true }
    }
}
