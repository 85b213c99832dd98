//! Notices a `fork`. The child has a copy of the parent's memory but none of its other threads, so
//! a lock that one of them held stays locked, and work that is handed to one is never done.

use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};

static FORKS: AtomicU32 = AtomicU32::new(0);

/// Identifies a process among those that were forked from it. Unlike a process id, it is compared
/// without a system call.
#[derive(Clone, Copy)]
pub(crate) struct Generation(u32);

impl Generation {
    pub fn current() -> Self {
        static IS_COUNTING: AtomicBool = AtomicBool::new(false);
        // Two threads may both get here, which only counts each fork twice.
        if !IS_COUNTING.load(Ordering::Acquire) {
            #[cfg(unix)]
            {
                extern "C" fn count() {
                    FORKS.fetch_add(1, Ordering::Relaxed);
                }
                // SAFETY: the handler is async-signal-safe.
                unsafe { libc::pthread_atfork(None, None, Some(count)) };
            }
            IS_COUNTING.store(true, Ordering::Release);
        }
        Self(FORKS.load(Ordering::Relaxed))
    }

    /// Whether it is this process's, rather than an ancestor's.
    #[inline]
    pub fn is_current(self) -> bool {
        self.0 == FORKS.load(Ordering::Relaxed)
    }
}

/// A static that starts again from its default in a forked child. The parent's value is leaked.
pub(crate) struct ProcessLocal<T>(AtomicPtr<(Generation, T)>);

impl<T: Default + Send + Sync> ProcessLocal<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    #[inline]
    pub fn get(&'static self) -> &'static T {
        loop {
            let seen = self.0.load(Ordering::Acquire);
            // SAFETY: it is null, or a box that is never freed.
            match unsafe { seen.as_ref() } {
                Some((generation, value)) if generation.is_current() => return value,
                _ => self.replace(seen),
            }
        }
    }

    #[cold]
    fn replace(&self, seen: *mut (Generation, T)) {
        let new = Box::into_raw(Box::new((Generation::current(), T::default())));
        if self.0.compare_exchange(seen, new, Ordering::AcqRel, Ordering::Acquire).is_err() {
            // SAFETY: another thread was first, so nothing else has seen this box.
            drop(unsafe { Box::from_raw(new) });
        }
    }
}
