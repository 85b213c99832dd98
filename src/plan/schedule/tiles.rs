//! Kernels whose operands disagree on which axis is the fastest, so that some go through a tile.

use super::super::nest::{LoopNest, Operand, Purpose};
use super::{Choice, MIN_PIECE};
use usm_kernels::Profile;
use usm_kernels::templates::{Role, Schedule, tile_pitch};

/// What a device asks of a tile.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// The shortest axes that are worth it.
    pub min_extent: usize,
    /// The longest edge. It is halved, down to 16, until the tiles fit in `bytes`.
    pub edge: usize,
    pub bytes: usize,
}

/// The edge and the staged operands, if some large ones are read across the last outer axis, down
/// an axis for `purpose`. That axis is then moved to where the template wants it.
fn stage(
    nest: &mut LoopNest,
    profile: &Profile,
    purpose: Purpose,
    limits: Limits,
) -> Option<(usize, Vec<usize>)> {
    let last = nest.axes_for(Purpose::Outer).next_back()?;
    let crosses = |operand: &Operand| {
        let down = nest.fastest_axis(operand)?;
        let can = operand.role == Role::Read
            && nest.axes[down].purpose == purpose
            && operand.strides[last].abs() > 2 * operand.strides[down].abs()
            && nest.axes_for(Purpose::Fold).all(|axis| operand.strides[axis] == 0)
            && nest.axes[down].extent.min(nest.axes[last].extent) >= limits.min_extent;
        can.then_some(down)
    };
    let down = nest.large().find_map(crosses)?;
    let staged: Vec<usize> =
        (0..nest.operands.len()).filter(|&at| crosses(&nest.operands[at]) == Some(down)).collect();
    let size: usize = staged.iter().map(|&at| nest.operands[at].dtype.size()).sum();
    let edges = std::iter::successors(Some(limits.edge), |edge| Some(edge / 2));
    let fits = |&edge: &usize| edge * tile_pitch(profile, edge) * size <= limits.bytes;
    let edge = edges.take_while(|&edge| edge >= 16).find(fits)?;
    let place = nest.axes_for(purpose).next_back()? - usize::from(purpose == Purpose::Outer);
    nest.move_axis(down, place);
    Some((edge, staged))
}

/// A tiled map, with a group as long as an edge.
pub(super) fn map(nest: &mut LoopNest, profile: &Profile, limits: Limits) -> Option<Choice> {
    let (edge, staged) = stage(nest, profile, Purpose::Outer, limits)?;
    Some(Choice { staged, ..Choice::new(Schedule::Tiles { edge }, edge) })
}

/// Likewise for a reduction that walks once, and of which other large operands run across the
/// rows. It is cut into about so many groups.
pub(super) fn rows(
    nest: &mut LoopNest,
    profile: &Profile,
    limits: Limits,
    groups: usize,
) -> Option<Choice> {
    let last = nest.axes_for(Purpose::Outer).next_back()?;
    nest.large().find(|x| nest.fastest_axis(x) == Some(last)).filter(|_| !nest.body().scans())?;
    let (edge, staged) = stage(nest, profile, Purpose::Row, limits)?;
    let count = |purpose| {
        let extent = nest.axes_for(purpose).next_back().map_or(1, |at| nest.axes[at].extent);
        nest.points(purpose) / extent * extent.div_ceil(edge)
    };
    let pieces = (groups / count(Purpose::Outer)).min(nest.points(Purpose::Row) / MIN_PIECE);
    let choice = Choice { staged, ..Choice::new(Schedule::TiledRows { edge }, edge) };
    Some(choice.cut(count(Purpose::Row), pieces, 1))
}

/// If large operands disagree on which of a row's axes is the fastest, no order along the row suits
/// them all. One of those axes then becomes an outer one, for a second pass to reduce.
pub(super) fn lift_crossed_axis(nest: &mut LoopNest) -> bool {
    let is_long_row = |&axis: &usize| {
        nest.axes[axis].purpose == Purpose::Row && nest.axes[axis].extent >= MIN_PIECE
    };
    let fastest = nest.large().filter_map(|x| nest.fastest_axis(x)).filter(is_long_row);
    let (Some(down), Some(across)) = (fastest.clone().min(), fastest.max()) else { return false };
    if down == across {
        return false;
    }
    let (outer, row) = (nest.axes_for(Purpose::Outer).count(), nest.axes_for(Purpose::Row).count());
    nest.axes[across].purpose = Purpose::Outer;
    nest.move_axis(across, outer);
    nest.move_axis(down + 1, outer + row - 1);
    true
}
