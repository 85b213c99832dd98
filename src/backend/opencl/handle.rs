//! The driver's handles, error codes and answers, as Rust values.

use crate::backend::Fault;
use opencl_sys::{
    CL_INVALID_VALUE, CL_MAX_SIZE_RESTRICTION_EXCEEDED, CL_MEM_OBJECT_ALLOCATION_FAILURE,
    CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES, CL_SUCCESS, cl_int as Code, cl_uint,
};
use std::ffi::c_void;
use std::ptr::null_mut;

/// What a call gives, or its error code.
pub(super) type Status<T = ()> = Result<T, Code>;

/// A handle. On its own it counts no reference, which suits platforms and devices.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Id(pub *mut c_void);

// SAFETY: a handle is opaque, and every call is thread-safe apart from those that set a kernel's
// arguments, which `program` makes under a lock.
unsafe impl Send for Id {}
// SAFETY: a shared reference only lets a thread copy the handle, which is `Send`.
unsafe impl Sync for Id {}

type Release = unsafe extern "C" fn(*mut c_void) -> Code;

/// One reference to an object of the driver.
pub(super) struct Owned {
    id: Id,
    release: Release,
}

impl Owned {
    /// # Safety
    /// The caller gives up a reference to `raw`, and `release` is the function for its type.
    pub unsafe fn new(raw: *mut c_void, release: Release) -> Self {
        Self { id: Id(raw), release }
    }

    pub fn raw(&self) -> *mut c_void {
        self.id.0
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: `new` was given this reference, and it is released once.
        _ = unsafe { (self.release)(self.id.0) };
    }
}

pub(super) fn status(code: Code) -> Status {
    if code == CL_SUCCESS { Ok(()) } else { Err(code) }
}

pub(super) fn describe(code: Code) -> String {
    macro_rules! named {
        ($($name:ident)*) => {
            match code {
                $(opencl_sys::$name => format!("{} ({code})", stringify!($name)),)*
                _ => format!("error {code}"),
            }
        };
    }
    // Those that the calls made here can give.
    named!(
        CL_BUILD_PROGRAM_FAILURE CL_COMPILER_NOT_AVAILABLE CL_DEVICE_NOT_AVAILABLE
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST CL_INVALID_ARG_INDEX CL_INVALID_ARG_SIZE
        CL_INVALID_ARG_VALUE CL_INVALID_BINARY CL_INVALID_BUILD_OPTIONS CL_INVALID_COMMAND_QUEUE
        CL_INVALID_CONTEXT CL_INVALID_DEVICE CL_INVALID_EVENT CL_INVALID_GLOBAL_WORK_SIZE
        CL_INVALID_KERNEL CL_INVALID_KERNEL_ARGS CL_INVALID_KERNEL_NAME CL_INVALID_OPERATION
        CL_INVALID_PLATFORM CL_INVALID_PROGRAM CL_INVALID_PROGRAM_EXECUTABLE CL_INVALID_VALUE
        CL_INVALID_WORK_GROUP_SIZE CL_INVALID_WORK_ITEM_SIZE CL_MEM_COPY_OVERLAP
        CL_MEM_OBJECT_ALLOCATION_FAILURE CL_OUT_OF_HOST_MEMORY CL_OUT_OF_RESOURCES
    )
}

/// Turns the error code of a call that did nothing into a fault.
pub(super) fn failed(call: &str) -> impl Fn(Code) -> Fault {
    move |code| match code {
        // Intel's GPU driver reports full device memory as `CL_OUT_OF_RESOURCES`.
        CL_OUT_OF_HOST_MEMORY | CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_RESOURCES => {
            Fault::OutOfMemory
        }
        _ => Fault::Driver(format!("{call} failed with {}", describe(code))),
    }
}

/// As [`failed`], for a call that queues a command or sets its arguments. The `CL_INVALID_*` codes
/// mean that the driver's checks refused it before anything was queued.
pub(super) fn not_queued(call: &str) -> impl Fn(Code) -> Fault {
    move |code| match (failed(call)(code), code) {
        (Fault::Driver(why), CL_MAX_SIZE_RESTRICTION_EXCEEDED..=CL_INVALID_VALUE) => {
            Fault::Refused(why)
        }
        (fault, _) => fault,
    }
}

/// The platforms or devices that `ask` lists. It is given a list's capacity, the list, and a
/// pointer that receives the count. A failure lists none.
pub(super) fn list(ask: impl Fn(cl_uint, *mut *mut c_void, *mut cl_uint) -> Code) -> Vec<Id> {
    let mut count = 0;
    _ = ask(0, null_mut(), &mut count);
    let mut ids = vec![null_mut(); count as usize];
    if count == 0 || ask(count, ids.as_mut_ptr(), null_mut()) != CL_SUCCESS {
        return Vec::new();
    }
    ids.into_iter().filter(|id| !id.is_null()).map(Id).collect()
}

/// The answer to a query. `ask` gets a buffer's capacity, the buffer, and a pointer that receives
/// the size.
pub(super) fn answer(ask: impl Fn(usize, *mut c_void, *mut usize) -> Code) -> Status<Vec<u8>> {
    let mut size = 0;
    status(ask(0, null_mut(), &mut size))?;
    // A driver takes the buffer to be aligned for the answer's type.
    let mut words = vec![0u64; size.div_ceil(8)];
    if size > 0 {
        status(ask(size, words.as_mut_ptr().cast(), null_mut()))?;
    }
    Ok(words.into_iter().flat_map(u64::to_ne_bytes).take(size).collect())
}

/// The answer to a query for a list of sizes or of handles.
pub(super) fn words(answer: &[u8]) -> impl Iterator<Item = usize> {
    answer.as_chunks().0.iter().map(|&bytes| usize::from_ne_bytes(bytes))
}

/// The answer to a query for a string, which is empty if the driver does not know the query.
pub(super) fn text(answer: Status<Vec<u8>>) -> String {
    let bytes = answer.unwrap_or_default();
    String::from_utf8_lossy(&bytes).trim_end_matches('\0').trim().into()
}

/// The answer to a query for an integer, or the first of a list of sizes. It is 0 if the driver
/// does not know the query.
pub(super) fn number(answer: Status<Vec<u8>>) -> u64 {
    let bytes = answer.unwrap_or_default();
    let wide = bytes.first_chunk().map(|&bytes| u64::from_ne_bytes(bytes));
    wide.or(bytes.first_chunk().map(|&bytes| u32::from_ne_bytes(bytes).into())).unwrap_or(0)
}
