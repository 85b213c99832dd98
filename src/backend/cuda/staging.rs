//! Double-buffered copies between the GPU and pageable memory. The driver stages large copies on
//! one thread, at 6 to 10 GB/s where the bus gives over 40. Here all threads fill or empty one
//! pinned chunk while the other is transferred by DMA.

use super::context::{Context, Handle};
use super::driver::{self, cu};
use super::memory;
use super::raw_stream::RawStream;
use crate::backend::{DeviceAddress, Outcome, Transfer, UsmKind, UsmPointer, threads};
use parking_lot::Mutex;
use std::ptr::null_mut;

/// Long enough on the bus (0.4 ms) to hide waking the threads, and pinned in 10 ms.
const MAX_CHUNK_BYTES: usize = 16 << 20;
const MIN_CHUNK_BYTES: usize = 1 << 20;
/// What one thread copies at a time.
const TASK_BYTES: usize = 256 << 10;
/// One for each direction of the bus.
const MAX_IDLE_BUFFERS: usize = 2;

/// A context's idle staging buffers. A copy takes one out, so that copies can run concurrently.
#[derive(Default)]
pub(super) struct StagingPool(Mutex<Vec<StagingBuffer>>);

impl StagingPool {
    /// Returns `None` if no more memory can be pinned.
    pub fn take(&self, context: Context) -> Option<StagingBuffer> {
        let idle = self.0.lock().pop();
        idle.or_else(|| Some(StagingBuffer([Chunk::new(context).ok()?, Chunk::new(context).ok()?])))
    }

    /// No queued work may use the buffer.
    pub fn recycle(&self, buffer: StagingBuffer) {
        let mut idle = self.0.lock();
        if idle.len() < MAX_IDLE_BUFFERS {
            idle.push(buffer);
        }
    }
}

/// A double buffer: two chunks that are used alternately.
pub(super) struct StagingBuffer([Chunk; 2]);

impl StagingBuffer {
    /// Each step of a copy: its chunk, its offset and its length. The first and the last step
    /// overlap with nothing, so a short copy takes short ones.
    fn steps(&self, bytes: usize) -> impl Iterator<Item = (&Chunk, usize, usize)> {
        let step = (bytes / 8).next_multiple_of(TASK_BYTES).clamp(MIN_CHUNK_BYTES, MAX_CHUNK_BYTES);
        let steps = self.0.iter().cycle().zip((0..bytes).step_by(step));
        steps.map(move |(chunk, at)| (chunk, at, step.min(bytes - at)))
    }

    /// # Safety
    /// Both ranges are valid and disjoint, and the buffer is idle. It and `to`
    /// stay in use until the stream has been waited for, even after an error.
    pub unsafe fn upload(
        &self,
        stream: &RawStream,
        to: DeviceAddress,
        from: *const u8,
        bytes: usize,
    ) -> Outcome {
        for (chunk, at, len) in self.steps(bytes) {
            chunk.wait()?;
            // SAFETY: the DMA transfer from the chunk is complete, and the rest is the caller's
            // promise.
            unsafe {
                copy_on_host(chunk.start.as_ptr(), from.add(at), len);
                chunk.enqueue(stream, to + at, chunk.start.address(), len)?;
            }
        }
        Ok(())
    }

    /// # Safety
    /// As for `upload`.
    pub unsafe fn download(
        &self,
        stream: &RawStream,
        to: *mut u8,
        from: DeviceAddress,
        bytes: usize,
    ) -> Outcome {
        let mut ahead = self.steps(bytes);
        let mut fetch = || {
            let Some((chunk, at, len)) = ahead.next() else { return Ok(()) };
            // SAFETY: the chunk is idle or was just emptied, and the caller vouches for `from`.
            unsafe { chunk.enqueue(stream, chunk.start.address(), from + at, len) }
        };
        fetch()?;
        fetch()?;
        for (chunk, at, len) in self.steps(bytes) {
            chunk.wait()?;
            // SAFETY: the DMA transfer to the chunk is complete, and the caller vouches for `to`.
            unsafe { copy_on_host(to.add(at), chunk.start.as_ptr(), len) };
            fetch()?;
        }
        Ok(())
    }
}

/// Pinned memory, and the event that follows its last DMA transfer.
struct Chunk {
    context: Context,
    start: UsmPointer,
    event: Handle<driver::CUevent>,
}

impl Chunk {
    fn new(context: Context) -> Outcome<Self> {
        let start = memory::allocate(context, MAX_CHUNK_BYTES, UsmKind::Host)?;
        let mut chunk = Self { context, start, event: Handle(null_mut()) };
        let flags = driver::CU_EVENT_DISABLE_TIMING;
        let event = &mut chunk.event.0;
        // SAFETY: `event` is valid for writes.
        context.call("cuEventCreate", || unsafe { cu().cuEventCreate(event, flags) })?;
        Ok(chunk)
    }

    /// # Safety
    /// As for `RawStream::enqueue_copy`.
    unsafe fn enqueue(
        &self,
        stream: &RawStream,
        to: DeviceAddress,
        from: DeviceAddress,
        bytes: usize,
    ) -> Outcome {
        // SAFETY: the caller's promise.
        unsafe { stream.enqueue_copy(Transfer::DeviceToDevice { to, from }, bytes) }?;
        // SAFETY: the event and the stream are live, and of one context.
        self.context
            .call("cuEventRecord", || unsafe { cu().cuEventRecord(self.event.0, stream.handle.0) })
    }

    /// An event that was never recorded counts as done.
    fn wait(&self) -> Outcome {
        // SAFETY: the event is live.
        self.context.call("queued work", || unsafe { cu().cuEventSynchronize(self.event.0) })
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        if !self.event.0.is_null() {
            // SAFETY: the event is live, and is not used again.
            _ = self.context.enter(|| unsafe { cu().cuEventDestroy_v2(self.event.0) });
        }
        // SAFETY: `new` allocated it, and a staging buffer is dropped only when it is idle.
        unsafe { memory::free(self.context, self.start, UsmKind::Host) };
    }
}

/// Copies on all threads, if there is enough to share.
///
/// # Safety
/// The host can access both ranges, which are valid and disjoint.
pub(super) unsafe fn copy_on_host(to: *mut u8, from: *const u8, bytes: usize) {
    // Threads cannot share raw pointers.
    let (to, from) = (to as usize, from as usize);
    // SAFETY: each part lies within the caller's ranges, and no two parts overlap.
    let part = |at: usize, len| unsafe {
        std::ptr::copy_nonoverlapping((from + at) as *const u8, (to + at) as *mut u8, len);
    };
    if bytes <= 2 * TASK_BYTES {
        return part(0, bytes);
    }
    let task = |i: usize| part(i * TASK_BYTES, TASK_BYTES.min(bytes - i * TASK_BYTES));
    threads::for_each(bytes.div_ceil(TASK_BYTES), 1, &task);
}
