//! Copies of contiguous bytes, to and from the host and between queues.

use super::recorder::{self, Command};
use super::{Queue, Region};
use crate::backend::{DeviceAddress, Transfer, UsmKind, UsmPointer};
use crate::error::Result;

/// How much of a staged copy goes through the host at a time.
const CHUNK: usize = 8 << 20;

/// The offset and the length of each chunk.
fn chunks(bytes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..bytes).step_by(CHUNK).map(move |at| (at, CHUNK.min(bytes - at)))
}

impl Queue {
    /// Queues a copy, like a launch.
    ///
    /// # Safety
    /// The queue can use both ranges until the copy is done, and they do not overlap.
    pub(super) unsafe fn copy(
        &self,
        to: DeviceAddress,
        from: DeviceAddress,
        bytes: usize,
    ) -> Result<()> {
        self.0.transfers.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        recorder::note(self, |recorder| {
            Ok(Command::Copy { to: recorder.place(to)?, from: recorder.place(from)?, bytes })
        })?;
        // SAFETY: the caller's promise.
        unsafe { self.transfer(Transfer::DeviceToDevice { to, from }, bytes) }
    }

    /// Copies from the host, after the work queued so far. The source may be reused on return.
    ///
    /// # Safety
    /// The queue can write the target, the host can read the source, and they do not overlap.
    pub(crate) unsafe fn upload(
        &self,
        to: DeviceAddress,
        from: *const u8,
        bytes: usize,
    ) -> Result<()> {
        recorder::refuse_host_access(self)?;
        if bytes == 0 || !self.needs_bounce_buffer(from) {
            // SAFETY: the caller's promise.
            return unsafe { self.transfer(Transfer::HostToDevice { to, from }, bytes) };
        }
        let mut buffer = Vec::<u8>::with_capacity(bytes.min(CHUNK));
        let chunk = buffer.as_mut_ptr();
        // SAFETY: the buffer holds a chunk, and each copy is done with it on return.
        chunks(bytes).try_for_each(|(at, len)| unsafe {
            chunk.copy_from_nonoverlapping(from.add(at), len);
            self.transfer(Transfer::HostToDevice { to: to + at, from: chunk }, len)
        })
    }

    /// Copies to the host, after the work queued so far. The target is filled on return.
    ///
    /// # Safety
    /// The host can write the target, the queue can read the source, and they do not overlap.
    pub(crate) unsafe fn download(
        &self,
        to: *mut u8,
        from: DeviceAddress,
        bytes: usize,
    ) -> Result<()> {
        recorder::refuse_host_access(self)?;
        if bytes == 0 || !self.needs_bounce_buffer(to) {
            // SAFETY: the caller's promise.
            return unsafe { self.transfer(Transfer::DeviceToHost { to, from }, bytes) };
        }
        let mut buffer = Vec::<u8>::with_capacity(bytes.min(CHUNK));
        let chunk = buffer.as_mut_ptr();
        // SAFETY: the buffer holds a chunk, and each copy has filled it on return.
        chunks(bytes).try_for_each(|(at, len)| unsafe {
            self.transfer(Transfer::DeviceToHost { to: chunk, from: from + at }, len)?;
            chunk.copy_to_nonoverlapping(to.add(at), len);
            Ok(())
        })
    }

    /// # Safety
    /// As for `Stream::copy`, but `bytes` may be zero.
    pub(super) unsafe fn transfer(&self, transfer: Transfer, bytes: usize) -> Result<()> {
        #[cfg(feature = "tracing")]
        tracing::trace!(queue = %self, bytes, ?transfer, "copy");
        if bytes == 0 {
            return self.check();
        }
        // SAFETY: the caller's promise.
        self.submit(|stream| unsafe { stream.copy(transfer, bytes) })
    }

    /// Whether the driver must not see a host pointer, because it is into another of its contexts.
    fn needs_bounce_buffer(&self, host: *const u8) -> bool {
        let is_other_context = |Region { queue, .. }| {
            queue.device().backend() == self.device().backend() && queue.context() != self.context()
        };
        self.device().capabilities().isolates_contexts
            && Region::host_accessible_around(host.addr()..host.addr()).any(is_other_context)
    }
}

impl Region {
    /// Whether the host can dereference its pointer.
    fn is_mapped(&self) -> bool {
        self.kind != UsmKind::Device || self.queue.device().capabilities().maps_device_memory
    }

    /// Copies `bytes` bytes at `from` in `source` to the start of this region, in order with the
    /// work of both queues.
    ///
    /// # Safety
    /// The ranges lie in their regions and do not overlap, and nothing else uses the target's.
    pub(crate) unsafe fn copy_from(
        &self,
        source: &Region,
        from: UsmPointer,
        bytes: usize,
    ) -> Result<()> {
        let (writer, reader, to) = (&self.queue, &source.queue, self.start);
        if writer == reader {
            // SAFETY: the queue can use both regions, and a borrowed one is waited for.
            let queued = unsafe { writer.copy(to.address(), from.address(), bytes) };
            return if self.is_borrowed || source.is_borrowed {
                writer.wait().and(queued)
            } else {
                queued
            };
        }
        let handle = |queue: &Queue| queue.context().session().handle();
        let is_direct = writer.device() == reader.device()
            && handle(writer).is_some_and(|own| Some(own) == handle(reader));
        // SAFETY: each side is accessed by its own queue, or else between two waits: one for its
        // own queue and one for the copy. An upload or a download is done with the host's side on
        // return.
        let queued = unsafe {
            if source.is_mapped() {
                reader.wait().and_then(|()| writer.upload(to.address(), from.as_ptr(), bytes))
            } else if self.is_mapped() {
                writer.wait().and_then(|()| reader.download(to.as_ptr(), from.address(), bytes))
            } else {
                let (to, from) = (to.address(), from.address());
                if is_direct {
                    let queued = reader.wait().and_then(|()| writer.copy(to, from, bytes));
                    writer.wait().and(queued)
                } else {
                    StagedCopy { writer, reader, to, from, bytes }.run()
                }
            }
        };
        if self.is_borrowed { writer.wait().and(queued) } else { queued }
    }
}

/// A copy between two devices that cannot access each other's memory, through a staging buffer in
/// pinned host memory. It is double-buffered: one chunk is filled while the other is emptied.
struct StagedCopy<'a> {
    writer: &'a Queue,
    reader: &'a Queue,
    to: DeviceAddress,
    from: DeviceAddress,
    bytes: usize,
}

impl StagedCopy<'_> {
    /// Each step: its half of the staging buffer, its offset and its length.
    fn steps(&self, staging: UsmPointer) -> impl Iterator<Item = (UsmPointer, usize, usize)> {
        chunks(self.bytes).map(move |(at, len)| (staging + at % (2 * CHUNK), at, len))
    }

    /// The reader is done when this returns, but the writer may not be.
    ///
    /// # Safety
    /// Each queue can use its range.
    unsafe fn run(&self) -> Result<()> {
        // Memory is pinned only for the driver that allocated it.
        let reader_stages = self.reader.device().capabilities().prefers_pinned_copies;
        let owner = if reader_stages { self.reader } else { self.writer };
        let staging = owner.allocate(self.bytes.min(2 * CHUNK), UsmKind::Host);
        // SAFETY: the caller's promise. The staging buffer goes back to the pool of the one queue
        // that may still be using it.
        unsafe {
            match staging {
                Ok(staging) if reader_stages => {
                    let copied = self.read_ahead(staging.region().start);
                    self.reader.wait().and(copied)
                }
                Ok(staging) => self.write_behind(staging.region().start),
                Err(_) => self.through_pageable_memory(),
            }
        }
    }

    /// # Safety
    /// As for `run`, and the staging buffer is host memory of the reader's.
    unsafe fn read_ahead(&self, staging: UsmPointer) -> Result<()> {
        let mut ahead = self.steps(staging);
        let mut fetch = || {
            let Some((chunk, at, len)) = ahead.next() else { return Ok(()) };
            // SAFETY: the writer has emptied this chunk, and the rest is the caller's promise.
            unsafe { self.reader.copy(chunk.address(), self.from + at, len) }
        };
        fetch()?;
        for (chunk, at, len) in self.steps(staging) {
            self.reader.wait()?;
            fetch()?;
            // SAFETY: the reader has filled this chunk, and is busy with the other.
            unsafe { self.writer.upload(self.to + at, chunk.as_ptr(), len) }?;
        }
        Ok(())
    }

    /// # Safety
    /// As for `run`, and the staging buffer is host memory of the writer's.
    unsafe fn write_behind(&self, staging: UsmPointer) -> Result<()> {
        self.writer.wait()?;
        for (chunk, at, len) in self.steps(staging) {
            // SAFETY: the last wait saw this chunk emptied, and the writer is busy with the other.
            unsafe {
                self.reader.download(chunk.as_ptr(), self.from + at, len)?;
                self.writer.wait()?;
                self.writer.copy(self.to + at, chunk.address(), len)?;
            }
        }
        Ok(())
    }

    /// For when no pinned memory can be had. The two halves of the copy do not overlap in time.
    ///
    /// # Safety
    /// As for `run`.
    unsafe fn through_pageable_memory(&self) -> Result<()> {
        let mut buffer = Vec::<u8>::with_capacity(self.bytes.min(CHUNK));
        let chunk = buffer.as_mut_ptr();
        // SAFETY: the buffer holds a chunk, and each copy is done with it on return.
        chunks(self.bytes).try_for_each(|(at, len)| unsafe {
            self.reader.download(chunk, self.from + at, len)?;
            self.writer.upload(self.to + at, chunk, len)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Context;

    /// The devices' capabilities pick the strategy, so without two GPUs some would never run.
    fn check_every_strategy(writer: &Queue) -> Result<()> {
        let reader = &Queue::in_context(&Context::new(writer.device())?, writer.device())?;
        let bytes = 3 * CHUNK + 5;
        let blocks = [writer, reader].map(|queue| queue.allocate(bytes, UsmKind::Device).unwrap());
        let staging =
            [writer, reader].map(|queue| queue.allocate(2 * CHUNK, UsmKind::Host).unwrap());
        let [to, from] = blocks.each_ref().map(|block| block.region().address());
        let copy = StagedCopy { writer, reader, to, from, bytes };
        for strategy in 0..3 {
            let sent: Vec<u8> = (strategy..251).cycle().take(bytes).collect();
            let mut received = vec![0; bytes];
            // SAFETY: each range is a live block of its queue, or a vector, of `bytes` bytes.
            unsafe {
                reader.upload(from, sent.as_ptr(), bytes)?;
                match strategy {
                    0 => copy.write_behind(staging[0].region().start)?,
                    1 => copy.read_ahead(staging[1].region().start)?,
                    _ => copy.through_pageable_memory()?,
                }
                writer.download(received.as_mut_ptr(), to, bytes)?;
            }
            assert!(received == sent, "strategy {strategy}");
        }
        Ok(())
    }

    #[test]
    fn every_staged_copy_carries_the_same_bytes() -> Result<()> {
        check_every_strategy(&Queue::new()?)
    }

    #[cfg(target_pointer_width = "64")]
    #[test]
    fn a_staging_buffer_may_have_an_address_other_than_its_pointer() -> Result<()> {
        check_every_strategy(&crate::runtime::tests::addresses::disjoint_queue()?)
    }
}
