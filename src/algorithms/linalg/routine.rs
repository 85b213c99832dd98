//! LAPACK's routines as nodes. Each runs in a library, in our own kernels, or on the host.

use super::blocked::{self, MAX_SERIAL, flipped, launch};
use super::stacks::{is_diagonal, sizes, transposed};
use crate::backend::library::{Job, Method, Problem};
use crate::element::Scalar;
use crate::error::Result;
use crate::graph::{Buffer, Graph, Signature};
use crate::layout::shape;
use crate::plan::{self, Lowering, Routine, SlotAddress};
use usm_kernels::templates::DenseKernel;
use usm_kernels::{DType, Style};

#[derive(Clone, Copy, PartialEq, Hash)]
enum Engine {
    Library,
    Kernels,
    Host,
}

/// Its results are the problem's arrays that it writes, each transposed.
#[derive(Hash)]
struct Solve {
    problem: Problem,
    engine: Engine,
}

/// Whether the device of some matrices has a library for a method on them.
pub(super) fn is_offered(op: &'static str, method: Method, a: &Graph) -> Result<bool> {
    let (stack, m, n) = sizes(op, a)?;
    let problem = Problem { method, dtype: a.dtype()?, batches: shape::count(stack), m, n };
    let is_empty = problem.batches == 0 || problem.bytes().contains(&0);
    Ok(!is_empty && Graph::space_of(op, &[a])?.queue.offers(&Job::Dense((problem, [0; 5]))))
}

/// The arrays that a method writes, as stacks. `other` is a second one that it reads, which has the
/// same stack. Eigenvalues and singular values that no library offers go through the host.
pub(super) fn run(
    op: &'static str,
    method: Method,
    a: &Graph,
    other: Option<Graph>,
) -> Result<Vec<Graph>> {
    let ((stack, m, n), queue) = (sizes(op, a)?, Graph::space_of(op, &[a])?.queue);
    shape::check(op, &[m.max(n), 1 << 32], 1)?;
    let problem = Problem { method, dtype: a.dtype()?, batches: shape::count(stack), m, n };
    let engine = match method {
        _ if is_offered(op, method, a)? => Engine::Library,
        Method::Eigh { .. } | Method::Svd { .. } | Method::Eig { .. } => Engine::Host,
        _ => Engine::Kernels,
    };
    // Where each work-item has a matrix, neighbours in memory belong to neighbouring matrices.
    let is_column_major = engine == Engine::Kernels
        && queue.device().profile().style != Style::Cpu
        && (m.max(n) <= MAX_SERIAL || matches!(method, Method::Banded(_)));
    let mut arrays = problem.arrays();
    arrays.truncate(if is_second_read(method) { 1 } else { usize::MAX });
    let signature = |&(dtype, m, n): &(DType, usize, usize)| Signature {
        dtype,
        shape: [problem.batches, n, m][..].into(),
        is_column_major,
    };
    let flat = |x: Graph| {
        x.and_then(|_| sizes(op, &x).map(|(_, m, n)| x.reshape(op, &[problem.batches, m, n])))
    };
    let call = plan::call(
        op,
        Solve { problem, engine },
        Vec::from_iter(arrays.iter().map(signature)),
        [a.clone()].into_iter().chain(other).map(flat),
    );
    let result = |(at, &(_, m, n)): (usize, &(DType, usize, usize))| {
        transposed(op, &call.result(at)).reshape(op, &[stack, &[m, n]].concat())
    };
    Ok(arrays.iter().enumerate().map(result).collect())
}

fn is_second_read(method: Method) -> bool {
    matches!(method, Method::Reflect(_) | Method::Substitute { .. })
}

impl Routine for Solve {
    fn lower(
        &self,
        inputs: &[Buffer],
        results: &[Option<Buffer>],
        to: &mut Lowering<'_>,
    ) -> Result<()> {
        let (problem @ Problem { method, batches, m, n, dtype }, mut arrays) =
            (self.problem, Vec::new());
        for (result, (dtype, m, n)) in results.iter().zip(problem.arrays()) {
            arrays.push(flipped(
                &result.clone().map_or_else(|| to.temporary(&[batches, n, m], dtype), Ok)?,
            ));
        }
        let a = &arrays[0].clone();
        if self.engine == Engine::Kernels {
            match method {
                Method::Reflect(_) => return blocked::form_q(&inputs[0], &inputs[1], a, to),
                Method::Cholesky => to.assign(&arrays[1], Graph::scalar(Scalar::new(0i32))),
                _ => {}
            }
        }
        if a.layout.is_empty() {
            return Ok(());
        }
        inputs
            .iter()
            .zip(&arrays)
            .for_each(|(input, array)| to.assign(array, Graph::buffer(input)));
        if self.engine != Engine::Kernels {
            if is_second_read(method) {
                arrays.push(to.aligned(&flipped(&inputs[1]), dtype.size())?);
            }
            let posed =
                (problem, std::array::from_fn(|at| SlotAddress::of(arrays.get(at).unwrap_or(a))));
            // SAFETY: the arrays are the problem's, and it was offered unless it goes to the host.
            unsafe {
                to.run_library(if self.engine == Engine::Host {
                    Job::OnHost(posed)
                } else {
                    Job::Dense(posed)
                })
            };
            return Ok(());
        }
        match method {
            Method::Lu => blocked::lu(a, &arrays[1], 1, to),
            Method::Cholesky => blocked::cholesky(a, to),
            Method::Qr => blocked::qr(a, &arrays[1], to),
            Method::Substitute { is_upper, is_unit } => {
                blocked::substitute(&inputs[1], a, [is_upper, is_unit], to)
            }
            Method::Banded(below) => {
                // SAFETY: the band has its spare rows, and a column for each row of the right side.
                unsafe { launch(DenseKernel::Banded, [a, &arrays[1]], [m, n, below], to) };
                Ok(())
            }
            _ => unreachable!("{method:?} has no kernel"),
        }
    }
}

/// For a stack of columns of pivots, the row that each of `m` came from, likewise.
pub(super) fn source_rows(op: &'static str, pivots: &Graph, m: usize) -> Result<Graph> {
    let (stack, count, _) = sizes(op, pivots)?;
    let (batches, whole) = (shape::count(stack), [stack, &[m, 1]].concat());
    let signature = Signature::row_major(DType::I32, &[batches, m, 1]);
    Ok(plan::call(op, SourceRows, [signature], [pivots.reshape(op, &[batches, count, 1])])
        .result(0)
        .reshape(op, &whole))
}

#[derive(Hash)]
struct SourceRows;

impl Routine for SourceRows {
    fn lower(
        &self,
        inputs: &[Buffer],
        results: &[Option<Buffer>],
        to: &mut Lowering<'_>,
    ) -> Result<()> {
        blocked::permutation(
            &inputs[0],
            1,
            results[0].as_ref().expect("the only result is wanted"),
            to,
        );
        Ok(())
    }
}

/// `a v` and `v`, for a unitary `v` that makes the columns of the former orthogonal. The matrices are
/// square and finite, and their greatest elements are near 1.
pub(super) fn orthogonalize(op: &'static str, a: &Graph) -> Result<[Graph; 2]> {
    let (stack, n, _) = sizes(op, a)?;
    let shape = [shape::count(stack), n, n];
    let signature =
        Signature { is_column_major: n <= MAX_SERIAL, ..Signature::row_major(a.dtype()?, &shape) };
    let (call, whole) = (
        plan::call(op, Jacobi, [signature.clone(), signature], [a.reshape(op, &shape)]),
        a.shape()?,
    );
    Ok([0, 1].map(|at| call.result(at).reshape(op, whole)))
}

#[derive(Hash)]
struct Jacobi;

impl Routine for Jacobi {
    fn lower(
        &self,
        inputs: &[Buffer],
        results: &[Option<Buffer>],
        to: &mut Lowering<'_>,
    ) -> Result<()> {
        let (input, n) = (&inputs[0], inputs[0].layout.shape[1]);
        let mut array = |at: usize| {
            results[at].clone().map_or_else(|| to.temporary(&input.layout.shape, input.dtype), Ok)
        };
        let (a, v) = (array(0)?, array(1)?);
        to.assign(&a, Graph::buffer(input));
        to.assign(
            &v,
            is_diagonal("a factorisation", &Graph::buffer(input), [n, n]).cast(input.dtype),
        );
        // SAFETY: both are stacks of this order.
        unsafe { launch(DenseKernel::Jacobi, [&a, &v], [n, n, 0], to) };
        Ok(())
    }
}
