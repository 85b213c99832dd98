//! An in-order stream. The driver blocks a host that gets far ahead, and repeats a kernel's fault
//! in every later call, so nothing is tracked here but the current batch of short launches.

use super::batch::Batcher;
use super::context::{Context, Handle};
use super::driver::{self, CUstream, cu};
use super::libraries::Handles;
use super::memory;
use super::program::Module;
use super::raw_stream::RawStream;
use super::resources::Resources;
use super::staging::{self, StagingBuffer};
use crate::backend::exit::{self, Finish};
use crate::backend::library::Job;
use crate::backend::{DeviceAddress, Outcome, Program, Stream, Transfer};
use parking_lot::Mutex;
use std::any::Any;
use std::ptr::null_mut;
use std::sync::Arc;

/// Below this a copy is too short to be cut into chunks that overlap.
const MIN_STAGED_BYTES: usize = 2 << 20;

pub(super) struct CudaStream {
    context: Context,
    stream: RawStream,
    resources: Arc<Resources>,
    handles: Handles,
    /// `None` if another library has the stream, and so must find all our work on it.
    batcher: Mutex<Option<Batcher>>,
}

impl CudaStream {
    /// The stream does not wait for the default one, where other libraries work.
    pub fn create(resources: Arc<Resources>) -> Outcome<Arc<Self>> {
        let (mut raw, flags) = (null_mut(), driver::CU_STREAM_NON_BLOCKING);
        // SAFETY: `raw` is valid for writes.
        let create = || unsafe { cu().cuStreamCreate(&mut raw, flags) };
        resources.context.call("cuStreamCreate", create)?;
        Ok(Self::new(resources, raw, true))
    }

    /// `raw` is a stream of the context, and outlives the result.
    pub fn new(resources: Arc<Resources>, raw: CUstream, is_owned: bool) -> Arc<Self> {
        let (context, handles) = (resources.context, Handles::new(resources.libraries.clone()));
        let stream = RawStream { context, handle: Handle(raw), is_owned };
        resources.streams.write().push(stream);
        let batcher = Mutex::new(is_owned.then(Batcher::default));
        let queue = Arc::new(Self { context, stream, resources, handles, batcher });
        exit::finish_at_exit(Arc::<Self>::downgrade(&queue));
        queue
    }

    pub fn raw(&self) -> CUstream {
        self.stream.handle.0
    }

    pub fn synchronize(&self) -> Outcome {
        let flushed = self.flush();
        self.stream.synchronize().and(flushed)
    }

    /// Gives the driver the launches of the current batch. All other work must come after this.
    fn flush(&self) -> Outcome {
        self.stream.check()?;
        // SAFETY: it is this stream's batcher.
        let flush = |batcher: &mut Batcher| unsafe { batcher.flush((self.context, self.raw())) };
        self.batcher.lock().as_mut().map_or(Ok(()), flush)
    }

    /// A copy to or from the host that is complete when this returns. `host` and `device` are its
    /// two sides, and `staged` does it through a staging buffer.
    ///
    /// # Safety
    /// Both ranges are valid and disjoint.
    unsafe fn copy_blocking(
        &self,
        transfer: Transfer,
        bytes: usize,
        (host, device): (*const u8, DeviceAddress),
        staged: impl FnOnce(&StagingBuffer) -> Outcome,
    ) -> Outcome {
        if memory::is_pinned(self.context, device.as_unified()) {
            self.synchronize()?;
            let (to, from) = transfer.as_unified();
            // SAFETY: the host can access both sides, and earlier work is done with them.
            unsafe { staging::copy_on_host(to, from, bytes) };
            return Ok(());
        }
        let is_known_to_driver = || {
            let block = memory::locate(self.context, host);
            block.is_some_and(|block| host.addr() + bytes <= block.pointers().end)
        };
        if bytes >= MIN_STAGED_BYTES
            && !is_known_to_driver()
            && let Some(buffer) = self.resources.staging_pool.take(self.context)
        {
            let queued = staged(&buffer);
            let done = self.synchronize();
            self.resources.staging_pool.recycle(buffer);
            return done.and(queued);
        }
        // SAFETY: the caller's promise, and the wait that follows.
        let queued = unsafe { self.stream.enqueue_copy(transfer, bytes) };
        self.synchronize().and(queued)
    }
}

fn module_of(program: &dyn Program) -> &Arc<Module> {
    (program as &dyn Any).downcast_ref().expect("the session built this program")
}

impl Stream for Arc<CudaStream> {
    unsafe fn copy(&self, transfer: Transfer, bytes: usize) -> Outcome {
        let stream = &self.stream;
        self.flush()?;
        // SAFETY: the caller's promise. `copy_blocking` passes an idle staging buffer, and waits
        // for the stream before it recycles that.
        unsafe {
            match transfer {
                Transfer::DeviceToDevice { .. } => stream.enqueue_copy(transfer, bytes),
                Transfer::HostToDevice { to, from } => {
                    let staged = |buffer: &StagingBuffer| buffer.upload(stream, to, from, bytes);
                    self.copy_blocking(transfer, bytes, (from, to), staged)
                }
                Transfer::DeviceToHost { to, from } => {
                    let staged = |buffer: &StagingBuffer| buffer.download(stream, to, from, bytes);
                    self.copy_blocking(transfer, bytes, (to, from), staged)
                }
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
        let module = module_of(program);
        let grid = module.grid(groups, group_size)?;
        self.flush()?;
        // SAFETY: the caller's promise.
        unsafe { module.launch(self.raw(), args, grid) }
    }

    unsafe fn launch_batched(
        &self,
        program: &dyn Program,
        args: &[u64],
        groups: usize,
        group_size: usize,
    ) -> Outcome {
        let module = module_of(program);
        if module.has_run()
            && let Some(batcher) = &mut *self.batcher.lock()
        {
            let grid = module.grid(groups, group_size)?;
            // SAFETY: the caller's promise, and it is this stream's batcher.
            return unsafe { batcher.push((self.context, self.raw()), module, args, grid) };
        }
        // SAFETY: the caller's promise.
        unsafe { self.launch(program, args, groups, group_size) }
    }

    fn stop_batching(&self) -> Outcome {
        let mut batcher = self.batcher.lock();
        // SAFETY: it is this stream's batcher.
        batcher.take().map_or(Ok(()), |mut it| unsafe { it.flush((self.context, self.raw())) })
    }

    fn workspace(&self, job: &Job) -> Outcome<usize> {
        // SAFETY: with no workspace, nothing is queued.
        unsafe { self.handles.run((self.context, self.raw()), job, None) }
    }

    unsafe fn run_library(&self, job: &Job, workspace: DeviceAddress) -> Outcome {
        self.flush()?;
        // SAFETY: the caller's promise.
        unsafe { self.handles.run((self.context, self.raw()), job, Some(workspace)) }.map(drop)
    }

    fn wait(&self) -> Outcome {
        self.synchronize()
    }

    fn is_idle(&self) -> bool {
        // SAFETY: the stream is live.
        let ask = || unsafe { cu().cuStreamQuery(self.raw()) };
        self.flush().is_ok() && self.context.enter(ask).is_ok()
    }

    fn handle(&self) -> Option<usize> {
        Some(self.raw() as usize)
    }

    unsafe fn order_before(&self, other: usize) -> Outcome {
        let (context, other) = (self.context, other as CUstream);
        if other == self.raw() {
            return Ok(());
        }
        // A captured stream cannot wait for an event from outside its graph.
        if (RawStream { context, handle: Handle(other), is_owned: false }).is_captured() {
            return self.synchronize();
        }
        self.flush()?;
        let (mut event, flags) = (null_mut(), driver::CU_EVENT_DISABLE_TIMING);
        // SAFETY: `event` is valid for writes, and both streams are live. The driver keeps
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

impl Finish for CudaStream {
    fn finish(&self) {
        _ = self.synchronize();
    }
}

impl Drop for CudaStream {
    fn drop(&mut self) {
        if self.synchronize().is_ok() {
            self.handles.recycle();
        }
        // Unloading the modules of its graphs reads the list of streams.
        *self.batcher.get_mut() = None;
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
