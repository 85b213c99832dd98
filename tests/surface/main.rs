//! Every function of arrays, on the device that `USM_DEVICE` names, or else on every device found.
//!
//! Small cases are checked against NumPy's answers, which `scripts/answers` wrote to `answers.bin`.
//! Shapes that are large enough to reach each kernel are checked against ndarray or plain Rust.

mod accuracy;
mod arrays;
mod compare;
mod elementwise;
mod errors;
mod exact;
mod fixture;
mod growth;
mod large;
mod limits;
mod loops;
mod names;
mod random;
mod spaced;
#[path = "../support/mod.rs"]
mod support;
mod unchecked;
mod views;
