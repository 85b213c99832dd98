//! Nodes that index another in a new way, or put it in memory in some order.

use super::Graph;
use super::node::{Buffer, Inputs, Kind, Signature};
use crate::error::Result;
use crate::layout::{Link, Reindex};
use ndarray::Order;

impl Graph {
    /// The view that `select` picks, given the shape.
    pub(crate) fn view(&self, select: impl FnOnce(&[usize]) -> Result<Reindex>) -> Self {
        self.reindexed(self.shape().and_then(select))
    }

    fn reindexed(&self, view: Result<Reindex>) -> Self {
        self.and_then(|node| {
            let view = view?;
            let is_same = |link: &Link| (link.from, link.step) == (link.to, 1);
            if view.shape == node.shape
                && view.map.links.iter().all(is_same)
                && view.map.covers(&view.shape, &node.shape)
            {
                return Ok(self.clone());
            }
            let (map, source) = match &node.kind {
                Kind::Array(array, holder) => {
                    let array = array.with_layout(array.layout.reindex(&view));
                    return Ok(Self::held_array(array, holder.clone()));
                }
                Kind::Buffer(buffer) => {
                    let layout = buffer.layout.reindex(&view);
                    return Ok(Self::buffer(&Buffer { layout, ..Buffer::clone(buffer) }));
                }
                Kind::View(inner) => (view.map.then(inner), &node.inputs[0]),
                _ => (view.map, node),
            };
            let view = Reindex { shape: view.shape, map };
            let layout = source.layout().reindex(&view);
            let is_dense = source.is_dense && layout.is_contiguous(Order::RowMajor);
            let order = if is_dense { Some(Order::RowMajor) } else { layout.memory_order() };
            let inputs = Inputs::from_iter([source.clone()]);
            let (kind, value) = (Kind::View(view.map.into()), (node.dtype, view.shape));
            Self::build(("view", kind), value, inputs, (source.order.and(order), is_dense))
        })
    }

    /// A range of one axis, which must be in bounds.
    pub(crate) fn part(&self, axis: usize, range: std::ops::Range<usize>) -> Self {
        self.view(|shape| Ok(Reindex::range(shape, axis, range)))
    }

    /// The slice at one position of an axis, which is removed.
    pub(crate) fn at(&self, op: &'static str, axis: usize, index: usize) -> Self {
        self.view(|shape| Reindex::index_axis(op, shape, axis, index))
    }

    pub(crate) fn permute(&self, op: &'static str, axes: &[usize]) -> Self {
        self.view(|shape| Reindex::permute(op, shape, axes))
    }

    pub(crate) fn move_axis(&self, op: &'static str, from: usize, to: usize) -> Self {
        self.view(|shape| Reindex::move_axis(op, shape, from, to))
    }

    pub(crate) fn insert_axis(&self, axis: usize) -> Self {
        self.view(|shape| Reindex::insert_axis(shape, axis))
    }

    /// The same value, in memory.
    pub(crate) fn stored(&self, op: &'static str) -> Self {
        match self.node().map(|node| &node.kind) {
            Ok(Kind::Array(..) | Kind::Buffer(_) | Kind::Copy | Kind::Result(_)) => self.clone(),
            _ => self.copy(op, None),
        }
    }

    pub(crate) fn broadcast(&self, op: &'static str, to: &[usize]) -> Self {
        match self.shape() {
            Ok(shape) if shape == to => self.clone(),
            _ => self.view(|shape| Reindex::broadcast(op, shape, to)),
        }
    }

    /// The same elements in row-major order under another shape. It goes through memory only if
    /// it merges axes that its operands do not have side by side.
    pub(crate) fn reshape(&self, op: &'static str, to: &[usize]) -> Self {
        self.and_then(|node| {
            if let Kind::Array(array, holder) = &node.kind
                && let Some(layout) = array.layout.reshape(op, to)?
            {
                return Ok(Self::held_array(array.with_layout(layout), holder.clone()));
            }
            Ok(match Reindex::reshape(op, &node.shape, to, |_, _| node.is_dense)? {
                Some(view) => self.view(|_| Ok(view)),
                None => self.copy(op, Some(Order::RowMajor)).reshape(op, to),
            })
        })
    }

    /// Its elements in row-major order, as a 1-D array.
    pub(crate) fn flatten(&self, op: &'static str) -> Self {
        self.and_then(|node| Ok(self.reshape(op, &[node.len()])))
    }

    /// Forces it into memory, in this order or else in its own.
    pub(crate) fn copy(&self, op: &'static str, order: Option<Order>) -> Self {
        Self::join([self.clone()], |inputs| {
            let (dtype, shape, order) =
                (inputs[0].dtype, inputs[0].shape.clone(), order.or(inputs[0].order));
            let contiguity = (order, order != Some(Order::ColumnMajor));
            Self::build((op, Kind::Copy), (dtype, shape), inputs, contiguity)
        })
    }

    /// Graphs side by side along an axis, which fill a result of this signature.
    pub(crate) fn concatenate(
        op: &'static str,
        axis: usize,
        parts: Vec<Self>,
        whole: &Signature,
    ) -> Self {
        let mut next = 0;
        let piece = |part: Self| {
            Self::join([part], |inputs| {
                let (start, value) = (next, (inputs[0].dtype, inputs[0].shape.clone()));
                next += value.1[axis];
                Self::build((op, Kind::Piece { axis, start }), value, inputs, (None, false))
            })
        };
        Self::join(parts.into_iter().map(piece), |inputs| {
            let contiguity = (Some(whole.order()), !whole.is_column_major);
            Self::build(
                (op, Kind::Concatenate),
                (whole.dtype, whole.shape.clone()),
                inputs,
                contiguity,
            )
        })
    }

    /// The same value, with a copy only if it would be stored in the other order.
    pub(crate) fn in_order(&self, order: Order) -> Self {
        match self.node() {
            Ok(node) if !node.layout().is_contiguous(order) => self.copy("copy", Some(order)),
            _ => self.clone(),
        }
    }
}
