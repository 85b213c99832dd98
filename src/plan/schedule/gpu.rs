//! Kernel shapes for GPUs: neighbouring work-items touch neighbouring memory, and each has several
//! loads in flight.

use super::super::draft::{Draft, Operand, Purpose};
use super::{Choice, floor_pow2, is_along_row, pack, tiles};
use usm_kernels::Profile;
use usm_kernels::templates::{Rows, Schedule};

const GROUP: usize = 256;

/// Work-items that one multiprocessor holds at once.
const RESIDENT: usize = 2048;

/// The most simple instructions that unrolling may make of a body.
const MAX_CODE: usize = 1024;

/// How many copies of the body a work-item may have, in code and in registers.
fn max_copies(draft: &Draft) -> usize {
    floor_pow2((MAX_CODE / draft.body().cost().max(1)).min(64 / draft.large().count().max(1)))
}

pub(super) fn map(draft: &mut Draft, profile: &Profile) -> Choice {
    let (group_size, copies) = (GROUP.min(profile.max_group), max_copies(draft));
    let size = draft.large().map(|operand| operand.dtype.size()).max().unwrap_or(1);
    // A wider tile keeps as many bytes of small elements in flight.
    let edge = if size <= 2 && copies >= 16 { 64 } else { 32 };
    if copies >= 4
        && group_size == GROUP
        && let Some(tiled) = tiles(draft, 16, edge, profile.local_bytes)
    {
        return Choice { group_size, ..tiled };
    }
    let outer = draft.axes_for(Purpose::Outer).count();
    let pack = pack(draft, outer - 1, copies.min(group_size), outer == 1);
    let width = pack.map_or(1, |(_, width)| width);
    // Each work-item takes 16 bytes of its widest operand, in one load or in several.
    let unroll = (16 / (size * width)).min(copies / width).clamp(1, 8);
    if outer > 1 && draft.axes[outer - 1].extent >= 64 && draft.axes[outer - 2].extent >= 16 {
        // Going down saves a division for each element, and the loads of what is broadcast down.
        let is_shared = |x: &Operand| x.strides[outer - 2] == 0 && x.strides[outer - 1].abs() > 1;
        let depth = if draft.memory().any(is_shared) { (copies / width).min(8) } else { unroll };
        if depth > 1 {
            return Choice { pack, ..Choice::new(Schedule::Strips { depth }, group_size) };
        }
    }
    Choice { pack, ..Choice::new(Schedule::Flat { unroll }, group_size) }
}

pub(super) fn reduce(draft: &mut Draft, profile: &Profile, may_split: bool) -> Choice {
    let (rows, len) = (draft.points(Purpose::Outer), draft.points(Purpose::Row));
    // A few short columns are done sooner by teams, however badly those read, than in two passes.
    let is_slight = rows < GROUP && rows * len <= 1 << 16;
    if draft.body().scans() {
        scan(draft, profile)
    } else if is_along_row(draft) || is_slight {
        resident(draft, profile).unwrap_or_else(|| teams(draft, profile, may_split))
    } else {
        items(draft, profile, may_split)
    }
}

/// The largest group whose teams can combine their results in the local memory that there is.
fn largest_group(profile: &Profile) -> usize {
    // A device with sub-groups is known to run a large group however many registers it needs.
    let most = if profile.subgroup.is_some() { 1024 } else { GROUP };
    floor_pow2(most.min(profile.max_group).min(profile.local_bytes / 48))
}

fn last_row_axis(draft: &Draft) -> usize {
    draft.axes_for(Purpose::Row).next_back().expect("a reduction has a row")
}

/// For a row that is walked several times and fits in the registers of a team.
fn resident(draft: &Draft, profile: &Profile) -> Option<Choice> {
    let body = draft.body();
    let pack = pack(draft, last_row_axis(draft), 8, false);
    let width = pack.map_or(1, |(_, width)| width);
    let packs = draft.points(Purpose::Row) / width;
    // Short rows are spread thinner, or neighbours would read too far apart.
    let share = if packs <= 128 { 4 } else { 16 / width };
    let team =
        packs.div_ceil(share.min(16 / width)).next_power_of_two().min(largest_group(profile));
    let least = packs.div_ceil(team);
    let unroll = least.next_multiple_of(if least > 4 { 4 } else { 1 });
    let group_size = team.max(GROUP).min(largest_group(profile));
    let schedule = Schedule::Rows { rows: Rows::ResidentTeams, unroll };
    (body.walks() > 1 && unroll * width <= 16 && unroll * width * body.cost() <= 2 * MAX_CODE)
        .then(|| Choice { pack, team, ..Choice::new(schedule, group_size) })
}

fn teams(draft: &Draft, profile: &Profile, may_split: bool) -> Choice {
    let copies = max_copies(draft);
    let has_tail = draft.axes_for(Purpose::Row).count() == 1;
    let pack = pack(draft, last_row_axis(draft), copies, has_tail);
    let width = pack.map_or(1, |(_, width)| width);
    let (rows, packs) = (draft.points(Purpose::Outer), draft.points(Purpose::Row) / width);
    let unroll = (copies / width).min(if width > 2 { 4 } else { 8 });

    let is_starved = !may_split && rows < profile.compute_units && packs > 16 * GROUP;
    let group_size = largest_group(profile).min(if is_starved { usize::MAX } else { GROUP });
    // With rows to spare, smaller teams take several steps each and combine less often.
    let enough = (4 * profile.compute_units * RESIDENT / rows).max(packs / (8 * unroll)).max(32);
    let team = floor_pow2((packs / unroll).max(packs.min(2)).min(enough)).min(group_size);
    // Several waves of groups even out, where one would wait for its slowest multiprocessor.
    let wanted = 4 * profile.compute_units * RESIDENT / rows.saturating_mul(team);
    let pieces = if may_split && wanted >= 4 { wanted.min(packs / (4 * team * unroll)) } else { 1 };
    let choice = Choice::new(Schedule::Rows { rows: Rows::Teams, unroll }, group_size);
    Choice { pack, team, ..choice }.cut(packs, pieces, team * unroll)
}

fn items(draft: &Draft, profile: &Profile, may_split: bool) -> Choice {
    let copies = max_copies(draft);
    let last = draft.axes_for(Purpose::Outer).count() - 1;
    let (rows, len) = (draft.points(Purpose::Outer), draft.points(Purpose::Row));
    // A piece of 128 keeps the partial results under a hundredth of the input.
    let most_pieces = if may_split { (len / 128).clamp(1, 1 << 16) } else { 1 };
    let room = profile.compute_units * RESIDENT;
    let pack = pack(draft, last, copies.min(4), false).filter(|_| rows * most_pieces >= room / 2);
    let width = pack.map_or(1, |(_, width)| width);
    let pieces = (room / (rows / width)).clamp(1, most_pieces);
    let schedule = Schedule::Rows { rows: Rows::Items, unroll: (copies / width).min(8) };
    Choice { pack, pieces, ..Choice::new(schedule, GROUP.min(profile.max_group)) }
}

/// Teams within a sub-group need no barrier. Without sub-groups, each work-item scans alone.
fn scan(draft: &Draft, profile: &Profile) -> Choice {
    let (rows, len) = (draft.points(Purpose::Outer), draft.points(Purpose::Row));
    let (copies, is_along) = (max_copies(draft), is_along_row(draft));
    let axis = if is_along { last_row_axis(draft) } else { last_row_axis(draft) - 1 };
    let pack = pack(draft, axis, copies.min(if is_along { 8 } else { 4 }), false);
    let width = pack.map_or(1, |(_, width)| width);
    let (rows, packs) = if is_along { (rows, len / width) } else { (rows / width, len) };
    let (unroll, group_size) = ((copies / width).min(4), GROUP.min(largest_group(profile)));
    let (kind, team) = match profile.subgroup {
        Some(subgroup) if is_along => {
            (Rows::Teams, floor_pow2(packs / unroll).min(subgroup).min(group_size))
        }
        _ => (Rows::Runs, 1),
    };
    // Pieces cost a second reading of the input, so the device must be mostly idle without them.
    let wanted = profile.compute_units * RESIDENT / rows.saturating_mul(team);
    let pieces =
        if wanted >= 8 { (4 * wanted).min(packs / (4 * team * unroll)).min(len / 256) } else { 1 };
    let choice = Choice::new(Schedule::Rows { rows: kind, unroll }, group_size);
    Choice { pack, team, ..choice }.cut(packs, pieces, team * unroll)
}
