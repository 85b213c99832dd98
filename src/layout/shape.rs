//! Checks on shapes and axes.

use super::{AxisSet, MAX_RANK, Shape};
use crate::error::{Error, Result};
use ndarray::Dimension;

/// Rejects a shape with too many axes, or more than `isize::MAX` bytes of elements of `size` bytes.
/// As in ndarray, the non-empty axes must fit even when another axis is empty.
pub(crate) fn check(op: &'static str, shape: &[usize], size: usize) -> Result<()> {
    check_rank(op, shape.len())?;
    match shape.iter().try_fold(size, |bytes, &len| bytes.checked_mul(len.max(1))) {
        Some(bytes) if isize::try_from(bytes).is_ok() => Ok(()),
        _ => Err(Error::TooLarge { op, shape: shape.to_vec() }),
    }
}

/// Rejects a number of axes that is past the limit.
pub(crate) fn check_rank(op: &'static str, rank: usize) -> Result<()> {
    if rank > MAX_RANK { Err(Error::TooManyAxes { op, rank, limit: MAX_RANK }) } else { Ok(()) }
}

/// The number of elements in a shape that has been checked.
pub(crate) fn count(shape: &[usize]) -> usize {
    shape.iter().product()
}

/// The shape that two shapes broadcast to.
pub(crate) fn broadcast(op: &'static str, left: &[usize], right: &[usize]) -> Result<Shape> {
    let (long, short) = if left.len() < right.len() { (right, left) } else { (left, right) };
    let mut shape = Shape::from_slice(long);
    for (len, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *len == 1 {
            *len = other;
        } else if other != 1 && other != *len {
            return Err(Error::Broadcast { op, left: left.to_vec(), right: right.to_vec() });
        }
    }
    Ok(shape)
}

/// The length of an axis, if there is such an axis.
pub(crate) fn len_of(op: &'static str, shape: &[usize], axis: usize) -> Result<usize> {
    shape.get(axis).copied().ok_or_else(|| Error::Axis { op, axis, shape: shape.to_vec() })
}

/// Some distinct axes of a shape, as a set.
pub(crate) fn axis_set(
    op: &'static str,
    shape: &[usize],
    axes: impl IntoIterator<Item = usize>,
) -> Result<AxisSet> {
    axes.into_iter().try_fold(0, |set: AxisSet, axis| {
        len_of(op, shape, axis)?;
        match set >> axis & 1 {
            0 => Ok(set | 1 << axis),
            _ => Err(Error::invalid(op, format!("axis {axis} is given twice"))),
        }
    })
}

/// Rejects a shape with another number of axes.
pub(crate) fn expect_rank(op: &'static str, shape: &[usize], expected: usize) -> Result<()> {
    if shape.len() == expected {
        Ok(())
    } else {
        Err(Error::Rank { op, expected, shape: shape.to_vec() })
    }
}

/// The shape that two shapes of one rank broadcast to, but with the second's length along `axis`.
pub(crate) fn broadcast_across(
    op: &'static str,
    left: &[usize],
    right: &[usize],
    axis: usize,
) -> Result<Shape> {
    len_of(op, left, axis)?;
    expect_rank(op, right, left.len())?;
    let mut across = Shape::from_slice(left);
    across[axis] = 1;
    let need = "broadcast on all other axes";
    broadcast(op, &across, right).map_err(|_| Error::mismatch(op, left, right, need))
}

/// A shape, or strides, as a value of a rank that has that many axes.
pub(crate) fn dimension<D: Dimension>(values: impl ExactSizeIterator<Item = usize>) -> D {
    let mut dim = D::zeros(values.len());
    dim.slice_mut().iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    dim
}
