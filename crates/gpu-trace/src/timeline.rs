//! A timeline of the host's calls and the devices' work.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use gpu_core::trace::{Ending, Listener, Operation};
use gpu_core::{Device, Result, Stream, Timing};
use serde_json::json;

/// Beyond this many pending timings, the finished ones are read, which releases their events.
const MAX_PENDING: usize = 256;
const CLOCK_SAMPLES: usize = 16;

/// A listener that collects a timeline for Perfetto, with a row for each calling thread and a row
/// of device times for each stream. Each device also has counters of its live and reserved bytes,
/// as they were after each call on one of its streams.
///
/// A bar starts when its stream reaches the work, so it includes any wait for another stream. Each
/// enqueued operation costs two events, and memory until the timeline is dropped.
///
/// ```
/// let timeline = std::sync::Arc::new(gpu_trace::Timeline::new());
/// let registration = gpu_core::trace::listen(timeline.clone());
/// gpu_host::new_device()?.stream()?.upload(&[1, 2, 3])?;
/// drop(registration);
/// // Save this in a file, and open it at ui.perfetto.dev.
/// assert!(timeline.to_json().contains("traceEvents"));
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Timeline(Arc<Mutex<State>>);

#[derive(Debug)]
struct State {
    origin: Instant,
    /// Relates each device's clock to the host's: an empty timing on the device, and its time on
    /// the host since `origin`.
    clocks: Vec<(Device, Timing, Duration)>,
    pending: VecDeque<(Bar, usize, Timing)>,
    bars: Vec<Bar>,
    /// By the device's name: each time that its live or reserved bytes were seen to have changed.
    memory: BTreeMap<String, Vec<(Duration, [usize; 2])>>,
}

#[derive(Clone, Debug)]
struct Bar {
    /// The names of the group (a process, to Perfetto) and of the row (a thread).
    row: (String, String),
    name: String,
    detail: String,
    start: Duration,
    len: Duration,
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Timeline {
    /// An empty timeline, which starts now.
    pub fn new() -> Self {
        let (clocks, pending, bars, memory) = Default::default();
        Self(Arc::new(Mutex::new(State { origin: Instant::now(), clocks, pending, bars, memory })))
    }

    /// Waits for the work seen so far, and returns a trace that <https://ui.perfetto.dev> opens.
    /// Work that was cut off by a fault shows only as the host's call.
    pub fn to_json(&self) -> String {
        let pending = std::mem::take(&mut lock(&self.0).pending);
        pending.iter().for_each(|(.., timing)| _ = timing.elapsed());
        let mut state = lock(&self.0);
        pending.into_iter().for_each(|entry| state.add_bar(entry));

        let (mut groups, mut rows, mut events) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        let micros = |time: Duration| time.as_nanos() as f64 / 1e3;
        for Bar { row, name, detail, start, len } in &state.bars {
            let next = (groups.len() + 1, rows.len() + 1);
            let pid = *groups.entry(&row.0).or_insert(next.0);
            let tid = *rows.entry(row).or_insert(next.1);
            let (ts, dur, args) = (micros(*start), micros(*len), json!({ "work": detail }));
            events.push(json!({ "ph": "X", "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur, "args": args }));
        }
        for (device, samples) in &state.memory {
            let next = groups.len() + 1;
            let pid = *groups.entry(device).or_insert(next);
            events.extend(samples.iter().map(|(time, [live, reserved])| {
                let args = json!({ "live": live, "reserved": reserved });
                json!({ "ph": "C", "name": "bytes", "pid": pid, "ts": micros(*time), "args": args })
            }));
        }
        for (group, pid) in &groups {
            events.push(
                json!({ "ph": "M", "name": "process_name", "pid": pid, "args": { "name": group } }),
            );
        }
        for ((group, row), tid) in rows {
            events.push(json!({ "ph": "M", "name": "thread_name", "pid": groups[group], "tid": tid, "args": { "name": row } }));
        }
        json!({ "traceEvents": events }).to_string()
    }
}

impl Default for Timeline {
    fn default() -> Self {
        Self::new()
    }
}

impl State {
    fn clock(&mut self, stream: &Stream) -> Result<usize> {
        let device = stream.device();
        if let Some(index) = self.clocks.iter().position(|(known, ..)| known == device) {
            return Ok(index);
        }
        // The host notices each event some time after it happened. The sample with the least delay
        // is the one that gives the smallest offset.
        let own = device.stream()?;
        let (first, mut offset) = (own.timer()?.stop()?, Duration::MAX);
        for _ in 0..CLOCK_SAMPLES {
            let timing = own.timer()?.stop()?;
            let (len, seen) = (timing.elapsed()?, self.origin.elapsed());
            offset = offset.min(seen.saturating_sub(timing.since(&first)? + len));
        }
        self.clocks.push((device.clone(), first, offset));
        Ok(self.clocks.len() - 1)
    }

    /// Adds the bar of a timing that has finished. If its device has failed, there is no bar.
    fn add_bar(&mut self, (bar, clock, timing): (Bar, usize, Timing)) {
        let (_, first, offset) = &self.clocks[clock];
        if let (Ok(start), Ok(len)) = (timing.since(first), timing.elapsed()) {
            self.bars.push(Bar { start: *offset + start, len, ..bar });
        }
    }

    fn note_memory(&mut self, device: &Device) {
        let (stats, now) = (device.memory_stats(), self.origin.elapsed());
        let samples = self.memory.entry(device.to_string()).or_default();
        let bytes = [stats.in_use, stats.reserved];
        if samples.last().is_none_or(|(_, last)| *last != bytes) {
            samples.push((now, bytes));
        }
    }

    fn add_pending(&mut self, entry: (Bar, usize, Timing)) {
        self.pending.push_back(entry);
        let has_ended = |(.., timing): &(Bar, usize, Timing)| timing.is_passed().unwrap_or(true);
        while self.pending.len() > MAX_PENDING && self.pending.front().is_some_and(has_ended) {
            self.pending.pop_front().into_iter().for_each(|entry| self.add_bar(entry));
        }
    }
}

impl Listener for Timeline {
    fn begin(&self, operation: &Operation<'_>) -> Option<Ending> {
        let timed = operation.stream.filter(|_| operation.work.is_queued()).and_then(|stream| {
            let row = (operation.device.to_string(), format!("stream {}", stream.id()));
            let clock = lock(&self.0).clock(stream).ok()?;
            Some((row, clock, stream.timer().ok()?))
        });
        let thread = std::thread::current();
        let thread = thread.name().map_or_else(|| format!("{:?}", thread.id()), str::to_owned);
        let (name, detail) = (operation.work.name().to_owned(), operation.work.to_string());
        let (state, began) = (Arc::clone(&self.0), Instant::now());
        let device = operation.stream.map(|stream| stream.device().clone());
        Some(Box::new(move || {
            let len = began.elapsed();
            let timed =
                timed.and_then(|(row, clock, timer)| Some((row, clock, timer.stop().ok()?)));
            let mut state = lock(&state);
            let bar = Bar {
                row: ("calls".into(), thread),
                name,
                detail,
                start: began - state.origin,
                len,
            };
            if let Some((row, clock, timing)) = timed {
                state.add_pending((Bar { row, ..bar.clone() }, clock, timing));
            }
            state.bars.push(bar);
            device.iter().for_each(|device| state.note_memory(device));
        }))
    }
}
