//! The compiled kernels of a context.

use super::disk::Entry;
use super::{Queue, dump};
use crate::backend::{Fault, Program, UsmKind};
use crate::error::{Error, Result};
use foldhash::HashMap;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use usm_kernels::ir::{self, Kernel};

/// How many kernels a context keeps.
const CAPACITY: usize = 1024;

/// A kernel that is ready to launch.
pub(crate) struct Compiled {
    pub(super) program: Box<dyn Program>,
    #[cfg(feature = "tracing")]
    pub(super) name: String,
}

/// The place of one kernel in a cache.
#[derive(Default)]
struct Slot {
    /// Whoever holds the lock while it is empty compiles, and all others wait for the result.
    compiled: Mutex<Option<Arc<Compiled>>>,
    /// When it was last asked for.
    used: AtomicU64,
}

impl Slot {
    fn touch(&self) {
        static CLOCK: AtomicU64 = AtomicU64::new(0);
        self.used.store(CLOCK.fetch_add(1, Ordering::Relaxed), Ordering::Relaxed);
    }
}

/// Kernels by device and code. The least recently used goes first.
#[derive(Default)]
pub(super) struct KernelCache(Mutex<HashMap<(usize, Kernel), Arc<Slot>>>);

impl KernelCache {
    /// The slot of a kernel, and any that made way for it, to be dropped outside the lock.
    fn slot(&self, device: usize, kernel: &Kernel) -> (Arc<Slot>, Option<Arc<Slot>>) {
        let slots = &mut *self.0.lock();
        let slot = slots.entry((device, kernel.clone())).or_default().clone();
        slot.touch();
        let by_age =
            || slots.values().min_by_key(|slot| slot.used.load(Ordering::Relaxed)).cloned();
        let oldest = (slots.len() > CAPACITY).then(by_age).flatten();
        if let Some(oldest) = &oldest {
            slots.retain(|_, slot| !Arc::ptr_eq(slot, oldest));
        }
        (slot, oldest)
    }
}

/// Finds one kernel for one device again, in any context, without hashing its code. It keeps
/// neither the kernel nor the context alive.
#[derive(Default)]
pub(crate) struct Shortcut(Mutex<Vec<(u64, Weak<Slot>)>>);

impl Queue {
    /// A kernel for this queue's device, compiled now if neither its context nor the disk has it.
    pub(crate) fn compile(&self, kernel: &Kernel) -> Result<Arc<Compiled>> {
        let (slot, _evicted) = self.context().kernels().slot(self.device().0.position, kernel);
        self.fill(&slot, kernel)
    }

    /// Likewise, with a shortcut that serves this kernel and this device alone.
    pub(crate) fn compile_through(&self, way: &Shortcut, kernel: &Kernel) -> Result<Arc<Compiled>> {
        let context = self.context().id();
        let known = way.0.lock().iter().find(|(id, _)| *id == context).map(|(_, at)| at.upgrade());
        if let Some(slot) = known.flatten() {
            slot.touch();
            return self.fill(&slot, kernel);
        }
        let (slot, _evicted) = self.context().kernels().slot(self.device().0.position, kernel);
        {
            let mut slots = way.0.lock();
            slots.retain(|(id, slot)| *id != context && slot.strong_count() > 0);
            slots.push((context, Arc::downgrade(&slot)));
        }
        self.fill(&slot, kernel)
    }

    fn fill(&self, slot: &Slot, kernel: &Kernel) -> Result<Arc<Compiled>> {
        // In a forked child, the lock may belong to a thread of the parent.
        self.check()?;
        let mut compiled = slot.compiled.lock();
        if let Some(compiled) = &*compiled {
            return Ok(compiled.clone());
        }
        Ok(compiled
            .insert(Arc::new(Compiled {
                program: self.build(kernel)?,
                #[cfg(feature = "tracing")]
                name: kernel.name.clone(),
            }))
            .clone())
    }

    fn build(&self, kernel: &Kernel) -> Result<Box<dyn Program>> {
        let device = self.device();
        let refusal =
            |log| Error::Compile { device: device.to_string(), kernel: kernel.name.clone(), log };
        #[cfg(feature = "tracing")]
        let _span = tracing::debug_span!("build", queue = %self, kernel = kernel.name).entered();
        ir::validate(kernel).map_err(refusal)?;
        dump::write(kernel);
        let (session, position) = (self.context().session(), device.0.position);
        let entry = Entry::of(device, kernel);
        let saved = entry.as_ref().and_then(Entry::load);
        // SAFETY: the entry is this kernel's, and has the checksum of what was stored in it.
        if let Some(program) = saved.and_then(|it| unsafe { session.load(position, kernel, &it) }) {
            #[cfg(feature = "tracing")]
            tracing::debug!(from_disk = true, "built");
            self.0.disk_loads.fetch_add(1, Ordering::Relaxed);
            return Ok(program);
        }
        let built = device.with_room(UsmKind::Device, || session.build(position, kernel));
        let program = built.map_err(|fault| match fault {
            Fault::Driver(log) => refusal(log),
            _ => device.error(fault),
        })?;
        #[cfg(feature = "tracing")]
        tracing::debug!(from_disk = false, "built");
        self.0.compiles.fetch_add(1, Ordering::Relaxed);
        if let Some(entry) = entry
            && let Some(binary) = program.binary()
        {
            entry.store(&binary);
        }
        Ok(program)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::{Context, Device};

    #[test]
    fn the_least_recently_used_kernel_goes_first() -> Result<()> {
        let device = Device::from_filter("native")?;
        let queue = Queue::in_context(&Context::new(&device)?, &device)?;
        let kernel = |number: usize| Kernel { name: format!("k{number}"), ..Kernel::default() };
        let way = Shortcut::default();
        queue.compile_through(&way, &kernel(0))?;
        for number in 1..=CAPACITY {
            queue.compile(&kernel(number))?;
            queue.compile_through(&way, &kernel(0))?;
        }
        let is_kept = |number| {
            let before = queue.stats().compiles;
            queue.compile(&kernel(number)).map(|_| queue.stats().compiles == before)
        };
        assert_eq!([is_kept(0)?, is_kept(2)?, is_kept(1)?], [true, true, false]);
        Ok(())
    }
}
