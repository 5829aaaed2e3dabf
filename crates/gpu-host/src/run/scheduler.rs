//! Schedules the threads of the block that a system thread is running.

use std::mem::take;
use std::ops::Range;
use std::thread;
use std::time::{Duration, Instant};

use super::context::{Context, LANES, WARPS};
use super::fibers::Fibers;
use super::launch::Running;
use super::stacks::Stacks;
use super::warp::{Barrier, Progress, Warp};

/// A warp that has the turn to itself passes it on after this many rounds, in case it is polling.
const ROUNDS_PER_TURN: u32 = 4096;
/// While a block only polls, the core is offered to other system threads once in this many rounds.
const POLLS_PER_YIELD: u32 = 64;

pub(super) struct Scheduler {
    fibers: Fibers,
    stacks: Stacks,
    threads: usize,
    /// Whether the kernel switches inline. If not, its fibers end with each block, and its warps run
    /// one after the other.
    switches_inline: bool,
    /// The ranks that are no fibers and have yet to start in this block, with the lowest last.
    unstarted: Vec<Range<usize>>,
    /// The ranks that have ended in this block without waiting, in order.
    never_waited: Vec<Range<usize>>,
    barrier: Barrier,
    warps: [Warp; WARPS],
}

/// Why the scheduler has stopped.
#[derive(PartialEq, Eq)]
pub(super) enum Stop {
    /// The blocks have ended, or the launch has failed.
    Done,
    /// The block has done nothing but poll for the given time. It can be run further.
    Stalled,
}

/// The launch has failed, and [`Running`] has the cause.
struct Aborted;

impl Scheduler {
    pub(super) fn new() -> Self {
        Self {
            fibers: Fibers::new(),
            stacks: Stacks::new(),
            threads: 0,
            switches_inline: false,
            unstarted: Vec::new(),
            never_waited: Vec::new(),
            barrier: Barrier::default(),
            warps: [Warp::default(); WARPS],
        }
    }

    /// The pointer that kernels are given.
    pub(super) fn context(&self) -> *mut Context {
        self.fibers.context()
    }

    pub(super) fn begin_launch(&mut self, running: &Running, dynamic_shared: *mut u8) {
        let (launch, kernel) = (&running.launch, &running.launch.kernel);
        self.fibers.prepare(kernel.entry, launch.block);
        let context = &mut self.fibers.block().context;
        (context.grid, context.is_lockstep) = (launch.grid, kernel.is_lockstep.into());
        (context.args, context.dynamic_shared) = (launch.args.as_ptr().cast(), dynamic_shared);
        self.threads = launch.block.iter().product::<u32>() as usize;
        self.switches_inline = kernel.switches_inline;
    }

    pub(super) fn end_launch(&mut self, running: &Running) {
        if !self.stacks.end_launch() {
            running.fail("a thread has overflowed its stack");
        }
    }

    /// Readies the first of a row of blocks. If none of its threads waits, the whole row is run.
    pub(super) fn begin_row(&mut self, first_block: [u32; 3], mut end_block_x: u32) {
        if !self.switches_inline {
            self.fibers.forget_all();
        }
        self.unstarted.clear();
        if self.fibers.count() == 0 {
            self.unstarted.push(0..self.threads);
        } else {
            self.unstarted.extend(self.never_waited.iter().rev().cloned());
            end_block_x = first_block[0] + 1;
        }
        self.never_waited.clear();
        let context = &mut self.fibers.block().context;
        (context.first_block, context.end_block_x) = (first_block, end_block_x);
        self.barrier = Barrier::default();
        for index in 0..self.threads.div_ceil(LANES) {
            self.warps[index].reset(self.fibers.lanes_of(index));
        }
    }

    /// `blockIdx.x` of the first block of the row that [`Self::run`] leaves for later.
    pub(super) fn end_block_x(&mut self) -> u32 {
        self.fibers.block().context.end_block_x
    }

    /// Runs what [`Self::begin_row`] has readied. With `patience`, it stops if it stalls for that long.
    ///
    /// # Safety
    /// The kernel is attached to this scheduler's context, and running it is sound.
    pub(super) unsafe fn run(&mut self, running: &Running, patience: Option<Duration>) -> Stop {
        // SAFETY: the caller vouches for the kernel.
        unsafe { self.run_rounds(running, patience) }.unwrap_or(Stop::Done)
    }

    /// # Safety
    /// As for [`Self::run`].
    unsafe fn run_rounds(
        &mut self,
        running: &Running,
        patience: Option<Duration>,
    ) -> Result<Stop, Aborted> {
        let warps = self.threads.div_ceil(LANES);
        let warps_per_turn = if self.switches_inline { warps } else { 1 };
        let (mut polls, mut polling_since) = (0u32, None);
        loop {
            let (mut progress, mut first) = (Progress::None, 0);
            while first < warps {
                // SAFETY: the caller vouches for the kernel.
                let turn = unsafe { self.take_turn(first..first + warps_per_turn, running) }?;
                (progress, first) = (progress.max(turn), first + warps_per_turn);
            }
            if progress == Progress::Polling {
                polls = polls.wrapping_add(1);
                if polls % POLLS_PER_YIELD == 0 {
                    thread::yield_now();
                    let waited = polling_since.get_or_insert_with(Instant::now).elapsed();
                    if patience.is_some_and(|patience| waited > patience) {
                        return Ok(Stop::Stalled);
                    }
                }
                continue;
            }
            (polls, polling_since) = (0, None);
            if progress == Progress::None && !self.open_barrier(running)? {
                return Ok(Stop::Done);
            }
        }
    }

    /// Runs some warps until all their lanes wait for other warps, and tells what they can still do.
    ///
    /// # Safety
    /// As for [`Self::run`].
    #[inline]
    unsafe fn take_turn(
        &mut self,
        turn: Range<usize>,
        running: &Running,
    ) -> Result<Progress, Aborted> {
        let source = running.launch.kernel.lines.as_deref();
        for _ in 0..ROUNDS_PER_TURN {
            // SAFETY: the caller vouches for the kernel.
            unsafe {
                self.run_ready(turn.clone(), running)?;
                self.start_threads(turn.end * LANES, running)?;
            }
            let (block, mut progress) = (self.fibers.block(), Progress::None);
            for (index, warp) in turn.clone().zip(&mut self.warps[turn.clone()]) {
                progress = progress.max(warp.settle(index, block, &mut self.barrier, source));
            }
            // Otherwise a later warp may have started already, and left a request.
            block.has_requests &= u64::from(!self.switches_inline);
            if progress != Progress::Working {
                return Ok(progress);
            }
        }
        Ok(Progress::Working)
    }

    /// # Safety
    /// As for [`Self::run`].
    #[inline]
    unsafe fn run_ready(&mut self, turn: Range<usize>, running: &Running) -> Result<(), Aborted> {
        let warps = &mut self.warps[turn.clone()];
        let ready = turn.zip(warps.iter().map(|warp| warp.ready));
        let Some(head) = self.fibers.link(ready) else { return Ok(()) };
        let mut is_whole_block = self.switches_inline && self.unstarted.is_empty();
        for warp in warps {
            is_whole_block &= warp.ready == warp.live;
            warp.unread |= take(&mut warp.ready);
        }
        loop {
            // SAFETY: the list was just linked, of fibers that wait. The caller vouches for the kernel.
            unsafe { self.fibers.resume(head) };
            self.check_for_failure(running)?;
            // If every thread has run and none has made a request, all are at a plain barrier.
            if !is_whole_block || self.fibers.block().has_requests != 0 {
                return Ok(());
            }
        }
    }

    /// Runs the threads below the rank `end` that are no fibers, each until it ends or waits.
    ///
    /// # Safety
    /// As for [`Self::run`].
    #[inline]
    unsafe fn start_threads(&mut self, end: usize, running: &Running) -> Result<(), Aborted> {
        while let Some(ranks) = self.unstarted.pop_if(|ranks| ranks.start < end) {
            let mut next = self.choose_threads(&ranks);
            let stack = self.fibers.count();
            let Some(top) = self.stacks.top(stack) else {
                let cause = "there is no memory for the stacks of waiting threads";
                return Err(self.fail(running, cause, ranks.start));
            };
            // SAFETY: that is the first free stack, and the caller vouches for the kernel.
            let new = unsafe { self.fibers.start(top) };
            self.check_for_failure(running)?;
            let ended = ranks.start..new.as_ref().map_or(next, |fiber| fiber.rank);
            if !ended.is_empty() {
                self.never_waited.push(ended);
            }
            if let Some(fiber) = new {
                let context = &mut self.fibers.block().context;
                (context.first_block[0], context.end_block_x) = (fiber.block_x, fiber.block_x + 1);
                let (warp, lane) = (&mut self.warps[fiber.rank / LANES], 1 << (fiber.rank % LANES));
                (warp.live, warp.unread) = (warp.live | lane, warp.unread | lane);
                self.stacks.note_depth(top.addr().wrapping_sub(fiber.stack.addr()));
                next = fiber.rank + 1;
            }
            if next < ranks.end {
                self.unstarted.push(next..ranks.end);
            }
        }
        Ok(())
    }

    /// Tells the kernel's loop to run as many of these threads as it can at once, and returns the rank
    /// after them. A kernel that switches inline takes a box: the whole block, or a part of a row.
    fn choose_threads(&mut self, ranks: &Range<usize>) -> usize {
        let first @ [x, y, z] = self.thread_index(ranks.start);
        let context = &mut self.fibers.block().context;
        (context.first_thread, context.end_thread) = (first, context.block);
        if !self.switches_inline || ranks.len() == self.threads {
            return ranks.end;
        }
        let len = (context.block[0] - x).min(ranks.len() as u32);
        context.end_thread = [x + len, y + 1, z + 1];
        ranks.start + len as usize
    }

    /// Readies the threads at the barrier, now that no other can go on. It returns whether there are any.
    fn open_barrier(&mut self, running: &Running) -> Result<bool, Aborted> {
        let mut live = 0;
        for index in 0..self.threads.div_ceil(LANES) {
            let warp = &mut self.warps[index];
            if let Some((lane, line)) = warp.waiting() {
                let mask = self.fibers.block().masks[index][lane];
                let cause = format!(
                    "the warp operation on line {line} waits for the lanes {mask:#010x}, and not all \
                     of them reach it"
                );
                return Err(self.fail(running, &cause, index * LANES + lane));
            }
            warp.ready = warp.live;
            live |= warp.live;
        }
        let barrier = take(&mut self.barrier);
        self.fibers.block().context.barrier_votes = barrier.votes;
        if barrier.spans_grid {
            running.wait_for_grid();
        }
        if running.has_failed() { Err(Aborted) } else { Ok(live != 0) }
    }

    #[inline]
    fn check_for_failure(&mut self, running: &Running) -> Result<(), Aborted> {
        if let Some(failed) = self.fibers.failure() {
            self.fibers.block().context.first_block[0] = failed.block_x;
            return Err(self.fail(running, &failed.cause, failed.rank));
        }
        if running.has_failed() { Err(Aborted) } else { Ok(()) }
    }

    #[cold]
    fn fail(&mut self, running: &Running, cause: &str, rank: usize) -> Aborted {
        let (block, thread) = (self.fibers.block().context.first_block, self.thread_index(rank));
        running.fail(&format!("{cause}\n  in block {block:?}, thread {thread:?}"));
        Aborted
    }

    fn thread_index(&mut self, rank: usize) -> [u32; 3] {
        let fiber = self.fibers.block().fibers.get(rank);
        fiber.map_or([0; 3], |fiber| fiber.index.map(u32::from))
    }
}
