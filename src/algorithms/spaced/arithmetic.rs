//! Arithmetic progressions. Those of `f32` need no `f64` on the device.

use super::double_double::DoubleDouble;
use super::sequence::Sequence;
use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::graph::Graph;
use usm_kernels::DType;
use usm_kernels::ops::Op;

/// Whether a float of the type that `dtype` is computed in can hold every integer up to `n`.
fn counts_exactly(dtype: DType, n: f64) -> bool {
    let digits = if dtype == DType::F64 { f64::MANTISSA_DIGITS } else { f32::MANTISSA_DIGITS };
    n <= (1u64 << digits) as f64
}

/// Floats count as ndarray's do, rounding in their own type, for as long as that holds the count.
pub(super) fn range_len(start: Scalar, end: Scalar, step: Scalar) -> Result<usize> {
    let [a, b, by] = [start, end, step].map(Scalar::as_f64);
    let invalid = |reason| Error::invalid("range", format!("from {a} to {b} by {by} {reason}"));
    if by == 0.0 || !(a.is_finite() && b.is_finite()) || by.is_nan() {
        return Err(invalid("never arrives"));
    }
    let len = match [start, end, step].map(Scalar::as_integer) {
        [Some(a), Some(b), Some(by)] => ((b - a) * by.signum() + by.abs() - 1) / by.abs(),
        _ => {
            let count = |dtype| {
                let round = |x| Scalar::nearest(dtype, x).as_f64();
                let gap = round(b - a);
                round(if gap.is_finite() { gap / by } else { b / by - a / by }).ceil()
            };
            let (own, wide) = (count(start.dtype.accumulator()), count(DType::F64));
            let len = if counts_exactly(start.dtype, wide) { own } else { wide };
            // The quotient underflows if the step is far longer than the gap.
            (len as i128).max(((b - a) * by.signum() > 0.0).into())
        }
    };
    isize::try_from(len.max(0))
        .map(|len| len as usize)
        .map_err(|_| invalid("has too many elements"))
}

impl Sequence<'_> {
    /// `start + step * index`. It has ndarray's bits, unless the index would round or the product
    /// overflow.
    pub(super) fn stepping(&self, start: Scalar, step: Scalar) -> Graph {
        let (first, by) = (start.as_f64(), step.as_f64());
        let span = by * self.steps() as f64;
        if self.len <= 1 {
            Graph::scalar(start)
        } else if !self.dtype.is_float()
            || counts_exactly(self.dtype, self.len as f64) && self.round(span).is_finite()
        {
            let [start, step] = [start, step].map(|x| Graph::scalar(x).cast(self.dtype));
            start.binary(Op::Add, &step.binary(Op::Mul, &self.index.cast(self.dtype)))
        } else {
            let (exponent, [first, by]) = self.normalized([first, by]);
            self.compensated(0, first, by, exponent)
        }
    }

    /// Even steps from `start` to `end`.
    pub(super) fn even(&self, start: f64, end: f64) -> Graph {
        if !(start.is_finite() && end.is_finite()) {
            return self.with_ends(&self.scalar(start + end), start, end);
        }
        let (steps, (exponent, [a, b])) = (self.steps() as f64, self.normalized([start, end]));
        // Steps are counted from the element that is nearest to 0, so that nothing cancels.
        let origin = ((a.high / (a.high - b.high) * steps).round() as usize).min(self.steps());
        let value = (a * (steps - origin as f64).into() + b * (origin as f64).into()) / steps;
        self.with_ends(&self.compensated(origin, value, (b - a) / steps, exponent), start, end)
    }

    /// An exponent, and two numbers divided by that power of two, so that the larger is near 1.
    /// Then their difference cannot overflow, nor a rounding error underflow.
    fn normalized(&self, pair: [f64; 2]) -> (i32, [DoubleDouble; 2]) {
        let exponent = self.normal_exponent(libm::frexp(pair[0].abs().max(pair[1].abs())).1);
        (exponent, pair.map(|x| DoubleDouble::from(x).scaled(-exponent)))
    }

    /// `(value + step * (index - origin)) * 2^exponent`. Error-free transformations (TwoProduct and
    /// TwoSum) keep the rounding errors, which are added last.
    fn compensated(
        &self,
        origin: usize,
        value: DoubleDouble,
        step: DoubleDouble,
        exponent: i32,
    ) -> Graph {
        let add = |x: &Graph, y: &Graph| x.binary(Op::Add, y);
        let sub = |x: &Graph, y: &Graph| x.binary(Op::Sub, y);
        let fma = |terms: [&Graph; 3]| Graph::op(Op::MulAdd, None, terms.map(Graph::clone));
        let [[value, value_low], [step, step_low]] =
            [value, step].map(|x| self.split(x).map(|part| self.scalar(part)));
        let whole = sub(&self.index, &self.index.integer(origin));
        let count = whole.cast(self.dtype);
        let mut low = fma([&count, &step_low, &value_low]);
        if !counts_exactly(self.dtype, self.len as f64) {
            let rounded = whole.and_then(|node| Ok(count.cast(node.dtype)));
            low = fma([&sub(&whole, &rounded).cast(self.dtype), &step, &low]);
        }
        let product = count.binary(Op::Mul, &step);
        let product_error = fma([&count, &step, &product.unary(Op::Neg)]);
        let sum = add(&value, &product);
        let added = sub(&sum, &value);
        let sum_error = add(&sub(&value, &sub(&sum, &added)), &sub(&product, &added));
        add(&sum, &add(&sum_error, &add(&product_error, &low)))
            .binary(Op::Mul, &self.scalar(libm::ldexp(1.0, exponent)))
    }
}
