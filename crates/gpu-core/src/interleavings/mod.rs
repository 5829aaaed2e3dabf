//! Checks the order between streams, and the allocator, as two threads interleave in many ways.
//!
//! `RUSTFLAGS="--cfg loom" cargo test --release -p gpu-core --lib interleavings` runs it. The real streams,
//! buffers and cache then have loom's locks and counters, on a device that only keeps score.

pub(crate) mod locks;
mod referee;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use referee::{Record, Referee};

use crate::{Device, Result, Stream, View};

/// Two streams, and two views that the first has written.
#[derive(Clone)]
struct World {
    a: Stream,
    b: Stream,
    x: View<u32>,
    y: View<u32>,
}

type Work = fn(World) -> Result<()>;

/// Runs `one` and `other` side by side, in the orders that have up to three forced switches.
fn explore(one: Work, other: Work) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(3);
    model.max_branches = 10_000;
    let ordered = Arc::new(AtomicUsize::new(0));
    // Which orders loom reaches within the bound depends on which thread starts.
    for (one, other) in [(one, other), (other, one)] {
        let total = Arc::clone(&ordered);
        model.check(move || {
            let total = Arc::clone(&total);
            // loom's first thread has too small a stack.
            spawn(move || _ = total.fetch_add(run(one, other), Relaxed)).join().unwrap();
        });
    }
    assert!(ordered.load(Relaxed) > 0, "the streams never met at the same memory");
}

fn spawn(work: impl FnOnce() + Send + 'static) -> loom::thread::JoinHandle<()> {
    loom::thread::Builder::new().stack_size(64 << 10).spawn(work).unwrap()
}

/// Gives how many conflicts there were between streams.
fn run(one: Work, other: Work) -> usize {
    let record = Arc::new(Mutex::new(Record::default()));
    let device = Device::from_raw(Referee::new(&record));
    // Room for four buffers, so that a new one has to take a block that work is pending on.
    device.set_memory_limit(Some(4 * 512));
    let [a, b] = [(); 2].map(|()| device.stream().unwrap());
    let [x, y, _, _] = [(); 4].map(|()| a.zeros(2).unwrap().into_view());
    let world = World { a, b, x, y };
    let copy = world.clone();
    let thread = spawn(move || other(copy).unwrap());
    one(world).unwrap();
    thread.join().unwrap();

    // Nothing may be freed while its work is pending, and nothing may be left once that has ended.
    let reclaimer = Arc::clone(&device.context().reclaimer);
    drop(device);
    reclaimer.sweep(None);
    record.lock().unwrap().finish();
    (0..5).for_each(|_| reclaimer.sweep(None));
    assert_eq!(Arc::strong_count(&record), 1, "the device is still open");
    let record = record.lock().unwrap();
    assert_eq!(record.unordered, 0);
    record.ordered
}

#[test]
fn writes_from_two_streams_take_turns() {
    explore(
        |it| (0..2).try_for_each(|value| it.a.fill(it.x.write(), value)),
        |it| it.b.fill(it.x.write(), 2),
    );
}

#[test]
fn write_waits_for_a_read_that_is_being_queued() {
    // With the first write passed, no wait for that can cover the read as well.
    explore(
        |it| it.a.synchronize().and_then(|()| it.a.copy(it.y.write(), &it.x)),
        |it| it.b.fill(it.x.write(), 1),
    );
}

#[test]
fn copies_in_opposite_directions_do_not_deadlock() {
    explore(|it| it.a.copy(it.y.write(), &it.x), |it| it.b.copy(it.x.write(), &it.y));
}

#[test]
fn two_threads_on_one_stream_both_wait_for_another() {
    explore(
        |it| it.b.fill(it.x.write(), 1),
        |it| it.a.fill(it.x.write(), 2).and_then(|()| it.b.copy(it.y.write(), &it.x)),
    );
}

#[test]
fn waiting_for_a_stream_does_not_pass_work_that_is_queued_meanwhile() {
    explore(
        |it| it.a.fill(it.x.write(), 1),
        |it| it.a.synchronize().and_then(|()| it.b.fill(it.x.write(), 2)),
    );
}

#[test]
fn block_that_changes_hands_keeps_its_pending_work() {
    fn churn(stream: &Stream) -> Result<()> {
        stream.zeros::<u32>(1).map(drop)
    }
    explore(|it| churn(&it.a).and_then(|()| churn(&it.a)), |it| churn(&it.b));
}

#[test]
fn last_view_can_be_dropped_on_either_thread() {
    fn replace(stream: &Stream, view: View<u32>) -> Result<()> {
        stream.fill(view.write(), 1)?;
        drop(view);
        stream.zeros::<u32>(1).map(drop)
    }
    explore(|it| replace(&it.a, it.x), |it| replace(&it.b, it.x));
}

#[test]
fn part_is_ordered_with_the_whole_and_with_the_same_part() {
    explore(
        |it| (0..2).try_for_each(|at| it.a.fill(it.x.view(at..=at)?.write(), 1)),
        |it| it.b.fill(it.x.view(1..)?.write(), 2).and_then(|()| it.b.copy(it.y.write(), &it.x)),
    );
}

#[test]
fn write_revokes_a_read_lease_that_is_in_use() {
    fn read(stream: &Stream, view: &View<u32>, times: usize) -> Result<()> {
        let mut own = stream.alloc(2)?;
        (0..times).try_for_each(|_| stream.copy(&mut own, view))
    }
    // The first read wins the lease, and the second uses it.
    explore(|it| read(&it.b, &it.x, 2), |it| it.a.fill(it.x.write(), 1));
}
