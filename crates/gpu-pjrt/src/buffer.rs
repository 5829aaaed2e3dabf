//! Arrays in a plug-in's memory, and copies to and from them.

use std::fmt;

use gpu_core::{Error, ErrorKind, Result};
use gpu_exec::{ArrayShape, Element, ElementType, Storage};
use pjrt_sys::{
    PJRT_Buffer, PJRT_Buffer_MemoryLayout, PJRT_Buffer_MemoryLayout_Tiled,
    PJRT_Buffer_MemoryLayout_Type, PJRT_Error, PJRT_Event, PJRT_HostBufferSemantics, Routine,
};

use crate::calls::{args, list};
use crate::handle::Owned;
use crate::order::Order;
use crate::{Device, element, invalid};

const TILED: PJRT_Buffer_MemoryLayout_Type =
    PJRT_Buffer_MemoryLayout_Type::PJRT_Buffer_MemoryLayout_Type_Tiled;

/// An array on a plug-in's device. Its contents may still be in the making.
pub struct Buffer {
    pub(crate) handle: Owned<PJRT_Buffer>,
    pub(crate) device: Device,
    pub(crate) shape: ArrayShape,
    /// Where the plug-in tells it.
    pub(crate) order: Option<Order>,
}

impl Device {
    /// Copies elements in C order to a new buffer with these axes.
    pub fn upload<T: Element>(&self, elements: &[T], dims: impl AsRef<[usize]>) -> Result<Buffer> {
        self.upload_bytes(bytemuck::cast_slice(elements), ArrayShape::of::<T>(dims))
    }

    /// The same, for an element type that is known only at run time. A `bool` is a byte of 0 or 1.
    pub fn upload_bytes(&self, bytes: &[u8], shape: ArrayShape) -> Result<Buffer> {
        fills(&shape, bytes)?;
        if shape.element() == ElementType::Bool && bytes.iter().any(|&byte| byte > 1) {
            return Err(invalid(format!("an array of {shape} holds a byte other than 0 and 1")));
        }
        let dims: Result<Vec<i64>, _> = shape.dims().iter().map(|&len| len.try_into()).collect();
        let dims = dims.map_err(|_| invalid(format!("{shape} is too large")))?;
        // An empty array's other axes must still have a product, which XLA works out unchecked.
        let others: Vec<_> = shape.dims().iter().map(|&len| len.max(1)).collect();
        ArrayShape::new(shape.element(), others).byte_len()?;
        let args = args!(PJRT_Client_BufferFromHostBuffer_Args {
            client: self.client(),
            data: bytes.as_ptr().cast(),
            type_: element::to_pjrt(shape.element())?,
            dims: dims.as_ptr(),
            num_dims: dims.len(),
            host_buffer_semantics:
                PJRT_HostBufferSemantics::PJRT_HostBufferSemantics_kImmutableOnlyDuringCall,
            device: self.raw(),
        });
        let calls = self.calls();
        // SAFETY: the bytes fill the shape, and the plug-in is done with them when it returns. The
        // event and the buffer are then ours.
        let handle = unsafe {
            let made =
                calls.call("upload an array", args).map_err(|error| error.on_device(self))?;
            drop(Owned::new(calls, made.done_with_host_buffer));
            Owned::new(calls, made.buffer)?
        };
        let buffer = Buffer { handle, device: *self, shape, order: None };
        Ok(Buffer { order: buffer.ask_order(), ..buffer })
    }
}

impl Buffer {
    /// Its element type and axes.
    pub fn shape(&self) -> &ArrayShape {
        &self.shape
    }

    /// The device that it is on.
    pub fn device(&self) -> Device {
        self.device
    }

    /// Waits for its contents, and copies them out in C order.
    pub fn download<T: Element>(&self) -> Result<Vec<T>> {
        if self.shape.element() != T::TYPE {
            return Err(invalid(format!("the buffer is {}, not of {}", self.shape, T::TYPE)));
        }
        let mut elements = self.room()?;
        self.download_bytes(bytemuck::cast_slice_mut(&mut elements)).map(|()| elements)
    }

    /// The same, into memory of exactly its length, for any element type.
    pub fn download_bytes(&self, to: &mut [u8]) -> Result<()> {
        fills(&self.shape, to)?;
        let c = Order::c(&self.shape);
        match &self.order {
            _ if to.is_empty() => self.wait(),
            // Some plug-ins keep the buffer's order whichever is asked for, so only that is asked for.
            Some(order) if *order != c => {
                let mut bytes = self.room()?;
                self.copy_out(order, &mut bytes).map(|()| order.copy_to_c(&self.shape, &bytes, to))
            }
            _ => self.copy_out(&c, to),
        }
    }

    fn room<T: Element>(&self) -> Result<Vec<T>> {
        bytemuck::try_zeroed_vec(self.shape.byte_len()? / size_of::<T>()).map_err(|()| {
            Error::new(ErrorKind::OutOfMemory, format!("the host has no room for {}", self.shape))
        })
    }

    fn copy_out(&self, order: &Order, to: &mut [u8]) -> Result<()> {
        const WHAT: &str = "download an array";
        // With no layout, the copy could keep the device's padding.
        let mut layout = args!(PJRT_Buffer_MemoryLayout {
            struct_size: PJRT_Buffer_MemoryLayout::STRUCT_SIZE,
            type_: TILED,
        });
        layout.__bindgen_anon_1.tiled = args!(PJRT_Buffer_MemoryLayout_Tiled {
            struct_size: PJRT_Buffer_MemoryLayout_Tiled::STRUCT_SIZE,
            minor_to_major: order.axes().as_ptr(),
            minor_to_major_size: order.axes().len(),
        });
        let args = args!(PJRT_Buffer_ToHostBuffer_Args {
            src: self.handle.raw(),
            host_layout: &raw mut layout,
            dst: to.as_mut_ptr().cast(),
            dst_size: to.len(),
        });
        // SAFETY: the layout outlives the call. `to` stays borrowed until the copy's event has passed,
        // and every plug-in that is accepted can wait for an event.
        let copied = unsafe { Owned::new(self.device.calls(), self.call(WHAT, args)?.event) }?;
        copied.wait(WHAT).map_err(|error| error.on_device(self.device))
    }

    /// Waits for its contents. If the run that makes them has failed, this gives that error.
    pub fn wait(&self) -> Result<()> {
        self.event()?.wait("compute an array").map_err(|error| error.on_device(self.device))
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_ready(&self) -> Result<bool> {
        self.event()?.is_ready()
    }

    /// Its address, which only tells buffers apart: a donated buffer's passes to its result. A
    /// plug-in may wait for the contents first.
    pub fn address(&self) -> Result<usize> {
        let args = args!(PJRT_Buffer_UnsafePointer_Args { buffer: self.handle.raw() });
        // SAFETY: the buffer is alive.
        Ok(unsafe { self.call("find a buffer's address", args) }?.buffer_pointer)
    }

    /// The bytes that it takes on the device, with any padding.
    pub fn size_on_device(&self) -> Result<usize> {
        let args = args!(PJRT_Buffer_OnDeviceSizeInBytes_Args { buffer: self.handle.raw() });
        // SAFETY: the buffer is alive.
        Ok(unsafe { self.call("find a buffer's size", args) }?.on_device_size_in_bytes)
    }

    fn event(&self) -> Result<Owned<PJRT_Event>> {
        let args = args!(PJRT_Buffer_ReadyEvent_Args { buffer: self.handle.raw() });
        // SAFETY: the buffer is alive, and the event is ours.
        unsafe { Owned::new(self.device.calls(), self.call("wait for a buffer", args)?.event) }
    }

    fn ask_order(&self) -> Option<Order> {
        let args = args!(PJRT_Buffer_GetMemoryLayout_Args { buffer: self.handle.raw() });
        // SAFETY: the buffer is alive and owns the list, and the layout's type names its member.
        unsafe {
            let layout = self.call("find a buffer's layout", args).ok()?.layout;
            if layout.type_ != TILED {
                return None;
            }
            let tiled = layout.__bindgen_anon_1.tiled;
            Order::new(&self.shape, list(tiled.minor_to_major, tiled.minor_to_major_size))
        }
    }

    /// # Safety
    /// The arguments are as the header demands for their routine.
    unsafe fn call<R: Routine<Output = *mut PJRT_Error>>(&self, what: &str, args: R) -> Result<R> {
        // SAFETY: the caller makes the same promise.
        unsafe { self.device.calls().call(what, args) }
            .map_err(|error| error.on_device(self.device))
    }
}

fn fills(shape: &ArrayShape, bytes: &[u8]) -> Result<()> {
    let (needed, given) = (shape.byte_len()?, bytes.len());
    match needed == given {
        true => Ok(()),
        false => Err(invalid(format!("{shape} takes {needed} bytes, but {given} were given"))),
    }
}

impl Storage for Buffer {
    fn shape(&self) -> &ArrayShape {
        &self.shape
    }

    fn is_shared(&self) -> bool {
        false
    }

    /// A plug-in fixes a buffer's shape, and gives each output a buffer of its own shape.
    fn reshape(&mut self, shape: &ArrayShape) -> Result<()> {
        match *shape == self.shape {
            true => Ok(()),
            false => Err(Error::unsupported("reshaping a plug-in's buffer")),
        }
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} on {})", self.shape, self.device)
    }
}
