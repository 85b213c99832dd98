//! Chooses tiled schedules, for nests whose operands disagree on which axis is the fastest.

use super::choice::{Choice, MIN_CHUNK};
use crate::plan::nest::{AxisKind, LoopNest, Operand};
use usm_kernels::Profile;
use usm_kernels::templates::{Role, Schedule, tile_pitch};

/// A device's limits on a tile.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// The shortest axis that is worth tiling.
    pub min_extent: usize,
    /// The longest edge. It is halved, down to 16, until the tiles fit in `bytes`.
    pub edge: usize,
    /// The local memory for all of a kernel's tiles.
    pub bytes: usize,
}

/// Looks for a dominant operand that is strided along the last outer axis, and whose fastest axis
/// is of this kind. If there is one, it moves that axis to where the template expects it, and
/// returns the tile's edge and all the operands to transpose.
fn stage(
    nest: &mut LoopNest,
    profile: &Profile,
    kind: AxisKind,
    limits: Limits,
) -> Option<(usize, Vec<usize>)> {
    let last = nest.axes_of(AxisKind::Outer).next_back()?;
    let transposed_axis = |operand: &Operand| {
        let down = nest.fastest_axis(operand)?;
        let can = operand.role == Role::Read
            && nest.axes[down].kind == kind
            && operand.strides[last].abs() > 2 * operand.strides[down].abs()
            && nest.axes_of(AxisKind::Unrolled).all(|axis| operand.strides[axis] == 0)
            && nest.axes[down].extent.min(nest.axes[last].extent) >= limits.min_extent;
        can.then_some(down)
    };
    let down = nest.dominant_operands().find_map(transposed_axis)?;
    let staged: Vec<usize> = (0..nest.operands.len())
        .filter(|&at| transposed_axis(&nest.operands[at]) == Some(down))
        .collect();
    let size: usize = staged.iter().map(|&at| nest.operands[at].dtype.size()).sum();
    let edges = std::iter::successors(Some(limits.edge), |edge| Some(edge / 2));
    let fits = |&edge: &usize| edge * tile_pitch(profile, edge) * size <= limits.bytes;
    let edge = edges.take_while(|&edge| edge >= 16).find(fits)?;
    let position = nest.axes_of(kind).next_back()? - usize::from(kind == AxisKind::Outer);
    nest.move_axis(down, position);
    Some((edge, staged))
}

/// A tiled map, if an operand needs transposing. Its work-group is as long as an edge.
pub(super) fn map(nest: &mut LoopNest, profile: &Profile, limits: Limits) -> Option<Choice> {
    let (edge, staged) = stage(nest, profile, AxisKind::Outer, limits)?;
    Some(Choice { staged, ..Choice::new(Schedule::TiledMap { edge }, edge) })
}

/// A tiled one-pass reduction, if some dominant operands are contiguous along the row and others
/// across rows. It is split into about `groups` work-groups.
pub(super) fn rows(
    nest: &mut LoopNest,
    profile: &Profile,
    limits: Limits,
    groups: usize,
) -> Option<Choice> {
    let last = nest.axes_of(AxisKind::Outer).next_back()?;
    nest.dominant_operands()
        .find(|x| nest.fastest_axis(x) == Some(last))
        .filter(|_| !nest.body().scans())?;
    let (edge, staged) = stage(nest, profile, AxisKind::Row, limits)?;
    let count = |kind| {
        let extent = nest.axes_of(kind).next_back().map_or(1, |at| nest.axes[at].extent);
        nest.points(kind) / extent * extent.div_ceil(edge)
    };
    let chunks = (groups / count(AxisKind::Outer)).min(nest.points(AxisKind::Row) / MIN_CHUNK);
    let choice = Choice { staged, ..Choice::new(Schedule::TiledRows { edge }, edge) };
    Some(choice.split_rows(count(AxisKind::Row), chunks, 1))
}

/// If dominant operands disagree on which row axis is the fastest, as in `(a + b.t()).sum()`, no
/// order along the row suits them all. This makes one of those axes an outer axis, so that a tile
/// can serve, and leaves it for a second kernel to reduce. Returns whether it did.
pub(super) fn defer_transposed_axis(nest: &mut LoopNest) -> bool {
    let is_long_row = |&axis: &usize| {
        nest.axes[axis].kind == AxisKind::Row && nest.axes[axis].extent >= MIN_CHUNK
    };
    let fastest = nest.dominant_operands().filter_map(|x| nest.fastest_axis(x)).filter(is_long_row);
    let (Some(down), Some(across)) = (fastest.clone().min(), fastest.max()) else { return false };
    if down == across {
        return false;
    }
    let (outer, row) = (nest.axes_of(AxisKind::Outer).count(), nest.axes_of(AxisKind::Row).count());
    nest.axes[across].kind = AxisKind::Outer;
    nest.move_axis(across, outer);
    nest.move_axis(down + 1, outer + row - 1);
    true
}
