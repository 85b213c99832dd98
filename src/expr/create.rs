//! Free functions that create expressions or join them.

use super::operand::graph;
use super::{Expr, Operand, Operands};
use crate::algorithms::{creation, joining, products};
use crate::element::{Element, Numeric};
#[cfg(doc)]
use crate::error::Error;
use crate::runtime::{MemorySpace, Placement};
use ndarray::{Axis, Dim, Dimension, IntoDimension, Ix0, Ix1, IxDyn, MeshIndex};

/// A value as an expression, which lets generic code put it on the left of an operator.
///
/// ```
/// # use usm_ndarray::{scalar, prelude::*};
/// # let queue = Queue::new()?;
/// use usm_ndarray::Float;
/// fn complement<T: Float>(x: &UsmRef<T, Ix1>) -> Expr<'_, T, Ix1> {
///     scalar(T::one()) - x
/// }
/// let a = UsmArray::from_slice(&[0.25f32, 1.0], &queue)?;
/// assert_eq!(complement(&a).to_vec()?, [0.75, 0.0]);
/// # Ok::<(), usm_ndarray::Error>(())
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
///
/// # Errors
/// Evaluating it gives [`Error::Axis`] if there is no such axis, and [`Error::TooManyAxes`] or
/// [`Error::TooLarge`] if the shape is past the limits.
pub fn indices<E: IntoDimension>(
    shape: E,
    axis: Axis,
    at: impl Placement,
) -> Expr<'static, i64, E::Dim> {
    Expr::new(
        creation::indices(shape.into_dimension().slice(), axis.index(), MemorySpace::of(at)).into(),
    )
}

/// Each vector repeated over the grid that they all span. They fuse, and take no memory.
///
/// With `MeshIndex::IJ` vector `i` runs along axis `i`. With `MeshIndex::XY`, NumPy's default, the
/// first two axes are swapped.
///
/// ```
/// # use usm_ndarray::{meshgrid, ndarray::{MeshIndex, array}, prelude::*};
/// # let queue = Queue::new()?;
/// let x = UsmArray::from_slice(&[1, 2, 3], &queue)?;
/// let y = UsmArray::from_slice(&[4, 5], &queue)?;
/// let [xs, ys] = meshgrid([&x, &y], MeshIndex::XY);
/// assert_eq!(xs.to_ndarray()?, array![[1, 2, 3], [1, 2, 3]]);
/// assert_eq!(ys.to_ndarray()?, array![[4, 4, 4], [5, 5, 5]]);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
///
/// # Errors
/// Evaluating them gives [`Error::TooManyAxes`] or [`Error::TooLarge`] if the shape is past the
/// limits.
pub fn meshgrid<'a, T: Element, R: Operand<'a, T, Dim = Ix1>, const N: usize>(
    vectors: [R; N],
    indexing: MeshIndex,
) -> [Expr<'a, T, Dim<[usize; N]>>; N]
where
    Dim<[usize; N]>: Dimension,
{
    let vectors = vectors.map(graph);
    std::array::from_fn(|i| Expr::new(creation::grid(&vectors, i, indexing).into()))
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
///
/// # Errors
/// Evaluating it gives [`Error::InvalidArgument`] if there are no parts, [`Error::Axis`] if there
/// is no such axis, and [`Error::ShapeMismatch`] if the other axes differ.
#[doc(alias = "concat")]
pub fn concatenate<'a, T: Element, R: Operand<'a, T>>(
    axis: Axis,
    parts: impl IntoIterator<Item = R>,
) -> Expr<'a, T, R::Dim> {
    Expr::new(
        joining::concatenate("concatenate", axis.index(), parts.into_iter().map(graph).collect())
            .into(),
    )
}

/// Joins arrays, views or expressions of one shape along a new axis.
///
/// ```
/// # use usm_ndarray::{stack, ndarray::array, prelude::*};
/// # let queue = Queue::new()?;
/// let a = UsmArray::from_slice(&[1, 2], &queue)?;
/// assert_eq!(stack(Axis(0), [a.expr(), 10 * &a]).to_ndarray()?, array![[1, 2], [10, 20]]);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
///
/// # Errors
/// Evaluating it gives [`Error::InvalidArgument`] if there are no parts, [`Error::Axis`] if `axis`
/// is past their rank, and [`Error::ShapeMismatch`] if their shapes differ.
pub fn stack<'a, T: Element, R: Operand<'a, T>>(
    axis: Axis,
    parts: impl IntoIterator<Item = R>,
) -> Expr<'a, T, <R::Dim as Dimension>::Larger> {
    Expr::new(joining::stack(axis.index(), parts.into_iter().map(graph).collect()).into())
}

/// Einstein summation, with NumPy's subscripts: letters, an optional `...`, and an optional `->`.
///
/// Operands are contracted two at a time, in the order that takes the fewest multiplications. Each
/// contraction is a [`dot`](Expr::dot), or else fuses.
///
/// ```
/// # use usm_ndarray::{ndarray::array, prelude::*};
/// # let queue = Queue::new()?;
/// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
/// let v = UsmArray::from_slice(&[1, -1], &queue)?;
/// assert_eq!(einsum("i,ij,j->", (&v, &a, &v)).item()?, 0);
/// assert_eq!(einsum("ii->i", [&a]).to_vec()?, [1, 4]);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
///
/// # Errors
/// Evaluating it gives [`Error::InvalidArgument`] if the subscripts are malformed, or do not suit
/// the shapes.
pub fn einsum<'a, T: Numeric>(
    subscripts: &str,
    operands: impl Operands<'a, T>,
) -> Expr<'a, T, IxDyn> {
    Expr::new(products::einsum(subscripts, &operands.into_graphs()).into())
}
