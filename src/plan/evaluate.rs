//! The two ways to run a graph: into new arrays, and into one that exists.

use super::cache;
use super::graph::Graph;
use super::linear::Line;
use super::node::{Kind, Node};
use super::run::Plan;
use crate::backend::UsmKind;
use crate::error::Result;
use crate::layout::{Layout, shape};
use crate::runtime::{Allocation, Place, Strided};
use ndarray::Order;
use smallvec::SmallVec;
use std::rc::Rc;
use usm_kernels::DType;

/// A new array.
pub(crate) struct Output {
    pub array: Strided,
    pub block: Allocation,
}

/// The graph that reads the array and owns it.
impl From<Output> for Graph {
    fn from(Output { array, block }: Output) -> Self {
        Self::array(array, Some(Rc::new(block)))
    }
}

/// Where a result of some graphs belongs.
pub(crate) fn place_of(op: &'static str, graphs: &[&Graph]) -> Result<Place> {
    let nodes = graphs.iter().map(|graph| Ok(&**graph.node()?)).collect::<Result<Vec<_>>>()?;
    Line::new(op, &nodes, None).map(|line| Place { queue: line.queue.clone(), kind: line.kind })
}

/// A graph that is quick to read again and again, and has the same bits each time.
pub(crate) fn settled(graph: &Graph) -> Result<Graph> {
    if graph.node()?.is_plain {
        Ok(graph.clone())
    } else {
        evaluate_one(graph, None).map(Graph::from)
    }
}

/// An array whose elements hold anything. All must be written before a user sees it.
pub(crate) fn unwritten(
    op: &'static str,
    shape: &[usize],
    order: Order,
    dtype: DType,
    place: &Place,
) -> Result<Output> {
    shape::check(op, shape, dtype.size())?;
    place.queue.device().check_dtype(op, dtype)?;
    let block = place.queue.allocate(shape::count(shape) * dtype.size(), place.kind)?;
    let (region, layout) = (block.region().clone(), Layout::contiguous(shape, order));
    Ok(Output { array: Strided { region, layout, dtype }, block })
}

/// The node to store for a graph, which is a copy if it has no memory of its own or is among
/// `earlier` ones.
pub(super) fn root(graph: &Graph, earlier: &[Rc<Node>]) -> Result<Rc<Node>> {
    let mut node = graph.node()?;
    // A view that only gives all of a row-major result another shape has that result's bytes.
    if matches!(node.kind, Kind::View(_)) && node.is_dense && node.len() == node.inputs[0].len() {
        node = &node.inputs[0];
    }
    let needs_copy = matches!(node.kind, Kind::Array(..) | Kind::View(_))
        || earlier.iter().any(|root| Rc::ptr_eq(root, node));
    if needs_copy { graph.copy("copy", None).node().cloned() } else { Ok(node.clone()) }
}

/// A new block for each root, of `kind` or else of the kind of their operands.
fn compute(roots: &[&Node], kind: Option<UsmKind>) -> Result<SmallVec<[Allocation; 1]>> {
    let line = Line::new("eval", roots, None)?;
    let plan = cache::plan(&line)?;
    let Plan::Direct(stages) = &*plan else { unreachable!("new arrays overlap nothing") };
    stages.run(&line, kind.unwrap_or(line.kind))
}

impl Output {
    #[inline(always)]
    fn of(node: &Node, block: Allocation) -> Self {
        let (region, layout) = (block.region().clone(), node.layout());
        Self { array: Strided { region, layout, dtype: node.dtype }, block }
    }
}

/// Computes graphs together into new arrays, of `kind` or else of the kind of their operands.
pub(crate) fn evaluate(graphs: &[&Graph], kind: Option<UsmKind>) -> Result<Vec<Output>> {
    let mut roots = SmallVec::<[Rc<Node>; 4]>::new();
    for graph in graphs {
        roots.push(root(graph, &roots)?);
    }
    let blocks = compute(&roots.iter().map(|root| &**root).collect::<SmallVec<[_; 4]>>(), kind)?;
    graphs.iter().zip(blocks).map(|(graph, block)| Ok(Output::of(graph.node()?, block))).collect()
}

/// Likewise for one. This is the path of the smallest calls, so it moves as little as it can.
pub(crate) fn evaluate_one(graph: &Graph, kind: Option<UsmKind>) -> Result<Output> {
    let block = compute(&[&*root(graph, &[])?], kind)?.pop().expect("one root has one block");
    Ok(Output::of(graph.node()?, block))
}

/// Computes `value`, broadcast to the shape of `target`, into it, as if every read came first. The
/// caller has the right to write `target`, which has the type of `value` and no element twice.
pub(crate) fn assign(op: &'static str, target: &Strided, value: &Graph) -> Result<()> {
    let root = value.broadcast(op, target.shape()).copy(op, None);
    let line = Line::new(op, &[root.node()?], Some(target))?;
    match &*cache::plan(&line)? {
        Plan::Direct(stages) => stages.run(&line, UsmKind::Device).map(drop),
        Plan::Overlapping => {
            let apart = evaluate_one(value, Some(UsmKind::Device))?;
            assign(op, target, &Graph::array(apart.array.clone(), None))
        }
    }
}
