//! When a node is inlined: it must fit its users' kernels, and repeat less work than storing it
//! takes.

use super::costs::{aggregate_bytes, as_argument, broadcast_map, own_cost, state_of};
use super::group::{Budget, FusionGroup, Row, row_of};
use super::state::{Fused, Fuser, Use};
use crate::graph::Kind;
use crate::layout::AxisMap;
use crate::plan::nest::MAX_COST;
use foldhash::HashSet;
use usm_kernels::Style;

/// The most uses for which a node is recomputed in different kernels rather than stored.
const MAX_RECOMPUTED_USES: usize = 4;
/// The most simple instructions that are so recomputed. A store and a load take about as long.
const MAX_RECOMPUTED_COST: usize = 32;

/// The most simple instructions that further uses in one kernel may add, as in a stencil of a
/// stencil. Their loads are of neighbours, and so come from the cache.
const MAX_STENCIL_COST: usize = 64;

/// The most simple instructions, with loads, that are repeated along a broadcast.
const MAX_BROADCAST_COST: usize = 10;

/// What it takes to compute a node from memory at some maps, with common subexpressions shared.
#[derive(Default)]
struct Work {
    cost: usize,
    loads: usize,
}

impl Fuser<'_, '_> {
    /// Whether a node must have a kernel of its own, even if its users could compute it.
    pub(super) fn must_materialize(&self, at: usize) -> bool {
        let uses = &self.states[at].uses;
        let holds_too_much = |each: &Use| self.is_over_memory(self.kernel(each.step));
        self.estimates[at].depth > 0 && uses.iter().any(holds_too_much)
            || self.cuts[at] && self.evaluations(at, uses) >= self.order.nodes[at].len()
    }

    /// Whether a kernel should keep no more temporaries alive.
    pub(super) fn is_over_memory(&self, group: &FusionGroup) -> bool {
        self.max_live_bytes.is_some_and(|most| group.live_bytes > most)
    }

    /// Whether a node should be inlined into each of its uses.
    pub(super) fn should_inline(&self, at: usize) -> bool {
        let (node, uses, estimate) =
            (self.order.nodes[at], &self.states[at].uses, &self.estimates[at]);
        let in_step = |each: &Use| uses.iter().filter(|other| other.step == each.step).count();
        if uses.len() > MAX_COST || !uses.iter().all(|each| self.fits(at, each, 1, in_step(each))) {
            return false;
        } else if matches!(node.kind, Kind::Reduce { .. }) || Row::along(node).is_some() {
            return uses.len() == 1;
        }
        let (len, evaluations) = (node.len(), self.evaluations(at, uses));
        let is_irregular = estimate.reads_memory && uses.iter().any(|each| each.map.is_irregular);
        let is_cheap = estimate.cost <= MAX_RECOMPUTED_COST || !estimate.reads_memory;
        let may_recompute = uses.len() == 1 || uses.len() <= MAX_RECOMPUTED_USES && is_cheap;
        let launch_cost = if self.profile.style == Style::Gpu { 1 << 24 } else { 1 << 15 };
        if evaluations <= len && !is_irregular
            || may_recompute && estimate.cost.saturating_mul(evaluations) <= launch_cost
        {
            true
        } else if is_irregular {
            // Each load would be a cache miss of its own.
            evaluations.saturating_mul(self.work(at, &uses[..1]).loads) <= len
        } else if uses.chunks(1).any(|each| self.evaluations(at, each) / 2 >= len) {
            may_recompute && self.work(at, &uses[..1]).cost <= MAX_BROADCAST_COST
        } else {
            may_recompute
                || in_step(&uses[0]) == uses.len()
                    && self.work(at, uses).cost <= self.work(at, &uses[..1]).cost + MAX_STENCIL_COST
        }
    }

    /// Whether a use's kernel could compute a node `count` times over, even if it had used `factor`
    /// times its resources so far.
    pub(super) fn fits(&self, at: usize, each: &Use, factor: usize, count: usize) -> bool {
        let (node, group, map) = (self.order.nodes[at], self.kernel(each.step), &each.map);
        if state_of(node).is_some_and(|state| !group.has_room_for(&state)) {
            return false;
        }
        let cost = own_cost(node) * group.copies(map.moves());
        let mut more = Budget { cost, reads: 0, bytes: aggregate_bytes(node, map) };
        for argument in node.inputs.iter().map(|input| as_argument(input, map)) {
            more.reads += argument.reads;
            more.bytes += argument.bytes;
        }
        // Each further use gives back the argument that it is budgeted as.
        let (own, further) = (as_argument(node, map), count - 1);
        more.cost *= count;
        more.reads += further * more.reads.saturating_sub(own.reads);
        more.bytes += further * more.bytes.saturating_sub(own.bytes);
        group.has_room(factor, more, self.profile)
            && match (&node.kind, map.as_affine()) {
                (&Kind::Reduce { axes, .. }, Some(map)) => group
                    .fusion(
                        &row_of(node, axes).1,
                        map,
                        (each.nesting, self.broadcast_cost(at)),
                        self.profile,
                    )
                    .is_some(),
                (Kind::Reduce { .. }, None) => false,
                (_, map) => Row::along(node).is_none_or(|row| {
                    map.and_then(|map| group.scan_fusion(&row, map, each.nesting > 0)).is_some()
                }),
            }
    }

    fn kernel(&self, step: usize) -> &FusionGroup {
        match &self.steps[step] {
            Fused::Kernel(group) => group,
            Fused::Call { .. } => unreachable!("only kernels have uses"),
        }
    }

    /// At how many points some uses would compute a node.
    fn evaluations(&self, at: usize, uses: &[Use]) -> usize {
        let follows_reduction = self.estimates[at].depth > 0;
        let each = uses
            .iter()
            .map(|each| self.kernel(each.step).evaluations(&each.map, follows_reduction));
        each.fold(0, usize::saturating_add)
    }

    /// The uses are in one kernel. It stops counting past what a kernel can hold.
    fn work(&self, at: usize, uses: &[Use]) -> Work {
        let (mut work, mut seen) = (Work::default(), HashSet::default());
        let rank = self.kernel(uses[0].step).nest.axes.len();
        let mut stack: Vec<(usize, AxisMap)> =
            uses.iter().map(|each| (at, each.map.affine.clone())).collect();
        while let Some((at, map)) = stack.pop().filter(|_| work.cost <= 2 * MAX_COST) {
            let (node, inputs) = (self.order.nodes[at], self.order.inputs(at));
            let (base, shift) = self.order.sibling(at);
            let (origin, strides) = map.apply(&self.layout(at).strides, rank);
            if !seen.insert((base, origin + shift, strides)) {
                continue;
            }
            let (operands, loads) = match &node.kind {
                Kind::Scalar(..) | Kind::Iota(_) => continue,
                Kind::View(view) => {
                    stack.push((inputs[0], map.then(view)));
                    continue;
                }
                Kind::Op(_) | Kind::Custom(_) => (inputs, 0),
                Kind::Gather(indexing) => (&inputs[..indexing.axes.len()], 1),
                _ => (&inputs[..0], 1),
            };
            work.cost += 4 * loads + if operands.is_empty() { 0 } else { own_cost(node) };
            work.loads += loads;
            let map_of = |input: usize| map.then(&broadcast_map(node, self.order.nodes[input]));
            stack.extend(operands.iter().map(|&input| (input, map_of(input))));
        }
        work
    }
}
