//! Stacks of matrices: their shapes, transposes and triangles, and errors that name one of them.

use crate::algorithms::creation::triangle;
use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::graph::{Buffer, Graph};
use crate::layout::{AxisMap, Reindex, Shape, shape};
use crate::plan::{self, Lowering, Routine};
use usm_kernels::DType;
use usm_kernels::ops::{Op, Reducer};

/// A triangle of a matrix, with its diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, clippy::upper_case_acronyms, reason = "they are ndarray-linalg's names")]
pub enum UPLO {
    Upper,
    Lower,
}

/// Whether a triangle's diagonal is taken as ones, and not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Diag {
    Unit,
    NonUnit,
}

/// The shape of the stack, and the rows and columns of each matrix.
pub(super) fn sizes<'g>(op: &'static str, x: &'g Graph) -> Result<(&'g [usize], usize, usize)> {
    match x.shape()? {
        [stack @ .., m, n] => Ok((stack, *m, *n)),
        shape => Err(Error::invalid(op, format!("shape {shape:?} has fewer than two axes"))),
    }
}

/// The shape of a stack of square matrices, and their order.
pub(super) fn order<'g>(op: &'static str, x: &'g Graph) -> Result<(&'g [usize], usize)> {
    match sizes(op, x)? {
        (stack, m, n) if m == n => Ok((stack, n)),
        _ => Err(Error::invalid(
            op,
            format!("shape {:?} is not square in its last two axes", x.shape()?),
        )),
    }
}

pub(crate) fn transposed(op: &'static str, x: &Graph) -> Graph {
    x.and_then(|node| {
        sizes(op, x).map(|_| x.move_axis(op, node.shape.len() - 1, node.shape.len() - 2))
    })
}

pub(super) fn adjoint(op: &'static str, x: &Graph) -> Graph {
    transposed(op, x).conj()
}

/// Diagonal `k` of each matrix.
pub(crate) fn diagonal(op: &'static str, x: &Graph, k: isize) -> Graph {
    x.view(|shape| {
        let ((stack, m, n), shift) = (sizes(op, x)?, k.unsigned_abs());
        let len =
            if k < 0 { m.saturating_sub(shift).min(n) } else { n.saturating_sub(shift).min(m) };
        let rows = stack.len();
        let pairs = (0..rows)
            .map(|axis| (axis, axis))
            .chain([(rows, rows), (rows, rows + 1)].into_iter().filter(|_| len > 1));
        let mut map = AxisMap::pairing(shape.len(), pairs);
        map.starts[rows + usize::from(k > 0)] = if len > 0 { shift } else { 0 };
        Ok(Reindex { shape: [stack, &[len]].concat().into(), map })
    })
}

/// Whether each element of an `m` by `n` matrix is on its diagonal, on the queue of `like`.
pub(super) fn is_diagonal(op: &'static str, like: &Graph, [m, n]: [usize; 2]) -> Graph {
    let [row, column] = [0, 1].map(|axis| like.coordinate(op, &[m, n], axis).cast(DType::I64));
    row.eq(column)
}

/// The lower triangle, with zeros above it.
pub(super) fn lower(op: &'static str, x: &Graph) -> Graph {
    triangle(op, x, 0, Op::LessEqual).into()
}

pub(super) fn upper(op: &'static str, x: &Graph) -> Graph {
    triangle(op, x, 0, Op::GreaterEqual).into()
}

/// The lower triangle, with ones on the diagonal.
pub(super) fn unit_lower(op: &'static str, x: &Graph) -> Result<Graph> {
    let (_, m, n) = sizes(op, x)?;
    Ok(lower(op, x).unless(&is_diagonal(op, x, [m, n]), 1.0))
}

/// The lower triangle of the Hermitian matrix that has this one.
pub(super) fn hermitian_lower(op: &'static str, x: &Graph, side: UPLO) -> Result<Graph> {
    let (n, x) = (order(op, x)?.1, if side == UPLO::Upper { adjoint(op, x) } else { x.clone() });
    let real = x.re().cast(x.dtype()?);
    Ok(lower(
        op,
        &if x.dtype()?.is_complex() { x.unless(&is_diagonal(op, &x, [n, n]), real) } else { x },
    ))
}

/// A right side as a stack of matrices with so many rows, and whether it was a vector.
pub(super) fn as_columns(op: &'static str, a: &Graph, b: &Graph) -> Result<(Graph, bool)> {
    let ((stack, rows, _), own) = (sizes(op, a)?, b.shape()?);
    let columns = if own.len() == 1 { b.insert_axis(1) } else { b.clone() };
    match columns.shape()? {
        [other @ .., m, _] if *m == rows && shape::broadcast(op, stack, other).is_ok() => {
            Ok((columns.clone(), own.len() == 1))
        }
        _ => Err(Error::mismatch(
            op,
            a.shape()?,
            own,
            "have as many rows, and broadcast on their leading axes",
        )),
    }
}

/// Takes away the axis that [`as_columns`] added.
pub(super) fn as_given(op: &'static str, x: &Graph, is_vector: bool) -> Graph {
    x.and_then(|node| Ok(if is_vector { x.at(op, node.shape.len() - 1, 0) } else { x.clone() }))
}

#[derive(Clone, Copy, Hash)]
pub(super) enum Failure {
    Singular,
    NotPositiveDefinite,
    NoConvergence,
}

/// The check that `has_failed` nowhere. Its first axes are those of the stack.
pub(super) fn forbid(
    op: &'static str,
    has_failed: &Graph,
    stack: &[usize],
    failure: Failure,
) -> Graph {
    has_failed.and_then(|node| {
        if node.len() == 0 {
            return Ok(has_failed.clone());
        }
        let matrix = has_failed.iota(op, &node.shape, (1 << stack.len()) - 1, DType::I64);
        let failed = has_failed.if_else(&matrix, &Graph::scalar(Scalar::new(i64::MAX)));
        let first = Graph::reduce(Reducer::Min, [failed], (1 << node.shape.len()) - 1, false);
        Ok(plan::call(op, FirstFailure { op, stack: stack.into(), failure }, [], [first]))
    })
}

#[derive(Clone, Hash)]
struct FirstFailure {
    op: &'static str,
    stack: Shape,
    failure: Failure,
}

impl Routine for FirstFailure {
    fn lower(&self, inputs: &[Buffer], _: &[Option<Buffer>], to: &mut Lowering<'_>) -> Result<()> {
        let Self { op, stack, failure } = self.clone();
        to.check(&inputs[0], move |first| {
            if first == i64::MAX {
                return Ok(());
            }
            let index =
                |axis: usize| first as usize / shape::count(&stack[axis + 1..]) % stack[axis];
            let matrix = (0..stack.len()).map(index).collect();
            Err(match failure {
                Failure::Singular => Error::Singular { op, matrix },
                Failure::NotPositiveDefinite => Error::NotPositiveDefinite { op, matrix },
                Failure::NoConvergence => Error::NoConvergence { op, matrix },
            })
        });
        Ok(())
    }
}
