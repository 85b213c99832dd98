//! Partitions a graph into kernels, by greedy fusion of producers into their consumers.
//!
//! A **step** here is one of the plan, not of a kernel's loop: a fusion group, which becomes one
//! kernel, or the call of a routine. A **use** is a step that needs a node's value, with a map from
//! that kernel's axes to the node's. Views, broadcasts and gathers generate no code of their own:
//! they only change the map.
//!
//! Nodes are visited in reverse topological order, so all uses of a node are known when it is
//! reached. It then takes the first of these that applies:
//!
//! 1. It is **inlined** into every use, if that repeats little work and fits each kernel's budget.
//!    That gives its inputs uses in those kernels.
//! 2. It is inlined into the use that runs first, whose kernel also stores it for the others.
//! 3. It is **materialised** by a step that runs before all its uses: a recent kernel of the same
//!    shape (horizontal fusion), or else a new one.
//!
//! Steps are created in the reverse of the order in which they run, so a greater index runs
//! earlier.
//!
//! `index_map` has the maps, `group` one kernel's axes and budget, `costs` the cost model, and
//! `state` the fuser's tables. `memory` loads or stores a node, `terms` inlines one, and `inlining`
//! says when to. `traversal` has the orders of visiting, and `growth` the nodes that must be
//! materialised.

mod costs;
mod group;
mod growth;
mod index_map;
mod inlining;
mod memory;
mod state;
mod terms;
mod traversal;

pub(super) use state::Fused;

use super::order::TopologicalOrder;
use crate::graph::Kind;
use crate::layout::Reindex;
use group::FusionGroup;
use index_map::IndexMap;
use state::Fuser;
use traversal::Footprint;
use usm_kernels::Profile;

/// How many of the newest steps are tried for horizontal fusion.
const HORIZONTAL_WINDOW: usize = 4;

/// Temporaries of fewer bytes than this are not worth more kernels.
const MIN_SAVED_BYTES: usize = 1 << 18;

/// The steps that compute a graph's results, in the order in which they run.
///
/// Breadth first, independent nodes share kernels, but then all their operands are alive at once.
/// If that takes much more memory than depth first, as eager evaluation would go, the latter is
/// chosen.
pub(super) fn fuse(order: &TopologicalOrder<'_>, profile: &Profile) -> Vec<Fused> {
    let fuser = Fuser::new(order, profile, None);
    let nodes = traversal::breadth_first(&fuser.estimates);
    let mut best = fuser.run(nodes);
    let Footprint { mut peak, largest } = Footprint::of(order, &best);
    for is_mirrored in [false, true] {
        if peak <= (3 * largest).max(MIN_SAVED_BYTES) {
            break;
        }
        let fuser = Fuser::new(order, profile, Some(largest / 2));
        let steps = fuser.run(traversal::depth_first(order, is_mirrored));
        let own = Footprint::of(order, &steps).peak;
        if own <= peak / 3 * 2 {
            (best, peak) = (steps, own);
        }
    }
    best
}

impl Fuser<'_, '_> {
    /// `nodes` is a topological order.
    fn run(mut self, nodes: Vec<usize>) -> Vec<Fused> {
        nodes.into_iter().rev().for_each(|at| self.visit(at));
        let finish = |step| match step {
            Fused::Kernel(group) => Fused::Kernel(FusionGroup::finish(group, self.order)),
            Fused::Call { at, inputs, results } => Fused::Call { at, inputs, results },
        };
        self.steps.into_iter().rev().map(finish).collect()
    }

    /// Decides where a node is computed, and fills in the term of each of its uses.
    fn visit(&mut self, at: usize) {
        let node = self.order.nodes[at];
        let reader = self.states[at].reader;
        let is_leaf = matches!(node.kind, Kind::Scalar(..) | Kind::Iota(_));
        let is_check = matches!(&node.kind, Kind::Call(call) if call.results.is_empty());
        let is_called = is_check || !self.states[at].results.is_empty();
        // It must be in memory whatever its uses are: for a routine, a concatenation or the caller.
        let is_kept = is_called
            || reader.is_some()
            || self.states[at].whole.is_some()
            || self.order.outputs.contains(&at);
        let first_user = self.states[at].uses.iter().map(|each| each.step).max().max(reader);
        if node.len() == 0 {
            // Only a gather uses an empty node, and its check fails before the kernel runs.
            return self.for_each_use(at, |this, each| this.group(each.step).fill_zero(each.term));
        } else if first_user.is_none() && !is_kept {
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
            Kind::Concatenate => {
                for &piece in self.order.inputs(at) {
                    (self.states[piece].whole, self.states[piece].reader) = (Some(at), first_user);
                }
            }
            Kind::Copy | Kind::Piece { .. } => self.materialize(at, first_user),
            _ if !is_leaf && self.must_materialize(at) => self.materialize(at, first_user),
            _ if !is_kept && (is_leaf || self.should_inline(at)) => {
                return self.for_each_use(at, |this, each| this.inline(at, each));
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
        self.for_each_use(at, |this, each| this.load(at, each));
    }

    /// The index of a use whose kernel can compute the node and store it for all other uses, if
    /// there is one.
    fn storing_use(&self, at: usize, first_user: Option<usize>) -> Option<usize> {
        let (node, state, step) = (self.order.nodes[at], &self.states[at], first_user?);
        let mut there = state.uses.iter().enumerate().filter(|(_, each)| each.step == step);
        let ((index, only), None) = (there.next()?, there.next()) else { return None };
        let Fused::Kernel(group) = &self.steps[step] else { return None };
        let can = state.reader != first_user
            && group.covers(only.map.as_affine()?, &node.shape)
            && self.fits(at, only, 1, 1);
        can.then_some(index)
    }

    /// Stores a node from a kernel that runs before all its users: a recent one of its shape that
    /// is at most half full, or else a new one. A piece is stored into its concatenation.
    fn materialize(&mut self, at: usize, first_user: Option<usize>) {
        let node = self.order.nodes[at];
        let window = if self.max_live_bytes.is_some() { 1 } else { HORIZONTAL_WINDOW };
        let mut earlier =
            (first_user.map_or(0, |step| step + 1)..self.steps.len()).rev().take(window);
        let joined = earlier.find(|&step| {
            matches!(&self.steps[step], Fused::Kernel(group) if group.shape == node.shape
                && !self.is_over_memory(group)
                && self.fits(at, &state::Use::of_result(step, group), 2, 1))
        });
        let step = joined.unwrap_or_else(|| {
            self.steps.push(Fused::Kernel(FusionGroup::new(&node.shape)));
            self.steps.len() - 1
        });
        let map = IndexMap::from(self.group(step).identity());
        let term = if let Kind::Copy | Kind::Piece { .. } = node.kind {
            self.request(self.order.inputs(at)[0], step, map.clone(), 0)
        } else {
            self.request(at, step, map.clone(), 0);
            let own = self.states[at].uses.pop().expect("the use just made");
            self.inline(at, &own);
            own.term
        };
        match (self.states[at].whole, &node.kind) {
            (Some(whole), &Kind::Piece { axis, start }) => {
                let range = start..start + node.shape[axis];
                let slice = Reindex::range(&self.order.nodes[whole].shape, axis, range);
                self.store(whole, step, &map.then(&slice.map), term);
            }
            _ => self.store(at, step, &map, term),
        }
    }
}
