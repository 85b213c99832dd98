//! The conformance suite. Each test body runs on the device that `USM_DEVICE` names, which must
//! then be there, or else on every device found. Expected values come from ndarray, from Rust's own
//! arithmetic or from a specification.

mod arrays;
mod cases;
mod elementwise;
mod errors;
mod fusion;
mod graphs;
mod laziness;
mod load;
mod order;
mod programs;
mod reductions;
mod replay;
mod scatter;
mod schedules;
#[path = "../support/mod.rs"]
mod support;

/// Says that the calling test checked nothing on a device. The harness would swallow `eprintln!`.
fn skip(queue: &usm_ndarray::Queue, why: &str) {
    use std::io::Write;
    let (test, device) = (std::thread::current(), queue.device().filter_string());
    _ = writeln!(std::io::stderr(), "SKIPPED {} on {device}: {why}", test.name().unwrap());
}
