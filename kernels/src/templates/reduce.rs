//! Kernels that reduce or scan rows, with the elementwise work before, between and after.
//!
//! All have one outline. A work-item finds its row and chunk. For each [`Pass`], it accumulates its
//! part of the chunk, and then combines its state with those of the other work-items on that row.
//! Last come the stores that have one value for each row. The kernels differ in which work-items
//! share a row and in what each one reads, as [`RowSchedule`] describes.
//!
//! A loop takes `unroll` vectors in each step, and issues their loads together. No result depends
//! on timing: there are no atomic additions, and states combine in a fixed tree. Where rows are
//! split, a kernel here writes each chunk's aggregate, and the planner adds the kernel that
//! combines them.

use super::accumulator::{Accumulator, Summation};
use super::context::KernelContext;
use super::cooperative::CooperativeGroup;
use super::look_back::look_back;
use super::map::locate_block;
use super::pass::Pass;
use super::point::Point;
use super::rows::{block_extents, chunk_axis, chunk_bounds, locate_chunk, row_stores};
use super::scan::Scope;
use super::{RowSchedule, Schedule, Size};
use crate::Style;
use crate::ir::Val;

/// Builds the kernel for a row schedule.
pub(super) fn rows(cx: &KernelContext<'_>, kind: RowSchedule, unroll: usize) {
    match kind {
        RowSchedule::ContiguousCooperative if cx.spec.body.scans() => cooperative_scan(cx, unroll),
        RowSchedule::ContiguousCooperative => {
            cooperative_reduce(cx, &CooperativeGroup::contiguous(cx), unroll, false)
        }
        RowSchedule::LookBack => look_back(cx, unroll),
        RowSchedule::ContiguousInRegisters => {
            cooperative_reduce(cx, &CooperativeGroup::contiguous(cx), unroll, true)
        }
        RowSchedule::StridedCooperative => {
            cooperative_reduce(cx, &CooperativeGroup::interleaved(cx), unroll, false)
        }
        RowSchedule::StridedInRegisters => {
            cooperative_reduce(cx, &CooperativeGroup::interleaved(cx), unroll, true)
        }
        RowSchedule::ThreadPerInterleavedChunk => thread_per_chunk(cx, unroll, false),
        RowSchedule::ThreadPerContiguousChunk => thread_per_chunk(cx, unroll, true),
        RowSchedule::ThreadPerRow | RowSchedule::ThreadPerShortRow => thread_per_row(cx, unroll),
        RowSchedule::LockstepBlocks => lockstep_blocks(cx),
        RowSchedule::LockstepInRegisters => lockstep_in_registers(cx),
    }
}

/// A cooperative group reduces each chunk. If the row is held `in_registers`, one step covers it,
/// and the builder's common-subexpression elimination lets later passes reuse its loads.
fn cooperative_reduce<'c, 'b>(
    cx: &'c KernelContext<'b>,
    coop: &CooperativeGroup<'_, 'b>,
    unroll: usize,
    in_registers: bool,
) {
    let body = &cx.spec.body;
    let (axes, stores) = (body.row_axes(), row_stores(cx));
    // A cooperative group past the last row must still reach the barriers, so it repeats that row
    // and stores nothing.
    let count = cx.vectors_in(&(0..body.outer));
    let is_wanted = coop.id.lt(count);
    let (mut row, chunk) = locate_chunk(cx, coop.id.min(count - 1));
    let vectors = cx.vectors_in(&axes);
    let summation = if in_registers { Summation::Plain } else { Summation::Compensated };
    let traverse = |pass: &Pass<'c, 'b>, row: &mut Point<'c, 'b>| {
        let point = |vector| row.clone().at_vector(axes.clone(), vector);
        if in_registers {
            let step = |copy: usize| match coop.lane + coop.size * copy {
                vector if copy + RowSchedule::MASKED_VECTORS < unroll => (point(vector), None),
                vector => (point(vector.min(vectors - 1)), Some(vector.lt(vectors))),
            };
            pass.step((0..unroll).map(step).collect());
        } else {
            cx.b.when(is_wanted, || {
                let (start, end) = chunk_bounds(cx, chunk, vectors);
                let (at, step) = (cx.b.var(start), coop.size * unroll);
                cx.b.advance(at, end - step + 1, step, |at| {
                    pass.step(
                        (0..unroll)
                            .map(|copy| (point(at + coop.size * copy + coop.lane), None))
                            .collect(),
                    );
                });
                // The remainder is masked. On a GPU it is one step, so that its loads are in flight
                // together.
                let rest = if cx.profile.style == Style::Gpu { unroll } else { 1 };
                cx.b.advance(at, end, coop.size * rest, |at| {
                    let vectors = (0..rest).map(|copy| at + coop.size * copy + coop.lane);
                    pass.step(vectors.map(|n| (point(n.min(end - 1)), Some(n.lt(end)))).collect());
                });
                // The first chunk also takes the scalar tail.
                if body.row == 1 && cx.spec.vector_width(axes.start) > 1 {
                    let at = cx.b.var(vectors * cx.spec.vector_width(axes.start) + coop.lane);
                    let end = chunk.eq(0).select(cx.size(Size::Extent(axes.start)), 0);
                    cx.b.advance(at, end, coop.size, |at| {
                        pass.step(vec![(row.clone().at(axes.start, at), None)])
                    });
                }
            });
        }
    };
    for pass_index in 0..body.passes() {
        let pass = Pass::start(cx, &mut row, pass_index, summation);
        let pass = if in_registers { pass.storing_if(is_wanted) } else { pass };
        pass.run(&mut row, traverse, |reducer, state| coop.all_reduce(reducer, state));
    }
    if !stores.is_empty() {
        cx.b.when(is_wanted & coop.lane.eq(0), || row.store(&stores, None));
    }
}

/// A cooperative group within a sub-group scans each chunk. All take as many steps as a full chunk
/// has, because a sub-group must stay converged for its shuffles.
fn cooperative_scan(cx: &KernelContext<'_>, unroll: usize) {
    let (body, coop) = (&cx.spec.body, CooperativeGroup::contiguous(cx));
    let (count, vectors) = (cx.vectors_in(&(0..body.outer)), cx.vectors_in(&body.row_axes()));
    let (mut row, chunk) = locate_chunk(cx, coop.id.min(count - 1));
    let (start, end) = chunk_bounds(cx, chunk, vectors);
    let pass = Pass::start(cx, &mut row, 0, Summation::Compensated);
    cx.b.advance(cx.b.var(cx.int(0)), cx.size(Size::ChunkLen), coop.size * unroll, |done| {
        let points = (0..unroll).map(|copy| {
            let vector = start + done + coop.size * copy + coop.lane;
            let point = row.clone().at_vector(body.row_axes(), vector.min(end - 1));
            (point, Some(coop.id.lt(count) & vector.lt(end)))
        });
        pass.scan(points.collect(), Scope::Cooperative(&coop));
    });
    pass.finish(&mut row, Accumulator::get);
    row.store(&row_stores(cx), Some(coop.id.lt(count) & coop.lane.eq(0)));
}

/// One work-item makes every pass over a chunk: the vectors `start`, `start + step` and so on.
fn serial_passes<'c, 'b>(
    cx: &'c KernelContext<'b>,
    mut row: Point<'c, 'b>,
    (start, end): (Val<'b>, Val<'b>),
    step: Val<'b>,
    unroll: usize,
) {
    let body = &cx.spec.body;
    let is_short =
        matches!(cx.spec.schedule, Schedule::Rows { kind: RowSchedule::ThreadPerShortRow, .. });
    let summation = if is_short { Summation::Plain } else { Summation::Compensated };
    let traverse = |pass: &Pass<'c, 'b>, row: &mut Point<'c, 'b>| {
        let point = |element| (row.clone().at_vector(body.row_axes(), element), None);
        let at = cx.b.var(start);
        // The remainder goes to loops that are unrolled less.
        let middle = (unroll >= 16).then_some(4);
        for copies in [unroll].into_iter().chain(middle).chain((unroll > 1).then_some(1)) {
            cx.b.advance(at, end - step * (copies - 1), step * copies, |at| {
                pass.step((0..copies).map(|copy| point(at + step * copy)).collect());
            });
        }
    };
    for pass_index in 0..body.passes() {
        Pass::start(cx, &mut row, pass_index, summation).run(&mut row, traverse, |_, state| state);
    }
    row.store(&row_stores(cx), None);
}

/// One work-item for each chunk, which is contiguous or else interleaved with the others.
fn thread_per_chunk(cx: &KernelContext<'_>, unroll: usize, is_contiguous: bool) {
    let body = &cx.spec.body;
    cx.b.when(cx.global_id().lt(cx.vectors_in(&(0..body.outer))), || {
        let ((row, chunk), len) =
            (locate_chunk(cx, cx.global_id()), cx.vectors_in(&body.row_axes()));
        if is_contiguous {
            serial_passes(cx, row, chunk_bounds(cx, chunk, len), cx.int(1), unroll);
        } else {
            serial_passes(cx, row, (chunk, len), cx.size(Size::Extent(chunk_axis(cx))), unroll);
        }
    });
}

/// One work-item for each row of a block of rows. A work-group takes one chunk of them.
fn thread_per_row(cx: &KernelContext<'_>, unroll: usize) {
    let axis = chunk_axis(cx);
    let (index, chunk) = cx.divide(cx.group_id(), Size::Extent(axis));
    let (row, count) = locate_block(cx, index, axis);
    let bounds = chunk_bounds(cx, chunk, cx.vectors_in(&cx.spec.body.row_axes()));
    cx.b.lanes(count, || serial_passes(cx, row().at(axis, chunk), bounds, cx.int(1), unroll));
}

/// A lockstep work-group loops over the blocks of one chunk.
fn lockstep_blocks<'c, 'b>(cx: &'c KernelContext<'b>) {
    let body = &cx.spec.body;
    let (axes, last) = (body.row_axes(), body.row_axes().end - 1);
    let ((mut row, chunk), (extents, count)) = (locate_chunk(cx, cx.group_id()), block_extents(cx));
    let (start, end) = chunk_bounds(cx, chunk, count);
    let traverse = |pass: &Pass<'c, 'b>, row: &mut Point<'c, 'b>| {
        cx.b.advance(cx.b.var(start), end, cx.int(1), |block| {
            let coords = cx.unravel(block, &extents);
            let first = coords[coords.len() - 1] * cx.group_size();
            cx.b.lanes((cx.size(Size::Extent(last)) - first).min(cx.group_size()), || {
                pass.step_lockstep(
                    &mut row
                        .clone()
                        .at_all(axes.start..last, &coords)
                        .at(last, first + cx.local_id()),
                );
            });
        });
    };
    for pass_index in 0..body.passes() {
        let pass = Pass::start(cx, &mut row, pass_index, Summation::Compensated);
        pass.run(&mut row, traverse, |_, state| state);
    }
    row.store(&row_stores(cx), None);
}

/// A lockstep work-group that is exactly as long as the row holds it in registers.
fn lockstep_in_registers(cx: &KernelContext<'_>) {
    let body = &cx.spec.body;
    let mut point = locate_chunk(cx, cx.group_id()).0.at_vector(body.row_axes(), cx.local_id());
    for pass_index in 0..body.passes() {
        let pass = Pass::start(cx, &mut point, pass_index, Summation::Plain);
        pass.run(&mut point, |pass, point| pass.step_lockstep(point), |_, state| state);
    }
    point.store(&row_stores(cx), None);
}
