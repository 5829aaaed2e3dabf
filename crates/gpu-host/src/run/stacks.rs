//! The stacks of a block's threads. They are mapped when they are first needed, and then kept, so
//! a launch in a steady state makes no system call.

use std::mem::take;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use super::platform::{Mapping, max_mappings, page_size};
use crate::unpoisoned;

/// The size of the first stack, on which every thread runs that never waits.
const FIRST_STACK: usize = 8 << 20;
/// The size of the others, which is more than the 512 KiB that a GPU lets a thread have. Only the
/// pages that a thread touches cost memory.
const STACK: usize = 640 << 10;
/// The inaccessible range below each stack. Kernels touch every page of a larger frame in turn.
const GUARD: usize = 64 << 10;
/// How many stacks are mapped at once.
const GROUP: usize = 32;
/// A thread that waits with more than this on its stack has made the stacks costly to keep.
const DEEP: usize = 16 << 10;
/// Costly stacks are unmapped by the first launch that ends this long after they were needed.
const KEEP_DEEP: Duration = Duration::from_secs(1);
/// Marks the end of a stack that has no guard.
const CANARY: u64 = 0x5eed_57ac_c0de_d00d;

/// Each guard splits a mapping, and a process may have only so many. Guards get at most half of them.
static GUARDS_LEFT: LazyLock<AtomicIsize> =
    LazyLock::new(|| AtomicIsize::new((max_mappings() / 4) as isize));

/// The stacks of system threads that have ended. A cooperative launch starts a thread for each block.
static SPARE: Mutex<Vec<Vec<Group>>> = Mutex::new(Vec::new());

pub(super) struct Stacks {
    /// The first group is the first stack alone.
    groups: Vec<Group>,
    /// How many of the groups the current launch has used.
    used: usize,
    is_deep: bool,
    last_deep: Option<Instant>,
}

/// Stacks that share a mapping. Each has a guard or, once those have run out, a canary.
struct Group {
    mapping: Mapping,
    count: usize,
    stride: usize,
    /// The budget that its guards came from, if it has them.
    budget: Option<&'static AtomicIsize>,
}

impl Stacks {
    pub(super) fn new() -> Self {
        let groups = unpoisoned(SPARE.lock()).pop().unwrap_or_default();
        Self { groups, used: 0, is_deep: false, last_deep: None }
    }

    /// The top of the stack with this index. It returns `None` if memory has run out.
    #[inline]
    pub(super) fn top(&mut self, index: usize) -> Option<*const u8> {
        let group = index.div_ceil(GROUP);
        while self.groups.len() <= group {
            let (count, size) =
                if self.groups.is_empty() { (1, FIRST_STACK) } else { (GROUP, STACK) };
            self.groups.push(Group::new(count, size, &GUARDS_LEFT)?);
        }
        self.used = self.used.max(group + 1);
        // Tops at one offset in their pages would all compete for the same few sets of the cache.
        let offset = index * 3 % 59 * 64;
        Some(self.groups[group].end(index.saturating_sub(1) % GROUP).wrapping_sub(offset))
    }

    /// Notes how much of its stack a thread uses while it waits.
    pub(super) fn note_depth(&mut self, bytes: usize) {
        self.is_deep |= bytes > DEEP;
    }

    /// Returns whether every stack has held. No fiber of the launch is resumed after this.
    pub(super) fn end_launch(&mut self) -> bool {
        let is_intact = self.groups[..take(&mut self.used)].iter().all(Group::is_intact);
        if take(&mut self.is_deep) {
            self.last_deep = Some(Instant::now());
        }
        if self.last_deep.take_if(|time| time.elapsed() > KEEP_DEEP).is_some() || !is_intact {
            self.groups.clear();
        }
        is_intact
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        let mut spare = unpoisoned(SPARE.lock());
        // More are needed at once only by unusually large cooperative launches.
        if self.last_deep.is_none() && !self.groups.is_empty() && spare.len() < 64 {
            spare.push(take(&mut self.groups));
        }
    }
}

impl Group {
    fn new(count: usize, size: usize, budget: &'static AtomicIsize) -> Option<Self> {
        // With an odd number of pages between them, the stacks spread over the sets of the TLB.
        let stride = GUARD + size + page_size();
        let mapping = Mapping::new(count * stride)?;
        let mut group = Self { mapping, count, stride, budget: Some(budget) };
        let has_budget = budget.fetch_sub(count as isize, Relaxed) >= count as isize;
        // SAFETY: each range is whole pages of the new mapping, and no stack is in it.
        let guard = |stack: usize| unsafe { group.mapping.forbid(stack * stride, GUARD) };
        if has_budget && (0..count).all(guard) {
            return Some(group);
        }
        // Below the lowest stack lies memory of another kind, so it has a guard in any case.
        guard(0).then_some(())?;
        group.return_guards();
        // SAFETY: each is an aligned word of the mapping, above a stack and outside any guard.
        group.canaries().for_each(|canary| unsafe { canary.write(CANARY) });
        Some(group)
    }

    /// The end of a stack. The cache line after it is for the canary of the stack above.
    fn end(&self, stack: usize) -> *mut u8 {
        self.mapping.start().wrapping_add((stack + 1) * self.stride - 64)
    }

    fn canaries(&self) -> impl Iterator<Item = *mut u64> {
        let count = if self.budget.is_some() { 0 } else { self.count - 1 };
        (0..count).map(|stack| self.end(stack).cast())
    }

    fn is_intact(&self) -> bool {
        // SAFETY: `new` wrote each of them, and no kernel is running on these stacks.
        self.canaries().all(|canary| unsafe { canary.read() } == CANARY)
    }

    fn return_guards(&mut self) {
        self.budget.take().map(|budget| budget.fetch_add(self.count as isize, Relaxed));
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.return_guards();
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn each_stack_has_a_guard_below_it() {
        static BUDGET: AtomicIsize = AtomicIsize::new(4);
        let group = Group::new(4, STACK, &BUDGET).unwrap();
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        for stack in 0..4 {
            let lowest = group.mapping.start().addr() + stack * group.stride + GUARD;
            assert!(maps.contains(&format!("-{lowest:x} ---p")), "stack {stack}");
        }
        assert_eq!(BUDGET.load(Relaxed), 0);
        drop(group);
        assert_eq!(BUDGET.load(Relaxed), 4);
    }

    #[test]
    fn an_overflow_is_noticed_once_the_guards_have_run_out() {
        static BUDGET: AtomicIsize = AtomicIsize::new(3);
        let group = Group::new(4, STACK, &BUDGET).unwrap();
        // SAFETY: both ranges are within the mapping, and above its only guard.
        let fill = |len: usize| unsafe { group.end(2).sub(len).write_bytes(0, len) };
        fill(STACK);
        assert!(group.is_intact());
        fill(group.stride);
        assert!(!group.is_intact());
        assert_eq!(BUDGET.load(Relaxed), 3);
    }
}
