//! The functions of Intel's unified shared memory. They differ from platform to platform, and the
//! loader exports none of them.

use super::handle::{Id, Status, status};
use super::loader::{Nullable, call, create};
use crate::backend::{ALIGNMENT, UsmKind};
use opencl_sys::cl_function_types::clEnqueueSVMMemcpy_t;
use opencl_sys::*;
use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

pub(super) const EXTENSION: &str = "cl_intel_unified_shared_memory";

/// One of the extension's allocators.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Allocator {
    Device,
    Shared,
    Host,
}

type Pointer = *mut c_void;
type Properties = *const cl_mem_properties_intel;
type AllocateOnHost =
    unsafe extern "system" fn(cl_context, Properties, usize, cl_uint, *mut cl_int) -> Pointer;
type AllocateOnDevice = unsafe extern "system" fn(
    cl_context,
    cl_device_id,
    Properties,
    usize,
    cl_uint,
    *mut cl_int,
) -> Pointer;
type Describe =
    unsafe extern "system" fn(cl_context, Pointer, cl_uint, usize, Pointer, *mut usize) -> cl_int;

/// One platform's functions. Each method needs live handles of that platform.
#[derive(Clone, Copy)]
pub(super) struct Usm {
    host: AllocateOnHost,
    device: AllocateOnDevice,
    shared: AllocateOnDevice,
    free: unsafe extern "system" fn(cl_context, Pointer) -> cl_int,
    describe: Describe,
    set_argument: unsafe extern "system" fn(cl_kernel, cl_uint, Pointer) -> cl_int,
    /// It takes the same arguments as SVM's.
    pub copy: <clEnqueueSVMMemcpy_t as Nullable>::Function,
}

/// # Safety
/// `F` is the type of the function with this name.
unsafe fn function<F>(platform: Id, name: &CStr) -> Option<F> {
    // SAFETY: the loader listed the platform, and the name is a C string.
    let address =
        unsafe { call!(clGetExtensionFunctionAddressForPlatform(platform.0, name.as_ptr())) };
    // SAFETY: the address is that of a function of type `F`.
    (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
}

impl Usm {
    pub fn load(platform: Id) -> Option<Self> {
        // SAFETY: each field has the signature that the extension specifies for its function.
        unsafe {
            Some(Self {
                host: function(platform, c"clHostMemAllocINTEL")?,
                device: function(platform, c"clDeviceMemAllocINTEL")?,
                shared: function(platform, c"clSharedMemAllocINTEL")?,
                free: function(platform, c"clMemBlockingFreeINTEL")?,
                describe: function(platform, c"clGetMemAllocInfoINTEL")?,
                set_argument: function(platform, c"clSetKernelArgMemPointerINTEL")?,
                copy: function(platform, c"clEnqueueMemcpyINTEL")?,
            })
        }
    }

    /// # Safety
    /// The handles are live, and the device is one of the context's.
    pub unsafe fn allocate(
        &self,
        context: cl_context,
        device: cl_device_id,
        bytes: usize,
        allocator: Allocator,
        flags: cl_mem_flags,
    ) -> Status<*mut u8> {
        let (alignment, list) = (ALIGNMENT as cl_uint, [CL_MEM_FLAGS.into(), flags, 0]);
        let properties: Properties = if flags == 0 { null() } else { list.as_ptr() };
        // SAFETY: the caller vouches for the handles, and the properties are null or end in 0.
        let start = unsafe {
            match allocator {
                Allocator::Host => create!((self.host)(context, properties, bytes, alignment)),
                Allocator::Device => {
                    create!((self.device)(context, device, properties, bytes, alignment))
                }
                Allocator::Shared => {
                    create!((self.shared)(context, device, properties, bytes, alignment))
                }
            }
        }?;
        if start.is_null() { Err(CL_OUT_OF_RESOURCES) } else { Ok(start.cast()) }
    }

    /// # Safety
    /// `start` came from `allocate` in this live context, and is not used again.
    pub unsafe fn free(&self, context: cl_context, start: *mut u8) -> Status {
        // SAFETY: the caller's promise.
        status(unsafe { call!((self.free)(context, start.cast())) })
    }

    /// The start, size, kind and device of the allocation that holds a pointer.
    ///
    /// # Safety
    /// The context is live.
    pub unsafe fn locate(
        &self,
        context: cl_context,
        pointer: *const u8,
    ) -> Option<(*mut u8, usize, UsmKind, cl_device_id)> {
        let ask = |name, size| {
            let mut answer = 0usize;
            let into = (&raw mut answer).cast();
            // SAFETY: `answer` holds `size` bytes, and the pointer is not dereferenced.
            let code = unsafe {
                call!((self.describe)(context, pointer as Pointer, name, size, into, null_mut()))
            };
            status(code).ok().map(|()| answer)
        };
        let kind = match ask(CL_MEM_ALLOC_TYPE_INTEL, size_of::<cl_uint>())? as cl_uint {
            CL_MEM_TYPE_DEVICE_INTEL => UsmKind::Device,
            CL_MEM_TYPE_SHARED_INTEL => UsmKind::Shared,
            CL_MEM_TYPE_HOST_INTEL => UsmKind::Host,
            _ => return None,
        };
        let word = |name| ask(name, size_of::<usize>());
        let (start, bytes) = (word(CL_MEM_ALLOC_BASE_PTR_INTEL)?, word(CL_MEM_ALLOC_SIZE_INTEL)?);
        let device = word(CL_MEM_ALLOC_DEVICE_INTEL).unwrap_or(0) as cl_device_id;
        (pointer.addr().checked_sub(start)? < bytes).then_some((
            start as *mut u8,
            bytes,
            kind,
            device,
        ))
    }

    /// # Safety
    /// The kernel is live, and no other thread uses it.
    pub unsafe fn set_argument(
        &self,
        kernel: cl_kernel,
        index: cl_uint,
        pointer: Pointer,
    ) -> Status {
        // SAFETY: the caller's promise. The address is only recorded.
        status(unsafe { call!((self.set_argument)(kernel, index, pointer)) })
    }
}
