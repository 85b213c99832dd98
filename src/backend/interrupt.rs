//! Lets an interpreter's Ctrl-C end a long evaluation, between two launches or inside one on the host.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// How often the interpreter is asked. Asking may take its lock.
pub(crate) const INTERVAL: Duration = Duration::from_millis(50);

thread_local! {
    static POLL: Cell<Option<fn() -> bool>> = const { Cell::new(None) };
    static LAST_POLL: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Runs work that may be abandoned half done, if `poll` ever says so.
pub(crate) fn interruptible<R>(poll: Option<fn() -> bool>, work: impl FnOnce() -> R) -> R {
    struct Restore(Option<fn() -> bool>);
    impl Drop for Restore {
        fn drop(&mut self) {
            POLL.set(self.0);
        }
    }
    let _restore = Restore(POLL.replace(poll));
    work()
}

/// Whether this thread's work should end now. It says so only once.
#[inline]
pub(crate) fn is_requested() -> bool {
    POLL.get().is_some_and(|poll| {
        let now = Instant::now();
        let is_due = LAST_POLL.get().is_none_or(|last| now - last >= INTERVAL);
        if is_due {
            LAST_POLL.set(Some(now));
        }
        is_due && poll()
    })
}
