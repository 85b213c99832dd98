//! Keeps a kernel from running on two queues at once, for PoCL before 7.
//!
//! It loads one kernel's code several times, for ranges of different sizes and to give its binary,
//! whatever the context. When a launch ends it counts down whichever copy was used last, and aborts
//! the process if that one was at zero. Version 3 escapes only because it counts each launch twice.

use super::handle::{Owned, status};
use super::loader::{call, loader};
use opencl_sys::{cl_command_queue, cl_event};
use parking_lot::{Mutex, MutexGuard};
use std::hash::BuildHasher;
use usm_kernels::ir::Kernel;

/// The queue and the event of a launch.
type Launch = (usize, Owned);

/// A lock that a launch holds until it completes. It keeps the latest launch of its kernels.
pub(super) struct LaunchLock(Mutex<Option<Launch>>);

/// The right to use a kernel on one queue.
pub(super) struct LaunchGuard {
    latest: MutexGuard<'static, Option<Launch>>,
    queue: usize,
}

impl LaunchLock {
    /// The lock for a kernel. Locks are striped by hash, so equal kernels in any context share one.
    pub fn of(kernel: &Kernel) -> &'static Self {
        static ALL: [LaunchLock; 64] = [const { LaunchLock(Mutex::new(None)) }; 64];
        &ALL[foldhash::quality::FixedState::default().hash_one(kernel) as usize % ALL.len()]
    }

    /// Waits until no queue but this one, which may be null, is running the kernel.
    pub fn acquire(&'static self, queue: cl_command_queue) -> LaunchGuard {
        let (mut latest, queue) = (self.0.lock(), queue as usize);
        if let Some((_, event)) = latest.take_if(|(other, _)| *other != queue) {
            // SAFETY: the list is one live event. Its own queue reports a failure.
            _ = unsafe { call!(clWaitForEvents(1, &event.raw())) };
        }
        LaunchGuard { latest, queue }
    }
}

impl LaunchGuard {
    /// Makes the next queue that acquires the lock wait for this launch.
    ///
    /// # Safety
    /// The event is live.
    pub unsafe fn release_after(mut self, event: cl_event) {
        // SAFETY: the caller's promise, and the reference that is given up is the one taken here.
        unsafe {
            if status(call!(clRetainEvent(event))).is_ok() {
                *self.latest = Some((self.queue, Owned::new(event, loader().clReleaseEvent)));
            }
        }
    }
}
