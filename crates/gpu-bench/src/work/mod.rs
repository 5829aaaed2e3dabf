//! The work that is measured, in groups.

mod alloc;
mod c_abi;
mod collectives;
mod compile;
mod copy;
mod exec;
mod files;
mod fragments;
mod graphs;
mod host;
mod launch;
mod lookup;
mod math;
mod pipeline;
mod pocl;
mod streams;
mod threads;

use anyhow::Result;
pub use compile::serve_as_child;
pub use files::print_load_time;
pub use fragments::print_traces;
use gpu_core::Backend;
use gpu_cuda::CudaBackend;
pub use math::serve_math;

use crate::Judge;
use crate::peers::Gpu;

/// Every group, in the order of the report.
pub const GROUPS: &[Group] = &[
    Group { name: "launch", work: Work::Gpu(launch::measure) },
    Group { name: "alloc", work: Work::Gpu(alloc::measure) },
    Group { name: "threads", work: Work::Gpu(threads::measure) },
    Group { name: "streams", work: Work::Gpu(streams::measure) },
    Group { name: "fragments", work: Work::Gpu(fragments::measure) },
    Group { name: "copy", work: Work::Gpu(copy::measure) },
    Group { name: "files", work: Work::Gpu(files::measure) },
    Group { name: "pipeline", work: Work::Gpu(pipeline::measure) },
    Group { name: "lookup", work: Work::Gpu(lookup::measure) },
    Group { name: "compile", work: Work::Gpu(compile::measure) },
    Group { name: "c-abi", work: Work::Gpu(c_abi::measure) },
    Group { name: "exec", work: Work::Gpu(exec::measure) },
    Group { name: "graphs", work: Work::Gpu(graphs::measure) },
    Group { name: "math", work: Work::Gpu(math::measure) },
    Group { name: "collectives", work: Work::WhenNamed(collectives::measure) },
    Group { name: "host", work: Work::Anywhere(host::measure) },
    Group { name: "pocl", work: Work::WhenNamed(pocl::measure) },
];

/// Measurements that belong together.
#[derive(Debug)]
pub struct Group {
    /// What selects it on the command line.
    pub name: &'static str,
    work: Work,
}

#[derive(Debug)]
enum Work {
    Gpu(fn(&Gpu, &mut dyn Judge) -> Result<()>),
    /// It needs a launcher or a peer that most machines lack, so it runs only when it is named.
    WhenNamed(fn(&mut dyn Judge) -> Result<()>),
    Anywhere(fn(&mut dyn Judge) -> Result<()>),
}

impl Group {
    /// Whether this machine has what the group needs. If it lacks a GPU, it says so on standard error.
    pub fn can_run(&self) -> bool {
        let lack = match self.work {
            Work::Gpu(_) => CudaBackend::new().device_count().err(),
            Work::WhenNamed(_) => return false,
            Work::Anywhere(_) => None,
        };
        let report = |error: &gpu_core::Error| {
            let cause = error.message().lines().next().unwrap_or_default();
            eprintln!("not measuring `{}`: {cause}", self.name);
        };
        lack.inspect(report).is_none()
    }

    /// Hands each of its measurements to the judge.
    pub fn run(&self, judge: &mut dyn Judge) -> Result<()> {
        match self.work {
            Work::Gpu(measure) => measure(&Gpu::open()?, judge),
            Work::WhenNamed(measure) | Work::Anywhere(measure) => measure(judge),
        }
    }
}

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// A seeded generator, so that every run does the same work.
struct Random(u64);

impl Random {
    /// A number below `bound`, from the SplitMix64 sequence.
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (((mixed >> 32) * bound as u64) >> 32) as usize
    }
}

fn size(bytes: usize) -> String {
    let units = [(1 << 30, "GiB"), (MIB, "MiB"), (KIB, "KiB")];
    let (unit, name) = units.into_iter().find(|&(unit, _)| bytes >= unit).unwrap_or((1, "bytes"));
    format!("{} {name}", bytes / unit)
}
