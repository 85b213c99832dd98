//! A context and its devices.

use super::device::Device;
use super::handle::{Id, Owned, failed};
use super::loader::{create, loader};
use super::memory::Memory;
use super::program::Compiled;
use super::stream::Queue;
use super::usm::{Allocator, Usm};
use crate::backend::{Block, Outcome, Program, Session, Stream, UsmKind, UsmPointer, dlpack};
use opencl_sys::{CL_CONTEXT_PLATFORM, cl_context_properties};
use std::ptr::null_mut;
use std::sync::Arc;
use usm_kernels::ir::Kernel;

pub(super) struct Context {
    /// Programs and queues hold it too, rather than trust each driver to count their references.
    pub handle: Arc<Owned>,
    pub memory: Memory,
    /// Each with its position in the platform.
    devices: Vec<(usize, Device)>,
}

impl Context {
    pub fn create(platform: Id, usm: Option<Usm>, devices: Vec<(usize, Device)>) -> Outcome<Self> {
        let ids: Vec<_> = devices.iter().map(|(_, device)| device.id.0).collect();
        let properties = [CL_CONTEXT_PLATFORM, platform.0 as cl_context_properties, 0];
        let (count, properties) = (ids.len() as u32, properties.as_ptr());
        // SAFETY: the devices are the platform's, and a new context comes with one reference.
        let handle = unsafe {
            let raw = create!(clCreateContext(properties, count, ids.as_ptr(), None, null_mut()));
            Owned::new(raw.map_err(failed("clCreateContext"))?, loader().clReleaseContext)
        };
        Self::from_handle(handle, usm, devices)
    }

    /// `handle` is a context on just these devices.
    pub fn from_handle(
        handle: Owned,
        usm: Option<Usm>,
        devices: Vec<(usize, Device)>,
    ) -> Outcome<Self> {
        Ok(Self { handle: Arc::new(handle), memory: Memory::common(usm, &devices)?, devices })
    }

    fn device(&self, position: usize) -> &Device {
        let found = self.devices.iter().find(|(at, _)| *at == position);
        &found.expect("the session was opened on this device").1
    }
}

impl Session for Context {
    fn allocate(&self, device: usize, bytes: usize, kind: UsmKind) -> Outcome<UsmPointer> {
        // SAFETY: the memory and the device are this context's.
        unsafe { self.memory.allocate(&self.handle, self.device(device), bytes, kind) }
    }

    unsafe fn free(&self, block: Block) {
        // SAFETY: the caller's promise.
        unsafe { self.memory.free(&self.handle, block.start.as_ptr()) }
    }

    fn locate(&self, pointer: *const u8) -> Option<Block> {
        let Memory::Usm(usm) = self.memory else { return None };
        // SAFETY: the context is live.
        let (start, bytes, kind, id) = unsafe { usm.locate(self.handle.raw(), pointer) }?;
        let device = self.devices.iter().find(|(_, device)| device.id.0 == id);
        // Intel's GPU driver answers for the whole platform, and then silently skips a kernel
        // argument that points to another device's memory.
        if device.is_none() && !id.is_null() {
            return None;
        }
        // The host must not access another library's shared memory if it may migrate meanwhile.
        let has_concurrent_access = |(_, device): &(_, Device)| {
            device.usm.is_some_and(|allocators| allocators.shared == Some(Allocator::Shared))
        };
        let is_unsafe_for_host =
            kind == UsmKind::Shared && !self.devices.iter().all(has_concurrent_access);
        let kind = if is_unsafe_for_host { UsmKind::Device } else { kind };
        let start = UsmPointer::unified(start);
        Some(Block { start, bytes, kind, device: device.map(|&(position, _)| position) })
    }

    fn locate_unchecked(&self, pointer: *const u8) -> Option<UsmPointer> {
        // SVM has no query for a pointer's allocation.
        matches!(self.memory, Memory::Svm { .. }).then(|| UsmPointer::unified(pointer.cast_mut()))
    }

    fn dlpack_type(&self, kind: UsmKind) -> i32 {
        match (kind, self.memory) {
            (UsmKind::Device, Memory::Usm(_)) => dlpack::ONE_API,
            (UsmKind::Device, Memory::Svm { .. }) => dlpack::EXTENSION,
            _ => dlpack::CPU,
        }
    }

    fn handle(&self) -> Option<usize> {
        Some(self.handle.raw() as usize)
    }

    fn build(&self, device: usize, kernel: &Kernel) -> Outcome<Box<dyn Program>> {
        Ok(Box::new(Compiled::compile(&self.handle, self.memory, self.device(device), kernel)?))
    }

    unsafe fn load(&self, at: usize, kernel: &Kernel, binary: &[u8]) -> Option<Box<dyn Program>> {
        let device = self.device(at);
        // SAFETY: the caller's promise.
        let loaded = unsafe { Compiled::load(&self.handle, self.memory, device, kernel, binary) };
        Some(Box::new(loaded.ok()?))
    }

    fn stream(&self, device: usize) -> Outcome<Box<dyn Stream>> {
        Ok(Box::new(Queue::create(&self.handle, self.memory, self.device(device))?))
    }
}
