//! Runs a launch's blocks on one system thread.

use std::cell::{RefCell, UnsafeCell};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::time::Duration;
use std::{io, thread};

use super::context::Context;
use super::launch::{Launch, Running};
use super::scheduler::{Scheduler, Stop};
use super::{MAX_SHARED_MEMORY, platform};
use crate::check::Watch;
use crate::image::ThreadArea;
use crate::workers::{Pieces, thread_builder};

/// How long a block may do nothing but poll before the blocks behind it get a thread of their own.
/// A GPU runs many blocks at once, so it may be waiting for one of them.
const PATIENCE: Duration = Duration::from_millis(50);
/// The same, once the launch has needed such a thread.
const SHORT_PATIENCE: Duration = Duration::from_millis(1);
/// How many such threads one system thread leads to. Few GPUs run more blocks at once.
const MAX_EXTRA_THREADS: u32 = 1024;

#[repr(C, align(1024))]
struct SharedMemory([u8; MAX_SHARED_MEMORY as usize]);

/// What a system thread needs to run blocks.
struct Machine {
    scheduler: Scheduler,
    /// Modules remember the address of a system thread's dynamic shared memory, so it never moves.
    shared_memory: Box<MaybeUninit<UnsafeCell<SharedMemory>>>,
    /// The thread-locals of the running kernel, if its library leaves them to the scheduler.
    thread_area: Vec<MaybeUninit<SharedMemory>>,
}

thread_local! {
    static MACHINE: RefCell<Machine> =
        RefCell::new(Machine { scheduler: Scheduler::new(), shared_memory: Box::new_uninit(), thread_area: Vec::new() });
}

/// The blocks that one system thread is to run. They are numbered with x fastest.
pub(super) struct Blocks<'a> {
    first: Range<u64>,
    more: Pieces<'a>,
    /// How many threads have stalled before this one was started.
    depth: u32,
}

impl<'a> Blocks<'a> {
    pub(super) fn new(first: Range<u64>, more: Pieces<'a>) -> Self {
        Self { first, more, depth: 0 }
    }

    /// Runs them on the calling thread.
    ///
    /// # Safety
    /// The module is loaded, and running the kernel is sound.
    pub(super) unsafe fn run(self, running: &Running) {
        // SAFETY: the caller vouches for the kernel.
        MACHINE.with_borrow_mut(|machine| unsafe { machine.run(running, self) });
    }

    fn patience(&self) -> Option<Duration> {
        match self.depth {
            0 => Some(PATIENCE),
            1..MAX_EXTRA_THREADS => Some(SHORT_PATIENCE),
            _ => None,
        }
    }

    /// Returns whether a block is left, and makes it the start of `first`.
    fn advance(&mut self) -> bool {
        if self.first.is_empty() {
            self.first = (self.more)().unwrap_or_default();
        }
        !self.first.is_empty()
    }
}

impl Machine {
    /// # Safety
    /// As for [`Blocks::run`].
    unsafe fn run(&mut self, running: &Running, mut blocks: Blocks<'_>) {
        let Launch { kernel, scope, args, grid, .. } = &running.launch;
        let shared_memory: *mut u8 = UnsafeCell::raw_get(self.shared_memory.as_ptr()).cast();
        let scheduler = &mut self.scheduler;
        scheduler.begin_launch(running, shared_memory);
        let context = scheduler.context();
        // SAFETY: the module is loaded, and this thread is one of the backend's own.
        unsafe {
            let start = match kernel.thread_area {
                Some(area) => Some(prepare_area(&mut self.thread_area, area)),
                None => kernel.find_thread_locals.map(|find| Ok(find())),
            };
            if let Some(Err(error)) = start.map(|start| platform::set_thread_locals(start?)) {
                return running.fail(&format!("cannot set up its shared memory: {error}"));
            }
            (kernel.attach)(context);
        }
        let fail = |cause: &str| running.fail(cause);
        let _watch = (scope.as_deref().zip(kernel.checks.as_deref())).map(|(scope, module)| {
            let own = [(context.addr(), size_of::<Context>()), (args.as_ptr().addr(), args.len())];
            // SAFETY: the module is loaded, and its kernel is entered only in this function.
            unsafe { Watch::start(scope, module, shared_memory.addr(), own, &fail) }
        });
        let [width, height, _] = grid.map(u64::from);
        while !running.has_failed() && blocks.advance() {
            let Range { start, end } = blocks.first;
            let (x, row) = (start % width, start / width);
            let first = [x, row % height, row / height].map(|index| index as u32);
            scheduler.begin_row(first, width.min(x + (end - start)) as u32);
            // SAFETY: the kernel is attached, and the caller vouches for it.
            let stop = unsafe { scheduler.run(running, blocks.patience()) };
            blocks.first.start += u64::from(scheduler.end_block_x()) - x;
            if stop == Stop::Stalled {
                // SAFETY: as above.
                unsafe { finish_beside(scheduler, running, &mut blocks) };
            }
        }
        scheduler.end_launch(running);
    }
}

/// Returns the start of `memory`, which is grown and zeroed as the area needs.
fn prepare_area(
    memory: &mut Vec<MaybeUninit<SharedMemory>>,
    area: ThreadArea,
) -> io::Result<*mut u8> {
    let len = area.len.max(area.zeroed) as usize;
    memory.try_reserve_exact(len.div_ceil(size_of::<SharedMemory>()))?;
    let start = memory.as_mut_ptr().cast::<u8>();
    // SAFETY: the vector is empty, and has room for at least that many bytes.
    unsafe { start.write_bytes(0, area.zeroed as usize) };
    Ok(start)
}

/// Runs a stalled block to its end, while a new thread runs the blocks that are left.
///
/// # Safety
/// As for [`Scheduler::run`].
#[cold]
unsafe fn finish_beside(scheduler: &mut Scheduler, running: &Running, blocks: &mut Blocks<'_>) {
    thread::scope(|scope| {
        if blocks.advance() {
            let rest = Blocks { first: blocks.first.clone(), depth: blocks.depth + 1, ..*blocks };
            // SAFETY: the scope ends within this call, for which the caller vouches.
            let run = move || unsafe { rest.run(running) };
            // If the system has no thread to give, the blocks run here afterwards.
            if thread_builder("host-block").spawn_scoped(scope, run).is_ok() {
                blocks.first = 0..0;
            }
        }
        // SAFETY: the caller vouches for the kernel.
        unsafe { scheduler.run(running, None) };
    });
}
