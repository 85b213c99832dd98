//! What all sessions on one GPU share.

use super::context::Context;
use super::driver::{self, cu};
use super::libraries::Libraries;
use super::memory;
use super::nvrtc::Compiler;
use super::program::Module;
use super::resources::Resources;
use super::stream::CudaStream;
use crate::backend::{Block, Fault, Outcome, Program, Session, Stream, UsmKind, UsmPointer};
use crate::backend::{dlpack, exit};
use std::sync::Arc;
use usm_kernels::emit::{Dialect, c_source};
use usm_kernels::ir::Kernel;

pub(super) struct GpuSession {
    context: Context,
    compiler: Compiler,
    resources: Arc<Resources>,
}

impl GpuSession {
    pub fn new(context: Context, compiler: Compiler, libraries: Arc<Libraries>) -> Self {
        Self { context, compiler, resources: Arc::new(Resources::new(context, libraries)) }
    }

    /// # Safety
    /// As for `Module::load`.
    unsafe fn module(&self, kernel: &Kernel, image: Vec<u8>) -> Outcome<Box<dyn Program>> {
        let may_optimise = self.compiler.driver_may_optimise(&image);
        // SAFETY: the caller's promise.
        let module = unsafe { Module::load(self.resources.clone(), kernel, image, may_optimise) }?;
        Ok(Box::new(Arc::new(module)))
    }

    /// Another library's stream, if it is of this context.
    ///
    /// # Safety
    /// The stream outlives the result.
    pub unsafe fn adopt(&self, stream: usize) -> Outcome<Option<Box<dyn Stream>>> {
        let (stream, mut owner) = (stream as driver::CUstream, std::ptr::null_mut());
        // SAFETY: the stream is live, and `owner` is valid for writes.
        let ask = || unsafe { cu().cuStreamGetCtx(stream, &mut owner) };
        self.context.call("cuStreamGetCtx", ask)?;
        let adopt = || Box::new(CudaStream::new(self.resources.clone(), stream, false)) as _;
        Ok((owner == self.context.raw()).then(adopt))
    }
}

impl Session for GpuSession {
    fn allocate(&self, _: usize, bytes: usize, kind: UsmKind) -> Outcome<UsmPointer> {
        memory::allocate(self.context, bytes, kind)
    }

    unsafe fn free(&self, block: Block) {
        // SAFETY: the caller's promise.
        unsafe { memory::free(self.context, block.start, block.kind) }
    }

    fn locate(&self, pointer: *const u8) -> Option<Block> {
        memory::locate(self.context, pointer)
    }

    /// Shared memory is pinned, but `kDLCUDAManaged` is the one type that both NumPy and CuPy take.
    fn dlpack_type(&self, kind: UsmKind) -> i32 {
        match kind {
            UsmKind::Device => dlpack::CUDA,
            UsmKind::Shared => dlpack::CUDA_MANAGED,
            UsmKind::Host => dlpack::CPU,
        }
    }

    fn handle(&self) -> Option<usize> {
        Some(self.context.raw() as usize)
    }

    fn build(&self, _: usize, kernel: &Kernel) -> Outcome<Box<dyn Program>> {
        let source = c_source(kernel, Dialect::Cuda).map_err(Fault::Unsupported)?;
        let image = self.compiler.compile(&source);
        // NVRTC registers the clean-up of each of its parts when it first uses that part.
        exit::register_handler();
        let failure = |log| Fault::Driver(format!("building {} failed: {log}", kernel.name));
        // SAFETY: the image is all that the compiler gave.
        unsafe { self.module(kernel, image.map_err(failure)?) }
    }

    unsafe fn load(&self, _: usize, kernel: &Kernel, binary: &[u8]) -> Option<Box<dyn Program>> {
        // SAFETY: the caller's promise.
        unsafe { self.module(kernel, binary.to_vec()) }.ok()
    }

    fn stream(&self, _: usize) -> Outcome<Box<dyn Stream>> {
        Ok(Box::new(CudaStream::create(self.resources.clone())?))
    }
}
