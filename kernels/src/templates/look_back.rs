//! Scans and multi-pass reductions of rows that are too long for one work-group, in one kernel that
//! reads them from device memory once.
//!
//! This is a variant of Merrill and Garland's single-pass scan with decoupled look-back. Each row
//! is split into chunks, which CUB calls tiles. A work-group publishes its chunk's aggregate in a
//! [`TileStatus`] buffer, where later work-groups look it up. It differs in two ways:
//!
//! - Aggregates combine in a fixed tree, so that every run rounds alike.
//! - The work on a chunk is a software pipeline of **phases**, each done by a different work-group.
//!   A scan has two: the first publishes the aggregate, and the second looks back and stores the
//!   prefixes. A reduction has one for each pass.
//!
//! Each phase trails the one before it by a number of chunks, the **phase delay**. That is long
//! enough for the aggregates that it needs to be published, and short enough for the chunk to be
//! still in the L2 cache. A work-group waits only for those that started before it, so none can
//! deadlock.

use super::accumulator::{Accumulator, Summation};
use super::context::KernelContext;
use super::cooperative::CooperativeGroup;
use super::pass::Pass;
use super::point::{MaskedPoint, Point};
use super::rows::{chunk_bounds, row_stores};
use super::scan::Scope;
use super::tile_status::{TileStatus, dynamic_tile_id};
use super::{Body, Size, Term};
use crate::ir::Val;

impl Body {
    /// How many phases each chunk has under [`LookBack`](super::RowSchedule::LookBack).
    pub fn phases(&self) -> usize {
        1 + if self.scans() { 1 } else { self.passes_before().into_iter().max().unwrap_or(0) }
    }
}

/// Builds the kernel. Consecutive dynamic tile ids take the phases in turn. While the pipeline
/// fills and drains, some have no chunk.
pub(super) fn look_back(cx: &KernelContext<'_>, unroll: usize) {
    let (body, subgroup, tile_id) =
        (&cx.spec.body, CooperativeGroup::subgroup(cx), dynamic_tile_id(cx));
    if body.scans() {
        // Others must run while one waits. A scan's rare branch would take the registers for that.
        cx.b.keep_resident(2);
    }
    let (axis, own_phase) = (body.outer - 1, tile_id % body.phases());
    let index = tile_id / body.phases() - own_phase * cx.size(Size::PhaseDelay);
    cx.b.when(index.ge(0) & index.lt(cx.vectors_in(&(0..body.outer))), || {
        let (row, chunk) = cx.divide(index, Size::Extent(axis));
        let status = TileStatus::new(cx, &subgroup, row, chunk);
        let row = Point::new(cx).at_vector(0..axis, row).at(axis, chunk);
        let chunk = Chunk { cx, subgroup: &subgroup, status, row, index: chunk, unroll };
        for phase in 0..body.phases() {
            cx.b.when(own_phase.eq(phase), || chunk.run_phase(phase));
        }
    });
}

/// The chunk that a work-group has been given.
struct Chunk<'c, 'b> {
    cx: &'c KernelContext<'b>,
    subgroup: &'c CooperativeGroup<'c, 'b>,
    status: TileStatus<'c, 'b>,
    row: Point<'c, 'b>,
    /// Its index within its row.
    index: Val<'b>,
    unroll: usize,
}

impl<'c, 'b> Chunk<'c, 'b> {
    /// The work-item's points. Each sub-group has a contiguous range of the chunk.
    fn points(&self, row: &Point<'c, 'b>) -> Vec<MaskedPoint<'c, 'b>> {
        let (subgroup, axes) = (self.subgroup, self.cx.spec.body.row_axes());
        let (start, end) = chunk_bounds(self.cx, self.index, self.cx.vectors_in(&axes));
        let point = |copy: usize| {
            let vector = start + (subgroup.id * self.unroll + copy) * subgroup.size + subgroup.lane;
            (row.clone().at_vector(axes.clone(), vector.min(end - 1)), Some(vector.lt(end)))
        };
        (0..self.unroll).map(point).collect()
    }

    /// Does one phase of the chunk.
    fn run_phase(&self, phase: usize) {
        let (cx, body, mut row) = (self.cx, &self.cx.spec.body, self.row.clone());
        let (terms, passes_before) = (0..body.terms.len(), body.passes_before());
        // Issue the loads first, so that they are in flight during the spin-waits.
        self.points(&row).iter_mut().for_each(|(point, _)| point.hoist_all_loads());

        for term in terms.filter(|&term| matches!(body.terms[term].0, Term::Reduce(..))) {
            if passes_before[term] <= phase {
                let acc = Accumulator::new(&mut row, term, 0, Summation::Plain);
                acc.bind(&mut row, &self.status.row_aggregate(&acc));
            }
        }
        let is_last = phase + 1 == body.phases();
        let pass_index = if body.scans() { 0 } else { phase };
        let (pass, mut points) =
            (Pass::start(cx, &mut row, pass_index, Summation::Plain), self.points(&row));
        let (accumulators, scope) = (pass.accumulators(), Scope::Cooperative(self.subgroup));
        if !body.scans() {
            pass.step(points);
            for acc in accumulators {
                self.status.publish(acc, &self.subgroup.reduce_in_subgroup(acc.reducer, acc.get()));
            }
        } else if is_last {
            let carries: Vec<_> =
                accumulators.iter().map(|acc| self.status.look_back(acc)).collect();
            for (acc, carry) in accumulators.iter().zip(carries) {
                let carry = carry(scope.aggregate(acc, &mut points));
                scope.scan(acc, &mut points, Some(&carry));
            }
            pass.store(points);
        } else {
            for acc in accumulators {
                self.status.publish(acc, &scope.aggregate(acc, &mut points));
            }
        }
        if is_last {
            row.store(&row_stores(cx), Some(self.index.eq(0) & cx.local_id().eq(0)));
        }
    }
}
