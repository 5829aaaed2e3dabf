//! A strided array over a view.

use std::ops::Range;

use gpu_core::{DevicePtr, Error, Pod, Result, View};

use crate::{DataType, invalid};

/// Device memory with an element type, a shape and strides. Clones share the memory.
///
/// ```
/// use gpu_dlpack::{DataType, Tensor};
///
/// # let stream = gpu_host::new_device()?.stream()?;
/// let memory = stream.zeros::<f32>(6)?.into_view();
/// let matrix = Tensor::new(memory.clone(), DataType::float(32), &[2, 3], None)?;
/// let transposed = Tensor::new(memory, DataType::float(32), &[3, 2], Some(&[1, 3]))?;
/// assert_eq!(matrix.strides(), [3, 1]);
/// assert!(matrix.is_contiguous() && !transposed.is_contiguous());
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tensor {
    /// From the lowest element to the end of the highest.
    pub(crate) bytes: View<u8>,
    pub(crate) layout: Layout,
    pub(crate) is_read_only: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub(crate) dtype: DataType,
    pub(crate) shape: Vec<i64>,
    pub(crate) strides: Vec<i64>,
    /// The byte range that the elements span, relative to the element whose indices are all zero.
    /// With negative strides it starts below zero.
    pub(crate) extent: Range<i64>,
}

impl Layout {
    pub(crate) fn new(dtype: DataType, shape: &[i64], strides: Option<&[i64]>) -> Result<Self> {
        let bits = i64::from(dtype.bits) * i64::from(dtype.lanes);
        if bits == 0 || bits % 8 != 0 {
            return Err(Error::unsupported(format_args!("an element of {bits} bits")));
        }
        let strides = strides.map_or_else(|| c_order(shape), Vec::from);
        let extent = || {
            let (mut low, mut high) = (0i64, 1i64);
            for (len, &stride) in shape.iter().zip(&strides) {
                let reach = (len - 1).checked_mul(stride)?;
                (low, high) = (low.checked_add(reach.min(0))?, high.checked_add(reach.max(0))?);
            }
            let extent = low.checked_mul(bits / 8)?..high.checked_mul(bits / 8)?;
            extent.end.checked_sub(extent.start).map(|_| extent)
        };
        let extent = match shape.iter().min() {
            _ if shape.len() != strides.len() => None,
            Some(..0) => None,
            Some(0) => Some(0..0),
            _ => extent(),
        };
        let extent = extent.ok_or_else(|| {
            invalid(format!("no array has the shape {shape:?} and the strides {strides:?}"))
        })?;
        Ok(Self { dtype, shape: shape.into(), strides, extent })
    }

    pub(crate) fn byte_len(&self) -> usize {
        (self.extent.end - self.extent.start) as usize
    }
}

fn c_order(shape: &[i64]) -> Vec<i64> {
    let mut strides = vec![1i64; shape.len()];
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis].saturating_mul(shape[axis].max(1));
    }
    strides
}

impl Tensor {
    /// Makes a tensor of existing memory, which must start at the element with the lowest address.
    ///
    /// Strides are in elements, and `None` means C order.
    ///
    /// # Errors
    /// `InvalidArgument` if the shape and strides are inconsistent or reach past the memory, and
    /// `Unsupported` for elements that are not whole bytes.
    pub fn new<T: Pod>(
        memory: impl Into<View<T>>,
        dtype: DataType,
        shape: &[i64],
        strides: Option<&[i64]>,
    ) -> Result<Self> {
        let layout = Layout::new(dtype, shape, strides)?;
        let bytes = memory.into().into_bytes().view(..layout.byte_len())?;
        Ok(Self { bytes, layout, is_read_only: false })
    }

    /// The memory, from the lowest element to the highest.
    pub fn memory(&self) -> &View<u8> {
        &self.bytes
    }

    /// The address of the element whose indices are all zero.
    pub fn address(&self) -> DevicePtr {
        self.bytes.address().offset(self.layout.extent.start.unsigned_abs() as usize)
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DataType {
        self.layout.dtype
    }

    /// The size along each axis.
    pub fn shape(&self) -> &[i64] {
        &self.layout.shape
    }

    /// The stride along each axis, in elements.
    pub fn strides(&self) -> &[i64] {
        &self.layout.strides
    }

    /// Whether its elements lie in C order with no gap.
    pub fn is_contiguous(&self) -> bool {
        let mut axes = self.shape().iter().zip(self.strides()).zip(c_order(self.shape()));
        self.bytes.is_empty() || axes.all(|((&len, &stride), dense)| len == 1 || stride == dense)
    }

    /// Whether its producer forbids writing it.
    pub fn is_read_only(&self) -> bool {
        self.is_read_only
    }
}
