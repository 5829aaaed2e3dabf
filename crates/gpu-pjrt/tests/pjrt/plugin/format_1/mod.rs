//! A program that release 5f6c5c5 saved still loads and runs. `README.md` tells how it was made.

use gpu_pjrt::Executable;

use super::{compile, device, four, values};

#[test]
#[ignore = "needs a PJRT plug-in"]
fn a_program_saved_by_the_first_release_runs_with_its_aliases_and_fingerprint() {
    let device = device(0);
    // SAFETY: the pinned plug-in made the bytes, for an instruction set that every test machine has.
    let program = unsafe { device.deserialize(include_bytes!("add.program")) }.unwrap();
    let (y, x) = (four(device, 1.0), four(device, 2.0));
    let address = y.address().unwrap();
    let [sum, negated] = program.run(&device, (y, &x)).unwrap().unpack().unwrap();
    assert_eq!((values(&sum), values(&negated)), (vec![3.0; 4], vec![-2.0; 4]));
    assert_eq!(sum.address().unwrap(), address);

    let compiled_now = compile(device, include_str!("add.mlir")).unwrap();
    assert_eq!(program.signature(), compiled_now.signature());
    assert_eq!(program.fingerprint(), compiled_now.fingerprint());
    assert_eq!(
        program.fingerprint().to_string(),
        "802adcb9f478dd828b80e524eae87b533bd45feb01f2e766993085fc73ae252d"
    );
}
