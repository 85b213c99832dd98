//! The memory budget: how much may be asked of a driver, and what is done when there is no more.

use super::state::WeakQueue;
use super::{Device, reaper};
use crate::backend::{Fault, Outcome, UsmKind, host};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Bytes of the host's memory that the pools of all devices hold.
static RESERVED_ON_HOST: AtomicUsize = AtomicUsize::new(0);

/// Reading the process's size costs less than the page faults of a new block from this size on.
const MIN_MEASURED: usize = 16 << 20;

/// A size in one of Linux's tables in `/proc`, which have lines such as `RssAnon: 120 kB`.
fn proc_bytes(file: &str, key: &str) -> Option<usize> {
    let table = cfg!(target_os = "linux").then(|| std::fs::read_to_string(file).ok())??;
    let kib = table.lines().find_map(|line| line.strip_prefix(key)?.strip_suffix("kB"))?;
    kib.trim().parse::<usize>().ok()?.checked_mul(1024)
}

fn try_reserve(held: &AtomicUsize, bytes: usize, limit: usize) -> Outcome {
    let add = |held: usize| held.checked_add(bytes).filter(|&total| total <= limit);
    held.fetch_update(Relaxed, Relaxed, add).map(drop).map_err(|_| Fault::OutOfMemory)
}

impl Device {
    fn uses_host_memory(&self, kind: UsmKind) -> bool {
        self.0.info.shares_host_memory || kind != UsmKind::Device
    }

    /// Counts a block that is about to be allocated, unless it cannot fit. The host commits memory
    /// only when it is first accessed, so asking too much of that would not fail but kill the
    /// process.
    pub(super) fn reserve(&self, bytes: usize, kind: UsmKind) -> Outcome {
        if !self.uses_host_memory(kind) {
            return Ok(());
        }
        // A driver's figure knows nothing of a container's limit, nor of other devices.
        let own = if self.0.info.shares_host_memory { self.memory_bytes() } else { usize::MAX };
        try_reserve(&self.0.reserved_on_host, bytes, own)?;
        try_reserve(&RESERVED_ON_HOST, bytes, host::memory_bytes())
            .inspect_err(|_| _ = self.0.reserved_on_host.fetch_sub(bytes, Relaxed))
    }

    /// Refuses a large block that does not fit beside the rest of the process's memory, since Linux
    /// would kill the process once it was filled. Mapped files are left out: they can be evicted.
    pub(super) fn check_headroom(&self, bytes: usize, kind: UsmKind) -> Outcome {
        if bytes < MIN_MEASURED || !self.uses_host_memory(kind) {
            return Ok(());
        }
        let resident = proc_bytes("/proc/self/status", "RssAnon:").unwrap_or(0);
        let excess = resident.saturating_add(bytes).saturating_sub(host::memory_bytes());
        let swap = || proc_bytes("/proc/meminfo", "SwapFree:").unwrap_or(0);
        if excess > 0 && excess > swap() { Err(Fault::OutOfMemory) } else { Ok(()) }
    }

    /// Undoes [`Self::reserve`].
    pub(super) fn unreserve(&self, bytes: usize, kind: UsmKind) {
        if self.uses_host_memory(kind) {
            self.0.reserved_on_host.fetch_sub(bytes, Relaxed);
            RESERVED_ON_HOST.fetch_sub(bytes, Relaxed);
        }
    }

    /// Calls the driver, and if that runs out of memory of this kind, calls it once more after all
    /// the pools that may hold some have been emptied. Programs and launches need memory too.
    #[inline]
    pub(super) fn retry_if_out_of_memory<T>(
        &self,
        kind: UsmKind,
        call: impl Fn() -> Outcome<T>,
    ) -> Outcome<T> {
        match call() {
            Err(Fault::OutOfMemory) => {
                self.empty_pools(kind);
                call()
            }
            outcome => outcome,
        }
    }

    #[cold]
    fn empty_pools(&self, kind: UsmKind) {
        reaper::drain();
        for device in Self::loaded().filter(|other| other == self || self.uses_host_memory(kind)) {
            let queues = device.0.queues.lock().clone();
            queues.iter().filter_map(WeakQueue::upgrade).for_each(|queue| queue.0.release(0));
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::{Error, Queue};

    #[test]
    fn the_programs_own_memory_counts_against_the_hosts() {
        if !crate::backend::tests::is_alone() {
            return;
        }
        let (queue, kind) = (Queue::from_filter("native").unwrap(), UsmKind::Host);
        let resident = proc_bytes("/proc/self/status", "RssAnon:").unwrap();
        let swap = proc_bytes("/proc/meminfo", "SwapFree:").unwrap();
        let bytes = host::memory_bytes() + swap - resident - (48 << 20);
        assert_eq!(queue.device().check_headroom(bytes, kind), Ok(()));
        let _own = std::hint::black_box(vec![1u8; 96 << 20]);
        assert_eq!(queue.device().check_headroom(bytes, kind), Err(Fault::OutOfMemory));
        assert!(matches!(queue.allocate(bytes, kind), Err(Error::OutOfMemory { .. })));
    }
}
