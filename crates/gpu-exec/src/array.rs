//! [`Array`] and [`Stream`]: the buffer and queue types of executables on `gpu-core`'s backends.

use std::sync::Arc;

use gpu_core::{
    Allocator, Buffer, Device, DevicePtr, Error, ErrorKind, Result, Slice, SliceMut, Stream, View,
};

use crate::{ArrayShape, Element, Operand, Queue, Storage, invalid};

/// Device memory with an element type and a shape, in C order. It is what executables take and
/// return.
///
/// Clones share the memory, as clones of a [`View`] do. An array can be donated only while it has
/// no clone.
///
/// ```
/// use gpu_exec::Array;
///
/// # let stream = gpu_host::new_device()?.stream()?;
/// let mut matrix = Array::new(stream.zeros::<f32>(6)?.into_view(), [2, 3])?;
/// assert_eq!(matrix.shape().to_string(), "f32[2, 3]");
/// stream.fill(matrix.write()?, 1.5f32)?;
/// assert_eq!(stream.download(matrix.read::<f32>()?)?, [1.5; 6]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Array {
    /// Its length is always the shape's length in bytes.
    pub(crate) bytes: View<u8>,
    shape: ArrayShape,
}

impl Array {
    /// Every array starts at a multiple of this many bytes, so kernels can use vector loads.
    pub const ALIGNMENT: usize = 16;

    /// Wraps a buffer or a view as an array with these dimensions.
    ///
    /// # Errors
    /// `InvalidArgument` if the product of `dims` is not the number of elements, or the address is
    /// not a multiple of [`ALIGNMENT`](Self::ALIGNMENT).
    pub fn new<T: Element>(
        elements: impl Into<View<T>>,
        dims: impl AsRef<[usize]>,
    ) -> Result<Self> {
        Self::from_bytes(elements.into().into_bytes(), ArrayShape::of::<T>(dims))
    }

    /// Like [`new`](Self::new), for an element type that is known only at run time.
    ///
    /// # Errors
    /// `InvalidArgument` if the length does not match the shape, or the address is not aligned.
    pub fn from_bytes(bytes: View<u8>, shape: ArrayShape) -> Result<Self> {
        check_len(&shape, &bytes)?;
        if !bytes.address().0.is_multiple_of(Self::ALIGNMENT as u64) {
            return Err(invalid(format!("{bytes:?} is not aligned to {} bytes", Self::ALIGNMENT)));
        }
        Ok(Self { bytes, shape })
    }

    /// Its element type and axes.
    pub fn shape(&self) -> &ArrayShape {
        &self.shape
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        self.bytes.device()
    }

    /// The address of its first element.
    pub fn address(&self) -> DevicePtr {
        self.bytes.address()
    }

    /// Borrows the elements for reading, as a kernel's argument or the source of a copy.
    ///
    /// # Errors
    /// `InvalidArgument` if `T` is not the array's element type.
    pub fn read<T: Element>(&self) -> Result<Slice<'_, T>> {
        self.bytes_of::<T>()?.read().cast()
    }

    /// Borrows the elements for writing.
    ///
    /// # Errors
    /// `InvalidArgument` if `T` is not the array's element type.
    pub fn write<T: Element>(&mut self) -> Result<SliceMut<'_, T>> {
        self.bytes_of::<T>()?.write().cast()
    }

    /// Returns a view that shares the elements. Once the array is dropped, the view can become a
    /// [`Buffer`].
    ///
    /// # Errors
    /// `InvalidArgument` if `T` is not the array's element type.
    pub fn view<T: Element>(&self) -> Result<View<T>> {
        self.bytes_of::<T>()?.cast()
    }

    /// Drops the shape, and returns the memory.
    pub fn into_bytes(self) -> View<u8> {
        self.bytes
    }

    fn bytes_of<T: Element>(&self) -> Result<&View<u8>> {
        match self.shape.element() == T::TYPE {
            true => Ok(&self.bytes),
            false => Err(invalid(format!("the array is {}, and holds no {}", self.shape, T::TYPE))),
        }
    }

    pub(crate) fn alloc(
        stream: &Stream,
        shape: &ArrayShape,
        allocator: Option<&Arc<dyn Allocator>>,
    ) -> Result<Self> {
        let bytes = match allocator {
            Some(allocator) => stream.alloc_in(Arc::clone(allocator), shape.byte_len()?),
            None => stream.alloc(shape.byte_len()?),
        };
        Ok(Self { bytes: bytes?.into_view(), shape: shape.clone() })
    }
}

fn check_len(shape: &ArrayShape, bytes: &View<u8>) -> Result<()> {
    match shape.byte_len()? == bytes.len() {
        true => Ok(()),
        false => Err(invalid(format!("{} bytes are not an array of {shape}", bytes.len()))),
    }
}

/// Makes a one-dimensional array.
impl<T: Element> From<Buffer<T>> for Array {
    fn from(buffer: Buffer<T>) -> Self {
        Self { shape: ArrayShape::of::<T>([buffer.len()]), bytes: buffer.into_view().into_bytes() }
    }
}

impl Storage for Array {
    fn shape(&self) -> &ArrayShape {
        &self.shape
    }

    fn is_shared(&self) -> bool {
        self.bytes.is_shared()
    }

    fn reshape(&mut self, shape: &ArrayShape) -> Result<()> {
        check_len(shape, &self.bytes).map(|()| self.shape.clone_from(shape))
    }
}

impl Operand<'_, Array> {
    /// The 64 bits that a kernel receives: an array's address, or a scalar's bytes.
    pub(crate) fn word(&self) -> u64 {
        match self {
            Self::Buffer(array) => array.address().0,
            Self::Scalar(scalar) => u64::from_ne_bytes(scalar.to_bytes()),
        }
    }
}

impl Queue for Stream {
    type Buffer = Array;

    fn admit(&self, array: &Array) -> Result<()> {
        if array.device() == self.device() {
            return Ok(());
        }
        let (owner, own) = (array.device().info(), self.device().info());
        Err(Error::new(ErrorKind::WrongDevice, format!("an array of {owner} was given to {own}")))
    }

    fn admit_transfer(&self, transfer: &Self) -> Result<()> {
        // In both cases the run could follow the addresses in a tuple table that was never written:
        // another device can fault before it writes the table, and a capture only records the
        // write.
        if transfer.device() != self.device() {
            return Err(Error::new(
                ErrorKind::WrongDevice,
                "the transfer stream is another device's",
            ));
        }
        match transfer.is_capturing() && transfer != self {
            true => Err(invalid("the transfer stream is a capture's, and the run is not in it")),
            false => Ok(()),
        }
    }

    fn allocate(
        &self,
        shape: &ArrayShape,
        _bytes: usize,
        allocator: Option<&Arc<dyn Allocator>>,
    ) -> Result<Option<Array>> {
        Array::alloc(self, shape, allocator).map(Some)
    }

    fn duplicate(
        &self,
        array: &Array,
        allocator: Option<&Arc<dyn Allocator>>,
    ) -> Result<Option<Array>> {
        self.prefetch(array.bytes.read(), &array.shape, allocator).map(Some)
    }

    fn prefetch(
        &self,
        bytes: Slice<'_, u8>,
        shape: &ArrayShape,
        allocator: Option<&Arc<dyn Allocator>>,
    ) -> Result<Array> {
        let copy = Array::alloc(self, shape, allocator)?;
        self.copy(copy.bytes.write(), bytes).map(|()| copy)
    }

    fn tuple_table(
        &self,
        entries: &[Operand<'_, Array>],
        allocator: Option<&Arc<dyn Allocator>>,
    ) -> Result<Array> {
        let words: Vec<_> = entries.iter().map(Operand::word).collect();
        let mut table = Array::alloc(self, &ArrayShape::of::<u64>([words.len()]), allocator)?;
        self.upload_into(table.write()?, &words).map(|()| table)
    }
}
