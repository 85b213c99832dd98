//! Graphs, their leaves and their elementwise nodes. An error is carried along in place of a node.

use super::node::{Buffer, Holder, Inputs, Kind, Node};
use crate::backend::UsmKind;
use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::layout::{AxisSet, Shape, Strides, copied, members, shape};
use crate::runtime::{MemorySpace, Parameter, Queue, Strided};
use ndarray::Order;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use usm_kernels::DType;
use usm_kernels::ops::{Custom, Op};

/// A pass over so many elements takes a few microseconds.
const MAX_SMALL_LEN: usize = 1 << 12;

/// An expression of any element type and rank, or the first error in building it.
///
/// The algorithms make thousands of calls on it, so its commonest methods are never inlined, which shortens the build.
pub struct Graph(Result<Arc<Node>, Arc<Error>>);

impl Clone for Graph {
    #[inline(never)]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl From<Result<Graph>> for Graph {
    fn from(result: Result<Graph>) -> Self {
        result.unwrap_or_else(failed)
    }
}

#[cold]
#[inline(never)]
fn failed(error: Error) -> Graph {
    Graph(Err(Arc::new(error)))
}

#[cold]
#[inline(never)]
fn cloned(error: &Arc<Error>) -> Error {
    Error::clone(error)
}

/// Column-major if all of these nodes that have a memory order are.
fn common_order<'n>(nodes: impl Iterator<Item = &'n Arc<Node>>) -> Option<Order> {
    let orders = nodes.filter_map(|node| node.order);
    orders.reduce(|a, b| Order::column_major(a.is_column_major() && b.is_column_major()))
}

/// The one queue of some nodes, and their coerced kind of memory.
#[inline(always)]
fn common_space(op: &'static str, nodes: &[Arc<Node>]) -> Result<Option<MemorySpace>> {
    let mut common: Option<(&Queue, UsmKind)> = None;
    for (queue, kind) in nodes.iter().filter_map(|node| node.space()) {
        let (first, coerced) = common.get_or_insert((queue, kind));
        if *first != queue {
            return Err(Error::mixed_queues(op, first, queue));
        }
        *coerced = coerced.coerce(kind);
    }
    Ok(common.map(|(queue, kind)| MemorySpace { queue: queue.clone(), kind }))
}

/// How the operands of a new node lie in memory: see [`Node::order`] and [`Node::is_dense`].
pub(super) type Contiguity = (Option<Order>, bool);

impl Graph {
    /// A new node, unless its inputs are on two queues.
    pub(super) fn build(
        what: (&'static str, Kind),
        value: (DType, Shape),
        inputs: Inputs,
        contiguity: Contiguity,
    ) -> Result<Self> {
        Self::build_inline(what, value, inputs, contiguity)
    }

    /// [`Self::build`] for the commonest nodes, where moving its arguments would show.
    #[inline(always)]
    fn build_inline(
        (name, kind): (&'static str, Kind),
        (dtype, shape): (DType, Shape),
        mut inputs: Inputs,
        (order, is_dense): Contiguity,
    ) -> Result<Self> {
        let space = common_space(name, &inputs)?;
        if matches!(kind, Kind::Scalar(..) | Kind::Iota(_)) {
            inputs.retain(|input| input.has_check);
        }
        let with_inputs = |own: usize| {
            let own = u8::try_from(own).unwrap_or(u8::MAX);
            inputs.iter().fold(own, |cost, input| cost.saturating_add(input.cost))
        };
        let cost = match kind {
            Kind::Array(..) | Kind::Buffer(_) | Kind::Scalar(..) | Kind::Iota(_) => 0,
            Kind::Op(op) => with_inputs(op.cost() * inputs[0].dtype.parts().pow(2)),
            Kind::View(_) => with_inputs(0),
            _ => u8::MAX,
        };
        let has_check = inputs.iter().any(|input| input.has_check)
            || matches!(&kind, Kind::Call(call) if call.results.is_empty());
        let order = order.filter(|_| shape.iter().filter(|&&len| len > 1).count() > 1);
        let is_borrowed = matches!(&kind, Kind::Array(array, _) if array.region.is_borrowed)
            || inputs.iter().any(|input| input.is_borrowed);
        let is_large =
            shape::count(&shape) > MAX_SMALL_LEN || inputs.iter().any(|input| input.is_large);
        let plans = AtomicU32::new(0);
        let node = Node {
            name,
            kind,
            dtype,
            shape,
            inputs,
            space,
            order,
            is_dense,
            cost,
            has_check,
            is_borrowed,
            is_large,
            plans,
        };
        Ok(Self::from_node(Arc::new(node)))
    }

    pub(crate) fn from_node(node: Arc<Node>) -> Self {
        Self(Ok(node))
    }

    pub(crate) fn node(&self) -> Result<&Arc<Node>> {
        self.0.as_ref().map_err(cloned)
    }

    pub(crate) fn shape(&self) -> Result<&[usize]> {
        Ok(&self.node()?.shape)
    }

    pub(crate) fn dtype(&self) -> Result<DType> {
        Ok(self.node()?.dtype)
    }

    /// Where a result of some graphs belongs.
    pub(crate) fn space_of(op: &'static str, graphs: &[&Self]) -> Result<MemorySpace> {
        let nodes = graphs.iter().map(|graph| graph.node().cloned());
        common_space(op, &nodes.collect::<Result<Inputs>>()?)?.ok_or_else(|| Error::no_queue(op))
    }

    /// The array that it is, if it computes nothing and any thread may read it.
    pub(crate) fn as_array(&self) -> Option<&Strided> {
        match &self.0.as_ref().ok()?.kind {
            Kind::Array(array, Holder::Borrow | Holder::Owner(_)) => Some(array),
            _ => None,
        }
    }

    /// Its value, if it is a scalar that no replay changes.
    pub(crate) fn as_scalar(&self) -> Option<Scalar> {
        match self.0.as_ref().ok()?.kind {
            Kind::Scalar(value, None) => Some(value),
            _ => None,
        }
    }

    /// The widest float that its device has.
    pub(crate) fn widest_float(&self) -> DType {
        let space = self.0.as_ref().ok().and_then(|node| node.space());
        if space.is_none_or(|(queue, _)| queue.device().has_f64()) {
            DType::F64
        } else {
            DType::F32
        }
    }

    /// The same value, on the queue of another graph and after any check in that.
    pub(crate) fn after(&self, op: &'static str, other: Self) -> Self {
        Self::fill(op, [other], &[], Scalar::new(true)).if_else(self, self)
    }

    /// The graph that `build` makes from this one's node, unless there is an error already.
    pub(crate) fn and_then(&self, build: impl FnOnce(&Arc<Node>) -> Result<Self>) -> Self {
        match &self.0 {
            Ok(node) => build(node).into(),
            Err(_) => self.clone(),
        }
    }

    /// The graph that `build` makes from the nodes of these, unless one has an error.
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

    /// Reads an array, which the caller keeps alive and unchanged for as long as the graph is used.
    pub(crate) fn array(array: Strided) -> Self {
        Self::held_array(array, Holder::Borrow)
    }

    pub(crate) fn held_array(array: Strided, holder: Holder) -> Self {
        let layout = &array.layout;
        let contiguity = (layout.memory_order(), layout.is_contiguous(Order::RowMajor));
        let value = (array.dtype, copied(&layout.shape));
        Self::build_inline(("array", Kind::Array(array, holder)), value, Inputs::new(), contiguity)
            .into()
    }

    /// Reads a buffer of the plan that is being made.
    pub(crate) fn buffer(buffer: &Buffer) -> Self {
        let (layout, kind) = (&buffer.layout, Kind::Buffer(buffer.clone().into()));
        let contiguity = (layout.memory_order(), layout.is_contiguous(Order::RowMajor));
        Self::build(
            ("array", kind),
            (buffer.dtype, layout.shape.clone()),
            Inputs::new(),
            contiguity,
        )
        .into()
    }

    pub(crate) fn scalar(value: Scalar) -> Self {
        Self::scalar_in(value, None, None)
    }

    /// A scalar that each replay of a recording binds again.
    pub(crate) fn parameter(value: Scalar, parameter: Parameter) -> Self {
        Self::scalar_in(value, Some(parameter), None)
    }

    /// A graph with no operands that runs in this space, for [`Self::fill`] and [`Self::iota`].
    pub(crate) fn located(space: MemorySpace) -> Self {
        Self::scalar_in(Scalar::new(true), None, Some(space))
    }

    fn scalar_in(value: Scalar, parameter: Option<Parameter>, space: Option<MemorySpace>) -> Self {
        Self::from_node(Arc::new(Node {
            name: "scalar",
            kind: Kind::Scalar(value, parameter),
            dtype: value.dtype,
            shape: Shape::new(),
            inputs: Inputs::new(),
            space,
            order: None,
            is_dense: true,
            cost: 0,
            has_check: false,
            is_borrowed: false,
            is_large: false,
            plans: AtomicU32::new(0),
        }))
    }

    /// The same value. If it is made of scalars alone, it takes the queue of `other`.
    pub(crate) fn on_queue_of(&self, op: &'static str, other: &Self) -> Self {
        self.and_then(|node| match node.space() {
            Some(_) => Ok(self.clone()),
            None => Ok(self.after(op, other.clone())),
        })
    }

    /// `value` all over a shape, on the queue of some graphs. They are not computed.
    pub(crate) fn fill(
        op: &'static str,
        like: impl IntoIterator<Item = Self>,
        shape: &[usize],
        value: Scalar,
    ) -> Self {
        Self::join(like, |inputs| {
            shape::check(op, shape, 1)?;
            let order = common_order(inputs.iter().filter(|input| input.shape[..] == *shape));
            let contiguity = (order, order != Some(Order::ColumnMajor));
            Self::build(
                (op, Kind::Scalar(value, None)),
                (value.dtype, shape.into()),
                inputs,
                contiguity,
            )
        })
    }

    /// The row-major position of each element along some axes of a shape, as an integer, on this
    /// graph's queue. The graph itself is not computed.
    pub(crate) fn iota(
        &self,
        op: &'static str,
        shape: &[usize],
        axes: AxisSet,
        dtype: DType,
    ) -> Self {
        Self::join([self.clone()], |inputs| {
            shape::check(op, shape, 1)?;
            let (mut strides, mut next) = (Strides::from_elem(0, shape.len()), 1);
            for axis in members(axes).rev() {
                (strides[axis], next) = (next, next * shape[axis] as isize);
            }
            let is_dense = next as usize == shape::count(shape);
            Self::build((op, Kind::Iota(strides)), (dtype, shape.into()), inputs, (None, is_dense))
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

    /// An operator on operands of one type, unless it does not take that type.
    pub(crate) fn apply<const N: usize>(op: Op, operands: [Self; N]) -> Self {
        match operands[N - 1].dtype().map(|dtype| (dtype, op.result(dtype))) {
            Ok((dtype, None)) => Err(Error::wrong_type(op.name(), dtype)).into(),
            Ok((_, result)) => Self::op(op, result, operands),
            Err(_) => Self::op(op, None, operands),
        }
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
        Self::join(operands, |inputs| Self::elementwise_node(name, kind, dtype, inputs))
    }

    fn elementwise_node(
        name: &'static str,
        kind: Kind,
        dtype: Option<DType>,
        inputs: Inputs,
    ) -> Result<Self> {
        let mut shape = copied(&inputs[0].shape);
        for input in &inputs[1..] {
            if !input.shape.is_empty() && input.shape != shape {
                shape = shape::broadcast(name, &shape, &input.shape)?;
                shape::check(name, &shape, 1)?;
            }
        }
        let len = shape::count(&shape);
        let order = common_order(inputs.iter().filter(|input| input.len() == len));
        let is_dense = inputs.iter().all(|x| x.len() == 1 || x.is_dense && x.shape == shape);
        let dtype = dtype.unwrap_or(inputs[inputs.len() - 1].dtype);
        Self::build_inline((name, kind), (dtype, shape), inputs, (order, is_dense))
    }

    /// An operator of one operand that keeps its type.
    #[inline(never)]
    pub(crate) fn unary(&self, op: Op) -> Self {
        Self::op(op, None, [self.clone()])
    }

    /// An operator of two operands that keeps their type.
    #[inline(never)]
    pub(crate) fn binary(&self, op: Op, other: &Self) -> Self {
        Self::op(op, None, [self.clone(), other.clone()])
    }

    /// An operator of one operand that gives `bool`.
    #[inline(never)]
    pub(crate) fn predicate(&self, op: Op) -> Self {
        Self::op(op, Some(DType::Bool), [self.clone()])
    }

    /// An operator of two operands that gives `bool`.
    #[inline(never)]
    pub(crate) fn compare(&self, op: Op, other: &Self) -> Self {
        Self::op(op, Some(DType::Bool), [self.clone(), other.clone()])
    }

    /// `yes` where this is true, and `no` elsewhere.
    #[inline(never)]
    pub(crate) fn if_else(&self, yes: &Self, no: &Self) -> Self {
        Self::op(Op::IfElse, None, [self.clone(), yes.clone(), no.clone()])
    }

    /// A scalar of this graph's type, which for an integer type must be one of its values.
    #[inline(never)]
    pub(crate) fn constant(&self, x: f64) -> Self {
        self.and_then(|node| Ok(Self::scalar(Scalar::nearest(node.dtype, x))))
    }

    /// A scalar of this graph's integer type.
    #[inline(never)]
    pub(crate) fn integer(&self, n: usize) -> Self {
        self.and_then(|node| Ok(Self::scalar(Scalar::integer(node.dtype, n as i128))))
    }

    /// Rust's `as`.
    #[inline(never)]
    pub(crate) fn cast(&self, dtype: DType) -> Self {
        match &self.0 {
            Ok(node) if node.dtype == dtype => self.clone(),
            _ => Self::op(Op::Cast, Some(dtype), [self.clone()]),
        }
    }

    /// Column-major if all of these graphs that have an order are.
    pub(crate) fn common_order<'g>(graphs: impl IntoIterator<Item = &'g Self>) -> Order {
        common_order(graphs.into_iter().filter_map(|graph| graph.0.as_ref().ok()))
            .unwrap_or(Order::RowMajor)
    }
}
