//! Kernel shapes for CPUs: a group is a stretch of one axis, which becomes a SIMD loop. Nothing
//! here depends on the number of threads, so neither does any result.

use super::super::nest::MAX_COST;
use super::super::nest::{LoopNest, Purpose};
use super::tiles::{self, Limits};
use super::{Choice, MIN_PIECE, floor_pow2, is_along_row, pack};
use usm_kernels::templates::{Rows, Schedule, Term};
use usm_kernels::{Profile, Style};

/// A stretch of this many elements repays the work of starting it, and stays in the first cache.
const LANES: usize = 1024;

/// Longer stretches suit a body of at most this cost, which has few values in the cache at once.
/// They took a quarter off a plain sum, and a fifth off a chain of five operands.
const LONG_LANES: usize = 8192;
const LIGHT: usize = 12;

/// An axis shorter than this wastes more on starting stretches than a strided one does on loads.
const SHORT: usize = 16;

/// Up to these lengths, lanes run down a tall matrix: when its rows are reduced, and its columns.
const SHORT_ROW: usize = 192;
const FEW_COLUMNS: usize = 48;

/// How much of such a matrix a group takes, since it comes back to each line for more columns.
const BLOCK_BYTES: usize = 64 << 10;

/// Long rows are cut until there are this many tasks, each of at least so many elements.
const TASKS: usize = 64;
const MIN_TASK: usize = 32 << 10;

/// Moves the axis that lanes should run along to the end of those of its purpose, and gives its
/// extent. That is the fastest axis, unless it is short and another is much longer.
fn lane_axis(nest: &mut LoopNest, purpose: Purpose) -> usize {
    let Some(last) = nest.axes_for(purpose).next_back() else { return 1 };
    let extent = |axis: usize| nest.axes[axis].extent;
    let is_better = |&axis: &usize| extent(last) < SHORT && extent(axis) >= 4 * extent(last);
    let better = nest.axes_for(purpose).rev().find(is_better);
    if let Some(axis) = better {
        nest.move_axis(axis, last);
    }
    nest.axes[last].extent
}

/// The group size for stretches of an axis. A driver compiles again for each size, so it gets few.
fn lanes(nest: &LoopNest, extent: usize, is_only_axis: bool, profile: &Profile) -> usize {
    let points = nest.points(Purpose::Outer).saturating_mul(nest.points(Purpose::Row));
    // A scan adds along its lanes, so longer ones would round more.
    let body = nest.body();
    let is_streaming = body.cost() <= LIGHT && !body.scans() && points >= TASKS * LONG_LANES;
    let most = if is_streaming && (nest.large().count() > 3 || nest.points(Purpose::Row) > 1) {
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

/// Gives each lane all of a short fastest axis, whose elements then move together.
fn fold_short_axis(nest: &mut LoopNest) {
    let outer = nest.axes_for(Purpose::Outer).count();
    let extent = nest.axes[outer - 1].extent;
    if outer > 1 && extent < SHORT && extent * nest.body().cost() <= MAX_COST && !nest.scatters() {
        nest.axes[outer - 1].purpose = Purpose::Fold;
    }
}

/// `None` if all of the operands stay in the cache, whichever way they are read.
fn tile_limits(nest: &LoopNest, profile: &Profile) -> Option<Limits> {
    let (edge, bytes) =
        if profile.style == Style::Lockstep { (512, 600 << 10) } else { (256, 264 << 10) };
    let (edge, bytes) = (profile.max_group.min(edge), profile.local_bytes.min(bytes));
    is_large(nest).then_some(Limits { min_extent: 32, edge, bytes })
}

fn is_large(nest: &LoopNest) -> bool {
    nest.points(Purpose::Outer).saturating_mul(nest.points(Purpose::Row)) >= 1 << 14
}

pub(super) fn map(nest: &mut LoopNest, profile: &Profile) -> Choice {
    if let Some(limits) = tile_limits(nest, profile)
        && let Some(tiled) = tiles::map(nest, profile, limits)
    {
        return tiled;
    }
    if is_large(nest) && profile.style == Style::Lockstep {
        fold_short_axis(nest);
    }
    let extent = lane_axis(nest, Purpose::Outer);
    Choice::new(Schedule::Lines, lanes(nest, extent, nest.set_of(Purpose::Outer) == 1, profile))
}

/// The most lanes for which a lockstep group has an instruction for each reduction and scan.
fn max_lanes(nest: &LoopNest, profile: &Profile) -> usize {
    let each = nest.terms.iter().map(|(term, dtype)| match term {
        Term::Reduce(reducer, _) => reducer.max_group(*dtype, profile.f64),
        Term::Scan(reducer, ..) if !reducer.is_sum() => 0,
        _ => usize::MAX,
    });
    each.fold(profile.max_group, usize::min)
}

/// For a tall matrix whose contiguous axis is too short for lanes. They then run down it, and the
/// columns are turned into registers several at a time.
fn narrow(nest: &LoopNest, profile: &Profile, is_along: bool, may_split: bool) -> Option<Choice> {
    let (outer, row) =
        (nest.axes_for(Purpose::Outer).next_back()?, nest.axes_for(Purpose::Row).next_back()?);
    let (rows, len, cost) =
        (nest.points(Purpose::Outer), nest.points(Purpose::Row), nest.body().cost());
    let (down, across) = if is_along { (outer, row) } else { (row, outer) };
    let (height, width) = (nest.axes[down].extent, nest.axes[across].extent);
    let size = nest.large().map(|operand| operand.dtype.size()).max()?;
    let lanes = (BLOCK_BYTES / (width * size))
        .clamp(LANES / 4, LANES)
        .next_multiple_of(32)
        .min(profile.max_group);
    if height < LANES {
        None
    } else if is_along {
        let schedule = Schedule::Rows {
            rows: Rows::ShortItems,
            unroll: floor_pow2(MAX_COST / cost.max(1)).min(16),
        };
        (len <= SHORT_ROW).then(|| Choice::new(schedule, lanes).cut(len, 1, 1))
    } else {
        let (blocks, packs) = (len / height * height.div_ceil(lanes), rows / width);
        let pieces = if may_split { (TASKS / packs).min(width * len / MIN_TASK) } else { 1 };
        let choice = Choice::new(Schedule::Rows { rows: Rows::Blocks, unroll: 1 }, lanes);
        (width <= FEW_COLUMNS && width * cost <= MAX_COST && lanes <= max_lanes(nest, profile))
            .then(|| Choice { pack: Some((outer, width)), ..choice }.cut(blocks, pieces, 1))
    }
}

pub(super) fn reduce(nest: &mut LoopNest, profile: &Profile, may_split: bool) -> Choice {
    if let Some(limits) = tile_limits(nest, profile).filter(|_| may_split)
        && let Some(tiled) = tiles::rows(nest, profile, limits, TASKS)
    {
        return tiled;
    }
    let is_along = is_along_row(nest);
    if profile.style == Style::Lockstep
        && let Some(choice) = narrow(nest, profile, is_along, may_split)
    {
        return choice;
    }
    let (across, along) = (lane_axis(nest, Purpose::Outer), lane_axis(nest, Purpose::Row));
    let (rows, len) = (nest.points(Purpose::Outer), nest.points(Purpose::Row));
    let pieces = |tasks: usize, elements: usize| match may_split && tasks < TASKS / 4 {
        true => (TASKS / tasks).min(elements.saturating_mul(len) / MIN_TASK),
        false => 1,
    };
    let has_long_rows = if is_along {
        along >= 2 * SHORT || across < along
    } else {
        across < SHORT && across < along
    };
    if rows > 1 && !has_long_rows {
        let group_size = lanes(nest, across, false, profile);
        let tasks = rows / across * across.div_ceil(group_size);
        let pieces = pieces(tasks, across.min(group_size)).min(len / MIN_PIECE);
        let unroll = floor_pow2(256 / nest.body().cost().max(1))
            .min(if profile.style == Style::Lockstep { 16 } else { 8 });
        let schedule = Schedule::Rows { rows: Rows::LinedItems, unroll };
        return Choice::new(schedule, group_size).cut(len, pieces, unroll);
    }
    // Rows that interleave in memory take turns at each piece, so that must fit in a cache.
    let pieces = if is_along || !may_split {
        pieces(rows, 1)
    } else {
        (rows * len / MIN_TASK).min(len / LANES)
    };
    let runs = Schedule::Rows { rows: Rows::Runs, unroll: 4 };
    if profile.style == Style::Cpu {
        return if nest.body().scans() {
            Choice::new(Schedule::Rows { rows: Rows::Runs, unroll: 8 }, 1).cut(len, pieces, 8)
        } else {
            team(nest, pieces)
        };
    } else if max_lanes(nest, profile) == 0 {
        // Lanes then run across pieces, of a length that spreads them over the cache's sets.
        let choice = Choice::new(runs, profile.max_group.min(128));
        return choice.cut(len, if may_split { len / 272 } else { 1 }, 272);
    }
    let most = if nest.body().walks() > 1 { usize::MAX } else { LANES };
    let is_resident = along == len && len <= most.min(max_lanes(nest, profile));
    let (kind, group_size) = if is_resident {
        (Rows::ResidentBlock, len)
    } else {
        (Rows::Blocks, lanes(nest, along, true, profile).min(max_lanes(nest, profile)))
    };
    let blocks = len / along * along.div_ceil(group_size);
    Choice::new(Schedule::Rows { rows: kind, unroll: 1 }, group_size).cut(blocks, pieces, 1)
}

/// One work-item for each row or piece, since a driver's barriers are slow on a CPU.
fn team(nest: &LoopNest, pieces: usize) -> Choice {
    let axes = nest.axes_for(Purpose::Row);
    let copies = floor_pow2(512 / nest.body().cost().max(1)).min(32);
    let pack =
        axes.clone().next_back().and_then(|last| pack(nest, last, copies, axes.count() == 1));
    let width = pack.map_or(1, |(_, width)| width);
    let unroll = (copies / width).min(8);
    let choice = Choice::new(Schedule::Rows { rows: Rows::Teams, unroll }, 1);
    Choice { pack, ..choice }.cut(nest.points(Purpose::Row) / width, pieces, unroll)
}
