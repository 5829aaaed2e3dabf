//! What safety costs in driver calls.

use gpu_core::Rows;
use streamexec_tests::Kernels;

use super::{MIB, VENDOR, work_during};

#[test]
fn work_on_one_stream_adds_no_driver_call() {
    VENDOR.run(|device, driver| {
        let (stream, kernels) = (device.stream()?, Kernels::on(device)?);
        let (mut a, mut b) = (stream.upload(&[1; 64])?, stream.alloc(64)?);
        let calls = work_during(driver, || {
            (0..100).try_for_each(|_| {
                kernels.add(&stream, &mut b, &a, 1)?;
                kernels.add(&stream, &mut a, &b, 1)
            })
        });
        assert_eq!(calls, [VENDOR.launch; 200]);
        assert_eq!(work_during(driver, || stream.copy(&mut b, &a)).len(), 1);
        assert_eq!(work_during(driver, || stream.fill(&mut b, 7)).len(), 1);
        assert_eq!(work_during(driver, || stream.upload_into(&mut b, &[1; 64])).len(), 1);
        Ok(())
    });
}

#[test]
fn crossing_streams_adds_one_event_and_one_wait() {
    VENDOR.run(|device, driver| {
        let (a, b, kernels) = (device.stream()?, device.stream()?, Kernels::on(device)?);
        let (mut x, mut y) = (a.zeros(64)?, a.zeros(64)?);
        let mut calls = work_during(driver, || kernels.add(&b, &mut y, &x, 1));
        calls.retain(|call| call != VENDOR.create_event);
        assert_eq!(calls[..3], [VENDOR.record_event, VENDOR.wait_event, VENDOR.launch]);
        // Memory that has crossed once gets the event for its next crossing in advance.
        assert!(calls.len() == 3 || calls[3..] == [VENDOR.record_event], "{calls:?}");

        let calls = work_during(driver, || {
            (0..10).try_for_each(|_| {
                kernels.add(&a, &mut x, &y, 1)?;
                kernels.add(&b, &mut y, &x, 1)
            })
        });
        let count = |routine| calls.iter().filter(|&call| call == routine).count();
        assert_eq!([VENDOR.launch, VENDOR.wait_event].map(count), [20, 20]);
        assert!(count(VENDOR.record_event) <= 21, "{calls:?}");
        Ok(())
    });
}

#[test]
fn work_that_is_known_to_be_over_or_was_waited_for_adds_nothing() {
    VENDOR.run(|device, driver| {
        let (a, b, kernels) = (device.stream()?, device.stream()?, Kernels::on(device)?);
        let (finished, mut out) = (a.zeros(64)?, b.alloc(64)?);
        a.synchronize()?;
        assert_eq!(
            work_during(driver, || kernels.add(&b, &mut out, &finished, 1)),
            [VENDOR.launch]
        );
        let awaited = a.zeros(64)?;
        b.wait(&a.record()?)?;
        assert_eq!(work_during(driver, || kernels.add(&b, &mut out, &awaited, 1)), [VENDOR.launch]);
        Ok(())
    });
}

#[test]
fn buffer_that_stays_on_its_new_stream_stops_costing_events() {
    VENDOR.run(|device, driver| {
        let (a, b) = (device.stream()?, device.stream()?);
        let mut buffer = a.zeros::<u32>(4)?;
        (0..200).try_for_each(|_| b.fill(&mut buffer, 1))?;
        assert_eq!(work_during(driver, || b.fill(&mut buffer, 1)).len(), 1);
        Ok(())
    });
}

#[test]
fn warm_allocation_and_its_drop_call_no_driver() {
    VENDOR.run(|device, driver| {
        device.set_memory_caching(true);
        let stream = device.stream()?;
        drop((stream.zeros::<u8>(MIB)?, device.alloc_pinned::<u8>(MIB)?));
        let calls = driver.calls_during(|| {
            for len in [MIB, 1, MIB / 2, MIB] {
                drop((stream.alloc::<u8>(len).unwrap(), device.alloc_pinned::<u8>(len).unwrap()));
            }
        });
        assert_eq!(calls, [""; 0]);
        Ok(())
    });
}

#[test]
fn kernel_is_looked_up_once() {
    VENDOR.run(|device, driver| {
        let module = Kernels::on(device)?.0;
        assert_eq!(driver.calls_during(|| drop(module.kernel("add").unwrap())), [""; 0]);
        Ok(())
    });
}

#[test]
fn empty_buffers_and_grids_call_no_driver() {
    VENDOR.run(|device, driver| {
        let (stream, kernels) = (device.stream()?, Kernels::on(device)?);
        let calls = work_during(driver, || {
            let (mut a, b) = (stream.zeros(0)?, stream.upload(&[])?);
            stream.fill(&mut a, 1)?;
            stream.copy(&mut a, &b)?;
            stream.copy_rows(
                &mut a,
                &b,
                Rows { count: 3, width: 0, to_pitch: 0, from_pitch: 0 },
            )?;
            kernels.add(&stream, &mut a, &b, 1)?;
            stream.download(&a)?;
            stream.download_pinned(&a)?.into_vec()?;
            device.register(Vec::<u8>::new()).map(drop).map_err(Into::into)
        });
        assert_eq!(calls, [""; 0]);
        device.synchronize()?;
        assert_eq!(driver.count(VENDOR.free), 0);
        Ok(())
    });
}

#[test]
fn small_uploads_never_wait_for_a_busy_stream() {
    VENDOR.run(|device, driver| {
        let (stream, kernels) = (device.stream()?, Kernels::on(device)?);
        let mut sums = stream.zeros(500)?;
        kernels.stall(&stream, 1)?;
        for round in 0..500 {
            let input = stream.upload(&[round as u32; 16])?;
            kernels.add(&stream, sums.slice_mut(round..=round)?, &input, 1)?;
        }
        for _ in 0..8 {
            stream.upload(&vec![0u8; MIB])?;
        }
        assert!(!driver.is_open(1) && !stream.is_idle()?);
        assert!(stream.download(&sums)?.into_iter().eq(1..=500));
        Ok(())
    });
}

#[test]
fn pinned_staging_is_made_on_first_need_and_stays_within_64_mib() {
    VENDOR.run(|device, driver| {
        let pinned = || -> u64 {
            let calls = driver.calls().into_iter();
            calls.filter(|call| call.routine == VENDOR.alloc_pinned).map(|call| call.bytes).sum()
        };
        device.stream()?.zeros::<u8>(MIB)?;
        assert_eq!(pinned(), 0);
        let data = vec![1u8; 9 * MIB];
        std::thread::scope(|scope| {
            for _ in 0..20 {
                scope.spawn(|| {
                    let stream = device.stream().unwrap();
                    let mut buffer = stream.upload(&data).unwrap();
                    for _ in 0..4 {
                        stream.upload_into(buffer.slice_mut(..MIB).unwrap(), &data[..MIB]).unwrap();
                    }
                    assert!(stream.download(&buffer).unwrap() == data);
                });
            }
        });
        assert_eq!(pinned(), device.staging_bytes() as u64);
        assert!((1..=64 << 20).contains(&pinned()), "{}", pinned());
        Ok(())
    });
}

#[test]
fn events_are_reused_over_a_long_run_of_crossings() {
    VENDOR.run(|device, driver| {
        let streams = [device.stream()?, device.stream()?];
        let mut buffer = streams[0].zeros::<u32>(4)?;
        for round in 0..1000 {
            streams[round % 2].fill(&mut buffer, 1)?;
            // The runtime is never told that the work has finished. It has to find out.
            if round % 20 == 0 {
                let (send, receive) = std::sync::mpsc::channel();
                streams[round % 2].callback(move || send.send(()).unwrap())?;
                receive.recv().unwrap();
            }
        }
        assert!(driver.count(VENDOR.create_event) <= 200, "{}", driver.count(VENDOR.create_event));
        Ok(())
    });
}
