//! Describes steps in Graphviz's language.

use std::collections::HashMap;
use std::ops::Range;

use crate::operation::{Node, Step};
use crate::range_map::RangeMap;

/// Names the value that a run brings for a placeholder.
type SlotNames<'a> = &'a dyn Fn(u64) -> String;

/// A range of a placeholder's value, or with no slot of the device's addresses.
struct Use {
    slot: Option<u64>,
    bytes: Range<u64>,
    is_written: bool,
}

fn uses(step: &Step) -> Vec<Use> {
    let real = step.ranges.iter().map(|it| (None, it.address.0, it.len, it.is_written));
    let given = step.holes().map(|it| (Some(it.slot), it.offset, it.len, it.is_written));
    let own = real.chain(given).map(|(slot, start, len, is_written)| Use {
        slot,
        bytes: start..start + len,
        is_written,
    });
    let body = step.as_repeat().into_iter().flat_map(|repeat| &repeat.body);
    own.chain(body.flat_map(|node| uses(&node.step))).collect()
}

/// A line for each range that both use and one writes.
fn conflicts(first: &[Use], second: &[Use], names: SlotNames<'_>) -> Vec<String> {
    let describe = |a: &Use, b: &Use| {
        let (start, end) = (a.bytes.start.max(b.bytes.start), a.bytes.end.min(b.bytes.end));
        (a.slot == b.slot && start < end && (a.is_written || b.is_written)).then(|| match a.slot {
            Some(slot) => format!("{}, bytes {start}..{end}", names(slot)),
            None => format!("{} bytes at {start:#x}", end - start),
        })
    };
    let lines = first.iter().flat_map(|a| second.iter().filter_map(move |b| describe(a, b)));
    let mut lines: Vec<_> = lines.collect();
    lines.sort();
    lines.dedup();
    lines
}

/// The graph's own edges are solid. A dashed one leads from the last writer of some memory to a
/// later step that uses it, where the solid ones already imply that order.
pub(super) fn describe(nodes: &[Node], names: SlotNames<'_>) -> String {
    format!("digraph {{\nnode [shape=box]\n{}}}\n", statements(nodes, "step", names))
}

fn statements(nodes: &[Node], prefix: &str, names: SlotNames<'_>) -> String {
    let all: Vec<_> = nodes.iter().map(|node| uses(&node.step)).collect();
    let (mut text, mut writers) = (String::new(), HashMap::<_, RangeMap<Option<usize>>>::new());
    for (index, Node { step, after }) in nodes.iter().enumerate() {
        let id = format!("{prefix}_{index}");
        text += &format!("{id} [label={:?}]\n", step.name());
        if let Some(repeat) = step.as_repeat().filter(|it| !it.body.is_empty()) {
            let body = statements(&repeat.body, &id, names);
            text += &format!("subgraph cluster_{id} {{\n{body}}}\n{id} -> {id}_0 [style=dotted]\n");
        }
        let mut earlier = after.to_vec();
        for Use { slot, bytes, .. } in &all[index] {
            earlier.extend(writers.entry(*slot).or_default().overlapping(bytes.clone()).flatten());
        }
        for Use { slot, bytes, .. } in all[index].iter().filter(|it| it.is_written) {
            writers.entry(*slot).or_default().replace(bytes.clone(), Some(index), |_, _| ());
        }
        earlier.sort_unstable();
        earlier.dedup();
        for other in earlier {
            let label = conflicts(&all[other], &all[index], names).join("\n");
            let style = if after.contains(&other) { "" } else { ", style=dashed" };
            text += &format!("{prefix}_{other} -> {id} [label={label:?}{style}]\n");
        }
    }
    text
}
