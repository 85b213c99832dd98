//! What rustc says of code that breaks a borrow, or is outside the kernel language. After a change
//! to the wording, run this with `TRYBUILD=overwrite` and read the difference.

#[test]
fn errors_point_at_the_fault_and_say_what_to_use() {
    // trybuild passes if its pattern matches no file.
    assert!(std::fs::read_dir("cases").unwrap().next().is_some());
    trybuild::TestCases::new().compile_fail("cases/*.rs");
}
