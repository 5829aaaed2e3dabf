//! An array's type and shape, and the reordering of its bytes.

use std::fmt;

use anyhow::{Result, anyhow, ensure};

use super::Element;
use crate::memory;

/// NumPy's own limit.
const MAX_AXES: usize = 64;

/// A type and a shape whose size in bytes fits in an `isize`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    element: Element,
    shape: Vec<usize>,
}

impl Layout {
    pub fn new(element: Element, shape: Vec<usize>) -> Result<Self> {
        ensure!(shape.len() <= MAX_AXES, "a shape has at most {MAX_AXES} axes");
        let layout = Self { element, shape };
        // As in NumPy, the other axes' product must not overflow even if one axis is empty.
        let mut lengths = layout.shape.iter().filter(|&&len| len != 0);
        let bytes = lengths.try_fold(element.size(), |bytes, &len| bytes.checked_mul(len));
        match bytes.map(isize::try_from) {
            Some(Ok(_)) => Ok(layout),
            _ => Err(anyhow!("{layout} is larger than any memory")),
        }
    }

    pub fn element(&self) -> Element {
        self.element
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The size in bytes.
    pub fn bytes(&self) -> usize {
        self.shape.iter().product::<usize>() * self.element.size()
    }

    /// Converts between native byte order and the given one, in either direction.
    pub fn convert_byte_order(&self, data: &mut [u8], big_endian: bool) {
        if big_endian != cfg!(target_endian = "big") && self.element.size() > 1 {
            data.chunks_exact_mut(self.element.size()).for_each(<[u8]>::reverse);
        }
    }

    pub fn fortran_to_c(&self, data: Vec<u8>) -> Result<Vec<u8>> {
        reverse_axes(data, self.shape.iter().copied(), self.element.size())
    }

    pub fn c_to_fortran(&self, data: Vec<u8>) -> Result<Vec<u8>> {
        reverse_axes(data, self.shape.iter().copied().rev(), self.element.size())
    }
}

/// Reorders data whose first axis varies fastest so that its last does.
fn reverse_axes(data: Vec<u8>, shape: impl Iterator<Item = usize>, size: usize) -> Result<Vec<u8>> {
    let mut stride = 1;
    let mut axes = Vec::new();
    for len in shape.filter(|&len| len != 1) {
        axes.push((len, stride));
        stride *= len;
    }
    if axes.len() < 2 || data.is_empty() {
        return Ok(data);
    }
    let mut result = memory::zeroed(data.len())?;
    match size {
        1 => gather::<1>(&mut result, &data, &axes),
        2 => gather::<2>(&mut result, &data, &axes),
        4 => gather::<4>(&mut result, &data, &axes),
        _ => gather::<8>(&mut result, &data, &axes),
    }
    Ok(result)
}

/// Fills `to` in order from `from`, which is walked along axes of (length, stride).
fn gather<const SIZE: usize>(to: &mut [u8], from: &[u8], axes: &[(usize, usize)]) {
    match *axes {
        [] => {}
        [(_, stride)] => {
            let values = from.as_chunks::<SIZE>().0.iter().step_by(stride);
            to.as_chunks_mut().0.iter_mut().zip(values).for_each(|(to, from)| *to = *from);
        }
        [(len, stride), ref inner @ ..] => {
            for (index, part) in to.chunks_exact_mut(to.len() / len).enumerate() {
                gather::<SIZE>(part, &from[index * stride * SIZE..], inner);
            }
        }
    }
}

/// Prints as in an `out:` argument: `f32:4x256`.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lengths: Vec<_> = self.shape.iter().map(usize::to_string).collect();
        match lengths.as_slice() {
            [] => write!(f, "one {}", self.element),
            _ => write!(f, "{}:{}", self.element, lengths.join("x")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fortran_order_becomes_c_order_and_back() {
        let layout = Layout::new(Element::U8, vec![2, 1, 3, 2]).unwrap();
        let fortran = vec![0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11];
        let c = layout.fortran_to_c(fortran.clone()).unwrap();
        assert_eq!(c, (0..12).collect::<Vec<u8>>());
        assert_eq!(layout.c_to_fortran(c).unwrap(), fortran);
    }

    #[test]
    fn a_size_that_overflows_is_refused_even_beside_an_empty_axis() {
        assert!(Layout::new(Element::U16, vec![usize::MAX / 2]).is_err());
        assert!(Layout::new(Element::U8, vec![usize::MAX, usize::MAX, 0]).is_err());
    }
}
