//! Parts, norms and powers of matrices, and the cross product.

use crate::algorithms::linalg::functions::{self, NormType};
use crate::algorithms::linalg::stacks;
use crate::element::{Element, Field, Numeric};
use crate::expr::{Expr, Max, Operand, Stack, define_methods};
use crate::graph::Graph;
use ndarray::{Axis, DimMax, Dimension};

/// Calls a macro with the list of these methods.
macro_rules! matrix_methods {
    ($with:ident) => {
        $with! {
            /// Each matrix transposed. Unlike [`t`](Expr::t), it leaves the stack's axes alone.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1i32, 2], [3, 4]], &queue)?;
            /// assert_eq!(a.matrix_transpose().eval()?, array![[1, 3], [2, 4]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            #[doc(alias = "mT")]
            fn matrix_transpose[](x) -> Expr<'a, T, D> where [] {
                stacks::transposed("matrix_transpose", x)
            }

            /// Diagonal `k` of each matrix. The main one is 0, and those above it are positive.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1i32, 2], [3, 4]], &queue)?;
            /// assert_eq!(a.matrix_diagonal(-1).to_vec()?, [3]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            #[doc(alias = "diagonal")]
            fn matrix_diagonal[](x, k: isize) -> Expr<'a, T, D::Smaller> where [] {
                stacks::diagonal("matrix_diagonal", x, k)
            }

            /// The sum of each matrix's main diagonal.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1i32, 2], [3, 4]], &queue)?;
            /// assert_eq!(a.trace().item()?, 5);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn trace[](x) -> Expr<'a, T::Total, Stack<D>> where [T: Numeric] {
                functions::trace(x)
            }

            /// Each matrix to a power. A negative one takes the [inverse](Expr::inv), and so needs floats.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1i32, 2], [3, 4]], &queue)?;
            /// assert_eq!(a.matrix_power(2).eval()?, array![[7, 10], [15, 22]]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn matrix_power[](x, n: i64) -> Expr<'a, T, D> where [T: Numeric] {
                Graph::from(functions::matrix_power(x, n))
            }

            /// How many singular values of each matrix are not zero by the rule of [`pinv`](Expr::pinv).
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1f32, 2.0], [2.0, 4.0]], &queue)?;
            /// assert_eq!(a.matrix_rank(None).item()?, 1);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn matrix_rank[](x, rtol: Option<f64>) -> Expr<'a, i64, Stack<D>> where [T: Field] {
                Graph::from(functions::matrix_rank(x, rtol))
            }

            /// A norm of each matrix.
            ///
            /// ```
            /// # use usm_ndarray::{NormType, ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[3f32, 0.0], [0.0, 2.0], [4.0, 0.0]], &queue)?;
            /// assert_eq!(a.opnorm(NormType::One).item()?, 7.0);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            #[doc(alias = "matrix_norm", alias = "opnorm_one", alias = "opnorm_inf", alias = "opnorm_fro")]
            fn opnorm[](x, kind: NormType) -> Expr<'a, T::Real, Stack<D>> where [T: Field] {
                Graph::from(functions::opnorm(x, kind))
            }

            /// The cross product of vectors along an axis of the shape that both broadcast to.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let x = UsmArray::from_ndarray(&array![1, 0, 0], &queue)?;
            /// let y = UsmArray::from_ndarray(&array![0, 1, 0], &queue)?;
            /// assert_eq!(x.cross(Axis(0), &y).to_vec()?, [0, 0, 1]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn cross[R: Operand<'a, T>](x, axis: Axis, other: R as Operand)
                -> Expr<'a, T, Max<D, R::Dim>> where [T: Numeric, D: DimMax<R::Dim>] {
                Graph::from(functions::cross(x, axis.index(), &other))
            }
        }
    };
}
pub(crate) use matrix_methods;

matrix_methods!(define_methods);
