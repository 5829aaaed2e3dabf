//! What a file holds.

use std::fmt;

/// A kind of file, or of code in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// NVIDIA's assembly text, which the driver compiles.
    Ptx,
    /// NVIDIA's machine code, in ELF.
    Cubin,
    /// NVIDIA's container of PTX and cubins.
    Fatbin,
    /// AMD's machine code, in ELF.
    CodeObject,
    /// Clang's container of AMD code objects.
    OffloadBundle,
    /// An entry of a container that was not read, so that its kernels and globals are unknown:
    /// a compiler's intermediate code, or code packed in a way that this build cannot undo.
    Opaque,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ptx => "PTX",
            Self::Cubin => "cubin",
            Self::Fatbin => "fatbin",
            Self::CodeObject => "AMD code object",
            Self::OffloadBundle => "offload bundle",
            Self::Opaque => "opaque code",
        })
    }
}

/// A whole file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Contents {
    /// The format of the file itself.
    pub format: Format,
    /// One for a plain file, and one for each device entry of a container. Never empty.
    pub images: Vec<Code>,
}

/// The code for one target.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Code {
    /// Never a container's format.
    pub format: Format,
    /// Such as `sm_90a` (for PTX too) or `gfx90a:sramecc+:xnack-`. It is empty for
    /// [opaque](Format::Opaque) code whose container does not tell it.
    pub target: String,
    /// The kernels, in the file's order.
    pub kernels: Vec<Kernel>,
    /// The variables defined in global and constant memory, in the file's order.
    pub globals: Vec<Global>,
}

impl Code {
    pub(crate) fn new(format: Format, target: String) -> Self {
        Self { format, target, kernels: Vec::new(), globals: Vec::new() }
    }
}

/// An entry point.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// The name that the driver knows it by, mangled unless it is `extern "C"`.
    pub symbol: String,
    /// What a launch passes, or `None` where the file does not tell it.
    pub params: Option<Vec<Param>>,
}

/// One parameter of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Param {
    /// Where it starts in the block of arguments. PTX gives no offsets, so these follow C's rules;
    /// from a parameter aligned to more than 16 on, the assembler may choose others.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
    /// Its alignment, where the format tells it.
    pub align: Option<u32>,
    /// What it holds, as far as the format tells it.
    pub kind: ParamKind,
}

/// What a parameter is known to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ParamKind {
    /// An address.
    Pointer,
    /// An integer, a `bool` or an enumeration.
    Integer,
    /// A floating-point number.
    Float,
    /// Not told: a struct, or any of the others.
    Bytes,
}

/// A `__device__` or `__constant__` variable.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Global {
    /// The name that the driver knows it by.
    pub symbol: String,
    /// Its size in bytes.
    pub size: u64,
}
