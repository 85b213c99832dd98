//! What the layers above make of devices that fail, run out of memory or have little to offer.

mod exhaustion;
mod faults;
#[path = "../../../tests/support/mutation.rs"]
pub(super) mod mutation;
mod profiles;
