//! Cuts a copy into pieces, and has each lane take the next piece until none is left. The device
//! moves one piece of a lane while its thread moves another.

use std::collections::VecDeque;
use std::mem::MaybeUninit;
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

/// Gives `false`, with nothing queued, where no lane is to be had.
pub(super) fn upload(
    lanes: &Lanes,
    timeline: &Arc<Timeline>,
    to: Span<'_>,
    from: &[u8],
) -> Result<bool> {
    let plan = Plan::upload(from.len());
    let slots = LANE / plan.piece;
    let pieces = Mutex::new(from.chunks(plan.piece).enumerate());
    let next = || pieces.lock().next();
    let work = |lane: &Lane<'_>, ()| {
        let mut queued = VecDeque::<Position>::new();
        for (turn, (index, piece)) in std::iter::from_fn(next).enumerate() {
            if turn >= slots {
                queued.pop_front().map_or(Ok(()), |position| position.wait())?;
            }
            let offset = turn % slots * plan.piece;
            let bytes = lane.bytes(offset, piece.len());
            // SAFETY: the lane is this thread's, and the slot's last copy has passed.
            let count = unsafe {
                copy(bytes, piece.as_ptr(), piece.len(), plan.past_cache);
                lane.enqueue(
                    timeline,
                    offset,
                    to.part(index * plan.piece, piece.len()),
                    Access::Write,
                )?
            };
            queued.push_back(if from.len() > LANE {
                timeline.record_after(count)
            } else {
                timeline.position(count)
            });
        }
        Ok(())
    };
    if from.len() > LONG {
        catch_up(timeline, to, Access::Write)?;
    }
    spread(lanes, timeline, plan.lanes, |_| Ok(()), work)
}

/// Gives `false`, with nothing queued, where no lane is to be had.
pub(super) fn download<'a>(
    lanes: &Lanes,
    timeline: &Arc<Timeline>,
    to: &'a mut [MaybeUninit<u8>],
    from: Span<'_>,
) -> Result<bool> {
    let plan = Plan::download(from.len);
    if from.len <= plan.piece {
        return download_whole(lanes, timeline, to, from);
    }
    let pieces = Mutex::new(to.chunks_mut(plan.piece).enumerate());
    let request = |lane: &Lane<'_>, offset: usize| {
        let Some((index, piece)) = pieces.lock().next() else { return Ok(None) };
        let part = from.part(index * plan.piece, piece.len());
        // SAFETY: the lane is on loan, and a slot is used again only after it has been read out.
        let count = unsafe { lane.enqueue(timeline, offset, part, Access::Read) }?;
        Ok(Some((piece, offset, timeline.record_after(count))))
    };
    let work = |lane: &Lane<'_>,
                mut current: Option<(&'a mut [MaybeUninit<u8>], usize, Position)>| {
        let mut following = request(lane, plan.piece)?;
        while let Some((piece, offset, position)) = current {
            position.wait()?;
            // SAFETY: the copy into the slot has passed.
            unsafe { read_out(lane, offset, piece, plan.past_cache) };
            (current, following) = (following, request(lane, offset)?);
        }
        Ok(())
    };
    if plan.lanes > 1 {
        catch_up(timeline, from, Access::Read)?;
    }
    // Each lane's first piece is on its way while its thread wakes.
    spread(lanes, timeline, plan.lanes, |lane| request(lane, 0), work)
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
        read_out(&lane, 0, to, false);
    }
    Ok(true)
}

/// # Safety
/// No queued copy writes those bytes of the lane.
unsafe fn read_out(lane: &Lane<'_>, offset: usize, to: &mut [MaybeUninit<u8>], past_cache: bool) {
    let bytes = lane.bytes(offset, to.len());
    // SAFETY: both ranges have that length, and one is borrowed while the other is a stage.
    unsafe { copy(to.as_mut_ptr().cast(), bytes, to.len(), past_cache) }
}

/// Waits until the stream could start the copy, so that one thread spins meanwhile and not a dozen.
fn catch_up(timeline: &Arc<Timeline>, span: Span<'_>, access: Access) -> Result<()> {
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
