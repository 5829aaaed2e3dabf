//! DLPack's rules, on the CPU.

#![allow(clippy::unwrap_used)]

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use gpu_core::{ErrorKind, Result};
use gpu_dlpack::ffi::{DLDevice, DLManagedTensor, DLManagedTensorVersioned as Versioned, DLTensor};
use gpu_dlpack::{DataType, Tensor};

#[repr(C)]
struct Theirs {
    managed: Versioned,
    axes: [i64; 4],
    data: [i32; 8],
    deleted: Sender<[i32; 8]>,
}

/// Two rows of three, the last row first, from element 1 of 8. Deleting it sends its data.
fn theirs(change: impl FnOnce(&mut Versioned)) -> (*mut Versioned, Receiver<[i32; 8]>) {
    unsafe extern "C" fn delete(managed: *mut Versioned) {
        // SAFETY: it is the first field of the box below.
        let theirs = unsafe { Box::from_raw(managed.cast::<Theirs>()) };
        theirs.deleted.send(theirs.data).unwrap();
    }
    let ((deleted, receiver), whole) =
        (mpsc::channel(), Box::into_raw(Box::<Theirs>::new_uninit()));
    let whole = whole.cast::<Theirs>();
    // SAFETY: the box is new, and is filled here.
    unsafe {
        let (data, shape) =
            ((&raw mut (*whole).data).cast(), (&raw mut (*whole).axes).cast::<i64>());
        let (device, dtype) = (DLDevice { device_type: 1, device_id: 0 }, DataType::int(32));
        let dl_tensor = DLTensor {
            data,
            device,
            ndim: 2,
            dtype,
            shape,
            strides: shape.add(2),
            byte_offset: 16,
        };
        let manager_ctx = std::ptr::null_mut();
        let mut managed =
            Versioned { version: [1, 1], manager_ctx, deleter: Some(delete), flags: 0, dl_tensor };
        change(&mut managed);
        whole.write(Theirs { managed, axes: [2, 3, -3, 1], data: [0; 8], deleted });
    }
    (whole.cast(), receiver)
}

#[test]
fn imported_tensor_is_deleted_only_after_the_work_on_it() -> Result<()> {
    let (stream, (managed, deleted)) = (gpu_host::new_device()?.stream()?, theirs(|_| ()));
    // SAFETY: the tensor is valid, and nothing else uses it.
    let tensor = unsafe { Tensor::import(&stream, managed) }?;
    assert_eq!((tensor.shape(), tensor.strides()), (&[2, 3][..], &[-3, 1][..]));
    assert!(!tensor.is_contiguous() && tensor.address() == tensor.memory().address().offset(12));
    stream.callback(|| std::thread::sleep(Duration::from_millis(20)))?;
    stream.fill(tensor.memory().cast::<i32>()?.write(), 7)?;
    drop(tensor);
    assert_eq!(deleted.iter().collect::<Vec<_>>(), [[0, 7, 7, 7, 7, 7, 7, 0]]);
    Ok(())
}

#[test]
fn tensor_that_is_refused_is_deleted_too() -> Result<()> {
    let stream = gpu_host::new_device()?.stream()?;
    let changes: [(fn(&mut Versioned), _); 5] = [
        (|it| it.version = [2, 0], ErrorKind::Unsupported),
        (|it| it.dl_tensor.device.device_type = 2, ErrorKind::WrongDevice),
        (|it| it.dl_tensor.ndim = -1, ErrorKind::InvalidArgument),
        (|it| it.dl_tensor.shape = std::ptr::null_mut(), ErrorKind::InvalidArgument),
        (|it| it.dl_tensor.dtype.bits = 4, ErrorKind::Unsupported),
    ];
    for (change, kind) in changes {
        let (managed, deleted) = theirs(change);
        // SAFETY: what is wrong with it is found before it is used.
        assert_eq!(unsafe { Tensor::import(&stream, managed) }.unwrap_err().kind(), kind);
        assert_eq!(deleted.iter().count(), 1);
    }
    Ok(())
}

#[test]
fn exported_tensor_is_ready_at_its_own_address_and_lives_until_its_deleter() -> Result<()> {
    let stream = gpu_host::new_device()?.stream()?;
    let mut buffer = stream.zeros::<f32>(6)?;
    stream.callback(|| std::thread::sleep(Duration::from_millis(20)))?;
    stream.fill(&mut buffer, 2.5)?;
    let (address, view) = (buffer.address(), buffer.into_view());
    assert!(Tensor::new(view.clone(), DataType::float(32), &[2, 4], None).is_err());
    let tensor = Tensor::new(view, DataType::float(32), &[2, 3], None)?;
    // SAFETY: the CPU takes no stream, and the tensor is read before it is deleted.
    unsafe {
        let managed = tensor.export::<DLManagedTensor>(None)?.as_ptr();
        let DLTensor { data, strides, .. } = (*managed).dl_tensor;
        assert_eq!((data.addr() as u64, *strides.cast::<[i64; 2]>()), (address.0, [3, 1]));
        assert_eq!(*data.cast::<[f32; 6]>(), [2.5; 6]);
        assert_eq!(stream.device().memory_stats().in_use, 512);
        (*managed).deleter.unwrap()(managed);
    }
    assert_eq!(stream.device().memory_stats().in_use, 0);
    Ok(())
}
