//! Vectors of evenly spaced values. The arguments of each function have the type of its result.

mod arithmetic;
mod double_double;
mod geometric;
mod sequence;

use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::plan::Output;
use crate::runtime::MemorySpace;
use double_double::DoubleDouble;
use sequence::build;
use usm_kernels::ops::Op;

pub(crate) fn range([start, end, step]: [Scalar; 3], space: &MemorySpace) -> Result<Output> {
    let len = arithmetic::range_len(start, end, step)?;
    build("range", start.dtype, len, space, |sequence| Ok(sequence.stepping(start, step)))
}

pub(crate) fn linspace(ends: [Scalar; 2], n: usize, space: &MemorySpace) -> Result<Output> {
    let [start, end] = ends.map(Scalar::as_f64);
    build("linspace", ends[0].dtype, n, space, |sequence| Ok(sequence.even(start, end)))
}

/// Takes the base and the two exponents.
pub(crate) fn logspace(numbers: [Scalar; 3], n: usize, space: &MemorySpace) -> Result<Output> {
    let [base, start, end] = numbers.map(Scalar::as_f64);
    build("logspace", numbers[0].dtype, n, space, |sequence| {
        let logs = [start, end].map(|power| DoubleDouble::ln(base.abs()) * power.into());
        sequence.geometric(logs, base.signum()).unwrap_or_else(|| {
            let powers = sequence.scalar(base.abs()).binary(Op::Pow, &sequence.even(start, end));
            Ok(powers.binary(Op::Mul, &sequence.scalar(base.signum())))
        })
    })
}

pub(crate) fn geomspace(ends: [Scalar; 2], n: usize, space: &MemorySpace) -> Result<Output> {
    let [start, end] = ends.map(Scalar::as_f64);
    if start == 0.0 || end == 0.0 || start.signum() != end.signum() {
        let reason = format!("no constant ratio leads from {start} to {end}");
        return Err(Error::invalid("geomspace", reason));
    }
    build("geomspace", ends[0].dtype, n, space, |sequence| {
        // Only an infinite end has no table, and then all between the ends is infinite.
        let inside = sequence.geometric(ends.map(geometric::ln_of_end), start.signum());
        let inside = inside.unwrap_or_else(|| Ok(sequence.scalar(start + end)))?;
        Ok(sequence.with_ends(&inside, start, end))
    })
}
