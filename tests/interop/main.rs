//! Memory, and its exchange with other libraries. Each test body runs on the device that
//! `USM_DEVICE` names, or else on every device found. Expected values come from ndarray, from dpctl
//! or from `dlpack.h`. The Python clients in `clients/` are run by `scripts/test`.

mod base;
#[cfg(all(feature = "cuda", target_os = "linux"))]
mod cuda;
mod dlpack;
mod interface;
mod memory;
#[cfg(feature = "opencl")]
mod opencl;
#[cfg(unix)]
mod process;
#[path = "../support/mod.rs"]
mod support;

use std::fmt::Debug;
use std::io::Write;
use std::time::{Duration, Instant};
use usm_ndarray::{Error, Result, UsmKind};

const KINDS: [UsmKind; 3] = [UsmKind::Device, UsmKind::Shared, UsmKind::Host];

/// Says that the calling test checked nothing of something, and why.
#[cfg_attr(not(any(unix, feature = "opencl")), allow(dead_code))]
fn skip(why: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_string();
    // The test harness would swallow `eprintln!`.
    _ = writeln!(std::io::stderr(), "SKIPPED {test}: {why}");
}

/// The field that an import finds fault with.
#[track_caller]
fn bad_field<T: Debug>(result: Result<T>) -> &'static str {
    match result {
        Err(Error::Malformed { field, .. }) => field,
        other => panic!("no field is named in {other:?}"),
    }
}

/// Waits for what another thread is about to do.
#[track_caller]
fn eventually(is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}
