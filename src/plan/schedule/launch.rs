//! Turns a nest and its choice into a kernel's spec and the sizes of its launch.

use super::access::is_vectorizable;
use super::bins::bins_len;
use super::choice::Choice;
use crate::plan::nest::{AxisKind, LoopNest, Operand};
use usm_kernels::templates::{Geometry, Role, RowSchedule, Schedule, Size, Spec};
use usm_kernels::{Profile, Style};

/// Indices below this fit in an `i32`, with room for a loop's last step to overshoot.
const MAX_32_BIT_INDEX: usize = 3 << 29;

/// A kernel that is ready to compile and launch.
pub(in crate::plan) struct Launch {
    pub spec: Spec,
    pub geometry: Geometry,
    pub nest: LoopNest,
}

/// Whether some index of a nest may not fit in 32 bits.
fn needs_wide_indices(nest: &LoopNest) -> bool {
    let max_index = |operand: &Operand| {
        let steps = nest.axes.iter().zip(&operand.strides);
        let span: usize =
            steps.map(|(axis, stride)| (axis.extent - 1) * stride.unsigned_abs()).sum();
        let origin = if operand.role == Role::Iota { operand.origin.unsigned_abs() } else { 0 };
        (span + origin + operand.max_offset).saturating_mul(operand.dtype.parts())
    };
    let points = nest.points(AxisKind::Outer).max(nest.points(AxisKind::Row));
    points >= MAX_32_BIT_INDEX
        || nest.operands.iter().any(|operand| max_index(operand) >= MAX_32_BIT_INDEX)
}

/// The kernel and the launch sizes for a nest whose axes are arranged for this choice.
pub(super) fn launch(nest: LoopNest, choice: &Choice, profile: &Profile) -> Launch {
    let &Choice { schedule, group_size, vector, threads_per_row, chunk_len, phase_delay, .. } =
        choice;
    let mut body = nest.body();
    for (at, (access, operand)) in body.accesses.iter_mut().zip(&nest.operands).enumerate() {
        access.staged = choice.staged.contains(&at);
        access.vectorized =
            vector.is_some_and(|(axis, width)| is_vectorizable(operand, axis, width));
    }
    let (outer, is_gpu) = (body.outer, profile.style == Style::Gpu);
    let spec = Spec {
        body,
        schedule,
        group_size: (profile.style != Style::Lockstep).then_some(group_size),
        vector,
        wide_indices: !is_gpu || needs_wide_indices(&nest),
    };
    let mut geometry = Geometry {
        extents: nest.axes.iter().map(|axis| axis.extent).collect(),
        strides: nest.operands.iter().map(|operand| operand.strides[..].into()).collect(),
        origins: nest.operands.iter().map(|operand| operand.origin).collect(),
        block_len: match schedule {
            Schedule::TiledMap { edge: block_len }
            | Schedule::TiledRows { edge: block_len }
            | Schedule::ColumnStrips { depth: block_len } => block_len,
            _ => choice.block_len,
        },
        chunk_len,
        bins_len: bins_len(&nest),
        phase_delay,
        threads_per_row,
        groups: 0,
        group_size,
    };
    let size = |size| geometry.size(&spec, size) as usize;
    let vectors = size(Size::VectorsIn(0, outer));
    let in_blocks =
        |count: usize, axis| count / size(Size::Extent(axis)) * size(Size::Blocks(axis));
    geometry.groups = match schedule {
        Schedule::Flat { unroll } => vectors.div_ceil(group_size * unroll).max(1),
        Schedule::ColumnStrips { .. } => in_blocks(vectors, outer - 2).div_ceil(group_size),
        Schedule::PrivateBins | Schedule::LocalBins { .. } => choice.groups,
        Schedule::Fourier(fourier) => vectors.div_ceil(fourier.rows),
        Schedule::InnerBlocks => in_blocks(vectors, outer - 1),
        Schedule::InnerRows => in_blocks(vectors / group_size, outer - 2),
        Schedule::TiledMap { .. } => in_blocks(in_blocks(vectors, outer - 1), outer - 2),
        Schedule::TiledRows { .. } => in_blocks(vectors, outer - 2),
        Schedule::Rows { kind, .. } => match kind {
            RowSchedule::ContiguousCooperative
            | RowSchedule::ContiguousInRegisters
            | RowSchedule::StridedCooperative
            | RowSchedule::StridedInRegisters => vectors.div_ceil(group_size / threads_per_row),
            RowSchedule::ThreadPerInterleavedChunk | RowSchedule::ThreadPerContiguousChunk => {
                vectors.div_ceil(group_size)
            }
            RowSchedule::ThreadPerRow | RowSchedule::ThreadPerShortRow => {
                in_blocks(vectors, outer - 2)
            }
            RowSchedule::LookBack => {
                spec.body.phases() * (vectors + (spec.body.phases() - 1) * phase_delay)
            }
            RowSchedule::LockstepBlocks | RowSchedule::LockstepInRegisters => vectors,
        },
    };
    Launch { spec, geometry, nest }
}
