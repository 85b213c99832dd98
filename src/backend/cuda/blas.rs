//! Matrix products and triangular solves by cuBLAS, where it is installed.
//!
//! Our own kernel adds in another order, so which of the two runs depends only on the device and on
//! the product's description. A failure that may pass, such as a lack of memory, is an error.

use super::context::{Context, Handle};
use super::driver::CUstream;
use super::nvrtc::bind;
use super::nvrtc::toolkit::{self, Component};
use crate::backend::library::{Matrices, Posed, Product};
use crate::backend::{Fault, Outcome, exit};
use parking_lot::Mutex;
use std::ffi::{c_int, c_longlong, c_uint, c_void};
use std::sync::{Arc, Once, OnceLock};
use usm_kernels::DType;

/// `cublasStatus_t`.
type Status = c_uint;
/// `cublasHandle_t`.
type RawHandle = *mut c_void;

const CUBLAS_STATUS_SUCCESS: Status = 0;
const CUBLAS_STATUS_NOT_INITIALIZED: Status = 1;
const CUBLAS_STATUS_ALLOC_FAILED: Status = 3;
const CUBLAS_STATUS_ARCH_MISMATCH: Status = 8;
const CUBLAS_STATUS_NOT_SUPPORTED: Status = 15;

const CUBLAS_COMPUTE_32F: c_uint = 68;
const CUBLAS_COMPUTE_32F_PEDANTIC: c_uint = 69;
const CUBLAS_COMPUTE_64F: c_uint = 70;
const CUBLAS_COMPUTE_64F_PEDANTIC: c_uint = 71;
const CUBLAS_FILL_MODE_UPPER: c_uint = 1;
const CUBLAS_SIDE_LEFT: c_uint = 0;
const CUBLAS_GEMM_DEFAULT: c_int = -1;
const CUBLAS_PEDANTIC_MATH: c_uint = 2;
const CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION: c_uint = 16;
const CUBLAS_OP_N: c_uint = 0;
const CUBLAS_OP_T: c_uint = 1;
const CUDA_R_32F: c_uint = 0;
const CUDA_R_64F: c_uint = 1;
const CUDA_R_16F: c_uint = 2;
const CUDA_C_32F: c_uint = 4;
const CUDA_C_64F: c_uint = 5;
const CUDA_R_16BF: c_uint = 14;
const MAJOR_VERSION: c_uint = 0;

bind::functions! {
    pub(super) struct Api;
    cublasCreate_v2(handle: *mut RawHandle) -> Status;
    cublasGemmStridedBatchedEx(
        handle: RawHandle, a_op: c_uint, b_op: c_uint,
        m: c_int, n: c_int, k: c_int, alpha: *const c_void,
        a: *const c_void, a_type: c_uint, a_pitch: c_int, a_stride: c_longlong,
        b: *const c_void, b_type: c_uint, b_pitch: c_int, b_stride: c_longlong,
        beta: *const c_void,
        c: *mut c_void, c_type: c_uint, c_pitch: c_int, c_stride: c_longlong,
        batches: c_int, compute: c_uint, algorithm: c_int
    ) -> Status;
    cublasGetProperty(name: c_uint, value: *mut c_int) -> Status;
    cublasDsyrk_v2(
        handle: RawHandle, triangle: c_uint, op: c_uint, n: c_int, k: c_int, alpha: *const c_void,
        a: *const c_void, a_pitch: c_int, beta: *const c_void, c: *mut c_void, c_pitch: c_int
    ) -> Status;
    cublasSsyrk_v2(
        handle: RawHandle, triangle: c_uint, op: c_uint, n: c_int, k: c_int, alpha: *const c_void,
        a: *const c_void, a_pitch: c_int, beta: *const c_void, c: *mut c_void, c_pitch: c_int
    ) -> Status;
    cublasSetMathMode(handle: RawHandle, mode: c_uint) -> Status;
    cublasSetStream_v2(handle: RawHandle, stream: CUstream) -> Status;
}

bind::typed_functions! {
    pub(super) struct Typed;
    trsm[cublasStrsm_v2 cublasDtrsm_v2 cublasCtrsm_v2 cublasZtrsm_v2](
        handle: RawHandle, side: c_uint, triangle: c_uint, op: c_uint, is_unit: c_uint, m: c_int,
        n: c_int, alpha: *const c_void, a: *const c_void, a_pitch: c_int, b: *mut c_void,
        b_pitch: c_int
    ) -> Status;
}

const CUBLAS: Component = Component {
    stem: "cublas",
    lag: 0,
    windows_suffix: ".dll",
    dependency: "cublasLt",
    pip: "cublas",
    conda: "libcublas",
};

/// The variables that make cuBLAS compute in TF32, or emulate a type with narrower ones.
const PRECISION_OVERRIDES: [&str; 3] =
    ["NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION", "CUBLAS_EMULATE_DOUBLE_PRECISION"];

/// A smaller triangle has too few tiles to fill a GPU, and SYRK does not split `k` as GEMM does.
const MIN_SYMMETRIC: usize = 2048;

/// The library for one GPU.
pub(super) struct Cublas {
    /// The newest major version that suits the GPU and its driver.
    newest: i32,
    /// Its products of `bf16` need Ampere or later.
    has_bf16: bool,
    /// Chosen once, when it is first needed, because it is slow to load.
    library: OnceLock<Result<(Api, [Typed; 4]), String>>,
    /// Whether the environment asks for less precision. Only then are the pedantic modes used,
    /// which rule that out, but may rule out fast kernels as well.
    is_overridden: OnceLock<bool>,
    /// The handles that no stream has. None is ever destroyed, because `cublasDestroy` waits for
    /// the whole GPU, which invalidates another library's graph capture.
    idle: Mutex<Vec<Handle<RawHandle>>>,
}

impl Cublas {
    pub fn new(driver_major: i32, architecture: i32) -> Self {
        let (library, is_overridden, idle) = Default::default();
        Self {
            newest: toolkit::newest_for(driver_major, architecture),
            has_bf16: architecture >= 80,
            library,
            is_overridden,
            idle,
        }
    }

    /// The first copy that suits, or what to install.
    pub fn library(&self) -> Result<&(Api, [Typed; 4]), &String> {
        // SAFETY: the declarations are those of `cublas_api.h`, and `major` is valid for writes.
        let open = |library| unsafe {
            let (api, mut major) = (Api::find(library)?, 0);
            api.cublasGetProperty(MAJOR_VERSION, &mut major);
            Ok(((api, Typed::find(library)?), major))
        };
        self.library.get_or_init(|| CUBLAS.load(self.newest, open)).as_ref()
    }

    pub fn offers(&self, job: &Product<usize>) -> bool {
        // A complex number of ours may be aligned only as its parts are.
        let residues = [job.left.address, job.right.address, job.result];
        let has_syrk = matches!(job.dtype, DType::F32 | DType::F64) && job.n >= MIN_SYMMETRIC;
        (self.has_bf16 || job.dtype != DType::Bf16)
            && (has_syrk || !job.is_symmetric)
            && residues.iter().all(|residue| residue.is_multiple_of(job.dtype.size()))
            && Gemm::new(job).is_some()
            && self.library().is_ok()
    }

    fn is_overridden(&self) -> bool {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| value != "0");
        *self.is_overridden.get_or_init(|| PRECISION_OVERRIDES.into_iter().any(is_set))
    }

    /// A handle that queues on `stream`.
    ///
    /// # Safety
    /// The stream is live, and its context is current.
    unsafe fn handle(&self, api: &Api, stream: CUstream) -> Outcome<Handle<RawHandle>> {
        let mut handle = self.idle.lock().pop().unwrap_or(Handle(std::ptr::null_mut()));
        if handle.0.is_null() {
            // SAFETY: `handle` is valid for writes.
            match unsafe { api.cublasCreate_v2(&mut handle.0) } {
                // In a context that works, this too means that it could not allocate.
                CUBLAS_STATUS_NOT_INITIALIZED => return Err(Fault::OutOfMemory),
                status => check("cublasCreate", status)?,
            }
        }
        // SAFETY: the handle is live and idle, and the caller vouches for the stream.
        let status = unsafe { api.cublasSetStream_v2(handle.0, stream) };
        check("cublasSetStream", status).inspect_err(|_| self.idle.lock().push(handle))?;
        Ok(handle)
    }
}

/// A stream's use of cuBLAS.
pub(super) struct Blas {
    cublas: Arc<Cublas>,
    /// Taken when it is first needed. One thread may use it at a time.
    handle: Mutex<Option<Handle<RawHandle>>>,
}

fn check(call: &str, status: Status) -> Outcome {
    match status {
        CUBLAS_STATUS_SUCCESS => Ok(()),
        CUBLAS_STATUS_ALLOC_FAILED => Err(Fault::OutOfMemory),
        _ => Err(Fault::Driver(format!("{call} failed with status {status}"))),
    }
}

/// Numbers of a type that is not 16 bits wide, or else of `f32`.
fn one_and_zero(dtype: DType) -> [*const c_void; 2] {
    match dtype.needs_f64() {
        true => [&[1f64, 0.0], &[0.0; 2]].map(|x| x.as_ptr().cast()),
        false => [&[1f32, 0.0], &[0.0; 2]].map(|x| x.as_ptr().cast()),
    }
}

/// The place of a type in BLAS's order: S, D, C and Z.
pub(super) fn type_index(dtype: DType) -> usize {
    2 * usize::from(dtype.is_complex()) + usize::from(dtype.needs_f64())
}

/// How column-major cuBLAS must take the transpose of a matrix with so many columns, and its pitch.
fn transposed<A>(matrices: Matrices<A>, columns: usize) -> Option<(c_uint, c_int)> {
    let [_, between_rows, between_columns] = matrices.strides;
    Some(match between_columns == 1 && between_rows >= columns as isize {
        true => (CUBLAS_OP_N, between_rows.try_into().ok()?),
        false => (CUBLAS_OP_T, between_columns.try_into().ok()?),
    })
}

/// A product in cuBLAS's terms.
struct Gemm {
    data: c_uint,
    /// `m`, `n`, `k` and the number of batches.
    sizes: [c_int; 4],
    left: (c_uint, c_int),
    right: (c_uint, c_int),
}

impl Gemm {
    /// `None` if cuBLAS cannot express it.
    fn new<A: Copy>(job: &Product<A>) -> Option<Self> {
        let data = match job.dtype {
            DType::F16 => CUDA_R_16F,
            DType::Bf16 => CUDA_R_16BF,
            DType::F32 => CUDA_R_32F,
            DType::F64 => CUDA_R_64F,
            DType::Complex32 => CUDA_C_32F,
            DType::Complex64 => CUDA_C_64F,
            _ => return None,
        };
        let int = |size: usize| c_int::try_from(size).ok();
        let sizes = [int(job.m)?, int(job.n)?, int(job.k)?, int(job.batches)?];
        let (left, right) = (transposed(job.left, job.k)?, transposed(job.right, job.n)?);
        Some(Self { data, sizes, left, right })
    }
}

impl Blas {
    pub fn new(cublas: Arc<Cublas>) -> Self {
        Self { cublas, handle: Mutex::default() }
    }

    /// Queues a product that is [offered](Cublas::offers).
    ///
    /// # Safety
    /// `stream` is the same live stream of `context` in every call, and the addresses are valid as
    /// `job` describes until the work is done.
    pub unsafe fn multiply(&self, context: Context, stream: CUstream, job: &Product) -> Outcome {
        let Gemm { data, sizes: [m, n, k, batches], left, right } =
            Gemm::new(job).expect("the job was offered");
        // 16-bit floats lose nothing in TF32, and are added up in `f32`.
        let is_pedantic = job.dtype.size() > 2 && self.cublas.is_overridden();
        let compute = match (job.dtype.needs_f64(), is_pedantic) {
            (false, false) => CUBLAS_COMPUTE_32F,
            (false, true) => CUBLAS_COMPUTE_32F_PEDANTIC,
            (true, false) => CUBLAS_COMPUTE_64F,
            (true, true) => CUBLAS_COMPUTE_64F_PEDANTIC,
        };
        let [one, zero] = one_and_zero(job.dtype);
        // SAFETY: the context is current within the call, the handle is live and locked, and the
        // caller promises the rest. The transpose of the result is that of `right` times `left`'s.
        let queue = |(api, _): &(Api, _), handle: Handle<RawHandle>| unsafe {
            let syrk =
                if job.dtype.needs_f64() { Api::cublasDsyrk_v2 } else { Api::cublasSsyrk_v2 };
            #[rustfmt::skip]
            let status = if job.is_symmetric {
                syrk(
                    api, handle.0, CUBLAS_FILL_MODE_UPPER, right.0, n, k, one,
                    job.right.address.as_unified(), right.1, zero, job.result.as_unified(), n,
                )
            } else {
                api.cublasGemmStridedBatchedEx(
                    handle.0, right.0, left.0, n, m, k, one,
                    job.right.address.as_unified(), data, right.1, job.right.strides[0] as _,
                    job.left.address.as_unified(), data, left.1, job.left.strides[0] as _, zero,
                    job.result.as_unified(), data, n, (job.m * job.n) as _,
                    batches, compute, CUBLAS_GEMM_DEFAULT,
                )
            };
            match status {
                CUBLAS_STATUS_NOT_SUPPORTED | CUBLAS_STATUS_ARCH_MISMATCH => {
                    Err(Fault::Unsupported(format!("this product of {} in cuBLAS", job.dtype)))
                }
                _ => check("cublasGemmStridedBatchedEx", status),
            }
        };
        // SAFETY: the caller's promise.
        unsafe { self.with_handle((context, stream), is_pedantic, queue) }
    }

    /// Queues the triangular solves of a problem, one after another.
    ///
    /// # Safety
    /// As for [`Self::multiply`], and the sizes fit in an `int`.
    pub unsafe fn substitute(
        &self,
        place: (Context, CUstream),
        (problem, arrays): &Posed,
        [is_upper, is_unit]: [bool; 2],
    ) -> Outcome {
        let (m, n, bytes, [one, _]) =
            (problem.m as c_int, problem.n as c_int, problem.bytes(), one_and_zero(problem.dtype));
        let queue = |(_, typed): &(_, [Typed; 4]), handle: Handle<RawHandle>| {
            (0..problem.batches).try_for_each(|batch| {
                let [b, a] = [0, 1].map(|at| (arrays[at] + batch * bytes[at]).as_unified());
                let trsm = typed[type_index(problem.dtype)].trsm;
                // SAFETY: as in `multiply`.
                check("trsm", unsafe {
                    trsm(
                        handle.0,
                        CUBLAS_SIDE_LEFT,
                        is_upper.into(),
                        CUBLAS_OP_N,
                        is_unit.into(),
                        m,
                        n,
                        one,
                        a,
                        m,
                        b,
                        m,
                    )
                })
            })
        };
        // SAFETY: the caller's promise.
        unsafe { self.with_handle(place, self.cublas.is_overridden(), queue) }
    }

    /// # Safety
    /// The stream is the same live one of the context in every call.
    unsafe fn with_handle(
        &self,
        (context, stream): (Context, CUstream),
        is_pedantic: bool,
        queue: impl FnOnce(&(Api, [Typed; 4]), Handle<RawHandle>) -> Outcome,
    ) -> Outcome {
        let (library, mut slot) =
            (self.cublas.library().expect("the job was offered"), self.handle.lock());
        let mode = CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION
            | if is_pedantic { CUBLAS_PEDANTIC_MATH } else { 0 };
        // SAFETY: the context is current within the call, and the handle is live and locked.
        let queued = context.in_library(|| unsafe {
            let handle = match *slot {
                Some(handle) => handle,
                None => *slot.insert(self.cublas.handle(&library.0, stream)?),
            };
            check("cublasSetMathMode", library.0.cublasSetMathMode(handle.0, mode))?;
            queue(library, handle)
        });
        // cuBLAS registers its clean-up as late as its first product.
        static REGISTERED: Once = Once::new();
        REGISTERED.call_once(exit::register_handler);
        queued
    }

    /// Makes the handle, whose work must be complete, available to another stream.
    pub fn recycle(&self) {
        self.cublas.idle.lock().extend(self.handle.lock().take());
    }
}
