//! The backend beside another library that is capturing a stream.

use streamexec_tests::{CaptureMode, Kernels, PER_THREAD_STREAM, compute, eventually};

use super::{MIB, VENDOR};

#[test]
fn allocations_frees_queries_and_waits_leave_another_librarys_capture_valid() {
    for mode in [CaptureMode::Global, CaptureMode::ThreadLocal] {
        VENDOR.run(|device, driver| {
            device.set_memory_caching(false);
            let other = driver.other_library(0);
            let captured = other.create_stream();
            other.begin_capture(captured, mode);

            compute(device)?;
            let (stream, kernels) = (device.stream()?, Kernels::on(device)?);
            let (mut registered, pinned) =
                (device.register(vec![0u8; 4])?, device.pinned_from(&[1; 4])?);
            kernels.stall(&stream, 1)?;
            stream.copy(&mut registered, &pinned)?;
            drop((stream.zeros::<u8>(4 * MIB)?, registered, pinned, kernels));
            let event = stream.record()?;
            assert!(!stream.is_idle()?);
            event.synchronize()?;
            // These are the background thread's.
            assert!(eventually(|| [VENDOR.unregister, VENDOR.free_pinned]
                .iter()
                .all(|it| driver.count(it) > 0)));
            stream.synchronize()?;

            assert!(other.end_capture(captured).is_some(), "{:#?}", driver.complaints());
            Ok(())
        });
    }
}

#[test]
fn threads_capture_mode_is_put_back() {
    VENDOR.run(|device, driver| {
        let (other, stream) = (driver.other_library(0), device.stream()?);
        stream.synchronize()?;
        let (captured, idle) = (other.create_stream(), other.create_stream());
        other.begin_capture(captured, CaptureMode::Global);
        assert!(!other.try_synchronize(idle) && other.end_capture(captured).is_none());
        assert!(driver.complaints()[0].contains("capture mode"));
        Ok(())
    });
}

#[test]
fn backend_tells_per_thread_and_capturing_streams() {
    VENDOR.run(|device, driver| {
        let other = driver.other_library(0);
        let (stream, idle) = (other.create_stream(), other.create_stream());
        device.with_current(|raw| {
            let shared = raw.shared_streams().unwrap();
            assert!(shared.is_per_thread(PER_THREAD_STREAM) && !shared.is_per_thread(stream));
            // SAFETY: the stream lives as long as the driver.
            let is_capturing = || unsafe { shared.is_capturing(stream) };
            assert!(!is_capturing()?);
            other.begin_capture(stream, CaptureMode::Global);
            assert!(is_capturing()?);
            // That invalidates the capture, which still has to be ended.
            assert!(!other.try_synchronize(idle) && driver.complaints().len() == 1);
            assert!(is_capturing()? && other.end_capture(stream).is_none() && !is_capturing()?);
            Ok(())
        })
    });
}
