//! Index arithmetic on rows and their chunks, for every kernel that reduces or scans.

use super::Size;
use super::context::KernelContext;
use super::point::Point;
use crate::ir::Val;

/// The outer axis that numbers the chunks of a row.
pub(super) fn chunk_axis(cx: &KernelContext<'_>) -> usize {
    cx.spec.body.outer - 1
}

/// The stores that have one value for each row.
pub(super) fn row_stores(cx: &KernelContext<'_>) -> Vec<(usize, usize)> {
    let body = &cx.spec.body;
    body.stores.iter().copied().filter(|&(access, _)| !body.spans_row(access)).collect()
}

/// The row and the chunk with this flat index. Rows vary fastest, since consecutive ones may share
/// cache lines.
pub(super) fn locate_chunk<'c, 'b>(
    cx: &'c KernelContext<'b>,
    index: Val<'b>,
) -> (Point<'c, 'b>, Val<'b>) {
    let axis = chunk_axis(cx);
    let (chunk, row) =
        if axis == 0 { (index, index) } else { cx.divide(index, Size::VectorsIn(0, axis)) };
    (Point::new(cx).at_vector(0..axis, row).at(axis, chunk), chunk)
}

/// Where a contiguous chunk starts and ends, in a row of `len` vectors or blocks.
pub(super) fn chunk_bounds<'b>(
    cx: &KernelContext<'b>,
    chunk: Val<'b>,
    len: Val<'b>,
) -> (Val<'b>, Val<'b>) {
    let start = chunk * cx.size(Size::ChunkLen);
    (start, (start + cx.size(Size::ChunkLen)).min(len))
}

/// The extents that unravel the flat index of a row's blocks, which lie along its last axis, and
/// the number of those blocks.
pub(super) fn block_extents<'b>(cx: &KernelContext<'b>) -> (Vec<Size>, Val<'b>) {
    let axes = cx.spec.body.row_axes();
    let extents: Vec<Size> =
        (axes.start..axes.end - 1).map(Size::Extent).chain([Size::Blocks(axes.end - 1)]).collect();
    let count = extents.iter().fold(cx.int(1), |count, &extent| count * cx.size(extent));
    (extents, count)
}
