//! The conformance groups that need no kernels but the stand-in's, each case on a driver of its own.
//! The stand-in finds a missing wait, an early free or a leak on every run, as no device does.

use gpu_conformance::{Ability, Case, requiring};
use streamexec_tests::{Machine, Rig};

use super::{NO_VIRTUAL_MEMORY, TWO_DEVICES, VENDOR};

fn run(cases: &[(&str, Case)], caching: bool) {
    run_on(TWO_DEVICES, cases, caching);
}

fn run_on(machine: Machine, cases: &[(&str, Case)], caching: bool) {
    // The stand-ins have no kernel that asserts.
    for &(name, case) in cases.iter().filter(|(name, _)| !name.contains("assertion")) {
        println!("{name}");
        let test = |rig: &Rig| {
            let device = rig.backend.open(0)?;
            device.set_memory_caching(caching);
            // NVIDIA's stand-in leaves out the routines for this ability.
            let is_required = |it| it != Ability::BankWidth;
            let but_mapping = |it| {
                it != Ability::VirtualMemory
                    && it != Ability::PointerInfo
                    && it != Ability::BankWidth
            };
            requiring(if machine.virtual_memory { is_required } else { but_mapping }, || match case
            {
                Case::Shared(case) | Case::Isolated(case) => case(&device),
                Case::Pair(case) => case(&device, &rig.backend.open(1)?),
                _ => panic!("{case:?} is of an unknown kind"),
            })
        };
        if !name.contains("forgotten") {
            VENDOR.run_on(machine, test);
            continue;
        }
        // These cases leak a handle on purpose.
        let folder = tempfile::tempdir().unwrap();
        let rig = Rig::new((VENDOR.install)(folder.path(), machine));
        test(&rig).unwrap();
        assert_eq!(rig.driver.complaints(), [""; 0]);
    }
}

macro_rules! groups {
    ($($group:ident),*) => {$(
        #[test]
        fn $group() {
            run(gpu_conformance::$group::cases::ALL, true);
        }
    )*};
}

groups!(allocator, asynchrony, buffers, callbacks, copies, device, events, faults, fills);
groups!(files, fragmentation, futures, graphs, growable, model, ordering, peers, pinned, threads);

/// The stand-in stalls where NVIDIA's driver does, so a call that would hold up a GPU hangs here.
#[test]
fn independence() {
    for &(name, case) in gpu_conformance::independence::cases::ALL {
        println!("{name}");
        let Case::Isolated(case) = case else { panic!("it shares its device") };
        for machine in [TWO_DEVICES, NO_VIRTUAL_MEMORY] {
            VENDOR.run_on(machine, |rig| {
                let device = rig.backend.open(0)?;
                // HIP is not known to stall when it makes a stream, and keeps no spare ones.
                let spare = device.with_current(|raw| Ok(raw.stalls().spare_streams))?;
                rig.driver.set_stalls(spare > 0 || !name.starts_with("streams_can_be_made"));
                case(&device)
            });
        }
    }
}

/// The CPU cannot capture foreign work, so nothing else runs this case without a GPU.
#[test]
fn allocation_during_a_foreign_capture() {
    let cases = gpu_conformance::capture::cases::ALL;
    run(&[*cases.iter().find(|(name, _)| name.starts_with("allocation_waits")).unwrap()], true);
}

#[test]
fn allocator_without_virtual_memory() {
    use gpu_conformance::{allocator, fragmentation, growable};
    for cases in [allocator::cases::ALL, fragmentation::cases::ALL, growable::cases::ALL] {
        run_on(NO_VIRTUAL_MEMORY, cases, true);
    }
}

#[test]
fn ordering_and_pinned_memory_with_the_cache_off() {
    run(gpu_conformance::ordering::cases::ALL, false);
    run(gpu_conformance::pinned::cases::ALL, false);
}

#[test]
fn peers_whose_drivers_do_not_know_each_other() {
    for &(name, case) in gpu_conformance::peers::cases::ALL {
        println!("{name}");
        let Case::Pair(case) = case else { panic!("it takes one device") };
        VENDOR.run_on(Machine::default(), |rig| {
            let first = rig.backend.open(0)?;
            VENDOR.run(|second, _| case(&first, second));
            Ok(())
        });
    }
}
