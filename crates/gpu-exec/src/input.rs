//! The arguments of a run.

use gpu_core::{Pinned, Slice};

use crate::{Element, ElementType, Scalar, Storage, Tree};

/// One argument of a run.
///
/// It rarely needs naming: `&array`, `array`, a number and `&pinned` each convert to one. Use it
/// for a list whose length is known only at run time.
///
/// ```
/// use gpu_exec::{Array, Input, Tree};
///
/// # let stream = gpu_host::new_device()?.stream()?;
/// let (weights, state) = (Array::from(stream.zeros::<f32>(4)?), Array::from(stream.zeros::<f32>(4)?));
/// let arguments: Tree<Input<'_, Array>> = vec![Input::Borrowed(&weights), Input::Donated(state)].into();
/// assert_eq!(arguments.leaves().count(), 2);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub enum Input<'a, B> {
    /// An array that the run only reads.
    Borrowed(&'a B),
    /// An array that the run takes over, to reuse as an output or to free.
    Donated(B),
    /// A number.
    Scalar(Scalar),
    /// Pinned host memory and its element type. It is copied to the device ahead of the run.
    Pinned(Slice<'a, u8>, ElementType),
}

impl<'a, B: Storage> From<&'a B> for Tree<Input<'a, B>> {
    fn from(buffer: &'a B) -> Self {
        Self::Leaf(Input::Borrowed(buffer))
    }
}

impl<B: Storage> From<B> for Tree<Input<'_, B>> {
    fn from(buffer: B) -> Self {
        Self::Leaf(Input::Donated(buffer))
    }
}

impl<'a, B> From<Input<'a, B>> for Tree<Input<'a, B>> {
    fn from(input: Input<'a, B>) -> Self {
        Self::Leaf(input)
    }
}

impl<'a, B: Storage, T: Element> From<&'a Pinned<T>> for Tree<Input<'a, B>> {
    fn from(pinned: &'a Pinned<T>) -> Self {
        Self::Leaf(Input::Pinned(Slice::from(pinned).bytes(), T::TYPE))
    }
}
