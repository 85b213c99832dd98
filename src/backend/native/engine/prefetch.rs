//! A software stride prefetcher, which also decides when stores should be non-temporal.
//!
//! The interpreter alternates between loading a block and computing on it. The hardware prefetches
//! only during the load, so memory would be idle during the arithmetic. Once a launch is seen to
//! outgrow the caches, each unit-stride load predicts its next block and queues it here. The
//! arithmetic loops that follow take blocks from the queue, and prefetch them as they go.

use usm_simd::CHUNK;
use usm_simd::cache::{Ahead, CAN_STREAM, LINE, prefetch};

/// Prefetching starts once a launch reads this many bytes. Below that, the caches serve the sum of
/// two arrays.
const PREFETCH_FROM: usize = 8 << 20;

/// Stores become non-temporal once a launch writes this many bytes, which would not stay in the
/// last-level cache.
const STREAM_FROM: usize = 16 << 20;

/// The prefetch distance for short blocks, in bytes, tuned on the tiles of a transposed sum.
const DISTANCE: usize = 8192;

/// The least prefetch distance, in bytes, that hides the latency of memory.
const MIN_DISTANCE: usize = 4096;

/// The hardware prefetcher cannot follow separate blocks of up to this many bytes, so they are
/// prefetched at once instead of being queued.
const SHORT_BLOCK: usize = 1024;

/// The most bytes to prefetch during a non-temporal store. Two blocks of 1,024 `f32` gain from it,
/// and the five of `a * b + c * d - e` lose.
const MAX_WITH_STORE: usize = 8192;

/// The most blocks that wait to be prefetched.
const QUEUE_LEN: usize = 8;

/// An interleaved access to rows of up to this many bytes is assumed to need the whole rows.
const MAX_PITCH: usize = 4096;

/// The part of a load's predicted next block that has not been prefetched yet.
struct Block {
    load_id: usize,
    start: usize,
    bytes: usize,
}

#[derive(Default)]
pub struct Prefetcher {
    /// The bytes that the current group has read and written. Once a group exceeds its share of a
    /// threshold, the count is no longer reset, so later groups start above it.
    read: usize,
    written: usize,
    /// One group's share of the thresholds.
    read_share: usize,
    written_share: usize,
    /// The previous address of each load, by `load_id`.
    last: Vec<usize>,
    queue: Vec<Block>,
    /// For interleaved accesses, how far each buffer has been prefetched. Buffers may collide.
    cursors: [usize; 8],
}

impl Prefetcher {
    pub fn start_launch(&mut self, loads: usize, groups: usize) {
        (self.read, self.written) = (0, 0);
        self.read_share = PREFETCH_FROM / groups;
        self.written_share = if CAN_STREAM { STREAM_FROM / groups } else { usize::MAX };
        self.last.resize(loads, 0);
        self.queue.clear();
    }

    pub fn start_group(&mut self) {
        if self.read <= self.read_share {
            self.read = 0;
        }
        if !self.is_streaming() {
            self.written = 0;
        }
    }

    pub fn is_streaming(&self) -> bool {
        self.written > self.written_share
    }

    /// Records a store, and returns whether it should be non-temporal.
    #[inline(always)]
    pub fn on_store(&mut self, bytes: usize) -> bool {
        self.written = self.written.saturating_add(bytes);
        self.is_streaming()
    }

    /// Records a unit-stride load. Its next address is predicted from the difference of its last
    /// two.
    #[inline(always)]
    pub fn on_load(&mut self, load_id: usize, address: usize, bytes: usize) {
        self.read = self.read.saturating_add(bytes);
        if self.read > self.read_share {
            self.predict(load_id, address, bytes);
        }
    }

    fn predict(&mut self, load_id: usize, address: usize, bytes: usize) {
        let stride = address.wrapping_sub(std::mem::replace(&mut self.last[load_id], address));
        if stride == 0 {
            return;
        }
        if bytes <= SHORT_BLOCK && stride != bytes {
            let next = address.wrapping_add(stride.wrapping_mul(DISTANCE >> bytes.ilog2()));
            let (first, bytes) = (next - next % LINE, bytes + next % LINE);
            return (0..bytes).step_by(LINE).for_each(|at| prefetch(first.wrapping_add(at) as _));
        }
        let next =
            address.wrapping_add(if stride == bytes { stride.max(MIN_DISTANCE) } else { stride });
        // If this load's previous block is still queued, it is too late to prefetch it.
        self.queue.retain(|block| block.load_id != load_id);
        if self.queue.len() < QUEUE_LEN {
            self.queue.push(Block { load_id, start: next, bytes });
        }
    }

    /// Records an access to `bytes` in each of `rows` rows, `pitch` bytes apart, and returns where
    /// to prefetch as many bytes. Successive accesses take different columns of the same rows, so
    /// the rows after these are prefetched in address order.
    pub fn on_interleaved(
        &mut self,
        buffer: usize,
        first: usize,
        rows: usize,
        pitch: usize,
        bytes: usize,
    ) -> Ahead {
        self.read = self.read.saturating_add(rows * bytes);
        if self.read <= self.read_share || pitch > MAX_PITCH {
            return Ahead::NOTHING;
        }
        let (cursor, span) = (&mut self.cursors[buffer % 8], rows * pitch);
        let end = first.wrapping_add(span);
        if cursor.wrapping_sub(first) > 3 * span {
            *cursor = end;
        }
        *cursor = end.max(*cursor);
        if *cursor - end >= span {
            return Ahead::NOTHING;
        }
        Ahead(std::mem::replace(cursor, cursor.wrapping_add(rows * bytes)) as _)
    }

    /// Dequeues a whole block for a reduction, which prefetches as many bytes as it reads.
    #[inline(always)]
    pub fn next_for_reduction(&mut self) -> Ahead {
        self.queue.pop().map_or(Ahead::NOTHING, |block| Ahead(block.start as _))
    }

    /// Dequeues as much as a map over `lanes` prefetches, at `lines` cache lines for each chunk.
    #[inline(always)]
    pub fn next_for_map(&mut self, lanes: usize, lines: u8) -> Ahead {
        let Some(block) = self.queue.last_mut() else { return Ahead::NOTHING };
        let (ahead, bytes) = (Ahead(block.start as _), lanes / CHUNK * usize::from(lines) * LINE);
        block.start = block.start.wrapping_add(bytes);
        block.bytes = block.bytes.saturating_sub(bytes);
        if block.bytes == 0 {
            self.queue.pop();
        }
        ahead
    }

    /// Dequeues the blocks for a non-temporal store to prefetch, and passes them to `f`.
    pub fn with_next_for_store(&mut self, f: impl FnOnce(&[Ahead])) {
        let bytes: usize = self.queue.iter().map(|block| block.bytes).sum();
        if bytes > MAX_WITH_STORE {
            return f(&[]);
        }
        let (mut all, count) = ([Ahead::NOTHING; QUEUE_LEN], self.queue.len());
        all.iter_mut()
            .zip(self.queue.drain(..))
            .for_each(|(to, block)| *to = Ahead(block.start as _));
        f(&all[..count]);
    }
}
