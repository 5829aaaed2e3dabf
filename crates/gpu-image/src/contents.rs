//! What [`inspect`](crate::inspect) reports about a file.

use std::fmt;

/// The format of a file, or of one entry in a container.
///
/// ```
/// let contents = gpu_image::inspect(b".version 8.0 .target sm_80")?;
/// assert_eq!(contents.format, gpu_image::Format::Ptx);
/// assert_eq!(contents.format.to_string(), "PTX");
/// # Ok::<(), gpu_image::Error>(())
/// ```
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
    /// A container's entry that could not be read, so its kernels and variables are unknown. It is
    /// a compiler's intermediate code, or is compressed in a way that this build cannot decompress.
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

/// Everything in one file: its format, and the code for each target.
///
/// ```
/// let contents = gpu_image::inspect(b".version 8.0 .target sm_80")?;
/// let targets: Vec<_> = contents.images.iter().map(|code| &code.target).collect();
/// assert_eq!(targets, ["sm_80"]);
/// # Ok::<(), gpu_image::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Contents {
    /// The format of the file itself.
    pub format: Format,
    /// The code for each device entry of a container, or the one image of any other file. Never
    /// empty.
    pub images: Vec<Code>,
}

/// The kernels and variables that were compiled for one target.
///
/// ```
/// let ptx = b".version 8.0 .target sm_90a .global .u32 count; .entry reset() { ret; }";
/// let code = &gpu_image::inspect(ptx)?.images[0];
/// assert_eq!((&*code.target, code.kernels.len(), code.globals.len()), ("sm_90a", 1, 1));
/// # Ok::<(), gpu_image::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Code {
    /// The format of this code, which is never that of a container.
    pub format: Format,
    /// The architecture, such as `sm_90a` (for PTX too) or `gfx90a:sramecc+:xnack-`. It is empty
    /// for [opaque](Format::Opaque) code whose container does not record it.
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

/// A `__global__` function.
///
/// ```
/// let ptx = b".version 8.0 .target sm_80 .entry _Z4fillPi(.param .u64 out) { ret; }";
/// let kernel = &gpu_image::inspect(ptx)?.images[0].kernels[0];
/// assert_eq!((&*kernel.symbol, kernel.params.as_ref().map(Vec::len)), ("_Z4fillPi", Some(1)));
/// # Ok::<(), gpu_image::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// The name that the driver knows it by, mangled unless it is `extern "C"`.
    pub symbol: String,
    /// Its parameters in order, or `None` if the file does not describe them.
    pub params: Option<Vec<Param>>,
    /// Whether it is machine code that is known to execute `griddepcontrol.wait` before it touches
    /// memory, so that programmatic dependent launch cannot change its results.
    pub waits_at_start: bool,
}

/// One parameter of a kernel.
///
/// ```
/// let ptx = b".version 8.0 .target sm_80 .entry k(.param .u8 flag, .param .f64 x) { ret; }";
/// let contents = gpu_image::inspect(ptx)?;
/// let x = contents.images[0].kernels[0].params.as_ref().unwrap()[1];
/// assert_eq!((x.offset, x.size, x.align), (8, 8, Some(8)));
/// # Ok::<(), gpu_image::Error>(())
/// ```
#[doc(alias = "cuFuncGetParamInfo")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Param {
    /// Its byte offset in the kernel's argument buffer. PTX records no offsets, so for PTX they are
    /// computed by C's layout rules. After a parameter that is aligned to more than 16 bytes, the
    /// assembler may choose other offsets.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
    /// Its alignment in bytes, if the format records it.
    pub align: Option<u32>,
    /// The kind of value, as far as the format records it.
    pub kind: ParamKind,
}

/// The kind of value that a parameter is known to hold.
///
/// ```
/// use gpu_image::ParamKind::{Bytes, Float};
///
/// let ptx = b".version 8.0 .target sm_80 .address_size 64
///             .entry k(.param .f32 a, .param .u64 b) { ret; }";
/// let contents = gpu_image::inspect(ptx)?;
/// let params = contents.images[0].kernels[0].params.as_ref().unwrap();
/// // In PTX, a 64-bit integer may be a pointer.
/// assert_eq!([params[0].kind, params[1].kind], [Float, Bytes]);
/// # Ok::<(), gpu_image::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ParamKind {
    /// An address.
    Pointer,
    /// An integer, a `bool` or an enumeration.
    Integer,
    /// A floating-point number.
    Float,
    /// Unknown: a struct, or a value whose kind the format does not record.
    Bytes,
}

/// A `__device__` or `__constant__` variable.
///
/// ```
/// let ptx = b".version 8.0 .target sm_80 .const .f32 weights[9];";
/// let weights = &gpu_image::inspect(ptx)?.images[0].globals[0];
/// assert_eq!((&*weights.symbol, weights.size), ("weights", 36));
/// # Ok::<(), gpu_image::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Global {
    /// The name that the driver knows it by.
    pub symbol: String,
    /// Its size in bytes.
    pub size: u64,
}
