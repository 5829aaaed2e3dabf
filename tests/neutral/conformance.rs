//! The conformance groups that need no kernels but the stand-in's, each case on a driver of its own.
//! The stand-in finds a missing wait, an early free or a leak on every run, as no device does.

use gpu_conformance::Case;
use streamexec_tests::Machine;

use super::{TWO_DEVICES, VENDOR};

fn run(cases: &[(&str, Case)]) {
    for &(name, case) in cases {
        println!("{name}");
        VENDOR.run_on(TWO_DEVICES, |rig| match case {
            Case::Shared(case) | Case::Isolated(case) => case(&rig.backend.open(0)?),
            Case::Pair(case) => case(&rig.backend.open(0)?, &rig.backend.open(1)?),
            _ => panic!("{case:?} is of an unknown kind"),
        });
    }
}

macro_rules! groups {
    ($($group:ident),*) => {$(
        #[test]
        fn $group() {
            run(gpu_conformance::$group::cases::ALL);
        }
    )*};
}

groups!(allocator, asynchrony, buffers, callbacks, copies, device, events, faults, fills);
groups!(ordering, peers, pinned, threads);

#[test]
fn ordering_and_pinned_memory_with_the_cache_off() {
    for &(name, case) in
        [gpu_conformance::ordering::cases::ALL, gpu_conformance::pinned::cases::ALL].concat().iter()
    {
        println!("{name}");
        let Case::Shared(case) = case else { panic!("it needs more than a device") };
        VENDOR.run(|device, _| {
            device.set_memory_caching(false);
            case(device)
        });
    }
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
