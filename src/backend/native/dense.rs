//! Factorisations and solves, by faer.

use crate::backend::library::{Method, Posed};
use crate::backend::threads;
use num_complex::Complex;
use usm_kernels::DType;
use usm_libraries::dense::{Lapack, Task};

/// A matrix that takes fewer multiplications than this is not worth sharing among threads.
const MIN_PARALLEL: usize = 1 << 23;
/// The fewest multiplications that are worth a task.
const MIN_TASK: usize = 1 << 14;

/// # Safety
/// The addresses are valid as the problem describes, and nothing else uses what it writes.
pub unsafe fn run(posed: &Posed) {
    let (problem, bytes) = (posed.0, posed.0.bytes());
    let one = match problem.dtype {
        DType::F32 => solve::<f32>,
        DType::F64 => solve::<f64>,
        DType::Complex32 => solve::<Complex<f32>>,
        _ => solve::<Complex<f64>>,
    };
    let depth = match problem.method {
        Method::Substitute { .. } | Method::Banded(_) => problem.m,
        _ => problem.m.min(problem.n),
    };
    let work = (problem.m * problem.n).saturating_mul(depth);
    // SAFETY: the caller's promise. Each matrix has its own part of every array.
    let one = |batch, threads| unsafe { one(posed, &bytes, batch, threads) };
    if work < MIN_PARALLEL
        || problem.batches >= 2 * threads::count()
        || matches!(problem.method, Method::Banded(_))
    {
        threads::for_each(problem.batches, MIN_TASK.div_ceil(work), &|batch| one(batch, 1));
    } else {
        threads::in_pool(|threads| (0..problem.batches).for_each(|batch| one(batch, threads)));
    }
}

unsafe fn solve<T: Lapack>(
    (problem, addresses): &Posed,
    bytes: &[usize],
    batch: usize,
    threads: usize,
) {
    fn part<U>(posed: (&[crate::backend::DeviceAddress], &[usize], usize), at: usize) -> *mut [U] {
        let (addresses, bytes, batch) = posed;
        std::ptr::slice_from_raw_parts_mut(
            (addresses[at] + batch * bytes[at]).as_unified(),
            bytes[at] / size_of::<U>(),
        )
    }
    let all = (&addresses[..], bytes, batch);
    // SAFETY: as for `run`. Each array has the type that its method gives it.
    unsafe {
        let task = match problem.method {
            Method::Lu => Task::Lu { pivots: &mut *part(all, 1) },
            Method::Cholesky => Task::Cholesky,
            Method::Qr => Task::Qr { taus: &mut *part(all, 1) },
            Method::Reflect(_) => Task::Reflect { taus: &*part(all, 1) },
            Method::Substitute { is_upper, is_unit } => {
                Task::Substitute { triangle: &*part(all, 1), is_upper, is_unit }
            }
            Method::Banded(below) => Task::Banded { below, right: &mut *part(all, 1) },
            Method::Eigh { has_vectors } => Task::Eigh { values: &mut *part(all, 2), has_vectors },
            Method::Svd { has_vectors } => Task::Svd {
                values: &mut *part(all, 2),
                vectors: has_vectors.then(|| [&mut *part(all, 3), &mut *part(all, 4)]),
            },
            Method::Eig { has_vectors } => Task::Eig {
                values: &mut *part(all, 2),
                vectors: has_vectors.then(|| &mut *part(all, 3)),
            },
        };
        let has_failed = !T::run(&mut *part(all, 0), problem.m, task, threads);
        if let Method::Cholesky | Method::Eigh { .. } | Method::Svd { .. } | Method::Eig { .. } =
            problem.method
        {
            (*part::<i32>(all, 1))[0] = has_failed.into();
        }
    }
}
