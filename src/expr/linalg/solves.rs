//! Solutions, inverses and determinants.

use crate::algorithms::linalg::banded;
use crate::algorithms::linalg::functions::{self, LeastSquares, each};
use crate::algorithms::linalg::solves::{self, Factors};
use crate::algorithms::linalg::stacks::{Diag, UPLO};
use crate::element::{Element, Field};
#[cfg(doc)]
use crate::error::Error;
use crate::expr::{DotDim, Expr, Operand, RightOperand, Stack, Typed, define_methods};
use crate::graph::Graph;
use ndarray::{Axis, Dimension};

impl<X, E, R, S> Typed<LeastSquares<X, E, R, S>> for LeastSquares<Graph, Graph, Graph, Graph>
where
    Graph: Typed<X> + Typed<E> + Typed<R> + Typed<S>,
{
    fn typed(self) -> LeastSquares<X, E, R, S> {
        LeastSquares {
            solution: self.solution.typed(),
            residual_sum_of_squares: self.residual_sum_of_squares.typed(),
            rank: self.rank.typed(),
            singular_values: self.singular_values.typed(),
        }
    }
}

/// Calls a macro with the list of these methods.
macro_rules! solve_methods {
    ($with:ident) => {
        $with! {
            /// The solution of `a x = b` for each matrix, by LU factors with partial pivoting.
            ///
            /// `b` is one vector, or matrices whose stack broadcasts with this one. To solve with one matrix
            /// again and again, [`factorize`](Expr::factorize) it.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[4f32, 2.0], [2.0, 10.0]], &queue)?;
            /// let b = UsmArray::from_ndarray(&array![8f32, 22.0], &queue)?;
            /// assert_near!(a.solve(&b).eval()?, array![1.0, 2.0], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Singular`] for a matrix with a pivot of zero, and waits to find out.
            fn solve[R: Operand<'a, T>](x, b: R as Operand) -> Expr<'a, T, <D as DotDim<R::Dim>>::Output>
                where [T: Field, D: DotDim<R::Dim>] {
                Graph::from(Factors::lu("solve", x).and_then(|it| it.solve("solve", &b)))
            }

            /// As [`solve`](Expr::solve) for one triangle of each matrix. The other is not read.
            ///
            /// ```
            /// # use usm_ndarray::{Diag, ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[4f32, 2.0], [2.0, 10.0]], &queue)?;
            /// let b = UsmArray::from_ndarray(&array![8f32, 22.0], &queue)?;
            /// assert_near!(a.solve_triangular(UPLO::Lower, Diag::NonUnit, &b).eval()?, array![2.0, 1.8], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Singular`] for a matrix with a pivot of zero, and waits to find out.
            fn solve_triangular[R: Operand<'a, T>](x, side: UPLO, diag: Diag, b: R as Operand)
                -> Expr<'a, T, <D as DotDim<R::Dim>>::Output> where [T: Field, D: DotDim<R::Dim>] {
                Graph::from(solves::solve_triangular(x, side, diag, &b))
            }

            /// Solves the tridiagonal system with this main diagonal along an axis of `b`, with pivoting.
            ///
            /// Each diagonal is a scalar, a vector along the axis, or an array that broadcasts with `b`.
            /// Those `below` and `above` are one shorter. A GPU gives each system one work-item.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let main = UsmArray::from_ndarray(&array![2f32, 2.0, 2.0], &queue)?;
            /// let b = UsmArray::from_ndarray(&array![0f32, 0.0, 4.0], &queue)?;
            /// assert_near!(main.solve_tridiagonal(Axis(0), -1.0, -1.0, &b).eval()?, array![1.0, 2.0, 3.0], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Singular`] for a matrix with a pivot of zero, and waits to find out.
            fn solve_tridiagonal[R: Operand<'a, T>](
                x, axis: Axis, below: impl RightOperand<'a, T> as Operand,
                above: impl RightOperand<'a, T> as Operand, b: R as Operand
            ) -> Expr<'a, T, R::Dim> where [T: Field] {
                Graph::from(banded::solve_tridiagonal([&below, x, &above], axis.index(), &b))
            }

            /// Solves a banded system along an axis of `b`, with pivoting.
            ///
            /// `widths` counts the diagonals below and above the main one. As in SciPy, the first axis of this
            /// operand has the diagonals from the highest down, with each element at the position of its
            /// column. Each is a vector along the axis, or broadcasts with `b`.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let bands = UsmArray::from_ndarray(&array![[2f32, 2.0], [1.0, 0.0]], &queue)?;
            /// let b = UsmArray::from_ndarray(&array![2f32, 5.0], &queue)?;
            /// assert_near!(bands.solve_banded(Axis(0), (1, 0), &b).eval()?, array![1.0, 2.0], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Singular`] for a matrix with a pivot of zero, and waits to find out.
            fn solve_banded[R: Operand<'a, T>](x, axis: Axis, widths: (usize, usize), b: R as Operand)
                -> Expr<'a, T, R::Dim> where [T: Field] {
                Graph::from(banded::solve_banded(x, widths, axis.index(), &b))
            }

            /// The inverse of each matrix.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1f32, 2.0], [0.0, 4.0]], &queue)?;
            /// assert_near!(a.inv().eval()?, array![[1.0, -0.5], [0.0, 0.25]], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Singular`] for a matrix with a pivot of zero, and waits to find out.
            fn inv[](x) -> Expr<'a, T, D> where [T: Field] {
                Graph::from(Factors::lu("inv", x).and_then(|it| it.inv("inv")))
            }

            /// The determinant of each matrix.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[4f32, 2.0], [2.0, 10.0]], &queue)?;
            /// assert_eq!(a.det().item()?, 36.0);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn det[](x) -> Expr<'a, T, Stack<D>> where [T: Field] {
                Graph::from(Factors::lu("det", x).and_then(|it| it.det("det")))
            }

            /// The sign of each determinant, and the logarithm of its magnitude.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[4f32, 2.0], [2.0, 10.0]], &queue)?;
            /// let (sign, ln) = a.sln_det().eval()?;
            /// assert_near!(sign.item()? * ln.item()?, 36f32.ln(), epsilon = 1e-5);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            #[doc(alias = "slogdet")]
            fn sln_det[](x) -> (Expr<'a, T, Stack<D>>, Expr<'a, T::Real, Stack<D>>)
                as (DynExpr, DynExpr) where [T: Field] {
                each::<2>(Factors::lu("sln_det", x).and_then(|it| it.sln_det("sln_det")))
            }

            /// The shortest solution that minimises `|a x - b|`, by the singular value decomposition.
            ///
            /// As in NumPy, a singular value counts as zero below `max(m, n)` epsilons of the greatest.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[3f32, 0.0], [0.0, 2.0], [4.0, 0.0]], &queue)?;
            /// let b = UsmArray::from_ndarray(&array![3f32, 4.0, 4.0], &queue)?;
            /// assert_near!(a.least_squares(&b).solution.eval()?, array![1.0, 2.0], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            #[doc(alias = "lstsq")]
            fn least_squares[R: Operand<'a, T>](x, b: R as Operand) -> LeastSquares<
                Expr<'a, T, <D as DotDim<R::Dim>>::Output>,
                Expr<'a, T::Real, <<D as DotDim<R::Dim>>::Output as Dimension>::Smaller>,
                Expr<'a, i64, Stack<D>>,
                Expr<'a, T::Real, D::Smaller>,
            > as LeastSquares<DynExpr, DynExpr, DynExpr, DynExpr> where [T: Field, D: DotDim<R::Dim>] {
                functions::least_squares(x, &b, None)
            }

            /// The pseudo-inverse of each matrix.
            ///
            /// A singular value counts as zero up to `rtol` of the greatest, by default `max(m, n)` epsilons.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[3f32, 0.0], [0.0, 2.0], [4.0, 0.0]], &queue)?;
            /// assert_near!(a.pinv(None).eval()?, array![[0.12, 0.0, 0.16], [0.0, 0.5, 0.0]], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn pinv[](x, rtol: Option<f64>) -> Expr<'a, T, D> where [T: Field] {
                Graph::from(functions::pinv(x, rtol))
            }
        }
    };
}
pub(crate) use solve_methods;

solve_methods!(define_methods);
