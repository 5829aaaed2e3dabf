//! A library for Python that changes another library's tensor in place, through DLPack.
//!
//! `tests/reference/dlpack.py` loads it, and has the Python side of the protocol.

use std::sync::LazyLock;

use streamexec::dlpack::ffi::DLManagedTensorVersioned as Managed;
use streamexec::dlpack::{DataType, Tensor, stream_argument};
use streamexec::{Error, Grid, ModuleSpec, Result, Stream};

static KERNELS: ModuleSpec = ModuleSpec::from_source(include_str!("kernels/saxpy.cu"));
static STREAM: LazyLock<Result<Stream>> = LazyLock::new(|| streamexec::default_device()?.stream());

/// What to give `__dlpack__` as its stream, or -1 for none.
#[unsafe(no_mangle)]
pub extern "C" fn our_stream() -> i64 {
    STREAM.as_ref().ok().and_then(|stream| stream_argument(stream).ok()?).unwrap_or(-1)
}

/// Takes an `f32` tensor, adds 1 to each element, and gives it back for use on `their_stream`.
///
/// # Safety
/// `managed` is a valid tensor that the caller gives up, and that is ready on [`our_stream`].
/// `their_stream` is a stream of its device, which outlives the returned tensor and its work.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn add_one(managed: *mut Managed, their_stream: i64) -> *mut Managed {
    // SAFETY: the caller guarantees the tensor and the stream. saxpy touches only the first n
    // elements, and writes only y.
    let add = || unsafe {
        let stream = STREAM.clone()?;
        let tensor = Tensor::import(&stream, managed)?;
        if tensor.dtype() != DataType::float(32) || !tensor.is_contiguous() || tensor.is_read_only()
        {
            return Err(Error::unsupported("anything but a writable f32 tensor in C order"));
        }
        let y = tensor.memory().cast::<f32>()?;
        let n = u32::try_from(y.len()).map_err(|_| Error::unsupported("so long a tensor"))?;
        let (saxpy, mut ones) =
            (stream.device().modules().kernel(&KERNELS, "saxpy")?, stream.alloc(y.len())?);
        stream.fill(&mut ones, 1.0f32)?;
        stream.launch(saxpy, Grid::covering(y.len()), (y.write(), &ones, 1.0f32, n))?;
        tensor.export::<Managed>(Some(their_stream))
    };
    add().inspect_err(|error| eprintln!("{error}")).map_or(std::ptr::null_mut(), |out| out.as_ptr())
}
