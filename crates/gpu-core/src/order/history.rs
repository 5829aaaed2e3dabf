//! Which streams have read and written each byte range of one allocation.

use std::mem;
use std::ops::Range;

use super::{Access, Position, Positions};
use crate::range_map::RangeMap;

/// The most byte ranges with unfinished work that are told apart in one allocation. Beyond it,
/// neighbours are merged, which can only add a wait.
pub(super) const MAX_RANGES: usize = 1024;

/// The last write of some bytes, and the reads since. Merged ranges can have several writes.
#[derive(Clone, Default)]
struct Uses {
    writes: Positions,
    reads: Positions,
}

impl Uses {
    /// Replaces `old` with this write. Unfinished work of other devices stays, as reads: if the
    /// writer's device faults, its write ends without having waited for that work.
    fn supersede(&mut self, old: Self) {
        let Some(writer) = self.writes.iter().next().map(|it| &it.timeline.context) else { return };
        let outlives = |it: &Position| {
            !std::sync::Arc::ptr_eq(&it.timeline.context, writer) && !it.is_complete()
        };
        self.reads.extend(old.writes.into_iter().chain(old.reads).filter(outlives));
    }

    fn merge(&mut self, other: Self) {
        self.writes.merge(other.writes);
        self.reads.merge(other.reads);
    }

    /// Forgets what is complete, and tells whether nothing is left.
    fn expire(&mut self) -> bool {
        self.writes.forget_complete();
        self.reads.forget_complete();
        self.writes.is_empty() && self.reads.is_empty()
    }
}

/// Earlier work that an access must come after.
#[derive(Clone)]
pub(super) struct Conflict<P> {
    pub(super) position: P,
    /// Whether that work writes the contents that the access finds. If its device faults, the
    /// access then fails. Other work of a faulted device is simply no longer waited for.
    pub(super) writes_contents: bool,
}

#[derive(Default)]
pub(super) struct History {
    /// What an earlier owner of the memory left unfinished.
    inherited: Positions,
    /// Uses of the whole allocation. They are kept apart so that their cost does not grow with the
    /// number of ranges.
    whole: Uses,
    parts: RangeMap<Uses>,
}

impl History {
    pub(super) fn inheriting(inherited: Positions) -> Self {
        Self { inherited, ..Self::default() }
    }

    /// Visits the work that an access to `bytes`, or to all bytes for `None`, must come after.
    pub(super) fn conflicts(
        &self,
        bytes: Option<Range<u64>>,
        access: Access,
        mut visit: impl FnMut(Conflict<&Position>),
    ) {
        if bytes.as_ref().is_some_and(Range::is_empty) {
            return;
        }
        let mut visit_all = |positions: &Positions, writes_contents| {
            positions.iter().for_each(|position| visit(Conflict { position, writes_contents }));
        };
        visit_all(&self.inherited, false);
        let parts = self.parts.overlapping(bytes.unwrap_or(0..u64::MAX));
        for uses in std::iter::once(&self.whole).chain(parts) {
            visit_all(&uses.writes, true);
            if access == Access::Write {
                visit_all(&uses.reads, false);
            }
        }
    }

    /// Notes an access that has been ordered after its conflicts.
    pub(super) fn note(&mut self, bytes: Option<Range<u64>>, access: Access, position: Position) {
        let written = |position: Position| Uses { writes: position.into(), ..Uses::default() };
        match (bytes, access) {
            (None, Access::Read) => self.whole.reads.add(position),
            (None, Access::Write) => {
                let old = mem::replace(&mut self.whole, written(position));
                self.whole.supersede(old);
                self.whole
                    .supersede(Uses { reads: mem::take(&mut self.inherited), ..Uses::default() });
                self.parts.drain().for_each(|old| self.whole.supersede(old));
            }
            (Some(bytes), Access::Read) => {
                self.parts.update(bytes).for_each(|uses| uses.reads.add(position.clone()));
            }
            (Some(bytes), Access::Write) => {
                self.parts.replace(bytes, written(position), Uses::supersede);
            }
        }
        self.parts.bound(MAX_RANGES, Uses::expire, Uses::merge);
    }

    /// Notes an access to the whole allocation that is ordered after nothing.
    pub(super) fn note_unordered(&mut self, access: Access, position: Position) {
        match access {
            Access::Write => self.whole.writes.add(position),
            Access::Read => self.whole.reads.add(position),
        }
    }

    /// Empties the history, and gives all the work in it.
    #[inline]
    pub(super) fn take_all(&mut self) -> Positions {
        let mut all = mem::take(&mut self.inherited);
        for uses in std::iter::once(mem::take(&mut self.whole)).chain(self.parts.drain()) {
            all.merge(uses.writes);
            all.merge(uses.reads);
        }
        all
    }
}
