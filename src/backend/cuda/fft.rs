//! Fourier transforms by cuFFT, where it is installed and quicker than our own kernel.

use super::context::Context;
use super::driver::CUstream;
use super::nvrtc::bind;
use super::nvrtc::toolkit::Component;
use crate::backend::library::Transform;
use crate::backend::{DeviceAddress, Fault, Outcome, exit};
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::ffi::{c_int, c_longlong, c_uint, c_void};
use std::ptr::null_mut;

/// `cufftResult`.
type Status = c_uint;

const CUFFT_SUCCESS: Status = 0;
const CUFFT_ALLOC_FAILED: Status = 2;
const CUFFT_FORWARD: c_int = -1;
const CUFFT_INVERSE: c_int = 1;
/// `CUFFT_C2C`, `CUFFT_R2C` and `CUFFT_C2R`, then the same in double precision.
const KINDS: [[c_uint; 3]; 2] = [[0x29, 0x2a, 0x2c], [0x69, 0x6a, 0x6c]];
const MAJOR_VERSION: c_uint = 0;

/// The most plans that a stream keeps.
const MAX_PLANS: usize = 32;
/// Up to so many bytes, a contiguous row takes one pass in our kernel, which also fuses.
const MAX_OWN_BYTES: usize = 32 << 10;

bind::functions! {
    pub(super) struct Api;
    cufftCreate(plan: *mut c_int) -> Status;
    cufftDestroy(plan: c_int) -> Status;
    cufftGetProperty(name: c_uint, value: *mut c_int) -> Status;
    cufftMakePlanMany64(
        plan: c_int, rank: c_int, lens: *mut c_longlong, source_shape: *mut c_longlong,
        source_stride: c_longlong, source_distance: c_longlong, result_shape: *mut c_longlong,
        result_stride: c_longlong, result_distance: c_longlong, kind: c_uint, batches: c_longlong,
        workspace: *mut usize
    ) -> Status;
    cufftSetAutoAllocation(plan: c_int, is_on: c_int) -> Status;
    cufftSetStream(plan: c_int, stream: CUstream) -> Status;
    cufftSetWorkArea(plan: c_int, workspace: *mut c_void) -> Status;
    cufftXtExec(plan: c_int, source: *mut c_void, result: *mut c_void, direction: c_int) -> Status;
}

const CUFFT: Component = Component {
    stem: "cufft",
    lag: 1,
    windows_suffix: ".dll",
    dependency: "nvJitLink",
    pip: "cufft",
    conda: "libcufft",
};

/// The first copy that suits CUDA `newest`, or what to install.
pub(super) fn load(newest: i32) -> Result<Api, String> {
    // SAFETY: the declarations are those of `cufft.h`, and `major` is valid for writes.
    CUFFT.load(newest, |library| unsafe {
        let (api, mut major) = (Api::find(library)?, 0);
        api.cufftGetProperty(MAJOR_VERSION, &mut major);
        Ok((api, major))
    })
}

/// Whether the library should take a job.
pub(super) fn suits(job: &Transform) -> bool {
    let is_own = job.rank == 1
        && !job.is_real
        && job.lens[0].is_power_of_two()
        && job.lens[0] * job.dtype.size() <= MAX_OWN_BYTES;
    if job.inner == 1 { !is_own } else { job.rank == 1 && job.outer == 1 && !job.is_real }
}

fn check(call: &str, status: Status) -> Outcome {
    match status {
        CUFFT_SUCCESS => Ok(()),
        CUFFT_ALLOC_FAILED => Err(Fault::OutOfMemory),
        _ => Err(Fault::Refused(format!("{call} failed with status {status}"))),
    }
}

struct Plan {
    api: Api,
    context: Context,
    handle: c_int,
    workspace: usize,
}

/// A stream's plans, from the one that was used last.
#[derive(Default)]
pub(super) struct Plans(Mutex<VecDeque<(Transform, Plan)>>);

impl Plans {
    /// The bytes of a job's workspace. Given its addresses and that workspace, it also queues the job.
    ///
    /// # Safety
    /// The stream is the same live one of the context in every call, and the addresses are valid as
    /// the job describes until it is done.
    pub unsafe fn run(
        &self,
        api: Api,
        (context, stream): (Context, CUstream),
        job: &Transform,
        addresses: Option<[DeviceAddress; 3]>,
    ) -> Outcome<usize> {
        let (mut plans, key) =
            (self.0.lock(), Transform { is_inverse: job.is_inverse && job.is_real, ..*job });
        // SAFETY: the caller's promise. The context is current within the call, and the plan is locked.
        context.in_library(|| unsafe {
            let known = plans.iter().position(|it| it.0 == key).and_then(|at| plans.remove(at));
            let plan =
                known.map_or_else(|| Plan::new(api, (context, stream), job), |it| Ok(it.1))?;
            plans.truncate(MAX_PLANS - 1);
            plans.push_front((key, plan));
            let plan = &plans[0].1;
            if let Some([source, result, workspace]) =
                addresses.map(|all| all.map(DeviceAddress::as_unified))
            {
                if plan.workspace > 0 {
                    check("cufftSetWorkArea", api.cufftSetWorkArea(plan.handle, workspace))?;
                }
                let direction = if job.is_inverse { CUFFT_INVERSE } else { CUFFT_FORWARD };
                check("cufftXtExec", api.cufftXtExec(plan.handle, source, result, direction))?;
            }
            Ok(plan.workspace)
        })
    }
}

impl Plan {
    /// # Safety
    /// The stream is live, and its context is current.
    unsafe fn new(
        api: Api,
        (context, stream): (Context, CUstream),
        job: &Transform,
    ) -> Outcome<Self> {
        let (mut handle, mut lens) = (0, job.lens.map(|len| len as c_longlong));
        let kind = KINDS[usize::from(job.dtype.needs_f64())]
            [if job.is_real { 1 + usize::from(job.is_inverse) } else { 0 }];
        let (lens, stride, batches) =
            (lens.as_mut_ptr(), job.inner as c_longlong, (job.outer * job.inner) as c_longlong);
        // With no shape, the library takes both sides as contiguous.
        let shape = if job.inner == 1 { null_mut() } else { lens };
        // SAFETY: the caller's promise, and each pointer is to as many integers as the call takes.
        unsafe {
            check("cufftCreate", api.cufftCreate(&mut handle))?;
            let mut plan = Self { api, context, handle, workspace: 0 };
            check("cufftSetAutoAllocation", api.cufftSetAutoAllocation(handle, 0))?;
            let status = api.cufftMakePlanMany64(
                handle,
                job.rank as c_int,
                lens,
                shape,
                stride,
                1,
                shape,
                stride,
                1,
                kind,
                batches,
                &mut plan.workspace,
            );
            exit::register_handler();
            check("cufftMakePlanMany64", status)?;
            check("cufftSetStream", api.cufftSetStream(handle, stream)).map(|()| plan)
        }
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        // SAFETY: the handle is ours. Freeing its tables waits for the work that reads them.
        _ = self
            .context
            .in_library(|| check("cufftDestroy", unsafe { self.api.cufftDestroy(self.handle) }));
    }
}
