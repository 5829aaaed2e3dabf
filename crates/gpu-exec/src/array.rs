//! The buffers and the queue of the backends of `gpu-core`.

use std::sync::Arc;

use gpu_core::{
    Allocator, Buffer, Device, DevicePtr, Error, ErrorKind, Result, Slice, SliceMut, Stream, View,
};

use crate::{ArrayShape, Element, Operand, Queue, Storage, invalid};

/// Device memory with a shape, in C order. Clones share the memory, as those of a [`View`] do.
#[derive(Clone, Debug)]
pub struct Array {
    /// As long as the shape says.
    pub(crate) bytes: View<u8>,
    shape: ArrayShape,
}

impl Array {
    /// Every array starts at a multiple of this many bytes, so kernels can use vector loads.
    pub const ALIGNMENT: usize = 16;

    /// Gives a buffer or a view axes whose product is its length.
    pub fn new<T: Element>(
        elements: impl Into<View<T>>,
        dims: impl AsRef<[usize]>,
    ) -> Result<Self> {
        Self::from_bytes(elements.into().into_bytes(), ArrayShape::of::<T>(dims))
    }

    /// The same, for an element type that is known only at run time.
    pub fn from_bytes(bytes: View<u8>, shape: ArrayShape) -> Result<Self> {
        fills(&shape, &bytes)?;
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

    /// Its elements, to be read.
    pub fn read<T: Element>(&self) -> Result<Slice<'_, T>> {
        self.holds::<T>()?.read().cast()
    }

    /// Its elements, to be written.
    pub fn write<T: Element>(&mut self) -> Result<SliceMut<'_, T>> {
        self.holds::<T>()?.write().cast()
    }

    /// A view that shares its elements. Once the array is dropped, that can become a [`Buffer`].
    pub fn view<T: Element>(&self) -> Result<View<T>> {
        self.holds::<T>()?.cast()
    }

    /// Its memory.
    pub fn into_bytes(self) -> View<u8> {
        self.bytes
    }

    fn holds<T: Element>(&self) -> Result<&View<u8>> {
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

fn fills(shape: &ArrayShape, bytes: &View<u8>) -> Result<()> {
    match shape.byte_len()? == bytes.len() {
        true => Ok(()),
        false => Err(invalid(format!("{} bytes are not an array of {shape}", bytes.len()))),
    }
}

/// It gets one axis.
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
        fills(shape, &self.bytes).map(|()| self.shape.clone_from(shape))
    }
}

impl Operand<'_, Array> {
    /// What a kernel gets for it.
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
        // The run would follow the addresses in a table that nothing has written: another device can
        // fault before its part, and a capture keeps it for later.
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
