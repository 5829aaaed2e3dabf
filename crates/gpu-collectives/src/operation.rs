//! A collective as the engines see it.

use std::ops::Range;

use gpu_core::Result;
use gpu_exec::ElementType;

use crate::invalid;

/// How the ranks' elements are combined. Integers wrap, and floats are added in the engine's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names tell all")]
pub enum Reduction {
    Sum,
    Product,
    Max,
    Min,
}

/// Each number is a rank: the root, or the peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    AllReduce(ElementType, Reduction),
    Reduce(ElementType, Reduction, usize),
    ReduceScatter(ElementType, Reduction),
    AllGather,
    Broadcast(usize),
    Send(usize),
    Receive(usize),
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::AllReduce(..) => "all_reduce",
            Self::Reduce(..) => "reduce",
            Self::ReduceScatter(..) => "reduce_scatter",
            Self::AllGather => "all_gather",
            Self::Broadcast(_) => "broadcast",
            Self::Send(_) => "send",
            Self::Receive(_) => "receive",
        }
    }

    pub(crate) fn reduction(self) -> Option<(ElementType, Reduction)> {
        match self {
            Self::AllReduce(of, by) | Self::Reduce(of, by, _) | Self::ReduceScatter(of, by) => {
                Some((of, by))
            }
            _ => None,
        }
    }

    /// What it counts in. Data that is only moved is bytes.
    pub(crate) fn element(self) -> ElementType {
        self.reduction().map_or(ElementType::U8, |(element, _)| element)
    }

    pub(crate) fn rank(self) -> Option<usize> {
        match self {
            Self::Reduce(_, _, rank) | Self::Broadcast(rank) => Some(rank),
            Self::Send(rank) | Self::Receive(rank) => Some(rank),
            _ => None,
        }
    }
}

/// Either range is empty where this rank has no such side. In place, both are the same.
#[derive(Clone, Debug)]
pub(crate) struct Operation {
    pub(crate) kind: Kind,
    pub(crate) to: Range<u64>,
    pub(crate) from: Range<u64>,
}

pub(crate) fn len(range: &Range<u64>) -> usize {
    (range.end - range.start) as usize
}

impl Operation {
    /// The elements of one rank's share.
    pub(crate) fn count(&self) -> usize {
        let sides = [len(&self.to), len(&self.from)].into_iter().filter(|&len| len > 0);
        sides.min().unwrap_or(0) / self.kind.element().size()
    }

    fn is_in_place(&self) -> bool {
        self.to == self.from
    }
}

/// The operations of a group run side by side, so none may write what another uses.
pub(crate) fn check_apart(group: &[Operation]) -> Result<()> {
    let meet = |a: &Range<u64>, b: &Range<u64>| a.start.max(b.start) < a.end.min(b.end);
    for (index, one) in group.iter().enumerate() {
        let clashes = |other: &&Operation| {
            meet(&one.to, &other.to) || meet(&one.to, &other.from) || meet(&one.from, &other.to)
        };
        let itself = (!one.is_in_place() && meet(&one.to, &one.from)).then_some(one);
        if let Some(other) = itself.or_else(|| group[..index].iter().find(clashes)) {
            let (one, other) = (one.kind.name(), other.kind.name());
            return Err(invalid(format!("the buffers of `{other}` and `{one}` overlap")));
        }
    }
    Ok(())
}
