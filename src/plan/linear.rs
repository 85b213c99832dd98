//! Puts a graph's nodes in a line, inputs first, and finds its queue and its key.

use super::cache::Key;
use super::node::{Kind, Node};
use crate::backend::UsmKind;
use crate::error::{Error, Result};
use crate::runtime::{Queue, Strided};
use smallvec::SmallVec;
use std::cell::Cell;
use std::hash::Hash;
use std::mem::discriminant;

/// Kernels load at most this many bytes at once, so no more of an address decides a plan.
pub(super) const PACK_BYTES: usize = 16;

/// How many of the latest arrays are searched for the same one. Missing it only costs a load.
const LOOK_BACK: usize = 128;

pub(super) struct Line<'g> {
    /// Nodes that read the same elements of one array appear once.
    pub nodes: SmallVec<[&'g Node; 8]>,
    /// The positions of the results.
    pub outputs: SmallVec<[usize; 2]>,
    /// The array that the only result is written to, unless the results are new.
    pub target: Option<&'g Strided>,
    pub queue: &'g Queue,
    /// The kind of memory for new results.
    pub kind: UsmKind,
    pub is_borrowed: bool,
}

/// The position of a node in the line that it was last put in.
pub(super) fn position(node: &Node) -> usize {
    node.mark.get().1
}

fn is_same_array(a: &Strided, b: &Node) -> bool {
    matches!(&b.kind, Kind::Array(b, _) if a.address() == b.address()
        && (a.dtype, &a.layout.shape, &a.layout.strides) == (b.dtype, &b.layout.shape, &b.layout.strides))
}

impl<'g> Line<'g> {
    #[inline(always)]
    pub fn new(op: &'static str, roots: &[&'g Node], target: Option<&'g Strided>) -> Result<Self> {
        thread_local!(static LINES: Cell<u64> = const { Cell::new(0) });
        let number = LINES.replace(LINES.get() + 1) + 1;

        let mut nodes = SmallVec::<[&Node; 8]>::new();
        let mut arrays = SmallVec::<[&Node; 16]>::new();
        let mut queue = target.map(Strided::queue);
        let mut kind = UsmKind::Host;
        let mut is_borrowed = target.is_some_and(|target| target.region.is_borrowed);
        let mut stack = SmallVec::<[(&Node, usize); 16]>::new();
        roots.iter().rev().for_each(|&root| stack.push((root, 0)));
        while let Some((node, done)) = stack.pop() {
            if node.mark.get().0 == number {
                continue;
            } else if let Some(input) = node.inputs.get(done) {
                stack.push((node, done + 1));
                stack.push((input, 0));
                continue;
            }
            let mut twin = None;
            let place = match &node.kind {
                Kind::Array(array, _) => {
                    is_borrowed |= array.region.is_borrowed;
                    let recent = arrays.iter().rev().take(LOOK_BACK);
                    twin = recent.copied().find(|other| is_same_array(array, other)).map(position);
                    if twin.is_none() {
                        arrays.push(node);
                    }
                    Some((array.queue(), array.region.kind))
                }
                Kind::Place(place) => Some((&place.queue, place.kind)),
                _ => None,
            };
            if let Some((own, own_kind)) = place {
                let first = *queue.get_or_insert(own);
                if first != own {
                    let (op, first) =
                        (stack.last().map_or(op, |user| user.0.name), first.to_string());
                    let op = if matches!(op, "view" | "copy") { "an expression" } else { op };
                    return Err(Error::MixedQueues { op, first, second: own.to_string() });
                }
                kind = std::cmp::min_by_key(kind, own_kind, |kind| *kind as u8);
            }
            node.mark.set((number, twin.unwrap_or(nodes.len())));
            if twin.is_none() {
                nodes.push(node);
            }
        }
        let queue =
            queue.ok_or_else(|| Error::invalid(op, "it has no array to say where it runs"))?;
        let mut outputs = SmallVec::new();
        roots.iter().for_each(|root| outputs.push(position(root)));
        Ok(Self { nodes, outputs, target, queue, kind, is_borrowed })
    }

    /// If an array may share memory with the target: how many bytes after the target's first
    /// element its own lies.
    pub fn overlap(&self, array: &Strided) -> Option<isize> {
        let target = self.target?;
        let (a, b) = (array.span(), target.span());
        (a.start < b.end && b.start < a.end)
            .then(|| array.address().wrapping_sub(target.address()) as isize)
    }

    /// The array in memory that a node is, if it is one: an operand, or the target.
    pub fn array(&self, at: usize) -> Option<&'g Strided> {
        match &self.nodes[at].kind {
            Kind::Array(array, _) => Some(array),
            _ => self.target.filter(|_| at == self.outputs[0]),
        }
    }

    /// Writes all that a plan depends on, which leaves out addresses and the values of scalars.
    pub fn key(&self, k: &mut Key) {
        (self.outputs.as_slice(), self.target.is_some()).hash(k);
        for (at, node) in self.nodes.iter().enumerate() {
            let small = node.dtype as usize | node.grain.map_or(0, |order| 1 + order as usize) << 8;
            (discriminant(&node.kind), small | node.inputs.len() << 16, &node.shape[..]).hash(k);
            node.inputs.iter().for_each(|input| position(input).hash(k));
            match &node.kind {
                Kind::Array(array, _) => self.overlap(array).hash(k),
                Kind::Count(strides) => strides.hash(k),
                Kind::Op(op) => op.hash(k),
                Kind::Custom(f) => f.hash(k),
                Kind::View(map) => map.hash(k),
                Kind::Reduce { reducer, axes, keep } => (reducer, axes, keep).hash(k),
                Kind::Scan { reducer, axis, is_exclusive } => (reducer, axis, is_exclusive).hash(k),
                Kind::Gather(indexing) => indexing.hash(k),
                Kind::Scatter(indexing) => (indexing, self.target.map(Strided::shape)).hash(k),
                Kind::Place(_) | Kind::Scalar(_) | Kind::Copy | Kind::Call(_) => {}
            }
            if let Some(array) = self.array(at) {
                (&array.layout.strides[..], array.address() % PACK_BYTES).hash(k);
            }
        }
    }
}
