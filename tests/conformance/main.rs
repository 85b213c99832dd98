//! The conformance suite. Each test body runs on the device that `USM_DEVICE` names, which must
//! then be there, or else on every device found. Expected values come from ndarray, from Rust's own
//! arithmetic or from a specification.

mod arrays;
mod cases;
mod elementwise;
mod errors;
mod fusion;
mod graphs;
mod load;
mod order;
mod programs;
mod reductions;
mod schedules;
#[path = "../support/mod.rs"]
mod support;
