//! What the CPU looks like as a device.

use std::fs;
use std::num::NonZero;
use std::thread;

use gpu_core::{Attribute, DeviceInfo, Error, Result};
use sysinfo::{MemoryRefreshKind, System};

use crate::run::{MAX_SHARED_MEMORY, THREADS_PER_PROCESSOR};
use crate::{HostOptions, NAME};

pub(crate) fn describe(ordinal: usize, options: &HostOptions) -> DeviceInfo {
    let name = field("/proc/cpuinfo", "model name");
    let name = name.unwrap_or_else(|| format!("{} CPU", std::env::consts::ARCH));
    let mut info = DeviceInfo::new(NAME, ordinal, name);
    let threads = match options.threads {
        0 => thread::available_parallelism().map_or(1, NonZero::get),
        threads => threads,
    };
    info.processors = threads.min(rayon_core::max_num_threads()) as u32;
    info.total_memory = options.memory_limit.unwrap_or_else(machine_memory);
    info.max_shared_memory = MAX_SHARED_MEMORY;
    info.cooperative_launch = true;
    info.direct_host_copies = options.direct_host_copies;
    info.is_checking = options.check;
    info
}

pub(crate) fn attribute(attribute: Attribute) -> Result<u64> {
    let value = match attribute {
        Attribute::ClockKhz => number("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq")
            .or_else(|| Some(leading_number(&field("/proc/cpuinfo", "cpu MHz")?)? * 1000)),
        Attribute::L2CacheBytes => {
            number("/sys/devices/system/cpu/cpu0/cache/index2/size").map(|kib| kib << 10)
        }
        Attribute::SharedMemoryPerProcessor => Some(MAX_SHARED_MEMORY.into()),
        Attribute::ThreadsPerProcessor => Some(THREADS_PER_PROCESSOR.into()),
        Attribute::Integrated | Attribute::ConcurrentKernels => Some(1),
        _ => None,
    };
    value.ok_or_else(|| Error::unsupported(format_args!("the attribute {attribute:?}")))
}

/// The machine's memory, or the container's limit if that is lower. On a system that reports
/// neither, it is the size of the address space.
pub(crate) fn machine_memory() -> u64 {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    match system.total_memory() {
        0 => 1 << 47,
        machine => system.cgroup_limits().map_or(machine, |container| container.total_memory),
    }
}

fn field(path: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().to_owned())
}

fn number(path: &str) -> Option<u64> {
    leading_number(&fs::read_to_string(path).ok()?)
}

fn leading_number(text: &str) -> Option<u64> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
