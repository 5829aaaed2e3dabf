//! Starts, links and resumes a block's fibers. Everything that runs on a kernel's stack is here.

use std::alloc::{Layout, alloc_zeroed, dealloc, handle_alloc_error};
use std::ffi::CStr;
use std::mem::offset_of;
use std::ptr::{self, NonNull};

use super::context::{Block, Context, Entry, Failure, Fiber, LANES, THREADS, WARPS, request};
use super::platform;
use super::warp::lanes;

/// The part of a [`Block`] that kernels do not see. All zeros are a valid value.
#[repr(C)]
pub(super) struct Private {
    /// The scheduler's own stack, which ends every list.
    scheduler: Fiber,
    /// The stack on which the kernel's loop is running.
    starter: Fiber,
    entry: Option<Entry>,
    /// For each warp, the lanes that are fibers.
    is_fiber: [u32; WARPS],
    /// For each warp, the lanes whose fibers are linked in order.
    linked: [u32; WARPS],
    /// How many stacks belong to fibers.
    count: usize,
    /// The rank of the fiber on each of those stacks.
    owners: [u16; THREADS],
    /// `blockIdx.x` of the thread that became a fiber or failed last.
    block_x: u32,
    failure: *const Failure,
    failure_line: u32,
    failure_rank: u32,
}

/// Owns a [`Block`]. A kernel changes it through raw pointers, so no reference to it is kept while
/// one runs: the methods that run kernels take `&mut self`.
pub(super) struct Fibers(NonNull<Block>);

/// A thread that has just waited for the first time.
pub(super) struct NewFiber {
    pub(super) rank: usize,
    pub(super) block_x: u32,
    /// The lowest address that it uses on its stack.
    pub(super) stack: *const u8,
}

/// A failed `assert`, a trap or the like.
pub(super) struct Failed {
    pub(super) cause: String,
    pub(super) rank: usize,
    pub(super) block_x: u32,
}

impl Fibers {
    pub(super) fn new() -> Self {
        let layout = Layout::new::<Block>();
        // SAFETY: the layout's size is not zero.
        let block = NonNull::new(unsafe { alloc_zeroed(layout) }.cast());
        let mut fibers = Self(block.unwrap_or_else(|| handle_alloc_error(layout)));
        let context = &mut fibers.block().context;
        context.suspend = Some(platform::suspend);
        context.become_fiber = Some(become_fiber);
        fibers
    }

    pub(super) fn block(&mut self) -> &mut Block {
        // SAFETY: all zeros are a valid block, and no kernel runs while `self` is borrowed.
        unsafe { self.0.as_mut() }
    }

    /// The pointer that kernels are given.
    pub(super) fn context(&self) -> *mut Context {
        self.0.as_ptr().wrapping_byte_add(offset_of!(Block, context)).cast()
    }

    fn fiber(&self, rank: usize) -> *mut Fiber {
        self.0.as_ptr().cast::<Fiber>().wrapping_add(rank % THREADS)
    }

    fn scheduler(&self) -> *mut Fiber {
        scheduler_of(self.0.as_ptr())
    }

    /// Readies the block for a launch, whatever the last one left in it.
    pub(super) fn prepare(&mut self, entry: Entry, size: [u32; 3]) {
        self.forget_all();
        let block = self.block();
        (block.private.entry, block.private.failure) = (Some(entry), ptr::null());
        if std::mem::take(&mut block.has_requests) != 0 {
            block.requests = [[0; LANES]; WARPS];
        }
        if std::mem::replace(&mut block.context.block, size) != size {
            let [width, height, depth] = size.map(|side| side as u16);
            let rows = (0..depth).flat_map(|z| (0..height).map(move |y| (y, z)));
            let indices = rows.flat_map(|(y, z)| (0..width).map(move |x| [x, y, z]));
            for ((fiber, index), rank) in block.fibers.iter_mut().zip(indices).zip(0..) {
                (fiber.index, fiber.rank) = (index, rank);
            }
        }
    }

    /// Frees every stack for another thread. Kernels own nothing that needs to be dropped.
    pub(super) fn forget_all(&mut self) {
        let private = &mut self.block().private;
        (private.is_fiber, private.count) = ([0; WARPS], 0);
    }

    /// How many fibers there are, which is also the index of the first free stack.
    pub(super) fn count(&mut self) -> usize {
        self.block().private.count
    }

    /// The lanes of a warp that are fibers.
    pub(super) fn lanes_of(&mut self, warp: usize) -> u32 {
        self.block().private.is_fiber[warp % WARPS]
    }

    /// Calls the kernel's entry point on a free stack, until it returns or one of its threads waits.
    ///
    /// # Safety
    /// Running the kernel is sound, and `top` is the end of the stack with the index [`Self::count`].
    pub(super) unsafe fn start(&mut self, top: *const u8) -> Option<NewFiber> {
        let before = self.count();
        let starter = &mut self.block().private.starter;
        (starter.stack, starter.code) = (top, platform::START as *const u8);
        let starter = self.0.as_ptr().wrapping_byte_add(offset_of!(Block, private.starter));
        // SAFETY: the starter leads to `run_entry`, and every path from there resumes the scheduler.
        unsafe { platform::switch(self.scheduler(), starter.cast()) };
        let Block { fibers, private, .. } = self.block();
        (private.count > before).then(|| {
            let rank = usize::from(private.owners[before]);
            NewFiber { rank, block_x: private.block_x, stack: fibers[rank].stack }
        })
    }

    /// Links the given lanes of each warp in order, and returns the head of the list, if it has one.
    pub(super) fn link(
        &mut self,
        warps: impl DoubleEndedIterator<Item = (usize, u32)>,
    ) -> Option<NonNull<Fiber>> {
        let mut head = self.scheduler();
        for (warp, set) in warps.rev().filter(|&(_, set)| set != 0) {
            let (first, last) = (set.trailing_zeros() as usize, set.ilog2() as usize);
            let base = warp % WARPS * LANES;
            if std::mem::replace(&mut self.block().private.linked[warp % WARPS], set) != set {
                for (lane, next) in lanes(set).zip(lanes(set & (set - 1))) {
                    self.block().fibers[base + lane].next = self.fiber(base + next);
                }
            }
            self.block().fibers[base + last].next = head;
            head = self.fiber(base + first);
        }
        NonNull::new(head).filter(|_| head != self.scheduler())
    }

    /// Runs each fiber of a list until it waits again.
    ///
    /// # Safety
    /// Running the kernel is sound. The list is the latest from [`Self::link`], and its lanes are fibers
    /// that wait.
    pub(super) unsafe fn resume(&mut self, head: NonNull<Fiber>) {
        // SAFETY: each fiber resumes the next, and the last one the scheduler.
        unsafe { platform::switch(self.scheduler(), head.as_ptr()) };
    }

    /// The failure that stopped the latest [`Self::start`] or [`Self::resume`], if any did.
    #[inline]
    pub(super) fn failure(&mut self) -> Option<Failed> {
        let private = &self.block().private;
        // SAFETY: the kernel passed a `Failure` with two C strings, on a stack that nothing has used since.
        let [what, file] = unsafe {
            let failure = private.failure.as_ref()?;
            [failure.what, failure.file].map(|text| CStr::from_ptr(text).to_string_lossy())
        };
        let cause = format!("{file}:{}: {what}", private.failure_line);
        Some(Failed { cause, rank: private.failure_rank as usize, block_x: private.block_x })
    }
}

impl Drop for Fibers {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { dealloc(self.0.as_ptr().cast(), Layout::new::<Block>()) };
    }
}

fn block_of(context: *mut Context) -> *mut Block {
    context.wrapping_byte_sub(offset_of!(Block, context)).cast()
}

fn scheduler_of(block: *mut Block) -> *mut Fiber {
    block.wrapping_byte_add(offset_of!(Block, private.scheduler)).cast()
}

/// Gives the running thread the stack that it is on, unless it has one.
///
/// # Safety
/// The caller is a kernel that [`Fibers::start`] entered with this context.
unsafe extern "C" fn become_fiber(context: *mut Context, rank: u32, block_x: u32) -> *mut Fiber {
    let (pointer, rank) = (block_of(context), rank as usize % THREADS);
    // SAFETY: the scheduler and the kernel are both stopped in a call, and hold no reference to it.
    let Block { fibers, private, .. } = unsafe { &mut *pointer };
    let (warp, lane) = (rank / LANES, 1 << (rank % LANES));
    if private.is_fiber[warp] & lane == 0 {
        private.is_fiber[warp] |= lane;
        private.linked[warp] = 0;
        private.owners[private.count % THREADS] = rank as u16;
        (private.count, private.block_x) = (private.count + 1, block_x);
        fibers[rank].next = scheduler_of(pointer);
    }
    pointer.cast::<Fiber>().wrapping_add(rank)
}

/// Notes the request of a thread that called [`Context::suspend`], and returns its fiber, for
/// [`platform::suspend`] to switch from.
///
/// # Safety
/// The arguments are those of a kernel that [`Fibers::start`] entered with this context.
pub(super) unsafe extern "C" fn note_request(
    context: *mut Context,
    request_and_rank: u32,
    block_x: u32,
    value: u64,
    mask_and_line: u64,
) -> *mut Fiber {
    let (kind, rank) = (request_and_rank & 0xff, request_and_rank >> 8);
    let (mask, line) = (mask_and_line as u32, (mask_and_line >> 32) as u32);
    let (warp, lane) = (rank as usize / LANES % WARPS, rank as usize % LANES);
    // SAFETY: the caller is such a kernel.
    let fiber = unsafe { become_fiber(context, rank, block_x) };
    // SAFETY: the scheduler and the kernel are both stopped in a call, and hold no reference to it.
    let block = unsafe { &mut *block_of(context) };
    block.has_requests = 1;
    block.requests[warp][lane] = kind | line << 8;
    (block.values[warp][lane], block.masks[warp][lane]) = (value, mask);
    if kind == request::FAIL {
        let private = &mut block.private;
        private.failure = ptr::with_exposed_provenance(value as usize);
        (private.failure_line, private.failure_rank, private.block_x) = (line, rank, block_x);
        block.fibers[warp * LANES + lane].next = scheduler_of(block_of(context));
    }
    fiber
}

/// The bottom frame of every kernel stack. It returns the fiber that is to run next.
///
/// # Safety
/// Only [`platform::START`] calls it, with the fiber that [`Fibers::start`] resumed.
pub(super) unsafe extern "C" fn run_entry(starter: *mut Fiber) -> *mut Fiber {
    let pointer: *mut Block = starter.wrapping_byte_sub(offset_of!(Block, private.starter)).cast();
    // SAFETY: the starter is part of a prepared block, no reference to which lasts across the call.
    // The caller of `Fibers::start` vouches for the kernel.
    let (stack, block) = unsafe {
        let stack = (*pointer).private.count;
        if let Some(entry) = (*pointer).private.entry {
            entry(&raw mut (*pointer).context);
        }
        (stack, &mut *pointer)
    };
    if block.private.count == stack {
        return scheduler_of(pointer);
    }
    // A kernel that does not switch inline returns when the thread that took this stack has ended.
    let rank = usize::from(block.private.owners[stack]);
    block.has_requests = 1;
    block.requests[rank / LANES][rank % LANES] = request::EXIT;
    block.fibers[rank].next
}
