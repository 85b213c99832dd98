//! Compiles the kernels of a plan's steps, unless the context's cache has them.

use super::routine::Primitive;
use super::steps::Step;
use crate::backend::{Fault, threads};
use crate::error::Result;
use crate::runtime::{CacheKey, Cached, Compiled, Queue};
use foldhash::HashSet;
use std::sync::{Arc, OnceLock};
use usm_kernels::Style;
use usm_kernels::templates::{Arg, Template};

pub(super) struct CompiledTemplate {
    pub code: Arc<Compiled>,
    /// The meaning of each argument of a fused kernel.
    pub args: Vec<Arg>,
}

impl Cached for CompiledTemplate {}

fn key_of(template: &dyn Template) -> CacheKey {
    let mut key = CacheKey::default();
    template.describe(&mut key);
    key
}

pub(super) fn compile(template: &dyn Template, queue: &Queue) -> Result<Arc<CompiledTemplate>> {
    let device = queue.device();
    queue.cached(key_of(template), || {
        let (kernel, args) = template.instantiate(device.profile());
        // `native` would run it all the same, even where it stands in for a smaller device.
        if let Some(what) = device.profile().exceeded_limit(&kernel, &kernel.name) {
            return Err(device.error(Fault::Unsupported(what)));
        }
        Ok(CompiledTemplate { code: queue.compile(&kernel)?, args })
    })
}

/// Compiles the kernels that the cache lacks side by side. The interpreter's take too little time
/// to be worth a thread.
pub(super) fn compile_together(steps: &[Step], queue: &Queue) -> Result<()> {
    if steps.len() < 2 || queue.device().profile().style == Style::Lockstep {
        return Ok(());
    }
    let templates = steps.iter().filter_map(|step| -> Option<&dyn Template> {
        match step {
            Step::Fused(launch) => Some(&launch.spec),
            Step::Primitive(Primitive::Launch { template, .. }) => Some(&**template),
            Step::Primitive(_) => None,
        }
    });
    let mut seen = HashSet::default();
    let is_missing = |template: &&dyn Template| {
        let mut key = key_of(*template);
        queue.lookup::<CompiledTemplate>(&mut key).is_none() && seen.insert(key)
    };
    let (missing, failure) = (templates.filter(is_missing).collect::<Vec<_>>(), OnceLock::new());
    threads::for_each(missing.len(), 1, &|at| {
        _ = compile(missing[at], queue).map_err(|error| failure.set(error));
    });
    failure.into_inner().map_or(Ok(()), Err)
}
