//! Picks a kernel shape for a nest, and works out the numbers of its launch.

mod cpu;
mod gpu;
mod tiles;

use super::nest::MAX_COST;
use super::nest::{LoopNest, Operand, Purpose};
use super::order::PACK_BYTES;
use super::split::{Split, add_board};
use usm_kernels::templates::{Geometry, Role, Rows, Schedule, Size, Spec};
use usm_kernels::{Profile, Style};

/// Positions below this fit in 32 bits, with room for a last step that overshoots.
const NARROW: usize = 3 << 29;

/// Pieces of this length keep the partial results under a hundredth of the input.
const MIN_PIECE: usize = 128;

/// The longest row that stays within one group.
pub(super) const RESIDENT_ROW: usize = 16 << 10;

/// A kernel that is ready to compile and launch.
pub(super) struct Launch {
    pub spec: Spec,
    pub geometry: Geometry,
    pub nest: LoopNest,
}

/// The decisions about one kernel. See [`Spec`] and [`Geometry`].
struct Choice {
    schedule: Schedule,
    group_size: usize,
    pack: Option<(usize, usize)>,
    team: usize,
    /// How many pieces each row is cut into, and how long each is.
    pieces: usize,
    piece: usize,
    lag: usize,
    /// Whether the last outer axis but that of the pieces is reduced too, after the first pass.
    has_lifted_axis: bool,
    /// The operands that go through a tile.
    staged: Vec<usize>,
}

impl Choice {
    fn new(schedule: Schedule, group_size: usize) -> Self {
        Self {
            schedule,
            group_size,
            pack: None,
            team: 1,
            pieces: 1,
            piece: 0,
            lag: 0,
            has_lifted_axis: false,
            staged: Vec::new(),
        }
    }

    /// Cuts rows of `len` steps into at most `pieces` pieces, each a multiple of `unit` long.
    fn cut(self, len: usize, pieces: usize, unit: usize) -> Self {
        let piece = len.div_ceil(pieces.max(1)).next_multiple_of(unit).max(1);
        Self { piece, pieces: len.div_ceil(piece).max(1), ..self }
    }
}

/// The longest row that one kernel should walk several times, since it stays in registers or in a
/// cache meanwhile. `is_inner` says that it is contiguous.
pub(super) fn longest_resident(profile: &Profile, is_inner: bool) -> usize {
    match (profile.style, is_inner) {
        (Style::Gpu, true) if gpu::can_relay(profile) => {
            RESIDENT_ROW.max(profile.compute_units * (8 << 10))
        }
        (_, true) => RESIDENT_ROW,
        (Style::Gpu, false) => 4096,
        (_, false) => 256,
    }
}

/// The launches of a nest. `buffer` gives a slot of so many bytes.
pub(super) fn schedule(
    nest: LoopNest,
    profile: &Profile,
    buffer: &mut dyn FnMut(usize) -> usize,
) -> Vec<Launch> {
    let (mut nest, choice) = choose(nest, profile, true);
    if matches!(choice.schedule, Schedule::Rows { rows: Rows::Relay, .. }) {
        let clear = add_board(&mut nest, buffer);
        let mut launches = schedule(clear, profile, buffer);
        launches.push(launch(nest, &choice, profile));
        return launches;
    }
    if choice.pieces == 1 && !choice.has_lifted_axis {
        return vec![launch(nest, &choice, profile)];
    }
    let (scans, split) = (nest.body().scans(), Split::new(nest, buffer));
    let mut launches = vec![launch(split.first.clone(), &choice, profile)];
    if scans {
        launches.extend(schedule(split.carries(), profile, buffer));
        launches.push(launch(split.last(), &choice, profile));
    } else {
        let (second, choice) =
            choose(split.second(1 + usize::from(choice.has_lifted_axis)), profile, false);
        launches.push(launch(second, &choice, profile));
    }
    launches
}

/// Decides, and leaves the axes as the schedule wants them.
fn choose(mut nest: LoopNest, profile: &Profile, is_first_pass: bool) -> (LoopNest, Choice) {
    nest.simplify();
    if is_first_pass {
        nest.fold_short_row(MAX_COST);
    }
    let is_gpu = profile.style == Style::Gpu;
    if nest.set_of(Purpose::Row) == 0 {
        // One element then takes the kernel of a contiguous array.
        if nest.set_of(Purpose::Outer) == 0 {
            nest.push_outer(1, 1);
        }
        let choice =
            if is_gpu { gpu::map(&mut nest, profile) } else { cpu::map(&mut nest, profile) };
        return (nest, choice);
    }
    let may_split = is_first_pass && nest.body().walks() == 1;
    let reduce = if is_gpu { gpu::reduce } else { cpu::reduce };
    let has_lifted_axis = may_split && tiles::lift_crossed_axis(&mut nest);
    let mut choice = Choice { has_lifted_axis, ..reduce(&mut nest, profile, may_split) };
    let piece_axis = nest.push_outer(choice.pieces, 0);
    choice.pack = choice.pack.map(|(axis, width)| (axis + usize::from(axis >= piece_axis), width));
    (nest, choice)
}

/// Whether most of the traffic runs along the row rather than across rows.
fn is_along_row(nest: &LoopNest) -> bool {
    let lean = |operand: &Operand| match nest.fastest_axis(operand).map(|at| nest.axes[at].purpose)
    {
        Some(Purpose::Row) => nest.footprint(operand) as i128,
        _ => -(nest.footprint(operand) as i128),
    };
    nest.set_of(Purpose::Outer) == 0 || nest.memory().map(lean).sum::<i128>() > 0
}

/// Whether every pack of an operand along an axis is contiguous and aligned as a whole.
fn is_packable(operand: &Operand, axis: usize, width: usize) -> bool {
    let size = operand.dtype.size();
    let first =
        operand.origin.wrapping_mul(size as isize).wrapping_add(operand.misalignment as isize);
    let is_in_step = |(at, &stride): (usize, &isize)| match at == axis {
        true => stride == 1,
        false => stride % width as isize == 0,
    };
    operand.is_regular()
        && width.is_power_of_two()
        && width * size <= PACK_BYTES
        && first % (width * size) as isize == 0
        && operand.strides.iter().enumerate().all(is_in_step)
}

/// The widest pack along an axis, up to `most`, that all large operands allow. It must divide the
/// extent unless the kernel deals with a tail.
fn pack(nest: &LoopNest, axis: usize, most: usize, has_tail: bool) -> Option<(usize, usize)> {
    let moving = nest.large().filter(|operand| operand.strides[axis] != 0);
    moving.clone().next()?;
    let suits = |&width: &usize| {
        width <= most
            && (has_tail || nest.axes[axis].extent.is_multiple_of(width))
            && moving.clone().all(|operand| is_packable(operand, axis, width))
    };
    [16, 8, 4, 2].into_iter().find(suits).map(|width| (axis, width))
}

/// The greatest power of two that is at most `n`, and 1 for 0.
fn floor_pow2(n: usize) -> usize {
    1 << n.max(1).ilog2()
}

fn needs_wide_indices(nest: &LoopNest) -> bool {
    let reach = |operand: &Operand| {
        let steps = nest.axes.iter().zip(&operand.strides);
        let span: usize =
            steps.map(|(axis, stride)| (axis.extent - 1) * stride.unsigned_abs()).sum();
        let origin = if operand.role == Role::Count { operand.origin.unsigned_abs() } else { 0 };
        (span + origin + operand.reach).saturating_mul(operand.dtype.parts())
    };
    // A row may take a whole group, so work-items can outnumber rows.
    let points = nest.points(Purpose::Outer).max(nest.points(Purpose::Row));
    points >= NARROW || nest.operands.iter().any(|operand| reach(operand) >= NARROW)
}

fn launch(nest: LoopNest, choice: &Choice, profile: &Profile) -> Launch {
    let &Choice { schedule, group_size, pack, team, piece, lag, .. } = choice;
    let mut body = nest.body();
    for (at, (access, operand)) in body.accesses.iter_mut().zip(&nest.operands).enumerate() {
        access.staged = choice.staged.contains(&at);
        access.packed = pack.is_some_and(|(axis, width)| is_packable(operand, axis, width));
    }
    let (outer, is_gpu) = (body.outer, profile.style == Style::Gpu);
    let spec = Spec {
        body,
        schedule,
        group_size: (profile.style != Style::Lockstep).then_some(group_size),
        pack,
        wide: !is_gpu || needs_wide_indices(&nest),
    };
    let mut geometry = Geometry {
        extents: nest.axes.iter().map(|axis| axis.extent).collect(),
        strides: nest.operands.iter().map(|operand| operand.strides[..].into()).collect(),
        origins: nest.operands.iter().map(|operand| operand.origin).collect(),
        stretch: match schedule {
            Schedule::Tiles { edge: stretch }
            | Schedule::TiledRows { edge: stretch }
            | Schedule::Strips { depth: stretch } => stretch,
            _ => group_size,
        },
        piece,
        lag,
        team,
        groups: 0,
        group_size,
    };
    let size = |size| geometry.size(&spec, size) as usize;
    let packs = size(Size::PacksIn(0, outer));
    let by_stretches =
        |count: usize, axis| count / size(Size::Extent(axis)) * size(Size::Stretches(axis));
    geometry.groups = match schedule {
        Schedule::Flat { unroll } => packs.div_ceil(group_size * unroll).max(1),
        Schedule::Strips { .. } => by_stretches(packs, outer - 2).div_ceil(group_size),
        Schedule::Lines => by_stretches(packs, outer - 1),
        Schedule::Tiles { .. } => by_stretches(by_stretches(packs, outer - 1), outer - 2),
        Schedule::TiledRows { .. } => by_stretches(packs, outer - 2),
        Schedule::Rows { rows, .. } => match rows {
            Rows::Teams | Rows::ResidentTeams | Rows::Columns | Rows::ResidentColumns => {
                packs.div_ceil(group_size / team)
            }
            Rows::Items | Rows::Runs => packs.div_ceil(group_size),
            Rows::LinedItems | Rows::ShortItems => by_stretches(packs, outer - 2),
            Rows::Relay => spec.body.stages() * (packs + (spec.body.stages() - 1) * lag),
            Rows::Blocks | Rows::ResidentBlock => packs,
        },
    };
    Launch { spec, geometry, nest }
}
