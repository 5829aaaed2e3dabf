//! The shape of a launch.

/// A size along up to three axes. It is made from a number, or from an array of one to three.
///
/// ```
/// assert_eq!(gpu_core::Extent::from([16, 8]).0, [16, 8, 1]);
/// ```
#[doc(alias = "dim3")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extent(pub [u64; 3]);

macro_rules! extents {
    ($($number:ty),*) => {$(
        impl From<$number> for Extent {
            #[inline]
            fn from(x: $number) -> Self {
                [x].into()
            }
        }

        impl<const N: usize> From<[$number; N]> for Extent {
            #[inline]
            fn from(sizes: [$number; N]) -> Self {
                const { assert!(N >= 1 && N <= 3, "an extent has one to three axes") };
                // A negative size becomes one that no launch accepts.
                let widen = |&size: &$number| u64::try_from(size).unwrap_or(u64::MAX);
                Self(std::array::from_fn(|axis| sizes.get(axis).map_or(1, widen)))
            }
        }
    )*};
}

extents!(i32, u32, u64, usize);

/// How many threads a launch has, and how they are grouped into blocks.
///
/// ```
/// use gpu_core::Grid;
///
/// assert_eq!(Grid::covering(1000), Grid::new(4, 256));
/// assert_eq!(Grid::tiling([1920, 1080], [16, 16]), Grid::new([120, 68], [16, 16]));
/// ```
#[doc(alias = "LaunchConfig")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Grid {
    /// Blocks along each axis. With none along any, the launch does nothing.
    pub blocks: [u64; 3],
    /// Threads along each axis of a block.
    pub threads: [u64; 3],
    /// Bytes of dynamic shared memory for each block.
    pub shared_memory: usize,
}

impl Grid {
    /// A grid as in `<<<blocks, threads>>>`. The launch checks it against the device's limits.
    #[inline]
    pub fn new(blocks: impl Into<Extent>, threads: impl Into<Extent>) -> Self {
        Self { blocks: blocks.into().0, threads: threads.into().0, shared_memory: 0 }
    }

    /// The fewest blocks of 256 threads that give each of `len` elements a thread.
    #[inline]
    pub fn covering(len: usize) -> Self {
        Self::tiling(len, 256)
    }

    /// The fewest blocks of the given shape that give each element of an array a thread.
    #[inline]
    pub fn tiling(elements: impl Into<Extent>, threads: impl Into<Extent>) -> Self {
        let (elements, threads) = (elements.into().0, threads.into().0);
        let blocks = std::array::from_fn(|axis| elements[axis].div_ceil(threads[axis].max(1)));
        Self { blocks, threads, shared_memory: 0 }
    }

    /// Gives each block dynamic shared memory, up to all that the device has.
    #[inline]
    #[must_use]
    pub fn shared_memory(self, bytes: usize) -> Self {
        Self { shared_memory: bytes, ..self }
    }
}
