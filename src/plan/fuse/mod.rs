//! Partitions a graph into kernels, by greedy fusion of producers into their consumers.
//!
//! A **step** is a fusion group, which becomes one kernel, or the call of a routine. A **use** is a
//! step that needs a node's value, with an affine map from that kernel's axes to the node's. Views
//! and broadcasts generate no code: they only change the map.
//!
//! Nodes are visited in reverse topological order, so all uses of a node are known when it is
//! reached. It then takes the first of these that applies:
//!
//! 1. It is **inlined** into every use, if it has one use or is cheap to recompute, and fits each
//!    kernel's budget. That gives its inputs uses in those kernels.
//! 2. It is inlined into the use that runs first, whose kernel also stores it for the others.
//! 3. It is **materialised** by a step that runs before all its uses: a recent kernel of the same
//!    shape (horizontal fusion), or else a new one.
//!
//! Steps are created in the reverse of the order in which they run, so a greater index runs
//! earlier.
//!
//! `group` has one kernel's axes and budget, `costs` the cost model, and `state` the fuser's
//! tables. `terms` inlines a node, and `memory` loads or stores one.

mod costs;
mod group;
mod memory;
mod state;
mod terms;

pub(super) use state::Fused;

use super::order::TopologicalOrder;
use crate::graph::Kind;
use crate::layout::AxisMap;
use costs::{Estimate, aggregate_bytes, as_argument, own_cost, state_of};
use group::{Budget, FusionGroup, row_of};
use state::Fuser;
use usm_kernels::Profile;
use usm_kernels::templates::{Role, Term};

/// The most uses for which a node is recomputed rather than stored.
const MAX_RECOMPUTED_USES: usize = 4;
/// The most simple instructions that are recomputed. A store and a load take about as long.
const MAX_RECOMPUTED_COST: usize = 32;

/// How many of the newest steps are tried for horizontal fusion.
const HORIZONTAL_WINDOW: usize = 4;

/// The steps that compute a graph's results, in the order in which they run.
pub(super) fn fuse(order: &TopologicalOrder<'_>, profile: &Profile) -> Vec<Fused> {
    let mut fuser = Fuser::new(order, profile);
    // Still a topological order, in which nodes of one depth are adjacent and so can share kernels.
    let mut by_depth: Vec<usize> = (0..order.nodes.len()).collect();
    by_depth.sort_by_key(|&at| fuser.estimates[at].depth);
    by_depth.into_iter().rev().for_each(|at| fuser.visit(at));
    let finish = |step| match step {
        Fused::Kernel(group) => Fused::Kernel(FusionGroup::finish(group)),
        Fused::Call { at, inputs, results } => Fused::Call { at, inputs, results },
    };
    fuser.steps.into_iter().rev().map(finish).collect()
}

impl Fuser<'_, '_> {
    /// Decides where a node is computed, and fills in the term of each of its uses.
    fn visit(&mut self, at: usize) {
        let node = self.order.nodes[at];
        let reader = self.states[at].reader;
        let is_leaf = matches!(node.kind, Kind::Scalar(_) | Kind::Iota(_));
        let is_check = matches!(&node.kind, Kind::Call(call) if call.results.is_empty());
        let is_called = is_check || !self.states[at].results.is_empty();
        let is_kept = is_called || reader.is_some() || self.order.outputs.contains(&at);
        let first_user = self.states[at].uses.iter().map(|each| each.step).max().max(reader);
        if node.len() == 0 || first_user.is_none() && !is_kept {
            return;
        }
        match node.kind {
            Kind::Array(..) | Kind::Buffer(_) => {}
            Kind::Result(index) => self.states[self.order.inputs(at)[0]].results.push((index, at)),
            Kind::Call(ref call) => {
                let (step, mut results) = (self.steps.len(), vec![None; call.results.len()]);
                self.states[at].results.iter().for_each(|&(index, at)| results[index] = Some(at));
                let inputs = self.order.inputs(at).iter();
                let inputs = inputs.map(|&input| self.request_memory(input, step)).collect();
                self.steps.push(Fused::Call { at, inputs, results });
            }
            Kind::Copy => self.materialize(at, first_user),
            _ if !is_kept && (is_leaf || self.should_inline(at)) => {
                return std::mem::take(&mut self.states[at].uses)
                    .iter()
                    .for_each(|each| self.inline(at, each));
            }
            _ => match self.storing_use(at, first_user) {
                Some(index) => {
                    let each = self.states[at].uses.remove(index);
                    self.inline(at, &each);
                    self.store(at, each.step, &each.map, each.term);
                }
                None => self.materialize(at, first_user),
            },
        }
        // The node is in memory, and the remaining uses load it.
        for each in std::mem::take(&mut self.states[at].uses) {
            let operand = self.operand(at, each.step, &each.map, Role::Read);
            let group = self.group(each.step);
            group.used.cost += group.copies(&each.map);
            group.fill(each.term, Term::Load(operand));
        }
    }

    /// Whether a node should be inlined into each of its uses.
    fn should_inline(&self, at: usize) -> bool {
        let (uses, Estimate { cost, reads_memory, .. }) =
            (&self.states[at].uses, &self.estimates[at]);
        let may_recompute =
            !matches!(self.order.nodes[at].kind, Kind::Reduce { .. } | Kind::Scan { .. })
                && uses.len() <= MAX_RECOMPUTED_USES
                && (*cost <= MAX_RECOMPUTED_COST || !reads_memory);
        (uses.len() == 1 || may_recompute)
            && uses.iter().all(|each| self.fits(at, each.step, &each.map, each.is_in_row, 1))
    }

    /// Whether a step can compute a node at `map`, even if it had used `factor` times its resources
    /// so far.
    fn fits(&self, at: usize, step: usize, map: &AxisMap, is_in_row: bool, factor: usize) -> bool {
        let (node, Fused::Kernel(group)) = (self.order.nodes[at], &self.steps[step]) else {
            return false;
        };
        if state_of(node).is_some_and(|state| !group.has_room_for(&state)) {
            return false;
        }
        let cost = own_cost(node) * group.copies(map);
        let mut more = Budget { cost, reads: 0, bytes: aggregate_bytes(node, map) };
        for argument in node.inputs.iter().map(|input| as_argument(input, map)) {
            more.reads += argument.reads;
            more.bytes += argument.bytes;
        }
        group.has_room(factor, more, self.profile)
            && match node.kind {
                Kind::Reduce { axes, .. } => {
                    group.fusion(&row_of(node, axes).1, map, is_in_row, self.profile).is_some()
                }
                Kind::Scan { axis, .. } => {
                    group.scan_fusion(node.shape[axis], axis, map, is_in_row).is_some()
                }
                _ => true,
            }
    }

    /// The index of a use whose kernel can compute the node and store it for all other uses, if
    /// there is one.
    fn storing_use(&self, at: usize, first_user: Option<usize>) -> Option<usize> {
        let (node, state, step) = (self.order.nodes[at], &self.states[at], first_user?);
        let mut there = state.uses.iter().enumerate().filter(|(_, each)| each.step == step);
        let ((index, only), None) = (there.next()?, there.next()) else { return None };
        let Fused::Kernel(group) = &self.steps[step] else { return None };
        let can = state.reader != first_user
            && group.covers(&only.map, &node.shape)
            && self.fits(at, step, &only.map, only.is_in_row, 1);
        can.then_some(index)
    }

    /// Stores a node from a kernel that runs before all its users: a recent one of its shape that
    /// is at most half full, or else a new one.
    fn materialize(&mut self, at: usize, first_user: Option<usize>) {
        let node = self.order.nodes[at];
        let earlier =
            (first_user.map_or(0, |step| step + 1)..self.steps.len()).rev().take(HORIZONTAL_WINDOW);
        let joined = earlier.into_iter().find(|&step| {
            matches!(&self.steps[step], Fused::Kernel(group)
                if group.shape == node.shape && self.fits(at, step, &group.identity(), false, 2))
        });
        let step = joined.unwrap_or_else(|| {
            self.steps.push(Fused::Kernel(FusionGroup::new(&node.shape)));
            self.steps.len() - 1
        });
        let map = self.group(step).identity();
        let term = if let Kind::Copy = node.kind {
            self.request(self.order.inputs(at)[0], step, map.clone(), false)
        } else {
            self.request(at, step, map.clone(), false);
            let own = self.states[at].uses.pop().expect("the use just made");
            self.inline(at, &own);
            own.term
        };
        self.store(at, step, &map, term);
    }
}
