//! Chooses schedules for scatters that combine values.

use super::choice::{Choice, floor_pow2};
use super::cpu::{LANES, lane_axis_above};
use crate::plan::nest::{AxisKind, LoopNest, MAX_COST, Operand};
use usm_kernels::templates::{Combiner, Role, Schedule};
use usm_kernels::{Profile, Style};

/// Values are combined one by one anyway, so strided loads cost little beside the start of a block.
const SHORT_AXIS: usize = 64;

/// Whether bins of so many `u32` words fit in a work-group's local memory.
pub(crate) fn fits_local_bins(words: usize, profile: &Profile) -> bool {
    words <= profile.local_bytes / 4
}

/// The elements in one copy of a scatter's target, if that is a vector.
pub(super) fn bins_len(nest: &LoopNest) -> usize {
    (nest.operands[nest.stores[0].0].max_offset + 1) / nest.copies.max(1)
}

/// The schedule for a nest that scatters, unless that of a map will do.
pub(super) fn choose(nest: &mut LoopNest, profile: &Profile) -> Option<Choice> {
    match nest.combiner()? {
        Combiner::Unique => None,
        Combiner::Last | Combiner::Sum | Combiner::CompensatedSum => {
            if profile.style == Style::Lockstep {
                unroll_columns(nest);
            }
            let extent = lane_axis_above(nest, AxisKind::Outer, SHORT_AXIS);
            let block_len = extent.min(LANES).min(profile.max_group);
            let blocks = nest.points(AxisKind::Outer) / extent * extent.div_ceil(block_len);
            let group_size = if profile.style == Style::Lockstep { block_len } else { 1 };
            let choice = Choice { block_len, ..Choice::new(Schedule::PrivateBins, group_size) };
            Some(Choice { chunk_len: blocks.div_ceil(nest.copies), groups: nest.copies, ..choice })
        }
        Combiner::AtomicMax | Combiner::AtomicSum(_) => {
            local(nest, profile).filter(|_| profile.style == Style::Gpu)
        }
    }
}

/// Unrolls a short last axis along which the bins are distinct, so that the interpreter can load
/// its elements interleaved.
fn unroll_columns(nest: &mut LoopNest) {
    let (last, cost) = (nest.axes_of(AxisKind::Outer).count() - 1, nest.body().cost());
    let extent = nest.axes[last].extent;
    let is_position = |it: &&Operand| it.role != Role::Iota && !it.dtype.is_inexact();
    if last > 0
        && extent < SHORT_AXIS
        && extent * cost <= 2 * MAX_COST
        && nest.axes[last - 1].extent >= LANES
        && nest.combiner() != Some(Combiner::Last)
        && nest.operands.iter().any(|it| it.strides[last] != 0)
        && nest.operands.iter().filter(is_position).all(|it| it.strides[last] == 0)
    {
        nest.axes[last].kind = AxisKind::Unrolled;
    }
}

/// Bins in local memory, if they fit and get enough values to repay their zeroing and combining.
fn local(nest: &LoopNest, profile: &Profile) -> Option<Choice> {
    let (len, points) = (bins_len(nest), nest.points(AxisKind::Outer));
    let capacity = (len.next_power_of_two().max(1024)).min(profile.local_bytes / 4);
    // Large bins leave room for few work-groups, so those are large too.
    let wanted = if profile.subgroup.is_some() && capacity > 2048 { 1024 } else { 256 };
    let group_size = wanted.min(profile.max_group);
    let unroll = floor_pow2(MAX_COST / 2 / nest.body().cost().max(1)).min(4);
    let groups =
        (profile.resident_items() / group_size).min(points / (4 * len).max(group_size * unroll));
    let choice = Choice::new(Schedule::LocalBins { capacity, unroll }, group_size);
    (fits_local_bins(len, profile) && groups > 0).then_some(Choice { groups, ..choice })
}
