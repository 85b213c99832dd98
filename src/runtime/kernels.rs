//! Compiles kernels, unless the context's cache or the disk has them.

use super::disk::Entry;
use super::state::Compiled;
use super::{CacheKey, Cached, Queue, dump};
use crate::backend::{Fault, Program, UsmKind};
use crate::error::{Error, Result};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use usm_kernels::ir::{self, Kernel};

impl Cached for Compiled {}

impl Queue {
    /// The value of this type for a key and this queue's device, made now if the context has none.
    /// Other threads that want it meanwhile wait for this one.
    pub(crate) fn cached<T: Cached>(
        &self,
        mut key: CacheKey,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        // In a forked child, a driver's entry may be waiting for a thread of the parent.
        self.check()?;
        self.context().cache().get_or_make(&mut key, self.device().0.position, make)
    }

    /// The value of this type for a key, if the context has one. It completes the key.
    pub(crate) fn lookup<T: Cached>(&self, key: &mut CacheKey) -> Option<Arc<T>> {
        self.check().ok()?;
        self.context().cache().get(key, self.device().0.position)
    }

    /// Adds a value for a key that [`Self::lookup`] has completed.
    pub(super) fn remember(&self, key: &CacheKey, value: impl Cached) {
        if self.check().is_ok() {
            self.context().cache().insert(key, Arc::new(value));
        }
    }

    /// A kernel for this queue's device.
    pub(crate) fn compile(&self, kernel: &Kernel) -> Result<Arc<Compiled>> {
        self.cached(CacheKey::of(kernel), || {
            let (name, params) = (kernel.name.clone(), kernel.params.clone());
            Ok(Compiled { program: self.build(kernel)?, name, params })
        })
    }

    fn build(&self, kernel: &Kernel) -> Result<Box<dyn Program>> {
        let device = self.device();
        let compile_error =
            |log| Error::Compile { device: device.to_string(), kernel: kernel.name.clone(), log };
        #[cfg(feature = "tracing")]
        let _span = tracing::debug_span!("build", queue = %self, kernel = kernel.name).entered();
        ir::validate(kernel).map_err(compile_error)?;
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
        let built =
            device.retry_if_out_of_memory(UsmKind::Device, || session.build(position, kernel));
        let program = built.map_err(|fault| match fault {
            Fault::Driver(log) => compile_error(log),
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
