//! What is known about a loaded kernel.

use std::fmt;
use std::num::NonZeroU16;

use super::c_type::CType;

/// A kernel's signature and limits. A backend starts from [`KernelInfo::new`] and sets the rest.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// let module = device.compile("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }")?;
/// let kernel = module.kernel("twice")?;
/// assert_eq!(kernel.info().params.as_ref().map(Vec::len), Some(1));
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "cudaFuncAttributes")]
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelInfo {
    /// The parameters in order, or `None` where neither the image nor the driver tells them.
    pub params: Option<Vec<Param>>,
    /// Their C++ types, which the runtime reads from a mangled symbol. For an `extern "C"` kernel,
    /// [`Module::param_types`](crate::Module::param_types) asks the compiler.
    pub types: Option<Vec<CType>>,
    /// The most threads in a block of this kernel, given its registers and launch bounds.
    pub max_block_threads: u32,
    /// Bytes of shared memory that the kernel declares.
    pub static_shared_memory: u32,
    /// The most bytes of dynamic shared memory that a launch can ask for.
    pub max_dynamic_shared_memory: u32,
    /// Registers for each thread, on devices that count them.
    pub registers: Option<u32>,
    /// Whether the kernel waits for the stream's previous kernel before it touches memory, so that
    /// the backend may start it early. On NVIDIA that is programmatic dependent launch.
    #[doc(alias = "griddepcontrol")]
    pub waits_at_start: bool,
}

impl KernelInfo {
    /// Describes a kernel with unknown parameters and no shared memory.
    pub fn new(max_block_threads: u32) -> Self {
        Self {
            params: None,
            types: None,
            max_block_threads,
            static_shared_memory: 0,
            max_dynamic_shared_memory: 0,
            registers: None,
            waits_at_start: false,
        }
    }
}

/// One parameter of a kernel.
///
/// ```
/// use gpu_core::{Param, ParamKind};
///
/// assert_eq!(Param::new(4, ParamKind::Float).to_string(), "32-bit float");
/// ```
#[doc(alias = "cuFuncGetParamInfo")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Param {
    /// Its size in bytes.
    pub size: u32,
    /// What it holds.
    pub kind: ParamKind,
    /// An alignment that a struct is known to need, or as an argument to have.
    pub align: Option<NonZeroU16>,
}

impl Param {
    /// Pairs a size with a kind.
    pub const fn new(size: u32, kind: ParamKind) -> Self {
        Self { size, kind, align: None }
    }

    /// Adds the alignment of a struct. It is left out where it says nothing new: for other kinds,
    /// and for one byte.
    #[must_use]
    pub fn aligned(self, bytes: u32) -> Self {
        let align =
            u16::try_from(bytes).ok().filter(|_| bytes > 1 && self.kind == ParamKind::Bytes);
        Self { align: align.and_then(NonZeroU16::new), ..self }
    }

    /// What a launch is checked against, given what an image tells. It is no part of the API,
    /// which would tie this crate to one release of `gpu-image`.
    #[doc(hidden)]
    pub fn list_of(told: &[gpu_image::Param]) -> Vec<Self> {
        let mut end = 0u32;
        let convert = |param: &gpu_image::Param| {
            let kind = match param.kind {
                gpu_image::ParamKind::Pointer => ParamKind::Pointer,
                gpu_image::ParamKind::Integer => ParamKind::Integer,
                gpu_image::ParamKind::Float => ParamKind::Float,
                _ => ParamKind::Bytes,
            };
            // Machine code tells no alignment, but the padding before a parameter needs a least one.
            let pads = |align: &u32| end.checked_next_multiple_of(*align) == Some(param.offset);
            let align = param.align.or_else(|| (0..8).map(|bits| 1 << bits).find(pads));
            end = param.offset.saturating_add(param.size);
            Self::new(param.size, kind).aligned(align.unwrap_or(0))
        };
        told.iter().map(convert).collect()
    }
}

/// What a parameter or an argument holds. A launch is refused if both kinds are known and differ,
/// except that a 64-bit integer passes for a pointer.
///
/// ```
/// use gpu_core::{ArgList, ParamKind};
///
/// assert_eq!(ArgList::new().push(1.5f32).params()[0].kind, ParamKind::Float);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
// An argument list's summary has two bits for a kind other than `Bytes`.
pub enum ParamKind {
    /// A device address.
    Pointer,
    /// An integer, a `bool` or an enumeration.
    Integer,
    /// A floating-point number.
    Float,
    /// A struct, or anything that the image does not tell apart.
    Bytes,
}

impl fmt::Display for Param {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = u64::from(self.size) * 8;
        match self.kind {
            ParamKind::Pointer => f.write_str("pointer"),
            ParamKind::Integer => write!(f, "{bits}-bit integer"),
            ParamKind::Float => write!(f, "{bits}-bit float"),
            ParamKind::Bytes if self.size == 1 => f.write_str("1 byte"),
            ParamKind::Bytes => {
                write!(f, "{} bytes", self.size)?;
                self.align.map_or(Ok(()), |align| write!(f, " aligned to {align}"))
            }
        }
    }
}

/// How a kernel would like on-chip memory divided between shared memory and cache. It is a hint.
///
/// ```
/// # let device = gpu_host::new_device()?;
/// let module = device.compile("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }")?;
/// module.kernel("twice")?.set_cache_preference(gpu_core::CachePreference::L1)?;
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "CUfunc_cache")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CachePreference {
    /// Let the driver choose.
    #[default]
    None,
    /// More shared memory.
    Shared,
    /// More first-level cache.
    L1,
    /// The same of each.
    Equal,
}
