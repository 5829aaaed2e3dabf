//! Donation is a move.

#[test]
fn using_a_donated_array_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/moves/*.rs");
}
