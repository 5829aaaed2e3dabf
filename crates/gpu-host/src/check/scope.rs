//! What a launch says about the memory that its kernel may touch.

use std::sync::Arc;

use gpu_core::backend::{NamedRange, RawLaunch};
use gpu_core::{Param, ParamKind};

use super::Ledger;

pub(crate) struct Scope {
    pub(super) ledger: Arc<Ledger>,
    /// Each with the index of the argument that points to it.
    pub(super) named: Vec<(NamedRange, Option<usize>)>,
    /// The arguments that point to memory which is not named, each with its index.
    pub(super) raw: Vec<(u64, usize)>,
    pub(super) dynamic_shared: u32,
}

impl Scope {
    /// # Safety
    /// Each argument has as many bytes as its parameter, and those of a pointer are initialised.
    pub(crate) unsafe fn new(ledger: &Arc<Ledger>, params: &[Param], raw: &RawLaunch<'_>) -> Self {
        let pointers = (params.iter().zip(raw.args).enumerate())
            .filter(|(_, (param, _))| param.kind == ParamKind::Pointer && param.size == 8)
            // SAFETY: the argument of a pointer parameter has eight bytes.
            .map(|(index, (_, arg))| (unsafe { arg.cast::<u64>().read_unaligned() }, index));
        let mut pointers: Vec<_> = pointers.collect();
        let with_argument = |&range: &NamedRange| {
            let found = pointers.iter().position(|&(address, _)| address == range.address.0);
            (range, found.map(|at| pointers.remove(at).1))
        };
        let named = raw.named.iter().map(with_argument).collect();
        pointers.retain(|&(address, _)| address != 0);
        Self { ledger: Arc::clone(ledger), named, raw: pointers, dynamic_shared: raw.shared_memory }
    }
}
