//! A kernel that is compiled for one device and one variant, and its launch.

use super::arguments::Arguments;
use super::range::{Grid, NdRange};
use crate::backend::{DeviceAddress, Fault, UsmKind};
use crate::error::{Error, Result};
use crate::runtime::{Argument, CacheKey, Cached, Compiled, Device, LaunchSize, Queue, Verdict};
use std::sync::Arc;
use usm_kernels::ir::Ty;
use usm_kernels::lang::syntax::Function;
use usm_kernels::lang::{Arg, CheckSite, Indexed, Lowered, Variant, lower};
use usm_kernels::{DType, Profile};

/// Holds the three `u32` that the kernel writes if a bounds check fails: see
/// [`usm_kernels::lang::Arg::Status`].
type Status = [u64; 2];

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

/// A kernel that is ready to launch on any queue of one context and device.
pub(super) struct CompiledKernel {
    function: &'static Function,
    code: Lowered,
    is_checked: bool,
    program: Arc<Compiled>,
}

impl Cached for CompiledKernel {}

impl CompiledKernel {
    /// It is compiled now unless the context's cache has it.
    pub fn get(function: &'static Function, variant: &Variant, on: &Queue) -> Result<Arc<Self>> {
        let key = CacheKey::of(&(std::ptr::from_ref(function), variant.clone()));
        on.cached(key, || Self::new(function, variant, on))
    }

    fn new(function: &'static Function, variant: &Variant, queue: &Queue) -> Result<Self> {
        let (name, device) = (function.name, queue.device());
        let code = lower_for(function, variant, device, device.profile())?;
        let unsupported = |what: String| Err(device.error(Fault::Unsupported(what)));
        if code.kernel.values.contains(&Ty::F64) {
            device.check_dtype(name, DType::F64)?;
        }
        if code.kernel.has_wide_atomics() && !device.profile().wide_atomics {
            return unsupported(format!("atomics of 64 bits, which {name} needs"));
        }
        if let Some(what) = device.profile().exceeded_limit(&code.kernel, name) {
            return unsupported(what);
        }
        let program = queue.compile(&code.kernel)?;
        Ok(Self { function, code, is_checked: variant.is_checked, program })
    }

    /// # Safety
    /// It was compiled for the function, the variant, the context and the device of these
    /// arguments. If it is not checked, its indices are in range and it has no data race.
    pub unsafe fn launch(self: &Arc<Self>, range: &NdRange, args: &Arguments<'_>) -> Result<()> {
        let (Self { function, code, is_checked, program }, queue) = (&**self, args.queue);
        let grid = Grid::new(function.name, range, code, queue.device())?;
        if grid.group_count() == 0 {
            return queue.check();
        }
        let sites = if *is_checked { &code.sites[..] } else { &[] };
        let is_proved = |site: &CheckSite| {
            let value = |arg| args.value(arg, &grid, DeviceAddress::NULL).bits();
            site.bound.evaluate(&value) < length(site, args) as u64
        };
        let may_fail = !sites.iter().all(is_proved);

        let bytes = size_of::<Status>();
        let block =
            (!sites.is_empty()).then(|| queue.allocate(bytes, UsmKind::Device)).transpose()?;
        let status = block.as_ref().map_or(DeviceAddress::NULL, |block| block.region().address());
        let argument = |&arg: &Arg| args.value(arg, &grid, status);
        let size = LaunchSize::new(grid.group_count(), grid.group_size());
        let is_borrowed = args.arrays().any(|array| array.region.is_borrowed);
        // SAFETY: the write and the check are of a whole status buffer. The kernel touches only
        // that and the elements of the arrays, by its checks or the caller's promise.
        queue.submission(is_borrowed, |submission| unsafe {
            if !may_fail {
                return submission.launch(program, code.args.iter().map(argument), size);
            }
            submission.write(status, [Argument::Scalar(0); 2].into_iter())?;
            submission.launch(program, code.args.iter().map(argument), size)?;
            let (this, lengths) =
                (self.clone(), Vec::from_iter(sites.iter().map(|it| length(it, args))));
            let verdict: Verdict = Arc::new(move |status| this.judge(status, &lengths));
            submission.check(status, bytes, &verdict)
        })
    }

    /// The error that a status reports. `lengths` has what each check compared its index with.
    fn judge(&self, status: Status, lengths: &[usize]) -> Result<()> {
        let bytes = status.map(u64::to_ne_bytes);
        let (words, _) = bytes.as_flattened().as_chunks();
        let [site, low, high] = [0, 1, 2].map(|at| u32::from_ne_bytes(words[at]));
        let Some(site) = (site as usize).checked_sub(1) else { return Ok(()) };
        let (array, axis) = match &self.code.sites[site].indexed {
            &Indexed::View { param, axis } => (self.function.params[param].0.into(), axis),
            Indexed::Array { text, .. } => (text.clone(), 0),
        };
        let (index, len) = (u64::from(high) << 32 | u64::from(low), lengths[site]);
        Err(Error::KernelIndex { kernel: self.function.name, array, index, len, axis })
    }
}

/// The length that a bounds check compares its index with.
fn length(site: &CheckSite, args: &Arguments<'_>) -> usize {
    match site.indexed {
        Indexed::View { param, axis } => args.array(param).map_or(0, |array| array.shape()[axis]),
        Indexed::Array { len, .. } => len,
    }
}
