//! The fuser's cost model: the instructions, arguments and state that a node adds to a kernel.

use super::group::{Budget, State};
use super::index_map::IndexMap;
use crate::graph::{Kind, Node};
use crate::layout::AxisMap;
use crate::plan::order::TopologicalOrder;

/// What is known of a node and all that it depends on, before fusion.
pub(super) struct Estimate {
    /// The most reductions, scans, copies and calls on any path from the node to a leaf.
    pub depth: usize,
    /// The simple instructions that compute it from memory, if no subexpression is shared.
    pub cost: usize,
    pub reads_memory: bool,
    /// The elements of the largest operand that it would load.
    pub largest_load: usize,
}

/// The estimate for each node.
pub(super) fn estimate(order: &TopologicalOrder<'_>) -> Vec<Estimate> {
    let mut all: Vec<Estimate> = Vec::with_capacity(order.nodes.len());
    for (at, node) in order.nodes.iter().enumerate() {
        let inputs = order.inputs(at).iter().map(|&input| &all[input]);
        let depth = inputs.clone().map(|input| input.depth).max().unwrap_or(0);
        let cost =
            inputs.clone().fold(own_cost(node), |cost, input| cost.saturating_add(input.cost));
        let (depth, cost, reads_memory) = match node.kind {
            Kind::Scatter(_) => (depth, cost, true),
            Kind::Gather(_) | Kind::Op(_) | Kind::Custom(_) | Kind::View(_) => {
                (depth, cost, inputs.clone().any(|x| x.reads_memory))
            }
            Kind::Scalar(..) | Kind::Iota(_) => (depth, 0, false),
            Kind::Array(..) | Kind::Buffer(_) | Kind::Result(_) => (depth, 4, true),
            Kind::Concatenate
            | Kind::Piece { .. }
            | Kind::Copy
            | Kind::Reduce { .. }
            | Kind::Scan { .. }
            | Kind::Fourier { .. }
            | Kind::Call(_) => (depth + 1, 4, true),
        };
        let largest_load = match node.kind {
            Kind::Scalar(..) | Kind::Iota(_) => 0,
            Kind::Op(_) | Kind::Custom(_) | Kind::View(_) => {
                inputs.map(|input| input.largest_load).max().unwrap_or(0)
            }
            _ => node.len(),
        };
        all.push(Estimate { depth, cost, reads_memory, largest_load });
    }
    all
}

/// The simple instructions of the node alone. It is never 0, since only the limit on cost bounds
/// the number of a kernel's terms.
pub(super) fn own_cost(node: &Node) -> usize {
    match node.kind {
        Kind::Op(op) => (op.cost() * node.inputs[0].dtype.parts().pow(2)).max(1),
        Kind::Custom(f) => f.0.cost().max(1),
        Kind::Gather(_) => 6,
        Kind::Reduce { reducer, .. } => reducer.cost(node.dtype),
        Kind::Scan { reducer, .. } if reducer.is_monotonic(node.dtype) => {
            24 + reducer.cost(node.dtype)
        }
        Kind::Scan { .. } => 12,
        Kind::Fourier { .. } => 120,
        _ => 1,
    }
}

/// What a node uses of a kernel's budget if it is an argument: a scalar, or an address and strides.
pub(super) fn as_argument(node: &Node, map: &IndexMap) -> Budget {
    match node.kind {
        Kind::Scalar(..) => Budget { cost: 0, reads: 0, bytes: 8 * node.dtype.parts() },
        _ => Budget {
            cost: 0,
            reads: 1,
            bytes: 8 + 8 * (map.moves().count_ones() as usize + map.computed.len()),
        },
    }
}

/// The map from a node to an input that broadcasts to it.
pub(super) fn broadcast_map(node: &Node, input: &Node) -> AxisMap {
    let extra = node.shape.len() - input.shape.len();
    let long = (0..input.shape.len()).filter(|&axis| input.shape[axis] != 1);
    AxisMap::pairing(input.shape.len(), long.map(|axis| (axis + extra, axis)))
}

/// The types in the state of a reduction or a scan.
pub(super) fn state_of(node: &Node) -> Option<State> {
    let (Kind::Reduce { reducer, .. } | Kind::Scan { reducer, .. }) = node.kind else {
        return None;
    };
    Some(reducer.state_types(&node.inputs.iter().map(|input| input.dtype).collect::<State>()))
}

/// The bytes of arguments that a reduction or a scan needs for its aggregates, should its row be
/// split.
pub(super) fn aggregate_bytes(node: &Node, map: &IndexMap) -> usize {
    let parts = state_of(node).map_or(0, |state| state.len());
    let states = match node.kind {
        Kind::Scan { reducer, .. } if reducer.is_monotonic(node.dtype) => 3,
        Kind::Scan { .. } => 2,
        _ => 1,
    };
    states * parts * (24 + 8 * map.moves().count_ones() as usize)
}
