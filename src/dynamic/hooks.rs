//! What an interpreter needs of work that may take long: to release its lock, and to end it.

use crate::backend::interrupt;
use crate::error::{Error, Result};
use crate::runtime::Queue;
use std::cell::Cell;
use std::sync::{OnceLock, mpsc};
use std::time::{Duration, Instant};

/// A wait polls the device for this long. A longer one takes a thread, whose start costs a
/// fortieth of that.
const POLL: Duration = Duration::from_millis(2);

/// The callbacks of an interpreter that is built on dynamic arrays.
#[derive(Clone, Copy, Debug)]
pub struct Hooks {
    /// Calls its argument once, on this thread. The call computes, or waits for a device or for
    /// another thread, so Python releases its global lock around it.
    pub blocking: fn(&mut dyn FnMut()),
    /// Called every 50 ms while deferred arrays are computed or waited for. If it is true, that
    /// ends with [`Error::Interrupted`], and they stay deferred.
    pub is_interrupted: fn() -> bool,
}

static HOOKS: OnceLock<Hooks> = OnceLock::new();

impl Hooks {
    /// Sets them for the rest of the process, unless some are set already. It says whether it did.
    ///
    /// ```
    /// # use usm_ndarray::dynamic::Hooks;
    /// assert!(Hooks { blocking: |work| work(), is_interrupted: || false }.install());
    /// ```
    pub fn install(self) -> bool {
        HOOKS.set(self).is_ok()
    }
}

/// Runs `work` through the hook if it `may_take_long`, unless it is inside that already.
pub(super) fn blocking<R>(may_take_long: bool, work: impl FnOnce() -> R) -> R {
    thread_local!(static IS_INSIDE: Cell<bool> = const { Cell::new(false) });
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            IS_INSIDE.set(false);
        }
    }
    let Some(hooks) = HOOKS.get().filter(|_| may_take_long && !IS_INSIDE.replace(true)) else {
        return work();
    };
    let (_leave, mut work, mut result) = (Leave, Some(work), None);
    (hooks.blocking)(&mut || result = work.take().map(|work| work()));
    result.expect("the hook calls its argument once")
}

/// Whether a queue's work is done by the time that it is queued, with no driver to wait for.
pub(super) fn is_synchronous(queue: &Queue) -> bool {
    queue.device().capabilities().system_usm
}

/// Runs work that writes only new memory.
pub(super) fn interruptible<R>(work: impl FnOnce() -> R) -> R {
    interrupt::interruptible(HOOKS.get().map(|hooks| hooks.is_interrupted), work)
}

/// If there are hooks, returns when a wait for the queue would be short. No driver's own wait can
/// be interrupted.
pub(super) fn wait_interruptibly(queue: &Queue) -> Result<()> {
    let Some(hooks) = HOOKS.get().filter(|_| !queue.is_idle()) else { return Ok(()) };
    blocking(true, || {
        let start = Instant::now();
        while start.elapsed() < POLL {
            if queue.is_idle() {
                return Ok(());
            }
            std::thread::yield_now();
        }
        let ((alive, ended), queue) = (mpsc::channel::<()>(), queue.clone());
        _ = std::thread::Builder::new()
            .name("usm-waiter".into())
            .spawn(move || drop((queue.wait(), alive)));
        while ended.recv_timeout(interrupt::INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
            if (hooks.is_interrupted)() {
                return Err(Error::Interrupted);
            }
        }
        Ok(())
    })
}
