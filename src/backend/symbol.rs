//! Finds functions in libraries that the process has loaded already.

use std::ffi::{CStr, c_void};
use std::ptr::NonNull;

/// The address of a function. Windows looks in the DLLs that `modules` names, and Unix everywhere.
#[cfg(unix)]
pub(crate) fn find(_modules: impl Iterator<Item = String>, name: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: the name is a C string.
    NonNull::new(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) })
}

/// The address of a function. Windows looks in the DLLs that `modules` names, and Unix everywhere.
#[cfg(windows)]
pub(crate) fn find(modules: impl Iterator<Item = String>, name: &CStr) -> Option<NonNull<c_void>> {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleA(name: *const std::ffi::c_char) -> *mut c_void;
        fn GetProcAddress(module: *mut c_void, name: *const std::ffi::c_char) -> *mut c_void;
    }
    let mut modules = modules.filter_map(|module| std::ffi::CString::new(module).ok());
    // SAFETY: both names are C strings, and the handle is of a loaded module.
    modules.find_map(|module| unsafe {
        let module = NonNull::new(GetModuleHandleA(module.as_ptr()))?;
        NonNull::new(GetProcAddress(module.as_ptr(), name.as_ptr()))
    })
}

/// No other system has shared libraries.
#[cfg(not(any(unix, windows)))]
pub(crate) fn find(_modules: impl Iterator<Item = String>, _: &CStr) -> Option<NonNull<c_void>> {
    None
}
