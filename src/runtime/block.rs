//! Allocates blocks from a queue's pool or its driver, imports those of other libraries, and
//! releases them.

use super::recorder::{self, Command};
use super::state::{QueueState, Record};
use super::{Owner, Queue, Region, pool, registry};
use crate::backend::{Block, Fault, Outcome, UsmKind, UsmPointer};
use crate::error::{Error, Result};
use parking_lot::MutexGuard;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// Owns a block. Dropping it never waits: the next user of a pool's block is queued behind its
/// last, and another library gets its memory back when the queue is done with it.
pub(crate) struct Allocation {
    region: Region,
    /// Zero bytes need none.
    record: Option<Arc<Record>>,
    import: Option<Box<Import>>,
}

/// The owner of imported memory.
struct Import {
    owner: Owner,
    owns_all_bytes: bool,
}

impl Allocation {
    /// Another library's memory, which `owner` keeps alive. `owns_all_bytes` says that every byte
    /// of the region is ours to read and write.
    pub fn adopt(region: Region, owner: Owner, owns_all_bytes: bool) -> Self {
        let Region { start, bytes, kind, .. } = region;
        let record = (bytes > 0).then(|| {
            let block = Block { start, bytes, kind, device: None };
            registry::insert(Record::new(block, region.queue.downgrade(), false))
        });
        record.iter().for_each(|record| record.set_in_use(bytes));
        Self { region, record, import: Some(Box::new(Import { owner, owns_all_bytes })) }
    }

    pub fn region(&self) -> &Region {
        &self.region
    }

    /// Whether it is another library's, and so perhaps read-only.
    pub fn is_adopted(&self) -> bool {
        self.import.is_some()
    }

    /// Whether every byte of its region is ours to read and write.
    pub fn owns_all_bytes(&self) -> bool {
        self.import.as_ref().is_none_or(|import| import.owns_all_bytes)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let Some(record) = self.record.take() else { return };
        record.set_in_use(0);
        recorder::note_free(self.region.address());
        match self.import.take() {
            // Only the driver can tell when that work is complete, so the block is not used again.
            None if record.has_foreign_work.load(Ordering::Relaxed) => {
                self.region.queue.0.pool.lock().in_use -= self.region.bytes;
                self.region.queue.free_after_queued_work(record);
            }
            None => self.region.queue.0.pool.lock().put(record.block, record, self.region.bytes),
            Some(import) => {
                registry::remove(&record);
                self.region.queue.drop_after_queued_work(import.owner);
            }
        }
    }
}

impl Queue {
    /// `bytes` bytes, at most `isize::MAX`, that are uninitialised and may still be in use by work
    /// queued before.
    pub(crate) fn allocate(&self, bytes: usize, kind: UsmKind) -> Result<Allocation> {
        self.check()?;
        let record = (bytes > 0).then(|| self.take_block(bytes, kind)).transpose();
        let record = record.inspect_err(|_| recorder::note_failure())?;
        record.iter().for_each(|record| record.set_in_use(bytes));
        let start = record.as_ref().map_or(UsmPointer::DANGLING, |record| record.block.start);
        let region = Region { queue: self.clone(), start, bytes, kind, is_borrowed: false };
        let block = Allocation { region, record, import: None };
        if bytes > 0 {
            recorder::note(self, |recorder| {
                recorder.slots.push(Some(start.address()..start.address() + bytes));
                Ok(Command::Allocate { slot: recorder.slots.len() - 1, bytes, kind })
            })?;
        }
        Ok(block)
    }

    /// A pointer into USM of this kind, for an empty array's interface. It is valid as long as the
    /// queue.
    pub(crate) fn placeholder(&self, kind: UsmKind) -> Option<UsmPointer> {
        let mut placeholders = self.0.placeholders.lock();
        if let Some(record) = placeholders.iter().find(|record| record.block.kind == kind) {
            return Some(record.block.start);
        }
        // Emptying the pools may run an owner's destructor, which must not find the lock taken.
        let block =
            MutexGuard::unlocked(&mut placeholders, || self.0.allocate_from_driver(1, kind))
                .ok()?;
        let record = registry::insert(Record::new(block, self.downgrade(), true));
        record.set_in_use(1);
        placeholders.push(record);
        Some(block.start)
    }

    fn take_block(&self, bytes: usize, kind: UsmKind) -> Result<Arc<Record>> {
        let shrink_to = {
            let mut pool = self.0.pool.lock();
            if let Some(record) = pool.take(bytes, kind) {
                return Ok(record);
            }
            pool.misses += 1;
            pool.shrink_to()
        };
        if let Some(keep) = shrink_to {
            self.0.release(keep);
        }
        let device = self.device();
        #[cfg(feature = "tracing")]
        tracing::debug!(queue = %self, bytes, %kind, "allocate");
        let outcome = self.0.allocate_from_driver(bytes, kind);
        let block = outcome.map_err(|fault| match fault {
            Fault::OutOfMemory => {
                let limit = Some(device.max_allocation_bytes()).filter(|&limit| bytes > limit);
                Error::OutOfMemory { device: device.to_string(), bytes, kind, limit }
            }
            _ => device.error(fault),
        })?;
        self.0.pool.lock().add_in_use(bytes);
        Ok(registry::insert(Record::new(block, self.downgrade(), true)))
    }
}

impl QueueState {
    /// A new block from the driver.
    fn allocate_from_driver(&self, bytes: usize, kind: UsmKind) -> Outcome<Block> {
        let (device, position) = (&self.device, self.device.0.position);
        // OpenCL's limit holds for every kind, so rounding up must not take a block past it.
        let largest = match device.max_allocation_bytes() {
            limit if kind == UsmKind::Device || bytes <= limit => limit,
            _ => isize::MAX as usize,
        };
        if bytes > largest {
            return Err(Fault::OutOfMemory);
        }
        let (used, bytes) = (bytes, pool::block_size(bytes).min(largest));
        let start = device.retry_if_out_of_memory(kind, || {
            device.check_headroom(used, kind)?;
            device.reserve(bytes, kind)?;
            let start = self.context.session().allocate(position, bytes, kind);
            start.inspect_err(|_| device.unreserve(bytes, kind))
        })?;
        Ok(Block { start, bytes, kind, device: Some(position) })
    }

    /// Returns free blocks to the driver until at most `keep` bytes are left.
    pub fn release(&self, keep: usize) {
        let records = self.pool.lock().evict(keep);
        if records.is_empty() {
            return;
        }
        if let Err(fault) = self.stream.wait() {
            self.fail(fault);
        }
        for record in records {
            // SAFETY: the block was free before the wait, so all work that used it is complete.
            unsafe { self.free(&record) };
        }
    }

    /// Frees a block.
    ///
    /// # Safety
    /// It came from [`Self::allocate_from_driver`], nothing holds it, and this queue's work on it
    /// is complete.
    pub unsafe fn free(&self, record: &Record) {
        registry::remove(record);
        let block = record.block;
        // SAFETY: the caller's promise.
        unsafe { self.context.session().free(block) };
        self.device.unreserve(block.bytes, block.kind);
    }
}
