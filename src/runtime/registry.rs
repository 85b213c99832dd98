//! Every block that this process holds, indexed by the pointer that users see.
//!
//! A block enters when it comes from a driver or another library, and leaves when it goes back.
//! Reuse from a pool only changes a number in its record, and a launch does not come here.

use super::Region;
use super::state::{Record, WeakQueue};
use crate::backend::Block;
use parking_lot::RwLock;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// The logarithm of a block's size, its start, and the number of its record. Adopted blocks may
/// overlap any others, so the nearest start is not enough. But a block that contains a pointer
/// starts less than its size before it, and so each class of sizes has one short range to look
/// through.
type Key = (u32, usize, u64);

static RECORDS: RwLock<BTreeMap<Key, Arc<Record>>> = RwLock::new(BTreeMap::new());

impl Record {
    /// The block has more than zero bytes.
    pub fn new(block: Block, queue: WeakQueue, is_pooled: bool) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let (in_use, has_foreign_work) = Default::default();
        Arc::new(Self { block, is_pooled, queue, in_use, has_foreign_work, id })
    }

    /// A relaxed store is enough: a thread that may use the block has synchronised with its
    /// allocation.
    pub fn set_in_use(&self, bytes: usize) {
        self.in_use.store(bytes, Ordering::Relaxed);
    }

    /// Its part that is in use, if that holds `pointer`. Only a borrow can keep it alive.
    pub fn live_region(&self, pointer: usize) -> Option<Region> {
        let (Block { start, kind, .. }, bytes) = (self.block, self.in_use.load(Ordering::Relaxed));
        let queue = (pointer - start.as_usize() < bytes).then(|| self.queue.upgrade()).flatten()?;
        Some(Region { queue, start, bytes, kind, is_borrowed: true })
    }

    fn key(&self) -> Key {
        (self.block.bytes.ilog2(), self.block.start.as_usize(), self.id)
    }
}

pub(super) fn insert(record: Arc<Record>) -> Arc<Record> {
    RECORDS.write().insert(record.key(), record.clone());
    record
}

pub(super) fn remove(record: &Record) {
    RECORDS.write().remove(&record.key());
}

/// The blocks that contain a pointer, in use or not, from the oldest to the newest.
pub(super) fn containing(pointer: usize) -> Vec<Arc<Record>> {
    let (records, mut found, mut next) = (RECORDS.read(), Vec::new(), 0);
    while let Some((&(class, ..), _)) = records.range((next, 0, 0)..).next() {
        let lowest = pointer.saturating_sub(usize::MAX >> (usize::BITS - 1 - class));
        let near = records.range((class, lowest, 0)..=(class, pointer, u64::MAX));
        let holds = |record: &&Arc<Record>| record.block.pointers().contains(&pointer);
        found.extend(near.map(|(_, record)| record).filter(holds).cloned());
        next = class + 1;
    }
    found.sort_unstable_by_key(|record| record.id);
    found
}
