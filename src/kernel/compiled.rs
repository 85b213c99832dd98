//! A kernel that is compiled for one device and one variant, and its launch.

use super::arguments::Arguments;
use super::range::{Grid, NdRange};
use crate::backend::{Fault, Route, UsmKind};
use crate::error::{Error, Result};
use crate::runtime::{Compiled, Device, Queue, Shortcut};
use smallvec::SmallVec;
use std::sync::Arc;
use usm_kernels::ir::Ty;
use usm_kernels::lang::syntax::Function;
use usm_kernels::lang::{CheckSite, Indexed, Lowered, Variant, lower};
use usm_kernels::{DType, Profile};

/// What the kernel writes if a bounds check fails: see [`usm_kernels::lang::Arg::Status`].
type Status = [u32; 3];

/// IR that is within a device's limits.
pub(super) struct Build {
    function: &'static Function,
    code: Lowered,
    is_checked: bool,
    programs: Shortcut,
}

pub(super) fn lower_for(
    function: &'static Function,
    variant: &Variant,
    device: &Device,
    profile: &Profile,
) -> Result<Lowered> {
    lower(function, variant, profile).map_err(|log| Error::Compile {
        device: device.to_string(),
        kernel: function.name.into(),
        log,
    })
}

impl Build {
    pub fn new(function: &'static Function, variant: &Variant, device: &Device) -> Result<Self> {
        let (name, profile) = (function.name, device.profile());
        let code = lower_for(function, variant, device, profile)?;
        let unsupported = |what: String| Err(device.error(Fault::Unsupported(what)));
        if code.kernel.values.contains(&Ty::F64) {
            device.check_dtype(name, DType::F64)?;
        }
        if code.kernel.has_wide_atomics() && !profile.wide_atomics {
            return unsupported(format!("atomics of 64 bits, which {name} needs"));
        }
        if let Some(what) = profile.excess(&code.kernel, name) {
            return unsupported(what);
        }
        Ok(Self { function, code, is_checked: variant.is_checked, programs: Shortcut::default() })
    }
}

/// A kernel that is ready to launch on any queue of one context and device.
#[derive(Clone)]
pub(super) struct CompiledKernel {
    build: Arc<Build>,
    program: Arc<Compiled>,
}

impl CompiledKernel {
    /// `build` was made for the queue's device.
    pub fn new(build: Arc<Build>, queue: &Queue) -> Result<Self> {
        let program = queue.compile_through(&build.programs, &build.code.kernel)?;
        Ok(Self { build, program })
    }

    /// # Safety
    /// It was compiled for the function, the variant, the context and the device of these
    /// arguments. If it is not checked, its indices are in range and it has no data race.
    pub unsafe fn launch(&self, range: &NdRange, args: &Arguments<'_>) -> Result<()> {
        let (Build { function, code, is_checked, .. }, queue) = (&*self.build, args.queue);
        let grid = Grid::new(function.name, range, code, queue.device())?;
        if grid.group_count() == 0 {
            return queue.check();
        }
        let sites = if *is_checked { &code.sites[..] } else { &[] };
        let is_proved = |site: &CheckSite| {
            site.bound.evaluate(&|arg| args.word(arg, &grid, 0)) < length(site, args) as u64
        };
        let may_fail = !sites.iter().all(is_proved);

        let (mut status, bytes) = (Status::default(), size_of::<Status>());
        let block =
            (!sites.is_empty()).then(|| queue.allocate(bytes, UsmKind::Device)).transpose()?;
        let (host, device) =
            (&raw mut status as usize, block.as_ref().map_or(0, |b| b.region().start));
        let words: SmallVec<[u64; 32]> =
            code.args.iter().map(|&arg| args.word(arg, &grid, device)).collect();
        // SAFETY: both copies are of a whole status buffer. The kernel touches only that and the
        // elements of the arrays, by its checks or the caller's promise. They belong to the queue's
        // pool, or else are waited for below.
        let queued = (|| unsafe {
            if may_fail {
                queue.copy(device, host, bytes, Route::FromHost)?;
            }
            queue.launch(&self.program, &words, grid.group_count(), grid.group_size())?;
            if may_fail { queue.copy(host, device, bytes, Route::ToHost) } else { Ok(()) }
        })();
        let is_borrowed = args.arrays().any(|array| array.region.is_borrowed);
        queued.and(if is_borrowed { queue.wait() } else { Ok(()) })?;

        let [site, low, high] = status;
        let Some(site) = site.checked_sub(1).map(|site| &sites[site as usize]) else {
            return Ok(());
        };
        let (array, axis) = match &site.indexed {
            &Indexed::View { param, axis } => (function.params[param].0.into(), axis),
            Indexed::Array { text, .. } => (text.clone(), 0),
        };
        let (index, len) = (u64::from(high) << 32 | u64::from(low), length(site, args));
        Err(Error::KernelIndex { kernel: function.name, array, index, len, axis })
    }
}

/// The length that a bounds check compares its index with.
fn length(site: &CheckSite, args: &Arguments<'_>) -> usize {
    match site.indexed {
        Indexed::View { param, axis } => args.array(param).map_or(0, |array| array.shape()[axis]),
        Indexed::Array { len, .. } => len,
    }
}
