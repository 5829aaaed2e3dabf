//! Streams that another library owns, and may capture.

use gpu_conformance::fails;
use gpu_core::ErrorKind::{InvalidArgument, Unsupported};
use streamexec_tests::{CaptureMode, Kernels, Machine, PER_THREAD_STREAM, Rig};

use super::VENDOR;

#[test]
fn per_thread_stream_works_on_the_adopting_thread_and_is_refused_on_others() {
    VENDOR.run(|device, driver| {
        // SAFETY: the per-thread stream is always valid.
        let adopted = unsafe { device.adopt_stream(PER_THREAD_STREAM, ()) }?;
        let (kernels, mut buffer) = (Kernels::on(device)?, adopted.zeros::<u32>(4)?);
        driver.lock_gate(1);
        kernels.stall(&adopted, 1)?;
        adopted.fill(&mut buffer, 7)?;
        let elsewhere = || {
            fails(adopted.download(&buffer), InvalidArgument, &["per-thread"]);
            fails(adopted.zeros::<u32>(1), InvalidArgument, &["per-thread"]);
            fails(adopted.synchronize(), InvalidArgument, &["per-thread"]);
            // An ordinary stream is ordered after it, from any thread.
            device.stream()?.download_pinned(&buffer)
        };
        let seen = std::thread::scope(|scope| scope.spawn(elsewhere).join().unwrap())?;
        driver.open_gate(1);
        assert_eq!(seen.read()?, [7; 4]);
        assert_eq!(adopted.download(&buffer)?, [7; 4]);
        Ok(())
    });
}

#[test]
fn temporary_in_another_librarys_capture_is_not_reused_under_its_graph() {
    let folder = tempfile::tempdir().unwrap();
    let rig = Rig::new((VENDOR.install)(folder.path(), Machine::default()));
    // Where the driver cannot tell when a graph is gone, its memory is leaked on purpose.
    let test = || -> gpu_core::Result<()> {
        let (device, library) = (rig.backend.open(0)?, rig.driver.other_library(0));
        let raw = library.create_stream();
        // SAFETY: the other library never destroys its stream.
        let adopted = unsafe { device.adopt_stream(raw, ()) }?;
        let mut result = adopted.zeros::<u32>(4)?;
        adopted.synchronize()?;

        library.begin_capture(raw, CaptureMode::Global);
        let mut temporary = adopted.alloc::<u32>(4)?;
        adopted.fill(&mut temporary, 9)?;
        adopted.copy(&mut result, &temporary)?;
        drop(temporary);
        fails(adopted.upload(&[1u32]), Unsupported, &["capturing"]);
        fails(adopted.synchronize(), Unsupported, &["capturing"]);
        let graph = library.end_capture(raw).expect("a call has invalidated the capture");

        let unrelated = [(); 4].map(|()| adopted.upload(&[1u32; 4]).unwrap());
        library.replay(graph, raw);
        unrelated.iter().for_each(|buffer| assert_eq!(adopted.download(buffer).unwrap(), [1; 4]));
        assert_eq!(adopted.download(&result)?, [9; 4]);
        library.destroy_graph(graph);
        Ok(())
    };
    test().unwrap();
    assert_eq!(rig.driver.complaints(), [""; 0]);
}
