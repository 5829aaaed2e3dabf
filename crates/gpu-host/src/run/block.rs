//! Schedules the threads of the block that a system thread is running.

use std::cell::{OnceCell, UnsafeCell};
use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::{ptr, thread};

use super::MAX_SHARED_MEMORY;
use super::context::{Context, Entry, Exchange, Failure, LANES, THREADS, WARPS, request};
use super::launch::{Launch, Running};
use super::stacks::Stacks;
use super::switch::{self, Next};
use super::warp::Warp;
use crate::check::Watch;

/// What a system thread needs to run blocks. Kernels see its first field.
#[repr(C)]
pub(super) struct Machine {
    context: Context,
    pub(super) stack_top: *const u8,
    pub(super) entry: Option<Entry>,
    running: *const Running,
    threads: usize,
    /// Whether a thread of the block has been suspended. The fields below count only from then.
    has_fibers: bool,
    current: Current,
    /// The first thread that has not started.
    fresh: usize,
    /// The warp whose turn it is.
    turn: usize,
    /// Whether any thread has run since the first warp's turn.
    has_progressed: bool,
    barrier: Barrier,
    warps: [Warp; WARPS],
    stacks: Stacks,
}

#[derive(Clone, Copy)]
enum Current {
    /// The kernel's loop, which began with the thread `fresh`.
    Loop,
    Resumed(usize),
}

#[derive(Default)]
struct Barrier {
    arrived: u32,
    votes: u32,
    spans_grid: bool,
}

#[repr(C, align(1024))]
struct SharedMemory([u8; MAX_SHARED_MEMORY as usize]);

/// Modules remember the address of a system thread's dynamic shared memory, so it never moves.
struct Local {
    machine: Box<UnsafeCell<Machine>>,
    shared_memory: Box<MaybeUninit<UnsafeCell<SharedMemory>>>,
}

thread_local! {
    static LOCAL: OnceCell<Local> = const { OnceCell::new() };
}

impl Local {
    fn new() -> Self {
        Self {
            machine: Box::new(UnsafeCell::new(Machine::new())),
            shared_memory: Box::new_uninit(),
        }
    }
}

impl Machine {
    fn new() -> Self {
        Self {
            context: Context {
                grid: [0; 3],
                block: [0; 3],
                first_block: [0; 3],
                end_block_x: 0,
                first_thread: [0; 3],
                barrier_votes: 0,
                args: ptr::null(),
                dynamic_shared: ptr::null_mut(),
                suspend: switch::suspend,
                exchanges: [Exchange::default(); WARPS],
            },
            stack_top: ptr::null(),
            entry: None,
            running: ptr::null(),
            threads: 0,
            has_fibers: false,
            current: Current::Loop,
            fresh: 0,
            turn: 0,
            has_progressed: false,
            barrier: Barrier::default(),
            warps: [Warp::default(); WARPS],
            stacks: Stacks::new(),
        }
    }

    /// Runs some of a launch's blocks on this system thread. They are numbered with x fastest.
    ///
    /// # Safety
    /// The module is loaded, and running the kernel is sound.
    pub(super) unsafe fn run(running: &Running, blocks: Range<u64>) {
        let (machine, shared_memory) = LOCAL.with(|local| {
            let local = local.get_or_init(Local::new);
            (local.machine.get(), UnsafeCell::raw_get(local.shared_memory.as_ptr()))
        });
        let [width, height, _] = running.launch.grid.map(u64::from);
        // SAFETY: the machine is this thread's, and no reference to it lasts across a call of the
        // kernel. The caller vouches for the kernel.
        unsafe {
            (*machine).prepare(running, shared_memory.cast());
            (running.launch.kernel.attach)(machine.cast());
            let Launch { kernel, scope, args, .. } = &running.launch;
            let fail = |cause: &str| running.fail(cause);
            let _watch = (scope.as_deref().zip(kernel.checks.as_deref())).map(|(scope, module)| {
                let own =
                    [(machine.addr(), size_of::<Context>()), (args.as_ptr().addr(), args.len())];
                Watch::start(scope, module, shared_memory.addr(), own, &fail)
            });
            let mut next = blocks.start;
            while next < blocks.end && !running.has_failed() {
                let (x, row) = (next % width, next / width);
                let first = [x, row % height, row / height].map(|index| index as u32);
                (*machine).start_row(first, width.min(x + (blocks.end - next)) as u32);
                switch::enter(machine.cast());
                next += u64::from((*machine).context.end_block_x) - x;
            }
        }
    }

    fn prepare(&mut self, running: &Running, shared_memory: *mut u8) {
        let (launch, context) = (&running.launch, &mut self.context);
        (context.grid, context.block) = (launch.grid, launch.block);
        (context.args, context.dynamic_shared) = (launch.args.as_ptr().cast(), shared_memory);
        (self.running, self.entry) = (running, Some(launch.kernel.entry));
        self.threads = launch.block.iter().product::<u32>() as usize;
        self.stacks.reset();
    }

    fn start_row(&mut self, first_block: [u32; 3], end_block_x: u32) {
        (self.context.first_block, self.context.end_block_x) = (first_block, end_block_x);
        (self.context.first_thread, self.has_fibers) = ([0; 3], false);
    }

    /// Narrows the row to the block in which a thread first has to wait.
    fn start_fibers(&mut self, block_x: u32) {
        (self.context.first_block[0], self.context.end_block_x) = (block_x, block_x + 1);
        (self.has_fibers, self.current, self.fresh) = (true, Current::Loop, 0);
        self.barrier = Barrier::default();
        let threads = self.threads;
        for (index, warp) in self.warps[..threads.div_ceil(LANES)].iter_mut().enumerate() {
            warp.reset(u32::MAX >> (LANES - (threads - index * LANES).min(LANES)));
        }
    }

    fn running(&self) -> &Running {
        // SAFETY: `run` borrows it for as long as the kernel can call the scheduler.
        unsafe { &*self.running }
    }

    fn retire(&mut self, ranks: Range<usize>) {
        for rank in ranks {
            self.warps[rank / LANES % WARPS].live &= !(1 << (rank % LANES));
        }
    }

    fn on_return(&mut self) -> Next {
        match self.current {
            _ if !self.has_fibers => return self.leave(),
            Current::Resumed(rank) => self.retire(rank..rank + 1),
            Current::Loop => {
                self.retire(self.fresh..self.threads);
                self.fresh = self.threads;
            }
        }
        self.pick()
    }

    #[inline]
    fn on_suspend(&mut self, kind: u32, rank: usize, value: u64, mask: u32, line: u32) -> Next {
        if let Current::Loop = self.current {
            self.retire(self.fresh..rank);
            (self.fresh, self.turn, self.has_progressed) = (rank + 1, rank / LANES, true);
        }
        let (warp, lane) = (&mut self.warps[rank / LANES % WARPS], rank % LANES);
        match kind {
            request::BARRIER | request::GRID_BARRIER => {
                self.barrier.arrived += 1;
                self.barrier.votes += value as u32;
                self.barrier.spans_grid |= kind == request::GRID_BARRIER;
            }
            request::MASKED => warp.wait(lane, value, Some(mask), line),
            request::CONVERGED => warp.wait(lane, value, None, line),
            request::SLEEP => warp.asleep |= 1 << lane,
            _ => return self.fail("its image is damaged", rank),
        }
        self.pick()
    }

    /// A warp keeps its turn until all its lanes wait for other warps.
    #[inline]
    fn pick(&mut self) -> Next {
        if self.warps[self.turn % WARPS].ready != 0 {
            return self.resume_next_lane();
        }
        if self.fresh < self.threads.min((self.turn + 1) * LANES) {
            return self.start_fresh();
        }
        self.pick_further()
    }

    /// The warp whose turn it is has a lane that is ready.
    #[inline]
    fn resume_next_lane(&mut self) -> Next {
        let warp = &mut self.warps[self.turn % WARPS];
        let rank = self.turn * LANES + warp.ready.trailing_zeros() as usize;
        warp.ready &= warp.ready - 1;
        self.current = Current::Resumed(rank);
        Next::resume(self.stacks.waiting[rank % THREADS])
    }

    fn start_fresh(&mut self) -> Next {
        self.context.first_thread = self.thread_index(self.fresh);
        (self.current, self.has_progressed) = (Current::Loop, true);
        match self.stacks.top(self.fresh) {
            Some(top) => Next::start(top),
            None => self.fail("there is no memory for the stacks of waiting threads", self.fresh),
        }
    }

    fn leave(&self) -> Next {
        Next::resume(self.stack_top)
    }

    #[inline(never)]
    fn pick_further(&mut self) -> Next {
        loop {
            let (warp, outcome) =
                (&mut self.warps[self.turn], &mut self.context.exchanges[self.turn]);
            if warp.ready != 0 || warp.release(outcome) {
                self.has_progressed = true;
                return self.pick();
            }
            self.turn += 1;
            if self.fresh < self.threads {
                return self.start_fresh();
            }
            if self.turn * LANES >= self.threads {
                self.turn = 0;
                if !self.start_round() {
                    return self.leave();
                }
            }
        }
    }

    /// Wakes whom it can, once every warp has had a turn. It gives `false` if the block is over.
    fn start_round(&mut self) -> bool {
        let warps = &mut self.warps[..self.threads.div_ceil(LANES)];
        let live: u32 = warps.iter().map(|warp| warp.live.count_ones()).sum();
        let has_progressed = std::mem::take(&mut self.has_progressed);
        if live == 0 {
            return false;
        } else if live == self.barrier.arrived {
            warps.iter_mut().for_each(|warp| warp.ready = warp.live);
            let barrier = std::mem::take(&mut self.barrier);
            self.context.barrier_votes = barrier.votes;
            if barrier.spans_grid {
                self.wait_for_grid();
            }
        } else if warps.iter().any(|warp| warp.asleep != 0) {
            warps.iter_mut().for_each(|warp| warp.ready = std::mem::take(&mut warp.asleep));
            thread::yield_now();
        } else if !has_progressed {
            self.report_deadlock();
        }
        !self.running().has_failed()
    }

    fn wait_for_grid(&self) {
        match &self.running().grid_barrier {
            Some(barrier) => barrier.wait(),
            None => self.running().fail("a barrier across the grid needs a cooperative launch"),
        }
    }

    #[cold]
    fn report_deadlock(&self) {
        let mut waiting = self.warps.iter().enumerate().filter_map(|(index, warp)| {
            warp.waiting().map(|(lane, mask, line)| (index * LANES + lane, mask, line))
        });
        let (rank, mask, line) = waiting.next().unwrap_or_default();
        self.fail(
            &format!("the warp operation on line {line} waits for the lanes {mask:#010x}, and not all of them reach it"),
            rank,
        );
    }

    #[cold]
    fn fail(&self, cause: &str, rank: usize) -> Next {
        let (block, thread) = (self.context.first_block, self.thread_index(rank));
        self.running().fail(&format!("{cause}\n  in block {block:?}, thread {thread:?}"));
        self.leave()
    }

    #[inline]
    fn thread_index(&self, rank: usize) -> [u32; 3] {
        let ([width, height, _], rank) = (self.context.block, rank as u32);
        match rank < width {
            true => [rank, 0, 0],
            false => [rank % width, rank / width % height, rank / width / height],
        }
    }
}

/// Notes why the running thread stopped, and chooses the next. After
/// [`RETURNED`](request::RETURNED), the later arguments mean nothing.
///
/// # Safety
/// Only [`switch`] calls it, with what a kernel passed and the end of that kernel's stack.
pub(super) unsafe extern "C" fn schedule(
    machine: *mut Machine,
    request: u32,
    block_x: u32,
    value: u64,
    mask_and_line: u64,
    stack: *const u8,
) -> Next {
    // SAFETY: the kernel, which has the only other access to it, is stopped in this call.
    let machine = unsafe { &mut *machine };
    // Nearly every call is a barrier's, with the next lane of the warp ready to go on.
    if request & 0xff == request::BARRIER
        && machine.has_fibers
        && matches!(machine.current, Current::Resumed(_))
        && machine.warps[machine.turn % WARPS].ready != 0
    {
        machine.stacks.waiting[(request >> 8) as usize % THREADS] = stack;
        machine.barrier.arrived += 1;
        machine.barrier.votes += value as u32;
        return machine.resume_next_lane();
    }
    // SAFETY: the caller's promise.
    unsafe { schedule_any(machine, request, block_x, value, mask_and_line, stack) }
}

/// # Safety
/// As for [`schedule`].
#[inline(never)]
unsafe extern "C" fn schedule_any(
    machine: &mut Machine,
    request: u32,
    block_x: u32,
    value: u64,
    mask_and_line: u64,
    stack: *const u8,
) -> Next {
    if request == request::RETURNED {
        return machine.on_return();
    }
    if !machine.has_fibers {
        machine.start_fibers(block_x);
    }
    let (kind, rank) = (request & 0xff, (request >> 8) as usize);
    let (mask, line) = (mask_and_line as u32, (mask_and_line >> 32) as u32);
    if kind == request::FAIL {
        // SAFETY: the kernel passed a `Failure` on its stack, with two C strings.
        let [what, file] = unsafe {
            let failure = &*ptr::with_exposed_provenance::<Failure>(value as usize);
            [failure.what, failure.file].map(|text| CStr::from_ptr(text).to_string_lossy())
        };
        return machine.fail(&format!("{file}:{line}: {what}"), rank);
    }
    machine.stacks.waiting[rank % THREADS] = stack;
    machine.stacks.note_depth(stack);
    machine.on_suspend(kind, rank, value, mask, line)
}
