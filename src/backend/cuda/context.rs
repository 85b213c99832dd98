//! Calls into the driver with the right context current, and their errors.

use super::driver::cu::{self, Code};
use super::driver::{OUT_OF_MEMORY, SUCCESS};
use crate::backend::{Fault, Outcome, exit};
use std::ffi::CStr;
use std::ptr::{null, null_mut};

/// A handle of the driver.
#[derive(Clone, Copy)]
pub(super) struct Handle<T>(pub T);

// SAFETY: a handle is opaque, and any thread may pass it to the driver, which does its own locking.
unsafe impl<T> Send for Handle<*mut T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<*mut T> {}

/// A context that lives as long as the process.
#[derive(Clone, Copy)]
pub(super) struct Context {
    raw: Handle<cu::CUcontext>,
    /// The number of its GPU.
    pub ordinal: i32,
    /// Whether the host may touch managed memory while kernels run.
    pub shares_managed: bool,
}

impl Context {
    /// The context that the CUDA runtime uses too, so that the pointers of PyTorch, CuPy and the
    /// like are valid in it. It is never released: making it again takes 330 ms.
    pub fn primary(ordinal: i32, device: cu::CUdevice, shares_managed: bool) -> Outcome<Self> {
        let (_call, mut raw) = (exit::Call::begin(), null_mut());
        // SAFETY: the driver has started, and `raw` is a place for the answer.
        check(unsafe { cu::cuDevicePrimaryCtxRetain(&mut raw, device) })
            .map_err(|code| fault("cuDevicePrimaryCtxRetain", code))?;
        Ok(Self { raw: Handle(raw), ordinal, shares_managed })
    }

    pub fn raw(&self) -> cu::CUcontext {
        self.raw.0
    }

    /// Makes the call named `name` with this context current.
    #[inline]
    pub fn call(&self, name: &str, call: impl FnOnce() -> Code) -> Outcome {
        self.enter(call).map_err(|code| fault(name, code))
    }

    /// Other code on the thread may change the current context between any two of our calls, so the
    /// driver is asked each time, which is a read of its thread-local. Theirs is put back after.
    #[inline]
    pub fn enter(&self, call: impl FnOnce() -> Code) -> Result<(), Code> {
        let (_call, mut current) = (exit::Call::begin(), null_mut());
        // SAFETY: `current` is a place for the answer.
        check(unsafe { cu::cuCtxGetCurrent(&mut current) })?;
        if current == self.raw.0 {
            return check(call());
        }
        // The CUDA runtime gives a bare thread the first GPU, so leaving that one changes nothing.
        if current.is_null() && self.ordinal == 0 {
            // SAFETY: the context is live.
            check(unsafe { cu::cuCtxSetCurrent(self.raw.0) })?;
            return check(call());
        }
        // SAFETY: the context is live.
        check(unsafe { cu::cuCtxPushCurrent_v2(self.raw.0) })?;
        let result = call();
        // SAFETY: this pops what was just pushed.
        unsafe { cu::cuCtxPopCurrent_v2(&mut current) };
        check(result)
    }
}

#[inline]
pub(super) fn check(code: Code) -> Result<(), Code> {
    if code == SUCCESS { Ok(()) } else { Err(code) }
}

/// The driver's name and words for an error.
pub(super) fn describe(code: Code) -> String {
    let ask = |get: unsafe fn(Code, *mut *const std::ffi::c_char) -> Code| {
        let mut text = null();
        // SAFETY: the driver gives a static C string, or leaves null for a code that it lacks.
        unsafe {
            get(code, &mut text);
            (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy())
        }
    };
    match ask(cu::cuGetErrorName).zip(ask(cu::cuGetErrorString)) {
        Some((name, words)) => format!("{name} ({words})"),
        None => format!("error {code}"),
    }
}

#[cold]
pub(super) fn fault(call: &str, code: Code) -> Fault {
    match code {
        OUT_OF_MEMORY => Fault::OutOfMemory,
        _ => Fault::Driver(format!("{call} failed with {}", describe(code))),
    }
}
