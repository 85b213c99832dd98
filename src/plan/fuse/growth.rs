//! Bounds the kernels for an expression that grows in a loop, such as `b = b + 0.02`.
//!
//! If it is evaluated in each iteration, every length would be a new kernel. Each iteration's nodes
//! have been in one plan fewer than those before them, which tells the iterations apart. So the
//! graph is cut after fixed numbers of iterations, and its pieces then repeat.

use crate::graph::Kind;
use crate::plan::order::TopologicalOrder;
use std::sync::atomic::Ordering;

/// The newest piece has fewer iterations than this. A graph with fewer is not cut.
const SHORT_PIECE: usize = 8;
/// The iterations in each of the old pieces. One piece of another length lies between.
const LONG_PIECE: usize = 64;

/// For each node, whether it must be materialised.
pub(super) fn cuts(order: &TopologicalOrder<'_>) -> Vec<bool> {
    let mut cuts = vec![false; order.nodes.len()];
    let plans: Vec<_> = order.nodes.iter().map(|node| node.plans.load(Ordering::Relaxed)).collect();
    let is_elementwise =
        |&at: &usize| matches!(order.nodes[at].kind, Kind::Op(_) | Kind::Custom(_));
    let mut ages: Vec<_> = (0..cuts.len()).filter(is_elementwise).map(|at| plans[at]).collect();
    ages.sort_unstable();
    ages.dedup();
    let last_cut = ages.len().saturating_sub(1) / SHORT_PIECE * SHORT_PIECE;
    for at in (0..cuts.len()).filter(|_| last_cut > 0) {
        for input in order.inputs(at).iter().copied().filter(is_elementwise) {
            let iteration = ages.len() - ages.partition_point(|&age| age < plans[input]);
            cuts[input] |= plans[input] > plans[at]
                && (iteration == last_cut || iteration.is_multiple_of(LONG_PIECE));
        }
    }
    cuts
}
