//! The arguments of one launch.

use std::ffi::c_void;
use std::fmt;
use std::mem::MaybeUninit;
use std::num::NonZeroU16;

use bytemuck::Pod;
use smallvec::SmallVec;

use super::Arg;
use crate::memory::Span;
use crate::order::{Access, Touch};
use crate::value::NamedRange;
use crate::{DevicePtr, Param, ParamKind, Slice, SliceMut};

/// A list of up to this many arguments needs no heap allocation.
const INLINE: usize = 32;

/// A placeholder for a parameter whose value comes with each run of a recorded program: the run's
/// value for `slot`, plus `offset`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hole {
    /// Which of the run's values.
    pub slot: u64,
    /// What is added to it.
    pub offset: u64,
    /// For an address, how many bytes the work may use there. Steps are ordered by that.
    pub len: u64,
    /// Whether the work may write those bytes.
    pub is_written: bool,
}

/// Kernel arguments whose number or types are known only at run time. A launch with one is as fast
/// as with a tuple.
///
/// ```
/// # use gpu_core::{ArgList, Buffer};
/// fn gather<'a>(out: &'a mut Buffer<f32>, inputs: &'a [Buffer<f32>]) -> ArgList<'a> {
///     let mut args = ArgList::new();
///     args.push(out);
///     args.extend(inputs);
///     args.push(inputs.len() as u32);
///     args
/// }
/// ```
pub struct ArgList<'a> {
    pub(super) params: SmallVec<[Param; INLINE]>,
    /// A key for the parameters' types, which lets a kernel skip a check that it has already made:
    /// a one bit, then four bits of kind and size for each. It is zero if they do not fit that.
    pub(crate) summary: u64,
    /// The value of each parameter, starting at a whole word.
    pub(crate) words: SmallVec<[u64; INLINE]>,
    pub(crate) memory: SmallVec<[(Span<'a>, Access); INLINE]>,
    pub(crate) named: SmallVec<[NamedRange; INLINE]>,
    /// The placeholders, each with the index of its word.
    pub(crate) holes: Vec<(usize, Hole)>,
}

impl<'a> ArgList<'a> {
    /// An empty list.
    #[inline]
    pub fn new() -> Self {
        Self {
            params: SmallVec::new(),
            summary: 1,
            words: SmallVec::new(),
            memory: SmallVec::new(),
            named: SmallVec::new(),
            holes: Vec::new(),
        }
    }

    /// Appends the address of a span that a copy or a fill uses.
    #[inline]
    pub(crate) fn push_span(&mut self, span: Span<'a>, address: u64, access: Access) -> &mut Self {
        self.push(DevicePtr(address)).memory.push((span, access));
        self
    }

    /// Appends an argument.
    #[inline]
    pub fn push(&mut self, arg: impl Arg<'a>) -> &mut Self {
        arg.push_to(self);
        self
    }

    /// Appends one parameter with these bytes. This is what an [`Arg`] is made from.
    #[inline(always)]
    pub fn push_bytes(&mut self, bytes: &[u8], kind: ParamKind) -> &mut Self {
        self.push_param(bytes, kind, None)
    }

    #[inline(always)]
    pub(super) fn push_param(
        &mut self,
        bytes: &[u8],
        kind: ParamKind,
        align: Option<u16>,
    ) -> &mut Self {
        let size = u32::try_from(bytes.len()).unwrap_or(u32::MAX);
        self.params.push(Param { size, kind, align: align.and_then(NonZeroU16::new) });
        let is_brief = matches!(size, 1 | 2 | 4 | 8) && kind != ParamKind::Bytes;
        self.summary = match is_brief && (1..1 << 60).contains(&self.summary) {
            true => self.summary << 4 | (kind as u64) << 2 | u64::from(size.trailing_zeros()),
            false => 0,
        };
        for chunk in bytes.chunks(8) {
            let mut word = [0; 8];
            word[..chunk.len()].copy_from_slice(chunk);
            self.words.push(u64::from_ne_bytes(word));
        }
        self
    }

    /// Names memory that the kernel reads through a pointer stored elsewhere. It adds no parameter.
    #[inline]
    pub fn reads<T: Pod>(&mut self, memory: impl Into<Slice<'a, T>>) -> &mut Self {
        self.name(memory.into().span(), Access::Read)
    }

    /// Names memory that the kernel writes through a pointer stored elsewhere. It adds no parameter.
    #[inline]
    pub fn writes<T: Pod>(&mut self, memory: impl Into<SliceMut<'a, T>>) -> &mut Self {
        self.name(memory.into().span(), Access::Write)
    }

    #[inline(always)]
    pub(crate) fn name(&mut self, span: Span<'a>, access: Access) -> &mut Self {
        let (address, is_written) = (span.address().on_device(), access == Access::Write);
        self.named.push(NamedRange { address, len: span.len as u64, is_written });
        self.memory.push((span, access));
        self
    }

    /// Appends a parameter of up to eight bytes whose value comes later. Such a list makes a
    /// [`Step`](crate::graph::Step), and streams refuse it.
    #[doc(hidden)]
    pub fn push_hole(&mut self, hole: Hole, param: Param) -> &mut Self {
        self.holes.push((self.words.len(), hole));
        self.push_bytes(&[0; 8][..param.size.clamp(1, 8) as usize], param.kind)
    }

    /// The size and kind of each parameter so far.
    pub fn params(&self) -> &[Param] {
        &self.params
    }

    #[inline]
    pub(crate) fn touches(&self) -> impl Iterator<Item = Touch<'a>> + Clone {
        self.memory.iter().map(|(span, access)| span.touch(*access))
    }
}

/// Lends a pointer to each parameter's value.
#[inline]
pub(crate) fn with_pointers<R>(
    params: &[Param],
    words: &[u64],
    call: impl FnOnce(&[*const c_void]) -> R,
) -> R {
    let (mut few, mut many) = ([MaybeUninit::uninit(); INLINE], Vec::new());
    let pointers = few.get_mut(..params.len()).unwrap_or_else(|| {
        many.resize(params.len(), MaybeUninit::uninit());
        &mut many
    });
    let mut next = words.as_ptr();
    for (pointer, param) in pointers.iter_mut().zip(params) {
        pointer.write(next.cast::<c_void>());
        next = next.wrapping_add((param.size as usize).div_ceil(8));
    }
    // SAFETY: each is written just above.
    call(unsafe { std::slice::from_raw_parts(pointers.as_ptr().cast(), params.len()) })
}

impl Default for ArgList<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a, A: Arg<'a>> Extend<A> for ArgList<'a> {
    fn extend<I: IntoIterator<Item = A>>(&mut self, args: I) {
        args.into_iter().for_each(|arg| arg.push_to(self));
    }
}

impl fmt::Debug for ArgList<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ArgList").field(&self.params()).finish()
    }
}

/// All the arguments of a launch: a tuple of up to 24 [`Arg`]s, or an [`ArgList`].
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// use gpu_core::ArgList;
///
/// let (input, mut output) = (stream.zeros::<f32>(8)?, stream.alloc::<f32>(8)?);
/// stream.claim((&mut output, &input))?;
/// stream.claim(&*ArgList::new().push(&mut output).push(&input))?;
/// # Ok::<(), gpu_core::Error>(())
/// ```
pub trait Args<'a>: sealed::Sealed {
    #[doc(hidden)]
    fn with_list<R>(self, call: impl FnOnce(&ArgList<'a>) -> R) -> R;
}

mod sealed {
    pub trait Sealed {}
}

impl sealed::Sealed for &ArgList<'_> {}

impl<'a> Args<'a> for &ArgList<'a> {
    #[inline]
    fn with_list<R>(self, call: impl FnOnce(&ArgList<'a>) -> R) -> R {
        call(self)
    }
}

impl sealed::Sealed for ArgList<'_> {}

impl<'a> Args<'a> for ArgList<'a> {
    #[inline]
    fn with_list<R>(self, call: impl FnOnce(&ArgList<'a>) -> R) -> R {
        call(&self)
    }
}

macro_rules! tuples {
    (@one $($arg:ident)*) => {
        impl<$($arg),*> sealed::Sealed for ($($arg,)*) {}

        impl<'a, $($arg: Arg<'a>),*> Args<'a> for ($($arg,)*) {
            #[inline]
            #[allow(non_snake_case, unused_mut)]
            fn with_list<Out>(self, call: impl FnOnce(&ArgList<'a>) -> Out) -> Out {
                let ($($arg,)*) = self;
                let mut list = ArgList::new();
                $($arg.push_to(&mut list);)*
                call(&list)
            }
        }
    };
    () => { tuples!(@one); };
    ($first:ident $($rest:ident)*) => {
        tuples!(@one $first $($rest)*);
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L M N O P Q R S T U V W X);
