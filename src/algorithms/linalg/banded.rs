//! Banded systems along any axis, each by Gaussian elimination with partial pivoting.

use super::routine::run;
use super::stacks::{Failure, forbid};
use crate::algorithms::joining::stack;
use crate::algorithms::rearrangement::{Pad, pad};
use crate::algorithms::selection::vector_along;
use crate::backend::library::Method;
use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::layout::{Shape, shape};

/// Each of `diagonals` has the shape of `b`, with its elements at the positions of their columns.
/// The highest comes first.
fn solve(
    op: &'static str,
    diagonals: Vec<Graph>,
    below: usize,
    axis: usize,
    b: &Graph,
) -> Result<Graph> {
    let (last, zeros) = (
        b.shape()?.len() - 1,
        Graph::fill(op, [b.clone()], b.shape()?, Scalar::nearest(b.dtype()?, 0.0)),
    );
    let rows =
        std::iter::repeat_n(zeros, below).chain(diagonals).map(|row| row.move_axis(op, axis, last));
    let (band, right) =
        (stack(last, rows.collect())?, b.move_axis(op, axis, last).insert_axis(last + 1));
    let results = run(op, Method::Banded(below), &band, Some(right))?;
    let is_singular = results[0].at(op, last, band.shape()?[last] - below - 1).eq(0.0);
    let check = forbid(op, &is_singular, &band.shape()?[..last], Failure::Singular);
    Ok(results[1].at(op, last + 1, 0).move_axis(op, last, axis).after(op, check))
}

/// A scalar, a vector along the axis, or anything that broadcasts to `b`, with `len` along the axis.
fn spread(op: &'static str, x: &Graph, axis: usize, len: usize, b: &Graph) -> Result<Graph> {
    let mut whole = Shape::from_slice(b.shape()?);
    whole[axis] = len;
    let x = if x.shape()?.len() == 1 { vector_along(op, b, axis, x) } else { x.clone() };
    Ok(x.on_queue_of(op, b).broadcast(op, &whole))
}

pub(crate) fn solve_tridiagonal(
    [below, main, above]: [&Graph; 3],
    axis: usize,
    b: &Graph,
) -> Result<Graph> {
    let (op, b) = ("solve_tridiagonal", &b.on_queue_of("solve_tridiagonal", main));
    let (len, zero) =
        (shape::len_of(op, b.shape()?, axis)?, Pad::Constant(Scalar::nearest(b.dtype()?, 0.0)));
    let shifted = |x: &Graph, width: (usize, usize)| {
        let widths = Vec::from_iter(
            (0..b.shape()?.len()).map(|at| if at == axis && len > 0 { width } else { (0, 0) }),
        );
        pad(&spread(op, x, axis, len.max(1) - 1, b)?, &widths, zero)
    };
    solve(
        op,
        vec![shifted(above, (1, 0))?, spread(op, main, axis, len, b)?, shifted(below, (0, 1))?],
        1,
        axis,
        b,
    )
}

pub(crate) fn solve_banded(
    bands: &Graph,
    (below, above): (usize, usize),
    axis: usize,
    b: &Graph,
) -> Result<Graph> {
    let op = "solve_banded";
    let (len, count) =
        (shape::len_of(op, b.shape()?, axis)?, shape::len_of(op, bands.shape()?, 0)?);
    if below.checked_add(above).is_none_or(|others| others.checked_add(1) != Some(count)) {
        return Err(Error::invalid(
            op,
            format!(
                "there are {count} diagonals, but {below} are below the main one and {above} above"
            ),
        ));
    }
    let diagonals = (0..count).map(|at| spread(op, &bands.at(op, 0, at), axis, len, b));
    solve(op, diagonals.collect::<Result<_>>()?, below, axis, b)
}
