//! Builds graphs, checking shapes as it goes. A mistake is carried along in place of a node.

use super::node::{Inputs, Kind, Node, Routine};
use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::layout::{AxisSet, Link, Reindex, Shape, Strides, copied, shape};
use crate::runtime::{Place, Strided};
use ndarray::Order;
use std::any::Any;
use std::rc::Rc;
use usm_kernels::DType;
use usm_kernels::ops::{Custom, Op, Reducer};

/// An expression of any element type and rank, or the first mistake made in building it.
#[derive(Clone)]
pub struct Graph(Result<Rc<Node>, Rc<Error>>);

impl From<Result<Graph>> for Graph {
    fn from(result: Result<Graph>) -> Self {
        result.unwrap_or_else(|error| Self(Err(Rc::new(error))))
    }
}

/// Column-major if all of these nodes that have a grain are.
fn common_grain<'n>(nodes: impl Iterator<Item = &'n Rc<Node>>) -> Option<Order> {
    let grains = nodes.filter_map(|node| node.grain);
    grains.reduce(|a, b| Order::column_major(a.is_column_major() && b.is_column_major()))
}

impl Graph {
    #[inline(always)]
    pub(super) fn finish(mut node: Node, grain: Option<Order>, is_dense: bool) -> Self {
        let has_order = node.shape.iter().filter(|&&len| len > 1).count() > 1;
        (node.grain, node.is_dense) = (grain.filter(|_| has_order), is_dense);
        Self(Ok(Rc::new(node)))
    }

    pub(crate) fn node(&self) -> Result<&Rc<Node>> {
        self.0.as_ref().map_err(|error| Error::clone(error))
    }

    pub(crate) fn shape(&self) -> Result<&[usize]> {
        Ok(&self.node()?.shape)
    }

    /// The array that it is, if it computes nothing.
    pub(crate) fn as_array(&self) -> Option<&Strided> {
        match &self.0.as_ref().ok()?.kind {
            Kind::Array(array, _) => Some(array),
            _ => None,
        }
    }

    /// The graph that `build` makes from this one's node, unless there is a mistake already.
    pub(crate) fn and_then(&self, build: impl FnOnce(&Rc<Node>) -> Result<Self>) -> Self {
        self.0.as_ref().map_or_else(|_| self.clone(), |node| build(node).into())
    }

    /// The graph that `build` makes from the nodes of these, unless one has a mistake.
    pub(super) fn join(
        graphs: impl IntoIterator<Item = Self>,
        build: impl FnOnce(Inputs) -> Result<Self>,
    ) -> Self {
        let mut inputs = Inputs::new();
        for graph in graphs {
            match graph.0 {
                Ok(node) => inputs.push(node),
                Err(_) => return graph,
            }
        }
        build(inputs).into()
    }

    /// Reads an array, which `owner` or the expression's lifetime keeps alive.
    pub(crate) fn array(array: Strided, owner: Option<Rc<dyn Any>>) -> Self {
        let (layout, dtype) = (&array.layout, array.dtype);
        let (grain, is_dense) = (layout.grain(), layout.is_contiguous(Order::RowMajor));
        let shape = copied(&layout.shape);
        let node = Node::new("array", Kind::Array(array, owner), dtype, shape, Inputs::new());
        Self::finish(node, grain, is_dense)
    }

    pub(crate) fn scalar(value: Scalar) -> Self {
        let node =
            Node::new("scalar", Kind::Scalar(value), value.dtype, Shape::new(), Inputs::new());
        Self::finish(node, None, true)
    }

    /// Stands for a queue and a kind of memory, and has no value.
    pub(crate) fn place(place: Place) -> Self {
        let node = Node::new("place", Kind::Place(place), DType::Bool, Shape::new(), Inputs::new());
        Self::finish(node, None, true)
    }

    /// `value` all over a shape, where some graphs run. They are not computed.
    pub(crate) fn fill(
        op: &'static str,
        beside: impl IntoIterator<Item = Self>,
        shape: &[usize],
        value: Scalar,
    ) -> Self {
        Self::join(beside, |inputs| {
            shape::check(op, shape, 1)?;
            let grain = common_grain(inputs.iter().filter(|input| input.shape[..] == *shape));
            let node = Node::new(op, Kind::Scalar(value), value.dtype, shape.into(), inputs);
            Ok(Self::finish(node, grain, grain != Some(Order::ColumnMajor)))
        })
    }

    /// The row-major position of each element along some axes of a shape, as an integer, where
    /// this graph runs. The graph itself is not computed.
    pub(crate) fn count(
        &self,
        op: &'static str,
        shape: &[usize],
        axes: AxisSet,
        dtype: DType,
    ) -> Self {
        Self::join([self.clone()], |inputs| {
            shape::check(op, shape, 1)?;
            let (mut strides, mut next) = (Strides::from_elem(0, shape.len()), 1);
            for axis in crate::layout::members(axes).rev() {
                (strides[axis], next) = (next, next * shape[axis] as isize);
            }
            let is_dense = next as usize == shape::count(shape);
            let node = Node::new(op, Kind::Count(strides), dtype, shape.into(), inputs);
            Ok(Self::finish(node, None, is_dense))
        })
    }

    /// An operator, which gives `dtype`, or else the type of its last operand.
    pub(crate) fn op(
        op: Op,
        dtype: Option<DType>,
        operands: impl IntoIterator<Item = Self>,
    ) -> Self {
        Self::elementwise(op.name(), Kind::Op(op), dtype, operands)
    }

    /// A device function of operands that have the types which it takes.
    pub(crate) fn custom(
        f: Custom,
        dtype: DType,
        operands: impl IntoIterator<Item = Self>,
    ) -> Self {
        Self::elementwise(f.0.name(), Kind::Custom(f), Some(dtype), operands)
    }

    fn elementwise(
        name: &'static str,
        kind: Kind,
        dtype: Option<DType>,
        operands: impl IntoIterator<Item = Self>,
    ) -> Self {
        Self::join(operands, |inputs| {
            let mut shape = copied(&inputs[0].shape);
            for input in &inputs[1..] {
                if !input.shape.is_empty() && input.shape != shape {
                    shape = shape::broadcast(name, &shape, &input.shape)?;
                    shape::check(name, &shape, 1)?;
                }
            }
            let len = shape::count(&shape);
            let grain = common_grain(inputs.iter().filter(|input| input.len() == len));
            let is_dense = inputs.iter().all(|x| x.len() == 1 || x.is_dense && x.shape == shape);
            let dtype = dtype.unwrap_or(inputs[inputs.len() - 1].dtype);
            Ok(Self::finish(Node::new(name, kind, dtype, shape, inputs), grain, is_dense))
        })
    }

    /// An operator of one operand that keeps its type.
    pub(crate) fn map(&self, op: Op) -> Self {
        Self::op(op, None, [self.clone()])
    }

    /// An operator of two operands that keeps their type.
    pub(crate) fn binary(op: Op, left: Self, right: Self) -> Self {
        Self::op(op, None, [left, right])
    }

    /// [`Self::binary`] of graphs that are used again.
    pub(crate) fn with(&self, op: Op, other: &Self) -> Self {
        Self::binary(op, self.clone(), other.clone())
    }

    /// A test of each element.
    pub(crate) fn is(&self, op: Op) -> Self {
        Self::op(op, Some(DType::Bool), [self.clone()])
    }

    /// A comparison.
    pub(crate) fn test(&self, op: Op, other: &Self) -> Self {
        Self::op(op, Some(DType::Bool), [self.clone(), other.clone()])
    }

    /// `yes` where this is true, and `no` elsewhere.
    pub(crate) fn choose(&self, yes: &Self, no: &Self) -> Self {
        Self::op(Op::IfElse, None, [self.clone(), yes.clone(), no.clone()])
    }

    /// A scalar of this graph's type, which for an integer type must be one of its values.
    pub(crate) fn like(&self, x: f64) -> Self {
        self.and_then(|node| Ok(Self::scalar(Scalar::nearest(node.dtype, x))))
    }

    /// A scalar of this graph's integer type.
    pub(crate) fn int(&self, n: usize) -> Self {
        self.and_then(|node| Ok(Self::scalar(Scalar::integer(node.dtype, n as i128))))
    }

    /// Rust's `as`.
    pub(crate) fn cast(&self, dtype: DType) -> Self {
        match &self.0 {
            Ok(node) if node.dtype == dtype => self.clone(),
            _ => Self::op(Op::Cast, Some(dtype), [self.clone()]),
        }
    }

    /// The view that `select` picks, given the shape.
    pub(crate) fn view(&self, select: impl FnOnce(&[usize]) -> Result<Reindex>) -> Self {
        self.and_then(|node| {
            let view = select(&node.shape)?;
            let is_same = |link: &Link| (link.from, link.step) == (link.to, 1);
            if view.shape == node.shape
                && view.map.links.iter().all(is_same)
                && view.map.covers(&view.shape, &node.shape)
            {
                return Ok(self.clone());
            }
            let (map, source) = match &node.kind {
                Kind::Array(array, owner) => {
                    let array = array.with_layout(array.layout.reindex(&view));
                    return Ok(Self::array(array, owner.clone()));
                }
                Kind::View(inner) => (view.map.then(inner), &node.inputs[0]),
                _ => (view.map, node),
            };
            let view = Reindex { shape: view.shape, map };
            let layout = source.layout().reindex(&view);
            let is_dense = source.is_dense && layout.is_contiguous(Order::RowMajor);
            let grain = if is_dense { Some(Order::RowMajor) } else { layout.grain() };
            let inputs = Inputs::from_iter([source.clone()]);
            let node =
                Node::new("view", Kind::View(view.map.into()), node.dtype, view.shape, inputs);
            Ok(Self::finish(node, source.grain.and(grain), is_dense))
        })
    }

    pub(crate) fn broadcast(&self, op: &'static str, to: &[usize]) -> Self {
        match &self.0 {
            Ok(node) if node.shape[..] == *to => self.clone(),
            _ => self.view(|shape| Reindex::broadcast(op, shape, to)),
        }
    }

    /// The same elements in row-major order under another shape. It goes through memory only if
    /// it merges axes that its operands do not have side by side.
    pub(crate) fn reshape(&self, op: &'static str, to: &[usize]) -> Self {
        self.and_then(|node| {
            if let Kind::Array(array, owner) = &node.kind
                && let Some(layout) = array.layout.reshape(op, to)?
            {
                return Ok(Self::array(array.with_layout(layout), owner.clone()));
            }
            Ok(match Reindex::reshape(op, &node.shape, to, |_, _| node.is_dense)? {
                Some(view) => self.view(|_| Ok(view)),
                None => self.copy(op, Some(Order::RowMajor)).reshape(op, to),
            })
        })
    }

    /// Forces it into memory, in this order or else in its own.
    pub(crate) fn copy(&self, op: &'static str, order: Option<Order>) -> Self {
        Self::join([self.clone()], |inputs| {
            let (dtype, shape, grain) =
                (inputs[0].dtype, inputs[0].shape.clone(), order.or(inputs[0].grain));
            let node = Node::new(op, Kind::Copy, dtype, shape, inputs);
            Ok(Self::finish(node, grain, grain != Some(Order::ColumnMajor)))
        })
    }

    /// The same value, with a copy only if it would be stored in the other order.
    pub(crate) fn in_order(&self, order: Order) -> Self {
        match &self.0 {
            Ok(node) if !node.layout().is_contiguous(order) => self.copy("copy", Some(order)),
            _ => self.clone(),
        }
    }

    /// Reduces operands of one shape along axes that are not empty. It gives the type of the last.
    pub(crate) fn reduce(
        reducer: Reducer,
        operands: impl IntoIterator<Item = Self>,
        axes: AxisSet,
        keep: bool,
    ) -> Self {
        Self::join(operands, |inputs| {
            let shape = Self::reduced_shape(&inputs[0].shape, axes, keep);
            let (dtype, grain) = (inputs[inputs.len() - 1].dtype, inputs[0].grain);
            let kind = Kind::Reduce { reducer, axes, keep };
            Ok(Self::finish(Node::new(reducer.name(), kind, dtype, shape, inputs), grain, false))
        })
    }

    pub(crate) fn reduced_shape(shape: &[usize], axes: AxisSet, keep: bool) -> Shape {
        let left = |(axis, &len)| if axes >> axis & 1 == 0 { Some(len) } else { keep.then_some(1) };
        shape.iter().enumerate().filter_map(left).collect()
    }

    /// Combines operands of one shape up to each place along an axis. It gives the type of the last.
    pub(crate) fn scan(
        op: &'static str,
        reducer: Reducer,
        operands: impl IntoIterator<Item = Self>,
        axis: usize,
    ) -> Self {
        Self::join(operands, |inputs| Self::scan_node(op, reducer, inputs, axis, false))
    }

    /// The sum of the elements before each one along the last axis.
    pub(crate) fn sum_before(&self, op: &'static str) -> Self {
        Self::join([self.clone()], |inputs| {
            let last = inputs[0].shape.len().saturating_sub(1);
            Self::scan_node(op, Reducer::Sum, inputs, last, true)
        })
    }

    fn scan_node(
        op: &'static str,
        reducer: Reducer,
        inputs: Inputs,
        axis: usize,
        is_exclusive: bool,
    ) -> Result<Self> {
        let last = inputs[inputs.len() - 1].clone();
        let (dtype, shape, grain) = (last.dtype, last.shape.clone(), last.grain);
        Ok(match shape::len_of(op, &shape, axis)? {
            0 | 1 if is_exclusive => {
                Self::fill(op, [Self(Ok(last))], &shape, Scalar::nearest(dtype, 0.0))
            }
            0 | 1 => Self(Ok(last)),
            _ => {
                let kind = Kind::Scan { reducer, axis, is_exclusive };
                Self::finish(Node::new(op, kind, dtype, shape, inputs), grain, false)
            }
        })
    }

    /// The result of a routine, which is row-major.
    pub(super) fn call(
        name: &'static str,
        routine: impl Routine + 'static,
        dtype: DType,
        shape: &[usize],
        operands: impl IntoIterator<Item = Self>,
    ) -> Self {
        Self::join(operands, |inputs| {
            shape::check(name, shape, 1)?;
            let node = Node::new(name, Kind::Call(Rc::new(routine)), dtype, shape.into(), inputs);
            Ok(Self::finish(node, Some(Order::RowMajor), true))
        })
    }

    /// A routine's result that has just been made, in another order.
    pub(super) fn stored_as(self, order: Order) -> Self {
        match self.0.map(Rc::into_inner) {
            Ok(node) => {
                Self::finish(node.expect("nothing else has it"), Some(order), order.is_row_major())
            }
            Err(error) => Self(Err(error)),
        }
    }

    /// Column-major if all of these graphs that have an order are.
    pub(crate) fn common_order<'g>(graphs: impl IntoIterator<Item = &'g Self>) -> Order {
        common_grain(graphs.into_iter().filter_map(|graph| graph.0.as_ref().ok()))
            .unwrap_or(Order::RowMajor)
    }
}
