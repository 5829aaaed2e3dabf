//! The heap allocations of a launch. The stand-in's own are C++'s, and are not counted.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use gpu_core::{ArgList, Grid, Result};
use streamexec_tests::Kernels;

use super::VENDOR;

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

// SAFETY: it is the system's allocator, and the counter neither allocates nor has a destructor.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the layout is passed on unchanged, so it has a size.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: `System` allocated the memory with this layout.
        unsafe { System.dealloc(memory, layout) }
    }
}

fn allocations_during(body: impl FnOnce() -> Result<()>) -> usize {
    let before = ALLOCATIONS.get();
    body().unwrap();
    ALLOCATIONS.get() - before
}

#[test]
fn launch_allocates_nothing_from_a_tuple_or_a_list() {
    VENDOR.run(|device, _| {
        assert_ne!(allocations_during(|| device.stream().map(drop)), 0, "the counter is off");
        let (stream, kernels) = (device.stream()?, Kernels::on(device)?);
        let (mut out, input, add) =
            (stream.alloc(64)?, stream.zeros(64)?, kernels.0.kernel("add")?);
        let from_tuples = || (0..100).try_for_each(|_| kernels.add(&stream, &mut out, &input, 1));
        assert_eq!(allocations_during(from_tuples), 0);
        let from_a_list = || {
            let mut list = ArgList::new();
            list.push(&mut out).push(&input).extend([1u32, 64]);
            // SAFETY: it touches 64 elements of each.
            unsafe { stream.launch(&add, Grid::covering(64), &list) }
        };
        assert_eq!(allocations_during(from_a_list), 0);
        Ok(())
    });
}
