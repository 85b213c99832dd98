//! QR factors, eigenvalues and singular values.
//!
//! Small matrices take Jacobi's method on the device, unless a library serves. No iteration ever sees
//! a number that is not finite: such a matrix is replaced by zeros, and its results by NaN.

use super::routine::{is_offered, orthogonalize, run};
use super::stacks::*;
use crate::algorithms::joining::concatenate;
use crate::algorithms::products::matmul;
use crate::algorithms::rearrangement::{Pad, pad};
use crate::algorithms::reductions::{Reduction, reduce};
use crate::algorithms::sorting::{Direction, argsort};
use crate::backend::Fault;
use crate::backend::library::Method;
use crate::element::Scalar;
use crate::error::Result;
use crate::graph::Graph;
use ndarray::Axis;
use usm_kernels::ops::{Op, Reducer};

/// The greatest order for Jacobi's method, where the host could take over and where it could not.
const MAX_JACOBI: usize = if cfg!(feature = "linalg") { 32 } else { 128 };
/// A matrix whose greatest element is within this factor of 1 is not scaled, which would round it.
const MAX_UNSCALED: f64 = 1024.0;

/// `q` has a column for each row if it `is_complete`, and otherwise no more than `a` has.
pub(crate) fn qr(op: &'static str, a: &Graph, is_complete: bool) -> Result<(Graph, Graph)> {
    let ((stack, m, n), results) = (sizes(op, a)?, run(op, Method::Qr, a, None)?);
    let (rank, count, width) = (stack.len(), m.min(n), if is_complete { m } else { m.min(n) });
    let mut widths = vec![(0, 0); rank + 2];
    widths[rank + 1].1 = width - count;
    let reflectors = pad(
        &results[0].part(rank + 1, 0..count),
        &widths,
        Pad::Constant(Scalar::nearest(a.dtype()?, 0.0)),
    )?;
    let q = run(op, Method::Reflect(count), &reflectors, Some(results[1].clone()))?.remove(0);
    Ok((q, upper(op, &results[0].part(rank, 0..width))))
}

/// A reduction that keeps its axes, which count `back` from the end.
fn over_last(
    op: &'static str,
    x: &Graph,
    back: &[usize],
    f: impl FnOnce(Reduction<'_>, &Graph) -> Result<Graph>,
) -> Graph {
    x.and_then(|node| {
        Ok(reduce(
            op,
            x,
            Some(&Vec::from_iter(back.iter().map(|it| Axis(node.shape.len() - it)))),
            true,
            |over| f(over, x),
        ))
    })
}

/// Matrices that are safe to iterate on.
struct Scaled {
    op: &'static str,
    matrices: Graph,
    /// What each was divided by, with two axes of length 1. It is NaN if an element is not finite.
    factor: Graph,
}

impl Scaled {
    fn new(op: &'static str, a: &Graph) -> Self {
        let size = over_last(op, &a.re().abs().max(a.im().abs()), &[1, 2], |over, x| {
            over.combine(Reducer::Max, std::slice::from_ref(x), Some(0.0))
        });
        let is_moderate = size.eq(0.0) | size.gt(MAX_UNSCALED.recip()) & size.lt(MAX_UNSCALED);
        let factor = size.unless(&is_moderate, 1.0).unless(&size.eq(f64::INFINITY), f64::NAN);
        Self { op, matrices: a.over(&factor).unless(&factor.is_nan(), 0.0), factor }
    }

    /// The values of the matrices themselves, from rows of the scaled ones'.
    fn values(&self, rows: &Graph) -> Graph {
        rows.and_then(|node| {
            Ok((rows * self.factor.cast(node.dtype)).at(self.op, node.shape.len() - 2, 0))
        })
    }

    fn vectors(&self, vectors: &Graph) -> Graph {
        vectors.unless(&self.factor.is_nan(), f64::NAN)
    }

    /// A library's arrays, here or on the host, with the values as rows. It is `None` for Jacobi's
    /// method, which serves up to an order of `most`.
    fn by_library(&self, method: Method, most: usize) -> Result<Option<Vec<Graph>>> {
        let (op, a) = (self.op, &self.matrices);
        let (stack, n) = order(op, a)?;
        if !is_offered(op, method, a)? {
            if n <= most || stack.contains(&0) {
                return Ok(None);
            } else if !cfg!(feature = "linalg") {
                let what = format!(
                    "{op} of order {n} without the `linalg` feature of usm-ndarray: turn that on in Cargo.toml"
                );
                return Err(Graph::space_of(op, &[a])?
                    .queue
                    .device()
                    .error(Fault::Unsupported(what)));
            }
        }
        let mut arrays = run(op, method, a, None)?;
        arrays[2] = transposed(op, &arrays[2]);
        let check = forbid(op, &arrays[1].ne(0), stack, Failure::NoConvergence);
        Ok(Some(arrays.iter().map(|array| array.after(op, check.clone())).collect()))
    }
}

/// The columns of some stacks, in the order of a row of keys for each matrix.
fn sorted<const N: usize>(
    op: &'static str,
    keys: &Graph,
    direction: Direction,
    stacks: [&Graph; N],
) -> Result<[Graph; N]> {
    let last = keys.shape()?.len() - 1;
    let positions = argsort(op, keys, last, direction);
    // SAFETY: a sort gives positions along its axis, which all the stacks share.
    Ok(stacks.map(|x| unsafe { x.gather_along(op, last, &positions, None) }))
}

/// The eigenvalues in ascending order, and a matrix that has their vectors if those are asked for.
pub(crate) fn eigh(
    op: &'static str,
    a: &Graph,
    side: UPLO,
    has_vectors: bool,
) -> Result<(Graph, Graph)> {
    let (n, scaled) = (order(op, a)?.1, Scaled::new(op, &hermitian_lower(op, a, side)?));
    if let Some(arrays) = scaled.by_library(Method::Eigh { has_vectors }, MAX_JACOBI)? {
        return Ok((scaled.values(&arrays[2]), scaled.vectors(&arrays[0])));
    }
    // Shifted to have no negative eigenvalue, its singular vectors are its eigenvectors.
    let (half, is_diagonal) = (&scaled.matrices, is_diagonal(op, a, [n, n]));
    let whole = (half + adjoint(op, half)).unless(&is_diagonal, half).stored(op);
    let shift = over_last(op, &whole, &[1, 2], |over, x| over.norm(x)).cast(a.dtype()?);
    let [_, v] = orthogonalize(op, &whole.unless(&is_diagonal, &whole + shift))?;
    let v = v.over(&over_last(op, &v, &[2], |over, x| over.norm(x))).stored(op);
    let quotients =
        over_last(op, &(v.conj() * matmul(op, &whole, &v)?).re(), &[2], |over, x| over.sum(x));
    let [values, vectors] = sorted(op, &quotients, Direction::Ascending, [&quotients, &v])?;
    Ok((scaled.values(&values), scaled.vectors(&vectors)))
}

/// The eigenvalues, and a matrix that has their vectors if those are asked for.
pub(crate) fn eig(op: &'static str, a: &Graph, has_vectors: bool) -> Result<(Graph, Graph)> {
    let (scaled, complex) = (Scaled::new(op, a), a.cast(a.dtype()?.complex()));
    let Some(arrays) = scaled.by_library(Method::Eig { has_vectors }, 0)? else {
        return Ok((diagonal(op, &complex, 0), complex));
    };
    let v = arrays.get(3).unwrap_or(&complex);
    Ok((
        scaled.values(&arrays[2]),
        scaled.vectors(&v.over(&over_last(op, v, &[2], |over, x| over.norm(x)))),
    ))
}

/// Which singular vectors are wanted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Vectors {
    None,
    Thin,
    Full,
}

/// `u`, the singular values in descending order, and `v^H`. Vectors that are not wanted hold anything.
pub(crate) fn svd(op: &'static str, a: &Graph, vectors: Vectors) -> Result<(Graph, Graph, Graph)> {
    let (stack, m, n) = sizes(op, a)?;
    if m < n {
        let (u, values, v) = svd(op, &transposed(op, a), vectors)?;
        return Ok((transposed(op, &v), values, transposed(op, &u)));
    } else if m > n {
        // Chan's preprocessing: only the triangle is iterated on.
        let ((q, r), rank) = (qr(op, a, vectors == Vectors::Full)?, stack.len());
        let (u, values, v) = svd(op, &r.part(rank, 0..n), vectors)?;
        let u = matmul(op, &q.part(rank + 1, 0..n), &u)?;
        let u = if vectors == Vectors::Full {
            concatenate(op, rank + 1, vec![u, q.part(rank + 1, n..m)])?
        } else {
            u
        };
        return Ok((u, values, v));
    }
    let scaled = Scaled::new(op, a);
    if let Some(arrays) =
        scaled.by_library(Method::Svd { has_vectors: vectors != Vectors::None }, MAX_JACOBI)?
    {
        let side = |at: usize| scaled.vectors(arrays.get(at).unwrap_or(a));
        return Ok((side(3), scaled.values(&arrays[2]), side(4)));
    }
    let [product, v] = orthogonalize(op, &scaled.matrices)?;
    // The rotations' rounding errors have stretched the columns of both alike.
    let [norms, lengths] = [&product, &v].map(|x| over_last(op, x, &[2], |over, x| over.norm(x)));
    let (norms, v) = (norms / &lengths, v.over(&lengths));
    let [values, product, v] = sorted(op, &norms, Direction::Descending, [&norms, &product, &v])?;
    // A column of zeros has no direction, so a QR factorisation completes them.
    let (q, r) = qr(op, &product, false)?;
    let is_negative = diagonal(op, &r, 0).re().lt(0.0).insert_axis(stack.len());
    Ok((
        scaled.vectors(&q.unless(&is_negative, q.unary(Op::Neg))),
        scaled.values(&values),
        scaled.vectors(&adjoint(op, &v)),
    ))
}
