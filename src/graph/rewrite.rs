//! What graphs have in common, and how a node gives way to its result.

use super::Graph;
use super::node::{Holder, Inputs, Kind, Node};
use crate::layout::{AxisMap, Reindex};
use foldhash::{HashMap, HashSet};
use std::sync::Arc;

/// The most pairs of nodes that [`Graph::is_same`] compares.
const MAX_COMPARED: usize = 64;

/// Visits each node once, from the roots down, and goes on to its inputs if `visit` says so.
fn walk<'g>(
    mut stack: Vec<&'g Arc<Node>>,
    mut visit: impl FnMut(&'g Arc<Node>) -> bool,
) -> HashSet<*const Node> {
    let mut seen = HashSet::default();
    while let Some(node) = stack.pop() {
        if !node.inputs.is_empty() && seen.insert(Arc::as_ptr(node)) && visit(node) {
            stack.extend(&node.inputs);
        }
    }
    seen
}

impl Graph {
    /// Its topmost values that some other graphs also compute.
    pub(crate) fn shared_with<'g>(&self, others: impl Iterator<Item = &'g Self>) -> Vec<Self> {
        let theirs = walk(others.filter_map(|graph| graph.node().ok()).collect(), |_| true);
        let mut shared = Vec::new();
        walk(self.node().into_iter().collect(), |node| {
            let work = match node.kind {
                Kind::View(_) | Kind::Call(_) | Kind::Piece { .. } => return true,
                Kind::Result(_) => &node.inputs[0],
                _ => node,
            };
            let is_shared = node.space().is_some() && theirs.contains(&Arc::as_ptr(work));
            shared.extend(is_shared.then(|| Self::from_node(node.clone())));
            !is_shared
        });
        shared
    }

    /// The same value, with the first graph of each pair replaced by the second: an array that
    /// holds it, in the layout of its node.
    pub(crate) fn substitute(&self, pairs: impl Iterator<Item = (Self, Self)>) -> Self {
        self.and_then(|root| {
            // The old node is kept beside the new one, so that its address stays its own.
            let mut new = HashMap::<*const Node, (Self, Arc<Node>)>::default();
            for (from, to) in pairs {
                new.insert(Arc::as_ptr(from.node()?), (from.clone(), to.node()?.clone()));
            }
            let mut stack = vec![(root, false)];
            while let Some((node, has_inputs)) = stack.pop() {
                if node.inputs.is_empty() || new.contains_key(&Arc::as_ptr(node)) {
                    continue;
                } else if !has_inputs {
                    stack.push((node, true));
                    stack.extend(node.inputs.iter().map(|input| (input, false)));
                    continue;
                }
                let latest = |x: &Arc<Node>| new.get(&Arc::as_ptr(x)).map_or(x, |it| &it.1).clone();
                let (inputs, old): (Inputs, _) =
                    (node.inputs.iter().map(latest).collect(), Self::from_node(node.clone()));
                let graph = match &node.kind {
                    _ if inputs.iter().zip(&node.inputs).all(|(a, b)| Arc::ptr_eq(a, b)) => {
                        old.clone()
                    }
                    Kind::View(map) => Self::from_node(inputs[0].clone()).view(|_| {
                        Ok(Reindex { shape: node.shape.clone(), map: AxisMap::clone(map) })
                    }),
                    kind => {
                        let value = (node.dtype, node.shape.clone());
                        Self::build(
                            (node.name, kind.clone()),
                            value,
                            inputs,
                            (node.order, node.is_dense),
                        )?
                    }
                };
                new.insert(Arc::as_ptr(node), (old, graph.node()?.clone()));
            }
            Ok(new
                .remove(&Arc::as_ptr(root))
                .map_or_else(|| self.clone(), |it| Self::from_node(it.1)))
        })
    }

    /// Whether two graphs are seen at a glance to have the same value.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let (Ok(a), Ok(b)) = (self.node(), other.node()) else { return false };
        let mut pairs = vec![(a, b)];
        for _ in 0..MAX_COMPARED {
            let Some((a, b)) = pairs.pop() else { return true };
            if Arc::ptr_eq(a, b) {
                continue;
            }
            let is_alike = match (&a.kind, &b.kind) {
                (Kind::Array(x, Holder::Lease(own)), Kind::Array(y, Holder::Lease(other))) => {
                    Arc::ptr_eq(own, other) && x.layout == y.layout && !a.is_borrowed
                }
                (Kind::Scalar(x, None), Kind::Scalar(y, None)) => x == y,
                (Kind::Op(x), Kind::Op(y)) => x == y,
                (Kind::View(x), Kind::View(y)) => x == y,
                _ => false,
            };
            if !is_alike
                || (a.dtype, &a.shape, a.inputs.len()) != (b.dtype, &b.shape, b.inputs.len())
            {
                return false;
            }
            pairs.extend(a.inputs.iter().zip(&b.inputs));
        }
        false
    }
}
