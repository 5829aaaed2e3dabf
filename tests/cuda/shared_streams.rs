//! What another library's graph keeps alive.

use std::sync::Arc;

use streamexec_tests::{CaptureMode, Failure, Kernels, eventually};

use crate::vendor::VENDOR;

#[test]
fn retained_value_lasts_until_the_graph_is_destroyed_and_its_replay_has_ended() {
    VENDOR.run(|device, driver| {
        let (other, value, kernels) = (driver.other_library(0), Arc::new(()), Kernels::on(device)?);
        let (captured, stream) = (other.create_stream(), device.stream()?);
        other.begin_capture(captured, CaptureMode::Global);
        device.with_current(|raw| {
            // SAFETY: the stream is live, and dropping the value only counts.
            unsafe {
                raw.shared_streams().unwrap().retain_in_capture(captured, Box::new(value.clone()))
            };
            Ok(())
        })?;
        let graph = other.end_capture(captured).unwrap();
        kernels.stall(&stream, 1)?;
        other.replay(graph, stream.as_raw()?);
        other.destroy_graph(graph);
        assert_eq!(Arc::strong_count(&value), 2);
        driver.open_gate(1);
        assert!(eventually(|| Arc::strong_count(&value) == 1));
        Ok(())
    });
}

#[test]
fn value_that_no_graph_can_take_is_leaked() {
    for routine in ["cuStreamGetCaptureInfo_v2", "cuUserObjectCreate", "cuGraphRetainUserObject"] {
        VENDOR.run(|device, driver| {
            let (other, value) = (driver.other_library(0), Arc::new(()));
            let captured = other.create_stream();
            other.begin_capture(captured, CaptureMode::Global);
            driver.fail(Failure::with(VENDOR.unknown).of(routine));
            device.with_current(|raw| {
                // SAFETY: the stream is live, and dropping the value only counts.
                unsafe {
                    raw.shared_streams()
                        .unwrap()
                        .retain_in_capture(captured, Box::new(value.clone()))
                };
                Ok(())
            })?;
            other.destroy_graph(other.end_capture(captured).unwrap());
            assert_eq!((driver.count(routine), Arc::strong_count(&value)), (1, 2));
            Ok(())
        });
    }
}
