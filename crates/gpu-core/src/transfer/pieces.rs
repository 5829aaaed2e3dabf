//! Cuts a copy into pieces, and has each lane take the next piece until none is left. The device
//! moves one piece of a lane while its thread moves another.

use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::slice;
use std::sync::{Arc, OnceLock};

use super::host_copy::copy;
use super::lanes::{LANE, Lane, Lanes};
use super::plan::Plan;
use crate::memory::Span;
use crate::order::{Access, Position, Timeline};
use crate::sync::Mutex;
use crate::{Error, Result};

/// An upload that is longer waits for its stream before it starts its threads.
const LONG: usize = 64 << 20;

/// Uploads each piece: a span of at most `plan.piece` bytes, and what `fill` needs to produce them.
/// It returns `false`, with nothing enqueued, if no lane is free.
pub(super) fn upload_pieces<'a, P>(
    lanes: &Lanes,
    timeline: &Arc<Timeline>,
    plan: Plan,
    pieces: impl Iterator<Item = (Span<'a>, P)> + Send,
    fill: impl Fn(P, &mut [u8]) -> Result<()> + Sync,
) -> Result<bool> {
    let (slots, pieces) = (LANE / plan.piece, Pieces::new(pieces));
    let work = |lane: &Lane<'_>, ()| {
        let mut queued = VecDeque::<Position>::new();
        for (turn, (to, source)) in std::iter::from_fn(|| pieces.next()).enumerate() {
            if turn >= slots {
                queued.pop_front().map_or(Ok(()), |position| position.wait())?;
            }
            let offset = turn % slots * plan.piece;
            // SAFETY: the lane is this thread's, its bytes count as initialised, and the slot's
            // last copy has completed.
            let count = unsafe {
                fill(source, slice::from_raw_parts_mut(lane.bytes(offset, to.len), to.len))?;
                lane.enqueue(timeline, offset, to, Access::Write)?
            };
            queued.push_back(match plan.reuses_slots {
                true => timeline.record_after(count),
                false => timeline.position(count),
            });
        }
        Ok(())
    };
    spread(lanes, timeline, plan.lanes, |_| Ok(()), |lane, ()| pieces.stop_on_error(work(lane, ())))
}

/// Downloads each piece, and passes its bytes to `take`. It is the reverse of [`upload_pieces`].
pub(super) fn download_pieces<'a, P: Send>(
    lanes: &Lanes,
    timeline: &Arc<Timeline>,
    plan: Plan,
    pieces: impl Iterator<Item = (Span<'a>, P)> + Send,
    take: impl Fn(P, &[u8]) -> Result<()> + Sync,
) -> Result<bool> {
    let pieces = Pieces::new(pieces);
    let request = |lane: &Lane<'_>, offset: usize| {
        let Some((from, target)) = pieces.next() else { return Ok(None) };
        // SAFETY: the lane is on loan, and a slot is used again only after it has been read out.
        let count = unsafe { lane.enqueue(timeline, offset, from, Access::Read) }?;
        Ok(Some((target, offset, from.len, timeline.record_after(count))))
    };
    let work = |lane: &Lane<'_>, mut current: Option<(P, usize, usize, Position)>| {
        let mut following = request(lane, plan.piece)?;
        while let Some((target, offset, len, position)) = current {
            position.wait()?;
            // SAFETY: the copy into the slot has completed, and no other is enqueued.
            take(target, unsafe { slice::from_raw_parts(lane.bytes(offset, len), len) })?;
            (current, following) = (following, request(lane, offset)?);
        }
        Ok(())
    };
    // Each lane's first piece is on its way while its thread wakes.
    let start = |lane: &Lane<'_>| request(lane, 0);
    spread(lanes, timeline, plan.lanes, start, |lane, it| pieces.stop_on_error(work(lane, it)))
}

/// The pieces that no lane has taken yet.
struct Pieces<I>(Mutex<Option<I>>);

impl<I: Iterator> Pieces<I> {
    fn new(pieces: I) -> Self {
        Self(Mutex::new(Some(pieces)))
    }

    fn next(&self) -> Option<I::Item> {
        self.0.lock().as_mut()?.next()
    }

    /// One lane's failure ends the work of the others.
    fn stop_on_error(&self, outcome: Result<()>) -> Result<()> {
        outcome.inspect_err(|_| *self.0.lock() = None)
    }
}

/// Returns `false`, with nothing enqueued, if no lane is free.
pub(super) fn upload(
    lanes: &Lanes,
    timeline: &Arc<Timeline>,
    to: Span<'_>,
    from: &[u8],
) -> Result<bool> {
    let plan = Plan::upload(from.len());
    if from.len() > LONG {
        catch_up(timeline, to, Access::Write)?;
    }
    let pieces = to.chunks(plan.piece).zip(from.chunks(plan.piece));
    upload_pieces(lanes, timeline, plan, pieces, |from, stage| {
        // SAFETY: both are borrowed, one of them exclusively, and they have the same length.
        unsafe { copy(stage.as_mut_ptr(), from.as_ptr(), from.len(), plan.past_cache) };
        Ok(())
    })
}

/// Returns `false`, with nothing enqueued, if no lane is free.
pub(super) fn download(
    lanes: &Lanes,
    timeline: &Arc<Timeline>,
    to: &mut [MaybeUninit<u8>],
    from: Span<'_>,
) -> Result<bool> {
    let plan = Plan::download(from.len);
    if from.len <= plan.piece {
        return download_whole(lanes, timeline, to, from);
    }
    if plan.lanes > 1 {
        catch_up(timeline, from, Access::Read)?;
    }
    let pieces = from.chunks(plan.piece).zip(to.chunks_mut(plan.piece));
    download_pieces(lanes, timeline, plan, pieces, |to, stage| {
        // SAFETY: both are borrowed, one of them exclusively, and they have the same length.
        unsafe { copy(to.as_mut_ptr().cast(), stage.as_ptr(), to.len(), plan.past_cache) };
        Ok(())
    })
}

/// The lengths are equal.
pub(super) fn copy_on_host(lanes: &Lanes, to: &mut [MaybeUninit<u8>], from: &[u8]) {
    assert_eq!(to.len(), from.len());
    let plan = Plan::download(from.len());
    let pieces = Mutex::new(to.chunks_mut(plan.piece).zip(from.chunks(plan.piece)));
    let work = || {
        for (to, from) in std::iter::from_fn(|| pieces.lock().next()) {
            // SAFETY: both are borrowed, one of them exclusively, and they have the same length.
            unsafe { copy(to.as_mut_ptr().cast(), from.as_ptr(), from.len(), plan.past_cache) };
        }
    };
    let Some(helpers) = (plan.lanes > 1).then(|| lanes.helpers()).flatten() else { return work() };
    helpers.threads.in_place_scope(|scope| {
        for _ in 1..plan.lanes.min(helpers.threads.current_num_threads() + 1) {
            scope.spawn(|_| work());
        }
        work();
    });
}

fn download_whole(
    lanes: &Lanes,
    timeline: &Arc<Timeline>,
    to: &mut [MaybeUninit<u8>],
    from: Span<'_>,
) -> Result<bool> {
    let Some(lane) = lanes.take(timeline)? else { return Ok(false) };
    // SAFETY: the lane is on loan, and what is pending on it precedes this copy on the stream. The
    // caller keeps the stream open, and after the wait the copy has passed.
    unsafe {
        lane.enqueue(timeline, 0, from, Access::Read)?;
        timeline.synchronize()?;
        copy(to.as_mut_ptr().cast(), lane.bytes(0, to.len()), to.len(), false);
    }
    Ok(true)
}

/// Waits until the stream could start the copy, so that one thread spins meanwhile and not a dozen.
pub(super) fn catch_up(timeline: &Arc<Timeline>, span: Span<'_>, access: Access) -> Result<()> {
    let count = timeline.submit([span.touch(access)].into_iter(), |_, _| Ok(()))?;
    if timeline.is_idle()? { Ok(()) } else { timeline.position(count).wait() }
}

/// Runs `start` and then `work` on up to `wanted` lanes: `start` here, and `work` on a thread each.
fn spread<S: Send>(
    lanes: &Lanes,
    timeline: &Timeline,
    wanted: usize,
    start: impl Fn(&Lane<'_>) -> Result<S>,
    work: impl Fn(&Lane<'_>, S) -> Result<()> + Sync,
) -> Result<bool> {
    let take = || -> Result<Option<(Lane<'_>, S)>> {
        let Some(lane) = lanes.take(timeline)? else { return Ok(None) };
        let pending = lane.pending.lock().clone();
        pending.wait()?;
        let started = start(&lane)?;
        Ok(Some((lane, started)))
    };
    let Some((own, started)) = take()? else { return Ok(false) };
    let Some(helpers) = (wanted > 1).then(|| lanes.helpers()).flatten() else {
        return work(&own, started).map(|()| true);
    };
    let failure = OnceLock::<Error>::new();
    helpers.threads.in_place_scope(|scope| {
        for _ in 1..wanted.min(helpers.threads.current_num_threads() + 1) {
            let Some((lane, started)) = take()? else { break };
            let (work, failure) = (&work, &failure);
            scope.spawn(move |_| {
                if let Err(error) = work(&lane, started) {
                    failure.get_or_init(|| error);
                }
            });
        }
        work(&own, started)
    })?;
    failure.into_inner().map_or(Ok(true), Err)
}
