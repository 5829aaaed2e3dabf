//! An event: a point on a stream, and perhaps the time at which it passed.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use super::{Point, Queue, Task};
use crate::unpoisoned;

pub(crate) struct Event {
    is_timed: bool,
    record: Mutex<Option<Record>>,
}

struct Record {
    point: Point,
    time: Option<Arc<OnceLock<Instant>>>,
}

impl Event {
    pub(crate) fn new(is_timed: bool) -> Self {
        Self { is_timed, record: Mutex::default() }
    }

    pub(crate) fn record(&self, queue: &Arc<Queue>) {
        let time = self.is_timed.then(Arc::default);
        if let Some(time) = &time {
            // SAFETY: the task owns all that it touches.
            unsafe { queue.push(Task::NoteTime(Arc::clone(time))) };
        }
        *unpoisoned(self.record.lock()) = Some(Record { point: queue.end(), time });
    }

    /// What it stands for now, unless that has passed.
    pub(crate) fn pending(&self) -> Option<Point> {
        let record = unpoisoned(self.record.lock());
        record.as_ref().map(|record| &record.point).filter(|point| !point.has_passed()).cloned()
    }

    pub(crate) fn time(&self) -> Option<Instant> {
        unpoisoned(self.record.lock()).as_ref()?.time.as_ref()?.get().copied()
    }
}
