//! New lines of evenly spaced values.

use super::UsmArray;
use super::create::computed;
use crate::element::{Element, Float, Numeric, Ordered, Scalar, dtype};
use crate::error::{Error, Result};
use crate::expr::create::index_dtype;
use crate::plan::Graph;
use crate::runtime::{Place, Placement};
use ndarray::{Ix1, Order};
use usm_kernels::DType;
use usm_kernels::ops::Op;

impl<T: Float> UsmArray<T, Ix1> {
    /// `base` to the power of `n` evenly spaced values from `start` to `end`. As in ndarray, a
    /// negative base makes every value negative.
    pub fn logspace(base: T, start: T, end: T, n: usize, at: impl Placement) -> Result<Self> {
        let ([base, start, end], place) =
            ([base, start, end].map(|x| Scalar::new(x).as_f64()), Place::of(at));
        let powers = evenly("logspace", dtype::<T>().accumulator(), start, end, n, &place);
        let value = powers
            .like(base.abs())
            .with(Op::Pow, &powers)
            .with(Op::Mul, &powers.like(base.signum()));
        computed("logspace", &[n], Order::RowMajor, &value.cast(dtype::<T>()), &place)
            .map(Self::from_output)
    }

    /// `n` values in a constant ratio, from exactly `start` to exactly `end`. Those must have one
    /// sign, and neither may be zero.
    pub fn geomspace(start: T, end: T, n: usize, at: impl Placement) -> Result<Self> {
        let (op, [start, end], place) =
            ("geomspace", [start, end].map(|x| Scalar::new(x).as_f64()), Place::of(at));
        if start == 0.0 || end == 0.0 || start.signum() != end.signum() {
            return Err(Error::invalid(
                op,
                format!("no constant ratio leads from {start} to {end}"),
            ));
        }
        let (powers, index) = (
            evenly(op, dtype::<T>().accumulator(), start.abs().log2(), end.abs().log2(), n, &place),
            positions(op, n, &place),
        );
        let pin = |value: Graph, at: usize, exact| {
            index.test(Op::Equal, &index.int(at)).choose(&value.like(exact), &value)
        };
        let value = pin(
            pin(powers.map(Op::Exp2).with(Op::CopySign, &powers.like(start)), n.max(1) - 1, end),
            0,
            start,
        );
        computed(op, &[n], Order::RowMajor, &value.cast(dtype::<T>()), &place)
            .map(Self::from_output)
    }
}

impl<T: Element> UsmArray<T, Ix1> {
    /// `start`, `start + step` and so on, up to but not including `end`.
    #[doc(alias = "arange")]
    pub fn range(start: T, end: T, step: T, at: impl Placement) -> Result<Self>
    where
        T: Numeric + Ordered,
    {
        let ([start, end, step], place) = ([start, end, step].map(Scalar::new), Place::of(at));
        let len = range_len(start, end, step)?;
        let [start, step] = [start, step].map(|x| Graph::scalar(x).cast(x.dtype.accumulator()));
        let value = progression(start, step, &positions("range", len, &place)).cast(dtype::<T>());
        computed("range", &[len], Order::RowMajor, &value, &place).map(Self::from_output)
    }

    /// `n` evenly spaced values, of which the first is `start` and the last is exactly `end`.
    pub fn linspace(start: T, end: T, n: usize, at: impl Placement) -> Result<Self>
    where
        T: Float,
    {
        let ([start, end], place) = ([start, end].map(|x| Scalar::new(x).as_f64()), Place::of(at));
        let value = evenly("linspace", dtype::<T>().accumulator(), start, end, n, &place)
            .cast(dtype::<T>());
        computed("linspace", &[n], Order::RowMajor, &value, &place).map(Self::from_output)
    }
}

fn positions(op: &'static str, len: usize, place: &Place) -> Graph {
    Graph::place(place.clone()).count(op, &[len], 1, index_dtype(len))
}

/// `start + step * index`, in the type of `start`.
fn progression(start: Graph, step: Graph, index: &Graph) -> Graph {
    let index = start.and_then(|node| Ok(index.cast(node.dtype)));
    Graph::binary(Op::Add, start, Graph::binary(Op::Mul, step, index))
}

/// Floats count as ndarray's do, rounding in their own type.
fn range_len(start: Scalar, end: Scalar, step: Scalar) -> Result<usize> {
    let [a, b, by] = [start, end, step].map(Scalar::as_f64);
    let invalid = |reason| Error::invalid("range", format!("from {a} to {b} by {by} {reason}"));
    if by == 0.0 || !(a.is_finite() && b.is_finite()) || by.is_nan() {
        return Err(invalid("never arrives"));
    }
    let len = match [start, end, step].map(Scalar::as_integer) {
        [Some(a), Some(b), Some(by)] => ((b - a) * by.signum() + by.abs() - 1) / by.abs(),
        _ => {
            let round = |x| Scalar::nearest(start.dtype.accumulator(), x).as_f64();
            let gap = round(b - a);
            round(if gap.is_finite() { gap / by } else { b / by - a / by }).ceil() as i128
        }
    };
    isize::try_from(len.max(0))
        .map(|len| len as usize)
        .map_err(|_| invalid("has too many elements"))
}

fn evenly(op: &'static str, dtype: DType, start: f64, end: f64, n: usize, place: &Place) -> Graph {
    let round = |x| Scalar::nearest(dtype, x).as_f64();
    let scalar = |x| Graph::scalar(Scalar::nearest(dtype, x));
    // Halves are exact, and keep the distance finite.
    let scale = if round(end - start).is_finite() { 1.0 } else { 2.0 };
    let step = if n > 1 { round(end / scale - start / scale) / round((n - 1) as f64) } else { 0.0 };
    let index = positions(op, n, place);
    let inside = Graph::binary(
        Op::Mul,
        progression(scalar(start / scale), scalar(step), &index),
        scalar(scale),
    );
    let last = Graph::scalar(Scalar::integer(index_dtype(n), n.max(2) as i128 - 1));
    Graph::op(
        Op::IfElse,
        None,
        [Graph::op(Op::Equal, Some(DType::Bool), [index, last]), scalar(end), inside],
    )
}
