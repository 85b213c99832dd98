//! A context's memory: Intel's USM where all its devices have it, else OpenCL 2.0's SVM.

use super::device::Device;
use super::handle::{Owned, failed, not_queued, status};
use super::loader::{call, loader};
use super::usm::{Allocator, Usm};
use crate::backend::{ALIGNMENT, DeviceAddress, Fault, Outcome, Transfer, UsmKind, UsmPointer};
use opencl_sys::*;
use std::ptr::{null, null_mut};

/// Lets Intel's GPU driver allocate more than `CL_DEVICE_MAX_MEM_ALLOC_SIZE`.
pub(super) const CL_MEM_ALLOW_UNRESTRICTED_SIZE_INTEL: cl_mem_flags = 1 << 23;

#[derive(Clone, Copy)]
pub(super) enum Memory {
    Usm(Usm),
    /// The host can access only fine-grained memory without mapping it first.
    Svm {
        is_fine_grained: bool,
    },
}

impl Memory {
    /// The best that all these devices have.
    pub fn common(usm: Option<Usm>, devices: &[(usize, Device)]) -> Outcome<Self> {
        let all = |has: fn(&Device) -> bool| devices.iter().all(|(_, device)| has(device));
        match usm {
            Some(usm) if all(|device| device.usm.is_some()) => Ok(Self::Usm(usm)),
            _ if all(|device| device.svm) => {
                Ok(Self::Svm { is_fine_grained: all(|device| device.fine_grained_svm) })
            }
            _ => Err(Fault::Unsupported("memory in common with the other devices".into())),
        }
    }

    /// # Safety
    /// This is the context's memory, and the device is one of the context's.
    pub unsafe fn allocate(
        &self,
        context: &Owned,
        device: &Device,
        bytes: usize,
        kind: UsmKind,
    ) -> Outcome<UsmPointer> {
        let lacking = || Fault::Unsupported(format!("{kind} memory"));
        let is_oversized = device.is_intel_gpu && bytes > device.max_allocation_bytes;
        let size_flag = if is_oversized { CL_MEM_ALLOW_UNRESTRICTED_SIZE_INTEL } else { 0 };
        match *self {
            Self::Usm(usm) => {
                let allocator = device.usm.and_then(|allocators| match kind {
                    UsmKind::Device => Some(Allocator::Device),
                    UsmKind::Shared => allocators.shared,
                    UsmKind::Host => allocators.host,
                });
                let allocator = allocator.ok_or_else(lacking)?;
                // SAFETY: the caller's promise.
                let start = unsafe {
                    usm.allocate(context.raw(), device.id.0, bytes, allocator, size_flag)
                };
                start.map(UsmPointer::unified).map_err(|code| match code {
                    CL_INVALID_BUFFER_SIZE => Fault::OutOfMemory,
                    _ => failed("allocating unified shared memory")(code),
                })
            }
            Self::Svm { is_fine_grained } => {
                let flags = match kind {
                    UsmKind::Device => CL_MEM_READ_WRITE,
                    _ if is_fine_grained => CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER,
                    _ => return Err(lacking()),
                };
                // SAFETY: the context is live, and all its devices take these flags.
                let start = unsafe {
                    call!(clSVMAlloc(context.raw(), flags | size_flag, bytes, ALIGNMENT as _))
                };
                // `clSVMAlloc` gives no reason, and the size is all that can be wrong.
                if start.is_null() {
                    Err(Fault::OutOfMemory)
                } else {
                    Ok(UsmPointer::unified(start.cast()))
                }
            }
        }
    }

    /// # Safety
    /// `start` came from `allocate` in this context, and nothing uses it now or later.
    pub unsafe fn free(&self, context: &Owned, start: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Usm(usm) => _ = usm.free(context.raw(), start),
                Self::Svm { .. } => call!(clSVMFree(context.raw(), start.cast())),
            }
        }
    }

    /// # Safety
    /// The kernel is of this memory's context, and no other thread uses it.
    pub unsafe fn set_argument(
        &self,
        kernel: &Owned,
        index: cl_uint,
        address: DeviceAddress,
    ) -> Outcome {
        // A driver may refuse any pointer but null that is not in one of its allocations.
        let is_dangling = address == UsmPointer::DANGLING.address();
        let pointer = if is_dangling { null_mut() } else { address.as_unified() };
        // SAFETY: the caller's promise. The address is only recorded.
        let set = unsafe {
            match self {
                Self::Usm(usm) => usm.set_argument(kernel.raw(), index, pointer),
                Self::Svm { .. } => {
                    status(call!(clSetKernelArgSVMPointer(kernel.raw(), index, pointer)))
                }
            }
        };
        set.map_err(not_queued("passing a pointer to a kernel"))
    }

    /// Queues a copy, and gives a reference to its event.
    ///
    /// # Safety
    /// The queue is of this memory's context. Both ranges are valid and disjoint until it is done.
    pub unsafe fn copy(
        &self,
        queue: &Owned,
        is_blocking: bool,
        transfer: Transfer,
        bytes: usize,
    ) -> Outcome<cl_event> {
        let (queue, blocking, mut event) = (queue.raw(), cl_bool::from(is_blocking), null_mut());
        let (to, from) = transfer.as_unified();
        let enqueue = match self {
            Self::Usm(usm) => usm.copy,
            Self::Svm { .. } => loader().clEnqueueSVMMemcpy,
        };
        // SAFETY: the caller's promise. The wait list is empty.
        let code = unsafe {
            call!((enqueue)(queue, blocking, to as _, from as _, bytes, 0, null(), &mut event))
        };
        status(code).map(|()| event).map_err(not_queued("copying"))
    }
}
