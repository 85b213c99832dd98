//! Maps a loop nest to work-items: chooses its schedule, and computes the sizes of its launches.
//!
//! - `choice`: the decisions about one kernel.
//! - `access`: how a nest's operands lie in memory, and the vectors that they allow.
//! - `tiles`, `cpu`, `gpu`, `bins`, `fourier`: the heuristics that make a choice.
//! - `launch`: from a choice to a kernel's spec and geometry.

mod access;
mod bins;
mod choice;
mod cpu;
mod fourier;
mod gpu;
mod launch;
mod tiles;

pub(crate) use bins::fits_local_bins;
pub(super) use choice::MAX_RESIDENT_ROW;
pub(super) use launch::Launch;

use super::nest::{Axis, AxisKind, LoopNest, MAX_COST, Operand, Source};
use super::split::Split;
use crate::layout::Strides;
use choice::Choice;
use launch::launch;
use usm_kernels::templates::{Role, RowSchedule, Schedule, Term};
use usm_kernels::{DType, Profile, Style};

/// The longest row over which one kernel should make several passes, because it stays in registers
/// or in cache meanwhile. With decoupled look-back, several work-groups hold one row: 8,192
/// elements for each compute unit.
pub(super) fn longest_resident(profile: &Profile, is_contiguous: bool) -> usize {
    match (profile.style, is_contiguous) {
        (Style::Gpu, true) if gpu::can_look_back(profile) => {
            MAX_RESIDENT_ROW.max(profile.compute_units * (8 << 10))
        }
        (_, true) => MAX_RESIDENT_ROW,
        (Style::Gpu, false) => 4096,
        (_, false) => 256,
    }
}

/// The launches that compute a nest. `temporary` reserves a slot of so many bytes.
pub(super) fn schedule(
    nest: LoopNest,
    profile: &Profile,
    temporary: &mut dyn FnMut(usize) -> usize,
) -> Vec<Launch> {
    let (mut nest, choice) = choose(nest, profile, true);
    if matches!(choice.schedule, Schedule::Rows { kind: RowSchedule::LookBack, .. }) {
        let clear = add_tile_status(&mut nest, temporary);
        let mut launches = schedule(clear, profile, temporary);
        launches.push(launch(nest, &choice, profile));
        return launches;
    }
    // A deferred axis is a row axis that was made outer, for the second kernel to reduce.
    if choice.chunks == 1 && !choice.has_deferred_axis {
        return vec![launch(nest, &choice, profile)];
    }
    let (scans, split) = (nest.body().scans(), Split::new(nest, temporary));
    let mut launches = vec![launch(split.first.clone(), &choice, profile)];
    if scans {
        launches.extend(schedule(split.carries(), profile, temporary));
        launches.push(launch(split.last(), &choice, profile));
    } else {
        let (second, choice) =
            choose(split.second(1 + usize::from(choice.has_deferred_axis)), profile, false);
        launches.push(launch(second, &choice, profile));
    }
    launches
}

/// Chooses a schedule, and rearranges the nest's axes for it. The kernel that reduces the
/// aggregates of a split is not the first, and is not split again.
fn choose(mut nest: LoopNest, profile: &Profile, is_first_kernel: bool) -> (LoopNest, Choice) {
    nest.simplify();
    if let Some(dtype) = nest.transformed() {
        let choice = fourier::choose(&nest, dtype, profile);
        nest.push_outer(1, 0);
        return (nest, choice);
    }
    if is_first_kernel {
        nest.unroll_short_row(MAX_COST);
    }
    let is_gpu = profile.style == Style::Gpu;
    if nest.axis_set(AxisKind::Row) == 0 {
        // A single element shares the kernel of a contiguous array.
        if nest.axis_set(AxisKind::Outer) == 0 {
            nest.push_outer(1, 1);
        }
        let map = if is_gpu { gpu::map } else { cpu::map };
        let choice = bins::choose(&mut nest, profile).unwrap_or_else(|| map(&mut nest, profile));
        return (nest, choice);
    }
    let may_split = is_first_kernel && nest.body().passes() == 1;
    let reduce = if is_gpu { gpu::reduce } else { cpu::reduce };
    let has_deferred_axis = may_split
        && (tiles::defer_transposed_axis(&mut nest) || !is_gpu && cpu::defer_short_axis(&mut nest));
    let mut choice = Choice { has_deferred_axis, ..reduce(&mut nest, profile, may_split) };
    let chunk_axis = nest.push_outer(choice.chunks, 0);
    choice.vector =
        choice.vector.map(|(axis, width)| (axis + usize::from(axis >= chunk_axis), width));
    (nest, choice)
}

/// Adds the tile-status buffer to a nest that uses decoupled look-back. Returns the nest that must
/// zero it first.
fn add_tile_status(nest: &mut LoopNest, temporary: &mut dyn FnMut(usize) -> usize) -> LoopNest {
    let (extent, dtype) = (nest.body().tile_status_len(nest.points(AxisKind::Outer)), DType::U64);
    let (slot, nowhere) =
        (temporary(extent * dtype.size()), Strides::from_elem(0, nest.axes.len()));
    nest.push_operand(Operand {
        max_offset: extent,
        ..Operand::new(slot, nowhere, dtype, Role::TileStatus)
    });
    LoopNest {
        axes: vec![Axis { extent, kind: AxisKind::Outer }],
        operands: vec![Operand::new(slot, Strides::from_elem(1, 1), dtype, Role::Write)],
        scalars: vec![Source::Constant([0; 2])],
        terms: vec![(Term::Scalar(0), dtype)],
        stores: vec![(0, 0)],
        copies: 0,
    }
}
