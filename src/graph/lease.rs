//! The right to read an array that will be written.

use crate::error::{Error, Result};
use crate::runtime::Allocation;
use parking_lot::{RwLock, RwLockReadGuard};
use std::sync::Arc;
use std::thread::{self, ThreadId};

/// Guards expressions that the borrow checker cannot keep from outliving a write: those of a
/// dynamic array, and the one that `update` gives its closure, which another thread could evaluate.
#[derive(Default)]
pub(crate) struct Lease {
    readers: RwLock<Readers>,
    /// The memory, unless a borrow keeps it alive.
    pub owner: Option<Arc<Allocation>>,
}

/// The threads that may read.
#[derive(Default)]
pub(crate) enum Readers {
    #[default]
    All,
    Writer(ThreadId),
    None,
}

impl Lease {
    pub fn owning(owner: Arc<Allocation>) -> Self {
        Self { readers: RwLock::default(), owner: Some(owner) }
    }

    /// Waits for the evaluations that are being queued, and refuses those of other threads from
    /// now.
    pub fn end(&self) {
        *self.readers.write() = Readers::Writer(thread::current().id());
    }

    /// Refuses every evaluation from now, since the array has been written.
    pub fn revoke(&self) {
        *self.readers.write() = Readers::None;
    }

    /// Keeps the array from being written until the result is dropped.
    pub fn read(&self) -> Result<RwLockReadGuard<'_, Readers>> {
        let readers = self.readers.read_recursive();
        match *readers {
            Readers::All => Ok(readers),
            Readers::Writer(writer) if writer == thread::current().id() => Ok(readers),
            _ if self.owner.is_some() => {
                let reason =
                    "an array that it reads has been written since: `defer` it before that";
                Err(Error::invalid("eval", reason))
            }
            _ => {
                let reason =
                    "another thread used its closure's argument after the closure returned";
                Err(Error::invalid("update", reason))
            }
        }
    }
}
