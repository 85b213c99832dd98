//! Factorisations that are kept, to be used again.

use crate::algorithms::linalg::functions::each;
use crate::algorithms::linalg::solves::Factors;
use crate::algorithms::linalg::stacks::UPLO;
use crate::element::{Element, Field};
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::expr::operand::graph;
use crate::expr::{DotDim, Expr, Operand, Stack, Typed, define_methods};
use ndarray::Dimension;
use std::marker::PhantomData;

/// The LU or Cholesky factors of a stack of matrices, in memory. A clone shares them.
#[derive(Clone)]
#[doc(alias = "LUFactorized", alias = "CholeskyFactorized")]
pub struct Factorized<T, D>(Factors, PhantomData<(T, D)>);

impl<T, D> Typed<Factorized<T, D>> for Factors {
    fn typed(self) -> Factorized<T, D> {
        Factorized(self, PhantomData)
    }
}

impl<T: Field, D: Dimension> Factorized<T, D> {
    /// As [`Expr::solve`].
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
    /// # use approx::assert_abs_diff_eq as assert_near;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[4f32, 2.0], [2.0, 10.0]], &queue)?;
    /// let factors = a.factorize()?;
    /// let b = UsmArray::from_ndarray(&array![8f32, 22.0], &queue)?;
    /// assert_near!(factors.solve(&b).eval()?, array![1.0, 2.0], epsilon = 1e-4);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn solve<'a, R: Operand<'a, T>>(&self, b: R) -> Expr<'a, T, <D as DotDim<R::Dim>>::Output>
    where
        D: DotDim<R::Dim>,
    {
        Expr::new(self.0.solve("solve", &graph(b)).into())
    }

    /// As [`Expr::inv`].
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
    /// # use approx::assert_abs_diff_eq as assert_near;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[4f32, 2.0], [2.0, 10.0]], &queue)?;
    /// let factors = a.factorize()?;
    /// assert_near!(factors.inv().dot(&a).eval()?, array![[1.0, 0.0], [0.0, 1.0]], epsilon = 1e-4);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn inv(&self) -> Expr<'static, T, D> {
        Expr::new(self.0.inv("inv").into())
    }

    /// As [`Expr::det`].
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
    /// # use approx::assert_abs_diff_eq as assert_near;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[4f32, 2.0], [2.0, 10.0]], &queue)?;
    /// let factors = a.factorize()?;
    /// assert_eq!(factors.det().item()?, 36.0);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn det(&self) -> Expr<'static, T, Stack<D>> {
        Expr::new(self.0.det("det").into())
    }

    /// As [`Expr::sln_det`].
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
    /// # use approx::assert_abs_diff_eq as assert_near;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[4f32, 2.0], [2.0, 10.0]], &queue)?;
    /// let factors = a.factorize()?;
    /// assert_eq!(factors.sln_det().0.item()?, 1.0);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[allow(clippy::type_complexity, reason = "an alias would hide the types")]
    pub fn sln_det(&self) -> (Expr<'static, T, Stack<D>>, Expr<'static, T::Real, Stack<D>>) {
        each::<2>(self.0.sln_det("sln_det")).typed()
    }
}

/// Calls a macro with the list of the methods that keep factors.
macro_rules! keeping_methods {
    ($with:ident) => {
        $with! {
            /// Computes the LU factors of each matrix, to be used again.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[4f32, 2.0], [2.0, 10.0]], &queue)?;
            /// let factors = a.factorize()?;
            /// let b = UsmArray::from_ndarray(&array![8f32, 22.0], &queue)?;
            /// assert_near!(factors.solve(&b).eval()?, array![1.0, 2.0], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// [`Error::InvalidArgument`] unless the matrices are square, and those of [`eval`](Expr::eval).
            #[doc(alias = "lu_factor")]
            fn factorize[](x) -> Result<Factorized<T, D>> as Result<DynFactorized> where [T: Field] {
                Factors::lu("factorize", x).and_then(|it| it.evaluated("factorize"))
            }

            /// Computes the Cholesky factors of each matrix from this triangle, to be used again.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[4f32, 2.0], [2.0, 10.0]], &queue)?;
            /// assert_eq!(a.factorizec(UPLO::Lower)?.det().item()?, 36.0);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// [`Error::NotPositiveDefinite`], and those of [`factorize`](Expr::factorize).
            #[doc(alias = "cho_factor")]
            fn factorizec[](x, side: UPLO) -> Result<Factorized<T, D>> as Result<DynFactorized>
                where [T: Field] {
                Factors::cholesky("factorizec", x, side).and_then(|it| it.evaluated("factorizec"))
            }
        }
    };
}
pub(crate) use keeping_methods;

keeping_methods!(define_methods);
