//! An argument once it is on the device.

use anyhow::{Context, Result};
use streamexec::{ArgList, Buffer, ParamKind, Stream};

use crate::argument::{Argument, Scalar, Value};
use crate::array::{Array, Class, Element, Format, Layout};
use crate::memory;

pub enum Operand<'a> {
    Scalar(&'a Scalar),
    Array(DeviceArray),
}

pub struct DeviceArray {
    pub layout: Layout,
    pub format: Format,
    pub buffer: Buffer<u8>,
    is_output: bool,
    /// A copy of an input's first contents, which is kept if the kernel runs more than once.
    original: Option<Buffer<u8>>,
}

impl<'a> Operand<'a> {
    pub fn load(argument: &'a Argument, stream: &Stream, repeats: bool) -> Result<Self> {
        let is_output = argument.output().is_some();
        let context = || format!("cannot make room for `{}`", argument.text);
        let (layout, format, buffer, original) = match &argument.value {
            Value::Scalar(scalar) => return Ok(Self::Scalar(scalar)),
            Value::Out { layout, format, .. } => {
                let zeros = || stream.zeros(layout.bytes());
                let buffer = allocate(stream, layout, zeros).with_context(context)?;
                (layout.clone(), format.clone(), buffer, None)
            }
            Value::In(path) | Value::InOut(path) => {
                let Array { layout, data, format, .. } = Array::read_argument(path, is_output)?;
                let upload =
                    || allocate(stream, &layout, || stream.upload(&data)).with_context(context);
                let (buffer, original) = (upload()?, repeats.then(upload).transpose()?);
                (layout, format, buffer, original)
            }
        };
        Ok(Self::Array(DeviceArray { layout, format, buffer, is_output, original }))
    }

    pub fn element(&self) -> Element {
        match self {
            Self::Scalar(scalar) => scalar.element,
            Self::Array(array) => array.layout.element(),
        }
    }

    /// Undoes a run. Inputs are restored too, since kernels such as reductions work in place.
    pub fn restore(&mut self, stream: &Stream) -> Result<()> {
        if let Self::Array(DeviceArray { buffer, original, .. }) = self {
            match original {
                Some(original) => stream.copy(buffer, &*original)?,
                None => stream.fill(buffer, 0)?,
            }
        }
        Ok(())
    }

    pub fn push_to<'b>(&'b mut self, list: &mut ArgList<'b>) {
        match self {
            Self::Scalar(Scalar { element, bytes }) => match element.class() {
                Class::Float => list.push_bytes(bytes, ParamKind::Float),
                _ => list.push_bytes(bytes, ParamKind::Integer),
            },
            Self::Array(DeviceArray { buffer, is_output: true, .. }) => list.push(buffer),
            Self::Array(DeviceArray { buffer, .. }) => list.push(&*buffer),
        };
    }
}

/// Makes a buffer with `make`. On the CPU it takes host memory, so that is checked first.
fn allocate(
    stream: &Stream,
    layout: &Layout,
    make: impl FnOnce() -> streamexec::Result<Buffer<u8>>,
) -> Result<Buffer<u8>> {
    if stream.device().info().direct_host_copies {
        memory::check_available(layout.bytes())?;
    }
    let buffer = make()?;
    // The system counts the buffer as used only once it has been filled, which the next check
    // relies on.
    stream.synchronize()?;
    Ok(buffer)
}
