//! The arguments of a run.

use gpu_core::{Pinned, Slice};

use crate::{Element, ElementType, Scalar, Storage, Tree};

/// One leaf of a run's arguments. `&array`, `array`, a number and `&pinned` each convert to one.
#[derive(Debug)]
#[non_exhaustive]
pub enum Input<'a, B> {
    /// The run leaves it as it is.
    Borrowed(&'a B),
    /// The run takes it, and makes it an output or frees it.
    Donated(B),
    /// A number.
    Scalar(Scalar),
    /// The bytes of pinned elements of that type, to be prefetched.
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
