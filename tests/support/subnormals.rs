//! What tests may not ask of a device that says that it flushes subnormal numbers to zero.

use std::cell::Cell;
use usm_ndarray::prelude::*;

thread_local! {
    /// Whether the device under test flushes those of `f32`, and those of `f64`.
    static FLUSHES: Cell<[bool; 2]> = const { Cell::new([false; 2]) };
}

/// Makes it the device under test on this thread.
pub fn note(device: &Device) {
    let flushes_f64 = || {
        let queue = super::own_queue(device).unwrap();
        let least = UsmArray::from_elem((), f64::MIN_POSITIVE, &queue).unwrap();
        (least * 0.5).item().unwrap() == 0.0
    };
    let flushes = !device.has_f32_subnormals();
    if flushes {
        super::say_once(format!("skipping subnormal numbers: {device} flushes them"));
    }
    FLUSHES.set([flushes, flushes && device.has_f64() && flushes_f64()]);
}

/// Whether they are flushed in the type of this name. Those of `f16` are normal in `f32`.
pub fn are_flushed(name: &str) -> bool {
    FLUSHES.get()[usize::from(name.contains("f64"))]
        && (name.contains("bf16") || !name.contains("f16"))
}

/// Whether a value of the type of this name is one.
pub fn is_flushed(name: &str, x: f64) -> bool {
    let least = if name.contains("f64") { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() };
    x != 0.0 && x.abs() < least && are_flushed(name)
}
