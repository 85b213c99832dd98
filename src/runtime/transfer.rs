//! Copies of contiguous bytes, to and from the host and between queues.

use super::{Queue, Region};
use crate::backend::{Backend, Outcome, Route, Stream, UsmKind};
use crate::error::Result;

/// How much goes through the host at a time, between queues.
const CHUNK: usize = 8 << 20;

impl Queue {
    /// Copies, in order with the queue's other work.
    ///
    /// # Safety
    /// Both ranges are valid, on the sides that `route` says, and they do not overlap.
    pub(crate) unsafe fn copy(
        &self,
        to: usize,
        from: usize,
        bytes: usize,
        route: Route,
    ) -> Result<()> {
        #[cfg(feature = "tracing")]
        tracing::trace!(queue = %self, bytes, ?route, "copy");
        let is_forbidden = match route {
            Route::Within => false,
            Route::FromHost => self.is_forbidden(from),
            Route::ToHost => self.is_forbidden(to),
        };
        // SAFETY: the caller's promise.
        self.submit(|stream| unsafe {
            match bytes {
                0 => Ok(()),
                _ if is_forbidden => copy_through_buffer(stream, to, from, bytes, route),
                _ => stream.copy(to, from, bytes, route),
            }
        })
    }

    /// OpenCL copies to and from any host memory but that of another of its contexts.
    fn is_forbidden(&self, address: usize) -> bool {
        let is_opencl = |queue: &Queue| queue.device().backend() == Backend::OpenCl;
        let is_other = |queue: &Queue| is_opencl(queue) && queue.context() != self.context();
        is_opencl(self) && Region::open_around(address..address).any(|it| is_other(&it.queue))
    }
}

/// A copy to or from the host, whose side there the driver never sees.
///
/// # Safety
/// As for [`Queue::copy`].
unsafe fn copy_through_buffer(
    stream: &dyn Stream,
    to: usize,
    from: usize,
    bytes: usize,
    route: Route,
) -> Outcome {
    let mut buffer = Vec::<u8>::with_capacity(bytes.min(CHUNK));
    let chunk = buffer.as_mut_ptr();
    for at in (0..bytes).step_by(CHUNK) {
        let (to, from, len) = (to + at, from + at, CHUNK.min(bytes - at));
        // SAFETY: the buffer has room, and each copy is done with it on return.
        unsafe {
            if route == Route::FromHost {
                chunk.copy_from_nonoverlapping(from as *const u8, len);
                stream.copy(to, chunk as usize, len, route)?;
            } else {
                stream.copy(chunk as usize, from, len, route)?;
                chunk.copy_to_nonoverlapping(to as *mut u8, len);
            }
        }
    }
    Ok(())
}

impl Region {
    /// Copies bytes from the address `from` of `source` to the address `to` of this region, in
    /// order with the work of both queues.
    ///
    /// # Safety
    /// The ranges lie in their regions and do not overlap, and nothing else uses the target's.
    pub(crate) unsafe fn copy_from(
        &self,
        to: usize,
        source: &Region,
        from: usize,
        bytes: usize,
    ) -> Result<()> {
        let (writer, reader) = (&self.queue, &source.queue);
        if writer == reader {
            // SAFETY: the queue can use both regions, and a borrowed one is waited for.
            let queued = unsafe { writer.copy(to, from, bytes, Route::Within) };
            return if self.is_borrowed || source.is_borrowed {
                writer.wait().and(queued)
            } else {
                queued
            };
        }
        // The built-in engine's device memory is closed to users, not to us.
        let is_open = |region: &Region| {
            region.kind != UsmKind::Device || region.queue.device().backend() == Backend::Native
        };
        let is_direct = writer.device() == reader.device()
            && writer.context().session().handle() == reader.context().session().handle();
        // SAFETY: each side is touched by its own queue, or else between two waits: one for its own
        // queue and one for the copy. A copy from or to the host is done with that side on return.
        let queued = unsafe {
            if is_open(source) {
                reader.wait().and_then(|()| writer.copy(to, from, bytes, Route::FromHost))
            } else if is_open(self) {
                writer.wait().and_then(|()| reader.copy(to, from, bytes, Route::ToHost))
            } else if is_direct {
                let queued =
                    reader.wait().and_then(|()| writer.copy(to, from, bytes, Route::Within));
                writer.wait().and(queued)
            } else {
                Relay { writer, reader, to, from, bytes }.run()
            }
        };
        if self.is_borrowed { writer.wait().and(queued) } else { queued }
    }
}

/// A copy between two devices that cannot reach each other's memory. It goes through two chunks of
/// host memory, one of which is filled while the other is emptied.
struct Relay<'a> {
    writer: &'a Queue,
    reader: &'a Queue,
    to: usize,
    from: usize,
    bytes: usize,
}

impl Relay<'_> {
    /// Each step: the address of its chunk, its offset and its length.
    fn steps(&self, stage: usize) -> impl Iterator<Item = (usize, usize, usize)> {
        let step = move |at| (stage + at % (2 * CHUNK), at, CHUNK.min(self.bytes - at));
        (0..self.bytes).step_by(CHUNK).map(step)
    }

    /// The reader is done when this returns, but the writer may not be.
    ///
    /// # Safety
    /// Each queue can use its range.
    unsafe fn run(&self) -> Result<()> {
        // Memory is pinned only for the driver that made it, and CUDA gains the most from that.
        let is_readers = self.reader.device().backend() == Backend::Cuda;
        let owner = if is_readers { self.reader } else { self.writer };
        let stage = owner.allocate(self.bytes.min(2 * CHUNK), UsmKind::Host);
        // SAFETY: the caller's promise. The stage goes back to the pool of the one queue that may
        // still be using it.
        unsafe {
            match stage {
                Ok(stage) if is_readers => {
                    let copied = self.reading_ahead(stage.region().start);
                    self.reader.wait().and(copied)
                }
                Ok(stage) => self.writing_behind(stage.region().start),
                Err(_) => self.in_turns(),
            }
        }
    }

    /// # Safety
    /// As for `run`, and the stage is host memory of the reader's.
    unsafe fn reading_ahead(&self, stage: usize) -> Result<()> {
        let mut ahead = self.steps(stage);
        let mut fetch = || {
            let Some((chunk, at, len)) = ahead.next() else { return Ok(()) };
            // SAFETY: the writer has emptied this chunk, and the rest is the caller's promise.
            unsafe { self.reader.copy(chunk, self.from + at, len, Route::Within) }
        };
        fetch()?;
        for (chunk, at, len) in self.steps(stage) {
            self.reader.wait()?;
            fetch()?;
            // SAFETY: the reader has filled this chunk, and is busy with the other.
            unsafe { self.writer.copy(self.to + at, chunk, len, Route::FromHost) }?;
        }
        Ok(())
    }

    /// # Safety
    /// As for `run`, and the stage is host memory of the writer's.
    unsafe fn writing_behind(&self, stage: usize) -> Result<()> {
        self.writer.wait()?;
        for (chunk, at, len) in self.steps(stage) {
            // SAFETY: the last wait saw this chunk emptied, and the writer is busy with the other.
            unsafe {
                self.reader.copy(chunk, self.from + at, len, Route::ToHost)?;
                self.writer.wait()?;
                self.writer.copy(self.to + at, chunk, len, Route::Within)?;
            }
        }
        Ok(())
    }

    /// For a device that has no host memory to give.
    ///
    /// # Safety
    /// As for `run`.
    unsafe fn in_turns(&self) -> Result<()> {
        let mut buffer = Vec::<u8>::with_capacity(self.bytes.min(2 * CHUNK));
        for (chunk, at, len) in self.steps(buffer.as_mut_ptr() as usize) {
            // SAFETY: the chunk lies in the buffer, and each copy is done with it on return.
            unsafe {
                self.reader.copy(chunk, self.from + at, len, Route::ToHost)?;
                self.writer.copy(self.to + at, chunk, len, Route::FromHost)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Context;

    /// A copy picks its way by back end, so without two GPUs some would never run.
    #[test]
    fn every_way_through_the_host_carries_the_same_bytes() -> Result<()> {
        let writer = &Queue::new()?;
        let reader = &Queue::in_context(&Context::new(writer.device())?, writer.device())?;
        let bytes = 3 * CHUNK + 5;
        let blocks = [writer, reader].map(|queue| queue.allocate(bytes, UsmKind::Device).unwrap());
        let stages =
            [writer, reader].map(|queue| queue.allocate(2 * CHUNK, UsmKind::Host).unwrap());
        let [to, from] = blocks.each_ref().map(|block| block.region().start);
        let relay = Relay { writer, reader, to, from, bytes };
        for way in 0..3 {
            let sent: Vec<u8> = (way..251).cycle().take(bytes).collect();
            let mut received = vec![0; bytes];
            // SAFETY: each range is a live block of its queue, or a vector, of `bytes` bytes.
            unsafe {
                reader.copy(from, sent.as_ptr() as usize, bytes, Route::FromHost)?;
                match way {
                    0 => relay.writing_behind(stages[0].region().start)?,
                    1 => relay.reading_ahead(stages[1].region().start)?,
                    _ => relay.in_turns()?,
                }
                writer.copy(received.as_mut_ptr() as usize, to, bytes, Route::ToHost)?;
            }
            assert!(received == sent, "way {way}");
        }
        Ok(())
    }
}
