//! Functions that make an expression from nothing, or from several.

use super::operand::graph;
use super::{Expr, Operand};
use crate::element::Element;
use crate::error::{Error, Result};
use crate::layout::{Reindex, Shape, shape};
use crate::plan::Graph;
use crate::runtime::{Place, Placement};
use ndarray::{Axis, Dim, Dimension, IntoDimension, Ix0, Ix1, MeshIndex};
use usm_kernels::DType;

/// The type of an index below `len`. GPUs are much quicker with 32 bits.
pub(crate) fn index_dtype(len: usize) -> DType {
    if i32::try_from(len).is_ok() { DType::I32 } else { DType::I64 }
}

/// Each element's coordinate along one of the axes of a shape, where `beside` runs.
pub(crate) fn index(op: &'static str, beside: &Graph, shape: &[usize], axis: usize) -> Graph {
    beside.count(op, shape, 1 << axis, index_dtype(shape[axis]))
}

/// A value as an expression, which lets generic code put it on the left of an operator.
///
/// ```
/// use usm_ndarray::{Float, prelude::*, scalar};
///
/// fn logistic<T: Float>(x: &UsmRef<T, Ix1>) -> Expr<'_, T, Ix1> {
///     scalar(T::one()) / ((-x).exp() + T::one())
/// }
/// ```
pub fn scalar<T: Element>(value: T) -> Expr<'static, T, Ix0> {
    Expr::new(graph(value))
}

/// Each element's coordinate along one axis of a shape. It fuses, and takes no memory.
///
/// ```
/// # use usm_ndarray::{indices, prelude::*};
/// # let queue = Queue::new()?;
/// assert_eq!(indices((2, 3), Axis(1), &queue).to_vec()?, [0, 1, 2, 0, 1, 2]);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
pub fn indices<E: IntoDimension>(
    shape: E,
    axis: Axis,
    at: impl Placement,
) -> Expr<'static, i64, E::Dim> {
    let (op, shape, place) = ("indices", shape.into_dimension(), Graph::place(Place::of(at)));
    let checked =
        shape::check(op, shape.slice(), 1).and(shape::len_of(op, shape.slice(), axis.index()));
    Expr::new(
        checked.map(|_| index(op, &place, shape.slice(), axis.index()).cast(DType::I64)).into(),
    )
}

/// Each line repeated over the grid that they all span. They fuse, and take no memory.
///
/// With `MeshIndex::IJ` line `i` runs along axis `i`. With `MeshIndex::XY`, NumPy's default, the
/// first two axes change places.
pub fn meshgrid<'a, T: Element, R: Operand<'a, T, Dim = Ix1>, const N: usize>(
    lines: [R; N],
    indexing: MeshIndex,
) -> [Expr<'a, T, Dim<[usize; N]>>; N]
where
    Dim<[usize; N]>: Dimension,
{
    let (op, lines) = ("meshgrid", lines.map(graph));
    let axis =
        |i: usize| if matches!(indexing, MeshIndex::XY) && N > 1 && i < 2 { 1 - i } else { i };
    let grid: Result<Shape> = (0..N).map(|i| Ok(lines[axis(i)].node()?.len())).collect();
    std::array::from_fn(|i| {
        let spread = |grid: Shape| {
            let own: Shape = (0..N).map(|at| if at == axis(i) { grid[at] } else { 1 }).collect();
            lines[i].reshape(op, &own).broadcast(op, &grid)
        };
        Expr::new(grid.clone().map(spread).into())
    })
}

/// Joins arrays, views or expressions end to end along an axis. Their other axes must agree.
///
/// ```
/// # use usm_ndarray::{concatenate, prelude::*};
/// # let queue = Queue::new()?;
/// let a = UsmArray::from_slice(&[1, 2], &queue)?;
/// assert_eq!(concatenate(Axis(0), [a.expr(), 10 * &a]).to_vec()?, [1, 2, 10, 20]);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
#[doc(alias = "concat")]
pub fn concatenate<'a, T: Element, R: Operand<'a, T>>(
    axis: Axis,
    parts: impl IntoIterator<Item = R>,
) -> Expr<'a, T, R::Dim> {
    Expr::new(
        Graph::concatenate("concatenate", axis.index(), parts.into_iter().map(graph).collect())
            .into(),
    )
}

/// Joins arrays, views or expressions of one shape along a new axis.
pub fn stack<'a, T: Element, R: Operand<'a, T>>(
    axis: Axis,
    parts: impl IntoIterator<Item = R>,
) -> Expr<'a, T, <R::Dim as Dimension>::Larger> {
    Expr::new(stacked(axis.index(), parts.into_iter().map(graph).collect()).into())
}

fn stacked(axis: usize, parts: Vec<Graph>) -> Result<Graph> {
    let op = "stack";
    for pair in parts.windows(2) {
        let (left, right) = (pair[0].shape()?, pair[1].shape()?);
        if left != right {
            return Err(Error::mismatch(op, left, right, "be equal"));
        }
    }
    if let Some(shape) = parts.first().map(Graph::shape).transpose()? {
        shape::check_rank(op, shape.len() + 1)?;
        if axis > shape.len() {
            return Err(Error::Axis { op, axis, shape: shape.to_vec() });
        }
    }
    let lifted = parts.iter().map(|part| part.view(|shape| Reindex::insert_axis(shape, axis)));
    Graph::concatenate(op, axis, lifted.collect())
}
