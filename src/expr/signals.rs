//! Methods on sampled functions: interpolation, derivatives, integrals and filters.

use super::{Expr, Operand, RightOperand, define_methods};
use crate::algorithms::calculus;
use crate::algorithms::convolution::{self, Boundary};
use crate::element::{Element, Float, Inexact, Numeric};
#[cfg(doc)]
use crate::error::Error;
use crate::graph::Graph;
use ndarray::{Axis, Dimension, Ix1, RemoveAxis};

/// Calls a macro with the list of these methods.
macro_rules! signals_methods {
    ($with:ident) => {
        $with! {
            /// At each element, the piecewise linear function through some points.
            ///
            /// Beyond the first and the last point it has their values.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let xs = UsmArray::from_slice(&[0f32, 2.0], &queue)?;
            /// let ys = UsmArray::from_slice(&[10f32, 20.0], &queue)?;
            /// let a = UsmArray::from_slice(&[-1f32, 0.5], &queue)?;
            /// assert_eq!(a.interp(&xs, &ys).to_vec()?, [10.0, 12.5]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::ShapeMismatch`] if the vectors are empty or differ in
            /// length, and [`Error::InvalidArgument`] unless `xs` ascends. It waits for that check.
            fn interp[](
                x,
                xs: impl Operand<'a, T, Dim = Ix1> as Operand,
                ys: impl Operand<'a, T, Dim = Ix1> as Operand
            ) -> Expr<'a, T, D> where [T: Float] {
                Graph::from(calculus::interp(x, &xs, &ys))
            }

            /// The derivative along an axis, by central differences and one-sided ones at the ends.
            ///
            /// `spacing` is the step between samples, or a vector of their coordinates.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[0f32, 1.0, 4.0], &queue)?;
            /// assert_eq!(a.gradient(Axis(0), 0.5).to_vec()?, [2.0, 4.0, 6.0]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis, and
            /// [`Error::ShapeMismatch`] unless `spacing` is a scalar or a vector as long as that.
            /// It gives [`Error::InvalidArgument`] for fewer than two samples.
            fn gradient[](x, axis: Axis, spacing: impl RightOperand<'a, T> as Operand)
                -> Expr<'a, T, D> where [T: Inexact] {
                Graph::from(calculus::gradient(x, axis.index(), &spacing))
            }

            /// The integral along an axis, by the trapezoidal rule.
            ///
            /// `spacing` is the step between samples, or a vector of their coordinates.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[0f32, 1.0, 4.0], &queue)?;
            /// assert_eq!(a.trapezoid(Axis(0), 1.0).item()?, 3.0);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::Axis`] if there is no such axis, and
            /// [`Error::ShapeMismatch`] unless `spacing` is a scalar or a vector as long as that.
            #[doc(alias = "trapz")]
            fn trapezoid[](x, axis: Axis, spacing: impl RightOperand<'a, T> as Operand)
                -> Expr<'a, T, D::Smaller> where [T: Inexact, D: RemoveAxis] {
                Graph::from(calculus::trapezoid(x, axis.index(), &spacing))
            }

            /// The convolution with weights of the same rank, as SciPy's.
            ///
            /// It is summed directly, in time that follows the elements times the weights.
            ///
            /// ```
            /// # use usm_ndarray::{Boundary, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2, 3], &queue)?;
            /// let weights = UsmArray::from_slice(&[1, 0, -1], &queue)?;
            /// assert_eq!(a.convolve(&weights, Boundary::Nearest).to_vec()?, [1, 2, 1]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::ShapeMismatch`] if the ranks differ, there are no
            /// weights, or for `Valid` neither fits inside the other.
            fn convolve[](
                x, weights: impl Operand<'a, T, Dim = D> as Operand, edges: Boundary<T> as Boundary
            ) -> Expr<'a, T, D> where [T: Numeric] {
                Graph::from(convolution::convolve(x, &weights, edges))
            }

            /// The sum of each window times the conjugate weights, as SciPy's.
            ///
            /// ```
            /// # use usm_ndarray::{Boundary, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2, 3], &queue)?;
            /// let weights = UsmArray::from_slice(&[1, 0, -1], &queue)?;
            /// assert_eq!(a.correlate(&weights, Boundary::Nearest).to_vec()?, [-1, -2, -1]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            ///
            /// # Errors
            /// Evaluating it gives [`Error::ShapeMismatch`] if the ranks differ, there are no
            /// weights, or for `Valid` neither fits inside the other.
            fn correlate[](
                x, weights: impl Operand<'a, T, Dim = D> as Operand, edges: Boundary<T> as Boundary
            ) -> Expr<'a, T, D> where [T: Numeric] {
                Graph::from(convolution::correlate(x, &weights, edges))
            }
        }
    };
}
pub(crate) use signals_methods;
signals_methods!(define_methods);
