//! New 1-D arrays of evenly spaced values.

use super::UsmArray;
use crate::algorithms::spaced;
use crate::element::{Element, Float, Numeric, Ordered, Scalar};
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::runtime::{MemorySpace, Placement};
use ndarray::Ix1;

impl<T: Float> UsmArray<T, Ix1> {
    /// `base` to the power of `n` evenly spaced values from `start` to `end`. As in ndarray, a
    /// negative base makes every value negative.
    ///
    /// A power that the type can hold is exact.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// let a = UsmArray::logspace(10f32, -1.0, 2.0, 4, &Queue::new()?)?;
    /// assert_eq!(a.to_vec()?, [0.1, 1.0, 10.0, 100.0]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only a [device error](Error#device-errors), such as [`Error::OutOfMemory`].
    pub fn logspace(base: T, start: T, end: T, n: usize, at: impl Placement) -> Result<Self> {
        spaced::logspace([base, start, end].map(Scalar::new), n, &MemorySpace::of(at))
            .map(Self::from_output)
    }

    /// `n` values in a constant ratio, from exactly `start` to exactly `end`.
    ///
    /// A value that the type can hold is exact. An end that is the nearest float to a power of ten
    /// stands for that power.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// let a = UsmArray::geomspace(0.01f32, 100.0, 5, &Queue::new()?)?;
    /// assert_eq!(a.to_vec()?, [0.01, 0.1, 1.0, 10.0, 100.0]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if the ends differ in sign, or either is zero or NaN. Otherwise
    /// a [device error](Error#device-errors), such as [`Error::OutOfMemory`].
    pub fn geomspace(start: T, end: T, n: usize, at: impl Placement) -> Result<Self> {
        spaced::geomspace([start, end].map(Scalar::new), n, &MemorySpace::of(at))
            .map(Self::from_output)
    }
}

impl<T: Element> UsmArray<T, Ix1> {
    /// `start`, `start + step` and so on, up to but not including `end`.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// assert_eq!(UsmArray::range(5, -2, -3, &Queue::new()?)?.to_vec()?, [5, 2, -1]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if `step` is zero or NaN, an end is not finite, or the number of
    /// elements overflows `isize`. Otherwise a [device error](Error#device-errors), such as
    /// [`Error::OutOfMemory`].
    #[doc(alias = "arange")]
    pub fn range(start: T, end: T, step: T, at: impl Placement) -> Result<Self>
    where
        T: Numeric + Ordered,
    {
        spaced::range([start, end, step].map(Scalar::new), &MemorySpace::of(at))
            .map(Self::from_output)
    }

    /// `n` evenly spaced values, from exactly `start` to exactly `end`.
    ///
    /// They are computed with twice the precision of `f32` or `f64` and then rounded, so they are
    /// in order, and one that the type can hold is exact.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// let a = UsmArray::linspace(-1f32, 2.0, 31, &Queue::new()?)?;
    /// assert_eq!(a.to_vec()?[9..13], [-0.1, 0.0, 0.1, 0.2]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Only a [device error](Error#device-errors), such as [`Error::OutOfMemory`].
    pub fn linspace(start: T, end: T, n: usize, at: impl Placement) -> Result<Self>
    where
        T: Float,
    {
        spaced::linspace([start, end].map(Scalar::new), n, &MemorySpace::of(at))
            .map(Self::from_output)
    }
}
