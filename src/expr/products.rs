//! Products of vectors, matrices and tensors.

use super::operand::graph;
use super::reduce::reduce;
use super::{Expr, Max, Operand, define_methods};
use crate::element::{Element, Numeric};
use crate::error::{Error, Result};
use crate::layout::{Reindex, Shape, members, shape};
use crate::plan::Graph;
use ndarray::{Axis, DimMax, Dimension, Ix1, Ix2, Ix3, Ix4, Ix5, Ix6, IxDyn};
use usm_kernels::ops::Op;

/// The rank of a matrix product, for every pair of ranks from 1 up. It is sealed.
#[expect(private_bounds, reason = "it is sealed")]
pub trait DotDim<R>: Sealed<R> {
    /// The larger of the two, less one for each that is a vector.
    type Output: Dimension;
}

pub(crate) trait Sealed<R>: Sized {}

macro_rules! ranks {
    (@pair $left:ty, $right:ty, $output:ty) => {
        impl Sealed<$right> for $left {}
        impl DotDim<$right> for $left {
            type Output = $output;
        }
    };
    (@with $left:ty, [$($right:ty),*]) => { $(ranks!(@pair $left, $right, Max<$left, $right>);)* };
    (@each $all:tt $($rank:ty),*) => { $(
        ranks!(@pair $rank, Ix1, <$rank as Dimension>::Smaller);
        ranks!(@pair Ix1, $rank, <$rank as Dimension>::Smaller);
        ranks!(@with $rank, $all);
    )* };
    ($($rank:ty),*) => { ranks!(@each [$($rank),*] $($rank),*); };
}
ranks!(@pair Ix1, Ix1, ndarray::Ix0);
ranks!(Ix2, Ix3, Ix4, Ix5, Ix6, IxDyn);

/// Calls a macro with the list of products.
macro_rules! product_methods {
    ($with:ident) => { $with! {
        /// The matrix product, as NumPy's `matmul`: over the last two axes. The rest broadcast.
        ///
        /// A vector is a row on the left and a column on the right. `f16` and `bf16` are added up
        /// in `f32`. It may fuse a product with its addition, but never drops to TF32.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
        /// assert_eq!(a.dot(a.t()).to_ndarray()?, array![[5, 11], [11, 25]]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        #[doc(alias = "matmul")]
        fn dot[R: Operand<'a, T>](x, other: R) -> Expr<'a, T, <D as DotDim<R::Dim>>::Output>
        where [T: Numeric, D: DotDim<R::Dim>] {
            Graph::from(x.matmul("dot", &graph(other)))
        }

        /// The sum along the last axis of this operand's conjugate times the other.
        ///
        /// Those axes must have one length, and the rest broadcast.
        fn vecdot[R: Operand<'a, T>](x, other: R)
        -> Expr<'a, T, <Max<D, R::Dim> as Dimension>::Smaller>
        where [T: Numeric, D: DimMax<R::Dim>] {
            Graph::from(vecdot(x, &graph(other)))
        }

        /// Each element of this operand times each of the other, with both taken as lines.
        fn outer[](x, other: impl Operand<'a, T>) -> Expr<'a, T, Ix2> where [T: Numeric] {
            Graph::from(outer(x, &graph(other)))
        }

        /// The sum of products over pairs of axes, one of this operand and one of the other.
        ///
        /// The result has the axes that are left of this operand, and then those of the other.
        fn tensordot[](x, other: impl Operand<'a, T>, pairs: &[(Axis, Axis)]) -> Expr<'a, T, IxDyn>
        where [T: Numeric] {
            Graph::from(tensordot(x, &graph(other), pairs))
        }
    } };
}
pub(crate) use product_methods;

product_methods!(define_methods);

fn vecdot(x: &Graph, y: &Graph) -> Result<Graph> {
    let (op, dtype, left, right) = ("vecdot", x.node()?.dtype, x.shape()?, y.shape()?);
    if left.is_empty() || left.last() != right.last() {
        return Err(Error::mismatch(op, left, right, "have last axes of one length"));
    }
    let last = [Axis(shape::broadcast(op, left, right)?.len() - 1)];
    let terms =
        x.cast(dtype.accumulator()).map(Op::Conj).with(Op::Mul, &y.cast(dtype.accumulator()));
    Ok(reduce(op, &terms, Some(&last), false, |over| over.total(terms.clone())).cast(dtype))
}

fn outer(x: &Graph, y: &Graph) -> Result<Graph> {
    Ok(x.reshape("outer", &[x.node()?.len(), 1]).with(Op::Mul, &y.flatten("outer")))
}

fn tensordot(x: &Graph, y: &Graph, pairs: &[(Axis, Axis)]) -> Result<Graph> {
    let (op, left, right) = ("tensordot", x.shape()?, y.shape()?);
    let (own, other): (Shape, Shape) = pairs.iter().map(|(a, b)| (a.index(), b.index())).unzip();
    let free = |shape: &[usize], summed: &Shape| -> Result<Shape> {
        Ok(members(!shape::axis_set(op, shape, summed.iter().copied())? & ((1 << shape.len()) - 1))
            .collect())
    };
    let lengths =
        |shape: &[usize], axes: &Shape| axes.iter().map(|&axis| shape[axis]).collect::<Shape>();
    let (rows, columns) = (free(left, &own)?, free(right, &other)?);
    if lengths(left, &own) != lengths(right, &other) {
        return Err(Error::mismatch(op, left, right, "have one length on each pair of axes"));
    }
    let matrix = |x: &Graph, shape: &[usize], axes: [&Shape; 2]| {
        let turned = x.view(|shape| Reindex::permute(op, shape, &[&axes[0][..], axes[1]].concat()));
        turned.reshape(op, &axes.map(|axes| shape::count(&lengths(shape, axes))))
    };
    let product =
        matrix(x, left, [&rows, &own]).matmul(op, &matrix(y, right, [&other, &columns]))?;
    Ok(product.reshape(op, &[&lengths(left, &rows)[..], &lengths(right, &columns)].concat()))
}
