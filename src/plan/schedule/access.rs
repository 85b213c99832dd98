//! How the operands of a nest lie in memory, and the vector loads and stores that they allow.

use crate::plan::nest::{AxisKind, LoopNest, Operand};
use crate::plan::order::MAX_VECTOR_BYTES;

/// Whether most of the memory traffic has its fastest axis in the row, rather than across rows.
pub(super) fn is_row_contiguous(nest: &LoopNest) -> bool {
    let vote = |operand: &Operand| match nest.fastest_axis(operand).map(|at| nest.axes[at].kind) {
        Some(AxisKind::Row) => nest.footprint(operand) as i128,
        _ => -(nest.footprint(operand) as i128),
    };
    nest.axis_set(AxisKind::Outer) == 0 || nest.memory_operands().map(vote).sum::<i128>() > 0
}

/// Whether every vector of an operand along an axis is contiguous and aligned to its size.
pub(super) fn is_vectorizable(operand: &Operand, axis: usize, width: usize) -> bool {
    let size = operand.dtype.size();
    let first =
        operand.origin.wrapping_mul(size as isize).wrapping_add(operand.misalignment as isize);
    let keeps_alignment = |(at, &stride): (usize, &isize)| match at == axis {
        true => stride == 1,
        false => stride % width as isize == 0,
    };
    operand.is_affine()
        && width.is_power_of_two()
        && width * size <= MAX_VECTOR_BYTES
        && first % (width * size) as isize == 0
        && operand.strides.iter().enumerate().all(keeps_alignment)
}

/// The axis and the widest vector along it, up to `most`, that all dominant operands allow. The
/// width must divide the extent, unless the kernel has a scalar tail.
pub(super) fn widest_vector(
    nest: &LoopNest,
    axis: usize,
    most: usize,
    has_tail: bool,
) -> Option<(usize, usize)> {
    let moving = nest.dominant_operands().filter(|operand| operand.strides[axis] != 0);
    moving.clone().next()?;
    let suits = |&width: &usize| {
        width <= most
            && (has_tail || nest.axes[axis].extent.is_multiple_of(width))
            && moving.clone().all(|operand| is_vectorizable(operand, axis, width))
    };
    [16, 8, 4, 2].into_iter().find(suits).map(|width| (axis, width))
}
