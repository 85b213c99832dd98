//! Chooses schedules for CPUs, both OpenCL's and the lockstep interpreter.
//!
//! A work-group becomes a SIMD loop over a block of one axis, with a **lane** for each work-item,
//! and host threads share out the work-groups. So the main choice is the axis that lanes run along.
//! It should be contiguous, and long enough to repay the start of a loop. A reduction's lanes run:
//!
//! - across rows, if those are strided or short;
//! - along the row otherwise, on a lockstep device. OpenCL's barriers are too slow for that, so
//!   there one work-item takes each row, with vector loads;
//! - down the long axis of a tall, narrow matrix on a lockstep device, whichever axis is reduced.
//!
//! Nothing here depends on the number of host threads, so neither does any result. A threshold is a
//! heuristic unless its comment gives a measurement. `scripts/yardstick.py --cliffs` times the
//! shapes that they separate.

use super::access::{is_row_contiguous, widest_vector};
use super::choice::{Choice, floor_pow2, min_chunk};
use super::tiles::{self, Limits};
use crate::plan::nest::{AxisKind, LoopNest, MAX_COST, Operand};
use usm_kernels::templates::{RowSchedule, Schedule, Term};
use usm_kernels::{Profile, Style};

/// The usual work-group size. A block this long repays its start, and stays in the L1 cache.
pub(super) const LANES: usize = 1024;

/// The work-group size for a light body that streams through memory. It took a quarter off the time
/// of a plain sum, and a fifth off a chain of five operands.
const LONG_LANES: usize = 8192;
/// The greatest cost of a light body, which has few values in the cache at once.
const MAX_LIGHT_COST: usize = 12;

/// Along an axis shorter than this, starting the blocks costs more than strided loads along another
/// would.
const SHORT_AXIS: usize = 16;

/// The widest tall matrix whose lanes run down it when its contiguous axis is reduced.
const SHORT_ROW: usize = 192;
/// The widest tall matrix whose lanes run down it when its long axis is reduced.
const FEW_COLUMNS: usize = 48;

/// How much of a tall matrix a work-group takes. It must stay in cache, because each cache line is
/// revisited for further columns.
const BLOCK_BYTES: usize = 64 << 10;

/// Long rows are split until there are about this many tasks for the host's threads.
const TASKS: usize = 64;
/// The fewest elements that are worth a task.
const MIN_TASK: usize = 32 << 10;

/// Moves the axis that lanes should run along to the end of the axes of its kind, and returns its
/// extent. That is the fastest axis, unless it is short and another is much longer.
fn lane_axis(nest: &mut LoopNest, kind: AxisKind) -> usize {
    lane_axis_above(nest, kind, SHORT_AXIS)
}

/// [`lane_axis`], where an axis below `short` is short.
pub(super) fn lane_axis_above(nest: &mut LoopNest, kind: AxisKind, short: usize) -> usize {
    let Some(last) = nest.axes_of(kind).next_back() else { return 1 };
    let extent = |axis: usize| nest.axes[axis].extent;
    let is_better = |&axis: &usize| extent(last) < short && extent(axis) >= 4 * extent(last);
    let better = nest.axes_of(kind).rev().find(is_better);
    if let Some(axis) = better {
        nest.move_axis(axis, last);
    }
    nest.axes[last].extent
}

/// The work-group size for blocks of an axis with this extent. An OpenCL driver compiles again for
/// each size, so it gets one of two.
fn lanes(nest: &LoopNest, extent: usize, is_only_axis: bool, profile: &Profile) -> usize {
    let points = nest.points(AxisKind::Outer).saturating_mul(nest.points(AxisKind::Row));
    // A scan's error grows with the number of lanes: over 8,192 it reached 80 epsilons.
    let body = nest.body();
    let is_streaming =
        body.cost() <= MAX_LIGHT_COST && !body.scans() && points >= TASKS * LONG_LANES;
    let most = if is_streaming
        && (nest.dominant_operands().count() > 3 || nest.points(AxisKind::Row) > 1)
    {
        LONG_LANES
    } else {
        LANES
    };
    let lanes = match profile.style {
        Style::Lockstep => extent.div_ceil(extent.div_ceil(most)).next_multiple_of(32).min(extent),
        _ if extent <= 64 && !is_only_axis => 64,
        _ => LANES,
    };
    lanes.min(profile.max_group)
}

/// Unrolls a short fastest axis, so that each lane takes all of it and the interpreter can load and
/// store its elements interleaved.
fn unroll_short_axis(nest: &mut LoopNest) {
    let outer = nest.axes_of(AxisKind::Outer).count();
    let extent = nest.axes[outer - 1].extent;
    if outer > 1
        && extent < SHORT_AXIS
        && extent * nest.body().cost() <= MAX_COST
        && !nest.scatters()
    {
        nest.axes[outer - 1].kind = AxisKind::Unrolled;
    }
}

/// If the contiguous row axis is short and the others are long, makes it an outer axis, for lanes
/// to run along, and leaves it for a second kernel to reduce. Returns whether it did.
pub(super) fn defer_short_axis(nest: &mut LoopNest) -> bool {
    let Some(last) = nest.axes_of(AxisKind::Row).next_back() else { return false };
    let (extent, len) = (nest.axes[last].extent, nest.points(AxisKind::Row));
    let is_worth = (SHORT_AXIS..=SHORT_ROW).contains(&extent) && len / extent >= min_chunk(nest);
    if !is_worth || !is_row_contiguous(nest) || nest.body().scans() {
        return false;
    }
    let outer = nest.axes_of(AxisKind::Outer).count();
    nest.axes[last].kind = AxisKind::Outer;
    nest.move_axis(last, outer);
    true
}

/// If an operand is strided along the lanes, moves its fastest axis next to theirs. Consecutive
/// work-groups then read the same cache lines.
fn share_cache_lines(nest: &mut LoopNest) {
    let last = nest.axes_of(AxisKind::Outer).count() - 1;
    let fastest = nest.dominant_operands().filter(|operand| operand.strides[last].abs() > 1);
    let axis = fastest.filter_map(|it| nest.fastest_axis(it)).find(|&axis| axis + 1 < last);
    if let Some(axis) = axis {
        nest.move_axis(axis, last - 1);
        // Its next fastest follows the result's, so that both use whole cache lines.
        let strided = nest.dominant_operands().find(|it| nest.fastest_axis(it) == Some(last - 1));
        let size = |it: &Operand, axis: usize| it.strides[axis].unsigned_abs().wrapping_sub(1);
        if let Some(next) =
            strided.and_then(|it| (0..last.saturating_sub(2)).min_by_key(|&axis| size(it, axis)))
        {
            nest.move_axis(next, last - 3);
        }
    }
}

/// The limits on a tile, or `None` if the operands are small enough to stay in cache in any order.
fn tile_limits(nest: &LoopNest, profile: &Profile) -> Option<Limits> {
    let (edge, bytes) =
        if profile.style == Style::Lockstep { (512, 600 << 10) } else { (256, 264 << 10) };
    let (edge, bytes) = (profile.max_group.min(edge), profile.local_bytes.min(bytes));
    is_large(nest).then_some(Limits { min_extent: 32, edge, bytes })
}

fn is_large(nest: &LoopNest) -> bool {
    nest.points(AxisKind::Outer).saturating_mul(nest.points(AxisKind::Row)) >= 1 << 14
}

/// Chooses the schedule of a nest with no row.
pub(super) fn map(nest: &mut LoopNest, profile: &Profile) -> Choice {
    if let Some(limits) = tile_limits(nest, profile)
        && let Some(tiled) = tiles::map(nest, profile, limits)
    {
        return tiled;
    }
    if is_large(nest) && profile.style == Style::Lockstep {
        unroll_short_axis(nest);
    }
    let extent = lane_axis(nest, AxisKind::Outer);
    share_cache_lines(nest);
    let before = nest.axes_of(AxisKind::Outer).rev().nth(1).map(|axis| nest.axes[axis].extent);
    if let Some(rows) = before
        && profile.style == Style::Lockstep
        && extent <= LANES.min(profile.max_group)
    {
        let blocks = rows.div_ceil(LONG_LANES / extent);
        return Choice {
            block_len: rows.div_ceil(blocks),
            ..Choice::new(Schedule::InnerRows, extent)
        };
    }
    Choice::new(
        Schedule::InnerBlocks,
        lanes(nest, extent, nest.axis_set(AxisKind::Outer) == 1, profile),
    )
}

/// The largest lockstep work-group that has an instruction for every reduction and scan of the
/// nest, or 0 if some reducer has none.
fn max_lanes(nest: &LoopNest, profile: &Profile) -> usize {
    let each = nest.terms.iter().map(|(term, dtype)| match term {
        Term::Reduce(reducer, _) => reducer.max_group(*dtype, profile.f64),
        Term::Scan(reducer, ..) if !reducer.is_sum() => 0,
        _ => usize::MAX,
    });
    each.fold(profile.max_group, usize::min)
}

/// The lockstep schedule for a tall matrix whose contiguous axis is too short for lanes, if the
/// nest is one. Lanes run down the matrix, and its columns are transposed into registers several at
/// a time. `is_along` says that the contiguous axis is the one reduced.
fn tall_matrix(
    nest: &LoopNest,
    profile: &Profile,
    is_contiguous: bool,
    may_split: bool,
) -> Option<Choice> {
    let (outer, row) =
        (nest.axes_of(AxisKind::Outer).next_back()?, nest.axes_of(AxisKind::Row).next_back()?);
    let (rows, len, cost) =
        (nest.points(AxisKind::Outer), nest.points(AxisKind::Row), nest.body().cost());
    let (down, across) = if is_contiguous { (outer, row) } else { (row, outer) };
    let (height, width) = (nest.axes[down].extent, nest.axes[across].extent);
    let size = nest.dominant_operands().map(|operand| operand.dtype.size()).max()?;
    let lanes = (BLOCK_BYTES / (width * size))
        .clamp(LANES / 4, LANES)
        .next_multiple_of(32)
        .min(profile.max_group);
    if height < LANES {
        None
    } else if is_contiguous {
        let schedule = Schedule::Rows {
            kind: RowSchedule::ThreadPerShortRow,
            unroll: floor_pow2(MAX_COST / cost.max(1)).min(16),
        };
        (len <= SHORT_ROW).then(|| Choice::new(schedule, lanes).split_rows(len, 1, 1))
    } else {
        let (blocks, vectors) = (len / height * height.div_ceil(lanes), rows / width);
        let chunks = if may_split { (TASKS / vectors).min(width * len / MIN_TASK) } else { 1 };
        let choice =
            Choice::new(Schedule::Rows { kind: RowSchedule::LockstepBlocks, unroll: 1 }, lanes);
        (width <= FEW_COLUMNS && width * cost <= MAX_COST && lanes <= max_lanes(nest, profile))
            .then(|| {
                Choice { vector: Some((outer, width)), ..choice }.split_rows(blocks, chunks, 1)
            })
    }
}

/// Chooses the schedule of a nest with a row.
pub(super) fn reduce(nest: &mut LoopNest, profile: &Profile, may_split: bool) -> Choice {
    if let Some(limits) = tile_limits(nest, profile).filter(|_| may_split)
        && let Some(tiled) = tiles::rows(nest, profile, limits, TASKS)
    {
        return tiled;
    }
    let is_contiguous = is_row_contiguous(nest);
    if profile.style == Style::Lockstep
        && let Some(choice) = tall_matrix(nest, profile, is_contiguous, may_split)
    {
        return choice;
    }
    let (across, along) = (lane_axis(nest, AxisKind::Outer), lane_axis(nest, AxisKind::Row));
    let (rows, len) = (nest.points(AxisKind::Outer), nest.points(AxisKind::Row));
    let chunks = |tasks: usize, elements: usize| match may_split && tasks < TASKS / 4 {
        true => (TASKS / tasks).min(elements.saturating_mul(len) / MIN_TASK),
        false => 1,
    };
    let has_long_rows = if is_contiguous {
        along >= 2 * SHORT_AXIS || across < along
    } else {
        across < SHORT_AXIS && across < along
    };
    if rows > 1 && !has_long_rows {
        let group_size = lanes(nest, across, false, profile);
        let tasks = rows / across * across.div_ceil(group_size);
        let chunks = chunks(tasks, across.min(group_size)).min(len / min_chunk(nest));
        let unroll = floor_pow2(256 / nest.body().cost().max(1))
            .min(if profile.style == Style::Lockstep { 16 } else { 8 });
        let schedule = Schedule::Rows { kind: RowSchedule::ThreadPerRow, unroll };
        return Choice::new(schedule, group_size).split_rows(len, chunks, unroll);
    }
    // Strided rows share cache lines, and consecutive work-groups take the same chunk of each. So
    // chunks must be short enough to stay in cache.
    let chunks = if is_contiguous || !may_split {
        chunks(rows, 1)
    } else {
        (rows * len / MIN_TASK).min(len / LANES)
    };
    let per_chunk = Schedule::Rows { kind: RowSchedule::ThreadPerContiguousChunk, unroll: 4 };
    if profile.style == Style::Cpu {
        return if nest.body().scans() {
            Choice::new(
                Schedule::Rows { kind: RowSchedule::ThreadPerContiguousChunk, unroll: 8 },
                1,
            )
            .split_rows(len, chunks, 8)
        } else {
            thread_per_chunk(nest, chunks)
        };
    } else if max_lanes(nest, profile) == 0 {
        // No work-group instruction serves, so lanes run across chunks. A length that is no power
        // of two spreads those over the cache's sets.
        let choice = Choice::new(per_chunk, profile.max_group.min(128));
        return choice.split_rows(len, if may_split { len / 272 } else { 1 }, 272);
    }
    let most = if nest.body().passes() > 1 { usize::MAX } else { LANES };
    let in_registers = along == len && len <= most.min(max_lanes(nest, profile));
    let (kind, group_size) = if in_registers {
        (RowSchedule::LockstepInRegisters, len)
    } else {
        (
            RowSchedule::LockstepBlocks,
            lanes(nest, along, true, profile).min(max_lanes(nest, profile)),
        )
    };
    let blocks = len / along * along.div_ceil(group_size);
    Choice::new(Schedule::Rows { kind, unroll: 1 }, group_size).split_rows(blocks, chunks, 1)
}

/// The reduction for an OpenCL CPU: one work-item for each chunk, with vector loads and no barrier.
fn thread_per_chunk(nest: &LoopNest, chunks: usize) -> Choice {
    let axes = nest.axes_of(AxisKind::Row);
    let copies = floor_pow2(512 / nest.body().cost().max(1)).min(32);
    let vector = axes
        .clone()
        .next_back()
        .and_then(|last| widest_vector(nest, last, copies, axes.count() == 1));
    let width = vector.map_or(1, |(_, width)| width);
    let unroll = (copies / width).min(8);
    let choice =
        Choice::new(Schedule::Rows { kind: RowSchedule::ContiguousCooperative, unroll }, 1);
    Choice { vector, ..choice }.split_rows(nest.points(AxisKind::Row) / width, chunks, unroll)
}
