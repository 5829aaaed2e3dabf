//! What can be passed to a kernel.

use bytemuck::{NoUninit, Pod, bytes_of};

use super::ArgList;
use crate::{Buffer, DevicePtr, GrowableBuffer, ParamKind, Pinned, Slice, SliceMut, View};

/// A kernel argument, which may borrow memory for `'a`.
///
/// | Argument | The kernel gets |
/// |---|---|
/// | `&buffer`, `&pinned`, `&view`, [`Slice`] | a pointer that it reads through |
/// | `&mut buffer`, `&mut pinned`, [`SliceMut`] | a pointer that it may write through |
/// | `Option` of one of those | that pointer, or null |
/// | an integer, a float, `bool` | the value |
/// | [`ByValue`], [`Bytes`] | a struct |
/// | [`DevicePtr`] | the address, which the runtime does not track |
/// | [`Reads`], [`Writes`] | nothing: they name memory that it reaches some other way |
///
/// # Safety
/// For each address of the runtime's memory among the bytes that it pushes, an implementation calls
/// [`ArgList::reads`] or [`ArgList::writes`], as the kernel may use it. Callers of a launch rely on
/// this to keep that memory alive and ordered.
///
/// ```
/// use gpu_core::{Arg, ArgList, Buffer};
///
/// /// Passes a buffer as two parameters, `const float* data, size_t len`.
/// struct WithLength<'a>(&'a Buffer<f32>);
///
/// // SAFETY: pushing the buffer itself marks its memory as read.
/// unsafe impl<'a> Arg<'a> for WithLength<'a> {
///     fn push_to(self, list: &mut ArgList<'a>) {
///         list.push(self.0).push(self.0.len());
///     }
/// }
/// # let buffer = gpu_host::new_device()?.stream()?.alloc(4)?;
/// assert_eq!(ArgList::new().push(WithLength(&buffer)).params().len(), 2);
/// # Ok::<(), gpu_core::Error>(())
/// ```
pub unsafe trait Arg<'a> {
    /// Appends the argument.
    fn push_to(self, list: &mut ArgList<'a>);
}

/// A struct or array passed by value. Its layout must be the kernel's, so use `#[repr(C)]`, and
/// `align(16)` where the kernel's type has that, as `float4` does.
///
/// ```
/// use gpu_core::{ArgList, ByValue};
///
/// // For a parameter of the type `struct Shape { int sizes[3]; }`.
/// assert_eq!(ArgList::new().push(ByValue([2i32, 3, 4])).params()[0].size, 12);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ByValue<T>(pub T);

/// One parameter given as its bytes, for a struct whose layout is known only at run time.
///
/// ```
/// use gpu_core::{ArgList, Bytes};
///
/// assert_eq!(ArgList::new().push(Bytes(&[0; 24])).params()[0].size, 24);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Bytes<'b>(pub &'b [u8]);

/// Declares that the kernel reads memory that is not among its parameters, such as a module's
/// variable or a buffer whose address is stored in a table. It adds no parameter.
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// use gpu_core::{ArgList, Reads};
///
/// let row = stream.zeros::<f32>(8)?;
/// let table = stream.upload(&[row.address()])?;
/// assert_eq!(ArgList::new().push(&table).push(Reads::new(&row)).params().len(), 1);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Reads<'a, T: Pod>(Slice<'a, T>);

/// Declares that the kernel writes memory that is not among its parameters. See [`Reads`].
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// use gpu_core::{ArgList, Writes};
///
/// let mut row = stream.zeros::<f32>(8)?;
/// let table = stream.upload(&[row.address()])?;
/// assert_eq!(ArgList::new().push(&table).push(Writes::new(&mut row)).params().len(), 1);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Writes<'a, T: Pod>(SliceMut<'a, T>);

impl<'a, T: Pod> Reads<'a, T> {
    /// Declares the read.
    pub fn new(memory: impl Into<Slice<'a, T>>) -> Self {
        Self(memory.into())
    }
}

impl<'a, T: Pod> Writes<'a, T> {
    /// Declares the write.
    pub fn new(memory: impl Into<SliceMut<'a, T>>) -> Self {
        Self(memory.into())
    }
}

// SAFETY: it pushes no bytes.
unsafe impl<'a, T: Pod> Arg<'a> for Reads<'a, T> {
    #[inline]
    fn push_to(self, list: &mut ArgList<'a>) {
        list.reads(self.0);
    }
}

// SAFETY: it pushes no bytes.
unsafe impl<'a, T: Pod> Arg<'a> for Writes<'a, T> {
    #[inline]
    fn push_to(self, list: &mut ArgList<'a>) {
        list.writes(self.0);
    }
}

// SAFETY: it is documented as plain data, so any address in it is the launching code's concern.
unsafe impl<'a, T: NoUninit> Arg<'a> for ByValue<T> {
    #[inline]
    fn push_to(self, list: &mut ArgList<'a>) {
        list.push_param(bytes_of(&self.0), ParamKind::Bytes, align_of::<T>().try_into().ok());
    }
}

// SAFETY: it is plain data, so any address in it is the launching code's concern.
unsafe impl<'a> Arg<'a> for Bytes<'_> {
    #[inline]
    fn push_to(self, list: &mut ArgList<'a>) {
        list.push_bytes(self.0, ParamKind::Bytes);
    }
}

macro_rules! scalars {
    ($kind:ident: $($scalar:ty),*) => {$(
        // SAFETY: it is a plain value, which the runtime does not track.
        unsafe impl<'a> Arg<'a> for $scalar {
            #[inline(always)]
            fn push_to(self, list: &mut ArgList<'a>) {
                list.push_bytes(bytes_of(&self), ParamKind::$kind);
            }
        }
    )*};
}

scalars!(Integer: bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
scalars!(Float: f32, f64);
scalars!(Pointer: DevicePtr);
#[cfg(feature = "half")]
scalars!(Float: half::f16, half::bf16);

macro_rules! pointers {
    ($note:ident as $slice:ident: $($memory:ty),*) => {$(
        // SAFETY: it names the memory whose address it pushes.
        unsafe impl<'a, 's: 'a, T: Pod> Arg<'a> for $memory {
            #[inline]
            fn push_to(self, list: &mut ArgList<'a>) {
                let slice: $slice<'a, T> = $slice::<T>::from(self);
                list.push(slice.address()).$note(slice);
            }
        }

        // SAFETY: null is no memory's address.
        unsafe impl<'a, 's: 'a, T: Pod> Arg<'a> for Option<$memory> {
            #[inline]
            fn push_to(self, list: &mut ArgList<'a>) {
                match self {
                    Some(memory) => memory.push_to(list),
                    None => DevicePtr::NULL.push_to(list),
                }
            }
        }
    )*};
}

pointers!(reads as Slice: Slice<'s, T>, &'s Slice<'_, T>, &'s SliceMut<'_, T>);
pointers!(reads as Slice: &'s Buffer<T>, &'s Pinned<T>, &'s View<T>, &'s GrowableBuffer<T>);
pointers!(writes as SliceMut: SliceMut<'s, T>, &'s mut SliceMut<'_, T>, &'s mut Buffer<T>, &'s mut Pinned<T>);
pointers!(writes as SliceMut: &'s mut GrowableBuffer<T>);
