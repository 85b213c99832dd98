//! Makes the drivers idle when the process ends. One that is torn down under a running kernel or
//! another thread's call crashes, and a stream held by a static is never dropped.
//!
//! The thread that exits lets the calls under way return, keeps other threads out of the drivers
//! from then on, and waits for all queued work.
#![cfg_attr(not(any(feature = "cuda", feature = "opencl", feature = "vulkan")), allow(dead_code))]

use super::fork::ProcessLocal;
use super::{Fault, Outcome, symbol};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

/// The longest that anyone waits for code that is not ours, such as another library's destructor.
/// It may need a lock that the waiter holds.
pub(crate) const FOREIGN_CODE_TIMEOUT: Duration = Duration::from_secs(2);

/// Something with work in flight.
pub(super) trait Finish: Send + Sync {
    /// Waits until the work has completed or failed.
    fn finish(&self);
}

#[derive(Default)]
struct State {
    /// Whether the handler has anything to do.
    is_registered: AtomicBool,
    streams: Mutex<Vec<Weak<dyn Finish>>>,
    /// When calls into the drivers were stopped. It is read-locked for the length of each call into
    /// one.
    closed_at: RwLock<Option<Instant>>,
    /// Read-locked while another library's destructor runs, and write-locked permanently at exit.
    destructors: RwLock<()>,
}

/// A forked child inherits the handler, but must not wait for its parent's threads and streams.
static STATE: ProcessLocal<State> = ProcessLocal::new();
/// See `skip_handlers_in_child`.
static HANGS_IN_CHILD: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Whether this thread may call the drivers: it is within a [`Call`], or is the one that exits.
    static MAY_CALL_DRIVERS: Cell<bool> = const { Cell::new(false) };
}

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

/// A call into a driver. It delays the process's exit until it is dropped.
#[must_use]
pub(super) struct Call(Option<RwLockReadGuard<'static, Option<Instant>>>);

impl Call {
    /// Goes before each call into a driver. It fails if another thread is exiting.
    #[inline]
    pub fn begin() -> Outcome<Self> {
        if MAY_CALL_DRIVERS.get() {
            return Ok(Self(None));
        }
        let held = STATE.get().closed_at.read();
        if let Some(closed_at) = *held {
            drop(held);
            return Err(refuse(closed_at));
        }
        MAY_CALL_DRIVERS.set(true);
        Ok(Self(Some(held)))
    }
}

/// The process usually ends during the pause, so that a busy thread reports no errors as it does.
/// If it goes on, an exit handler may be joining this thread.
#[cold]
fn refuse(closed_at: Instant) -> Fault {
    std::thread::sleep(FOREIGN_CODE_TIMEOUT.saturating_sub(closed_at.elapsed()));
    Fault::Driver("the process is exiting".into())
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        if self.0.is_some() {
            MAY_CALL_DRIVERS.set(false);
        }
    }
}

/// Runs another library's destructors, unless the process is ending: then it never returns.
pub(crate) fn run_foreign_destructors<R>(destructors: impl FnOnce() -> R) -> R {
    let _held = STATE.get().destructors.read();
    destructors()
}

/// Registers `stream` to be waited for at exit, if it is still alive then.
pub(super) fn finish_at_exit(stream: Weak<dyn Finish>) {
    let mut streams = STATE.get().streams.lock();
    streams.retain(|stream| stream.strong_count() > 0);
    streams.push(stream);
}

/// Puts our handler ahead of all the clean-up that drivers have registered so far, since handlers
/// run last to first. Each call leaks a few bytes.
pub(super) fn register_handler() {
    STATE.get().is_registered.store(true, Ordering::Relaxed);
    atexit(close_drivers);
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if HANGS_IN_CHILD.load(Ordering::Relaxed) {
        unsafe extern "C" {
            safe fn on_exit(handler: extern "C" fn(c_int, usize), argument: usize) -> c_int;
        }
        extern "C" fn end_child(status: c_int, parent: usize) {
            if std::process::id() as usize != parent {
                // SAFETY: null means every stream, and the process is ending anyway.
                unsafe {
                    libc::fflush(std::ptr::null_mut());
                    libc::_exit(status);
                }
            }
        }
        on_exit(end_child, std::process::id() as usize);
    }
}

/// For a driver whose clean-up waits for threads that a forked child does not have: NVIDIA's Vulkan
/// always, and Intel's OpenCL if work was queued. Such a child then ends before the exit handlers
/// that it inherited.
#[cfg(any(feature = "opencl", feature = "vulkan"))]
pub(super) fn skip_handlers_in_child() {
    HANGS_IN_CHILD.store(true, Ordering::Relaxed);
    register_handler();
}

extern "C" fn close_drivers() {
    let state = STATE.get();
    // Only the handler that runs first may call a driver: the others follow its clean-up.
    if !state.is_registered.swap(false, Ordering::Relaxed) || are_other_threads_dead() {
        return;
    }
    let closed_at = (!MAY_CALL_DRIVERS.replace(true)).then(|| {
        std::mem::forget(state.destructors.try_write_for(FOREIGN_CODE_TIMEOUT));
        state.closed_at.write()
    });
    let streams: Vec<Arc<_>> = state.streams.lock().iter().filter_map(Weak::upgrade).collect();
    streams.iter().for_each(|stream| stream.finish());
    if let Some(mut closed_at) = closed_at {
        *closed_at = Some(Instant::now());
    }
}

/// Windows runs a DLL's exit handlers after it has killed every other thread, the drivers' too,
/// whatever locks they held. Any wait could then last for ever, and none is needed.
fn are_other_threads_dead() -> bool {
    let find = || symbol::find(["ntdll.dll".into()].into_iter(), c"RtlDllShutdownInProgress");
    // SAFETY: it takes nothing, and gives a `BOOLEAN`.
    cfg!(windows) && find().is_some_and(|found| unsafe {
        std::mem::transmute::<*mut std::ffi::c_void, extern "system" fn() -> u8>(found.as_ptr())()
            != 0
    })
}
