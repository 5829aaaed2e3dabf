//! The kernels and variables of an image.

use std::collections::{HashMap, HashSet};

use gpu_core::{KernelInfo, Param, ParamKind};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use super::elf::{Elf, Refusal};
use super::{Target, inert};
use crate::run::{MAX_BLOCK_THREADS, MAX_SHARED_MEMORY};

/// The exported pair of words: the format's version, and the [`Target`].
pub(super) const MARK: &str = "streamexec_host_image";
/// The newest format. It changes whenever `Context` or `Record` does, and earlier ones keep loading.
/// `include/streamexec/runtime.h` has it too. Format 2 added the inline switch between threads.
const VERSION: u32 = 2;
const ATTACH: &str = "streamexec_attach";
/// The function that a library exports if it expects the scheduler to locate its thread-locals.
pub(crate) const FIND_THREAD_LOCALS: &str = "streamexec_thread_locals";
/// Starts the name of a symbol at the address of each function that waits at `volatile` accesses.
pub(crate) const LOCKSTEP: &str = "__se_lockstep.";
/// The static variable in each kernel that describes it: `Record` in `include/streamexec/entry.h`.
pub(crate) const RECORD: &str = "__se_record";
/// With a number, the variable that points to the kernel of each name expression.
pub(crate) const INSTANCE: &str = "__se_instance_";

/// Addresses count from wherever the library is loaded.
pub(crate) struct Contents {
    pub(super) mark: u64,
    pub(super) attach: u64,
    pub(super) find_thread_locals: Option<u64>,
    pub(super) version: u32,
    pub(super) target: Target,
    pub(super) prints: bool,
    pub(super) is_checked: bool,
    pub(super) kernels: Vec<KernelEntry>,
    pub(super) variables: Vec<Variable>,
    /// The symbol that each name expression stands for, by its number, if that is a kernel.
    pub(crate) instances: HashMap<usize, String>,
}

pub(super) struct KernelEntry {
    pub(super) symbol: String,
    pub(super) entry: u64,
    pub(super) info: KernelInfo,
    pub(super) is_lockstep: bool,
    function: u64,
}

pub(super) struct Variable {
    pub(super) symbol: String,
    pub(super) address: u64,
    pub(super) len: usize,
    pub(super) is_writable: bool,
}

impl Contents {
    /// Reads an image, and refuses one that would run code on loading.
    pub(crate) fn read(image: &[u8]) -> Result<Self, Refusal> {
        let elf = Elf::parse(image)?;
        let (Some(mark), Some(attach)) = (elf.address_of(MARK), elf.address_of(ATTACH)) else {
            return Err("it was not compiled by the host backend".into());
        };
        let version = elf.word(mark)?;
        if !(1..=VERSION).contains(&version) {
            return Err(format!("its format is version {version}, and this is version {VERSION}"));
        }
        let target = Target::from_mark(elf.word(mark.wrapping_add(4))?);
        inert::check(&elf.file)?;
        if elf.file.symbol_table().is_none() {
            return Err("its symbol table was stripped".into());
        }
        let prints = elf.file.dynamic_symbols().any(|symbol| {
            symbol.name().is_ok_and(|name| name.contains("printf") || name.starts_with("put"))
        });
        let (kernels, variables) = (kernels(&elf)?, variables(&elf));
        let instances = instances(&elf, &kernels)?;
        let is_checked = elf.address_of(super::checked::BEGIN).is_some();
        let find_thread_locals = elf.address_of(FIND_THREAD_LOCALS);
        Ok(Self {
            mark,
            attach,
            find_thread_locals,
            version,
            target,
            prints,
            is_checked,
            kernels,
            variables,
            instances,
        })
    }
}

/// Each symbol of a kind, as its name, address and size.
fn symbols<'a>(elf: &'a Elf<'_>, kind: SymbolKind) -> impl Iterator<Item = (&'a str, u64, u64)> {
    let defined = elf.file.symbols().filter(move |s| s.kind() == kind && !s.is_undefined());
    defined.filter_map(|symbol| Some((symbol.name().ok()?, symbol.address(), symbol.size())))
}

/// The mangled function of a mangled local variable ends before this text, or one like it.
fn record_owner(symbol: &str) -> Option<&str> {
    symbol.strip_suffix(RECORD)?.strip_suffix("E11")
}

fn kernels(elf: &Elf<'_>) -> Result<Vec<KernelEntry>, Refusal> {
    // A name with a dot is a part or a copy that the compiler made.
    let functions = symbols(elf, SymbolKind::Text).filter(|(name, ..)| !name.contains('.'));
    let functions: HashMap<u64, &str> = functions.map(|(name, at, _)| (at, name)).collect();
    let lockstep =
        elf.file.symbols().filter(|it| it.name().is_ok_and(|it| it.starts_with(LOCKSTEP)));
    let lockstep: HashSet<u64> = lockstep.map(|symbol| symbol.address()).collect();
    let shared: Vec<_> = symbols(elf, SymbolKind::Tls).collect();
    let too_much = |bytes: u64| {
        format!("it declares {bytes} bytes of shared memory, and a block has {MAX_SHARED_MEMORY}")
    };
    if let Some(&(.., bytes)) = shared.iter().find(|(.., size)| *size > MAX_SHARED_MEMORY.into()) {
        return Err(too_much(bytes));
    }
    let mut kernels = Vec::new();
    for (name, at, size) in symbols(elf, SymbolKind::Data) {
        let Some(owner) = record_owner(name) else { continue };
        let word = |index: u64| elf.word(at.wrapping_add(16 + 4 * index));
        let (entry, function) = (elf.pointer(at)?, elf.pointer(at.wrapping_add(8))?);
        let (bound, count) = (word(0)?, u64::from(word(1)?));
        let symbol = functions.get(&function).filter(|_| count < size);
        let symbol = symbol.ok_or("it is damaged: a kernel's description does not fit it")?;
        let param = |index| Ok(param(word(2 + index)?, word(3 + count + index)?));
        let is_own =
            |name: &str| name.strip_prefix(owner).is_some_and(|rest| rest.starts_with('E'));
        let own: u64 = shared.iter().filter(|(name, ..)| is_own(name)).map(|(.., size)| size).sum();
        let left = u64::from(MAX_SHARED_MEMORY).checked_sub(own).ok_or_else(|| too_much(own))?;
        let mut info = KernelInfo::new(match bound {
            0 => MAX_BLOCK_THREADS,
            bound => bound.min(MAX_BLOCK_THREADS),
        });
        info.params = Some((0..count).map(param).collect::<Result<_, Refusal>>()?);
        (info.static_shared_memory, info.max_dynamic_shared_memory) = (own as u32, left as u32);
        let (symbol, is_lockstep) = ((*symbol).to_owned(), lockstep.contains(&function));
        kernels.push(KernelEntry { symbol, entry, info, is_lockstep, function });
    }
    Ok(kernels)
}

fn param(size: u32, description: u32) -> Param {
    let kind = match description & 0xff {
        0 => ParamKind::Pointer,
        1 => ParamKind::Integer,
        2 => ParamKind::Float,
        _ => ParamKind::Bytes,
    };
    Param::new(size, kind).aligned(description >> 8)
}

fn variables(elf: &Elf<'_>) -> Vec<Variable> {
    // Local variables, tables of virtual functions, guards, and what the headers and compiler add.
    let is_internal = |name: &str| {
        ["_ZZ", "_ZT", "_ZG", "_ZN4__se", "__", MARK].iter().any(|start| name.starts_with(start))
            || name.contains('.')
    };
    let symbols = elf.file.symbols().filter(|s| s.kind() == SymbolKind::Data && s.size() > 0);
    symbols
        .filter_map(|symbol| {
            let name = symbol.name().ok().filter(|name| !is_internal(name))?;
            let section = elf.file.section_by_index(symbol.section_index()?).ok()?;
            let is_writable = match section.name().ok()? {
                ".data" | ".bss" => true,
                ".rodata" | ".data.rel.ro" => false,
                _ => return None,
            };
            let offset = symbol.address().checked_sub(section.address())?;
            (offset.checked_add(symbol.size())? <= section.size()).then(|| Variable {
                symbol: name.to_owned(),
                address: symbol.address(),
                len: symbol.size() as usize,
                is_writable,
            })
        })
        .collect()
}

fn instances(elf: &Elf<'_>, kernels: &[KernelEntry]) -> Result<HashMap<usize, String>, Refusal> {
    let mut instances = HashMap::new();
    for (name, at, _) in symbols(elf, SymbolKind::Data) {
        if let Some(Ok(number)) = name.strip_prefix(INSTANCE).map(str::parse) {
            let function = elf.pointer(at)?;
            let kernel = kernels.iter().find(|kernel| kernel.function == function);
            instances.extend(kernel.map(|kernel| (number, kernel.symbol.clone())));
        }
    }
    Ok(instances)
}
