//! Words a fault.

use super::MARGIN;
use super::abi::{Event, Fault, Region, problem, uses};
use super::watch::{Owner, Watcher};

pub(super) fn describe(watcher: &Watcher<'_>, fault: &Fault) -> String {
    let (what, detail) = describe_operation(fault).unwrap_or_else(|| {
        let (what, position) = describe_access(watcher, fault);
        (what, format!("at {position}"))
    });
    let place = watcher.module.lines.place(fault.event.place);
    let (callers, block, thread) = (place.callers(), fault.block, fault.event.thread);
    format!("{place}: {what}{callers}\n  in block {block:?}, thread {thread:?}\n  {detail}")
}

/// What went wrong and how to mend it, if it was a warp operation or arithmetic.
fn describe_operation(&Fault { problem, address, len, .. }: &Fault) -> Option<(String, String)> {
    let (what, help) = match problem {
        problem::OUTSIDE_MASK => (
            format!("lane {address} calls a warp operation whose mask {len:#010x} leaves it out"),
            "a mask names every lane that makes the call",
        ),
        problem::ABSENT_LANE => (
            format!(
                "a shuffle with the mask {len:#010x} reads lane {address}, which takes no part"
            ),
            "on a GPU the value is undefined",
        ),
        problem::SHIFT => (
            format!("shift of a {len}-bit integer by {}", address as i64),
            "C++ leaves this undefined. A GPU shifts every bit out, and the CPU may not",
        ),
        problem::OVERFLOW => (
            "signed integer overflow".into(),
            "C++ leaves this undefined. A GPU usually wraps, and an unsigned type always does",
        ),
        problem::CONVERSION => (
            "conversion of a floating-point value that its integer type cannot hold".into(),
            "C++ leaves this undefined. A GPU saturates, as `__float2int_rz` does everywhere",
        ),
        _ => return None,
    };
    Some((what, format!("help: {help}")))
}

/// What went wrong with an access or a barrier, and where in memory or in the source.
fn describe_access(watcher: &Watcher<'_>, fault: &Fault) -> (String, String) {
    let Fault { address, len, ref event, ref earlier, .. } = *fault;
    let other = watcher.module.lines.place(earlier.place);
    let (access, thread) = (access(event), earlier.thread);
    let meant = unwrapped(watcher, address).unwrap_or(address);
    let nearest = nearest(watcher, meant);
    let mut position = nearest.map_or(format!("address {address:#x}"), |it| position(it, meant));
    if meant != address {
        position += "\n  through an unsigned index that has wrapped around";
    }
    let sized = format!("{access} of {}", bytes(len));
    match fault.problem {
        problem::STRAY => match nearest {
            Some((region, Owner::Constants)) if region.holds(address, len) => {
                (format!("{sized} to a constant"), position)
            }
            Some((region, _)) if region.holds(address, len) => (
                format!("{sized} to memory that was passed as `&`"),
                format!(
                    "{position}\n  help: pass it as `&mut`, or on the command line as `inout:`"
                ),
            ),
            _ => (format!("out-of-bounds {sized}"), position),
        },
        problem::MISALIGNED => {
            (format!("misaligned {access}: the address must be a multiple of {len}"), position)
        }
        problem::UNWRITTEN => (format!("{sized} that nothing has written"), position),
        problem::RACE => (
            format!("race on shared memory: {sized}"),
            format!(
                "{position}\n  with no barrier since the {} at {other} by thread {thread:?}",
                self::access(earlier)
            ),
        ),
        problem::DIVERGENCE => (
            "threads of a block wait at different barriers".into(),
            format!("{other}, thread {thread:?} waits{}", other.callers()),
        ),
        other => (format!("a fault of the unknown kind {other}"), position),
    }
}

fn access(event: &Event) -> &'static str {
    match event.uses {
        bits if bits & uses::ATOMIC != 0 => "atomic access",
        bits if bits & uses::WRITE != 0 => "write",
        bits if bits & uses::READ != 0 => "read",
        _ => "access",
    }
}

fn bytes(count: u64) -> String {
    format!("{count} byte{}", if count == 1 { "" } else { "s" })
}

fn distance(region: &Region, address: u64) -> u64 {
    match address.checked_sub(region.end()) {
        Some(beyond) => beyond.saturating_add(1),
        None => region.start.saturating_sub(address),
    }
}

/// The region that the access was most likely meant for. Far from all, that is an argument.
fn nearest<'a>(watcher: &'a Watcher<'_>, address: u64) -> Option<(&'a Region, Owner<'a>)> {
    let all = watcher.regions.iter().zip(watcher.owners.iter().copied());
    let likely = all.filter(|(region, owner)| match owner {
        Owner::Internal => false,
        Owner::Argument(_) | Owner::Named => true,
        _ => distance(region, address) <= MARGIN as u64,
    });
    likely.min_by_key(|(region, _)| distance(region, address))
}

/// Where an index such as `threadIdx.x - 1` would lead if it were signed, if that explains the access.
fn unwrapped(watcher: &Watcher<'_>, address: u64) -> Option<u64> {
    let is_near = |address| {
        nearest(watcher, address).is_some_and(|(it, _)| distance(it, address) <= MARGIN as u64)
    };
    let mut signed = (1..=64u64).filter_map(|element_size| address.checked_sub(element_size << 32));
    if is_near(address) { None } else { signed.find(|&address| is_near(address)) }
}

fn position((region, owner): (&Region, Owner<'_>), address: u64) -> String {
    let name = match owner {
        Owner::Argument(index) => format!("argument {}", index + 1),
        Owner::Named => "memory that is named beside the arguments".into(),
        Owner::Shared(variable) => format!("the shared variable `{}`", variable.name()),
        Owner::DynamicShared => "dynamic shared memory".into(),
        Owner::Variable(variable) => format!("the variable `{}`", variable.name()),
        Owner::Constants | Owner::Internal => "the module's constants".into(),
    };
    let (offset, size) = (address.wrapping_sub(region.start) as i64, bytes(region.len));
    match distance(region, address) <= MARGIN as u64 {
        true => format!("byte {offset} of {name}, which has {size}"),
        false if address < MARGIN as u64 => format!("byte {address} from a null pointer"),
        false => format!("address {address:#x}, in no buffer: the nearest is {name}, of {size}"),
    }
}
