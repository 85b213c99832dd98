//! Nodes that combine elements along axes: reductions, scans and Fourier transforms.

use super::Graph;
use super::node::{Inputs, Kind, Node};
use crate::element::Scalar;
use crate::error::Result;
use crate::layout::{AxisSet, Shape, shape};
use std::sync::Arc;
use usm_kernels::DType;
use usm_kernels::ops::{Op, Reducer};

/// How many operators deep the signs of a sum's terms are looked for.
const SIGN_DEPTH: usize = 4;

/// Whether no element is negative, as far as its last `depth` operators show.
fn is_non_negative(node: &Node, depth: usize) -> bool {
    let inputs = || depth > 0 && node.inputs.iter().all(|x| is_non_negative(x, depth - 1));
    match node.kind {
        _ if !node.dtype.is_float() => false,
        Kind::Op(Op::Abs | Op::Exp | Op::Exp2 | Op::Sqrt | Op::Hypot) => true,
        Kind::Op(Op::Mul) if Arc::ptr_eq(&node.inputs[0], &node.inputs[1]) => true,
        Kind::Op(Op::Add | Op::Mul | Op::Div | Op::Cast) | Kind::View(_) => inputs(),
        _ => false,
    }
}

impl Graph {
    /// The reducer for a sum of these elements. Large floats that cancel can overflow in one order
    /// of addition and not in another, so they take the one that also keeps a scaled sum.
    pub(crate) fn summation(&self) -> Reducer {
        let may_overflow = |node: &Arc<Node>| {
            let is_small = |x: &Node| !x.dtype.is_inexact() || x.dtype == DType::F16;
            let is_widened = matches!(node.kind, Kind::Op(Op::Cast)) && is_small(&node.inputs[0]);
            !is_small(node) && !is_widened && !is_non_negative(node, SIGN_DEPTH)
        };
        if self.node().is_ok_and(may_overflow) { Reducer::ScaledSum } else { Reducer::Sum }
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
            let (dtype, order) = (inputs[inputs.len() - 1].dtype, inputs[0].order);
            let kind = Kind::Reduce { reducer, axes, keep };
            Self::build((reducer.name(), kind), (dtype, shape), inputs, (order, false))
        })
    }

    pub(crate) fn reduced_shape(shape: &[usize], axes: AxisSet, keep: bool) -> Shape {
        let left = |(axis, &len)| if axes >> axis & 1 == 0 { Some(len) } else { keep.then_some(1) };
        shape.iter().enumerate().filter_map(left).collect()
    }

    /// Combines operands of one shape up to each position along an axis. It gives the type of the
    /// last.
    pub(crate) fn scan(
        op: &'static str,
        reducer: Reducer,
        operands: impl IntoIterator<Item = Self>,
        axis: usize,
    ) -> Self {
        Self::join(operands, |inputs| Self::scan_node(op, reducer, inputs, axis, false))
    }

    /// The sum of the integers before each one along the last axis.
    pub(crate) fn exclusive_sum(&self, op: &'static str) -> Self {
        Self::join([self.clone()], |inputs| {
            let last = inputs[0].shape.len().saturating_sub(1);
            Self::scan_node(op, Reducer::Sum, inputs, last, true)
        })
    }

    /// The transform of complex numbers along an axis whose length is above 1, has radices and fits
    /// in one of the device's work-groups.
    pub(crate) fn fourier(&self, op: &'static str, axis: usize, is_inverse: bool) -> Self {
        Self::join([self.clone()], |inputs| {
            let (value, order) = ((inputs[0].dtype, inputs[0].shape.clone()), inputs[0].order);
            Self::build((op, Kind::Fourier { axis, is_inverse }), value, inputs, (order, false))
        })
    }

    fn scan_node(
        op: &'static str,
        reducer: Reducer,
        inputs: Inputs,
        axis: usize,
        is_exclusive: bool,
    ) -> Result<Self> {
        let last = &inputs[inputs.len() - 1];
        let (dtype, shape, order) = (last.dtype, last.shape.clone(), last.order);
        let last = Self::from_node(last.clone());
        Ok(match shape::len_of(op, &shape, axis)? {
            0 | 1 if is_exclusive => Self::fill(op, [last], &shape, Scalar::nearest(dtype, 0.0)),
            0 | 1 => last,
            _ => {
                let kind = Kind::Scan { reducer, axis, is_exclusive };
                Self::build((op, kind), (dtype, shape), inputs, (order, false))?
            }
        })
    }
}
