//! Arrays in a plug-in's memory, and copies to and from them.

use std::fmt;

use gpu_core::{Error, ErrorKind, Result};
use gpu_exec::{ArrayShape, Element, ElementType, Storage};
use pjrt_sys::{
    PJRT_Buffer, PJRT_Buffer_MemoryLayout, PJRT_Buffer_MemoryLayout_Tiled,
    PJRT_Buffer_MemoryLayout_Type, PJRT_Error, PJRT_Event, PJRT_HostBufferSemantics, Routine,
};

use crate::axis_order::AxisOrder;
use crate::calls::{args, list};
use crate::handle::Owned;
use crate::{Device, element, invalid};

const TILED: PJRT_Buffer_MemoryLayout_Type =
    PJRT_Buffer_MemoryLayout_Type::PJRT_Buffer_MemoryLayout_Type_Tiled;

/// An array on a plug-in's device. The work that computes its contents may still be running.
///
/// ```ignore,standalone_crate
/// # let path = std::env::var_os("STREAMEXEC_TEST_PLUGIN").unwrap();
/// # let device = unsafe { gpu_pjrt::Plugin::load(path, &[])? }.device(0)?;
/// let matrix = device.upload(&[1, 2, 3, 4, 5, 6], [2, 3])?;
/// assert_eq!(matrix.shape().to_string(), "i32[2, 3]");
/// assert_eq!(matrix.download::<i32>()?, [1, 2, 3, 4, 5, 6]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "PJRT_Buffer")]
pub struct Buffer {
    pub(crate) handle: Owned<PJRT_Buffer>,
    pub(crate) device: Device,
    pub(crate) shape: ArrayShape,
    /// The order of its axes in memory, if the plug-in reports it.
    pub(crate) order: Option<AxisOrder>,
}

impl Device {
    /// Copies elements, given in C order, to a new buffer with these dimensions.
    ///
    /// # Errors
    /// `InvalidArgument` if the product of `dims` is not the number of elements, or the plug-in's
    /// error, such as `OutOfMemory`.
    #[doc(alias = "PJRT_Client_BufferFromHostBuffer")]
    pub fn upload<T: Element>(&self, elements: &[T], dims: impl AsRef<[usize]>) -> Result<Buffer> {
        self.upload_bytes(bytemuck::cast_slice(elements), ArrayShape::of::<T>(dims))
    }

    /// Like [`upload`](Self::upload), for an element type that is known only at run time.
    ///
    /// # Errors
    /// Those of `upload`, and `InvalidArgument` for a `bool` byte other than 0 or 1.
    pub fn upload_bytes(&self, bytes: &[u8], shape: ArrayShape) -> Result<Buffer> {
        check_len(&shape, bytes)?;
        if shape.element() == ElementType::Bool && bytes.iter().any(|&byte| byte > 1) {
            return Err(invalid(format!("an array of {shape} holds a byte other than 0 and 1")));
        }
        let dims: Result<Vec<i64>, _> = shape.dims().iter().map(|&len| len.try_into()).collect();
        let dims = dims.map_err(|_| invalid(format!("{shape} is too large")))?;
        // XLA multiplies an empty array's other dimensions without checking for overflow, so that
        // is checked here.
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
        // SAFETY: `bytes` has the shape's length, and with these semantics the plug-in reads it
        // only during the call. The caller of this routine owns the returned event and buffer.
        let handle = unsafe {
            let made =
                calls.call("upload an array", args).map_err(|error| error.on_device(self))?;
            drop(Owned::new(calls, made.done_with_host_buffer));
            Owned::new(calls, made.buffer)?
        };
        let buffer = Buffer { handle, device: *self, shape, order: None };
        Ok(Buffer { order: buffer.query_order(), ..buffer })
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

    /// Waits for its contents, and returns them in C order.
    ///
    /// # Errors
    /// `InvalidArgument` if `T` is not its element type, `OutOfMemory` if the host has no room, or
    /// the error of the run that was to compute it.
    #[doc(alias = "PJRT_Buffer_ToHostBuffer")]
    pub fn download<T: Element>(&self) -> Result<Vec<T>> {
        if self.shape.element() != T::TYPE {
            return Err(invalid(format!("the buffer is {}, not of {}", self.shape, T::TYPE)));
        }
        let mut elements = self.host_vec()?;
        self.download_bytes(bytemuck::cast_slice_mut(&mut elements)).map(|()| elements)
    }

    /// Like [`download`](Self::download), for any element type, into existing memory.
    ///
    /// # Errors
    /// `InvalidArgument` if `to` is not exactly the array's length, and otherwise those of
    /// `download`.
    pub fn download_bytes(&self, to: &mut [u8]) -> Result<()> {
        check_len(&self.shape, to)?;
        let c = AxisOrder::c(&self.shape);
        match &self.order {
            _ if to.is_empty() => self.wait(),
            // Some plug-ins ignore the requested layout and copy in the buffer's own. So that is
            // the one requested, and the elements are reordered here.
            Some(order) if *order != c => {
                let mut bytes = self.host_vec()?;
                self.copy_out(order, &mut bytes).map(|()| order.copy_to_c(&self.shape, &bytes, to))
            }
            _ => self.copy_out(&c, to),
        }
    }

    fn host_vec<T: Element>(&self) -> Result<Vec<T>> {
        bytemuck::try_zeroed_vec(self.shape.byte_len()? / size_of::<T>()).map_err(|()| {
            Error::new(ErrorKind::OutOfMemory, format!("the host has no room for {}", self.shape))
        })
    }

    fn copy_out(&self, order: &AxisOrder, to: &mut [u8]) -> Result<()> {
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
        // SAFETY: the layout outlives the call, and `to` stays borrowed until the wait below has
        // ended. That wait cannot be missing, because `Calls::new` refuses a plug-in without it.
        let copied = unsafe { Owned::new(self.device.calls(), self.call(WHAT, args)?.event) }?;
        copied.wait(WHAT).map_err(|error| error.on_device(self.device))
    }

    /// Waits until its contents have been computed.
    ///
    /// # Errors
    /// The error of the run that was to compute them.
    #[doc(alias("PJRT_Event_Await", "block_until_ready"))]
    pub fn wait(&self) -> Result<()> {
        self.event()?.wait("compute an array").map_err(|error| error.on_device(self.device))
    }

    /// Whether [`wait`](Self::wait) would return at once.
    ///
    /// # Errors
    /// The plug-in's error, if it cannot answer.
    #[doc(alias = "PJRT_Event_IsReady")]
    pub fn is_ready(&self) -> Result<bool> {
        self.event()?.is_ready()
    }

    /// Its device address. Use it only to compare buffers, as to check that a donated buffer became
    /// the result. A plug-in may wait for the contents first.
    ///
    /// # Errors
    /// The plug-in's error, if it cannot answer.
    #[doc(alias = "PJRT_Buffer_UnsafePointer")]
    pub fn address(&self) -> Result<usize> {
        let args = args!(PJRT_Buffer_UnsafePointer_Args { buffer: self.handle.raw() });
        // SAFETY: `self.handle` keeps the buffer alive, and the routine takes no other pointer.
        Ok(unsafe { self.call("find a buffer's address", args) }?.buffer_pointer)
    }

    /// The bytes that it takes on the device, with any padding.
    ///
    /// # Errors
    /// The plug-in's error, if it cannot answer.
    #[doc(alias = "PJRT_Buffer_OnDeviceSizeInBytes")]
    pub fn size_on_device(&self) -> Result<usize> {
        let args = args!(PJRT_Buffer_OnDeviceSizeInBytes_Args { buffer: self.handle.raw() });
        // SAFETY: `self.handle` keeps the buffer alive, and the routine takes no other pointer.
        Ok(unsafe { self.call("find a buffer's size", args) }?.on_device_size_in_bytes)
    }

    fn event(&self) -> Result<Owned<PJRT_Event>> {
        let args = args!(PJRT_Buffer_ReadyEvent_Args { buffer: self.handle.raw() });
        // SAFETY: `self.handle` keeps the buffer alive, and the routine's caller owns the returned
        // event.
        unsafe { Owned::new(self.device.calls(), self.call("wait for a buffer", args)?.event) }
    }

    fn query_order(&self) -> Option<AxisOrder> {
        let args = args!(PJRT_Buffer_GetMemoryLayout_Args { buffer: self.handle.raw() });
        // SAFETY: `self.handle` keeps the buffer alive, which owns the list of axes. The union's
        // `tiled` member is read only if `type_` selects it.
        unsafe {
            let layout = self.call("find a buffer's layout", args).ok()?.layout;
            if layout.type_ != TILED {
                return None;
            }
            let tiled = layout.__bindgen_anon_1.tiled;
            AxisOrder::new(&self.shape, list(tiled.minor_to_major, tiled.minor_to_major_size))
        }
    }

    /// # Safety
    /// `args` meets the conditions that `pjrt_c_api.h` states for its routine.
    unsafe fn call<R: Routine<Output = *mut PJRT_Error>>(&self, what: &str, args: R) -> Result<R> {
        // SAFETY: the caller guarantees that `args` is valid for its routine.
        unsafe { self.device.calls().call(what, args) }
            .map_err(|error| error.on_device(self.device))
    }
}

fn check_len(shape: &ArrayShape, bytes: &[u8]) -> Result<()> {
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
