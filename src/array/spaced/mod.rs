//! New 1-D arrays of evenly spaced values.

mod arithmetic;
mod double_double;
mod geometric;

use super::UsmArray;
use crate::element::{Element, Float, Numeric, Ordered, Scalar, dtype};
use crate::error::{Error, Result};
use crate::expr::create::index_dtype;
use crate::plan::{self, Graph, Output, unwritten};
use crate::runtime::{Place, Placement};
use double_double::DoubleDouble;
use ndarray::{Ix1, Order};
use usm_kernels::DType;
use usm_kernels::ops::Op;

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
    /// If the device lacks the type, or has no room for the array.
    pub fn logspace(base: T, start: T, end: T, n: usize, at: impl Placement) -> Result<Self> {
        let [base, start, end] = [base, start, end].map(|x| Scalar::new(x).as_f64());
        build("logspace", dtype::<T>(), n, &Place::of(at), |sequence| {
            let logs = [start, end].map(|power| DoubleDouble::ln(base.abs()) * power.into());
            sequence.geometric(logs, base.signum()).unwrap_or_else(|| {
                let powers = sequence.scalar(base.abs()).with(Op::Pow, &sequence.even(start, end));
                Ok(powers.with(Op::Mul, &sequence.scalar(base.signum())))
            })
        })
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
    /// If the ends differ in sign, or either is zero or NaN. Otherwise as for
    /// [`logspace`](Self::logspace).
    pub fn geomspace(start: T, end: T, n: usize, at: impl Placement) -> Result<Self> {
        let logs = [start, end].map(|x| geometric::ln_of_end(Scalar::new(x.abs()), x.is_normal()));
        let [start, end] = [start, end].map(|x| Scalar::new(x).as_f64());
        if start == 0.0 || end == 0.0 || start.signum() != end.signum() {
            let reason = format!("no constant ratio leads from {start} to {end}");
            return Err(Error::invalid("geomspace", reason));
        }
        build("geomspace", dtype::<T>(), n, &Place::of(at), |sequence| {
            // Only an infinite end has no table, and then all between the ends is infinite.
            let inside = sequence.geometric(logs, start.signum());
            let inside = inside.unwrap_or_else(|| Ok(sequence.scalar(start + end)))?;
            Ok(sequence.with_ends(&inside, start, end))
        })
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
    /// If `step` is zero or NaN, or an end is not finite. Otherwise as for
    /// [`linspace`](Self::linspace).
    #[doc(alias = "arange")]
    pub fn range(start: T, end: T, step: T, at: impl Placement) -> Result<Self>
    where
        T: Numeric + Ordered,
    {
        let [start, end, step] = [start, end, step].map(Scalar::new);
        let len = arithmetic::range_len(start, end, step)?;
        build("range", dtype::<T>(), len, &Place::of(at), |sequence| {
            Ok(sequence.stepping(start, step))
        })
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
    /// If the device lacks the type, or has no room for the array.
    pub fn linspace(start: T, end: T, n: usize, at: impl Placement) -> Result<Self>
    where
        T: Float,
    {
        let [start, end] = [start, end].map(|x| Scalar::new(x).as_f64());
        build("linspace", dtype::<T>(), n, &Place::of(at), |sequence| Ok(sequence.even(start, end)))
            .map(Self::from_output)
    }
}

/// A 1-D array whose elements are a function of their index.
struct Sequence<'p> {
    op: &'static str,
    len: usize,
    /// The type to compute in, which is `f32` for a 16-bit float.
    dtype: DType,
    place: &'p Place,
    /// The index of each element, as a signed integer.
    index: Graph,
}

/// Allocates first, so that a length past the device's memory is refused before any work on it.
fn build(
    op: &'static str,
    dtype: DType,
    len: usize,
    place: &Place,
    values: impl FnOnce(&Sequence<'_>) -> Result<Graph>,
) -> Result<Output> {
    let output = unwritten(op, &[len], Order::RowMajor, dtype, place)?;
    // An index that was rounded up to a float must still fit.
    let index_dtype = index_dtype(len.saturating_mul(2));
    let index = Graph::place(place.clone()).count(op, &[len], 1, index_dtype);
    let values = values(&Sequence { op, len, dtype: dtype.accumulator(), place, index })?;
    plan::assign(op, &output.array, &values.cast(dtype))?;
    Ok(output)
}

impl Sequence<'_> {
    /// The number of steps between the ends, or 1 if there are none.
    fn steps(&self) -> usize {
        self.len.max(2) - 1
    }

    fn scalar(&self, x: f64) -> Graph {
        Graph::scalar(Scalar::nearest(self.dtype, x))
    }

    fn round(&self, x: f64) -> f64 {
        Scalar::nearest(self.dtype, x).as_f64()
    }

    /// `x` as the sum of two floats of the type: the nearest, and what that leaves.
    fn split(&self, x: DoubleDouble) -> [f64; 2] {
        let high = self.round(x.high);
        [high, self.round(x.high - high + x.low)]
    }

    /// The nearest exponent to this one whose power of two is a normal float of the type.
    fn normal_exponent(&self, exponent: i32) -> i32 {
        let greatest = if self.dtype == DType::F32 { f32::MAX_EXP } else { f64::MAX_EXP } - 1;
        exponent.clamp(1 - greatest, greatest)
    }

    fn with_ends(&self, inside: &Graph, start: f64, end: f64) -> Graph {
        let is_at = |at| self.index.test(Op::Equal, &self.index.int(at));
        is_at(0).choose(&self.scalar(start), &is_at(self.steps()).choose(&self.scalar(end), inside))
    }
}
