//! Interpolation, derivatives and integrals of sampled functions, with NumPy's formulas.

use super::binning::ascends;
use super::checks::require;
use super::reductions::reduce;
use super::searching::search;
use super::selection::vector_along;
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::layout::shape;
use ndarray::Axis;
use usm_kernels::ops::Op;

/// The piecewise linear function through some points, which is constant beyond them.
pub(crate) fn interp(x: &Graph, xs: &Graph, ys: &Graph) -> Result<Graph> {
    let (op, dtype) = ("interp", x.dtype()?);
    let (&[len @ (1..)], true) = (xs.shape()?, xs.shape()? == ys.shape()?) else {
        return Err(Error::mismatch(
            op,
            xs.shape()?,
            ys.shape()?,
            "be vectors of one length, which is not 0",
        ));
    };
    let (xs, ys) = (xs.stored(op), ys.stored(op));
    let is_sorted = ascends(&xs);
    let below = search(op, &xs, x, Op::LessEqual)?;
    let [(x0, y0), (x1, y1)] = [below.max(1) - 1, below.min(len - 1)].map(|at| {
        let read = |table: &Graph| {
            // SAFETY: the count is from 0 to the length, and is clamped to the vector.
            x.and_then(|x| Ok(unsafe { table.gather(op, &x.shape, &[(0, at.clone())], None) }))
        };
        (read(&xs).cast(dtype.accumulator()), read(&ys).cast(dtype.accumulator()))
    });
    let (x, slope) = (x.cast(dtype.accumulator()), (&y1 - &y0) / (&x1 - &x0));
    let (forward, backward) = (&slope * (&x - &x0) + &y0, &slope * (&x - &x1) + &y1);
    let value = forward.unless(&forward.is_nan(), backward).unless(&(x.eq(&x0) | y0.eq(&y1)), &y0);
    let value = value.unless(&x0.eq(&x1), y0).unless(&x.is_nan(), &x).cast(dtype);
    Ok(value.after(op, require(op, &is_sorted, "the points are not in ascending order")))
}

/// A scalar step, or a vector of coordinates as one along an axis.
fn spacing_along(
    op: &'static str,
    x: &Graph,
    axis: usize,
    spacing: &Graph,
) -> Result<(Graph, bool)> {
    let (len, wide) =
        (shape::len_of(op, x.shape()?, axis)?, spacing.cast(x.dtype()?.accumulator()));
    match *spacing.shape()? {
        [] => Ok((wide, true)),
        [own] if own == len => Ok((vector_along(op, x, axis, &wide), false)),
        ref own => Err(Error::mismatch(
            op,
            x.shape()?,
            own,
            "have one step, or a coordinate for each position of the axis",
        )),
    }
}

/// Central differences of second order, and one-sided ones of first order at the ends.
pub(crate) fn gradient(x: &Graph, axis: usize, spacing: &Graph) -> Result<Graph> {
    let (op, dtype) = ("gradient", x.dtype()?);
    let ((spacing, is_even), len) = (spacing_along(op, x, axis, spacing)?, x.shape()?[axis]);
    if len < 2 {
        return Err(Error::invalid(op, format!("axis {axis} has fewer than two elements")));
    }
    let at = vector_along(op, x, axis, &x.coordinate(op, &[len], 0));
    let neighbours = |x: &Graph| {
        // SAFETY: the positions are clamped to the axis.
        [at.max(1) - 1, at.min(len - 2) + 1]
            .map(|at| unsafe { x.gather_along(op, axis, &at, None) })
    };
    let (f, is_end) = (x.cast(dtype.accumulator()), at.eq(0) | at.eq(len - 1));
    let [before, after] = neighbours(&f);
    if is_even {
        return Ok(((after - before) / (&spacing * 2.0).unless(&is_end, &spacing)).cast(dtype));
    }
    let [start, end] = neighbours(&spacing);
    let (left, right, both) = (&spacing - &start, &end - &spacing, &end - &start);
    let inner = (&right - &left) / (&left * &right) * f - &right / (&left * &both) * &before
        + &left / (&right * &both) * &after;
    Ok(inner.unless(&is_end, (after - before) / both).cast(dtype))
}

pub(crate) fn trapezoid(x: &Graph, axis: usize, spacing: &Graph) -> Result<Graph> {
    let (op, dtype) = ("trapezoid", x.dtype()?);
    let ((spacing, is_even), len) = (spacing_along(op, x, axis, spacing)?, x.shape()?[axis]);
    let ends = |x: &Graph| (x.part(axis, 0..len.max(1) - 1), x.part(axis, len.min(1)..len));
    let step = if is_even { spacing } else { ends(&spacing).1 - ends(&spacing).0 };
    let (left, right) = ends(&x.cast(dtype.accumulator()));
    let areas =
        (step * (right + left)).binary(Op::DivReal, &x.cast(dtype.accumulator()).constant(2.0));
    Ok(reduce(op, &areas, Some(&[Axis(axis)]), false, |over| over.total(areas.clone())).cast(dtype))
}
