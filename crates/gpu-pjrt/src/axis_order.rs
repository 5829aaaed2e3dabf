//! The order of an array's axes in a device's memory.

use std::sync::Arc;

use gpu_exec::ArrayShape;

/// A permutation of a shape's axes, from the fastest-varying to the slowest, like XLA's
/// `minor_to_major`. It is normalized, so two are equal exactly when they lay the elements out
/// alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct AxisOrder(Arc<[i64]>);

impl AxisOrder {
    /// C order, in which the last axis is the fastest.
    pub(crate) fn c(shape: &ArrayShape) -> Self {
        Self((0..shape.dims().len() as i64).rev().collect())
    }

    /// Returns `None` if `axes` is not a permutation of this shape's axes.
    pub(crate) fn new(shape: &ArrayShape, axes: &[i64]) -> Option<Self> {
        let (dims, c) = (shape.dims(), Self::c(shape));
        if axes.len() != dims.len() || !c.0.iter().all(|axis| axes.contains(axis)) {
            return None;
        }
        // The position of an axis of length one makes no difference, nor does any in an empty
        // array. Such axes are kept where C order has them.
        let matters = |axis: &i64| dims[*axis as usize] > 1 && !dims.contains(&0);
        let mut moved = axes.iter().filter(|axis| matters(axis));
        let placed = c.0.iter().map(|axis| if matters(axis) { moved.next() } else { Some(axis) });
        placed.map(Option::<&i64>::copied).collect::<Option<_>>().map(Self)
    }

    pub(crate) fn axes(&self) -> &[i64] {
        &self.0
    }

    /// Copies an array from this order into C order. Both slices have the shape's length.
    pub(crate) fn copy_to_c(&self, shape: &ArrayShape, from: &[u8], to: &mut [u8]) {
        let (dims, size) = (shape.dims(), shape.element().size());
        let (mut strides, mut stride) = (vec![0; dims.len()], size);
        for &axis in self.axes() {
            strides[axis as usize] = stride;
            stride *= dims[axis as usize];
        }
        let (mut index, mut at) = (vec![0; dims.len()], 0);
        for element in to.chunks_exact_mut(size) {
            element.copy_from_slice(&from[at..at + size]);
            for axis in (0..dims.len()).rev() {
                index[axis] += 1;
                at += strides[axis];
                if index[axis] < dims[axis] {
                    break;
                }
                index[axis] = 0;
                at -= strides[axis] * dims[axis];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_differ_only_where_elements_would_move() {
        let is_c = |dims: [usize; 2]| {
            let shape = ArrayShape::of::<f32>(dims);
            AxisOrder::new(&shape, &[0, 1]).unwrap() == AxisOrder::c(&shape)
        };
        assert_eq!([[2, 3], [1, 3], [0, 3]].map(is_c), [false, true, true]);
    }

    #[test]
    fn a_list_that_lacks_an_axis_is_no_order() {
        for axes in [&[0][..], &[1, 1], &[0, 2], &[0, 1, 2]] {
            assert_eq!(AxisOrder::new(&ArrayShape::of::<u8>([2, 3]), axes), None);
        }
    }

    #[test]
    fn elements_are_put_in_c_order() {
        let (shape, mut to) = (ArrayShape::of::<u16>([2, 1, 3, 2]), [0u16; 12]);
        let from: Vec<u16> = (0..12).collect();
        let order = AxisOrder::new(&shape, &[1, 2, 0, 3]).unwrap();
        order.copy_to_c(&shape, bytemuck::cast_slice(&from), bytemuck::cast_slice_mut(&mut to));
        assert_eq!(to, [0, 6, 1, 7, 2, 8, 3, 9, 4, 10, 5, 11]);
    }
}
