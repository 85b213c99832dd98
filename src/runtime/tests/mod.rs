//! What the layers above make of devices that fail, run out of memory, have low limits, or have
//! addresses that differ from the host's pointers.

#[cfg(target_pointer_width = "64")]
pub(super) mod addresses;
mod exhaustion;
mod faults;
#[path = "../../../tests/support/mutation.rs"]
pub(super) mod mutation;
mod profiles;

use super::state::DeviceState;
use super::{Context, Device, Queue};
use crate::backend::{Backend, DeviceInfo, Platform};
use std::sync::Arc;

/// A queue on a new device: the platform's first, with this description.
fn queue_on(platform: Arc<dyn Platform>, info: DeviceInfo) -> crate::Result<Queue> {
    let device =
        Device(Box::leak(Box::new(DeviceState::new(Backend::Native, (platform, 0), (0, 0), info))));
    Queue::in_context(&Context::new(&device)?, &device)
}
