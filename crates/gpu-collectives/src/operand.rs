//! The memory that a collective takes.

use gpu_core::{ArgList, Buffer, Pod, Slice, SliceMut, View};
use gpu_exec::{Element, Use, Value};

pub(crate) use sealed::Operand;

/// Elements that are read: a buffer, a slice, a view, or a [`Value`] of a recorded program.
pub trait Source<'a, T>: sealed::Reads<'a> {}

/// Elements that are written: a buffer, a slice, or a [`Value`] of a recorded program.
pub trait Destination<'a, T>: sealed::Writes<'a> {}

mod sealed {
    use super::*;

    #[derive(Debug)]
    pub enum Operand<'a> {
        Read(Slice<'a, u8>),
        Written(SliceMut<'a, u8>),
        /// With its bytes.
        Recorded(Use, usize),
    }

    pub trait Reads<'a> {
        fn read(self) -> Operand<'a>;
    }

    pub trait Writes<'a> {
        fn written(self) -> Operand<'a>;
    }
}

impl<'a> Operand<'a> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Read(slice) => slice.len(),
            Self::Written(slice) => slice.len(),
            Self::Recorded(_, len) => *len,
        }
    }

    pub(crate) fn push_to(self, args: &mut ArgList<'a>) {
        match self {
            Self::Read(slice) => args.push(slice),
            Self::Written(slice) => args.push(slice),
            Self::Recorded(value, _) => args.push(value),
        };
    }
}

macro_rules! operands {
    ($public:ident, $sealed:ident::$method:ident, $make:expr, $slice:ident: $($memory:ty),*) => {$(
        impl<'a, 's: 'a, T: Pod> $public<'a, T> for $memory {}

        impl<'a, 's: 'a, T: Pod> sealed::$sealed<'a> for $memory {
            fn $method(self) -> Operand<'a> {
                $make($slice::<T>::from(self).bytes())
            }
        }
    )*};
}

operands!(Source, Reads::read, Operand::Read, Slice: Slice<'s, T>, &'s Buffer<T>, &'s View<T>);
operands!(Source, Reads::read, Operand::Read, Slice: &'s Slice<'_, T>, &'s SliceMut<'_, T>);
operands!(Destination, Writes::written, Operand::Written, SliceMut: SliceMut<'s, T>);
operands!(Destination, Writes::written, Operand::Written, SliceMut: &'s mut SliceMut<'_, T>);
operands!(Destination, Writes::written, Operand::Written, SliceMut: &'s mut Buffer<T>);

impl<T: Element> Source<'_, T> for Value<T> {}

impl<'a, T: Element> sealed::Reads<'a> for Value<T> {
    fn read(self) -> Operand<'a> {
        Operand::Recorded(self.read(), self.len() * size_of::<T>())
    }
}

impl<T: Element> Destination<'_, T> for Value<T> {}

impl<'a, T: Element> sealed::Writes<'a> for Value<T> {
    fn written(self) -> Operand<'a> {
        Operand::Recorded(self.write(), self.len() * size_of::<T>())
    }
}
