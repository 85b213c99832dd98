//! The orders in which the fuser visits nodes, and the memory that the resulting steps need.

use super::costs::Estimate;
use super::state::Fused;
use crate::plan::order::TopologicalOrder;

/// A topological order in which nodes of one depth are adjacent.
pub(super) fn breadth_first(estimates: &[Estimate]) -> Vec<usize> {
    let mut nodes: Vec<usize> = (0..estimates.len()).collect();
    nodes.sort_by_key(|&at| estimates[at].depth);
    nodes
}

/// A post-order that takes each node's inputs from the left, or if it `is_mirrored`, from the
/// right.
pub(super) fn depth_first(order: &TopologicalOrder<'_>, is_mirrored: bool) -> Vec<usize> {
    let len = order.nodes.len();
    if !is_mirrored {
        return (0..len).collect();
    }
    let (mut nodes, mut is_seen) = (Vec::with_capacity(len), vec![false; len]);
    let mut stack: Vec<_> = (0..len).map(|at| (at, false)).collect();
    while let Some((at, has_inputs)) = stack.pop() {
        if has_inputs {
            nodes.push(at);
        } else if !std::mem::replace(&mut is_seen[at], true) {
            stack.push((at, true));
            stack.extend(order.inputs(at).iter().map(|&input| (input, false)));
        }
    }
    nodes
}

/// The bytes of a plan's temporaries.
pub(super) struct Footprint {
    /// The most that are alive at once.
    pub peak: usize,
    /// Those of the largest one.
    pub largest: usize,
}

impl Footprint {
    pub fn of(order: &TopologicalOrder<'_>, steps: &[Fused]) -> Self {
        let mut lifetimes = vec![None; order.nodes.len()];
        for (now, step) in steps.iter().enumerate() {
            let mut touch = |at: usize| lifetimes[at].get_or_insert((now, now)).1 = now;
            match step {
                Fused::Kernel(nest) => nest.memory_operands().for_each(|it| touch(it.slot)),
                Fused::Call { inputs, results, .. } => inputs
                    .iter()
                    .map(|it| it.0)
                    .chain(results.iter().flatten().copied())
                    .for_each(touch),
            }
        }
        let (mut changes, mut largest) = (vec![0i128; steps.len() + 1], 0);
        for (at, lifetime) in lifetimes.into_iter().enumerate() {
            if let Some((first, last)) = lifetime.filter(|_| order.is_temporary(at)) {
                let bytes = order.nodes[at].bytes();
                changes[first] += bytes as i128;
                changes[last + 1] -= bytes as i128;
                largest = largest.max(bytes);
            }
        }
        let live = changes.iter().scan(0, |live, change| {
            *live += change;
            Some(*live)
        });
        let limit = usize::MAX / 4;
        Self {
            peak: live.max().unwrap_or(0).min(limit as i128) as usize,
            largest: largest.min(limit),
        }
    }
}
