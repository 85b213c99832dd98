//! Functions of matrices: traces, norms, powers, ranks, pseudo-inverses and least squares.

use super::solves::{Factors, along_last};
use super::spectra::{Vectors, svd};
use super::stacks::*;
use crate::algorithms::joining::concatenate;
use crate::algorithms::products::matmul;
use crate::algorithms::reductions::reduce;
use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::layout::shape;
use ndarray::Axis;
use usm_kernels::ops::Op;

/// A norm of a matrix, for [`Expr::opnorm`](crate::Expr::opnorm).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NormType {
    /// The greatest sum of magnitudes in a column.
    One,
    /// The greatest singular value.
    Two,
    /// The greatest sum of magnitudes in a row.
    Infinity,
    /// The Euclidean norm of all elements.
    Frobenius,
    /// The sum of the singular values.
    Nuclear,
    /// The least sum of magnitudes in a column.
    MinusOne,
    /// The least singular value.
    MinusTwo,
    /// The least sum of magnitudes in a row.
    MinusInfinity,
}

/// What [`Expr::least_squares`](crate::Expr::least_squares) finds. Each field is an expression.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LeastSquares<X, E, R, S> {
    /// The shortest of the best solutions, for each right side.
    pub solution: X,
    /// The squared norm of each one's residual.
    pub residual_sum_of_squares: E,
    /// How many singular values were kept.
    pub rank: R,
    /// All of them, in descending order.
    pub singular_values: S,
}

pub(crate) fn trace(a: &Graph) -> Graph {
    along_last("trace", &diagonal("trace", a, 0), |over, x| over.sum(x))
}

pub(crate) fn opnorm(a: &Graph, kind: NormType) -> Result<Graph> {
    use NormType::*;
    let (op, rank) = ("opnorm", sizes("opnorm", a)?.0.len());
    let sizes = match kind {
        Frobenius => {
            return Ok(reduce(op, a, Some(&[Axis(rank), Axis(rank + 1)]), false, |over| {
                over.norm(a)
            }));
        }
        One | MinusOne => along_last(op, &transposed(op, a).abs(), |over, x| over.sum(x)),
        Infinity | MinusInfinity => along_last(op, &a.abs(), |over, x| over.sum(x)),
        Two | MinusTwo | Nuclear => svd(op, a, Vectors::None)?.1,
    };
    Ok(along_last(op, &sizes, |over, x| match kind {
        Nuclear => over.sum(x),
        One | Two | Infinity => over.vector_norm(x, Scalar::new(f64::INFINITY)),
        _ => over.min(x),
    }))
}

/// By repeated squaring.
pub(crate) fn matrix_power(a: &Graph, n: i64) -> Result<Graph> {
    let (op, dtype) = ("matrix_power", a.dtype()?);
    let (size, bits) = (order(op, a)?.1, n.unsigned_abs());
    let mut square = match n {
        0 => return Ok(is_diagonal(op, a, [size; 2]).cast(dtype).broadcast(op, a.shape()?)),
        1.. => a.clone(),
        _ if dtype.is_inexact() => Factors::lu(op, &a.cast(dtype.accumulator()))?.inv(op)?,
        _ => return Err(Error::invalid(op, format!("a matrix of {dtype} has no negative power"))),
    };
    let mut product: Option<Graph> = None;
    for bit in 0..=bits.ilog2() {
        if bits >> bit & 1 == 1 {
            product =
                Some(product.map_or(Ok(square.clone()), |product| matmul(op, &product, &square))?);
        }
        square = matmul(op, &square, &square)?.stored(op);
    }
    Ok(product.expect("the power has a bit").cast(dtype))
}

pub(crate) fn cross(x: &Graph, axis: usize, y: &Graph) -> Result<Graph> {
    let (op, left, right) = ("cross", x.shape()?, y.shape()?);
    let whole = shape::broadcast(op, left, right)?;
    let has_three = |own: &[usize]| {
        (axis + own.len()).checked_sub(whole.len()).and_then(|at| own.get(at)) == Some(&3)
    };
    if !has_three(left) || !has_three(right) {
        return Err(Error::mismatch(op, left, right, "have length 3 on the axis"));
    }
    let at = |x: &Graph, at: usize| x.broadcast(op, &whole).part(axis, at % 3..at % 3 + 1);
    concatenate(
        op,
        axis,
        (0..3).map(|i| at(x, i + 1) * at(y, i + 2) - at(x, i + 2) * at(y, i + 1)).collect(),
    )
}

/// Whether each singular value of `a` counts as zero. NaN does not.
fn is_negligible(op: &'static str, a: &Graph, values: &Graph, rtol: Option<f64>) -> Result<Graph> {
    let (stack, m, n) = sizes(op, a)?;
    let epsilon = if a.dtype()?.needs_f64() { f64::EPSILON } else { f32::EPSILON.into() };
    Ok(values
        .le(values.part(stack.len(), 0..m.min(n).min(1))
            * rtol.unwrap_or(m.max(n) as f64 * epsilon)))
}

fn count_kept(op: &'static str, is_negligible: &Graph) -> Graph {
    along_last(op, &is_negligible.unary(Op::Not), |over, x| over.count_nonzero(x))
}

pub(crate) fn matrix_rank(a: &Graph, rtol: Option<f64>) -> Result<Graph> {
    let op = "matrix_rank";
    Ok(count_kept(op, &is_negligible(op, a, &svd(op, a, Vectors::None)?.1, rtol)?))
}

/// The pseudo-inverse times `b`, or else by itself; the rank; and the singular values.
fn pseudo_solve(
    op: &'static str,
    a: &Graph,
    b: Option<&Graph>,
    rtol: Option<f64>,
) -> Result<[Graph; 3]> {
    let ((u, values, v), rank) = (svd(op, a, Vectors::Thin)?, sizes(op, a)?.0.len());
    let (is_negligible, projected) = (
        is_negligible(op, a, &values, rtol)?,
        b.map_or(Ok(adjoint(op, &u)), |b| matmul(op, &adjoint(op, &u), b))?,
    );
    let weights = projected
        .over(&values.insert_axis(rank + 1))
        .unless(&is_negligible.insert_axis(rank + 1), 0.0);
    Ok([matmul(op, &adjoint(op, &v), &weights)?, count_kept(op, &is_negligible), values])
}

pub(crate) fn pinv(a: &Graph, rtol: Option<f64>) -> Result<Graph> {
    pseudo_solve("pinv", a, None, rtol).map(|[inverse, ..]| inverse)
}

pub(crate) fn least_squares(
    a: &Graph,
    b: &Graph,
    rtol: Option<f64>,
) -> LeastSquares<Graph, Graph, Graph, Graph> {
    let op = "least_squares";
    let all = as_columns(op, a, b).and_then(|(b, is_vector)| {
        let [x, rank, values] = pseudo_solve(op, a, Some(&b), rtol)?;
        let norms =
            along_last(op, &transposed(op, &(b - matmul(op, a, &x)?)), |over, x| over.norm(x));
        Ok([as_given(op, &x, is_vector), as_given(op, &(&norms * &norms), is_vector), rank, values])
    });
    let [solution, residual_sum_of_squares, rank, singular_values] = each(all);
    LeastSquares { solution, residual_sum_of_squares, rank, singular_values }
}

/// The graphs, or else the error in place of each.
pub(crate) fn each<const N: usize>(all: Result<impl Into<[Graph; N]>>) -> [Graph; N] {
    all.map_or_else(|error| std::array::from_fn(|_| Err(error.clone()).into()), Into::into)
}
