//! Random work from several threads on several streams equals the same work done in sequence.
//!
//! `GPU_CONFORMANCE_OPERATIONS` sets how much work there is, and `GPU_CONFORMANCE_SEED` which. The
//! seed fixes each thread's choices, but not how the threads interleave.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, RwLock};
use std::time::Duration;

use gpu_core::{Buffer, Device, ErrorKind, Pinned, Result, Stream};

use crate::fixture::{Add, Random, assert_same, words};

cases! {
    __model_cases;
    Isolated random_work_of_four_threads_equals_the_same_work_in_sequence,
}

const THREADS: u64 = 4;
const STREAMS: usize = 4;
const SLOTS: usize = 8;
const LONGEST: usize = 1000;
/// How many downloads a thread leaves unread. Reading one waits, which hides missing order.
const UNREAD: usize = 48;

/// A buffer, and what it holds once all that is queued has run. Its lock is held only while work is
/// queued, and so gives that work its place in the sequence.
type Slot = RwLock<(Buffer<u32>, Vec<u32>)>;

struct World<'a> {
    devices: &'a [&'a Device],
    /// One for each device.
    adds: Vec<Add>,
    /// They belong to the devices in turn.
    streams: Vec<Mutex<Stream>>,
    slots: Vec<Slot>,
    /// The callbacks that are queued and have not run.
    callbacks: Arc<AtomicU64>,
}

struct Worker<'a> {
    world: &'a World<'a>,
    random: Random,
    unread: VecDeque<(Pinned<u32>, Vec<u32>, String)>,
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

fn random_work_of_four_threads_equals_the_same_work_in_sequence(device: &Device) -> Result<()> {
    // With little room, a new buffer gets a block that work is still pending on.
    device.set_memory_limit(Some(2 * SLOTS * size_of::<[u32; LONGEST]>()));
    compare_with_sequence(&[device])
}

pub(crate) fn compare_with_sequence(devices: &[&Device]) -> Result<()> {
    let operations = setting("GPU_CONFORMANCE_OPERATIONS", 3000);
    let seed = setting("GPU_CONFORMANCE_SEED", 1);
    let streams = devices.iter().cycle().take(STREAMS).map(|device| device.stream());
    let streams = streams.collect::<Result<Vec<_>>>()?;
    let slot = |stream: &Stream| Ok(RwLock::new((stream.zeros(LONGEST)?, vec![0; LONGEST])));
    let world = &World {
        devices,
        adds: devices.iter().map(|device| Add::on(device)).collect::<Result<_>>()?,
        slots: streams.iter().cycle().take(SLOTS).map(slot).collect::<Result<_>>()?,
        streams: streams.into_iter().map(Mutex::new).collect(),
        callbacks: Arc::default(),
    };
    let work = |thread: u64| {
        let random = Random(seed.wrapping_mul(THREADS).wrapping_add(thread));
        let mut worker = Worker { world, random, unread: VecDeque::new() };
        for step in 0..operations.div_ceil(THREADS) {
            worker.step(format!("seed {seed}, thread {thread}, step {step}"))?;
        }
        worker.read_down_to(0)
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|n| scope.spawn(move || work(n))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })?;
    for slot in &world.slots {
        let (buffer, model) = &*slot.read().unwrap();
        let found = buffer.device().stream()?.download(buffer)?;
        assert_same(&found, model, format_args!("seed {seed}, at the end"));
    }
    devices.iter().try_for_each(|device| device.synchronize())?;
    assert_eq!(world.callbacks.load(Relaxed), 0, "not every callback has run exactly once");
    Ok(())
}

impl Worker<'_> {
    fn step(&mut self, name: String) -> Result<()> {
        let world = self.world;
        let place = &world.streams[self.random.below(STREAMS)];
        let stream = place.lock().unwrap().clone();
        let slot = &world.slots[self.random.below(SLOTS)];
        match self.random.below(200) {
            0..30 => match self.replace(&stream, slot) {
                // Other threads can take the room that this one has waited for.
                Err(error) if error.kind() == ErrorKind::OutOfMemory => {}
                outcome => outcome?,
            },
            30..59 => self.overwrite(&stream, slot)?,
            // A long run on one stream wins it a lease, which the next stream has to revoke.
            59 => self.use_often(&stream, slot)?,
            60..140 => self.combine(&stream)?,
            140..185 => {
                let (buffer, model) = &*slot.read().unwrap();
                let part = self.part(model.len());
                let pinned =
                    self.near(&stream, buffer).download_pinned(buffer.slice(part.clone())?)?;
                self.unread.push_back((pinned, model[part].to_vec(), name));
            }
            185..196 => {
                // Some hold their stream up, so that the others get ahead of it.
                let pause = Duration::from_micros([0, 0, 300, 2000][self.random.below(4)]);
                let callbacks = Arc::clone(&world.callbacks);
                callbacks.fetch_add(1, Relaxed);
                stream.callback(move || {
                    std::thread::sleep(pause);
                    callbacks.fetch_sub(1, Relaxed);
                })?;
            }
            196 => {
                let (buffer, model) = &*slot.read().unwrap();
                assert_same(&self.near(&stream, buffer).download(buffer)?, model, name);
            }
            197 => *place.lock().unwrap() = stream.device().stream()?,
            198 => stream.synchronize()?,
            _ => {
                let other = world.streams[self.random.below(STREAMS)].lock().unwrap().clone();
                stream.wait(&other.record()?)?;
            }
        }
        self.read_down_to(UNREAD)
    }

    /// Drops a buffer, whatever is pending on it, for a new one.
    fn replace(&mut self, stream: &Stream, slot: &Slot) -> Result<()> {
        let (len, value) = (1 + self.random.below(LONGEST), self.random.word());
        let new = if value.is_multiple_of(2) {
            let data = words(len, value.into());
            (stream.upload(&data)?, data)
        } else {
            let mut buffer = stream.alloc(len)?;
            stream.fill(&mut buffer, value)?;
            (buffer, vec![value; len])
        };
        *slot.write().unwrap() = new;
        Ok(())
    }

    fn overwrite(&mut self, stream: &Stream, slot: &Slot) -> Result<()> {
        let (buffer, model) = &mut *slot.write().unwrap();
        let (part, value) = (self.part(model.len()), self.random.word());
        let stream = self.near(stream, buffer);
        let (to, model) = (buffer.slice_mut(part.clone())?, &mut model[part]);
        if value.is_multiple_of(2) {
            model.copy_from_slice(&words(model.len(), value.into()));
            return stream.upload_into(to, model);
        }
        model.fill(value);
        stream.fill(to, value)
    }

    /// Writes many parts of one buffer, or reads it many times.
    fn use_often(&mut self, stream: &Stream, slot: &Slot) -> Result<()> {
        if self.random.below(2) == 0 {
            let stream = self.near(stream, &slot.read().unwrap().0);
            return (0..100).try_for_each(|_| self.overwrite(&stream, slot));
        }
        let (buffer, model) = &*slot.read().unwrap();
        let stream = self.near(stream, buffer);
        let mut copies = stream.device().alloc_pinned(100)?;
        let picks: Vec<_> = (0..100).map(|_| self.random.below(model.len())).collect();
        for (index, &at) in picks.iter().enumerate() {
            stream.copy(copies.slice_mut(index..=index)?, buffer.slice(at..=at)?)?;
        }
        let expected = picks.iter().map(|&at| model[at]).collect();
        self.unread.push_back((copies, expected, "many reads".into()));
        Ok(())
    }

    /// `stream` if it is of the buffer's device, or else one that is.
    fn near(&mut self, stream: &Stream, buffer: &Buffer<u32>) -> Stream {
        let mut stream = stream.clone();
        while stream.device() != buffer.device() {
            stream = self.world.streams[self.random.below(STREAMS)].lock().unwrap().clone();
        }
        stream
    }

    /// Copies or adds from a part of one buffer to a part of another.
    fn combine(&mut self, stream: &Stream) -> Result<()> {
        let (slots, to) = (&self.world.slots, self.random.below(SLOTS));
        let from = (to + 1 + self.random.below(SLOTS - 1)) % SLOTS;
        // The lower slot is locked first.
        let early = (from < to).then(|| slots[from].read().unwrap());
        let (to, to_model) = &mut *slots[to].write().unwrap();
        let source = early.unwrap_or_else(|| slots[from].read().unwrap());
        let (from, from_model) = &*source;

        let read = self.part(from_model.len().min(to_model.len()));
        let start = self.random.below(to_model.len() - read.len() + 1);
        let is_local = [to.device(), from.device()] == [stream.device(); 2];
        let value = if is_local { self.random.word() % 2 * 77 } else { 0 };
        let written = start..start + read.len();
        let device = self.world.devices.iter().position(|it| *it == stream.device()).unwrap();
        to_model[written.clone()].copy_from_slice(&Add::expected(&from_model[read.clone()], value));
        match value {
            0 => stream.copy(to.slice_mut(written)?, from.slice(read)?),
            _ => self.world.adds[device].run(
                stream,
                to.slice_mut(written)?,
                from.slice(read)?,
                value,
            ),
        }
    }

    /// All of `len` elements, most of them, or a few.
    fn part(&mut self, len: usize) -> Range<usize> {
        let (kind, start) = (self.random.below(4), self.random.below(len));
        match kind {
            0 => 0..len,
            1 => start / 3..len - self.random.below(len - start / 3),
            _ => start..len.min(start + 1 + self.random.below(100)),
        }
    }

    fn read_down_to(&mut self, most: usize) -> Result<()> {
        let due = self.unread.len().saturating_sub(most);
        self.unread.drain(..due).try_for_each(|(pinned, expected, name)| {
            pinned.read().map(|found| assert_same(found, &expected, name))
        })
    }
}
