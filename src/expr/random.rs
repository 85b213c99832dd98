//! Random numbers as expressions.

use super::Expr;
use crate::algorithms::random::{self, Philox};
use crate::element::{Float, Integer, Scalar, dtype};
#[cfg(doc)]
use crate::error::Error;
use crate::runtime::{MemorySpace, Placement};
use ndarray::{Dimension, IntoDimension, Ix1};
use std::ops::RangeBounds;

/// A source of random numbers: Philox4x32-10. It is not for secrets.
///
/// A draw is an expression, so it fuses and takes no memory, and it has the same values however
/// often it is evaluated. The seed is the key. The counter of an element is its row-major position
/// in its low 64 bits, and the number of draws before in its high 64.
///
/// ```
/// # use usm_ndarray::prelude::*;
/// # let queue = Queue::new()?;
/// let mut rng = Rng::new(42);
/// let [x, y] = [(); 2].map(|()| rng.uniform::<f32, _>(100_000, &queue));
/// let hits = (x.pow2() + y.pow2()).less(1.0).count_nonzero().item()?;
/// assert!((hits as f32 / 25_000.0 - std::f32::consts::PI).abs() < 0.03);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rng(pub(crate) Philox);

impl Rng {
    /// The same seed gives the same draws, in the same order, in every run.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let [first, second] = [(); 2].map(|()| Rng::new(7).uniform::<f32, _>(5, &queue));
    /// assert_eq!(first.to_vec()?, second.to_vec()?);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn new(seed: u64) -> Self {
        Self(Philox::new(seed))
    }

    /// Uniformly distributed over `[0, 1)`, with the same bits on every device.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let x = Rng::new(1).uniform::<f32, _>(10_000, &queue);
    /// assert!(x.min().item()? >= 0.0 && x.max().item()? < 1.0);
    /// assert!((x.mean().item()? - 0.5).abs() < 0.02);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::TooManyAxes`] or [`Error::TooLarge`] if the shape is past the
    /// limits.
    #[doc(alias = "random", alias = "rand")]
    pub fn uniform<T: Float, E: IntoDimension>(
        &mut self,
        shape: E,
        at: impl Placement,
    ) -> Expr<'static, T, E::Dim> {
        let bits = self.0.draw("uniform", shape.into_dimension().slice(), MemorySpace::of(at));
        Expr::new(random::uniform(bits, dtype::<T>()))
    }

    /// From the normal distribution of mean 0 and variance 1. Devices may differ in the last bits.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let x = Rng::new(1).normal::<f32, _>(10_000, &queue);
    /// assert!(x.mean().item()?.abs() < 0.05);
    /// assert!((x.std(0.0).item()? - 1.0).abs() < 0.05);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::TooManyAxes`] or [`Error::TooLarge`] if the shape is past the
    /// limits.
    #[doc(alias = "standard_normal", alias = "randn")]
    pub fn normal<T: Float, E: IntoDimension>(
        &mut self,
        shape: E,
        at: impl Placement,
    ) -> Expr<'static, T, E::Dim> {
        let bits = self.0.draw("normal", shape.into_dimension().slice(), MemorySpace::of(at));
        Expr::new(random::normal(bits, dtype::<T>()))
    }

    /// Uniformly distributed over a range such as `0..6` or `1..=6`, and the same on every device.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let dice = Rng::new(1).integers(1..=6u8, 1000, &queue);
    /// assert_eq!(dice.unique_values()?.to_vec()?, [1, 2, 3, 4, 5, 6]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::InvalidArgument`] if the range is empty, and
    /// [`Error::TooManyAxes`] or [`Error::TooLarge`] if the shape is past the limits.
    #[doc(alias = "randint")]
    pub fn integers<T: Integer, E: IntoDimension>(
        &mut self,
        range: impl RangeBounds<T>,
        shape: E,
        at: impl Placement,
    ) -> Expr<'static, T, E::Dim> {
        let bits = self.0.draw("integers", shape.into_dimension().slice(), MemorySpace::of(at));
        let bounds =
            [range.start_bound(), range.end_bound()].map(|bound| bound.map(|&n| Scalar::new(n)));
        Expr::new(random::integers(bits, dtype::<T>(), bounds).into())
    }

    /// The numbers below `n` in a random order, which is the same on every device.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let order = Rng::new(1).permutation(5, &queue);
    /// assert_eq!(order.sort(Axis(0)).to_vec()?, [0, 1, 2, 3, 4]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::TooLarge`] if the size of `n` elements overflows `isize`.
    pub fn permutation(&mut self, n: usize, at: impl Placement) -> Expr<'static, i64, Ix1> {
        Expr::new(random::permutation(self.0.draw("permutation", &[n], MemorySpace::of(at))))
    }
}
