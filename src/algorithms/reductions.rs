//! The reductions that take one pass. `statistics` has the others.

use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::graph::{Graph, index_dtype};
use crate::layout::{AxisSet, members, shape};
use ndarray::Axis;
use usm_kernels::DType;
use usm_kernels::ops::{Op, Reducer};

/// The reduction that `build` makes over some axes of `x`, or over all of them.
pub(crate) fn reduce(
    op: &'static str,
    x: &Graph,
    axes: Option<&[Axis]>,
    keep: bool,
    build: impl FnOnce(Reduction<'_>) -> Result<Graph>,
) -> Graph {
    Reduction::new(op, x, axes, keep).and_then(build).into()
}

/// A reduction that is being built: the shape and type of its operand, and the axes that go.
#[derive(Clone, Copy)]
pub(crate) struct Reduction<'s> {
    pub op: &'static str,
    pub shape: &'s [usize],
    pub dtype: DType,
    pub axes: AxisSet,
    pub keep: bool,
}

impl<'s> Reduction<'s> {
    /// Outside `reduce`, so that a user's crate does not compile it for each type and rank.
    fn new(op: &'static str, x: &'s Graph, axes: Option<&[Axis]>, keep: bool) -> Result<Self> {
        let node = x.node()?;
        let axes = match axes {
            Some(axes) => shape::axis_set(op, &node.shape, axes.iter().map(|axis| axis.index()))?,
            None => (1 << node.shape.len()) - 1,
        };
        Ok(Self { op, shape: &node.shape, dtype: node.dtype, axes, keep })
    }

    /// How many elements go into each result.
    pub fn len(self) -> usize {
        members(self.axes).map(|axis| self.shape[axis]).product()
    }

    /// Combines operands of the full shape. No elements give `identity`, if there is one.
    pub fn combine(
        self,
        reducer: Reducer,
        operands: &[Graph],
        identity: Option<f64>,
    ) -> Result<Graph> {
        match identity {
            _ if self.len() > 0 => {
                Ok(Graph::reduce(reducer, operands.iter().cloned(), self.axes, self.keep))
            }
            Some(value) => {
                let shape = Graph::reduced_shape(self.shape, self.axes, self.keep);
                Ok(Graph::fill(
                    self.op,
                    [operands[0].clone()],
                    &shape,
                    Scalar::nearest(operands[0].node()?.dtype, value),
                ))
            }
            None => Err(Error::EmptyReduction { op: self.op, shape: self.shape.to_vec() }),
        }
    }

    pub fn widen(self, x: &Graph) -> Graph {
        x.cast(self.dtype.accumulator())
    }

    /// The sum, in the type that it has.
    pub fn total(self, x: Graph) -> Result<Graph> {
        self.combine(x.summation(), &[x], Some(0.0))
    }

    /// Likewise for terms that are known not to overflow in one order of addition alone.
    pub fn plain_total(self, x: Graph) -> Result<Graph> {
        self.combine(Reducer::Sum, &[x], Some(0.0))
    }

    pub fn sum(self, x: &Graph) -> Result<Graph> {
        // Narrow lanes are quicker, where no sum of so many elements can leave them.
        let wide = match self.dtype {
            DType::I8 | DType::U8 if self.len() < 1 << 23 => DType::I32,
            DType::I16 | DType::U16 if self.len() < 1 << 15 => DType::I32,
            dtype => dtype.total().accumulator(),
        };
        Ok(self.total(x.cast(wide))?.cast(self.dtype.total()))
    }

    pub fn product(self, x: &Graph) -> Result<Graph> {
        let (result, wide) = (self.dtype.total(), self.dtype.total().accumulator());
        Ok(self.combine(Reducer::Product, &[x.cast(wide)], Some(1.0))?.cast(result))
    }

    pub fn all(self, x: &Graph) -> Result<Graph> {
        self.combine(Reducer::Min, &[x.cast(DType::Bool)], Some(1.0))
    }

    pub fn any(self, x: &Graph) -> Result<Graph> {
        self.combine(Reducer::Max, &[x.cast(DType::Bool)], Some(0.0))
    }

    pub fn mean(self, x: &Graph) -> Result<Graph> {
        let len = Graph::scalar(Scalar::nearest(self.dtype.accumulator(), self.len() as f64));
        Ok(Graph::op(Op::DivReal, None, [self.total(self.widen(x))?, len]).cast(self.dtype))
    }

    pub fn min(self, x: &Graph) -> Result<Graph> {
        Ok(self.combine(Reducer::Min, &[self.widen(x)], None)?.cast(self.dtype))
    }

    pub fn max(self, x: &Graph) -> Result<Graph> {
        Ok(self.combine(Reducer::Max, &[self.widen(x)], None)?.cast(self.dtype))
    }

    fn position(self, reducer: Reducer, x: &Graph) -> Result<Graph> {
        let index = x.iota(self.op, self.shape, self.axes, index_dtype(self.len()));
        Ok(self.combine(reducer, &[self.widen(x), index], None)?.cast(DType::I64))
    }

    pub fn argmin(self, x: &Graph) -> Result<Graph> {
        self.position(Reducer::ArgMin, x)
    }

    pub fn argmax(self, x: &Graph) -> Result<Graph> {
        self.position(Reducer::ArgMax, x)
    }

    pub fn count_nonzero(self, x: &Graph) -> Result<Graph> {
        Ok(self.total(x.cast(DType::Bool).cast(index_dtype(self.len())))?.cast(DType::I64))
    }
}
