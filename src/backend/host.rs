//! The size of the host's memory.

use super::cgroup;
use std::sync::LazyLock;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// The size of RAM, or the limit of the process's cgroup if that is less.
pub(crate) fn memory_bytes() -> usize {
    static BYTES: LazyLock<usize> = LazyLock::new(|| {
        let ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
        // A size of zero means that the system does not say.
        let total = Some(System::new_with_specifics(ram).total_memory()).filter(|&bytes| bytes > 0);
        total.into_iter().chain(cgroup::memory_limit()).fold(isize::MAX as u64, u64::min) as usize
    });
    *BYTES
}
