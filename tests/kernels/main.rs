//! User kernels and device functions, on the device that `USM_DEVICE` names or else on all.
//! Expected values come from ndarray, or from running the same device function on the host.

mod algorithms;
mod cache;
mod control;
mod forms;
mod launches;
mod maps;
#[deny(unsafe_code, reason = "the macros must work where it is denied")]
mod mistyped;
mod numbers;
mod safety;
mod signatures;
#[path = "../support/mod.rs"]
mod support;

/// Says that a check did not run. The test harness would swallow `eprintln!`.
fn skip(what: std::fmt::Arguments<'_>) {
    use std::io::Write;
    _ = writeln!(std::io::stderr(), "SKIPPED {what}");
}
