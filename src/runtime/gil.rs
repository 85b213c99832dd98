//! Python's global interpreter lock, if this process has an interpreter. The DLPack deleters of
//! NumPy, CuPy and PyTorch take it, so a thread that holds it must not wait for another to run one.

use crate::backend::symbol;
use std::ffi::{CStr, c_int, c_void};
use std::mem::transmute;

/// A function of Python's C API. It is not cached, since a program may load Python at any time.
fn find(name: &CStr) -> Option<*mut c_void> {
    symbol::find((8..32).map(|minor| format!("python3{minor}.dll")), name).map(|it| it.as_ptr())
}

/// # Safety
/// The function takes nothing, gives an `int`, and may be called now.
unsafe fn call_for_int(name: &CStr) -> Option<c_int> {
    // SAFETY: the caller's promise.
    Some(unsafe { transmute::<*mut c_void, unsafe extern "C-unwind" fn() -> c_int>(find(name)?)() })
}

fn is_running() -> bool {
    // SAFETY: any thread may call it at any time.
    unsafe { call_for_int(c"Py_IsInitialized") }.is_some_and(|answer| answer != 0)
}

/// Whether this thread holds the lock.
pub(super) fn is_held() -> bool {
    // SAFETY: any thread may call it.
    is_running() && unsafe { call_for_int(c"PyGILState_Check") }.is_some_and(|answer| answer != 0)
}

/// Makes a `C-unwind` call that may take the lock, and never returns if Python shuts down first.
///
/// Before 3.14, Python then ends the thread with `pthread_exit`, whose forced unwind aborts the
/// process when it meets a `catch_unwind`. This parks the thread instead, as later versions do.
pub(crate) fn park_on_shutdown<R>(call: impl FnOnce() -> R) -> R {
    struct OnUnwind;
    impl Drop for OnUnwind {
        fn drop(&mut self) {
            if find(c"Py_IsInitialized").is_none() {
                // It is an exception, which must not leave a C function.
                std::process::abort();
            }
            loop {
                std::thread::park();
            }
        }
    }
    let on_unwind = OnUnwind;
    let result = call();
    std::mem::forget(on_unwind);
    result
}

/// Runs `work`, which must not unwind, with the lock if the interpreter is still running.
pub(super) fn with(work: impl FnOnce()) {
    let release = find(c"PyGILState_Release").filter(|_| is_running());
    // SAFETY: the interpreter is running, and any thread may take its lock.
    let state =
        release.and_then(|_| park_on_shutdown(|| unsafe { call_for_int(c"PyGILState_Ensure") }));
    work();
    if let Some((release, state)) = release.zip(state) {
        // SAFETY: this is the function's type, and `state` came from this thread's matching call.
        unsafe { transmute::<*mut c_void, unsafe extern "C" fn(c_int)>(release)(state) };
    }
}
