//! Errors after which a device runs nothing more.

use gpu_conformance::fails;
use gpu_core::ErrorKind::DeviceFault;
use streamexec_tests::Kernels;

use super::{MIB, TWO_DEVICES, VENDOR};

#[test]
fn after_a_trap_calls_give_the_first_cause_without_the_driver_and_every_drop_finishes() {
    for caching in [true, false] {
        VENDOR.run(|device, driver| {
            device.set_memory_caching(caching);
            let (a, b, kernels) = (device.stream()?, device.stream()?, Kernels::on(device)?);
            let (mut buffer, registered) = (a.upload(&[1u32; 4])?, device.register(vec![1u32; 4])?);
            kernels.stall(&a, 1)?;
            kernels.trap(&a)?;
            a.copy(&mut buffer, &registered)?;
            let _behind = (b.download_pinned(&buffer)?, b.record()?, b.timer()?);
            let first = fails(a.synchronize(), DeviceFault, &[&device.info().to_string()]);
            assert_eq!(first.code().unwrap().number, i64::from(VENDOR.trapped));
            let calls = driver.calls_during(|| {
                assert_eq!(fails(b.synchronize(), DeviceFault, &[]).to_string(), first.to_string());
                fails(b.zeros::<u8>(1), DeviceFault, &[first.message()]);
            });
            assert_eq!(calls, [""; 0]);
            Ok(())
        });
    }
}

#[test]
fn fault_in_the_middle_of_a_large_transfer_ends_it() {
    for is_upload in [true, false] {
        VENDOR.run(|device, _| {
            let (stream, kernels) = (device.stream()?, Kernels::on(device)?);
            let mut data = vec![1u8; 70 * MIB];
            let mut buffer = stream.alloc(data.len())?;
            kernels.stall(&stream, 1)?;
            kernels.trap(&stream)?;
            let outcome = match is_upload {
                true => stream.upload_into(&mut buffer, &data),
                false => stream.download_into(&mut data, &buffer),
            };
            fails(outcome, DeviceFault, &[]);
            Ok(())
        });
    }
}

#[test]
fn fault_on_one_device_spoils_only_what_it_was_writing_on_another() {
    VENDOR.run_on(TWO_DEVICES, |rig| {
        let (broken, sound) = (rig.backend.open(0)?.stream()?, rig.backend.open(1)?.stream()?);
        sound.device().set_memory_caching(true);
        let kernels = Kernels::on(broken.device())?;
        let (mut read, mut written) = (sound.zeros::<u8>(2 * MIB)?, sound.zeros::<u8>(2 * MIB)?);
        let mut between = broken.alloc(2 * MIB)?;
        kernels.stall(&broken, 1)?;
        kernels.trap(&broken)?;
        broken.copy(&mut between, &read)?;
        broken.copy(&mut written, &between)?;
        fails(broken.synchronize(), DeviceFault, &[]);

        let culprit = broken.device().info().to_string();
        fails(sound.download(&written), DeviceFault, &[&culprit]);
        sound.fill(&mut read, 1)?;
        // The next owner of the memory has nothing to do with the device that faulted.
        sound.device().set_memory_limit(Some(sound.device().memory_stats().reserved));
        drop(written);
        assert_eq!(sound.download(sound.zeros::<u8>(2 * MIB)?.slice(..2)?)?, [0, 0]);
        sound.synchronize()
    });
}
