//! Brings the drivers to rest when the process ends. One that is torn down under a running kernel
//! or another thread's call crashes, and a stream held by a static is never dropped.
//!
//! The thread that exits lets the calls under way return, keeps other threads out of the drivers
//! for good, and waits for all queued work.
#![cfg_attr(not(any(feature = "cuda", feature = "opencl")), allow(dead_code))]

use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

/// The longest that anyone waits for another library's destructor. It may need a lock that the
/// waiter holds, such as Python's.
pub(crate) const PATIENCE: Duration = Duration::from_secs(2);

/// Something with work in flight.
pub(super) trait Finish: Send + Sync {
    /// Returns when the work is over, whatever came of it.
    fn finish(&self);
}

static WATCHED: Mutex<Vec<Weak<dyn Finish>>> = Mutex::new(Vec::new());

/// Each is read for the length of what it is named after, and written for good at exit.
static CALLS: RwLock<()> = RwLock::new(());
static DESTRUCTORS: RwLock<()> = RwLock::new(());

/// A forked child inherits the handler but not the driver's threads, so it would wait for ever.
static OWNER: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// Whether this thread holds [`CALLS`], for a call or because it is the one that exits.
    static IS_ADMITTED: Cell<bool> = const { Cell::new(false) };
}

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

/// Holds up the end of the process until it is dropped.
#[must_use]
pub(super) struct Call(Option<RwLockReadGuard<'static, ()>>);

impl Call {
    /// Goes before each call into a driver. It never returns if another thread is exiting.
    #[inline]
    pub fn begin() -> Self {
        Self((!IS_ADMITTED.replace(true)).then(|| CALLS.read()))
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        if self.0.is_some() {
            IS_ADMITTED.set(false);
        }
    }
}

/// Runs another library's destructors, unless the process is ending: then it never returns.
pub(crate) fn destroy<R>(destructors: impl FnOnce() -> R) -> R {
    let _held = DESTRUCTORS.read();
    destructors()
}

/// Has `stream` finished at exit, if it is still alive then.
pub(super) fn watch(stream: Weak<dyn Finish>) {
    let mut watched = WATCHED.lock();
    watched.retain(|stream| stream.strong_count() > 0);
    watched.push(stream);
}

/// Puts our handler ahead of all the clean-up that drivers have registered so far, since handlers
/// run last to first. Each call takes a few bytes for good.
pub(super) fn arm() {
    OWNER.store(std::process::id(), Ordering::Relaxed);
    atexit(come_to_rest);
}

extern "C" fn come_to_rest() {
    // Only the handler that runs first may call a driver: the others follow its clean-up.
    if OWNER.swap(0, Ordering::Relaxed) != std::process::id() {
        return;
    }
    if !IS_ADMITTED.replace(true) {
        std::mem::forget((DESTRUCTORS.try_write_for(PATIENCE), CALLS.write()));
    }
    let streams: Vec<Arc<_>> = WATCHED.lock().iter().filter_map(Weak::upgrade).collect();
    streams.iter().for_each(|stream| stream.finish());
}
