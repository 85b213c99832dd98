//! An in-order stream. The driver blocks a host that gets far ahead, and repeats a kernel's fault
//! in every later call, so nothing is tracked here.

use super::blas::{Blas, Cublas};
use super::context::{Context, Handle};
use super::driver::{self, CUmodule, CUstream, cu};
use super::memory;
use super::program::Module;
use super::staging::{self, Stages};
use crate::backend::exit::{self, Finish};
use crate::backend::library::Job;
use crate::backend::{Fault, Outcome, Program, Route, Stream};
use parking_lot::{Mutex, RwLock};
use std::any::Any;
use std::ptr::null_mut;
use std::sync::Arc;

/// Below this a copy is too short to be cut into chunks that overlap.
const MIN_STAGED_BYTES: usize = 2 << 20;

/// What the streams and the modules of one GPU share.
pub(super) struct Resources {
    pub context: Context,
    stages: Stages,
    cublas: Arc<Cublas>,
    /// The stream of every live queue.
    streams: RwLock<Vec<RawStream>>,
    /// Modules that are no longer needed, but that a stream may still be running.
    retired: Mutex<Vec<Handle<CUmodule>>>,
}

impl Resources {
    pub fn new(context: Context, cublas: Arc<Cublas>) -> Self {
        let (stages, streams, retired) = Default::default();
        Self { context, stages, cublas, streams, retired }
    }

    /// Unloads a module after our own streams, since a launch leaves no record of which it was on.
    /// If one cannot be waited for, the module stays until the next call.
    ///
    /// # Safety
    /// The module is live, and is not launched again.
    pub unsafe fn unload(&self, module: Handle<CUmodule>) {
        let mut modules = std::mem::take(&mut *self.retired.lock());
        modules.push(module);
        if !self.streams.read().iter().all(|stream| stream.synchronize().is_ok()) {
            return self.retired.lock().extend(modules);
        }
        for module in modules {
            // SAFETY: no queued work is left to use the module, and no more can come.
            _ = self.context.enter(|| unsafe { cu().cuModuleUnload(module.0) });
        }
    }
}

/// A live stream.
#[derive(Clone, Copy)]
struct RawStream {
    context: Context,
    handle: Handle<CUstream>,
    /// Whether it is ours to destroy, rather than another library's.
    is_owned: bool,
}

impl RawStream {
    /// Whether using it would add to a CUDA graph, or invalidate one. The legacy default stream
    /// would while any blocking stream is captured. Our own streams are not asked.
    #[inline]
    fn is_captured(&self) -> bool {
        if self.is_owned {
            return false;
        }
        let mut status = driver::CU_STREAM_CAPTURE_STATUS_NONE;
        // SAFETY: the stream is live, and `status` is a place for the answer.
        let ask = || unsafe { cu().cuStreamIsCapturing(self.handle.0, &mut status) };
        self.context.enter_to_launch(ask) == Err(driver::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
            || status != driver::CU_STREAM_CAPTURE_STATUS_NONE
    }

    /// Refuses a captured stream, whose work would not run when it is queued.
    #[inline]
    fn check(&self) -> Outcome {
        match self.is_captured() {
            true => Err(Fault::Unsupported("work on a stream during its graph capture".into())),
            false => Ok(()),
        }
    }

    fn synchronize(&self) -> Outcome {
        self.check()?;
        // SAFETY: the stream is live.
        self.context.call("queued work", || unsafe { cu().cuStreamSynchronize(self.handle.0) })
    }
}

pub(super) struct Queue {
    context: Context,
    stream: RawStream,
    resources: Arc<Resources>,
    blas: Blas,
}

impl Queue {
    /// The stream does not wait for the default one, where other libraries work.
    pub fn create(resources: Arc<Resources>) -> Outcome<Arc<Self>> {
        let (mut raw, flags) = (null_mut(), driver::CU_STREAM_NON_BLOCKING);
        // SAFETY: `raw` is a place for the answer.
        let create = || unsafe { cu().cuStreamCreate(&mut raw, flags) };
        resources.context.call("cuStreamCreate", create)?;
        Ok(Self::new(resources, raw, true))
    }

    /// `raw` is a stream of the context, and outlives the result.
    pub fn new(resources: Arc<Resources>, raw: CUstream, is_owned: bool) -> Arc<Self> {
        let (context, blas) = (resources.context, Blas::new(resources.cublas.clone()));
        let stream = RawStream { context, handle: Handle(raw), is_owned };
        resources.streams.write().push(stream);
        let queue = Arc::new(Self { context, stream, resources, blas });
        exit::watch(Arc::<Self>::downgrade(&queue));
        queue
    }

    pub fn raw(&self) -> CUstream {
        self.stream.handle.0
    }

    pub fn synchronize(&self) -> Outcome {
        self.stream.synchronize()
    }

    /// Queues a copy. The driver tells each side's kind of memory from its address.
    ///
    /// # Safety
    /// Both ranges are valid and apart until the copy is done.
    pub unsafe fn enqueue_copy(&self, to: usize, from: usize, bytes: usize) -> Outcome {
        // SAFETY: the caller's promise.
        self.context.call("cuMemcpyAsync", || unsafe {
            cu().cuMemcpyAsync(to as u64, from as u64, bytes, self.raw())
        })
    }

    /// A copy that has ordinary host memory on one side, and is over when this returns.
    ///
    /// # Safety
    /// Both ranges are valid and apart.
    unsafe fn transfer(&self, to: usize, from: usize, bytes: usize, route: Route) -> Outcome {
        let (host, ours) = if route == Route::FromHost { (from, to) } else { (to, from) };
        if memory::is_pinned(self.context, ours) {
            self.synchronize()?;
            // SAFETY: the host can reach both sides, and earlier work is done with them.
            unsafe { staging::copy_on_host(to, from, bytes) };
            return Ok(());
        }
        let is_known_to_driver = || {
            let block = memory::locate(self.context, host);
            block.is_some_and(|block| host + bytes <= block.start + block.bytes)
        };
        if bytes >= MIN_STAGED_BYTES
            && !is_known_to_driver()
            && let Some(stage) = self.resources.stages.take(self.context)
        {
            // SAFETY: the caller's promise. The stage is idle, and is left to nobody else until the
            // stream is done with it.
            let queued = unsafe {
                match route {
                    Route::FromHost => stage.upload(self, to, from, bytes),
                    _ => stage.download(self, to, from, bytes),
                }
            };
            let done = self.synchronize();
            self.resources.stages.give_back(stage);
            return done.and(queued);
        }
        // SAFETY: the caller's promise, and the wait that follows.
        let queued = unsafe { self.enqueue_copy(to, from, bytes) };
        self.synchronize().and(queued)
    }
}

impl Stream for Arc<Queue> {
    unsafe fn copy(&self, to: usize, from: usize, bytes: usize, route: Route) -> Outcome {
        self.stream.check()?;
        // SAFETY: the caller's promise.
        unsafe {
            match route {
                Route::Within => self.enqueue_copy(to, from, bytes),
                Route::FromHost | Route::ToHost => self.transfer(to, from, bytes, route),
            }
        }
    }

    unsafe fn launch(
        &self,
        program: &dyn Program,
        args: &[u64],
        groups: usize,
        group_size: usize,
    ) -> Outcome {
        let module: &Module =
            (program as &dyn Any).downcast_ref().expect("the session built this program");
        self.stream.check()?;
        // SAFETY: the caller's promise.
        unsafe { module.launch(self.raw(), args, groups, group_size) }
    }

    unsafe fn run_library(&self, job: &Job) -> Outcome {
        let Job::Product(product) = job else { unreachable!("only products are offered") };
        self.stream.check()?;
        // SAFETY: the caller's promise.
        unsafe { self.blas.multiply(self.context, self.raw(), product) }
    }

    fn wait(&self) -> Outcome {
        self.synchronize()
    }

    fn is_idle(&self) -> bool {
        // SAFETY: the stream is live.
        let ask = || unsafe { cu().cuStreamQuery(self.raw()) };
        !self.stream.is_captured() && self.context.enter(ask).is_ok()
    }

    fn handle(&self) -> Option<usize> {
        Some(self.raw() as usize)
    }

    unsafe fn precede(&self, other: usize) -> Outcome {
        let (context, other) = (self.context, other as CUstream);
        if other == self.raw() {
            return Ok(());
        }
        // A captured stream cannot wait for an event from outside its graph.
        if (RawStream { context, handle: Handle(other), is_owned: false }).is_captured() {
            return self.synchronize();
        }
        self.stream.check()?;
        let (mut event, flags) = (null_mut(), driver::CU_EVENT_DISABLE_TIMING);
        // SAFETY: `event` is a place for the answer, and both streams are live. The driver keeps
        // what a queued wait needs of an event that is destroyed.
        unsafe {
            context.call("cuEventCreate", || cu().cuEventCreate(&mut event, flags))?;
            let recorded = context.call("cuEventRecord", || cu().cuEventRecord(event, self.raw()));
            let ordered = recorded.and_then(|()| {
                context.call("cuStreamWaitEvent", || cu().cuStreamWaitEvent(other, event, 0))
            });
            _ = context.enter(|| cu().cuEventDestroy_v2(event));
            ordered
        }
    }
}

impl Finish for Queue {
    fn finish(&self) {
        _ = self.synchronize();
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if self.synchronize().is_ok() {
            self.blas.give_back();
        }
        let mut streams = self.resources.streams.write();
        let position = streams.iter().position(|stream| stream.handle.0 == self.raw());
        streams.swap_remove(position.expect("`new` listed it"));
        drop(streams);
        if self.stream.is_owned {
            // SAFETY: the stream is ours, and is not used again.
            _ = self.context.enter(|| unsafe { cu().cuStreamDestroy_v2(self.raw()) });
        }
    }
}
