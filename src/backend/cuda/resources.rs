//! What the streams and the modules of one GPU share.

use super::context::{Context, Handle};
use super::driver::{CUmodule, cu};
use super::libraries::Libraries;
use super::raw_stream::RawStream;
use super::staging::StagingPool;
use parking_lot::{Mutex, RwLock};
use std::sync::Arc;

pub(super) struct Resources {
    pub context: Context,
    pub staging_pool: StagingPool,
    pub libraries: Arc<Libraries>,
    /// The stream of every live queue.
    pub streams: RwLock<Vec<RawStream>>,
    /// Modules that are no longer needed, but that a stream may still be running.
    retired: Mutex<Vec<Handle<CUmodule>>>,
}

impl Resources {
    pub fn new(context: Context, libraries: Arc<Libraries>) -> Self {
        let (staging_pool, streams, retired) = Default::default();
        Self { context, staging_pool, libraries, streams, retired }
    }

    /// Unloads a module after our own streams, since a launch leaves no record of which it was on.
    /// If one cannot be waited for, the module stays until the next call.
    ///
    /// # Safety
    /// The module is live, and is not launched again.
    pub unsafe fn unload(&self, module: Handle<CUmodule>) {
        let mut modules = std::mem::take(&mut *self.retired.lock());
        modules.push(module);
        if !self.streams.read().iter().all(|stream| stream.synchronize().is_ok()) {
            return self.retired.lock().extend(modules);
        }
        for module in modules {
            // SAFETY: no queued work is left to use the module, and no more can come.
            _ = self.context.enter(|| unsafe { cu().cuModuleUnload(module.0) });
        }
    }
}
