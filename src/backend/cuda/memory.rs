//! Allocations. Shared and host memory are both pinned host memory, which has one address for the
//! host and every GPU. Managed memory is never made, because oversubscribing it can hang a card.

use super::context::{Context, fault};
use super::driver::*;
use crate::backend::{Block, Fault, Outcome, UsmKind, UsmPointer};
use std::ffi::c_void;
use std::ptr::null_mut;

pub(super) fn allocate(context: Context, bytes: usize, kind: UsmKind) -> Outcome<UsmPointer> {
    let refusal = |call, code| match code {
        // The size is the only value that can be invalid.
        CUDA_ERROR_INVALID_VALUE => Fault::OutOfMemory,
        CUDA_ERROR_NOT_SUPPORTED => Fault::Unsupported(format!("{kind} memory")),
        _ => fault(call, code),
    };
    if kind == UsmKind::Device {
        let mut start = 0;
        // SAFETY: `start` is valid for writes.
        let made = context.enter(|| unsafe { cu().cuMemAlloc_v2(&mut start, bytes) });
        made.map_err(|code| refusal("cuMemAlloc", code))?;
        Ok(UsmPointer::unified(start as *mut u8))
    } else {
        let flags = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
        let mut start = null_mut();
        // SAFETY: `start` is valid for writes.
        let made = context.enter(|| unsafe { cu().cuMemHostAlloc(&mut start, bytes, flags) });
        made.map_err(|code| refusal("cuMemHostAlloc", code))?;
        Ok(UsmPointer::unified(start.cast()))
    }
}

/// The driver keeps the memory from its next user until the work that other libraries have queued
/// on it is complete.
///
/// # Safety
/// `allocate` gave `start` for this kind, and no work on it is queued from now on.
pub(super) unsafe fn free(context: Context, start: UsmPointer, kind: UsmKind) {
    // SAFETY: the caller's promise.
    _ = context.enter(|| unsafe {
        match kind {
            UsmKind::Device => cu().cuMemFree_v2(start.address().bits()),
            _ => cu().cuMemFreeHost(start.as_ptr().cast()),
        }
    });
}

/// The driver's attributes of a pointer. All is 0 for one that it does not know.
#[derive(Default)]
struct Attributes {
    memory_type: u32,
    is_managed: u32,
    ordinal: i32,
    /// The address by which this context's kernels access it.
    on_device: u64,
    start: u64,
    bytes: usize,
}

impl Attributes {
    fn of(context: Context, pointer: *const u8) -> Option<Self> {
        let mut found = Self::default();
        let queries: [(_, *mut c_void); 6] = [
            (CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (&raw mut found.memory_type).cast()),
            (CU_POINTER_ATTRIBUTE_IS_MANAGED, (&raw mut found.is_managed).cast()),
            (CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, (&raw mut found.ordinal).cast()),
            (CU_POINTER_ATTRIBUTE_DEVICE_POINTER, (&raw mut found.on_device).cast()),
            (CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, (&raw mut found.start).cast()),
            (CU_POINTER_ATTRIBUTE_RANGE_SIZE, (&raw mut found.bytes).cast()),
        ];
        let (mut names, mut outputs) = (queries.map(|q| q.0), queries.map(|q| q.1));
        let count = queries.len() as u32;
        // SAFETY: each output has the type of its attribute, and the pointer is not dereferenced.
        let asked = context.enter(|| unsafe {
            cu().cuPointerGetAttributes(
                count,
                names.as_mut_ptr(),
                outputs.as_mut_ptr(),
                pointer as u64,
            )
        });
        asked.ok().map(|()| found)
    }

    fn kind(&self) -> Option<UsmKind> {
        match self.memory_type {
            _ if self.is_managed != 0 => Some(UsmKind::Shared),
            CU_MEMORYTYPE_HOST => Some(UsmKind::Host),
            CU_MEMORYTYPE_DEVICE => Some(UsmKind::Device),
            _ => None,
        }
    }
}

/// Whether a pointer is to pinned host memory.
pub(super) fn is_pinned(context: Context, pointer: *const u8) -> bool {
    Attributes::of(context, pointer).and_then(|found| found.kind()) == Some(UsmKind::Host)
}

/// The allocation that holds a pointer, if this context's kernels can use it as an address. Pinned
/// memory is `Host`, whatever was asked for, and another library's managed memory is `Shared`, or
/// `Device` where the host would crash by accessing it while a kernel runs.
pub(super) fn locate(context: Context, pointer: *const u8) -> Option<Block> {
    let found = Attributes::of(context, pointer)?;
    let (kind, start, bytes) = (found.kind()?, found.start as usize, found.bytes);
    let is_ours = kind != UsmKind::Device || found.ordinal == context.ordinal;
    let is_inside = pointer.addr().checked_sub(start)? < bytes;
    let is_unsafe_for_host = kind == UsmKind::Shared && !context.concurrent_managed_access;
    let kind = if is_unsafe_for_host { UsmKind::Device } else { kind };
    let device = (kind != UsmKind::Host).then_some(0);
    (is_ours && is_inside && found.on_device == pointer as u64).then_some(Block {
        start: UsmPointer::unified(start as *mut u8),
        bytes,
        kind,
        device,
    })
}
