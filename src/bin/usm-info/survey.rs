//! What there is to report.

use std::error::Error;
use usm_ndarray::prelude::*;

pub struct Survey {
    pub devices: Vec<Entry>,
    pub default: Result<Device, String>,
    /// Each back end or device that cannot be used, and why.
    pub problems: Vec<(String, String)>,
}

pub struct Entry {
    pub device: Device,
    /// The outcome of the check, if one was asked for.
    pub check: Option<Result<(), String>>,
}

impl Survey {
    pub fn take(wants_check: bool) -> Self {
        let entry = |device| Entry {
            check: wants_check.then(|| check(&device).map_err(|error| error.to_string())),
            device,
        };
        let problem = |error| match error {
            usm_ndarray::Error::UnusableDevice { device, reason, .. } => (device, reason),
            other => ("a device".into(), other.to_string()),
        };
        Self {
            devices: Device::all().into_iter().map(entry).collect(),
            default: Queue::new().map(|queue| queue.device().clone()).map_err(|e| e.to_string()),
            problems: Device::problems().into_iter().map(problem).collect(),
        }
    }

    pub fn is_default(&self, device: &Device) -> bool {
        self.default.as_ref() == Ok(device)
    }

    pub fn is_ok(&self) -> bool {
        self.default.is_ok() && !self.devices.iter().any(|e| matches!(e.check, Some(Err(_))))
    }
}

/// Copies numbers to the device, and adds up their squares there.
fn check(device: &Device) -> Result<(), Box<dyn Error>> {
    let queue = Queue::from_filter(&device.filter_string())?;
    let numbers: Vec<i32> = (0..1000).collect();
    let expected: i64 = numbers.iter().map(|&n| i64::from(n * n)).sum();
    match UsmArray::from_slice(&numbers, &queue)?.pow2().sum().item()? {
        total if total == expected => Ok(()),
        total => Err(format!("a sum of squares came out as {total}, not {expected}").into()),
    }
}
