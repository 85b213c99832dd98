//! An in-order stream. The driver blocks a host that gets far ahead, and repeats a kernel's fault
//! in every later call, so nothing is tracked here.

use super::blas::Blas;
use super::context::{Context, Handle};
use super::driver::cu::{self, CUstream};
use super::memory;
use super::program::Module;
use super::staging::{self, Stages};
use crate::backend::exit::{self, Finish};
use crate::backend::library::Job;
use crate::backend::{Outcome, Program, Route, Stream};
use std::any::Any;
use std::ptr::null_mut;
use std::sync::Arc;

/// Below this a copy is too short to be cut into chunks that overlap.
const MIN_STAGED_BYTES: usize = 2 << 20;

pub(super) struct Queue {
    context: Context,
    handle: Handle<CUstream>,
    /// Whether the stream is ours to destroy.
    is_owned: bool,
    stages: Arc<Stages>,
    blas: Blas,
}

impl Queue {
    /// The stream does not wait for the default one, where other libraries work.
    pub fn create(context: Context, stages: Arc<Stages>) -> Outcome<Arc<Self>> {
        let (mut raw, flags) = (null_mut(), cu::CUstream_flags::CU_STREAM_NON_BLOCKING as u32);
        // SAFETY: `raw` is a place for the answer.
        context.call("cuStreamCreate", || unsafe { cu::cuStreamCreate(&mut raw, flags) })?;
        Ok(Self::new(context, raw, true, stages))
    }

    /// `raw` is a stream of the context, and outlives the result.
    pub fn new(context: Context, raw: CUstream, is_owned: bool, stages: Arc<Stages>) -> Arc<Self> {
        let queue = Arc::new(Self {
            context,
            handle: Handle(raw),
            is_owned,
            stages,
            blas: Blas::default(),
        });
        exit::watch(Arc::<Self>::downgrade(&queue));
        queue
    }

    pub fn raw(&self) -> CUstream {
        self.handle.0
    }

    pub fn synchronize(&self) -> Outcome {
        // SAFETY: the stream is live.
        self.context.call("queued work", || unsafe { cu::cuStreamSynchronize(self.raw()) })
    }

    /// Queues a copy. The driver tells each side's kind of memory from its address.
    ///
    /// # Safety
    /// Both ranges are valid and apart until the copy is done.
    pub unsafe fn enqueue_copy(&self, to: usize, from: usize, bytes: usize) -> Outcome {
        // SAFETY: the caller's promise.
        self.context.call("cuMemcpyAsync", || unsafe {
            cu::cuMemcpyAsync(to as u64, from as u64, bytes, self.raw())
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
            && let Some(stage) = self.stages.take(self.context)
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
            self.stages.give_back(stage);
            return done.and(queued);
        }
        // SAFETY: the caller's promise, and the wait that follows.
        let queued = unsafe { self.enqueue_copy(to, from, bytes) };
        self.synchronize().and(queued)
    }
}

impl Stream for Arc<Queue> {
    unsafe fn copy(&self, to: usize, from: usize, bytes: usize, route: Route) -> Outcome {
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
        // SAFETY: the caller's promise.
        unsafe { module.launch(self.raw(), args, groups, group_size) }
    }

    unsafe fn run_library(&self, job: &Job) -> Option<Outcome> {
        let Job::Product(product) = job else { return None };
        // SAFETY: the caller's promise.
        unsafe { self.blas.multiply(self.context, self.raw(), product) }
    }

    fn wait(&self) -> Outcome {
        self.synchronize()
    }

    fn is_idle(&self) -> bool {
        // SAFETY: the stream is live.
        self.context.enter(|| unsafe { cu::cuStreamQuery(self.raw()) }).is_ok()
    }

    fn handle(&self) -> Option<usize> {
        Some(self.raw() as usize)
    }

    unsafe fn precede(&self, other: usize) -> Outcome {
        let (context, other) = (self.context, other as CUstream);
        if other == self.raw() {
            return Ok(());
        }
        let (mut event, flags) = (null_mut(), cu::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32);
        // SAFETY: `event` is a place for the answer, and both streams are live. The driver keeps
        // what a queued wait needs of an event that is destroyed.
        unsafe {
            context.call("cuEventCreate", || cu::cuEventCreate(&mut event, flags))?;
            let recorded = context.call("cuEventRecord", || cu::cuEventRecord(event, self.raw()));
            let ordered = recorded.and_then(|()| {
                context.call("cuStreamWaitEvent", || cu::cuStreamWaitEvent(other, event, 0))
            });
            _ = context.enter(|| cu::cuEventDestroy_v2(event));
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
        self.finish();
        self.blas.close(self.context);
        if self.is_owned {
            // SAFETY: the stream is ours, and is not used again.
            _ = self.context.enter(|| unsafe { cu::cuStreamDestroy_v2(self.raw()) });
        }
    }
}
