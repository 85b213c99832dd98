//! Partitions a graph into kernels, by greedy fusion of producers into their consumers.
//!
//! Nodes are visited from the results back, so all uses of a node are known when it is reached. A
//! use is a kernel and a map from that kernel's axes to the node's. The node is then computed
//! within each of its uses, or else written to memory once and loaded by them. Steps are made in
//! the reverse of the order in which they run.

mod costs;
mod group;
mod memory;
mod state;
mod terms;

pub(super) use state::Fused;

use super::order::TopologicalOrder;
use crate::graph::Kind;
use crate::layout::AxisMap;
use costs::{Estimate, as_argument, own_cost, state_of, totals_bytes};
use group::{Budget, FusionGroup, row_of};
use state::Fuser;
use usm_kernels::Profile;
use usm_kernels::templates::{Role, Term};

/// A node is computed again, rather than stored, for up to so many uses, if that takes no more
/// simple instructions than this. A store and a load take about as long.
const MAX_REPEATS: usize = 4;
const CHEAP: usize = 32;

/// How many of the latest kernels are tried for a result that could share one.
const JOINABLE: usize = 4;

/// The parts that compute a graph's results, in the order in which they run.
pub(super) fn fuse(order: &TopologicalOrder<'_>, profile: &Profile) -> Vec<Fused> {
    let mut fuser = Fuser::new(order, profile);
    // Deeper nodes go first, so that those of one depth meet each other's kernels.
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
            Kind::Copy => self.store_apart(at, first_user),
            _ if !is_kept && (is_leaf || self.is_worth_fusing(at)) => {
                return std::mem::take(&mut self.states[at].uses)
                    .iter()
                    .for_each(|each| self.expand(at, each));
            }
            _ => match self.storing_use(at, first_user) {
                Some(index) => {
                    let each = self.states[at].uses.remove(index);
                    self.expand(at, &each);
                    self.store(at, each.step, &each.map, each.term);
                }
                None => self.store_apart(at, first_user),
            },
        }
        for each in std::mem::take(&mut self.states[at].uses) {
            let operand = self.operand(at, each.step, &each.map, Role::Read);
            let group = self.group(each.step);
            group.used.cost += group.copies(&each.map);
            group.fill(each.term, Term::Load(operand));
        }
    }

    /// Whether a node should be computed within each of its uses.
    fn is_worth_fusing(&self, at: usize) -> bool {
        let (uses, Estimate { cost, reads_memory, .. }) =
            (&self.states[at].uses, &self.estimates[at]);
        let may_repeat =
            !matches!(self.order.nodes[at].kind, Kind::Reduce { .. } | Kind::Scan { .. })
                && uses.len() <= MAX_REPEATS
                && (*cost <= CHEAP || !reads_memory);
        (uses.len() == 1 || may_repeat)
            && uses.iter().all(|each| self.fits(at, each.step, &each.map, each.is_in_row, 1))
    }

    /// Whether a step can compute a node at `map`, even if it had used `share` times what it has.
    fn fits(&self, at: usize, step: usize, map: &AxisMap, is_in_row: bool, share: usize) -> bool {
        let (node, Fused::Kernel(group)) = (self.order.nodes[at], &self.steps[step]) else {
            return false;
        };
        if state_of(node).is_some_and(|state| !group.has_room_for(&state)) {
            return false;
        }
        let cost = own_cost(node) * group.copies(map);
        let mut more = Budget { cost, reads: 0, bytes: totals_bytes(node, map) };
        for argument in node.inputs.iter().map(|input| as_argument(input, map)) {
            more.reads += argument.reads;
            more.bytes += argument.bytes;
        }
        group.has_room(share, more, self.profile)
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

    /// The use whose kernel can store the node for all the others as it computes it, if any can.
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

    /// Stores a node from a kernel that runs before all its users: a new one, or one of its shape.
    fn store_apart(&mut self, at: usize, first_user: Option<usize>) {
        let node = self.order.nodes[at];
        let earlier =
            (first_user.map_or(0, |step| step + 1)..self.steps.len()).rev().take(JOINABLE);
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
            self.expand(at, &own);
            own.term
        };
        self.store(at, step, &map, term);
    }
}
