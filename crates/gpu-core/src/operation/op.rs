//! The kinds of operation, and the backend's call for each.
//!
//! To add one, add a variant here and its arm in each `match` of this file.

use std::borrow::Cow;
use std::ffi::c_void;
use std::sync::Arc;

use super::call::{self, Call};
use super::{CapturedGraph, Repeat};
use crate::contract::{RawDevice, RawGraphs, RawWork};
use crate::driver::Driver;
use crate::launch::check::Shape;
use crate::launch::with_pointers;
use crate::value::{NamedRange, Pattern, Place, RawLaunch, RawStream};
use crate::{DevicePtr, Error, Kernel, LaunchOptions, Param, Result, Rows};

/// What an operation does with its arguments. A copy has two addresses, the destination first, and
/// a fill has one.
#[derive(Clone)]
pub(crate) enum Op<'a> {
    Launch {
        kernel: Cow<'a, Kernel>,
        shape: Shape,
        options: Cow<'a, LaunchOptions>,
    },
    /// `on_host` tells which addresses are the host's. A single row is a plain copy.
    Copy {
        rows: Rows,
        on_host: [bool; 2],
    },
    Fill {
        pattern: Pattern,
        count: usize,
    },
    /// Another library's work, as the driver has captured it.
    Foreign(Arc<CapturedGraph>),
    Call(Arc<dyn Call>),
    Repeat(Arc<Repeat>),
}

/// The values of an operation's arguments.
#[derive(Clone, Copy)]
pub(crate) struct Values<'a> {
    pub(crate) params: &'a [Param],
    /// The value of each parameter, starting at a whole word.
    pub(crate) words: &'a [u64],
    pub(crate) named: &'a [NamedRange],
    /// The values of a run's placeholders, for the steps within a loop.
    pub(crate) slots: &'a [u64],
    /// For a raw launch, a pointer to each value in place of the above.
    pub(crate) pointers: Option<&'a [*const c_void]>,
}

impl Op<'_> {
    /// A copy of `len` bytes.
    pub(crate) fn copy(len: usize, on_host: [bool; 2]) -> Self {
        Self::Copy { rows: Rows { count: 1, width: len, to_pitch: len, from_pitch: len }, on_host }
    }

    pub(super) fn to_owned(&self) -> Op<'static> {
        match *self {
            Self::Launch { ref kernel, shape, ref options } => Op::Launch {
                kernel: Cow::Owned(Kernel::clone(kernel)),
                shape,
                options: Cow::Owned(LaunchOptions::clone(options)),
            },
            Self::Copy { rows, on_host } => Op::Copy { rows, on_host },
            Self::Fill { pattern, count } => Op::Fill { pattern, count },
            Self::Foreign(ref graph) => Op::Foreign(Arc::clone(graph)),
            Self::Call(ref call) => Op::Call(Arc::clone(call)),
            Self::Repeat(ref repeat) => Op::Repeat(Arc::clone(repeat)),
        }
    }

    pub(super) fn name(&self) -> &str {
        match self {
            Self::Launch { kernel, .. } => kernel.name(),
            Self::Copy { .. } => "copy",
            Self::Fill { .. } => "fill",
            Self::Foreign(_) => "foreign",
            Self::Call(call) => call.name(),
            Self::Repeat(repeat) if repeat.most == 1 => "if",
            Self::Repeat(_) => "while",
        }
    }

    /// A text that tells it from other operations, and is the same in every process.
    pub(super) fn fingerprint(&self) -> String {
        match self {
            Self::Launch { kernel, shape, options } => {
                let settings: Vec<_> = options.extensions().collect();
                format!("{:?} {shape:?} {} {settings:?}", kernel.digest(), options.is_cooperative())
            }
            Self::Copy { rows: Rows { count: 1, width, .. }, .. } => format!("copy {width}"),
            Self::Copy { rows, .. } => format!("copy {rows:?}"),
            Self::Fill { pattern, count } => format!("fill {:?} {count}", pattern.parts()),
            Self::Foreign(_) => "foreign".into(),
            Self::Call(call) => format!("{call:?}"),
            Self::Repeat(repeat) => {
                let body: Vec<_> = repeat.body.iter().map(|node| node.step.digest()).collect();
                format!("repeat {} {} {body:?}", repeat.most, repeat.is_negated)
            }
        }
    }

    /// Whether it can be a node of a graph of the backend's.
    pub(super) fn can_be_node(&self, graphs: &dyn RawGraphs) -> bool {
        match self {
            Self::Launch { .. } | Self::Fill { .. } => true,
            Self::Copy { rows: Rows { count: 1, .. }, on_host: [false, false] } => true,
            Self::Copy { rows, on_host } => graphs.has_copy_node(*rows, *on_host),
            Self::Foreign(captured) => captured.is_embeddable(),
            Self::Call(call) => call.is_capturable(),
            Self::Repeat(repeat) => {
                graphs.has_loops() && repeat.body.iter().all(|node| node.step.can_be_node(graphs))
            }
        }
    }

    /// Lends it as a node of the backend's graph.
    #[inline]
    pub(super) fn with_node<R>(
        &self,
        values: Values<'_>,
        call: impl FnOnce(&RawWork<'_>) -> Result<R>,
    ) -> Result<R> {
        let address = |index: usize| DevicePtr(values.words[index]);
        match *self {
            Self::Launch { ref kernel, shape, ref options } => {
                values.with_launch(kernel, shape, options, |launch| call(&RawWork::Launch(launch)))
            }
            Self::Copy { rows: Rows { count: 1, width: len, .. }, on_host: [false, false] } => {
                call(&RawWork::Copy { to: address(0), from: address(1), len })
            }
            Self::Fill { pattern, count } => {
                call(&RawWork::Fill { to: address(0), pattern, count })
            }
            Self::Foreign(ref captured) => call(&RawWork::Graph(captured.graph)),
            Self::Copy { rows, on_host } => {
                let [to, from] = [0, 1].map(|end| place(values.words[end], on_host[end]));
                call(&RawWork::CopyRows { to, from, rows })
            }
            Self::Call(_) | Self::Repeat(_) => {
                Err(Error::unsupported(format!("`{}` as a node of a graph", self.name())))
            }
        }
    }

    /// Enqueues it.
    ///
    /// # Safety
    /// As for the backend's method that enqueues such work, on a stream of this driver.
    #[inline(always)]
    pub(crate) unsafe fn submit(
        &self,
        driver: &Driver,
        on: RawStream,
        values: Values<'_>,
    ) -> Result<()> {
        let raw = driver.raw();
        // SAFETY: each arm passes on what the caller has vouched for.
        unsafe {
            match *self {
                Self::Launch { ref kernel, shape, ref options } => {
                    values.with_launch(kernel, shape, options, |launch| raw.launch(on, &launch))
                }
                Self::Copy { rows, on_host } => {
                    let [to, from] = [0, 1].map(|end| place(values.words[end], on_host[end]));
                    copy(raw, on, to, from, rows)
                }
                Self::Fill { pattern, count } => {
                    raw.fill(on, DevicePtr(values.words[0]), pattern, count)
                }
                Self::Foreign(ref captured) => captured.launch(raw, on),
                Self::Repeat(ref repeat) => {
                    repeat.run(raw, on, DevicePtr(values.words[0]), values.slots)
                }
                Self::Call(ref call) => call::make(&**call, driver, on, values.words),
            }
        }
    }
}

impl Values<'_> {
    #[inline(always)]
    fn with_launch<R>(
        self,
        kernel: &Kernel,
        (grid, block, shared_memory): Shape,
        options: &LaunchOptions,
        call: impl FnOnce(RawLaunch<'_>) -> R,
    ) -> R {
        let (waits_at_start, kernel, named) =
            (kernel.info().waits_at_start, kernel.raw(), self.named);
        with_pointers(self.params, self.words, |own| {
            let args = self.pointers.unwrap_or(own);
            call(RawLaunch {
                kernel,
                grid,
                block,
                shared_memory,
                args,
                named,
                options,
                waits_at_start,
            })
        })
    }
}

#[inline]
fn place(address: u64, is_on_host: bool) -> Place {
    match is_on_host {
        true => Place::Host(std::ptr::with_exposed_provenance_mut(address as usize)),
        false => Place::Device(DevicePtr(address)),
    }
}

/// # Safety
/// As for [`RawDevice::copy_rows`].
#[inline]
unsafe fn copy(
    raw: &dyn RawDevice,
    on: RawStream,
    to: Place,
    from: Place,
    rows: Rows,
) -> Result<()> {
    // SAFETY: the caller vouches for every row.
    unsafe {
        if rows.count > 1 && raw.copy_rows(on, to, from, rows)? {
            return Ok(());
        }
        (0..rows.count).try_for_each(|row| {
            raw.copy(
                on,
                to.offset(row * rows.to_pitch),
                from.offset(row * rows.from_pitch),
                rows.width,
            )
        })
    }
}
