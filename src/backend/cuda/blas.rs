//! Matrix products by cuBLAS, where it is installed.

use super::context::{Context, Handle};
use super::driver::{SUCCESS, cu::CUstream};
use crate::backend::library::{Matrices, Product};
use crate::backend::{Fault, Outcome, exit};
use blas::{Code, cublasHandle_t, cublasOperation_t, cublasStatus_t};
use parking_lot::Mutex;
use std::ffi::{c_int, c_void};
use std::sync::{LazyLock, Once};
use usm_kernels::DType;

super::nvrtc::bind::bind! {
    mod blas = cublas with cublasStatus_t;
    cublasCreate_v2(handle: *mut cublasHandle_t) -> Code;
    cublasDestroy_v2(handle: cublasHandle_t) -> Code;
    cublasGemmStridedBatchedEx(
        handle: cublasHandle_t, a_op: cublasOperation_t, b_op: cublasOperation_t,
        m: c_int, n: c_int, k: c_int, alpha: *const c_void,
        a: *const c_void, a_type: cudaDataType, a_pitch: c_int, a_stride: c_longlong,
        b: *const c_void, b_type: cudaDataType, b_pitch: c_int, b_stride: c_longlong,
        beta: *const c_void,
        c: *mut c_void, c_type: cudaDataType, c_pitch: c_int, c_stride: c_longlong,
        batches: c_int, compute: cublasComputeType_t, algorithm: cublasGemmAlgo_t
    ) -> Code;
    cublasSetMathMode(handle: cublasHandle_t, mode: cublasMath_t) -> Code;
    cublasSetStream_v2(handle: cublasHandle_t, stream: cudaStream_t) -> Code;
}

// SAFETY: loading NVIDIA's library runs only its own initialisers.
static IS_INSTALLED: LazyLock<bool> = LazyLock::new(|| unsafe { blas::is_culib_present() });

/// A stream's cuBLAS handle, made when it is first needed. One thread may use it at a time.
#[derive(Default)]
pub(super) struct Blas(Mutex<Option<Handle<cublasHandle_t>>>);

fn check(call: &str, status: Code) -> Outcome {
    match status == cublasStatus_t::CUBLAS_STATUS_SUCCESS as Code {
        true => Ok(()),
        false => Err(Fault::Driver(format!("{call} failed with status {status}"))),
    }
}

/// How column-major cuBLAS must take the transpose of a matrix with so many columns, and its pitch.
fn transposed(matrices: Matrices, columns: usize) -> Option<(cublasOperation_t, c_int)> {
    let [_, between_rows, between_columns] = matrices.strides;
    Some(match between_columns == 1 && between_rows >= columns as isize {
        true => (cublasOperation_t::CUBLAS_OP_N, between_rows.try_into().ok()?),
        false => (cublasOperation_t::CUBLAS_OP_T, between_columns.try_into().ok()?),
    })
}

impl Blas {
    /// Queues a product, unless cuBLAS is absent or cannot do it.
    ///
    /// # Safety
    /// `stream` is the same live stream of `context` in every call, and the addresses are valid as
    /// `job` describes until the work is done.
    pub unsafe fn multiply(
        &self,
        context: Context,
        stream: CUstream,
        job: &Product,
    ) -> Option<Outcome> {
        use blas::{cublasComputeType_t::*, cublasStatus_t::*, cudaDataType_t::*};
        let data = match job.dtype {
            DType::F16 => CUDA_R_16F,
            DType::Bf16 => CUDA_R_16BF,
            DType::F32 => CUDA_R_32F,
            DType::F64 => CUDA_R_64F,
            DType::Complex32 => CUDA_C_32F,
            DType::Complex64 => CUDA_C_64F,
            _ => return None,
        };
        // A complex number of ours may be aligned only as its parts are.
        let addresses = [job.left.address, job.right.address, job.result];
        if !addresses.iter().all(|address| address.is_multiple_of(job.dtype.size())) {
            return None;
        }
        let (compute, [one, zero]): (_, [*const c_void; 2]) = match job.dtype.needs_f64() {
            true => (CUBLAS_COMPUTE_64F, [&[1f64, 0.0], &[0.0; 2]].map(|x| x.as_ptr().cast())),
            false => (CUBLAS_COMPUTE_32F, [&[1f32, 0.0], &[0.0; 2]].map(|x| x.as_ptr().cast())),
        };
        let int = |size: usize| c_int::try_from(size).ok();
        let (m, n, k, batches) = (int(job.m)?, int(job.n)?, int(job.k)?, int(job.batches)?);
        let (left, right) = (transposed(job.left, job.k)?, transposed(job.right, job.n)?);
        let mut slot = IS_INSTALLED.then(|| self.0.lock())?;
        let mut status = CUBLAS_STATUS_SUCCESS as Code;
        // SAFETY: the context is current within the call, the handle is live and locked, and the
        // caller promises the rest. The transpose of the result is that of `right` times `left`'s.
        let entered = context.call("cublasGemmStridedBatchedEx", || unsafe {
            if slot.is_none() {
                *slot = open(stream);
            }
            #[rustfmt::skip]
            let queue = |handle: &Handle<cublasHandle_t>| blas::cublasGemmStridedBatchedEx(
                handle.0, right.0, left.0, n, m, k, one,
                job.right.address as _, data, right.1, job.right.strides[0] as _,
                job.left.address as _, data, left.1, job.left.strides[0] as _, zero,
                job.result as _, data, n, (job.m * job.n) as _,
                batches, compute, blas::cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
            );
            status = slot.as_ref().map_or(CUBLAS_STATUS_NOT_SUPPORTED as Code, queue);
            SUCCESS
        });
        if slot.is_some() {
            // cuBLAS registers its clean-up as late as its first product.
            static ARMED: Once = Once::new();
            ARMED.call_once(exit::arm);
        }
        let refusals =
            [CUBLAS_STATUS_NOT_SUPPORTED, CUBLAS_STATUS_ARCH_MISMATCH, CUBLAS_STATUS_ALLOC_FAILED];
        let is_refused = refusals.iter().any(|&refusal| status == refusal as Code);
        (!is_refused).then(|| entered.and(check("cublasGemmStridedBatchedEx", status)))
    }

    /// Gives up the handle, whose work must be done.
    pub fn close(&self, context: Context) {
        if let Some(handle) = self.0.lock().take() {
            _ = context.call("cublasDestroy", || {
                // SAFETY: the handle is live, and nothing else has it.
                unsafe { blas::cublasDestroy_v2(handle.0) };
                SUCCESS
            });
        }
    }
}

/// A handle that queues on `stream`, never uses TF32, and adds up 16-bit floats in `f32`.
///
/// # Safety
/// The stream is live, and its context is current.
unsafe fn open(stream: CUstream) -> Option<Handle<cublasHandle_t>> {
    let mode = blas::cublasMath_t::CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    let mut handle = std::ptr::null_mut();
    // SAFETY: the caller's promise, and the handle is used only once it has been made.
    unsafe {
        check("cublasCreate", blas::cublasCreate_v2(&mut handle)).ok()?;
        let ready = check("cublasSetStream", blas::cublasSetStream_v2(handle, stream.cast()))
            .and_then(|()| check("cublasSetMathMode", blas::cublasSetMathMode(handle, mode)));
        ready.inspect_err(|_| _ = blas::cublasDestroy_v2(handle)).ok().map(|()| Handle(handle))
    }
}
