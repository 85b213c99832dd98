//! What a queue remembers of planning, so that a repeated call costs little more than its launch.

use super::linear::Line;
use super::run::Plan;
use crate::backend::Fault;
use crate::error::Result;
use crate::runtime::{Compiled, Queue};
use foldhash::HashMap;
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use usm_kernels::ir::Kernel;
use usm_kernels::templates::Arg;

/// A table is emptied when it passes either of these. Filling it again compiles nothing.
const MAX_ENTRIES: usize = 512;
const MAX_WORDS: usize = 1 << 21;

/// Whatever is hashed into it, kept whole so that equal keys mean equal things.
#[derive(Default)]
pub(super) struct Key(SmallVec<[u64; 64]>);

impl Hasher for Key {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        words.iter().for_each(|&word| self.0.push(u64::from_ne_bytes(word)));
        rest.iter().for_each(|&byte| self.0.push(byte.into()));
    }

    #[inline]
    fn write_usize(&mut self, word: usize) {
        self.0.push(word as u64);
    }

    fn finish(&self) -> u64 {
        unreachable!("a key is compared, not summed")
    }
}

struct Table<T> {
    entries: HashMap<Box<[u64]>, Arc<T>>,
    words: usize,
}

struct Memo<T>(Mutex<Table<T>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::new(Table { entries: HashMap::default(), words: 0 }))
    }
}

impl<T> Memo<T> {
    fn get(&self, key: &Key, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        if let Some(found) = self.0.lock().entries.get(&key.0[..]) {
            return Ok(found.clone());
        }
        let made = Arc::new(make()?);
        // Dropping a kernel may wait for the device, so what is turned out outlives the lock.
        let _old;
        let mut table = self.0.lock();
        if let Some(rival) = table.entries.get(&key.0[..]) {
            return Ok(rival.clone());
        } else if table.entries.len() >= MAX_ENTRIES || table.words >= MAX_WORDS {
            (_old, table.words) = (std::mem::take(&mut table.entries), 0);
        }
        table.words += key.0.len();
        table.entries.insert(key.0[..].into(), made.clone());
        Ok(made)
    }
}

/// A compiled template, and the meaning of each argument if the template does not fix them.
pub(super) struct Built {
    pub kernel: Arc<Compiled>,
    pub args: Vec<Arg>,
}

#[derive(Default)]
struct Memory {
    plans: Memo<Plan>,
    templates: Memo<Built>,
}

/// The plan for a line, made now if its queue has none for its key.
pub(super) fn plan(line: &Line<'_>) -> Result<Arc<Plan>> {
    let mut key = Key::default();
    line.key(&mut key);
    line.queue.attachment::<Memory>().plans.get(&key, || Plan::new(line))
}

/// The kernel that `build` writes for `spec`.
pub(super) fn template<S: Hash + 'static>(
    queue: &Queue,
    spec: &S,
    build: impl FnOnce() -> (Kernel, Vec<Arg>),
) -> Result<Arc<Built>> {
    let mut key = Key::default();
    (std::any::TypeId::of::<S>(), spec).hash(&mut key);
    queue.attachment::<Memory>().templates.get(&key, || {
        let (kernel, args) = build();
        // `native` would run it all the same, even where it stands in for a smaller device.
        if let Some(what) = queue.device().profile().excess(&kernel, &kernel.name) {
            return Err(queue.device().error(Fault::Unsupported(what)));
        }
        Ok(Built { kernel: queue.compile(&kernel)?, args })
    })
}
