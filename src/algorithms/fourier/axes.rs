//! Resizing the axes of a transform, and counting along them.

use crate::algorithms::rearrangement::{Pad, pad};
use crate::algorithms::selection::vector_along;
use crate::element::Scalar;
use crate::error::Result;
use crate::graph::Graph;

/// Cut or padded with zeros at the end of each axis.
pub(super) fn resized(x: &Graph, to: &[usize]) -> Result<Graph> {
    let old = x.shape()?;
    let cut = (0..to.len()).fold(x.clone(), |x, axis| x.part(axis, 0..old[axis].min(to[axis])));
    let widths: Vec<_> =
        old.iter().zip(to).map(|(old, new)| (0, new.saturating_sub(*old))).collect();
    pad(&cut, &widths, Pad::Constant(Scalar::nearest(x.dtype()?, 0.0)))
}

/// The numbers below `len`, along an axis of `x`.
pub(super) fn counting(op: &'static str, x: &Graph, axis: usize, len: usize) -> Graph {
    vector_along(op, x, axis, &x.coordinate(op, &[len + 1], 0).part(0, 0..len))
}
