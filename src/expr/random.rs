//! Random numbers as expressions.

use super::operand::graph;
use super::{Expr, Operand};
use crate::algorithms::distributions;
use crate::algorithms::random::{self, Philox};
use crate::element::{Element, Float, Integer, Numeric, Ordered, Scalar, dtype};
#[cfg(doc)]
use crate::error::Error;
use crate::runtime::{MemorySpace, Placement};
use ndarray::{Axis, Dimension, IntoDimension, Ix1};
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

    /// Its seed and its count of draws, for a checkpoint.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// assert_eq!(Rng::new(7).state(), [7, 0]);
    /// ```
    #[inline]
    pub fn state(&self) -> [u64; 2] {
        [self.0.key, self.0.draws]
    }

    /// The generator that goes on from a [`state`](Self::state).
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let mut rng = Rng::new(7);
    /// let _first = rng.uniform::<f32, _>(5, &queue);
    /// let restored = Rng::from_state(rng.state()).uniform::<f32, _>(5, &queue);
    /// assert_eq!(restored.to_vec()?, rng.uniform::<f32, _>(5, &queue).to_vec()?);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[inline]
    pub fn from_state([seed, draws]: [u64; 2]) -> Self {
        let mut rng = Self::new(seed);
        rng.0.draws = draws;
        rng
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

    /// From the exponential distribution of mean 1.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let x = Rng::new(1).exponential::<f32, _>(10_000, &queue);
    /// assert!((x.mean().item()? - 1.0).abs() < 0.05);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::TooManyAxes`] or [`Error::TooLarge`] if the shape is past the
    /// limits.
    #[doc(alias = "standard_exponential")]
    pub fn exponential<T: Float, E: IntoDimension>(
        &mut self,
        shape: E,
        at: impl Placement,
    ) -> Expr<'static, T, E::Dim> {
        let bits = self.0.draw("exponential", shape.into_dimension().slice(), MemorySpace::of(at));
        Expr::new(distributions::exponential(bits, dtype::<T>()))
    }

    /// From the gamma distribution of shape `k` and scale 1, by Marsaglia and Tsang's method.
    ///
    /// Here and below, a parameter is a scalar or an array. Devices may differ in a few elements.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let x = Rng::new(1).gamma(2f32, 10_000, &queue);
    /// assert!((x.mean().item()? - 2.0).abs() < 0.07);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::InvalidArgument`] unless `k` is finite and not negative, which
    /// for an array takes a wait, and [`Error::BroadcastTo`] unless each parameter broadcasts to
    /// the shape.
    #[doc(alias = "standard_gamma")]
    pub fn gamma<'a, T: Float, E: IntoDimension>(
        &mut self,
        k: impl Operand<'a, T>,
        shape: E,
        at: impl Placement,
    ) -> Expr<'a, T, E::Dim> {
        let counters =
            self.0.counters("gamma", shape.into_dimension().slice(), MemorySpace::of(at));
        Expr::new(distributions::gamma(counters, &graph(k)).into())
    }

    /// From the beta distribution, whose mean is `a / (a + b)`.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let x = Rng::new(1).beta(1f32, 3.0, 10_000, &queue);
    /// assert!((x.mean().item()? - 0.25).abs() < 0.01);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::InvalidArgument`] unless both are finite and positive, which
    /// for an array takes a wait, and [`Error::BroadcastTo`] unless each parameter broadcasts to
    /// the shape.
    pub fn beta<'a, T: Float, E: IntoDimension>(
        &mut self,
        a: impl Operand<'a, T>,
        b: impl Operand<'a, T>,
        shape: E,
        at: impl Placement,
    ) -> Expr<'a, T, E::Dim> {
        let counters = self.0.counters("beta", shape.into_dimension().slice(), MemorySpace::of(at));
        Expr::new(distributions::beta(counters, [graph(a), graph(b)]).into())
    }

    /// From Poisson's distribution, by inversion or by Hörmann's transformed rejection.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let x = Rng::new(1).poisson(4f32, 10_000, &queue);
    /// assert!((x.cast::<f32>().mean().item()? - 4.0).abs() < 0.1);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::InvalidArgument`] unless the mean is from 0 to 2^62, which for
    /// an array takes a wait, and [`Error::BroadcastTo`] unless each parameter broadcasts to the
    /// shape.
    pub fn poisson<'a, T: Float, E: IntoDimension>(
        &mut self,
        mean: impl Operand<'a, T>,
        shape: E,
        at: impl Placement,
    ) -> Expr<'a, i64, E::Dim> {
        let counters =
            self.0.counters("poisson", shape.into_dimension().slice(), MemorySpace::of(at));
        Expr::new(distributions::poisson(counters, &graph(mean)))
    }

    /// The successes in so many trials, each of probability `p`.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let x = Rng::new(1).binomial(10, 0.3f32, 10_000, &queue);
    /// assert!((x.cast::<f32>().mean().item()? - 3.0).abs() < 0.1);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::InvalidArgument`] unless the trials are from 0 to 2^62 and `p`
    /// is from 0 to 1, which for an array takes a wait, and [`Error::BroadcastTo`] unless each
    /// parameter broadcasts to the shape.
    pub fn binomial<'a, N: Integer, T: Float, E: IntoDimension>(
        &mut self,
        trials: impl Operand<'a, N>,
        p: impl Operand<'a, T>,
        shape: E,
        at: impl Placement,
    ) -> Expr<'a, i64, E::Dim> {
        let counters =
            self.0.counters("binomial", shape.into_dimension().slice(), MemorySpace::of(at));
        Expr::new(distributions::binomial(counters, &graph(trials), &graph(p)).into())
    }

    /// Positions in a vector of weights, each drawn with a probability in proportion to its weight.
    ///
    /// [`select`](Expr::select) turns them into values. For equal weights, use [`integers`](Self::integers).
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let weights = UsmArray::from_slice(&[1f32, 0.0, 3.0], &queue)?;
    /// let counts = Rng::new(1).choice(&weights, 1000).bincount(3)?.to_vec()?;
    /// assert!(counts[1] == 0 && counts[2] > 2 * counts[0]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::InvalidArgument`] if a weight is negative or not finite, or
    /// none is above zero. It waits for that check.
    pub fn choice<'a, T: Numeric + Ordered, E: IntoDimension>(
        &mut self,
        weights: impl Operand<'a, T, Dim = Ix1>,
        shape: E,
    ) -> Expr<'a, i64, E::Dim> {
        let (weights, shape) = (graph(weights), shape.into_dimension());
        Expr::new(
            self.0
                .draw_beside("choice", shape.slice(), &weights)
                .and_then(|bits| distributions::choice(bits, &weights))
                .into(),
        )
    }

    /// As [`choice`](Self::choice), but without replacement, in the order drawn.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let weights = UsmArray::from_slice(&[1f32, 0.0, 3.0], &queue)?;
    /// assert_eq!(Rng::new(1).choice_distinct(&weights, 2).sort(Axis(0)).to_vec()?, [0, 2]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`choice`](Self::choice), and [`Error::InvalidArgument`] if fewer than `count`
    /// weights are above zero.
    pub fn choice_distinct<'a, T: Numeric + Ordered>(
        &mut self,
        weights: impl Operand<'a, T, Dim = Ix1>,
        count: usize,
    ) -> Expr<'a, i64, Ix1> {
        let weights = graph(weights);
        let bits = weights
            .shape()
            .and_then(|shape| self.0.draw_beside("choice_distinct", shape, &weights));
        Expr::new(
            bits.and_then(|bits| distributions::choice_distinct(bits, &weights, count)).into(),
        )
    }

    /// The slices along an axis, in a random order.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_slice(&[1, 2, 3], &queue)?;
    /// assert_eq!(Rng::new(1).shuffled(Axis(0), &a).sort(Axis(0)).to_vec()?, [1, 2, 3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Evaluating it gives [`Error::Axis`] if there is no such axis.
    #[doc(alias = "shuffle")]
    pub fn shuffled<'a, T: Element, R: Operand<'a, T>>(
        &mut self,
        axis: Axis,
        x: R,
    ) -> Expr<'a, T, R::Dim> {
        Expr::new(random::shuffled(&mut self.0, &graph(x), axis.index()).into())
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
