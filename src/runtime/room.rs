//! How much memory may be asked of a driver, and what is done when there is no more.

use super::queue::WeakQueue;
use super::{Device, reaper};
use crate::backend::{Backend, Fault, Outcome, UsmKind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Bytes of the host's memory that the pools of all devices hold.
static HELD_ON_HOST: AtomicUsize = AtomicUsize::new(0);

fn add_within(held: &AtomicUsize, bytes: usize, limit: usize) -> Outcome {
    let add = |held: usize| held.checked_add(bytes).filter(|&total| total <= limit);
    held.fetch_update(Relaxed, Relaxed, add).map(drop).map_err(|_| Fault::OutOfMemory)
}

impl Device {
    fn takes_from_host(&self, kind: UsmKind) -> bool {
        self.0.info.shares_host_memory || kind != UsmKind::Device
    }

    /// Counts a block that is about to be allocated, unless it cannot fit. The host commits memory
    /// only when it is touched, so asking too much of that would not fail but kill the process.
    pub(super) fn reserve(&self, bytes: usize, kind: UsmKind) -> Outcome {
        if !self.takes_from_host(kind) {
            return Ok(());
        }
        // A driver's figure knows nothing of a container's limit, nor of other devices.
        let host = Self::of_backend(Backend::Native).next().expect("it is always there");
        let own = if self.0.info.shares_host_memory { self.memory_bytes() } else { usize::MAX };
        add_within(&self.0.held_on_host, bytes, own)?;
        add_within(&HELD_ON_HOST, bytes, host.memory_bytes())
            .inspect_err(|_| _ = self.0.held_on_host.fetch_sub(bytes, Relaxed))
    }

    /// Undoes [`Self::reserve`].
    pub(super) fn unreserve(&self, bytes: usize, kind: UsmKind) {
        if self.takes_from_host(kind) {
            self.0.held_on_host.fetch_sub(bytes, Relaxed);
            HELD_ON_HOST.fetch_sub(bytes, Relaxed);
        }
    }

    /// Calls the driver, and if that runs out of memory of this kind, calls it once more after all
    /// the pools that may hold some have been emptied. Programs and launches need memory too.
    #[inline]
    pub(super) fn with_room<T>(&self, kind: UsmKind, call: impl Fn() -> Outcome<T>) -> Outcome<T> {
        match call() {
            Err(Fault::OutOfMemory) => {
                self.make_room(kind);
                call()
            }
            outcome => outcome,
        }
    }

    #[cold]
    fn make_room(&self, kind: UsmKind) {
        reaper::catch_up();
        for device in Self::loaded().filter(|other| other == self || self.takes_from_host(kind)) {
            let queues = device.0.queues.lock().clone();
            queues.iter().filter_map(WeakQueue::upgrade).for_each(|queue| queue.0.release(0));
        }
    }
}
