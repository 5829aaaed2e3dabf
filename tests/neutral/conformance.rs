//! The conformance groups that need no kernels but the stand-in's, each case on a driver of its own.
//! The stand-in finds a missing wait, an early free or a leak on every run, as no device does.

use gpu_conformance::{Ability, Case, requiring};
use streamexec_tests::{Machine, Rig};

use super::{TWO_DEVICES, VENDOR};

fn run(cases: &[(&str, Case)], caching: bool) {
    // The stand-ins have no kernel that asserts.
    for &(name, case) in cases.iter().filter(|(name, _)| !name.contains("assertion")) {
        println!("{name}");
        let test = |rig: &Rig| {
            let device = rig.backend.open(0)?;
            device.set_memory_caching(caching);
            // NVIDIA's stand-in leaves out the routines for this ability.
            let is_required = |it| it != Ability::BankWidth;
            requiring(is_required, || match case {
                Case::Shared(case) | Case::Isolated(case) => case(&device),
                Case::Pair(case) => case(&device, &rig.backend.open(1)?),
                _ => panic!("{case:?} is of an unknown kind"),
            })
        };
        if !name.contains("forgotten") {
            VENDOR.run_on(TWO_DEVICES, test);
            continue;
        }
        // These cases leak a handle on purpose.
        let folder = tempfile::tempdir().unwrap();
        let rig = Rig::new((VENDOR.install)(folder.path(), TWO_DEVICES));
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
groups!(model, ordering, peers, pinned, threads);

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
