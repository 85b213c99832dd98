//! Builds graphs, checking shapes as it goes. A mistake is carried along in place of a node.
//!
//! Here are the leaves and the elementwise nodes. `views`, `reductions`, `indexing` and `routines`
//! add the rest.

use super::node::{Inputs, Kind, Node, Routine};
use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::layout::{AxisSet, Shape, Strides, copied, shape};
use crate::runtime::{Place, Strided};
use ndarray::Order;
use std::any::Any;
use std::rc::Rc;
use usm_kernels::DType;
use usm_kernels::ops::{Custom, Op};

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

    pub(super) fn from_node(node: Rc<Node>) -> Self {
        Self(Ok(node))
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
    #[inline(always)]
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
