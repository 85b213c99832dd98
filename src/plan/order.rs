//! Sorts a graph's nodes topologically, inputs first, and gives the key of its plan.

use crate::backend::DeviceAddress;
use crate::graph::{Buffer, Holder, Kind, Lease, Node};
use crate::layout::Layout;
use crate::runtime::{CacheKey, Strided};
use foldhash::HashMap;
use smallvec::SmallVec;
use std::hash::Hash;
use std::mem::discriminant;

/// The widest vector load. A plan depends on an address only modulo this.
pub(super) const MAX_VECTOR_BYTES: usize = 16;

/// How many of the latest array leaves are searched for a duplicate. Missing one only costs a load.
const RECENT_ARRAYS: usize = 128;

/// How many of the first nodes are searched for an array's sibling. Missing one only costs a load.
const MAX_SIBLINGS: usize = 64;

/// Up to so many nodes, a linear search is quicker than a hash table.
const MAX_SEARCHED: usize = 24;

/// An array that a graph reads or writes.
#[derive(Clone, Copy)]
pub(super) enum Memory<'g> {
    Array(&'g Strided),
    /// A symbolic buffer, in a graph that a routine builds.
    Buffer(&'g Buffer),
}

impl<'g> Memory<'g> {
    fn of(node: &'g Node) -> Option<Self> {
        match &node.kind {
            Kind::Array(array, _) => Some(Self::Array(array)),
            Kind::Buffer(buffer) => Some(Self::Buffer(buffer)),
            _ => None,
        }
    }

    pub fn layout(self) -> &'g Layout {
        match self {
            Self::Array(array) => &array.layout,
            Self::Buffer(buffer) => &buffer.layout,
        }
    }

    /// If the two may overlap, the offset in bytes of this one's first element from the other's.
    fn distance_from(self, other: Self) -> Option<isize> {
        match (self, other) {
            (Self::Array(own), Self::Array(other)) => {
                let (a, b) = (own.span(), other.span());
                (a.start < b.end && b.start < a.end)
                    .then(|| own.address().offset_from(other.address()))
            }
            (Self::Buffer(own), Self::Buffer(other)) => {
                let start = |x: &Buffer| x.layout.offset as isize * x.dtype.size() as isize;
                (own.slot == other.slot).then(|| start(own) - start(other))
            }
            _ => None,
        }
    }
}

/// A graph's nodes, each after its inputs. From here on a node is known by its position.
pub(super) struct TopologicalOrder<'g> {
    /// Nodes that read the same elements of one array appear once.
    pub nodes: SmallVec<[&'g Node; 8]>,
    /// The inputs of all nodes, concatenated.
    edges: SmallVec<[usize; 16]>,
    /// Where each node's inputs end in `edges`.
    edge_ends: SmallVec<[usize; 8]>,
    /// The results.
    pub outputs: SmallVec<[usize; 2]>,
    /// What the only result is written to, unless the results are new.
    pub target: Option<Memory<'g>>,
    /// Whether some array is only borrowed from another library.
    pub is_borrowed: bool,
    /// Whether it slices or permutes something that is computed.
    has_views: bool,
    pub leases: SmallVec<[&'g Lease; 1]>,
}

fn is_same_array(a: &Strided, b: &Node) -> bool {
    let Kind::Array(b, _) = &b.kind else { return false };
    a.address() == b.address()
        && a.dtype == b.dtype
        && a.layout.shape == b.layout.shape
        && a.layout.strides == b.layout.strides
}

impl<'g> TopologicalOrder<'g> {
    /// Sorts by an iterative depth-first search, since a graph may be deeper than the call stack. A
    /// root that is a call gives no output.
    #[inline(always)]
    pub fn new(roots: &[&'g Node], target: Option<Memory<'g>>) -> Self {
        let mut order = Self {
            nodes: SmallVec::new(),
            edges: SmallVec::new(),
            edge_ends: SmallVec::new(),
            outputs: SmallVec::new(),
            target,
            is_borrowed: matches!(target, Some(Memory::Array(it)) if it.region.is_borrowed),
            has_views: false,
            leases: SmallVec::new(),
        };
        // The positions of the nodes past `MAX_SEARCHED`.
        let mut visited = HashMap::<*const Node, usize>::default();
        let mut arrays = SmallVec::<[(DeviceAddress, usize); 16]>::new();
        // `stack` has each node on the current path, with the number of its inputs that are
        // visited. `done` has the positions of those inputs.
        let mut stack = SmallVec::<[(&Node, usize); 16]>::new();
        let mut done = SmallVec::<[usize; 16]>::new();
        roots.iter().rev().for_each(|&root| stack.push((root, 0)));
        while let Some((node, inputs)) = stack.pop() {
            if inputs == 0 {
                let mut first = order.nodes.iter().take(MAX_SEARCHED);
                let at = first.position(|&other| std::ptr::eq(other, node));
                if let Some(at) = at.or_else(|| visited.get(&std::ptr::from_ref(node)).copied()) {
                    done.push(at);
                    continue;
                }
            }
            if let Some(input) = node.inputs.get(inputs) {
                stack.push((node, inputs + 1));
                stack.push((input, 0));
                continue;
            }
            let at = order.nodes.len();
            if let Kind::Array(array, holder) = &node.kind {
                order.is_borrowed |= array.region.is_borrowed;
                if let Holder::Lease(lease) = holder {
                    order.leases.push(lease);
                }
                let (address, mut recent) =
                    (array.address(), arrays.iter().rev().take(RECENT_ARRAYS));
                let is_same = |&&(other, at): &&(_, usize)| {
                    other == address && is_same_array(array, order.nodes[at])
                };
                if let Some(&(_, duplicate)) = recent.find(is_same) {
                    done.push(duplicate);
                    continue;
                }
                arrays.push((address, at));
            }
            order.has_views |= matches!(node.kind, Kind::View(_));
            if at >= MAX_SEARCHED {
                visited.insert(node, at);
            }
            done[done.len() - inputs..].iter().for_each(|&input| order.edges.push(input));
            done.truncate(done.len() - inputs);
            done.push(at);
            order.edge_ends.push(order.edges.len());
            order.nodes.push(node);
        }
        for at in done.into_iter().filter(|&at| !matches!(order.nodes[at].kind, Kind::Call(_))) {
            order.outputs.push(at);
        }
        order
    }

    pub fn inputs(&self, at: usize) -> &[usize] {
        &self.edges[self.edge_ends[at] - self.nodes[at].inputs.len()..self.edge_ends[at]]
    }

    /// A node's memory, if that exists before the plan runs: an operand's, or the target's.
    pub fn memory(&self, at: usize) -> Option<Memory<'g>> {
        Memory::of(self.nodes[at]).or(self.target.filter(|_| at == self.outputs[0]))
    }

    /// Whether a node would take memory that is neither an operand nor a result.
    pub fn is_temporary(&self, at: usize) -> bool {
        self.memory(at).is_none() && !self.outputs.contains(&at)
    }

    /// An early array of which this one is a shifted copy, and the shift in elements. Otherwise the
    /// node itself. Only slices of what is computed from two such can load the same elements twice.
    pub fn sibling(&self, at: usize) -> (usize, isize) {
        let (true, Kind::Array(own, _)) = (self.has_views, &self.nodes[at].kind) else {
            return (at, 0);
        };
        let shift = |other: usize| {
            let Kind::Array(array, _) = &self.nodes[other].kind else { return None };
            let is_alike = (array.region.address(), array.dtype, &array.layout.strides)
                == (own.region.address(), own.dtype, &own.layout.strides);
            let shift = own.layout.offset.wrapping_sub(array.layout.offset) as isize;
            let is_near = || shift.unsigned_abs() <= own.layout.span().len() / 4;
            (is_alike && is_near()).then_some((other, shift))
        };
        (0..at.min(MAX_SIBLINGS)).find_map(shift).unwrap_or((at, 0))
    }

    /// If an operand may overlap the target, the offset in bytes of its first element from the
    /// target's.
    pub fn overlap(&self, at: usize) -> Option<isize> {
        let target = self.target?;
        Memory::of(self.nodes[at])?.distance_from(target)
    }

    /// Hashes everything that a plan depends on, which leaves out addresses and the values of
    /// scalars.
    #[inline(always)]
    pub fn key(&self, k: &mut CacheKey) {
        (self.outputs.as_slice(), self.target.is_some()).hash(k);
        for (at, node) in self.nodes.iter().enumerate() {
            let small = node.dtype as usize | node.order.map_or(0, |order| 1 + order as usize) << 8;
            (discriminant(&node.kind), small | node.inputs.len() << 16, &node.shape[..]).hash(k);
            self.inputs(at).iter().for_each(|input| input.hash(k));
            match &node.kind {
                Kind::Array(..) if self.has_views => (self.overlap(at), self.sibling(at)).hash(k),
                Kind::Array(..) => self.overlap(at).hash(k),
                Kind::Iota(strides) => strides.hash(k),
                Kind::Op(op) => op.hash(k),
                Kind::Custom(f) => f.hash(k),
                Kind::View(map) => map.hash(k),
                Kind::Reduce { reducer, axes, keep } => (reducer, axes, keep).hash(k),
                Kind::Scan { reducer, axis, is_exclusive } => (reducer, axis, is_exclusive).hash(k),
                Kind::Fourier { axis, is_inverse } => (axis, is_inverse).hash(k),
                Kind::Gather(indexing) => indexing.hash(k),
                Kind::Scatter(scatter) => {
                    (scatter, self.target.map(|target| &target.layout().shape[..])).hash(k)
                }
                Kind::Call(call) => (&call.key, &call.results).hash(k),
                Kind::Result(index) => index.hash(k),
                Kind::Piece { axis, start } => (axis, start).hash(k),
                Kind::Scalar(..) | Kind::Copy | Kind::Concatenate => {}
                Kind::Buffer(_) => unreachable!("a routine's graphs are part of another plan"),
            }
            if let Some(Memory::Array(array)) = self.memory(at) {
                (&array.layout.strides[..], array.address().misalignment(MAX_VECTOR_BYTES)).hash(k);
            }
        }
    }
}
