//! Products of vectors, matrices and tensors.

use super::{Expr, Max, Operand, define_methods};
use crate::algorithms::products::{matmul, outer, tensordot, vecdot};
use crate::element::{Element, Numeric};
#[cfg(doc)]
use crate::error::Error;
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
        /// A vector is a row on the left and a column on the right. `f16` and `bf16` accumulate in
        /// `f32`. It may contract a product and a sum to an FMA, but never drops to TF32.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
        /// assert_eq!(a.dot(a.t()).to_ndarray()?, array![[5, 11], [11, 25]]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// Evaluating it gives [`Error::ShapeMismatch`] if the inner lengths differ, the leading
        /// axes do not broadcast, or an operand has rank 0.
        #[doc(alias = "matmul")]
        fn dot[R: Operand<'a, T>](x, other: R as Operand)
            -> Expr<'a, T, <D as DotDim<R::Dim>>::Output>
        where [T: Numeric, D: DotDim<R::Dim>] {
            Graph::from(matmul("dot", x, &other))
        }

        /// The sum along the last axis of this operand's conjugate times the other.
        ///
        /// Those axes must have one length, and the rest broadcast.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], &queue)?;
        /// let b = UsmArray::from_slice(&[1, 0, -1], &queue)?;
        /// assert_eq!(a.vecdot(&b).to_vec()?, [-2, -2]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// Evaluating it gives [`Error::ShapeMismatch`] if the last axes differ or are missing, and
        /// [`Error::Broadcast`] if the others do not broadcast.
        fn vecdot[R: Operand<'a, T>](x, other: R as Operand)
        -> Expr<'a, T, <Max<D, R::Dim> as Dimension>::Smaller>
        where [T: Numeric, D: DimMax<R::Dim>] {
            Graph::from(vecdot(x, &other))
        }

        /// Each element of this operand times each of the other, with both flattened.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_slice(&[1, 2], &queue)?;
        /// let b = UsmArray::from_slice(&[3, 4, 5], &queue)?;
        /// assert_eq!(a.outer(&b).to_ndarray()?, array![[3, 4, 5], [6, 8, 10]]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// Evaluating it gives [`Error::TooLarge`] if the size of the result overflows `isize`.
        fn outer[](x, other: impl Operand<'a, T> as Operand) -> Expr<'a, T, Ix2> where [T: Numeric] {
            Graph::from(outer(x, &other))
        }

        /// The sum of products over pairs of axes, one of this operand and one of the other.
        ///
        /// The result has the axes that are left of this operand, and then those of the other.
        ///
        /// ```
        /// # use usm_ndarray::{ndarray::array, prelude::*};
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
        /// let product = a.tensordot(&a, &[(Axis(0), Axis(0))]);
        /// assert_eq!(product.to_ndarray()?, array![[10, 14], [14, 20]].into_dyn());
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        ///
        /// # Errors
        /// Evaluating it gives [`Error::Axis`] if there is no such axis, [`Error::InvalidArgument`]
        /// if one is given twice, and [`Error::ShapeMismatch`] if the axes of a pair differ in
        /// length.
        fn tensordot[](x, other: impl Operand<'a, T> as Operand, pairs: &[(Axis, Axis)])
            -> Expr<'a, T, IxDyn>
        where [T: Numeric] {
            Graph::from(tensordot(x, &other, pairs))
        }
    } };
}
pub(crate) use product_methods;

product_methods!(define_methods);
