//! A queue's caching allocator: best-fit reuse of free blocks, and least-recently-used eviction.

use crate::backend::{Block, UsmKind};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The pool may always keep this much.
const MIN_CAP: usize = 64 << 20;

/// Below this, sizes are rounded generously, so that few blocks serve sizes that keep changing.
const SMALL: usize = 1 << 20;

/// The free blocks, each with a record of type `R`.
pub(super) struct Pool<R> {
    /// By kind and size, and then the latest first, since it may still be in a hardware cache.
    free: BTreeMap<(u8, usize, Reverse<u64>), R>,
    clock: u64,
    /// Bytes that are allocated and not yet released, and their peak.
    pub in_use: usize,
    pub peak: usize,
    /// Bytes in free blocks.
    pub cached: usize,
    /// Requests that no free block served.
    pub misses: u64,
}

/// The size of the block to make for a request.
pub(super) fn block_size(bytes: usize) -> usize {
    let step = if bytes < SMALL { (bytes.next_power_of_two() / 8).max(256) } else { 4096 };
    bytes.next_multiple_of(step)
}

impl<R> Pool<R> {
    pub fn new() -> Self {
        Self { free: BTreeMap::new(), clock: 0, in_use: 0, peak: 0, cached: 0, misses: 0 }
    }

    /// The smallest free block that holds `bytes` and wastes little.
    pub fn take(&mut self, bytes: usize, kind: UsmKind) -> Option<R> {
        let most = block_size(bytes) + bytes / 4;
        let fitting = (kind as u8, bytes, Reverse(u64::MAX))..=(kind as u8, most, Reverse(0));
        let key = *self.free.range(fitting).next()?.0;
        let record = self.free.remove(&key)?;
        self.cached -= key.1;
        self.add_in_use(bytes);
        Some(record)
    }

    /// Notes that `bytes` more are in use.
    pub fn add_in_use(&mut self, bytes: usize) {
        self.in_use += bytes;
        self.peak = self.peak.max(self.in_use);
    }

    /// Adds a free block, of which `bytes` were in use.
    pub fn put(&mut self, block: Block, record: R, bytes: usize) {
        self.in_use -= bytes;
        self.cached += block.bytes;
        self.clock += 1;
        self.free.insert((block.kind as u8, block.bytes, Reverse(self.clock)), record);
    }

    /// How much to keep, if the pool should shrink before it asks the driver for more. A loop
    /// that is past its first iteration never asks, so this never takes its blocks away.
    pub fn shrink_to(&self) -> Option<usize> {
        let cap = (2 * self.peak).max(MIN_CAP);
        (self.cached > cap).then_some(cap / 2)
    }

    /// Removes the blocks that have been free longest, until at most `keep` bytes are left.
    pub fn evict(&mut self, keep: usize) -> Vec<R> {
        let mut keys: Vec<_> = self.free.keys().copied().collect();
        keys.sort_unstable_by_key(|&(_, _, Reverse(time))| time);
        let mut evicted = Vec::new();
        for key in keys {
            if self.cached <= keep {
                break;
            }
            self.cached -= key.1;
            evicted.extend(self.free.remove(&key));
        }
        evicted
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::UsmPointer;

    /// Each block's record is its position in `sizes`.
    fn pool_of(sizes: &[usize]) -> Pool<usize> {
        let (mut pool, start) = (Pool::new(), UsmPointer::DANGLING);
        for (number, &bytes) in sizes.iter().enumerate() {
            pool.put(Block { start, bytes, kind: UsmKind::Device, device: None }, number, 0);
        }
        pool
    }

    #[test]
    fn a_request_takes_the_tightest_block_of_its_kind_and_never_a_far_larger_one() {
        let mut pool = pool_of(&[4096, 1024, 1280, 1024]);
        assert!(pool.take(1000, UsmKind::Host).is_none());
        let taken = [(); 4].map(|()| pool.take(1000, UsmKind::Device));
        assert_eq!(taken, [Some(3), Some(1), None, None]);
        assert_eq!((pool.in_use, pool.cached), (2000, 4096 + 1280));
    }

    #[test]
    fn the_oldest_blocks_go_first() {
        let mut pool = pool_of(&[512, 256, 1024]);
        let evicted = pool.evict(1100);
        assert_eq!((evicted, pool.cached), (vec![0, 1], 1024));
    }
}
