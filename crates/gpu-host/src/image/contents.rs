//! The kernels and variables of an image.

use std::collections::{HashMap, HashSet};

use gpu_core::{KernelInfo, Param, ParamKind};
use object::Object;

use super::binary::{Binary, Kind, Refusal, Symbol};
use super::{Target, format};
use crate::run::{MAX_BLOCK_THREADS, MAX_SHARED_MEMORY};

/// The exported pair of words: the format's version, and the [`Target`].
pub(super) const MARK: &str = "streamexec_host_image";
/// The newest format. It changes whenever `Context` or `Record` does, and earlier ones keep loading.
/// `include/streamexec/runtime.h` has it too. Format 2 added the inline switch between threads.
const VERSION: u32 = 2;
const ATTACH: &str = "streamexec_attach";
/// The function that a library exports if it expects the scheduler to locate its thread-locals.
pub(crate) const FIND_THREAD_LOCALS: &str = "streamexec_thread_locals";
/// The function that a library exports if its C library may not be the program's.
const FLUSH: &str = "streamexec_flush";
/// The pair of words that a library exports if it expects the scheduler to provide a [`ThreadArea`].
pub(crate) const THREAD_AREA: &str = "streamexec_thread_area";
/// Before its name, the symbol of the descriptor of an emulated thread-local.
pub(crate) const EMULATED: &str = "__emutls_v.";
/// Before its name, the symbol at the end of a variable, in a format whose symbols have no size.
pub(crate) const END_OF: &str = "__se_end.";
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
    pub(super) thread_area: Option<ThreadArea>,
    pub(super) version: u32,
    pub(super) target: Target,
    pub(super) prints: bool,
    pub(super) flush: Option<u64>,
    pub(super) is_checked: bool,
    pub(super) kernels: Vec<KernelEntry>,
    pub(super) variables: Vec<Variable>,
    /// The symbol that each name expression stands for, by its number, if that is a kernel.
    pub(crate) instances: HashMap<usize, String>,
}

/// The memory that a library needs on each system thread, for its thread-locals.
#[derive(Clone, Copy)]
pub(crate) struct ThreadArea {
    pub(crate) len: u32,
    /// How many of the first bytes are to be zero when a launch starts.
    pub(crate) zeroed: u32,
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
        let binary = Binary::parse(image)?;
        let (Some(mark), Some(attach)) = (binary.address_of(MARK), binary.address_of(ATTACH))
        else {
            return Err("it was not compiled by the host backend".into());
        };
        let version = binary.word(mark)?;
        if !(1..=VERSION).contains(&version) {
            return Err(format!("its format is version {version}, and this is version {VERSION}"));
        }
        let target = Target::from_mark(binary.word(mark.wrapping_add(4))?);
        format::check_inert(&binary)?;
        if binary.file.symbols().next().is_none() {
            return Err("its symbol table was stripped".into());
        }
        let (prints, symbols) = (format::prints(&binary.file), format::symbols(&binary));
        let (kernels, variables) = (kernels(&binary, &symbols)?, variables(&symbols));
        let instances = instances(&binary, &symbols, &kernels)?;
        let thread_area = match binary.address_of(THREAD_AREA) {
            Some(at) => {
                Some(ThreadArea { len: binary.word(at)?, zeroed: binary.word(at.wrapping_add(4))? })
            }
            None => None,
        };
        let is_checked = binary.address_of(super::checked::BEGIN).is_some();
        let find_thread_locals = binary.address_of(FIND_THREAD_LOCALS);
        Ok(Self {
            mark,
            attach,
            find_thread_locals,
            thread_area,
            version,
            target,
            prints,
            flush: binary.address_of(FLUSH),
            is_checked,
            kernels,
            variables,
            instances,
        })
    }
}

/// Each symbol of these kinds, as its name, address and size.
fn of_kind<'a>(
    symbols: &'a [Symbol<'_>],
    kinds: &'a [Kind],
) -> impl Iterator<Item = (&'a str, u64, u64)> {
    let chosen = symbols.iter().filter(|symbol| kinds.contains(&symbol.kind));
    chosen.map(|symbol| (symbol.name, symbol.address, symbol.size))
}

const DATA: &[Kind] = &[Kind::Variable, Kind::Constant];

/// The mangled function of a mangled local variable ends before this text, or one like it.
fn record_owner(symbol: &str) -> Option<&str> {
    symbol.strip_suffix(RECORD)?.strip_suffix("E11")
}

fn kernels(binary: &Binary<'_>, symbols: &[Symbol<'_>]) -> Result<Vec<KernelEntry>, Refusal> {
    // A name with a dot is a part or a copy that the compiler made.
    let functions = of_kind(symbols, &[Kind::Function]).filter(|(name, ..)| !name.contains('.'));
    let functions: HashMap<u64, &str> = functions.map(|(name, at, _)| (at, name)).collect();
    let lockstep = symbols.iter().filter(|symbol| symbol.name.starts_with(LOCKSTEP));
    let lockstep: HashSet<u64> = lockstep.map(|symbol| symbol.address).collect();
    let shared: Vec<_> = of_kind(symbols, &[Kind::ThreadLocal]).collect();
    let too_much = |bytes: u64| {
        format!("it declares {bytes} bytes of shared memory, and a block has {MAX_SHARED_MEMORY}")
    };
    if let Some(&(.., bytes)) = shared.iter().find(|(.., size)| *size > MAX_SHARED_MEMORY.into()) {
        return Err(too_much(bytes));
    }
    let mut kernels = Vec::new();
    for (name, at, size) in of_kind(symbols, DATA) {
        let Some(owner) = record_owner(name) else { continue };
        let word = |index: u64| binary.word(at.wrapping_add(16 + 4 * index));
        let (entry, function) = (binary.pointer(at)?, binary.pointer(at.wrapping_add(8))?);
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

fn variables(symbols: &[Symbol<'_>]) -> Vec<Variable> {
    // Local variables, tables of virtual functions, guards, and what the headers and compiler add.
    let is_internal = |name: &str| {
        ["_ZZ", "_ZT", "_ZG", "_ZN4__se", "__", MARK].iter().any(|start| name.starts_with(start))
            || name.contains('.')
    };
    (symbols.iter())
        .filter(|symbol| {
            DATA.contains(&symbol.kind) && symbol.size > 0 && !is_internal(symbol.name)
        })
        .map(|symbol| Variable {
            symbol: symbol.name.to_owned(),
            address: symbol.address,
            len: symbol.size as usize,
            is_writable: symbol.kind == Kind::Variable,
        })
        .collect()
}

fn instances(
    binary: &Binary<'_>,
    symbols: &[Symbol<'_>],
    kernels: &[KernelEntry],
) -> Result<HashMap<usize, String>, Refusal> {
    let mut instances = HashMap::new();
    for (name, at, _) in of_kind(symbols, DATA) {
        if let Some(Ok(number)) = name.strip_prefix(INSTANCE).map(str::parse) {
            let function = binary.pointer(at)?;
            let kernel = kernels.iter().find(|kernel| kernel.function == function);
            instances.extend(kernel.map(|kernel| (number, kernel.symbol.clone())));
        }
    }
    Ok(instances)
}
