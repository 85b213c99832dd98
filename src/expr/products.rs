//! Products of vectors, matrices and tensors.

use super::operand::graph;
use super::{Expr, Max, Operand, define_methods};
use crate::algorithms::products::{matmul, outer, tensordot, vecdot};
use crate::element::{Element, Numeric};
use crate::graph::Graph;
use ndarray::{Axis, DimMax, Dimension, Ix1, Ix2, Ix3, Ix4, Ix5, Ix6, IxDyn};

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
            Graph::from(matmul("dot", x, &graph(other)))
        }

        /// The sum along the last axis of this operand's conjugate times the other.
        ///
        /// Those axes must have one length, and the rest broadcast.
        fn vecdot[R: Operand<'a, T>](x, other: R)
        -> Expr<'a, T, <Max<D, R::Dim> as Dimension>::Smaller>
        where [T: Numeric, D: DimMax<R::Dim>] {
            Graph::from(vecdot(x, &graph(other)))
        }

        /// Each element of this operand times each of the other, with both flattened.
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
