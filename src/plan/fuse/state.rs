//! The fuser's tables: the steps so far, and each node's uses in them.

use super::costs::{Estimate, as_argument, estimate, own_cost};
use super::group::FusionGroup;
use super::growth;
use super::index_map::IndexMap;
use crate::graph::Kind;
use crate::layout::Layout;
use crate::plan::nest::{LoopNest, MAX_COST};
use crate::plan::order::TopologicalOrder;
use foldhash::{HashMap, HashSet};
use usm_kernels::Profile;

/// One step of a partitioned graph.
pub(in crate::plan) enum Fused<K = LoopNest> {
    Kernel(K),
    /// The call of a routine, by its node's position. Each input is a node, and a layout from that
    /// node's first element. Each result is its node, if anything reads it.
    Call {
        at: usize,
        inputs: Vec<(usize, Layout)>,
        results: Vec<Option<usize>>,
    },
}

/// One kernel's need for a node's value.
#[derive(Clone)]
pub(super) struct Use {
    pub step: usize,
    /// From the kernel's axes to the node's.
    pub map: IndexMap,
    /// The kernel's placeholder term for the value.
    pub term: usize,
    /// The most reductions or scans of the kernel's row on any path from it to a result.
    pub nesting: usize,
}

impl Use {
    /// The use that a kernel would make of a node of its own shape, to store it.
    pub fn of_result(step: usize, group: &FusionGroup) -> Self {
        Self { step, map: group.identity().into(), term: usize::MAX, nesting: 0 }
    }
}

#[derive(Clone, Default)]
pub(super) struct NodeState {
    pub uses: Vec<Use>,
    /// The first step to run that needs the node in memory.
    pub reader: Option<usize>,
    /// For a call, the index and the node of each result that is read.
    pub results: Vec<(usize, usize)>,
    /// For a piece, its concatenation, if that is needed.
    pub whole: Option<usize>,
}

pub(super) struct Fuser<'a, 'g> {
    pub order: &'a TopologicalOrder<'g>,
    pub profile: &'a Profile,
    pub estimates: Vec<Estimate>,
    pub states: Vec<NodeState>,
    /// See [`growth::cuts`].
    pub cuts: Vec<bool>,
    /// If it is to save memory: the bytes of temporaries that a kernel may read and still grow.
    pub max_live_bytes: Option<usize>,
    /// From a node, a step and a map to the index of that use, so that equal uses share a term.
    requests: HashMap<(usize, usize, IndexMap), usize>,
    /// From the last to run to the first.
    pub steps: Vec<Fused<FusionGroup>>,
}

impl<'a, 'g> Fuser<'a, 'g> {
    pub fn new(
        order: &'a TopologicalOrder<'g>,
        profile: &'a Profile,
        max_live_bytes: Option<usize>,
    ) -> Self {
        let (estimates, states) = (estimate(order), vec![NodeState::default(); order.nodes.len()]);
        let (cuts, requests, steps) = (growth::cuts(order), HashMap::default(), Vec::new());
        Self { order, profile, estimates, states, cuts, max_live_bytes, requests, steps }
    }

    /// For a reduction whose result is far larger than what it loads, such as the distances of all
    /// pairs, an upper bound on the instructions for one element.
    pub fn broadcast_cost(&self, at: usize) -> Option<usize> {
        let (node, input) = (self.order.nodes[at], self.order.inputs(at)[0]);
        let (mut cost, mut seen, mut stack) = (own_cost(node), HashSet::default(), vec![input]);
        while let Some(at) = stack.pop().filter(|_| cost <= MAX_COST) {
            let node = self.order.nodes[at];
            if seen.insert(at) {
                cost += own_cost(node);
                if matches!(node.kind, Kind::Op(_) | Kind::Custom(_) | Kind::View(_)) {
                    stack.extend(self.order.inputs(at));
                }
            }
        }
        let is_larger = self.estimates[input].largest_load <= node.len() / 4;
        (node.inputs.len() == 1 && is_larger).then_some(cost)
    }

    /// Takes a node's uses, and calls `f` on each.
    pub fn for_each_use(&mut self, at: usize, mut f: impl FnMut(&mut Self, &Use)) {
        std::mem::take(&mut self.states[at].uses).iter().for_each(|each| f(self, each));
    }

    pub fn group(&mut self, step: usize) -> &mut FusionGroup {
        match &mut self.steps[step] {
            Fused::Kernel(group) => group,
            Fused::Call { .. } => unreachable!("only kernels have terms"),
        }
    }

    /// Records a use of a node, and returns the term that will hold its value. A view is resolved
    /// to the node that it views.
    pub fn request(&mut self, at: usize, step: usize, map: IndexMap, nesting: usize) -> usize {
        let node = self.order.nodes[at];
        if let Kind::View(view) = &node.kind {
            return self.request(self.order.inputs(at)[0], step, map.then(view), nesting);
        }
        let uses = &mut self.states[at].uses;
        let index = *self.requests.entry((at, step, map.clone())).or_insert(uses.len());
        if let Some(old) = uses.get_mut(index) {
            old.nesting = old.nesting.max(nesting);
            return old.term;
        }
        let (argument, group) = (as_argument(node, &map), self.group(step));
        group.used.reads += argument.reads;
        group.used.bytes += argument.bytes;
        let term = group.reserve(node.dtype);
        self.states[at].uses.push(Use { step, map, term, nesting });
        term
    }
}
