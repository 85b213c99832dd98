//! What all sessions on one device share.

use super::logical::Logical;
use super::memory::Heap;
use super::physical::Physical;
use super::pipeline::Shader;
use super::stream::VulkanStream;
use crate::backend::{Block, Outcome, Program, Session, Stream, UsmKind, UsmPointer};
use parking_lot::Mutex;
use std::sync::Arc;
use usm_kernels::ir::Kernel;

pub(super) struct Shared {
    device: &'static Logical,
    heap: Arc<Mutex<Heap>>,
}

impl Shared {
    pub fn open(physical: &Physical) -> Outcome<Arc<Self>> {
        Ok(Arc::new(Self { device: Logical::open(physical)?, heap: Arc::default() }))
    }
}

impl Session for Arc<Shared> {
    fn allocate(&self, _: usize, bytes: usize, kind: UsmKind) -> Outcome<UsmPointer> {
        self.heap.lock().allocate(self.device, bytes, kind)
    }

    unsafe fn free(&self, block: Block) {
        self.heap.lock().free(block.start.address(), block.bytes, block.kind);
    }

    fn locate(&self, _: *const u8) -> Option<Block> {
        None
    }

    fn build(&self, _: usize, kernel: &Kernel) -> Outcome<Box<dyn Program>> {
        Ok(Box::new(Arc::new(Shader::build(self.device, kernel)?)))
    }

    unsafe fn load(&self, _: usize, kernel: &Kernel, binary: &[u8]) -> Option<Box<dyn Program>> {
        // SAFETY: the caller's promise.
        Some(Box::new(Arc::new(unsafe { Shader::load(self.device, kernel, binary) }?)))
    }

    fn stream(&self, _: usize) -> Outcome<Box<dyn Stream>> {
        Ok(Box::new(VulkanStream::new(self.device, self.heap.clone())))
    }
}
