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

/// The node to store for each of some graphs, which is a copy if it has no memory of its own.
pub(super) fn roots(graphs: &[&Graph]) -> Result<SmallVec<[Rc<Node>; 2]>> {
    let mut roots = SmallVec::<[Rc<Node>; 2]>::new();
    for graph in graphs {
        let mut node = graph.node()?;
        // A view that only gives all of a row-major result another shape has that result's bytes.
        if matches!(node.kind, Kind::View(_)) && node.is_dense && node.len() == node.inputs[0].len()
        {
            node = &node.inputs[0];
        }
        let needs_copy = matches!(node.kind, Kind::Array(..) | Kind::View(_))
            || roots.iter().any(|root| Rc::ptr_eq(root, node));
        roots.push(if needs_copy {
            graph.copy("copy", None).node()?.clone()
        } else {
            node.clone()
        });
    }
    Ok(roots)
}

/// Computes graphs together into new arrays, of `kind` or else of the kind of their operands.
pub(crate) fn evaluate(graphs: &[&Graph], kind: Option<UsmKind>) -> Result<SmallVec<[Output; 1]>> {
    let roots = roots(graphs)?;
    let line =
        Line::new("eval", &roots.iter().map(|root| &**root).collect::<SmallVec<[_; 2]>>(), None)?;
    let plan = cache::plan(&line)?;
    let Plan::Direct(stages) = &*plan else { unreachable!("new arrays overlap nothing") };
    let blocks = stages.run(&line, kind.unwrap_or(line.kind))?;
    let output = |(block, graph): (Allocation, &&Graph)| {
        let node = graph.node().expect("it has been computed");
        let array =
            Strided { region: block.region().clone(), layout: node.layout(), dtype: node.dtype };
        Output { array, block }
    };
    Ok(blocks.into_iter().zip(graphs).map(output).collect())
}

pub(crate) fn evaluate_one(graph: &Graph, kind: Option<UsmKind>) -> Result<Output> {
    Ok(evaluate(&[graph], kind)?.pop().expect("one graph has one result"))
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
