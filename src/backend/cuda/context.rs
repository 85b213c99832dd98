//! Calls into the driver with the right context current, and their errors.

use super::driver::{self, CUDA_ERROR_OUT_OF_MEMORY, CUDA_SUCCESS, Code, Driver, cu};
use crate::backend::{Fault, Outcome};
use std::ffi::CStr;
use std::ptr::{null, null_mut};

/// A handle of the driver.
#[derive(Clone, Copy)]
pub(super) struct Handle<T>(pub T);

// SAFETY: a handle is opaque, and any thread may pass it to the driver, which does its own locking.
unsafe impl<T> Send for Handle<*mut T> {}
// SAFETY: a shared reference only lets a thread copy the handle, which is `Send`.
unsafe impl<T> Sync for Handle<*mut T> {}

/// A context that lives as long as the process.
#[derive(Clone, Copy)]
pub(super) struct Context {
    raw: Handle<driver::CUcontext>,
    /// The number of its GPU.
    pub ordinal: i32,
    /// Whether the host may access managed memory while kernels run.
    pub concurrent_managed_access: bool,
}

impl Context {
    /// Calls a library of the toolkit with this context current.
    pub fn in_library<T>(&self, call: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
        let mut outcome = None;
        self.call("a library", || {
            outcome = Some(call());
            CUDA_SUCCESS
        })?;
        outcome.expect("it was called")
    }

    /// The context that the CUDA runtime uses too, so that the pointers of PyTorch, CuPy and the
    /// like are valid in it. It is never released: making it again takes 330 ms.
    pub fn primary(
        ordinal: i32,
        device: driver::CUdevice,
        concurrent_managed_access: bool,
    ) -> Outcome<Self> {
        let mut raw = null_mut();
        // SAFETY: the driver has started, and `raw` is valid for writes.
        check(relaxed(|| unsafe { cu().cuDevicePrimaryCtxRetain(&mut raw, device) }))
            .map_err(|code| fault("cuDevicePrimaryCtxRetain", code))?;
        Ok(Self { raw: Handle(raw), ordinal, concurrent_managed_access })
    }

    pub fn raw(&self) -> driver::CUcontext {
        self.raw.0
    }

    /// Makes the call named `name` with this context current.
    #[inline]
    pub fn call(&self, name: &str, call: impl FnOnce() -> Code) -> Outcome {
        self.enter(call).map_err(|code| fault(name, code))
    }

    /// Makes a call with this context current, and leaves any graph capture unharmed.
    pub fn enter(&self, call: impl FnOnce() -> Code) -> Result<(), Code> {
        let mut call = Some(call);
        self.enter_relaxed(&mut || call.take().expect("it is called once")())
    }

    #[inline(never)]
    fn enter_relaxed(&self, call: &mut dyn FnMut() -> Code) -> Result<(), Code> {
        self.enter_to_launch(|| relaxed(call))
    }

    /// Makes a call that no graph capture forbids, such as a launch, with this context current.
    ///
    /// Other code on the thread may change the current context between any two of our calls, so the
    /// driver is asked each time, which is a read of its thread-local. Theirs is put back after.
    #[inline]
    pub fn enter_to_launch(&self, call: impl FnOnce() -> Code) -> Result<(), Code> {
        let mut current = null_mut();
        // SAFETY: `current` is valid for writes.
        check(unsafe { cu().cuCtxGetCurrent(&mut current) })?;
        if current == self.raw.0 {
            return check(call());
        }
        // The CUDA runtime gives the first GPU to a thread with no context, so leaving that one
        // current changes nothing.
        if current.is_null() && self.ordinal == 0 {
            // SAFETY: the context is live.
            check(unsafe { cu().cuCtxSetCurrent(self.raw.0) })?;
            return check(call());
        }
        // SAFETY: the context is live.
        check(unsafe { cu().cuCtxPushCurrent_v2(self.raw.0) })?;
        let result = call();
        // SAFETY: this pops what was just pushed.
        unsafe { cu().cuCtxPopCurrent_v2(&mut current) };
        check(result)
    }
}

/// Makes a call in the relaxed stream capture mode, and then puts the thread's own mode back.
///
/// In the default mode, allocating, freeing or waiting on any thread invalidates a graph that
/// another library is capturing. No such graph depends on our streams, so the check protects
/// nothing.
#[inline]
fn relaxed(call: impl FnOnce() -> Code) -> Code {
    let mut mode = driver::CU_STREAM_CAPTURE_MODE_RELAXED;
    // SAFETY: `mode` holds a mode, and receives the previous one.
    let mut exchange = || unsafe { cu().cuThreadExchangeStreamCaptureMode(&mut mode) };
    let is_exchanged = exchange() == CUDA_SUCCESS;
    let code = call();
    if is_exchanged {
        exchange();
    }
    code
}

#[inline]
pub(super) fn check(code: Code) -> Result<(), Code> {
    if code == CUDA_SUCCESS { Ok(()) } else { Err(code) }
}

/// The driver's name and message for an error.
pub(super) fn describe(code: Code) -> String {
    let ask = |get: unsafe fn(&Driver, Code, *mut *const std::ffi::c_char) -> Code| {
        let mut text = null();
        // SAFETY: the driver gives a static C string, or leaves null for a code that it lacks.
        unsafe {
            get(cu(), code, &mut text);
            (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy())
        }
    };
    match ask(Driver::cuGetErrorName).zip(ask(Driver::cuGetErrorString)) {
        Some((name, words)) => format!("{name} ({words})"),
        None => format!("error {code}"),
    }
}

#[cold]
pub(super) fn fault(call: &str, code: Code) -> Fault {
    match code {
        CUDA_ERROR_OUT_OF_MEMORY => Fault::OutOfMemory,
        _ => Fault::Driver(format!("{call} failed with {}", describe(code))),
    }
}
