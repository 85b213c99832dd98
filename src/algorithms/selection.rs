//! Reads at a user's indices, which are checked on the device.

use crate::element::Scalar;
use crate::error::Result;
use crate::graph::{Buffer, Graph};
use crate::layout::{Shape, shape};
use crate::plan::{self, Lowering, Routine};
use usm_kernels::DType;
use usm_kernels::ops::{Op, Reducer};

/// Indices along an axis, of which the negative ones count from the end.
pub(super) struct Indices {
    /// From 0 up, and clamped to the axis whatever the check would say.
    pub positions: Graph,
    /// Fails if any was out of range. There is none if none can be.
    pub check: Option<Graph>,
}

impl Indices {
    /// From `i64`s, for an axis of length `len`.
    pub fn new(op: &'static str, indices: &Graph, axis: usize, len: usize) -> Result<Self> {
        let int = |n: usize| Graph::scalar(Scalar::integer(DType::I64, n as i128));
        let is_negative = indices.compare(Op::Less, &int(0));
        let wrapped = is_negative.if_else(&indices.binary(Op::Add, &int(len)), indices);
        if let Some((least, greatest)) = indices.range()
            && -(len as i128) <= least
            && greatest < len as i128
        {
            let positions = if least < 0 { wrapped } else { indices.clone() };
            return Ok(Self { positions, check: None });
        }
        let positions =
            wrapped.binary(Op::Minimum, &int(len.max(1) - 1)).binary(Op::Maximum, &int(0));
        let node = indices.node()?;
        let check = (node.len() > 0).then(|| {
            let all = (1 << node.shape.len()) - 1;
            let [least, greatest] = [Reducer::Min, Reducer::Max]
                .map(|reducer| Graph::reduce(reducer, [indices.clone()], all, false));
            let extreme = greatest.compare(Op::Less, &int(len)).if_else(&least, &greatest);
            plan::call(op, BoundsCheck { op, axis, len }, [], [extreme])
        });
        Ok(Self { positions, check })
    }
}

/// Takes the greatest index if that is too great, and otherwise the least.
#[derive(Hash)]
struct BoundsCheck {
    op: &'static str,
    axis: usize,
    len: usize,
}

impl Routine for BoundsCheck {
    fn lower(&self, inputs: &[Buffer], _: &[Option<Buffer>], to: &mut Lowering<'_>) -> Result<()> {
        to.check_index(self.op, &inputs[0], self.axis, self.len);
        Ok(())
    }
}

/// A vector as a graph of the rank of `x` that runs along one of its axes.
pub(super) fn vector_along(op: &'static str, x: &Graph, axis: usize, vector: &Graph) -> Graph {
    x.and_then(|node| {
        shape::len_of(op, &node.shape, axis)?;
        let mut shape = Shape::from_elem(1, node.shape.len());
        shape[axis] = vector.node()?.len();
        Ok(vector.reshape(op, &shape))
    })
}

/// For each index, the element at that position along an axis.
pub(crate) fn take(op: &'static str, x: &Graph, axis: usize, indices: &Graph) -> Graph {
    x.and_then(|node| {
        let Indices { positions, check } =
            Indices::new(op, indices, axis, shape::len_of(op, &node.shape, axis)?)?;
        // SAFETY: the positions are inside the axis unless it is empty, and then the check fails.
        Ok(unsafe { x.gather_along(op, axis, &positions, check) })
    })
}

/// The slices at a vector of indices along an axis.
pub(crate) fn select(x: &Graph, axis: usize, indices: &Graph) -> Graph {
    take("select", x, axis, &vector_along("select", x, axis, indices))
}

/// # Safety
/// Whenever the result is evaluated, every index is in range.
pub(crate) unsafe fn select_unchecked(x: &Graph, axis: usize, indices: &Graph) -> Graph {
    x.and_then(|node| {
        let (op, len) = ("select_unchecked", shape::len_of("select_unchecked", &node.shape, axis)?);
        let indices = Indices::new(op, &vector_along(op, x, axis, indices), axis, len)?;
        // SAFETY: the caller's promise.
        Ok(unsafe { x.gather_along(op, axis, &indices.positions, None) })
    })
}
