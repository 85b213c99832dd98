//! Kernel shapes for GPUs: neighbouring work-items touch neighbouring memory, and each has several
//! loads in flight.

use super::super::nest::MAX_STATE_BYTES;
use super::super::nest::{LoopNest, Operand, Purpose};
use super::tiles::{self, Limits};
use super::{Choice, MIN_PIECE, RESIDENT_ROW, floor_pow2, is_along_row, pack};
use usm_kernels::Profile;
use usm_kernels::templates::{MAX_LEVELS, Role, Rows, Schedule};

const GROUP: usize = 256;

/// The fewest bytes that memory delivers at once.
const SECTOR: usize = 32;

/// The most simple instructions that unrolling may make of a body.
const MAX_CODE: usize = 1024;

/// How many copies of the body a work-item may have, in code and in registers.
fn max_copies(nest: &LoopNest) -> usize {
    floor_pow2((MAX_CODE / nest.body().cost().max(1)).min(64 / nest.large().count().max(1)))
}

fn widest(nest: &LoopNest) -> usize {
    nest.large().map(|operand| operand.dtype.size()).max().unwrap_or(1)
}

/// `None` if a work-item cannot take its share of a tile.
fn tile_limits(nest: &LoopNest, profile: &Profile) -> Option<Limits> {
    let copies = max_copies(nest);
    // A wider tile keeps as many bytes of small elements in flight.
    let edge = if widest(nest) <= 2 && copies >= 16 { 64 } else { 32 };
    let limits = Limits { min_extent: 16, edge, bytes: profile.local_bytes };
    (copies >= 4 && profile.max_group >= GROUP).then_some(limits)
}

fn tiled_rows(nest: &mut LoopNest, profile: &Profile) -> Option<Choice> {
    let limits = tile_limits(nest, profile)?;
    let limits = Limits { bytes: limits.bytes.checked_sub(GROUP * MAX_STATE_BYTES)?, ..limits };
    let tiled = tiles::rows(nest, profile, limits, 4 * profile.resident_items() / GROUP)?;
    Some(Choice { group_size: GROUP, team: GROUP / tiled.group_size, ..tiled })
}

pub(super) fn map(nest: &mut LoopNest, profile: &Profile) -> Choice {
    if let Some(limits) = tile_limits(nest, profile)
        && let Some(tiled) = tiles::map(nest, profile, limits)
    {
        return Choice { group_size: GROUP, ..tiled };
    }
    let (group_size, copies, size) = (GROUP.min(profile.max_group), max_copies(nest), widest(nest));
    let outer = nest.axes_for(Purpose::Outer).count();
    let pack = pack(nest, outer - 1, copies.min(group_size), outer == 1);
    let width = pack.map_or(1, |(_, width)| width);
    // Each work-item takes 16 bytes of its widest operand, in one load or in several.
    let unroll = (16 / (size * width)).min(copies / width).clamp(1, 8);
    if outer > 1 && nest.axes[outer - 1].extent >= 64 && nest.axes[outer - 2].extent >= 16 {
        // Going down saves a division for each element, and the loads of what is broadcast down.
        let is_shared = |x: &Operand| x.strides[outer - 2] == 0 && x.strides[outer - 1].abs() > 1;
        let depth = if nest.memory().any(is_shared) { (copies / width).min(8) } else { unroll };
        if depth > 1 {
            return Choice { pack, ..Choice::new(Schedule::Strips { depth }, group_size) };
        }
    }
    Choice { pack, ..Choice::new(Schedule::Flat { unroll }, group_size) }
}

pub(super) fn reduce(nest: &mut LoopNest, profile: &Profile, may_split: bool) -> Choice {
    let (rows, len) = (nest.points(Purpose::Outer), nest.points(Purpose::Row));
    // A few short columns are done sooner by teams, however badly those read, than in two passes.
    let is_slight = rows < GROUP && rows * len <= 1 << 16;
    let walks = nest.body().walks();
    if nest.body().scans() {
        scan(nest, profile)
    } else if walks > 1
        && len > RESIDENT_ROW
        && let Some(relay) = relay(nest, profile)
    {
        relay
    } else if may_split && let Some(tiled) = tiled_rows(nest, profile) {
        tiled
    } else if is_along_row(nest) || is_slight {
        resident(nest, profile).unwrap_or_else(|| teams(nest, profile, may_split))
    } else if walks > 1 {
        columns(nest, profile)
    } else {
        items(nest, profile, may_split)
    }
}

/// The largest group whose teams can combine their results in the local memory that there is.
fn largest_group(profile: &Profile) -> usize {
    // A device with sub-groups is known to run a large group however many registers it needs.
    let most = if profile.subgroup.is_some() { 1024 } else { GROUP };
    floor_pow2(most.min(profile.max_group).min(profile.local_bytes / MAX_STATE_BYTES))
}

fn last_row_axis(nest: &LoopNest) -> usize {
    nest.axes_for(Purpose::Row).next_back().expect("a reduction has a row")
}

/// Few sizes of a resident row then need a kernel of their own.
fn rounded_unroll(least: usize) -> usize {
    least.next_multiple_of(if least > Rows::SLACK { Rows::SLACK } else { 1 })
}

/// For a row that is walked several times and fits in the registers of a team.
fn resident(nest: &LoopNest, profile: &Profile) -> Option<Choice> {
    let body = nest.body();
    let pack = pack(nest, last_row_axis(nest), 8, false);
    let width = pack.map_or(1, |(_, width)| width);
    let packs = nest.points(Purpose::Row) / width;
    // Short rows are spread thinner, or neighbours would read too far apart.
    let share = if packs <= 128 { 4 } else { 16 / width };
    let team =
        packs.div_ceil(share.min(16 / width)).next_power_of_two().min(largest_group(profile));
    let least = packs.div_ceil(team);
    let unroll = rounded_unroll(least);
    let group_size = team.max(GROUP).min(largest_group(profile));
    let schedule = Schedule::Rows { rows: Rows::ResidentTeams, unroll };
    (body.walks() > 1 && unroll * width <= 16 && unroll * width * body.cost() <= 2 * MAX_CODE)
        .then(|| Choice { pack, team, ..Choice::new(schedule, group_size) })
}

/// For a strided row that is walked several times. A group takes neighbouring rows, as few as fill
/// a sector of memory if that is what keeps them in registers.
fn columns(nest: &LoopNest, profile: &Profile) -> Choice {
    let (len, last) = (nest.points(Purpose::Row), nest.axes_for(Purpose::Outer).count() - 1);
    let size = nest.large().map(|operand| operand.dtype.size()).min().unwrap_or(1);
    let pack = pack(nest, last, 2, false);
    let width = pack.map_or(1, |(_, width)| width);
    let (largest, teams) = (largest_group(profile), (SECTOR / (size * width)).max(1));
    let team = (len * width).div_ceil(16).next_power_of_two().min(largest / teams).max(1);
    let (least, group_size) = (len.div_ceil(team), (team * teams).max(GROUP).min(largest));
    let unroll = rounded_unroll(least);
    let fits = unroll * width * bytes_read(nest).max(4) <= 128
        && unroll * width * nest.body().cost() <= 2 * MAX_CODE;
    if fits {
        let schedule = Schedule::Rows { rows: Rows::ResidentColumns, unroll };
        return Choice { pack, team, ..Choice::new(schedule, group_size) };
    }
    let unroll = (max_copies(nest) / width).clamp(1, 8);
    let schedule = Schedule::Rows { rows: Rows::Columns, unroll };
    let team = team.min(group_size / (4 * teams)).max(1);
    Choice { pack, team, ..Choice::new(schedule, group_size) }.cut(len, 1, 1)
}

/// What a point reads of the large operands.
fn bytes_read(nest: &LoopNest) -> usize {
    let read = nest.large().filter(|operand| operand.role == Role::Read);
    read.map(|operand| operand.dtype.size()).sum()
}

pub(super) fn can_relay(profile: &Profile) -> bool {
    profile.groups_can_wait
        && profile.subgroup.is_some_and(|n| n >= 8 && 8 * n <= largest_group(profile))
}

/// For a long row that is scanned, or walked several times.
fn relay(nest: &LoopNest, profile: &Profile) -> Option<Choice> {
    let (team, body) = (profile.subgroup.filter(|_| can_relay(profile))?, nest.body());
    let group_size = (team * team.min(16)).min(largest_group(profile));
    let copies = max_copies(nest).min(floor_pow2(64 / bytes_read(nest).max(4)));
    let pack = pack(nest, last_row_axis(nest), copies, false);
    let width = pack.map_or(1, |(_, width)| width);
    let (packs, unroll) = (nest.points(Purpose::Row) / width, copies / width);
    let (piece, rows) = (group_size * unroll, nest.points(Purpose::Outer));
    let pieces = packs.div_ceil(piece);
    // About as many pieces as each stage has running at once.
    let running = profile.resident_items() * 7 / 8 / (group_size * body.stages());
    let lag =
        (running.max(1) + if body.scans() { 0 } else { pieces }).min(rows.saturating_mul(pieces));
    let relay = Choice::new(Schedule::Rows { rows: Rows::Relay, unroll }, group_size);
    let is_shallow = pieces <= team.saturating_pow(MAX_LEVELS as u32);
    (pieces > 1 && is_shallow).then_some(Choice { pack, team, piece, pieces, lag, ..relay })
}

fn teams(nest: &LoopNest, profile: &Profile, may_split: bool) -> Choice {
    let copies = max_copies(nest);
    let has_tail = nest.axes_for(Purpose::Row).count() == 1;
    let pack = pack(nest, last_row_axis(nest), copies, has_tail);
    let width = pack.map_or(1, |(_, width)| width);
    let (rows, packs) = (nest.points(Purpose::Outer), nest.points(Purpose::Row) / width);
    let unroll = (copies / width).min(if width > 2 { 4 } else { 8 });

    let is_starved = !may_split && rows < profile.compute_units && packs > 16 * GROUP;
    let group_size = largest_group(profile).min(if is_starved { usize::MAX } else { GROUP });
    // With rows to spare, smaller teams take several steps each and combine less often.
    let enough = (4 * profile.resident_items() / rows).max(packs / (8 * unroll)).max(32);
    let team = floor_pow2((packs / unroll).max(packs.min(2)).min(enough)).min(group_size);
    // Several waves of groups even out, where one would wait for its slowest multiprocessor.
    let wanted = 4 * profile.resident_items() / rows.saturating_mul(team);
    let pieces = if may_split && wanted >= 4 { wanted.min(packs / (4 * team * unroll)) } else { 1 };
    let choice = Choice::new(Schedule::Rows { rows: Rows::Teams, unroll }, group_size);
    Choice { pack, team, ..choice }.cut(packs, pieces, team * unroll)
}

fn items(nest: &LoopNest, profile: &Profile, may_split: bool) -> Choice {
    let copies = max_copies(nest);
    let last = nest.axes_for(Purpose::Outer).count() - 1;
    let (rows, len) = (nest.points(Purpose::Outer), nest.points(Purpose::Row));
    let most_pieces = if may_split { (len / MIN_PIECE).clamp(1, 1 << 16) } else { 1 };
    let room = profile.resident_items();
    let pack = pack(nest, last, copies.min(4), false).filter(|_| rows * most_pieces >= room / 2);
    let width = pack.map_or(1, |(_, width)| width);
    let pieces = (room / (rows / width)).clamp(1, most_pieces);
    let schedule = Schedule::Rows { rows: Rows::Items, unroll: (copies / width).min(8) };
    Choice { pack, pieces, ..Choice::new(schedule, GROUP.min(profile.max_group)) }
}

/// Teams within a sub-group need no barrier. Without sub-groups, each work-item scans alone.
fn scan(nest: &LoopNest, profile: &Profile) -> Choice {
    let (rows, len) = (nest.points(Purpose::Outer), nest.points(Purpose::Row));
    let (copies, is_along) = (max_copies(nest), is_along_row(nest));
    let axis = if is_along { last_row_axis(nest) } else { last_row_axis(nest) - 1 };
    let pack = pack(nest, axis, copies.min(if is_along { 8 } else { 4 }), false);
    let width = pack.map_or(1, |(_, width)| width);
    let (rows, packs) = if is_along { (rows, len / width) } else { (rows / width, len) };
    let (unroll, group_size) = ((copies / width).min(4), GROUP.min(largest_group(profile)));
    let (kind, team) = match profile.subgroup {
        Some(subgroup) if is_along => {
            (Rows::Teams, floor_pow2(packs / unroll).min(subgroup).min(group_size))
        }
        _ => (Rows::Runs, 1),
    };
    let wanted = profile.resident_items() / rows.saturating_mul(team);
    if is_along
        && wanted >= 2
        && let Some(relay) = relay(nest, profile)
    {
        return relay;
    }
    // Pieces cost a second reading of the input, so the device must be mostly idle without them.
    let pieces =
        if wanted >= 8 { (4 * wanted).min(packs / (4 * team * unroll)).min(len / 256) } else { 1 };
    let choice = Choice::new(Schedule::Rows { rows: kind, unroll }, group_size);
    Choice { pack, team, ..choice }.cut(packs, pieces, team * unroll)
}
