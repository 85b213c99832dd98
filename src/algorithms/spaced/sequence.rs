//! What all progressions share: a vector that is a function of its index.

use super::double_double::DoubleDouble;
use crate::element::Scalar;
use crate::error::Result;
use crate::graph::{Graph, index_dtype};
use crate::plan::{self, Output};
use crate::runtime::MemorySpace;
use ndarray::Order;
use usm_kernels::DType;
use usm_kernels::ops::Op;

/// A 1-D array whose elements are a function of their index.
pub(super) struct Sequence<'p> {
    pub op: &'static str,
    pub len: usize,
    /// The type to compute in, which is `f32` for a 16-bit float.
    pub dtype: DType,
    pub space: &'p MemorySpace,
    /// The index of each element, as a signed integer.
    pub index: Graph,
}

/// Allocates first, so that a length past the device's memory is refused before any work on it.
pub(super) fn build(
    op: &'static str,
    dtype: DType,
    len: usize,
    space: &MemorySpace,
    values: impl FnOnce(&Sequence<'_>) -> Result<Graph>,
) -> Result<Output> {
    // SAFETY: the assignment writes every element, or else the array is dropped.
    let mut output = unsafe { plan::uninitialized(op, &[len], Order::RowMajor, dtype, space) }?;
    // An index that was rounded up to a float must still fit.
    let index_dtype = index_dtype(len.saturating_mul(2));
    let index = Graph::located(space.clone()).iota(op, &[len], 1, index_dtype);
    let values = values(&Sequence { op, len, dtype: dtype.accumulator(), space, index })?;
    plan::assign(op, output.target(), &values.cast(dtype))?;
    Ok(output)
}

impl Sequence<'_> {
    /// The number of steps between the ends, or 1 if there are none.
    pub fn steps(&self) -> usize {
        self.len.max(2) - 1
    }

    pub fn scalar(&self, x: f64) -> Graph {
        Graph::scalar(Scalar::nearest(self.dtype, x))
    }

    pub fn round(&self, x: f64) -> f64 {
        Scalar::nearest(self.dtype, x).as_f64()
    }

    /// `x` as the sum of two floats of the type: the nearest, and what that leaves.
    pub fn split(&self, x: DoubleDouble) -> [f64; 2] {
        let high = self.round(x.high);
        [high, self.round(x.high - high + x.low)]
    }

    /// The nearest exponent to this one whose power of two is a normal float of the type.
    pub fn normal_exponent(&self, exponent: i32) -> i32 {
        let greatest = if self.dtype == DType::F32 { f32::MAX_EXP } else { f64::MAX_EXP } - 1;
        exponent.clamp(1 - greatest, greatest)
    }

    pub fn with_ends(&self, inside: &Graph, start: f64, end: f64) -> Graph {
        let is_at = |at| self.index.compare(Op::Equal, &self.index.integer(at));
        is_at(0)
            .if_else(&self.scalar(start), &is_at(self.steps()).if_else(&self.scalar(end), inside))
    }
}
