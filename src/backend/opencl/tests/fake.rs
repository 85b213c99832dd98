//! A fake driver: the real runtime, behind a function table that changes some of its answers.

use super::super::loader::{self, Loader};
use super::super::memory::CL_MEM_ALLOW_UNRESTRICTED_SIZE_INTEL;
use opencl_sys::*;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

pub const LARGE_BLOCKS: &str = " -cl-intel-greater-than-4GB-buffer-required";

/// The driver's scripted answers, and the calls that it has seen.
#[derive(Default)]
pub struct Script {
    /// Answers to queries of the platform and the device, by the query's name.
    pub answers: Vec<(cl_uint, Vec<u8>)>,
    pub hidden_extension: &'static str,
    /// What the next launches and copies return. `CL_SUCCESS` lets one through.
    pub codes: VecDeque<cl_int>,
    /// Whether every event has failed.
    pub has_hung: bool,
    /// A larger allocation needs Intel's flag.
    pub allocation_limit: Option<usize>,
    /// Whether every USM allocation is said to be for a device outside the context.
    pub has_foreign_owner: bool,
    /// The global size of each launch that was queued.
    pub launches: Vec<usize>,
    /// The options of each build.
    pub builds: Vec<String>,
}

pub static SCRIPT: LazyLock<Mutex<Script>> = LazyLock::new(Mutex::default);
static REAL: LazyLock<Loader> = LazyLock::new(|| Loader::open().unwrap());

/// The real USM functions of the one platform under test.
static COPY: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
static DESCRIBE: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
static ALLOCATE: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

type Pointer = *mut c_void;

/// Defines a function of the table. Each passes its caller's arguments on to the real function of
/// the same type, and dereferences only the pointers that the specification makes that function
/// dereference.
macro_rules! fake {
    ($(fn $name:ident($($arg:ident: $ty:ty),*) -> $result:ty $body:block)*) => {$(
        unsafe extern "C" fn $name($($arg: $ty),*) -> $result {
            // SAFETY: the caller keeps OpenCL's contract for the real function, as said above.
            unsafe { $body }
        }
    )*};
}

/// The real function in `slot`, which has the same type as the fake one.
macro_rules! real {
    ($slot:ident($($arg:expr),*)) => {{
        #[allow(clippy::missing_transmute_annotations)]
        let real: unsafe extern "C" fn($(real!(@any $arg)),*) -> _ =
            std::mem::transmute($slot.load(Relaxed));
        real($($arg),*)
    }};
    (@any $arg:expr) => { _ };
}

fn scripted(name: cl_uint) -> Option<Vec<u8>> {
    SCRIPT.lock().answers.iter().find(|(own, _)| *own == name).map(|(_, bytes)| bytes.clone())
}

fn refusal() -> Option<cl_int> {
    SCRIPT.lock().codes.pop_front().filter(|&code| code != CL_SUCCESS)
}

fn is_too_large(bytes: usize, flags: cl_mem_flags) -> bool {
    let limit = SCRIPT.lock().allocation_limit;
    flags & CL_MEM_ALLOW_UNRESTRICTED_SIZE_INTEL == 0 && limit.is_some_and(|limit| bytes > limit)
}

/// # Safety
/// Each pointer is null or valid for writing its part of the answer.
unsafe fn reply(bytes: &[u8], into: Pointer, size: *mut usize) -> cl_int {
    // SAFETY: the caller's promise.
    unsafe {
        size.as_mut().into_iter().for_each(|size| *size = bytes.len());
        if !into.is_null() {
            into.cast::<u8>().copy_from(bytes.as_ptr(), bytes.len());
        }
    }
    CL_SUCCESS
}

fake! {
    fn platform_info(
        id: Pointer, name: cl_uint, capacity: usize, into: Pointer, size: *mut usize
    ) -> cl_int {
        match scripted(name) {
            Some(bytes) => reply(&bytes, into, size),
            None => (REAL.clGetPlatformInfo)(id, name, capacity, into, size),
        }
    }

    fn device_info(
        id: Pointer, name: cl_uint, capacity: usize, into: Pointer, size: *mut usize
    ) -> cl_int {
        if let Some(bytes) = scripted(name) {
            return reply(&bytes, into, size);
        }
        let code = (REAL.clGetDeviceInfo)(id, name, capacity, into, size);
        let hidden = SCRIPT.lock().hidden_extension;
        if name == CL_DEVICE_EXTENSIONS && !into.is_null() && !hidden.is_empty() {
            let all = CStr::from_ptr(into.cast()).to_str().unwrap();
            reply(all.replace(hidden, &" ".repeat(hidden.len())).as_bytes(), into, null_mut());
        }
        code
    }

    fn event_info(
        event: Pointer, name: cl_uint, capacity: usize, into: Pointer, size: *mut usize
    ) -> cl_int {
        if SCRIPT.lock().has_hung {
            return reply(&CL_OUT_OF_RESOURCES.to_ne_bytes(), into, size);
        }
        (REAL.clGetEventInfo)(event, name, capacity, into, size)
    }

    fn build(
        program: Pointer, count: cl_uint, devices: *const Pointer, options: *const c_char,
        notify: Option<unsafe extern "C" fn(Pointer, Pointer)>, data: Pointer
    ) -> cl_int {
        let options = CStr::from_ptr(options).to_str().unwrap();
        SCRIPT.lock().builds.push(options.into());
        let known = CString::new(options.replace(LARGE_BLOCKS, "")).unwrap();
        (REAL.clBuildProgram)(program, count, devices, known.as_ptr(), notify, data)
    }

    fn launch(
        queue: Pointer, kernel: Pointer, axes: cl_uint, offset: *const usize, global: *const usize,
        local: *const usize, waits: cl_uint, list: *const Pointer, event: *mut Pointer
    ) -> cl_int {
        // As AMD's driver does.
        let too_large = (*global > u32::MAX as usize).then_some(CL_INVALID_GLOBAL_WORK_SIZE);
        too_large.or_else(refusal).unwrap_or_else(|| {
            SCRIPT.lock().launches.push(*global);
            let real = REAL.clEnqueueNDRangeKernel;
            real(queue, kernel, axes, offset, global, local, waits, list, event)
        })
    }

    fn svm_copy(
        queue: Pointer, blocks: cl_bool, to: Pointer, from: *const c_void, bytes: usize,
        waits: cl_uint, list: *const Pointer, event: *mut Pointer
    ) -> cl_int {
        let copy = REAL.clEnqueueSVMMemcpy;
        refusal().unwrap_or_else(|| copy(queue, blocks, to, from, bytes, waits, list, event))
    }

    fn usm_copy(
        queue: Pointer, blocks: cl_bool, to: Pointer, from: *const c_void, bytes: usize,
        waits: cl_uint, list: *const Pointer, event: *mut Pointer
    ) -> cl_int {
        refusal().unwrap_or_else(|| real!(COPY(queue, blocks, to, from, bytes, waits, list, event)))
    }

    fn svm_allocate(
        context: Pointer, flags: cl_mem_flags, bytes: usize, alignment: cl_uint
    ) -> Pointer {
        if is_too_large(bytes, flags) {
            return null_mut();
        }
        (REAL.clSVMAlloc)(context, flags & !CL_MEM_ALLOW_UNRESTRICTED_SIZE_INTEL, bytes, alignment)
    }

    fn usm_allocate(
        context: Pointer, device: Pointer, properties: *const u64, bytes: usize, alignment: cl_uint,
        code: *mut cl_int
    ) -> Pointer {
        let has_flags = !properties.is_null() && *properties == u64::from(CL_MEM_FLAGS);
        if is_too_large(bytes, if has_flags { *properties.add(1) } else { 0 }) {
            *code = CL_INVALID_BUFFER_SIZE;
            return null_mut();
        }
        real!(ALLOCATE(context, device, null::<u64>(), bytes, alignment, code))
    }

    fn usm_info(
        context: Pointer, address: Pointer, name: cl_uint, capacity: usize, into: Pointer,
        size: *mut usize
    ) -> cl_int {
        if name == CL_MEM_ALLOC_DEVICE_INTEL && SCRIPT.lock().has_foreign_owner {
            return reply(&0x1230usize.to_ne_bytes(), into, size);
        }
        real!(DESCRIBE(context, address, name, capacity, into, size))
    }

    fn extension(platform: Pointer, name: *const c_char) -> Pointer {
        let real = (REAL.clGetExtensionFunctionAddressForPlatform)(platform, name);
        let (slot, fake) = match CStr::from_ptr(name).to_bytes() {
            _ if real.is_null() => return real,
            b"clEnqueueMemcpyINTEL" => (&COPY, usm_copy as Pointer),
            b"clGetMemAllocInfoINTEL" => (&DESCRIBE, usm_info as Pointer),
            b"clDeviceMemAllocINTEL" => (&ALLOCATE, usm_allocate as Pointer),
            _ => return real,
        };
        // Only the first platform with USM is wrapped, since there is one slot.
        _ = slot.compare_exchange(null_mut(), real, Relaxed, Relaxed);
        if slot.load(Relaxed) == real { fake } else { real }
    }
}

/// Puts the fake driver in place, in a process that has not used OpenCL yet.
pub fn install(script: Script) {
    *SCRIPT.lock() = script;
    loader::load_with(|table| {
        table.clBuildProgram = build;
        table.clEnqueueNDRangeKernel = launch;
        table.clEnqueueSVMMemcpy = svm_copy;
        table.clGetDeviceInfo = device_info;
        table.clGetEventInfo = event_info;
        table.clGetExtensionFunctionAddressForPlatform = extension;
        table.clGetPlatformInfo = platform_info;
        table.clSVMAlloc = svm_allocate;
    });
}
