//! The right to read an array that is about to be written.

use crate::error::{Error, Result};
use parking_lot::{RwLock, RwLockReadGuard};
use std::thread::{self, ThreadId};

/// Guards the expression that `update` gives its closure. That expression is `Send`, and the borrow
/// checker lets it outlive the closure, so another thread could evaluate it during the write.
#[derive(Default)]
pub(crate) struct Lease {
    /// The only thread that may still read, once the closure has returned.
    writer: RwLock<Option<ThreadId>>,
}

impl Lease {
    /// Waits for the evaluations that are being queued, and refuses those of other threads from
    /// now.
    pub fn end(&self) {
        *self.writer.write() = Some(thread::current().id());
    }

    /// Keeps the array from being written until the result is dropped.
    pub fn read(&self) -> Result<RwLockReadGuard<'_, Option<ThreadId>>> {
        let writer = self.writer.read_recursive();
        if writer.is_some_and(|writer| writer != thread::current().id()) {
            let reason = "another thread used its closure's argument after the closure returned";
            return Err(Error::invalid("update", reason));
        }
        Ok(writer)
    }
}
