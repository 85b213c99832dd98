//! Factorisations by cuSOLVER, where it is installed and the matrices are few and large.

use super::blas::type_index;
use super::context::{Context, Handle};
use super::driver::CUstream;
use super::nvrtc::bind;
use super::nvrtc::toolkit::Component;
use crate::backend::library::{Method, Posed, Problem};
use crate::backend::{DeviceAddress, Fault, Outcome, exit};
use parking_lot::Mutex;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;

/// `cusolverStatus_t`.
type Status = c_uint;
/// A handle, or an array of any type.
type Raw = *mut c_void;

const CUSOLVER_STATUS_SUCCESS: Status = 0;
const CUSOLVER_STATUS_ALLOC_FAILED: Status = 2;
const CUBLAS_FILL_MODE_LOWER: c_uint = 0;
const MAJOR_VERSION: c_uint = 0;

/// Up to this order, our own kernels take a matrix in one launch.
const MAX_OWN_ORDER: usize = 32;
/// The library takes a stack one matrix at a time, which pays for so many, or from such an order.
const MAX_BATCHES: usize = 4;
const MIN_LOOPED_ORDER: usize = 1024;

bind::functions! {
    struct Common;
    cusolverDnCreate(handle: *mut Raw) -> Status;
    cusolverDnSetStream(handle: Raw, stream: CUstream) -> Status;
    cusolverGetProperty(name: c_uint, value: *mut c_int) -> Status;
}

bind::typed_functions! {
    struct Typed;
    lu_size[cusolverDnSgetrf_bufferSize cusolverDnDgetrf_bufferSize cusolverDnCgetrf_bufferSize cusolverDnZgetrf_bufferSize](
        handle: Raw, m: c_int, n: c_int, a: Raw, pitch: c_int, len: *mut c_int
    ) -> Status;
    lu[cusolverDnSgetrf cusolverDnDgetrf cusolverDnCgetrf cusolverDnZgetrf](
        handle: Raw, m: c_int, n: c_int, a: Raw, pitch: c_int, work: Raw, pivots: Raw, status: *mut c_int
    ) -> Status;
    cholesky_size[cusolverDnSpotrf_bufferSize cusolverDnDpotrf_bufferSize cusolverDnCpotrf_bufferSize cusolverDnZpotrf_bufferSize](
        handle: Raw, side: c_uint, n: c_int, a: Raw, pitch: c_int, len: *mut c_int
    ) -> Status;
    cholesky[cusolverDnSpotrf cusolverDnDpotrf cusolverDnCpotrf cusolverDnZpotrf](
        handle: Raw, side: c_uint, n: c_int, a: Raw, pitch: c_int, work: Raw, len: c_int, status: *mut c_int
    ) -> Status;
    qr_size[cusolverDnSgeqrf_bufferSize cusolverDnDgeqrf_bufferSize cusolverDnCgeqrf_bufferSize cusolverDnZgeqrf_bufferSize](
        handle: Raw, m: c_int, n: c_int, a: Raw, pitch: c_int, len: *mut c_int
    ) -> Status;
    qr[cusolverDnSgeqrf cusolverDnDgeqrf cusolverDnCgeqrf cusolverDnZgeqrf](
        handle: Raw, m: c_int, n: c_int, a: Raw, pitch: c_int, taus: Raw,
        work: Raw, len: c_int, status: *mut c_int
    ) -> Status;
    reflect_size[cusolverDnSorgqr_bufferSize cusolverDnDorgqr_bufferSize cusolverDnCungqr_bufferSize cusolverDnZungqr_bufferSize](
        handle: Raw, m: c_int, n: c_int, k: c_int, a: Raw, pitch: c_int, taus: Raw, len: *mut c_int
    ) -> Status;
    reflect[cusolverDnSorgqr cusolverDnDorgqr cusolverDnCungqr cusolverDnZungqr](
        handle: Raw, m: c_int, n: c_int, k: c_int, a: Raw, pitch: c_int, taus: Raw,
        work: Raw, len: c_int, status: *mut c_int
    ) -> Status;
    eigh_size[cusolverDnSsyevd_bufferSize cusolverDnDsyevd_bufferSize cusolverDnCheevd_bufferSize cusolverDnZheevd_bufferSize](
        handle: Raw, vectors: c_uint, side: c_uint, n: c_int, a: Raw, pitch: c_int,
        values: Raw, len: *mut c_int
    ) -> Status;
    eigh[cusolverDnSsyevd cusolverDnDsyevd cusolverDnCheevd cusolverDnZheevd](
        handle: Raw, vectors: c_uint, side: c_uint, n: c_int, a: Raw, pitch: c_int,
        values: Raw, work: Raw, len: c_int, status: *mut c_int
    ) -> Status;
    svd_size[cusolverDnSgesvd_bufferSize cusolverDnDgesvd_bufferSize cusolverDnCgesvd_bufferSize cusolverDnZgesvd_bufferSize](
        handle: Raw, m: c_int, n: c_int, len: *mut c_int
    ) -> Status;
    svd[cusolverDnSgesvd cusolverDnDgesvd cusolverDnCgesvd cusolverDnZgesvd](
        handle: Raw, left: c_char, right: c_char, m: c_int, n: c_int, a: Raw, pitch: c_int,
        values: Raw, u: Raw, u_pitch: c_int, v: Raw, v_pitch: c_int, work: Raw, len: c_int,
        real_work: Raw, status: *mut c_int
    ) -> Status;
}

const CUSOLVER: Component = Component {
    stem: "cusolver",
    lag: 1,
    windows_suffix: ".dll",
    dependency: "nvJitLink",
    pip: "cusolver",
    conda: "libcusolver",
};

/// The library for one GPU.
pub(super) struct Cusolver {
    common: Common,
    typed: [Typed; 4],
    /// The handles that no stream has. As with cuBLAS, none is ever destroyed.
    idle: Mutex<Vec<Handle<Raw>>>,
}

/// Whether a library should take a problem: cuBLAS its triangular solves, and this one the rest.
pub(super) fn suits(&Problem { method, batches, m, n, .. }: &Problem) -> bool {
    let is_worthwhile = match method {
        Method::Banded(_) | Method::Eig { .. } => false,
        Method::Eigh { .. } | Method::Svd { .. } => true,
        _ => batches <= MAX_BATCHES || m >= MIN_LOOPED_ORDER,
    };
    is_worthwhile && m > MAX_OWN_ORDER && c_int::try_from(m * n).is_ok()
}

fn check(status: Status) -> Outcome {
    match status {
        CUSOLVER_STATUS_SUCCESS => Ok(()),
        CUSOLVER_STATUS_ALLOC_FAILED => Err(Fault::OutOfMemory),
        _ => Err(Fault::Refused(format!("cuSOLVER failed with status {status}"))),
    }
}

/// A stream's handle, which is taken when it is first needed.
#[derive(Default)]
pub(super) struct Solver(Mutex<Option<Handle<Raw>>>);

impl Cusolver {
    /// The first copy that suits CUDA `newest`, or what to install.
    pub fn load(newest: i32) -> Result<Self, String> {
        // SAFETY: the declarations are those of `cusolverDn.h`, and `major` is valid for writes.
        CUSOLVER.load(newest, |library| unsafe {
            let (common, mut major) = (Common::find(library)?, 0);
            common.cusolverGetProperty(MAJOR_VERSION, &mut major);
            Ok((Self { common, typed: Typed::find(library)?, idle: Mutex::default() }, major))
        })
    }

    /// Makes a stream's handle, whose work must be complete, available to another.
    pub fn recycle(&self, solver: &Solver) {
        self.idle.lock().extend(solver.0.lock().take());
    }

    /// The bytes of a problem's workspace. Given that, it also queues the problem.
    ///
    /// # Safety
    /// The stream is the solver's own, and the addresses are valid as the problem describes until it
    /// is done.
    pub unsafe fn run(
        &self,
        solver: &Solver,
        (context, stream): (Context, CUstream),
        posed: &Posed,
        workspace: Option<DeviceAddress>,
    ) -> Outcome<usize> {
        let mut slot = solver.0.lock();
        // SAFETY: the caller's promise. The context is current within the call, and the handle is locked.
        context.in_library(|| unsafe {
            if slot.is_none() {
                let mut handle = self.idle.lock().pop().unwrap_or(Handle(null_mut()));
                if handle.0.is_null() {
                    check(self.common.cusolverDnCreate(&mut handle.0))?;
                    exit::register_handler();
                }
                *slot = Some(handle);
            }
            let handle = slot.expect("it was just taken").0;
            check(self.common.cusolverDnSetStream(handle, stream))?;
            solve(&self.typed[type_index(posed.0.dtype)], handle, posed, workspace)
        })
    }
}

/// The workspace ends with a status, for the methods that have none among their arrays.
///
/// # Safety
/// As for [`Cusolver::run`], with a live handle whose context is current.
unsafe fn solve(
    api: &Typed,
    handle: Raw,
    (problem, arrays): &Posed,
    workspace: Option<DeviceAddress>,
) -> Outcome<usize> {
    let (m, n, bytes, side, mut len) =
        (problem.m as c_int, problem.n as c_int, problem.bytes(), CUBLAS_FILL_MODE_LOWER, 0);
    let of = |batch: usize| -> [Raw; 5] {
        std::array::from_fn(|at| {
            bytes.get(at).map_or(null_mut(), |bytes| (arrays[at] + batch * bytes).as_unified())
        })
    };
    let [a, second, values, ..] = of(0);
    // SAFETY: the caller's promise.
    check(unsafe {
        match problem.method {
            Method::Lu => (api.lu_size)(handle, m, n, a, m, &mut len),
            Method::Cholesky => (api.cholesky_size)(handle, side, n, a, m, &mut len),
            Method::Qr => (api.qr_size)(handle, m, n, a, m, &mut len),
            Method::Reflect(k) => {
                (api.reflect_size)(handle, m, n, k as c_int, a, m, second, &mut len)
            }
            Method::Eigh { has_vectors } => {
                (api.eigh_size)(handle, has_vectors.into(), side, n, a, m, values, &mut len)
            }
            _ => (api.svd_size)(handle, m, n, &mut len),
        }
    })?;
    let own = usize::try_from(len).map_err(|_| Fault::OutOfMemory)? * problem.dtype.size();
    for (batch, start) in (0..problem.batches).filter_map(|batch| Some((batch, workspace?))) {
        let ([a, second, values, u, v], work, spare) =
            (of(batch), start.as_unified(), (start + own).as_unified());
        // SAFETY: the caller's promise.
        check(unsafe {
            match problem.method {
                Method::Lu => (api.lu)(handle, m, n, a, m, work, second, spare),
                Method::Cholesky => (api.cholesky)(handle, side, n, a, m, work, len, second.cast()),
                Method::Qr => (api.qr)(handle, m, n, a, m, second, work, len, spare),
                Method::Reflect(k) => {
                    (api.reflect)(handle, m, n, k as c_int, a, m, second, work, len, spare)
                }
                Method::Eigh { has_vectors } => (api.eigh)(
                    handle,
                    has_vectors.into(),
                    side,
                    n,
                    a,
                    m,
                    values,
                    work,
                    len,
                    second.cast(),
                ),
                _ => {
                    let wanted = if u.is_null() { b'N' } else { b'A' } as c_char;
                    (api.svd)(
                        handle,
                        wanted,
                        wanted,
                        m,
                        n,
                        a,
                        m,
                        values,
                        u,
                        m,
                        v,
                        n,
                        work,
                        len,
                        null_mut(),
                        second.cast(),
                    )
                }
            }
        })?;
    }
    Ok(own + size_of::<c_int>())
}
