//! Elementwise kernels that need no tile.

use super::context::KernelContext;
use super::point::{MaskedPoint, Point, stored_terms};
use super::{Body, Size};
use crate::ir::Val;

/// [`Flat`](super::Schedule::Flat). Past the end, a work-item reads the last vector again and
/// stores nothing, so that no load waits for a branch.
pub(super) fn flat(cx: &KernelContext<'_>, unroll: usize) {
    let body = &cx.spec.body;
    let axes = 0..body.outer;
    let vectors = cx.vectors_in(&axes);
    let first = cx.group_id() * cx.group_size() * unroll + cx.local_id();
    cx.b.when(first.lt(vectors), || {
        let indices = (0..unroll).map(|copy| first + cx.group_size() * copy);
        let points = (indices.enumerate())
            .map(|(copy, index)| {
                let clamped = if copy == 0 { index } else { index.min(vectors - 1) };
                (
                    Point::new(cx).at_vector(axes.clone(), clamped),
                    (copy > 0).then(|| index.lt(vectors)),
                )
            })
            .collect();
        store_all(body, points);
    });
    // The scalar tail.
    if body.outer == 1 && cx.spec.vector_width(0) > 1 {
        let done = vectors * cx.spec.vector_width(0);
        cx.b.when(cx.global_id().lt(cx.size(Size::Extent(0)) - done), || {
            Point::new(cx).at(0, done + cx.global_id()).store(&body.stores, None);
        });
    }
}

/// [`ColumnStrips`](super::Schedule::ColumnStrips). Past the end of a strip's axis, a work-item
/// reads its last index again and stores nothing.
pub(super) fn column_strips(cx: &KernelContext<'_>, depth: usize) {
    let (body, strip_axis) = (&cx.spec.body, cx.spec.body.outer - 2);
    let extents: Vec<Size> = (0..strip_axis)
        .map(Size::Extent)
        .chain([Size::Blocks(strip_axis), Size::Vectors(strip_axis + 1)])
        .collect();
    cx.b.when(
        cx.global_id().lt(extents.iter().fold(cx.int(1), |count, &extent| count * cx.size(extent))),
        || {
            let (coords, height) =
                (cx.unravel(cx.global_id(), &extents), cx.size(Size::Extent(strip_axis)));
            let column = Point::new(cx)
                .at_all(0..strip_axis, &coords)
                .at_vector(strip_axis + 1..strip_axis + 2, coords[strip_axis + 1]);
            let point_at = |step: usize| {
                let at = coords[strip_axis] * depth + step;
                (
                    column.clone().at(strip_axis, at.min(height - 1)),
                    (step > 0).then(|| at.lt(height)),
                )
            };
            store_all(body, (0..depth).map(point_at).collect());
        },
    );
}

/// Issues the loads of all the points before any store, so that they are in flight together.
pub(super) fn store_all(body: &Body, mut points: Vec<MaskedPoint<'_, '_>>) {
    let roots = stored_terms(&body.stores);
    points.iter_mut().for_each(|(point, _)| point.hoist_loads(&roots));
    points.iter_mut().for_each(|(point, is_inside)| point.store(&body.stores, *is_inside));
}

/// [`InnerBlocks`](super::Schedule::InnerBlocks). Only the last coordinate varies within a
/// work-group, so all other index arithmetic is uniform.
pub(super) fn inner_blocks(cx: &KernelContext<'_>) {
    let body = &cx.spec.body;
    let (point, count) = locate_block(cx, cx.group_id(), body.outer);
    cx.b.lanes(count, || point().store(&body.stores, None));
}

/// [`InnerRows`](super::Schedule::InnerRows).
pub(super) fn inner_rows(cx: &KernelContext<'_>) {
    let (body, axis, len) = (&cx.spec.body, cx.spec.body.outer - 2, cx.size(Size::BlockLen));
    let extents: Vec<Size> = (0..axis).map(Size::Extent).chain([Size::Blocks(axis)]).collect();
    let coords = cx.unravel(cx.group_id(), &extents);
    let mut column = Point::new(cx).at_all(0..axis, &coords).at(axis + 1, cx.local_id());
    column.hoist(&stored_terms(&body.stores), |term| cx.dependencies[term] == 0);
    let (start, end) =
        (coords[axis] * len, (coords[axis] * len + len).min(cx.size(Size::Extent(axis))));
    cx.b.advance(cx.b.var(start), end, cx.int(1), |row| {
        column.at(axis, row).store(&body.stores, None)
    });
}

/// Locates a block of the last of the first `axes` axes, from its flat index. Returns a function
/// that gives the work-item's point in the block, and the block's length.
pub(super) fn locate_block<'c, 'b>(
    cx: &'c KernelContext<'b>,
    index: Val<'b>,
    axes: usize,
) -> (impl Fn() -> Point<'c, 'b>, Val<'b>) {
    let (point, count) = locate_block_of(cx, index, axes, cx.group_size());
    (move || point(cx.local_id()), count)
}

/// [`locate_block`] for blocks of `len` points. The function takes a position in the block.
pub(super) fn locate_block_of<'c, 'b>(
    cx: &'c KernelContext<'b>,
    index: Val<'b>,
    axes: usize,
    len: Val<'b>,
) -> (impl Fn(Val<'b>) -> Point<'c, 'b>, Val<'b>) {
    let axis = axes - 1;
    // If the blocked axis is strided in memory, the axis before it varies fastest among
    // work-groups. Blocks that share cache lines then run one after another.
    let is_fastest =
        cx.spec.body.accesses.iter().any(|access| access.strides[axis] == super::Stride::One);
    let mut extents: Vec<Size> = (0..axis).map(Size::Extent).collect();
    let position = if is_fastest { axis } else { axis.saturating_sub(1) };
    extents.insert(position, Size::Blocks(axis));
    let mut coords = cx.unravel(index, &extents);
    let start = coords.remove(position) * len;
    let count = (cx.size(Size::Extent(axis)) - start).min(len);
    (move |at| Point::new(cx).at_all(0..axis, &coords).at(axis, start + at), count)
}
