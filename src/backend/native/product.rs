//! Matrix products of floats, by the gemm crate.

use crate::backend::library::{Matrices, Product};
use crate::backend::threads;
use num_complex::Complex;
use usm_kernels::DType;

/// A product with fewer multiplications than this is not worth sharing among threads.
const MIN_PARALLEL: usize = 1 << 21;

/// The function that multiplies one batch of this type on so many threads, if there is one.
pub fn routine(dtype: DType) -> Option<unsafe fn(&Product, usize, usize)> {
    Some(match dtype {
        DType::F32 => multiply::<f32>,
        DType::F64 => multiply::<f64>,
        DType::Complex32 => multiply::<Complex<f32>>,
        DType::Complex64 => multiply::<Complex<f64>>,
        _ => return None,
    })
}

/// # Safety
/// The addresses are valid as `job` describes, and nothing else uses the result.
pub unsafe fn run(job: &Product) {
    let run = routine(job.dtype).expect("the job was offered");
    let work = job.m.saturating_mul(job.n).saturating_mul(job.k);
    // SAFETY: the caller's promise. Each batch has its own part of the result.
    let one = |batch, threads| unsafe { run(job, batch, threads) };
    if work < MIN_PARALLEL {
        threads::for_each(job.batches, MIN_PARALLEL / work, &|batch| one(batch, 1));
    } else {
        threads::in_pool(|threads| (0..job.batches).for_each(|batch| one(batch, threads)));
    }
}

unsafe fn multiply<T: num_traits::Num + 'static>(job: &Product, batch: usize, threads: usize) {
    let Product { m, n, k, left, right, .. } = *job;
    let start =
        |x: Matrices| x.address.as_unified::<T>().wrapping_offset(x.strides[0] * batch as isize);
    let result = job.result.as_unified::<T>().wrapping_add(batch * m * n);
    let threads =
        if threads > 1 { gemm::Parallelism::Rayon(threads) } else { gemm::Parallelism::None };
    let ([_, left_rows, left_columns], [_, right_rows, right_columns]) =
        (left.strides, right.strides);
    // SAFETY: `run`'s caller promises that all three matrices are valid. The result is not read.
    #[rustfmt::skip]
    unsafe {
        gemm::gemm(
            m, n, k,
            result, 1, n as isize, false,
            start(left), left_columns, left_rows,
            start(right), right_columns, right_rows,
            T::zero(), T::one(), false, false, false, threads,
        );
    };
}
