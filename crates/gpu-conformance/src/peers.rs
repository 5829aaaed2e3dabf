//! Two devices, of one backend or of two.

use gpu_core::ErrorKind::{Unsupported, WrongDevice};
use gpu_core::{Device, Result};

use crate::Ability;
use crate::fixture::{Add, MIB, assert_same, bytes, delay, fails};

cases! {
    __peers_cases;
    Pair random_work_on_two_devices_equals_the_same_work_in_sequence,
    Pair copy_between_devices_works_on_a_stream_of_either,
    Pair copy_between_devices_is_ordered_with_both,
    Pair stream_copies_memory_that_is_all_another_devices,
    Pair pinned_memory_of_one_device_is_copied_by_another,
    Pair stream_waits_for_another_devices_event,
    Pair another_devices_memory_and_kernels_are_refused,
    Pair kernel_reaches_a_peer_once_enabled_or_that_is_unsupported,
}

fn copy_between_devices_works_on_a_stream_of_either(a: &Device, b: &Device) -> Result<()> {
    let (on_a, on_b) = (a.stream()?, b.stream()?);
    for (len, stream) in [(0, &on_a), (1, &on_a), (1001, &on_b), (MIB + 1, &on_a), (MIB + 1, &on_b)]
    {
        let data = bytes(len + 1, len as u64);
        let (source, mut target) = (on_a.upload(&data)?, on_b.zeros(len + 2)?);
        stream.copy(target.slice_mut(1..1 + len)?, source.slice(1..)?)?;
        assert_same(&on_b.download(&target)?, &[&[0], &data[1..], &[0]].concat(), len);
    }
    Ok(())
}

fn copy_between_devices_is_ordered_with_both(a: &Device, b: &Device) -> Result<()> {
    let (on_a, on_b) = (a.stream()?, b.stream()?);
    for copier in [a.stream()?, b.stream()?] {
        let (mut source, mut target) = (on_a.zeros::<u32>(100)?, on_b.upload(&[9u32; 100])?);
        delay(&on_a)?;
        on_a.fill(&mut source, 1)?;
        delay(&on_b)?;
        let before = on_b.download_pinned(&target)?;
        copier.copy(&mut target, &source)?;
        on_a.fill(&mut source, 2)?;
        assert_eq!(on_b.download(&target)?, [1; 100]);
        assert_eq!(before.read()?, [9; 100]);
    }
    Ok(())
}

fn stream_copies_memory_that_is_all_another_devices(a: &Device, b: &Device) -> Result<()> {
    let (on_a, on_b) = (a.stream()?, b.stream()?);
    let (source, mut target) = (on_b.upload(&[1u8, 2, 3])?, on_b.zeros(3)?);
    on_a.copy(&mut target, &source)?;
    assert_eq!(on_b.download(&target)?, [1, 2, 3]);
    Ok(())
}

fn pinned_memory_of_one_device_is_copied_by_another(a: &Device, b: &Device) -> Result<()> {
    let on_b = b.stream()?;
    let (source, mut target) = (a.pinned_from(&[1u16, 2, 3])?, a.pinned_from(&[0; 3])?);
    let mut buffer = on_b.alloc(3)?;
    delay(&on_b)?;
    on_b.copy(&mut buffer, &source)?;
    on_b.copy(&mut target, &buffer)?;
    assert_eq!(target.read()?, [1, 2, 3]);
    Ok(())
}

fn stream_waits_for_another_devices_event(a: &Device, b: &Device) -> Result<()> {
    let (on_a, on_b, (send, receive)) = (a.stream()?, b.stream()?, std::sync::mpsc::channel());
    delay(&on_a)?;
    on_a.callback(move || send.send(()).unwrap())?;
    on_b.wait(&on_a.record()?)?;
    on_b.synchronize()?;
    assert_eq!(receive.try_recv(), Ok(()));
    Ok(())
}

fn another_devices_memory_and_kernels_are_refused(a: &Device, b: &Device) -> Result<()> {
    let (on_a, on_b) = (a.stream()?, b.stream()?);
    let (mut of_a, mut of_b) = (on_a.upload(&[1u32])?, on_b.upload(&[2u32])?);
    let names = [a.info().to_string(), b.info().to_string()];
    let names = names.each_ref().map(String::as_str);
    fails(on_b.fill(&mut of_a, 0), WrongDevice, &names);
    fails(on_b.upload_into(&mut of_a, &[0]), WrongDevice, &names);
    fails(on_b.download(&of_a), WrongDevice, &names);
    // No case gives `b` access to `a`.
    fails(Add::on(b)?.in_place(&on_b, &mut of_a, 1), WrongDevice, &names);
    fails(Add::on(a)?.in_place(&on_b, &mut of_b, 1), WrongDevice, &names);
    assert_eq!((on_a.download(&of_a)?, on_b.download(&of_b)?), (vec![1], vec![2]));
    Ok(())
}

fn kernel_reaches_a_peer_once_enabled_or_that_is_unsupported(a: &Device, b: &Device) -> Result<()> {
    let (on_a, on_b, add) = (a.stream()?, b.stream()?, Add::on(a)?);
    let mut of_b = on_b.zeros::<u32>(50)?;
    assert!(a.can_access_peer(a)?);
    fails(add.in_place(&on_a, &mut of_b, 1), WrongDevice, &[]);
    if !a.can_access_peer(b)? {
        Ability::PeerAccess.assert_optional();
        fails(a.enable_peer_access(b), Unsupported, &[&b.info().to_string()]);
        return Ok(());
    }
    a.enable_peer_access(b)?;
    a.enable_peer_access(b)?;
    delay(&on_b)?;
    on_b.fill(&mut of_b, 4)?;
    add.in_place(&on_a, &mut of_b, 1)?;
    assert_eq!(on_b.download(&of_b)?, [5; 50]);
    Ok(())
}

fn random_work_on_two_devices_equals_the_same_work_in_sequence(
    a: &Device,
    b: &Device,
) -> Result<()> {
    crate::model::compare_with_sequence(&[a, b])
}
