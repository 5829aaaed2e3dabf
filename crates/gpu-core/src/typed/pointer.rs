//! What can stand for a pointer or a value of a known type.

use bytemuck::Pod;

use crate::launch::Hole;
use crate::memory::Span;
use crate::order::Access;
use crate::{
    Arg, ArgList, Buffer, DevicePtr, GrowableBuffer, Param, ParamKind, Pinned, Slice, SliceMut,
    View,
};

/// A pointer argument with its element type erased.
#[derive(Clone, Copy)]
#[allow(missing_debug_implementations)]
pub struct Pointer<'a>(Target<'a>);

#[derive(Clone, Copy)]
enum Target<'a> {
    Null,
    Memory(Span<'a>, Access),
    /// With the alignment of the array that it is in.
    Placeholder(Hole, u64),
}

impl Pointer<'_> {
    /// The null pointer.
    pub const NULL: Self = Self(Target::Null);

    /// A range of an array that each run brings, which starts at a multiple of `alignment`.
    pub fn placeholder(hole: Hole, alignment: usize) -> Self {
        Self(Target::Placeholder(hole, alignment as u64))
    }

    /// How many bytes it reaches.
    #[inline]
    pub fn bytes(&self) -> usize {
        match self.0 {
            Target::Null => 0,
            Target::Memory(span, _) => span.len,
            Target::Placeholder(hole, _) => hole.len as usize,
        }
    }

    /// The largest power of two, up to 256, that its address is sure to be a multiple of.
    #[inline]
    pub fn alignment(&self) -> usize {
        let bits = match self.0 {
            Target::Null => 0,
            Target::Memory(span, _) => span.address().on_device().0,
            Target::Placeholder(hole, alignment) => hole.offset | alignment,
        };
        1 << bits.trailing_zeros().min(8)
    }

    /// Whether the two are known to share a byte. Aliases of an executable are not known yet.
    #[inline]
    pub fn overlaps(&self, other: &Pointer<'_>) -> bool {
        match (self.0, other.0) {
            (Target::Memory(a, _), Target::Memory(b, _)) => a.overlaps(&b),
            (Target::Placeholder(a, _), Target::Placeholder(b, _)) => {
                a.slot == b.slot && a.offset < b.offset + b.len && b.offset < a.offset + a.len
            }
            _ => false,
        }
    }
}

// SAFETY: it names the memory whose address it pushes, and streams refuse a placeholder.
unsafe impl<'a, 's: 'a> Arg<'a> for Pointer<'s> {
    #[inline(always)]
    fn push_to(self, list: &mut ArgList<'a>) {
        match self.0 {
            Target::Null => list.push(DevicePtr::NULL),
            Target::Memory(span, access) => {
                list.push(span.address().on_device()).name(span, access)
            }
            Target::Placeholder(hole, _) => list.push_hole(hole, Param::new(8, ParamKind::Pointer)),
        };
    }
}

macro_rules! pointer_trait {
    ($(#[$meta:meta])* $name:ident<'a $(, $element:ident)?>) => {
        $(#[$meta])*
        ///
        /// # Safety
        /// Only the runtime's own crates implement it.
        pub unsafe trait $name<'a $(, $element)?> {
            #[doc(hidden)]
            fn pointer(self) -> Pointer<'a>;
        }
    };
}

pointer_trait! {
    /// Memory that can be passed as a `const T*`.
    ///
    /// ```
    /// fn reads<'a>(_x: impl gpu_core::typed::ConstPtr<'a, f32>) {}
    ///
    /// let x = gpu_host::new_device()?.stream()?.zeros::<f32>(8)?;
    /// (reads(&x), reads(x.slice(4..)?), reads(None));
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be passed as a `const {T}*`",
        label = "this parameter reads `{T}` elements",
        note = "pass `&buffer` or a slice with that element type, or `None` for null"
    )]
    ConstPtr<'a, T>
}

pointer_trait! {
    /// Memory that can be passed as a `T*`, and so may be written.
    ///
    /// ```
    /// fn writes<'a>(_y: impl gpu_core::typed::MutPtr<'a, f32>) {}
    ///
    /// writes(&mut gpu_host::new_device()?.stream()?.zeros::<f32>(8)?);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be passed as a `{T}*`",
        label = "this parameter may write `{T}` elements",
        note = "pass `&mut buffer`, a mutable slice or `view.write()` with that element type"
    )]
    MutPtr<'a, T>
}

pointer_trait! {
    /// Memory that can be passed as a `const void*`: a [`ConstPtr`] of any element.
    ///
    /// ```
    /// fn reads<'a>(_x: impl gpu_core::typed::ConstVoidPtr<'a>) {}
    ///
    /// reads(&gpu_host::new_device()?.stream()?.zeros::<u16>(8)?);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[diagnostic::on_unimplemented(message = "`{Self}` cannot be passed as a `const void*`")]
    ConstVoidPtr<'a>
}

pointer_trait! {
    /// Memory that can be passed as a `void*`: a [`MutPtr`] of any element.
    ///
    /// ```
    /// fn writes<'a>(_y: impl gpu_core::typed::MutVoidPtr<'a>) {}
    ///
    /// writes(&mut gpu_host::new_device()?.stream()?.zeros::<u16>(8)?);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be passed as a `void*`",
        label = "this parameter may be written"
    )]
    MutVoidPtr<'a>
}

macro_rules! pointers {
    ($typed:ident $void:ident, $access:ident as $slice:ident: $($memory:ty),*) => {
        $(
            // SAFETY: the span is that of `T`s which are borrowed for this access.
            #[diagnostic::do_not_recommend]
            unsafe impl<'a, 's: 'a, T: Pod> $typed<'a, T> for $memory {
                #[inline(always)]
                fn pointer(self) -> Pointer<'a> {
                    Pointer(Target::Memory($slice::<T>::from(self).span(), Access::$access))
                }
            }

            // SAFETY: it is the typed pointer.
            #[diagnostic::do_not_recommend]
            unsafe impl<'a, 's: 'a, T: Pod> $void<'a> for $memory {
                #[inline(always)]
                fn pointer(self) -> Pointer<'a> {
                    $typed::<T>::pointer(self)
                }
            }
        )*

        // Each trait has one kind of `Option`, so that a bare `None` needs no type.
        // SAFETY: it is null, or the slice's pointer.
        #[diagnostic::do_not_recommend]
        unsafe impl<'a, T: Pod> $typed<'a, T> for Option<$slice<'a, T>> {
            #[inline(always)]
            fn pointer(self) -> Pointer<'a> {
                self.map_or(Pointer::NULL, $typed::<T>::pointer)
            }
        }

        // SAFETY: it is null, or the slice's pointer.
        #[diagnostic::do_not_recommend]
        unsafe impl<'a> $void<'a> for Option<$slice<'a, u8>> {
            #[inline(always)]
            fn pointer(self) -> Pointer<'a> {
                $typed::<u8>::pointer(self)
            }
        }
    };
}

pointers!(ConstPtr ConstVoidPtr, Read as Slice: Slice<'s, T>, &'s Slice<'_, T>, &'s SliceMut<'_, T>,
    &'s Buffer<T>, &'s Pinned<T>, &'s View<T>, &'s GrowableBuffer<T>);
pointers!(MutPtr MutVoidPtr, Write as SliceMut: SliceMut<'s, T>, &'s mut SliceMut<'_, T>,
    &'s mut Buffer<T>, &'s mut Pinned<T>, &'s mut GrowableBuffer<T>);

/// A value that can be passed as a `T`: one of that type, or a recorder's placeholder for one.
///
/// ```
/// fn scales(_by: impl gpu_core::typed::Scalar<f32>) {}
///
/// scales(3.0);
/// ```
///
/// # Safety
/// Only the runtime's own crates implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed as a `{T}`",
    label = "this parameter is a `{T}`"
)]
pub unsafe trait Scalar<T>: for<'a> Arg<'a> {}

macro_rules! scalars {
    ($($scalar:ty),*) => {$(
        // SAFETY: it is pushed as itself.
        #[diagnostic::do_not_recommend]
        unsafe impl Scalar<$scalar> for $scalar {}
    )*};
}

scalars!(bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64);
#[cfg(feature = "half")]
scalars!(half::f16, half::bf16);
