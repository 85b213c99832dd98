//! Matrix products: of floats by `gemm`, and of integers by `loops`.

use super::gemm::{Gemm, Matrix, Real};
use crate::backend::library::{Matrices, Product};
use crate::backend::threads;
use usm_kernels::DType;
use usm_simd::{Isa, Panels, multiply_integers};

/// A product with fewer multiplications than this is not worth sharing among threads.
const MIN_PARALLEL: usize = 1 << 21;

/// A symmetric result is computed in bands of about this many rows, each as far as the diagonal.
const BAND: usize = 192;
const MAX_BANDS: usize = 12;

/// Fewer columns of integers would leave most of each vector unused.
const MIN_INTEGER_COLUMNS: usize = 5;

/// Whether it has a routine for a job.
pub fn offers(job: &Product<usize>) -> bool {
    let suits = match job.dtype.is_inexact() {
        true => !job.is_symmetric || job.n >= 2 * BAND,
        false => !job.is_symmetric && job.n >= MIN_INTEGER_COLUMNS,
    };
    suits && routine(job.dtype).is_some()
}

/// The function that multiplies one batch of this type on so many threads, if there is one.
fn routine(dtype: DType) -> Option<unsafe fn(&Product, usize, usize)> {
    Some(match dtype {
        DType::F32 | DType::Complex32 => floats::<f32>,
        DType::F64 | DType::Complex64 => floats::<f64>,
        _ if dtype != DType::Bool && !dtype.is_half() => integers,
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

/// `T` is the type of an element, or of its parts.
unsafe fn floats<T: Real>(job: &Product, batch: usize, threads: usize) {
    let (Product { m, n, k, left, right, .. }, parts) = (*job, job.dtype.parts());
    let from_row = |x: Matrices, row: usize| {
        let [batches, rows, columns] = x.strides.map(|stride| stride * parts as isize);
        let offset = batches * batch as isize + rows * row as isize;
        Matrix { first: x.address.as_unified::<T>().wrapping_offset(offset), rows, columns }
    };
    let bands = if job.is_symmetric { (m / BAND).clamp(1, MAX_BANDS) } else { 1 };
    let height = m.div_ceil(bands).next_multiple_of(32);
    for top in (0..m).step_by(height) {
        let bottom = m.min(top + height);
        let product = Gemm {
            sizes: [bottom - top, if job.is_symmetric { bottom } else { n }, k],
            left: from_row(left, top),
            right: from_row(right, 0),
            result: job.result.as_unified::<T>().wrapping_add((batch * m + top) * n * parts),
            pitch: n * parts,
            threads,
        };
        // SAFETY: `run`'s caller promises that all three matrices are valid.
        unsafe { if parts == 1 { product.real(false) } else { product.complex() } }
    }
}

/// Threads share out bands of rows.
unsafe fn integers(job: &Product, batch: usize, threads: usize) {
    let (Product { m, n, k, left, right, .. }, size) = (*job, job.dtype.size());
    let multiply = multiply_integers(Isa::best(), job.dtype.storage());
    let height = m.div_ceil(threads).min(BAND);
    let band = |band: usize| {
        let (top, batch) = (band * height, batch as isize);
        let at = |x: Matrices, row: usize| {
            let offset = batch * x.strides[0] + row as isize * x.strides[1];
            (
                x.address.as_unified::<u8>().wrapping_offset(offset * size as isize).cast_const(),
                [x.strides[1], x.strides[2]],
            )
        };
        let result =
            job.result.as_unified::<u8>().wrapping_add((batch as usize * m + top) * n * size);
        let sizes = [height.min(m - top), n, k];
        // SAFETY: `run`'s caller promises that all three matrices are valid, and bands are
        // disjoint.
        unsafe { multiply(&Panels { sizes, left: at(left, top), right: at(right, 0), result }) }
    };
    threads::for_each(m.div_ceil(height), if threads > 1 { 1 } else { usize::MAX }, &band);
}
