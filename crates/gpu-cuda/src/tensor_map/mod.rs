//! Tensor maps, which describe an array to the Tensor Memory Accelerator (TMA) of `sm_90` and later.

mod encode;
mod layout;

use std::fmt;

use gpu_core::{Arg, ArgList, ParamKind, Pod, Result, Slice, SliceMut, View};
pub use layout::{Element, L2Promotion, Swizzle, TensorLayout};

/// The argument for a kernel's `const __grid_constant__ CUtensorMap` parameter.
///
/// It holds the memory `M` that it describes, and a launch orders and keeps alive that memory as if
/// it were the argument: `&map` reads it, and `&mut map` may write it.
///
/// ```no_run
/// # use gpu_core::{Buffer, Grid, Kernel, Stream};
/// # fn run(stream: &Stream, kernel: &Kernel, a: &Buffer<f32>, b: &mut Buffer<f32>) -> gpu_core::Result<()> {
/// use gpu_cuda::{Element, TensorLayout, TensorMap};
///
/// // 512 rows of 1024, in tiles of 8 rows of 32.
/// let layout = TensorLayout::new(Element::F32, &[1024, 512], &[32, 8]);
/// let (from, mut to) = (TensorMap::reading(a, &layout)?, TensorMap::writing(b, &layout)?);
/// // SAFETY: the kernel only loads tiles through `from`, and stores them through `to`.
/// unsafe { stream.launch(kernel, Grid::new([32, 64], 128), (&mut to, &from)) }
/// # }
/// ```
#[doc(alias = "CUtensorMap", alias = "cuTensorMapEncodeTiled", alias = "TMA")]
#[derive(Clone)]
pub struct TensorMap<M> {
    memory: M,
    descriptor: encode::Descriptor,
}

impl<'s, T: Pod> TensorMap<Slice<'s, T>> {
    /// Describes memory that kernels only read.
    ///
    /// # Errors
    /// [`InvalidArgument`](gpu_core::ErrorKind::InvalidArgument) if the layout breaks one of its rules
    /// or reaches past the memory's end, and [`Unsupported`](gpu_core::ErrorKind::Unsupported) before
    /// `sm_90` or a CUDA 12 driver.
    pub fn reading(memory: impl Into<Slice<'s, T>>, layout: &TensorLayout) -> Result<Self> {
        let memory = memory.into();
        Ok(Self { descriptor: encode::describe(memory, layout)?, memory })
    }
}

impl<'s, T: Pod> TensorMap<SliceMut<'s, T>> {
    /// Describes memory that kernels may write.
    ///
    /// # Errors
    /// As for [`reading`](TensorMap::reading).
    pub fn writing(memory: impl Into<SliceMut<'s, T>>, layout: &TensorLayout) -> Result<Self> {
        let memory = memory.into();
        Ok(Self { descriptor: encode::describe((&memory).into(), layout)?, memory })
    }
}

impl<T: Pod> TensorMap<View<T>> {
    /// Describes memory that kernels may write, with no borrow, so that the map can be stored.
    ///
    /// # Errors
    /// As for [`reading`](TensorMap::reading).
    pub fn sharing(memory: &View<T>, layout: &TensorLayout) -> Result<Self> {
        Ok(Self { descriptor: encode::describe(memory.read(), layout)?, memory: memory.clone() })
    }
}

impl<M: fmt::Debug> fmt::Debug for TensorMap<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TensorMap").field(&self.memory).finish()
    }
}

macro_rules! arguments {
    ($($map:ty => $note:ident(|$this:ident| $memory:expr),)*) => {$(
        // SAFETY: the one address in the descriptor is that of the memory that it names.
        unsafe impl<'a, 'm: 'a, T: Pod> Arg<'a> for $map {
            #[inline]
            fn push_to(self, list: &mut ArgList<'a>) {
                let $this = self;
                list.push_bytes(&$this.descriptor, ParamKind::Bytes).$note::<T>($memory);
            }
        }
    )*};
}

arguments! {
    &'m TensorMap<Slice<'_, T>> => reads(|map| map.memory),
    &'m TensorMap<SliceMut<'_, T>> => reads(|map| &map.memory),
    &'m TensorMap<View<T>> => reads(|map| map.memory.read()),
    &'m mut TensorMap<SliceMut<'_, T>> => writes(|map| &mut map.memory),
    &'m mut TensorMap<View<T>> => writes(|map| map.memory.write()),
}
