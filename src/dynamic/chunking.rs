//! Where a long run of deferred operations is cut into batches.
//!
//! This is content-defined chunking by minimisers. Each operation has a key, and a batch ends at a
//! key that is no greater than any in its first part. So all batches of a loop end at one point of
//! its body, and share their plan. That point is one at which the least would be stored.

use super::storage::{DEFERRED_BYTES, RETAINED_BYTES};
use crate::graph::Node;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// The operations of a batch whose keys are only observed. Those before may set a loop up.
const OBSERVED: Range<usize> = 64..256;

/// The most operations in a batch. It bounds the size of a graph.
const MAX_OPERATIONS: usize = 768;

/// Dropped arrays of fewer bytes than this are no reason to end a batch.
const MIN_RETAINED_BYTES: usize = 16 << 20;

pub(super) struct Chunker {
    operations: usize,
    /// Of the last eight operations.
    rolling_hash: u64,
    least_key: (usize, u64),
}

impl Chunker {
    pub const START: Self = Self { operations: 0, rolling_hash: 0, least_key: (usize::MAX, 0) };

    pub fn add(&mut self, root: &Node) {
        let own = root
            .name
            .bytes()
            .fold(root.shape.len() as u8, |hash, byte| hash.wrapping_mul(31) ^ byte);
        self.rolling_hash = self.rolling_hash << 8 | u64::from(own);
        self.operations += 1;
    }

    /// Whether the batch should end before the next operation.
    pub fn is_due(&mut self) -> bool {
        let key = (DEFERRED_BYTES.load(Relaxed), self.rolling_hash);
        if OBSERVED.contains(&self.operations) {
            self.least_key = self.least_key.min(key);
        }
        self.operations >= OBSERVED.end && key <= self.least_key
            || self.is_full()
            || RETAINED_BYTES.load(Relaxed) > key.0.saturating_mul(2).max(MIN_RETAINED_BYTES)
    }

    pub fn is_full(&self) -> bool {
        self.operations >= MAX_OPERATIONS
    }
}
