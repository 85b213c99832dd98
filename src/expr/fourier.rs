//! Discrete Fourier transforms.

use super::{Axes, Expr, define_methods};
use crate::algorithms::fourier::{self, FftAxes, Real};
use crate::element::{Element, Field, Float, dtype};
use crate::graph::Graph;
use crate::runtime::{MemorySpace, Placement};
use ndarray::{Dimension, Ix1};

/// Calls a macro with the list of transforms.
macro_rules! fourier_methods {
    ($with:ident) => {
        $with! {
            /// The discrete Fourier transform along one axis or several, in `n log n` for any length.
            ///
            /// [`FftAxes`] also takes lengths and a normalisation.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let x = UsmArray::from_ndarray(&array![1f32, 2.0, 3.0, 4.0], &queue)?;
            /// assert_near!(x.fft(Axis(0)).re().eval()?, array![10.0, -2.0, -2.0, -2.0], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            #[doc(alias = "fftn", alias = "fft2")]
            fn fft[](x, axes: impl Into<FftAxes>) -> Expr<'a, T::Complex, D> where [T: Field] {
                Graph::from(fourier::transform("fft", x, axes.into(), Real::Neither, false))
            }

            /// The inverse of [`fft`](Expr::fft).
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let x = UsmArray::from_ndarray(&array![1f32, 2.0, 3.0, 4.0], &queue)?;
            /// assert_near!(x.fft(Axis(0)).ifft(Axis(0)).re().eval()?, array![1.0, 2.0, 3.0, 4.0], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            #[doc(alias = "ifftn", alias = "ifft2")]
            fn ifft[](x, axes: impl Into<FftAxes>) -> Expr<'a, T::Complex, D> where [T: Field] {
                Graph::from(fourier::transform("ifft", x, axes.into(), Real::Neither, true))
            }

            /// The transform of a real signal, with only `n / 2 + 1` terms along the last axis given.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let x = UsmArray::from_ndarray(&array![1f32, 2.0, 3.0, 4.0], &queue)?;
            /// assert_near!(x.rfft(Axis(0)).im().eval()?, array![0.0, 2.0, 0.0], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            #[doc(alias = "rfftn", alias = "rfft2")]
            fn rfft[](x, axes: impl Into<FftAxes>) -> Expr<'a, T::Complex, D> where [T: Field + Float] {
                Graph::from(fourier::transform("rfft", x, axes.into(), Real::Input, false))
            }

            /// The inverse of [`rfft`](Expr::rfft). An odd length must be given in [`FftAxes`].
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let x = UsmArray::from_ndarray(&array![1f32, 2.0, 3.0, 4.0], &queue)?;
            /// assert_near!(x.rfft(Axis(0)).irfft(Axis(0)).eval()?, array![1.0, 2.0, 3.0, 4.0], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            #[doc(alias = "irfftn", alias = "irfft2")]
            fn irfft[](x, axes: impl Into<FftAxes>) -> Expr<'a, T::Real, D> where [T: Field] {
                Graph::from(fourier::transform("irfft", x, axes.into(), Real::Output, true))
            }

            /// The real transform of a signal with Hermitian symmetry, from its first half.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let x = UsmArray::from_ndarray(&array![1f32, 2.0, 3.0], &queue)?;
            /// assert_near!(x.hfft(Axis(0)).eval()?, array![8.0, -2.0, 0.0, -2.0], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn hfft[](x, axes: impl Into<FftAxes>) -> Expr<'a, T::Real, D> where [T: Field] {
                Graph::from(fourier::transform("hfft", x, axes.into(), Real::Output, false))
            }

            /// The inverse of [`hfft`](Expr::hfft).
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let x = UsmArray::from_ndarray(&array![1f32, 2.0, 3.0, 4.0], &queue)?;
            /// assert_near!(x.ihfft(Axis(0)).im().eval()?, array![0.0, -0.5, 0.0], epsilon = 1e-4);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn ihfft[](x, axes: impl Into<FftAxes>) -> Expr<'a, T::Complex, D> where [T: Field + Float] {
                Graph::from(fourier::transform("ihfft", x, axes.into(), Real::Input, true))
            }

            /// With the zero frequency rolled to the middle of some axes.
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let x = UsmArray::from_ndarray(&array![0, 1, 2, -2, -1], &queue)?;
            /// assert_eq!(x.fftshift(Axis(0)).to_vec()?, [-2, -1, 0, 1, 2]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn fftshift[](x, axes: impl Axes as Axes) -> Expr<'a, T, D> where [] {
                Graph::from(fourier::shift("fftshift", x, axes, 1))
            }

            /// The inverse of [`fftshift`](Expr::fftshift).
            ///
            /// ```
            /// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
            /// # use approx::assert_abs_diff_eq as assert_near;
            /// # let queue = Queue::new()?;
            /// let x = UsmArray::from_ndarray(&array![-2, -1, 0, 1, 2], &queue)?;
            /// assert_eq!(x.ifftshift(Axis(0)).to_vec()?, [0, 1, 2, -2, -1]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn ifftshift[](x, axes: impl Axes as Axes) -> Expr<'a, T, D> where [] {
                Graph::from(fourier::shift("ifftshift", x, axes, -1))
            }
        }
    };
}
pub(crate) use fourier_methods;

fourier_methods!(define_methods);

/// The frequency of each term of [`Expr::fft`], for `len` samples that are `spacing` apart.
///
/// ```
/// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
/// # use approx::assert_abs_diff_eq as assert_near;
/// # let queue = Queue::new()?;
/// assert_eq!(usm_ndarray::fftfreq::<f32>(4, 0.5, &queue).to_vec()?, [0.0, 0.5, -1.0, -0.5]);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
pub fn fftfreq<T: Float>(len: usize, spacing: f64, at: impl Placement) -> Expr<'static, T, Ix1> {
    Expr::new(
        fourier::frequencies("fftfreq", (len, spacing), false, dtype::<T>(), MemorySpace::of(at))
            .into(),
    )
}

/// The frequency of each term of [`Expr::rfft`], for `len` samples that are `spacing` apart.
///
/// ```
/// # use usm_ndarray::{ndarray::array, num_complex::Complex, prelude::*};
/// # use approx::assert_abs_diff_eq as assert_near;
/// # let queue = Queue::new()?;
/// assert_eq!(usm_ndarray::rfftfreq::<f32>(4, 0.5, &queue).to_vec()?, [0.0, 0.5, 1.0]);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
pub fn rfftfreq<T: Float>(len: usize, spacing: f64, at: impl Placement) -> Expr<'static, T, Ix1> {
    Expr::new(
        fourier::frequencies("rfftfreq", (len, spacing), true, dtype::<T>(), MemorySpace::of(at))
            .into(),
    )
}
