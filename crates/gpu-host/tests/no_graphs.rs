//! Recorded work on a device that has no graphs.

use gpu_conformance::Case;

#[test]
fn replay_as_a_plain_loop_gives_the_same_results() -> gpu_core::Result<()> {
    let groups = [gpu_conformance::executables::cases::ALL, gpu_conformance::capture::cases::ALL];
    for (name, case) in groups.concat() {
        println!("{name}");
        let (Case::Shared(case) | Case::Isolated(case)) = case else { panic!("{case:?}") };
        case(&gpu_host::HostOptions::new().graphs(false).open()?)?;
    }
    Ok(())
}
