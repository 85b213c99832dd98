//! Watches a thread's contiguous loads and stores, to tell when a launch outgrows the caches and
//! what it will read next.
//!
//! The hardware prefetches only while a load is running, so without this the memory would stand
//! idle during all the arithmetic of a block.

use crate::backend::native::loops::CHUNK;
use crate::backend::native::loops::cache::{Ahead, CAN_STREAM, LINE, prefetch};

/// From this many bytes read in a launch on, prefetching pays. Below it, the sum of two arrays is
/// served by the caches.
const PREFETCH_FROM: usize = 8 << 20;

/// From this many bytes written in a launch on, the result would not stay in the last cache.
const STREAM_FROM: usize = 16 << 20;

/// How many bytes ahead to prefetch short blocks, chosen on the tiles of a transposed sum.
const DISTANCE: usize = 8192;

/// A shorter distance than this, in bytes, is too late for memory.
const NEAREST: usize = 4096;

/// The hardware cannot follow blocks of up to this many bytes that lie apart, so they are
/// prefetched at once.
const SHORT: usize = 1024;

/// The most bytes to prefetch during a streamed store. Two blocks of 1,024 `f32` gain from it, and
/// the five of `a * b + c * d - e` lose.
const WITH_STORE: usize = 8192;

/// The most blocks that wait to be prefetched.
const WAITING: usize = 8;

/// The longest rows, in bytes, that a kernel is taken to read whole when it reads some columns.
const MAX_PITCH: usize = 4096;

/// What is yet to be prefetched for a load.
struct Block {
    load: usize,
    start: usize,
    bytes: usize,
}

#[derive(Default)]
pub struct Traffic {
    /// The bytes that the current group has read and written, or that an earlier one did if that
    /// was more than its share.
    read: usize,
    written: usize,
    /// One group's share of the thresholds.
    read_share: usize,
    written_share: usize,
    /// Where each load was last time.
    last: Vec<usize>,
    waiting: Vec<Block>,
    /// How far the rows of each buffer have been prefetched. Buffers may share one.
    cursors: [usize; 8],
}

impl Traffic {
    pub fn start_launch(&mut self, loads: usize, groups: usize) {
        (self.read, self.written) = (0, 0);
        self.read_share = PREFETCH_FROM / groups;
        self.written_share = if CAN_STREAM { STREAM_FROM / groups } else { usize::MAX };
        self.last.resize(loads, 0);
        self.waiting.clear();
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

    /// Notes a store, and says whether to stream it.
    #[inline(always)]
    pub fn store(&mut self, bytes: usize) -> bool {
        self.written = self.written.saturating_add(bytes);
        self.is_streaming()
    }

    /// Notes a load, and guesses that it will go on by the step that it last took.
    #[inline(always)]
    pub fn load(&mut self, load: usize, address: usize, bytes: usize) {
        self.read = self.read.saturating_add(bytes);
        if self.read > self.read_share {
            self.predict(load, address, bytes);
        }
    }

    fn predict(&mut self, load: usize, address: usize, bytes: usize) {
        let step = address.wrapping_sub(std::mem::replace(&mut self.last[load], address));
        if step == 0 {
            return;
        }
        if bytes <= SHORT && step != bytes {
            let next = address.wrapping_add(step.wrapping_mul(DISTANCE >> bytes.ilog2()));
            let (first, bytes) = (next - next % LINE, bytes + next % LINE);
            return (0..bytes).step_by(LINE).for_each(|at| prefetch(first.wrapping_add(at) as _));
        }
        let next = address.wrapping_add(if step == bytes { step.max(NEAREST) } else { step });
        // What is still waiting when its load comes round again is too late.
        self.waiting.retain(|block| block.load != load);
        if self.waiting.len() < WAITING {
            self.waiting.push(Block { load, start: next, bytes });
        }
    }

    /// Notes a move of `bytes` in each of some rows, and gives where to prefetch as many. Columns
    /// jump about within their rows, so the rows after these are fetched in the order of memory.
    pub fn columns(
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

    /// What a reduction should prefetch, which asks for as many bytes as it reads.
    #[inline(always)]
    pub fn take_all(&mut self) -> Ahead {
        self.waiting.pop().map_or(Ahead::NOTHING, |block| Ahead(block.start as _))
    }

    /// What a loop should prefetch, if it asks for `lines` in each chunk of its `lanes`.
    #[inline(always)]
    pub fn take(&mut self, lanes: usize, lines: u8) -> Ahead {
        let Some(block) = self.waiting.last_mut() else { return Ahead::NOTHING };
        let (ahead, bytes) = (Ahead(block.start as _), lanes / CHUNK * usize::from(lines) * LINE);
        block.start = block.start.wrapping_add(bytes);
        block.bytes = block.bytes.saturating_sub(bytes);
        if block.bytes == 0 {
            self.waiting.pop();
        }
        ahead
    }

    /// Gives `f` what a streamed store should prefetch.
    pub fn take_for_store(&mut self, f: impl FnOnce(&[Ahead])) {
        let bytes: usize = self.waiting.iter().map(|block| block.bytes).sum();
        if bytes > WITH_STORE {
            return f(&[]);
        }
        let (mut all, count) = ([Ahead::NOTHING; WAITING], self.waiting.len());
        all.iter_mut()
            .zip(self.waiting.drain(..))
            .for_each(|(to, block)| *to = Ahead(block.start as _));
        f(&all[..count]);
    }
}
