//! What all sessions on one GPU share.

use super::context::Context;
use super::driver::cu;
use super::memory;
use super::nvrtc::Compiler;
use super::program::Module;
use super::staging::Stages;
use super::stream::Queue;
use crate::backend::{Block, Fault, Outcome, Program, Session, Stream, UsmKind, exit};
use std::sync::Arc;
use usm_kernels::emit::{Dialect, c_source};
use usm_kernels::ir::Kernel;

pub(super) struct Shared {
    context: Context,
    compiler: Compiler,
    stages: Arc<Stages>,
}

impl Shared {
    pub fn new(context: Context, compiler: Compiler) -> Self {
        Self { context, compiler, stages: Arc::default() }
    }

    /// Another library's stream, if it is of this context.
    ///
    /// # Safety
    /// The stream outlives the result.
    pub unsafe fn adopt(&self, stream: usize) -> Outcome<Option<Box<dyn Stream>>> {
        let (stream, mut owner) = (stream as cu::CUstream, std::ptr::null_mut());
        // SAFETY: the stream is live, and `owner` is a place for the answer.
        let ask = || unsafe { cu::cuStreamGetCtx(stream, &mut owner) };
        self.context.call("cuStreamGetCtx", ask)?;
        let adopt = || Box::new(Queue::new(self.context, stream, false, self.stages.clone())) as _;
        Ok((owner == self.context.raw()).then(adopt))
    }
}

impl Session for Shared {
    fn allocate(&self, _: usize, bytes: usize, kind: UsmKind) -> Outcome<usize> {
        memory::allocate(self.context, bytes, kind)
    }

    unsafe fn free(&self, block: Block) {
        // SAFETY: the caller's promise.
        unsafe { memory::free(self.context, block.start, block.kind) }
    }

    fn locate(&self, address: usize) -> Option<Block> {
        memory::locate(self.context, address)
    }

    fn can_locate(&self) -> bool {
        true
    }

    fn handle(&self) -> Option<usize> {
        Some(self.context.raw() as usize)
    }

    fn wait_for_others(&self) -> Outcome {
        // SAFETY: it takes no argument.
        self.context.call("cuCtxSynchronize", || unsafe { cu::cuCtxSynchronize() })
    }

    fn build(&self, _: usize, kernel: &Kernel) -> Outcome<Box<dyn Program>> {
        let source = c_source(kernel, Dialect::Cuda).map_err(Fault::Unsupported)?;
        let _call = exit::Call::begin();
        let image = self.compiler.compile(&source);
        // NVRTC registers the clean-up of each of its parts when it first uses that part.
        exit::arm();
        let failure = |log| Fault::Driver(format!("building {} failed: {log}", kernel.name));
        // SAFETY: the image is all that the compiler gave.
        Ok(Box::new(unsafe { Module::load(self.context, kernel, image.map_err(failure)?) }?))
    }

    unsafe fn load(&self, _: usize, kernel: &Kernel, binary: &[u8]) -> Option<Box<dyn Program>> {
        // SAFETY: the caller's promise.
        Some(Box::new(unsafe { Module::load(self.context, kernel, binary.to_vec()) }.ok()?))
    }

    fn stream(&self, _: usize) -> Outcome<Box<dyn Stream>> {
        Ok(Box::new(Queue::create(self.context, self.stages.clone())?))
    }
}
