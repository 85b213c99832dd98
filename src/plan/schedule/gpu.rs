//! Chooses schedules for GPUs.
//!
//! The aims, in order, are that accesses coalesce, that each work-item has several loads in flight,
//! by vectors and unrolling, and that there are enough work-groups to fill the device. A nest with
//! a row takes the first of these that fits:
//!
//! | the nest | its schedule |
//! |---|---|
//! | scans a few long, contiguous rows | `LookBack` |
//! | scans | `ContiguousCooperative` or `ThreadPerContiguousChunk` |
//! | makes several passes over a very long row | `LookBack` |
//! | makes one pass, over operands that disagree on the fastest axis | `TiledRows` |
//! | has contiguous rows, or is small | `ContiguousInRegisters` or `ContiguousCooperative` |
//! | makes several passes over strided rows | `StridedInRegisters` or `StridedCooperative` |
//! | makes one pass over strided rows | `ThreadPerInterleavedChunk` |
//!
//! The thresholds are heuristics. `scripts/yardstick.py --cliffs` times the shapes that they
//! separate, and `docs/performance.md` has its figures for an H200.

use super::access::{is_row_contiguous, widest_vector};
use super::choice::{Choice, MAX_RESIDENT_ROW, MIN_CHUNK, floor_pow2};
use super::tiles::{self, Limits};
use crate::plan::nest::{AxisKind, LoopNest, MAX_STATE_BYTES, Operand};
use usm_kernels::Profile;
use usm_kernels::templates::{MAX_LEVELS, Role, RowSchedule, Schedule};

/// The usual work-group size, which every NVIDIA GPU can run however many registers a kernel needs.
const GROUP_SIZE: usize = 256;

/// The bytes in a sector, the smallest transaction of global memory.
const SECTOR_BYTES: usize = 32;

/// The most simple instructions that a body may have after unrolling.
const MAX_CODE: usize = 1024;

/// How many points a work-item may take at once (vector width times unrolling), as code size and
/// registers allow.
fn max_copies(nest: &LoopNest) -> usize {
    floor_pow2(
        (MAX_CODE / nest.body().cost().max(1)).min(64 / nest.dominant_operands().count().max(1)),
    )
}

/// The size of the widest element among the dominant operands.
fn widest_element(nest: &LoopNest) -> usize {
    nest.dominant_operands().map(|operand| operand.dtype.size()).max().unwrap_or(1)
}

/// The limits on a tile, or `None` if the work-group or the unrolling would be too small to cover
/// one.
fn tile_limits(nest: &LoopNest, profile: &Profile) -> Option<Limits> {
    let copies = max_copies(nest);
    // Small elements need a larger tile to keep as many bytes in flight.
    let edge = if widest_element(nest) <= 2 && copies >= 16 { 64 } else { 32 };
    let limits = Limits { min_extent: 16, edge, bytes: profile.local_bytes };
    (copies >= 4 && profile.max_group >= GROUP_SIZE).then_some(limits)
}

/// The tiled reduction, if operands disagree on the fastest axis. Its tiles leave enough local
/// memory to exchange states.
fn tiled_rows(nest: &mut LoopNest, profile: &Profile) -> Option<Choice> {
    let limits = tile_limits(nest, profile)?;
    let limits =
        Limits { bytes: limits.bytes.checked_sub(GROUP_SIZE * MAX_STATE_BYTES)?, ..limits };
    let tiled = tiles::rows(nest, profile, limits, 4 * profile.resident_items() / GROUP_SIZE)?;
    Some(Choice { group_size: GROUP_SIZE, threads_per_row: GROUP_SIZE / tiled.group_size, ..tiled })
}

/// Chooses the schedule of a nest with no row.
pub(super) fn map(nest: &mut LoopNest, profile: &Profile) -> Choice {
    if let Some(limits) = tile_limits(nest, profile)
        && let Some(tiled) = tiles::map(nest, profile, limits)
    {
        return Choice { group_size: GROUP_SIZE, ..tiled };
    }
    let (group_size, copies, size) =
        (GROUP_SIZE.min(profile.max_group), max_copies(nest), widest_element(nest));
    let outer = nest.axes_of(AxisKind::Outer).count();
    let vector = widest_vector(nest, outer - 1, copies.min(group_size), outer == 1);
    let width = vector.map_or(1, |(_, width)| width);
    // Each work-item takes 16 bytes of its widest operand, in one load or in several.
    let unroll = (16 / (size * width)).min(copies / width).clamp(1, 8);
    if outer > 1 && nest.axes[outer - 1].extent >= 64 && nest.axes[outer - 2].extent >= 16 {
        // A strip saves an index division for each element, and reloads of what is broadcast along
        // it.
        let is_broadcast =
            |x: &Operand| x.strides[outer - 2] == 0 && x.strides[outer - 1].abs() > 1;
        let depth =
            if nest.memory_operands().any(is_broadcast) { (copies / width).min(8) } else { unroll };
        if depth > 1 {
            return Choice { vector, ..Choice::new(Schedule::ColumnStrips { depth }, group_size) };
        }
    }
    Choice { vector, ..Choice::new(Schedule::Flat { unroll }, group_size) }
}

/// Chooses the schedule of a nest with a row.
pub(super) fn reduce(nest: &mut LoopNest, profile: &Profile, may_split: bool) -> Choice {
    let (rows, len) = (nest.points(AxisKind::Outer), nest.points(AxisKind::Row));
    // For a few short strided rows, one kernel with uncoalesced loads is quicker than two kernels.
    let is_small = rows < GROUP_SIZE && rows * len <= 1 << 16;
    let passes = nest.body().passes();
    if nest.body().scans() {
        scan(nest, profile)
    } else if passes > 1
        && len > MAX_RESIDENT_ROW
        && let Some(choice) = look_back(nest, profile)
    {
        choice
    } else if may_split && let Some(tiled) = tiled_rows(nest, profile) {
        tiled
    } else if is_row_contiguous(nest) || is_small {
        contiguous_in_registers(nest, profile)
            .unwrap_or_else(|| contiguous_cooperative(nest, profile, may_split))
    } else if passes > 1 {
        strided_multi_pass(nest, profile)
    } else {
        strided_one_pass(nest, profile, may_split)
    }
}

/// The largest work-group whose work-items can exchange their states in the device's local memory.
fn largest_group(profile: &Profile) -> usize {
    // A device with sub-groups is known to run a large work-group, whatever registers it needs.
    let most = if profile.subgroup.is_some() { 1024 } else { GROUP_SIZE };
    floor_pow2(most.min(profile.max_group).min(profile.local_bytes / MAX_STATE_BYTES))
}

fn last_row_axis(nest: &LoopNest) -> usize {
    nest.axes_of(AxisKind::Row).next_back().expect("a reduction has a row")
}

/// Rounds up the unrolling of a row that is held in registers, so that many lengths share a kernel.
fn rounded_unroll(least: usize) -> usize {
    let masked = RowSchedule::MASKED_VECTORS;
    least.next_multiple_of(if least > masked { masked } else { 1 })
}

/// The schedule for a contiguous row that takes several passes, if it fits in the registers of a
/// cooperative group.
fn contiguous_in_registers(nest: &LoopNest, profile: &Profile) -> Option<Choice> {
    let body = nest.body();
    let vector = widest_vector(nest, last_row_axis(nest), 8, false);
    let width = vector.map_or(1, |(_, width)| width);
    let vectors = nest.points(AxisKind::Row) / width;
    // A short row gets fewer vectors for each lane, and so more lanes, which coalesce better.
    let per_lane = if vectors <= 128 { 4 } else { 16 / width };
    let threads_per_row =
        vectors.div_ceil(per_lane.min(16 / width)).next_power_of_two().min(largest_group(profile));
    let least = vectors.div_ceil(threads_per_row);
    let unroll = rounded_unroll(least);
    let group_size = threads_per_row.max(GROUP_SIZE).min(largest_group(profile));
    let schedule = Schedule::Rows { kind: RowSchedule::ContiguousInRegisters, unroll };
    (body.passes() > 1 && unroll * width <= 16 && unroll * width * body.cost() <= 2 * MAX_CODE)
        .then(|| Choice { vector, threads_per_row, ..Choice::new(schedule, group_size) })
}

/// The schedule for a strided row that takes several passes. A work-group takes consecutive rows:
/// as few as fill a sector, if that lets them fit in registers.
fn strided_multi_pass(nest: &LoopNest, profile: &Profile) -> Choice {
    let (len, last) = (nest.points(AxisKind::Row), nest.axes_of(AxisKind::Outer).count() - 1);
    let size = nest.dominant_operands().map(|operand| operand.dtype.size()).min().unwrap_or(1);
    let vector = widest_vector(nest, last, 2, false);
    let width = vector.map_or(1, |(_, width)| width);
    let (largest, rows_per_group) =
        (largest_group(profile), (SECTOR_BYTES / (size * width)).max(1));
    let threads_per_row =
        (len * width).div_ceil(16).next_power_of_two().min(largest / rows_per_group).max(1);
    let (least, group_size) = (
        len.div_ceil(threads_per_row),
        (threads_per_row * rows_per_group).max(GROUP_SIZE).min(largest),
    );
    let unroll = rounded_unroll(least);
    let fits = unroll * width * bytes_read(nest).max(4) <= 128
        && unroll * width * nest.body().cost() <= 2 * MAX_CODE;
    if fits {
        let schedule = Schedule::Rows { kind: RowSchedule::StridedInRegisters, unroll };
        return Choice { vector, threads_per_row, ..Choice::new(schedule, group_size) };
    }
    let unroll = (max_copies(nest) / width).clamp(1, 8);
    let schedule = Schedule::Rows { kind: RowSchedule::StridedCooperative, unroll };
    let threads_per_row = threads_per_row.min(group_size / (4 * rows_per_group)).max(1);
    Choice { vector, threads_per_row, ..Choice::new(schedule, group_size) }.split_rows(len, 1, 1)
}

/// The bytes that one point reads from the dominant operands.
fn bytes_read(nest: &LoopNest) -> usize {
    let read = nest.dominant_operands().filter(|operand| operand.role == Role::Read);
    read.map(|operand| operand.dtype.size()).sum()
}

/// Whether the device can run decoupled look-back.
pub(super) fn can_look_back(profile: &Profile) -> bool {
    profile.forward_progress
        && profile.subgroup.is_some_and(|n| n >= 8 && 8 * n <= largest_group(profile))
}

/// Decoupled look-back for a row that is scanned or takes several passes, if the device can run it,
/// the row has several chunks, and their tree is not too deep.
fn look_back(nest: &LoopNest, profile: &Profile) -> Option<Choice> {
    let (subgroup, body) = (profile.subgroup.filter(|_| can_look_back(profile))?, nest.body());
    let group_size = (subgroup * subgroup.min(16)).min(largest_group(profile));
    let copies = max_copies(nest).min(floor_pow2(64 / bytes_read(nest).max(4)));
    let vector = widest_vector(nest, last_row_axis(nest), copies, false);
    let width = vector.map_or(1, |(_, width)| width);
    let (vectors, unroll) = (nest.points(AxisKind::Row) / width, copies / width);
    let (chunk_len, rows) = (group_size * unroll, nest.points(AxisKind::Outer));
    let chunks = vectors.div_ceil(chunk_len);
    // The delay is about as many chunks as each phase has resident at once. A reduction must also
    // wait for the rest of its row.
    let running = profile.resident_items() * 7 / 8 / (group_size * body.phases());
    let phase_delay =
        (running.max(1) + if body.scans() { 0 } else { chunks }).min(rows.saturating_mul(chunks));
    let choice = Choice::new(Schedule::Rows { kind: RowSchedule::LookBack, unroll }, group_size);
    let is_shallow = chunks <= subgroup.saturating_pow(MAX_LEVELS as u32);
    let choice = Choice { vector, threads_per_row: subgroup, chunk_len, chunks, ..choice };
    (chunks > 1 && is_shallow).then_some(Choice { phase_delay, ..choice })
}

/// The schedule for a reduction in which a cooperative group loops over each row.
fn contiguous_cooperative(nest: &LoopNest, profile: &Profile, may_split: bool) -> Choice {
    let copies = max_copies(nest);
    let has_tail = nest.axes_of(AxisKind::Row).count() == 1;
    let vector = widest_vector(nest, last_row_axis(nest), copies, has_tail);
    let width = vector.map_or(1, |(_, width)| width);
    let (rows, vectors) = (nest.points(AxisKind::Outer), nest.points(AxisKind::Row) / width);
    let unroll = (copies / width).min(if width > 2 { 4 } else { 8 });

    // A few long rows that cannot be split leave multiprocessors idle, so each gets the largest
    // work-group.
    let is_starved = !may_split && rows < profile.compute_units && vectors > 16 * GROUP_SIZE;
    let group_size = largest_group(profile).min(if is_starved { usize::MAX } else { GROUP_SIZE });
    // With plenty of rows, smaller cooperative groups take more steps each and combine less often.
    let enough = (4 * profile.resident_items() / rows).max(vectors / (8 * unroll)).max(32);
    let threads_per_row =
        floor_pow2((vectors / unroll).max(vectors.min(2)).min(enough)).min(group_size);
    // Split rows until there are four waves of work-groups. A single wave would wait for its
    // slowest multiprocessor.
    let wanted = 4 * profile.resident_items() / rows.saturating_mul(threads_per_row);
    let chunks = if may_split && wanted >= 4 {
        wanted.min(vectors / (4 * threads_per_row * unroll))
    } else {
        1
    };
    let choice = Choice::new(
        Schedule::Rows { kind: RowSchedule::ContiguousCooperative, unroll },
        group_size,
    );
    let step = threads_per_row * unroll;
    Choice { vector, threads_per_row, ..choice }.split_rows(vectors, chunks, step)
}

/// The schedule for one pass over strided rows. They are split until one wave fills the device.
fn strided_one_pass(nest: &LoopNest, profile: &Profile, may_split: bool) -> Choice {
    let copies = max_copies(nest);
    let last = nest.axes_of(AxisKind::Outer).count() - 1;
    let (rows, len) = (nest.points(AxisKind::Outer), nest.points(AxisKind::Row));
    let most_chunks = if may_split { (len / MIN_CHUNK).clamp(1, 1 << 16) } else { 1 };
    let wave = profile.resident_items();
    let vector =
        widest_vector(nest, last, copies.min(4), false).filter(|_| rows * most_chunks >= wave / 2);
    let width = vector.map_or(1, |(_, width)| width);
    let chunks = (wave / (rows / width)).clamp(1, most_chunks);
    let schedule = Schedule::Rows {
        kind: RowSchedule::ThreadPerInterleavedChunk,
        unroll: (copies / width).min(8),
    };
    Choice { vector, chunks, ..Choice::new(schedule, GROUP_SIZE.min(profile.max_group)) }
}

/// The schedule for a scan. A contiguous row takes a cooperative group within a sub-group, which
/// needs no barrier, or look-back if that would leave the device half idle. Otherwise one work-item
/// scans each chunk.
fn scan(nest: &LoopNest, profile: &Profile) -> Choice {
    let (rows, len) = (nest.points(AxisKind::Outer), nest.points(AxisKind::Row));
    let (copies, is_contiguous) = (max_copies(nest), is_row_contiguous(nest));
    let axis = if is_contiguous { last_row_axis(nest) } else { last_row_axis(nest) - 1 };
    let vector = widest_vector(nest, axis, copies.min(if is_contiguous { 8 } else { 4 }), false);
    let width = vector.map_or(1, |(_, width)| width);
    let (rows, vectors) = if is_contiguous { (rows, len / width) } else { (rows / width, len) };
    let (unroll, group_size) = ((copies / width).min(4), GROUP_SIZE.min(largest_group(profile)));
    let (kind, threads_per_row) = match profile.subgroup {
        Some(subgroup) if is_contiguous => (
            RowSchedule::ContiguousCooperative,
            floor_pow2(vectors / unroll).min(subgroup).min(group_size),
        ),
        _ => (RowSchedule::ThreadPerContiguousChunk, 1),
    };
    let wanted = profile.resident_items() / rows.saturating_mul(threads_per_row);
    if is_contiguous
        && wanted >= 2
        && let Some(choice) = look_back(nest, profile)
    {
        return choice;
    }
    // A split scan reads its input twice, so it pays only if the device would be mostly idle.
    let chunks = if wanted >= 8 {
        (4 * wanted).min(vectors / (4 * threads_per_row * unroll)).min(len / 256)
    } else {
        1
    };
    let choice = Choice::new(Schedule::Rows { kind, unroll }, group_size);
    let step = threads_per_row * unroll;
    Choice { vector, threads_per_row, ..choice }.split_rows(vectors, chunks, step)
}
