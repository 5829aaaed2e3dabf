//! What the checks need to know of a module that was compiled with them.

use std::mem::transmute;
use std::sync::Arc;

use object::{Object as _, ObjectSection, ObjectSymbol, SymbolKind};

use super::binary::{Binary, Refusal};
use super::lines::Lines;
use super::module::source_name;
use crate::check::Begin;

/// The function that only a checked image exports.
pub(super) const BEGIN: &str = "streamexec_begin_checks";
/// The thread-local by which that function finds the others.
const ANCHOR: &str = "threadIdx";
/// The other thread-locals that belong to the headers and the compiler start so.
const INTERNAL: [&str; 3] = ["_ZN4__se", "_ZGV", "__tls_guard"];
const INDICES: [&str; 4] = [ANCHOR, "blockIdx", "blockDim", "gridDim"];

/// Its addresses hold only while its module is loaded.
pub(crate) struct Checked {
    pub(crate) begin: Begin,
    /// Where that one is among the thread-locals.
    pub(crate) anchor: u64,
    /// The `__shared__` variables. Their starts count from that of the thread-locals.
    pub(crate) shared: Vec<Object>,
    /// The other thread-locals, likewise.
    pub(crate) locals: Vec<Object>,
    pub(crate) variables: Vec<Object>,
    /// The sections that hold constants and strings.
    pub(crate) constants: Vec<Object>,
    pub(crate) lines: Arc<Lines>,
}

pub(crate) struct Object {
    symbol: String,
    pub(crate) start: u64,
    pub(crate) len: u64,
}

impl Checked {
    /// # Safety
    /// The image is the whole output of a checked compilation, and is loaded at `base`.
    pub(super) unsafe fn read(
        image: &[u8],
        base: *const u8,
        lines: Arc<Lines>,
    ) -> Result<Self, Refusal> {
        let elf = Binary::parse(image)?;
        let anchor = elf.file.symbols().find(|symbol| symbol.name() == Ok(ANCHOR));
        let (Some(begin), Some(anchor)) = (elf.address_of(BEGIN), anchor) else {
            return Err("it is damaged: a part of its checks is missing".into());
        };
        // SAFETY: the hooks define the function with this type.
        let begin = unsafe { transmute::<*const u8, Begin>(base.wrapping_add(begin as usize)) };
        let base = base.addr() as u64;
        let [mut shared, mut locals, mut variables, mut constants] = [const { Vec::new() }; 4];
        for symbol in elf.file.symbols().filter(|symbol| symbol.size() > 0) {
            let section = symbol.section_index().and_then(|it| elf.file.section_by_index(it).ok());
            let (Ok(name), Some(section)) = (symbol.name(), section) else { continue };
            let is_internal =
                INDICES.contains(&name) || INTERNAL.iter().any(|start| name.starts_with(start));
            let (list, origin) = match (symbol.kind(), section.name()) {
                (SymbolKind::Tls, Ok(".tbss")) if !is_internal => (&mut shared, 0),
                (SymbolKind::Tls, _) => (&mut locals, 0),
                (SymbolKind::Data, Ok(".data" | ".bss")) => (&mut variables, base),
                _ => continue,
            };
            let start = symbol.address().wrapping_add(origin);
            list.push(Object { symbol: name.to_owned(), start, len: symbol.size() });
        }
        for name in super::format::CONSTANTS {
            constants.extend(elf.file.section_by_name(name).map(|section| Object {
                symbol: (*name).to_owned(),
                start: base.wrapping_add(section.address()),
                len: section.size(),
            }));
        }
        let anchor = anchor.address();
        Ok(Self { begin, anchor, shared, locals, variables, constants, lines })
    }
}

impl Object {
    /// Its name in the source, without the function or namespace that it is in.
    pub(crate) fn name(&self) -> String {
        let name = source_name(&self.symbol);
        name.rsplit("::").next().unwrap_or_default().to_owned()
    }
}
