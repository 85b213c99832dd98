//! Factorisations. The factors of one share their work if they are evaluated together.

use crate::algorithms::linalg::functions::each;
use crate::algorithms::linalg::solves;
use crate::algorithms::linalg::spectra::{self, Vectors};
use crate::algorithms::linalg::stacks::UPLO;
use crate::element::{Element, Field};
#[cfg(doc)]
use crate::error::Error;
use crate::expr::{Expr, define_methods};
use crate::graph::Graph;
use ndarray::Dimension;

/// Calls a macro with the list of factorisations.
macro_rules! factor_methods {
    ($with:ident) => {
        $with! {
            /// The Cholesky factor of each Hermitian matrix, of which only this triangle is read.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[4f32, 2.0], [2.0, 10.0]], &queue)?;
            /// assert_near!(a.cholesky(UPLO::Lower).eval()?, array![[2.0, 0.0], [1.0, 3.0]], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it may give [`Error::NotPositiveDefinite`], and waits to find out.
            fn cholesky[](x, side: UPLO) -> Expr<'a, T, D> where [T: Field] {
                Graph::from(solves::cholesky("cholesky", x, side))
            }

            /// The row of each matrix that each row of `l u` is, and then those factors.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[1f32, 2.0], [4.0, 4.0]], &queue)?;
            /// let (rows, l, u) = a.lu().eval()?;
            /// assert_eq!(l.dot(&u).eval()?, a.select(Axis(0), &rows).eval()?);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn lu[](x) -> (Expr<'a, i64, D::Smaller>, Expr<'a, T, D>, Expr<'a, T, D>)
                as (DynExpr, DynExpr, DynExpr) where [T: Field] {
                each::<3>(solves::lu(x))
            }

            /// Orthonormal columns and an upper triangle whose product is each matrix.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[3f32, 0.0], [0.0, 2.0], [4.0, 0.0]], &queue)?;
            /// let (q, r) = a.qr().eval()?;
            /// assert_eq!(q.dim(), (3, 2));
            /// assert_near!(q.dot(&r).eval()?, a, epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn qr[](x) -> (Expr<'a, T, D>, Expr<'a, T, D>) as (DynExpr, DynExpr) where [T: Field] {
                each::<2>(spectra::qr("qr", x, false))
            }

            /// As [`qr`](Expr::qr), but with a square first factor.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[3f32, 0.0], [0.0, 2.0], [4.0, 0.0]], &queue)?;
            /// let (q, r) = a.qr_complete().eval()?;
            /// assert_eq!(q.dim(), (3, 3));
            /// assert_near!(q.dot(&r).eval()?, a, epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn qr_complete[](x) -> (Expr<'a, T, D>, Expr<'a, T, D>) as (DynExpr, DynExpr) where [T: Field] {
                each::<2>(spectra::qr("qr_complete", x, true))
            }

            /// The ascending eigenvalues of each Hermitian matrix, and their vectors as columns.
            ///
            /// Only this triangle is read. A matrix that is not finite gives NaN.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[2f32, 1.0], [1.0, 2.0]], &queue)?;
            /// let (values, vectors) = a.eigh(UPLO::Lower).eval()?;
            /// assert_near!(a.dot(&vectors).eval()?, (&vectors * &values).eval()?, epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn eigh[](x, side: UPLO) -> (Expr<'a, T::Real, D::Smaller>, Expr<'a, T, D>)
                as (DynExpr, DynExpr) where [T: Field] {
                each::<2>(spectra::eigh("eigh", x, side, true))
            }

            /// The eigenvalues of [`eigh`](Expr::eigh) alone.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[2f32, 1.0], [1.0, 2.0]], &queue)?;
            /// assert_near!(a.eigvalsh(UPLO::Lower).eval()?, array![1.0, 3.0], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn eigvalsh[](x, side: UPLO) -> Expr<'a, T::Real, D::Smaller> where [T: Field] {
                Graph::from(spectra::eigh("eigvalsh", x, side, false).map(|it| it.0))
            }

            /// The eigenvalues of each matrix, and their right vectors as columns of length 1.
            ///
            /// It runs on the host. A matrix that is not finite gives NaN.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[0f32, -2.0], [2.0, 0.0]], &queue)?;
            /// # #[cfg(feature = "linalg")] {
            /// let (values, vectors) = a.eig().eval()?;
            /// let residual = a.cast::<Complex<f32>>().dot(&vectors) - &vectors * &values;
            /// assert!(residual.norm().item()? < 1e-5);
            /// # }
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Unsupported`] without the `linalg` feature.
            fn eig[](x) -> (Expr<'a, T::Complex, D::Smaller>, Expr<'a, T::Complex, D>)
                as (DynExpr, DynExpr) where [T: Field] {
                each::<2>(spectra::eig("eig", x, true))
            }

            /// The eigenvalues of [`eig`](Expr::eig) alone.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[0f32, -2.0], [2.0, 0.0]], &queue)?;
            /// # #[cfg(feature = "linalg")]
            /// assert_near!(a.eigvals().im().abs().eval()?, array![2.0, 2.0], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Unsupported`] without the `linalg` feature.
            fn eigvals[](x) -> Expr<'a, T::Complex, D::Smaller> where [T: Field] {
                Graph::from(spectra::eig("eigvals", x, false).map(|it| it.0))
            }

            /// The square `u`, descending singular values and square `v^H` of each matrix.
            ///
            /// A matrix that is not finite gives NaN.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[3f32, 0.0], [0.0, 2.0], [4.0, 0.0]], &queue)?;
            /// let (u, s, vt) = a.svd().eval()?;
            /// assert_eq!((u.dim(), vt.dim()), ((3, 3), (2, 2)));
            /// assert_near!(s, array![5.0, 2.0], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn svd[](x) -> (Expr<'a, T, D>, Expr<'a, T::Real, D::Smaller>, Expr<'a, T, D>)
                as (DynExpr, DynExpr, DynExpr) where [T: Field] {
                each::<3>(spectra::svd("svd", x, Vectors::Full))
            }

            /// As [`svd`](Expr::svd), but with only one vector on each side for each value.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[3f32, 0.0], [0.0, 2.0], [4.0, 0.0]], &queue)?;
            /// let (u, s, vt) = a.thin_svd().eval()?;
            /// assert_eq!((u.dim(), vt.dim()), ((3, 2), (2, 2)));
            /// assert_near!(s, array![5.0, 2.0], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn thin_svd[](x) -> (Expr<'a, T, D>, Expr<'a, T::Real, D::Smaller>, Expr<'a, T, D>)
                as (DynExpr, DynExpr, DynExpr) where [T: Field] {
                each::<3>(spectra::svd("thin_svd", x, Vectors::Thin))
            }

            /// The singular values of [`svd`](Expr::svd) alone.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_ndarray(&array![[3f32, 0.0], [0.0, 2.0], [4.0, 0.0]], &queue)?;
            /// assert_near!(a.singular_values().eval()?, array![5.0, 2.0], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            #[doc(alias = "svdvals")]
            fn singular_values[](x) -> Expr<'a, T::Real, D::Smaller> where [T: Field] {
                Graph::from(spectra::svd("singular_values", x, Vectors::None).map(|it| it.1))
            }
        }
    };
}
pub(crate) use factor_methods;

factor_methods!(define_methods);
