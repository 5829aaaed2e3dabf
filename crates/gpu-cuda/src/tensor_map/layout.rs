//! The shape of a tensor and its tiles, and the hardware's rules for them.

/// The type of a tensor's elements, which decides how TMA reduces them and fills out-of-bounds reads.
///
/// ```
/// use gpu_cuda::{Element, TensorLayout};
///
/// let layout = TensorLayout::new(Element::Bf16, &[4096, 1024], &[64, 64]);
/// ```
#[doc(alias = "CUtensorMapDataType")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Element {
    U8,
    U16,
    U32,
    I32,
    U64,
    I64,
    F16,
    Bf16,
    F32,
    /// An `f32` that is rounded to TensorFloat-32 as it is loaded.
    Tf32,
    F64,
}

impl Element {
    pub(super) fn size(self) -> u64 {
        match self {
            Self::U8 => 1,
            Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::U32 | Self::I32 | Self::F32 | Self::Tf32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::Tf32 | Self::F64)
    }
}

/// The span within which a tile's 16-byte chunks are permuted in shared memory, to avoid bank
/// conflicts.
///
/// ```
/// use gpu_cuda::{Element, Swizzle, TensorLayout};
///
/// // A row of 64 halves fills the span of 128 bytes.
/// let layout = TensorLayout::new(Element::F16, &[4096, 1024], &[64, 64]).swizzle(Swizzle::Bytes128);
/// ```
#[doc(alias = "CUtensorMapSwizzle")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Swizzle {
    Bytes32 = 32,
    Bytes64 = 64,
    Bytes128 = 128,
}

/// The granularity at which a load fills the L2 cache from device memory.
///
/// ```
/// use gpu_cuda::{Element, L2Promotion, TensorLayout};
///
/// let layout = TensorLayout::new(Element::F32, &[1024], &[256]).l2_promotion(L2Promotion::Bytes256);
/// ```
#[doc(alias = "CUtensorMapL2promotion")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum L2Promotion {
    Bytes64,
    Bytes128,
    Bytes256,
}

/// The shape of a tensor and of its tiles. It is checked when a [`TensorMap`](crate::TensorMap) is
/// made from it.
///
/// Sizes count elements. Axes come **innermost first**, like the coordinates that a kernel gives
/// TMA: a matrix is `[columns, rows]`.
///
/// ```
/// use gpu_cuda::{Element, TensorLayout};
///
/// // 100 rows of 30 floats, padded to 32, in tiles of 4 rows of 8.
/// let layout = TensorLayout::new(Element::F32, &[30, 100], &[8, 4]).strides(&[1, 32]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TensorLayout {
    pub(super) element: Element,
    pub(super) shape: Vec<usize>,
    pub(super) tile: Vec<u32>,
    strides: Option<Vec<usize>>,
    pub(super) steps: Vec<u32>,
    pub(super) swizzle: Option<Swizzle>,
    pub(super) promotion: Option<L2Promotion>,
    pub(super) nan_fill: bool,
}

const MAX_AXES: usize = 5;

/// The stride of each axis in bytes, with zeros after the last.
pub(super) type ByteStrides = [u64; MAX_AXES];

impl TensorLayout {
    /// A dense tensor of one to five axes, which is copied in tiles of up to 256 along each. A row
    /// of the tensor and one of a tile are each a multiple of 16 bytes.
    #[doc(alias = "boxDim", alias = "globalDim")]
    pub fn new(element: Element, shape: &[usize], tile: &[u32]) -> Self {
        Self {
            element,
            shape: shape.to_vec(),
            tile: tile.to_vec(),
            strides: None,
            steps: vec![1; shape.len()],
            swizzle: None,
            promotion: None,
            nan_fill: false,
        }
    }

    /// Sets the distance between neighbours along each axis. The first is 1, and the others are
    /// multiples of 16 bytes. Rows may then be of any length.
    #[doc(alias = "globalStrides")]
    #[must_use]
    pub fn strides(self, strides: &[usize]) -> Self {
        Self { strides: Some(strides.to_vec()), ..self }
    }

    /// Copies only every n-th element of a tile along each axis, with n up to 8. The first is 1.
    #[doc(alias = "elementStrides")]
    #[must_use]
    pub fn steps(self, steps: &[u32]) -> Self {
        Self { steps: steps.to_vec(), ..self }
    }

    /// Swizzles tiles in shared memory. A tile's row must fit in the span.
    #[must_use]
    pub fn swizzle(self, swizzle: Swizzle) -> Self {
        Self { swizzle: Some(swizzle), ..self }
    }

    /// Makes loads fill the L2 cache in larger pieces.
    #[must_use]
    pub fn l2_promotion(self, promotion: L2Promotion) -> Self {
        Self { promotion: Some(promotion), ..self }
    }

    /// Makes out-of-bounds floats load as NaN instead of zero.
    #[doc(alias = "oobFill")]
    #[must_use]
    pub fn nan_fill(self) -> Self {
        Self { nan_fill: true, ..self }
    }

    /// Checks the layout over `len` bytes at `address`. The driver would not say which rule is
    /// broken, and does not know where the memory ends.
    pub(super) fn check(&self, address: u64, len: usize) -> Result<ByteStrides, String> {
        macro_rules! require {
            ($holds:expr, $($message:tt)*) => {
                if !$holds {
                    return Err(format!($($message)*));
                }
            };
        }
        let Self { shape, tile, steps, element, .. } = self;
        let (axes, size) = (shape.len(), element.size());
        require!((1..=MAX_AXES).contains(&axes), "it has {axes} axes, not 1 to {MAX_AXES}");
        let strides = self.strides.clone().unwrap_or_else(|| dense(shape));
        for (what, given) in
            [("tile", tile.len()), ("strides", strides.len()), ("steps", steps.len())]
        {
            require!(given == axes, "the shape has {axes} axes, but the {what} {given}");
        }
        let is_size = |&len: &usize| (1..=1 << 32).contains(&(len as u64));
        require!(shape.iter().all(is_size), "each size in the shape {shape:?} must be 1 to 2^32");
        let within = |all: &[u32], most| all.iter().all(|n| (1..=most).contains(n));
        require!(within(tile, 256), "each size in the tile {tile:?} must be 1 to 256");
        require!(within(steps, 8) && steps[0] == 1, "the steps {steps:?} must be 1, then 1 to 8");
        require!(strides[0] == 1, "the innermost axis comes first, and its stride must be 1");
        require!(!self.nan_fill || element.is_float(), "{element:?} has no NaN to fill with");
        require!(address.is_multiple_of(16), "the memory must start at a multiple of 16 bytes");

        let row = u64::from(tile[0]) * size;
        require!(row.is_multiple_of(16), "a tile's row is {row} bytes, not a multiple of 16");
        let span = self.swizzle.map_or(row, |swizzle| swizzle as u64);
        require!(row <= span, "a tile's row is {row} bytes, more than the swizzle's {span}");

        let (mut bytes, mut reach) = (ByteStrides::default(), u128::from(size));
        for axis in 0..axes {
            let stride = (strides[axis] as u64).saturating_mul(size);
            require!(
                axis == 0 || (stride.is_multiple_of(16) && stride < 1 << 40),
                "axis {axis} has a stride of {stride} bytes, not a multiple of 16 below 2^40"
            );
            bytes[axis] = stride;
            reach += u128::from(stride) * (shape[axis] as u128 - 1);
        }
        require!(reach <= len as u128, "it reaches over {reach} bytes, but the memory has {len}");
        Ok(bytes)
    }
}

fn dense(shape: &[usize]) -> Vec<usize> {
    let next =
        |stride: &mut usize, &len| Some(std::mem::replace(stride, stride.saturating_mul(len)));
    shape.iter().scan(1, next).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(shape: &[usize], tile: &[u32]) -> TensorLayout {
        TensorLayout::new(Element::F32, shape, tile)
    }

    #[test]
    fn tensor_must_end_within_its_memory() {
        let dense = floats(&[8, 3, 2], &[4, 1, 1]);
        assert_eq!(dense.check(0, 192), Ok([4, 32, 96, 0, 0]));
        assert!(dense.check(0, 191).unwrap_err().contains("192 bytes"));
        let padded = floats(&[5, 3], &[4, 1]).strides(&[1, 8]);
        assert_eq!(padded.check(0, 84), Ok([4, 32, 0, 0, 0]));
        assert!(padded.check(0, 83).is_err());
    }

    #[test]
    fn each_broken_rule_is_named() {
        let good = || floats(&[64, 4], &[16, 2]);
        for (layout, cause) in [
            (floats(&[], &[]), "0 axes"),
            (floats(&[4; 6], &[4; 6]), "6 axes"),
            (floats(&[64, 4], &[16]), "the tile 1"),
            (good().strides(&[64]), "the strides 1"),
            (good().steps(&[]), "the steps 0"),
            (floats(&[64, 0], &[16, 2]), "shape [64, 0]"),
            (floats(&[64, 4], &[260, 2]), "1 to 256"),
            (floats(&[64, 4], &[3, 2]), "12 bytes"),
            (floats(&[63, 4], &[16, 2]), "252 bytes"),
            (floats(&[u32::MAX as usize - 3; 5], &[4; 5]), "axis 2"),
            (good().strides(&[4, 1]), "innermost"),
            (good().strides(&[1, usize::MAX]), "axis 1"),
            (good().steps(&[1, 9]), "steps [1, 9]"),
            (good().swizzle(Swizzle::Bytes32), "swizzle's 32"),
            (TensorLayout::new(Element::I32, &[4], &[4]).nan_fill(), "no NaN"),
        ] {
            let message = layout.check(0, 1024).unwrap_err();
            assert!(message.contains(cause), "{message}");
        }
        assert!(good().check(8, 1024).unwrap_err().contains("must start"));
        assert!(good().swizzle(Swizzle::Bytes64).nan_fill().check(16, 1024).is_ok());
    }
}
