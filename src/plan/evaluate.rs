//! The ways to run a graph: into new arrays, and into one that exists.

use super::order::{Memory, TopologicalOrder};
use super::run::Plan;
use crate::backend::{DeviceAddress, UsmKind};
use crate::error::{Error, Result};
use crate::graph::{Graph, Holder, Kind, Node};
use crate::layout::{Layout, shape};
use crate::runtime::{Allocation, MemorySpace, Queue, Strided};
use ndarray::Order;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Arc;
use usm_kernels::DType;
use usm_kernels::templates::Combiner;

/// The most simple instructions that [`materialize`] leaves to be recomputed.
const MAX_RECOMPUTED_COST: u8 = 48;

/// A new array.
pub(crate) struct Output {
    pub array: Strided,
    pub block: Allocation,
}

impl Output {
    #[inline(always)]
    fn of(node: &Node, block: Allocation) -> Self {
        let (region, layout) = (block.region().clone(), node.layout());
        Self { array: Strided { region, layout, dtype: node.dtype }, block }
    }

    pub fn target(&mut self) -> Target<'_> {
        Target(&self.array)
    }
}

/// The graph that reads the array and owns it.
impl From<Output> for Graph {
    fn from(Output { array, block }: Output) -> Self {
        Self::held_array(array, Holder::Owner(Arc::new(block)))
    }
}

/// The right to write an array.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a>(&'a Strided);

impl<'a> Target<'a> {
    /// # Safety
    /// The array reaches no element twice, and no other thread uses its elements during `'a`.
    pub unsafe fn new(array: &'a Strided) -> Self {
        Self(array)
    }

    pub fn array(self) -> &'a Strided {
        self.0
    }

    /// The graph that reads the target.
    pub fn graph(self) -> Graph {
        Graph::array(self.0.clone())
    }
}

/// A graph that is cheap to read again and again, and has the same bits each time.
pub(crate) fn materialize(graph: &Graph) -> Result<Graph> {
    if graph.node()?.cost <= MAX_RECOMPUTED_COST {
        Ok(graph.clone())
    } else {
        evaluate_one(graph, None).map(Graph::from)
    }
}

/// Whether a graph has an array that may lie in a range of addresses.
pub(crate) fn reads(root: &Node, span: Range<DeviceAddress>) -> bool {
    let meets = |own: Range<DeviceAddress>| own.start < span.end && span.start < own.end;
    let order = TopologicalOrder::new(&[root], None);
    order
        .nodes
        .iter()
        .any(|node| matches!(&node.kind, Kind::Array(array, _) if meets(array.span())))
}

/// A contiguous array whose elements hold anything.
///
/// # Safety
/// No element is read before it is written.
pub(crate) unsafe fn uninitialized(
    op: &'static str,
    shape: &[usize],
    order: Order,
    dtype: DType,
    space: &MemorySpace,
) -> Result<Output> {
    shape::check(op, shape, dtype.size())?;
    space.queue.device().check_dtype(op, dtype)?;
    let block = space.queue.allocate(shape::count(shape) * dtype.size(), space.kind)?;
    let (region, layout) = (block.region().clone(), Layout::contiguous(shape, order));
    Ok(Output { array: Strided { region, layout, dtype }, block })
}

/// The node to store for a graph. It is a copy if the graph is an array or a view, or is among the
/// `earlier` roots.
pub(super) fn root(graph: &Graph, earlier: &[Arc<Node>]) -> Result<Arc<Node>> {
    let node = graph.node()?.unreshaped();
    let needs_copy = matches!(node.kind, Kind::Array(..) | Kind::View(_))
        || earlier.iter().any(|root| Arc::ptr_eq(root, node));
    if needs_copy { graph.copy("copy", None).node().cloned() } else { Ok(node.clone()) }
}

/// A new block for each root that has a value. They are all on this queue.
#[inline(always)]
fn compute(roots: &[&Node], queue: &Queue, kind: UsmKind) -> Result<SmallVec<[Allocation; 1]>> {
    let order = TopologicalOrder::new(roots, None);
    // SAFETY: it is the graph's plan, and there is no target.
    unsafe { Plan::get(&order, queue)?.run(&order, queue, kind) }
}

/// Computes graphs together into new arrays, of the kind of memory of their operands.
pub(crate) fn evaluate(graphs: &[&Graph]) -> Result<Vec<Output>> {
    if graphs.is_empty() {
        return Ok(Vec::new());
    }
    let (space, mut roots) = (Graph::space_of("eval", graphs)?, SmallVec::<[Arc<Node>; 4]>::new());
    for graph in graphs {
        roots.push(root(graph, &roots)?);
    }
    let roots: SmallVec<[_; 4]> = roots.iter().map(|root| &**root).collect();
    let blocks = compute(&roots, &space.queue, space.kind)?;
    graphs.iter().zip(blocks).map(|(graph, block)| Ok(Output::of(graph.node()?, block))).collect()
}

/// Computes one graph, into memory of `kind` or else of the kind of its operands. This is the path
/// of the smallest calls, so it moves as little as it can.
pub(crate) fn evaluate_one(graph: &Graph, kind: Option<UsmKind>) -> Result<Output> {
    let root = root(graph, &[])?;
    let (queue, own) = root.space().ok_or_else(|| Error::no_queue("eval"))?;
    let block = compute(&[&root], queue, kind.unwrap_or(own))?.pop();
    Ok(Output::of(graph.node()?, block.expect("one root has one block")))
}

/// A new array of this shape, order and space that holds `value`, broadcast to it.
pub(crate) fn evaluate_as(
    op: &'static str,
    (shape, order): (&[usize], Order),
    space: &MemorySpace,
    value: &Graph,
) -> Result<Output> {
    // SAFETY: the assignment writes every element, or else the array is dropped.
    let mut output = unsafe { uninitialized(op, shape, order, value.dtype()?, space) }?;
    assign(op, output.target(), value).map(|()| output)
}

/// Computes one integer as an `i64`, and waits for it.
pub(crate) fn read_index(graph: &Graph) -> Result<i64> {
    let output = evaluate_one(&graph.cast(DType::I64), Some(UsmKind::Device))?;
    Ok(output.array.scalar()?.parts[0] as i64)
}

/// Runs the call of a routine that has no results.
pub(crate) fn check(call: &Graph) -> Result<()> {
    let node = call.node()?;
    let (queue, kind) = node.space().ok_or_else(|| Error::no_queue(node.name))?;
    compute(&[node], queue, kind).map(drop)
}

/// Runs a graph into a target, unless that would change what it reads.
#[inline(always)]
fn write(op: &'static str, Target(target): Target<'_>, root: &Graph) -> Result<bool> {
    let (root, queue) = (root.node()?, target.queue());
    assert_eq!(root.dtype, target.dtype);
    if let Some((other, _)) = root.space().filter(|(other, _)| *other != queue) {
        return Err(Error::mixed_queues(op, queue, other));
    }
    let order = TopologicalOrder::new(&[root], Some(Memory::Array(target)));
    let plan = Plan::get(&order, queue)?;
    if plan.can_run() {
        // SAFETY: it is the graph's plan, and `Target` is the right to write.
        unsafe { plan.run(&order, queue, UsmKind::Device) }?;
    }
    Ok(plan.can_run())
}

/// Computes `value`, which has the target's type and broadcasts to it, as if every read came first.
pub(crate) fn assign(op: &'static str, target: Target<'_>, value: &Graph) -> Result<()> {
    let is_done = write(op, target, &value.broadcast(op, target.0.shape()).copy(op, None))?;
    if is_done { Ok(()) } else { assign(op, target, &value.copy(op, None)) }
}

/// For each point of `shape` where `is_wanted`, combines `value` into `target` at `positions` along
/// `axis`. For [`Combiner::Sum`], the target is a vector with so many `copies` of the bins.
///
/// # Safety
/// All three broadcast to `shape`, which is the target's along its other axes, and none reads the
/// target. The wanted positions are inside the axis, or inside one copy, and so are all the words
/// of a value. The combiner suits the device and the types, and its condition holds.
pub(crate) unsafe fn scatter(
    op: &'static str,
    target: Target<'_>,
    (axis, combiner, copies): (usize, Combiner, usize),
    shape: &[usize],
    [positions, value, is_wanted]: [Graph; 3],
) -> Result<()> {
    let (array, operands) = ((target.0.shape(), target.0.dtype), [positions, value, is_wanted]);
    write(op, target, &Graph::scatter(op, array, (axis, combiner, copies), shape, operands))
        .map(drop)
}
