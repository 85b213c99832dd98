//! Triangular solves, LU and Cholesky factors, and the inverses and determinants that they give.

use super::routine::{run, source_rows};
use super::stacks::*;
use crate::algorithms::rearrangement::repeat;
use crate::algorithms::reductions::{Reduction, reduce};
use crate::backend::library::Method;
use crate::error::Result;
use crate::graph::Graph;
use crate::layout::shape;
use crate::plan;
use ndarray::{Axis, Order};
use usm_kernels::DType;
use usm_kernels::ops::Op;

/// The solutions for stacks that broadcast. A zero on the diagonal gives infinities.
fn substitute(
    op: &'static str,
    triangle: &Graph,
    b: &Graph,
    side: UPLO,
    diag: Diag,
) -> Result<Graph> {
    let ((own, n), (other, _, k)) = (order(op, triangle)?, sizes(op, b)?);
    let (stack, method) = (
        shape::broadcast(op, own, other)?,
        Method::Substitute { is_upper: side == UPLO::Upper, is_unit: diag == Diag::Unit },
    );
    let b = b.on_queue_of(op, triangle).broadcast(op, &[&stack[..], &[n, k]].concat());
    if shape::count(own) == 1 && shape::count(&stack) > 1 {
        // One matrix takes all the right sides as its columns.
        let columns = b.move_axis(op, stack.len(), 0).reshape(op, &[n, shape::count(&stack) * k]);
        let x = substitute(op, &triangle.reshape(op, &[n, n]), &columns, side, diag)?;
        return Ok(x.reshape(op, &[&[n], &stack[..], &[k]].concat()).move_axis(op, 0, stack.len()));
    }
    Ok(run(op, method, &b, Some(triangle.broadcast(op, &[&stack[..], &[n, n]].concat())))?
        .remove(0))
}

/// The check that no triangle has a zero on its diagonal.
fn regular(op: &'static str, triangle: &Graph) -> Result<Graph> {
    Ok(forbid(op, &diagonal(op, triangle, 0).eq(0.0), order(op, triangle)?.0, Failure::Singular))
}

pub(crate) fn solve_triangular(a: &Graph, side: UPLO, diag: Diag, b: &Graph) -> Result<Graph> {
    let (op, a) = ("solve_triangular", a.stored("solve_triangular"));
    let (b, is_vector) = as_columns(op, &a, b)?;
    let x = as_given(op, &substitute(op, &a, &b, side, diag)?, is_vector);
    Ok(if diag == Diag::Unit { x } else { x.after(op, regular(op, &a)?) })
}

pub(crate) fn cholesky(op: &'static str, a: &Graph, side: UPLO) -> Result<Graph> {
    let results = run(op, Method::Cholesky, &hermitian_lower(op, a, side)?, None)?;
    let (stack, _) = order(op, a)?;
    let has_failed =
        diagonal(op, &results[0], 0).is_nan() | results[1].ne(0).at(op, stack.len(), 0);
    let factor = lower(op, &results[0])
        .after(op, forbid(op, &has_failed, stack, Failure::NotPositiveDefinite));
    Ok(if side == UPLO::Upper { adjoint(op, &factor) } else { factor })
}

/// The row of `a` that each row of `l u` is, then `l` and `u`.
pub(crate) fn lu(a: &Graph) -> Result<(Graph, Graph, Graph)> {
    let op = "lu";
    let ((stack, m, n), results) = (sizes(op, a)?, run(op, Method::Lu, a, None)?);
    let (rank, count) = (stack.len(), m.min(n));
    let rows = source_rows(op, &results[1], m)?.at(op, rank + 1, 0).cast(DType::I64);
    Ok((
        rows,
        unit_lower(op, &results[0].part(rank + 1, 0..count))?,
        upper(op, &results[0].part(rank, 0..count)),
    ))
}

/// The factors of a stack of square matrices.
#[derive(Clone)]
pub(crate) enum Factors {
    /// Both triangles in one matrix, the pivots, and the row that each came from.
    Lu([Graph; 3]),
    /// The lower triangle, and its adjoint.
    Cholesky([Graph; 2]),
}

impl Factors {
    pub fn lu(op: &'static str, a: &Graph) -> Result<Self> {
        let (n, results) = (order(op, a)?.1, run(op, Method::Lu, a, None)?);
        Ok(Self::Lu([results[0].clone(), results[1].clone(), source_rows(op, &results[1], n)?]))
    }

    pub fn cholesky(op: &'static str, a: &Graph, side: UPLO) -> Result<Self> {
        let factor = cholesky(op, a, side)?;
        let other = adjoint(op, &factor);
        Ok(Self::Cholesky(if side == UPLO::Lower { [factor, other] } else { [other, factor] }))
    }

    /// The same in memory, where each matrix is column-major as libraries take it.
    pub fn evaluated(mut self, op: &'static str) -> Result<Self> {
        let graphs: &mut [Graph] = match &mut self {
            Self::Lu(all) => all,
            Self::Cholesky(all) => all,
        };
        let rows: Vec<_> =
            graphs.iter().map(|x| transposed(op, x).in_order(Order::RowMajor)).collect();
        for (graph, output) in graphs.iter_mut().zip(plan::evaluate(&Vec::from_iter(&rows))?) {
            *graph = transposed(op, &output.into());
        }
        Ok(self)
    }

    pub fn cast(self, dtype: DType) -> Self {
        match self {
            Self::Lu([both, pivots, rows]) => Self::Lu([both.cast(dtype), pivots, rows]),
            Self::Cholesky(both) => Self::Cholesky(both.map(|it| it.cast(dtype))),
        }
    }

    pub fn first(&self) -> &Graph {
        let (Self::Lu([first, ..]) | Self::Cholesky([first, _])) = self;
        first
    }

    pub fn solve(&self, op: &'static str, b: &Graph) -> Result<Graph> {
        let (b, is_vector) = as_columns(op, self.first(), b)?;
        let x = match self {
            Self::Cholesky([lower, upper]) => substitute(
                op,
                upper,
                &substitute(op, lower, &b, UPLO::Lower, Diag::NonUnit)?,
                UPLO::Upper,
                Diag::NonUnit,
            )?,
            Self::Lu([both, _, rows]) => {
                let whole = shape::broadcast(op, rows.shape()?, b.shape()?)?;
                // SAFETY: each is one of the rows, which both operands have as many of.
                let b = unsafe {
                    b.broadcast(op, &whole).gather(
                        op,
                        &whole,
                        &[(whole.len() - 2, rows.clone())],
                        None,
                    )
                };
                let halfway = substitute(op, both, &b, UPLO::Lower, Diag::Unit)?;
                substitute(op, both, &halfway, UPLO::Upper, Diag::NonUnit)?
                    .after(op, regular(op, both)?)
            }
        };
        Ok(as_given(op, &x, is_vector))
    }

    pub fn inv(&self, op: &'static str) -> Result<Graph> {
        let (first, n) = (self.first(), order(op, self.first())?.1);
        self.solve(op, &is_diagonal(op, first, [n, n]).cast(first.dtype()?))
    }

    /// For each matrix, numbers whose product is its determinant.
    fn pivots(&self, op: &'static str) -> Result<Graph> {
        let (own, rank) = (diagonal(op, self.first(), 0), order(op, self.first())?.0.len());
        Ok(match self {
            Self::Cholesky(_) => repeat(&own, rank, 2)?,
            Self::Lu([_, pivots, _]) => {
                let is_exchanged = pivots.at(op, rank + 1, 0).ne(own.iota(
                    op,
                    own.shape()?,
                    1 << rank,
                    DType::I32,
                ) + 1);
                own.unless(&is_exchanged, own.unary(Op::Neg))
            }
        })
    }

    pub fn det(&self, op: &'static str) -> Result<Graph> {
        let pivots = self.pivots(op)?;
        // Adding zero takes the sign from one.
        Ok(along_last(op, &pivots, |over, x| over.product(x)) + 0.0)
    }

    /// The sign of each determinant, and the logarithm of its magnitude.
    pub fn sln_det(&self, op: &'static str) -> Result<(Graph, Graph)> {
        let pivots = self.pivots(op)?;
        let sign = along_last(op, &pivots.unary(Op::Sign), |over, x| over.product(x));
        Ok((
            sign.unary(Op::Sign) + 0.0,
            along_last(op, &pivots.abs().unary(Op::Ln), |over, x| over.sum(x)),
        ))
    }
}

pub(super) fn along_last(
    op: &'static str,
    x: &Graph,
    f: impl FnOnce(Reduction<'_>, &Graph) -> Result<Graph>,
) -> Graph {
    x.and_then(|node| {
        Ok(reduce(op, x, Some(&[Axis(node.shape.len() - 1)]), false, |over| f(over, x)))
    })
}
