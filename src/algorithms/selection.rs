//! Reads at a user's indices, which are checked on the device.

use super::creation;
use crate::element::Scalar;
use crate::error::{Error, Result};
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
        let Self { op, axis, len } = *self;
        to.check(&inputs[0], move |index| match (-(len as i64)..len as i64).contains(&index) {
            true => Ok(()),
            false => Err(Error::Index { op, index: index.into(), len, axis }),
        });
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

/// Integers of any type as `i64` indices. One that is too great for that stays out of range.
pub(crate) fn as_indices(x: &Graph) -> Graph {
    x.and_then(|node| match node.dtype {
        DType::U64 => Ok(x.min(i64::MAX as usize).cast(DType::I64)),
        dtype if dtype.is_inexact() || dtype == DType::Bool => {
            Err(Error::wrong_type("an index", dtype))
        }
        _ => Ok(x.cast(DType::I64)),
    })
}

/// Indices from the host, on the queue of `like`. Their bounds are part of the graph, so that they
/// need no check if they are in range.
pub(crate) fn host_indices(indices: &[i64], like: &Graph) -> Graph {
    let bound = |n: Option<&i64>| Graph::scalar(Scalar::new(n.copied().unwrap_or(0)));
    creation::from_host("an index", indices, like)
        .min(bound(indices.iter().max()))
        .max(bound(indices.iter().min()))
}

/// The shape with the axes of `indices` in place of one of its own.
pub(super) fn selected_shape(
    op: &'static str,
    shape: &[usize],
    axis: usize,
    indices: &[usize],
) -> Result<Shape> {
    shape::len_of(op, shape, axis)?;
    Ok([&shape[..axis], indices, &shape[axis + 1..]].concat().into())
}

/// The slices at indices along an axis, whose place the axes of the indices take.
pub(crate) fn select(x: &Graph, axis: usize, indices: &Graph) -> Graph {
    picked("select", x, axis, indices, true)
}

/// The elements at indices along each of the first axes. The indices broadcast together.
pub(crate) fn select_points(x: &Graph, indices: &[Graph]) -> Result<Graph> {
    let (op, own) = ("select_points", x.shape()?);
    shape::len_of(op, own, indices.len().saturating_sub(1))?;
    let points =
        indices.iter().try_fold(Shape::new(), |all, it| shape::broadcast(op, &all, it.shape()?))?;
    let (rest, mut positions) = (&own[indices.len()..], Vec::new());
    for (axis, index) in indices.iter().enumerate() {
        let lifted: Shape =
            [1].iter().chain(index.shape()?).chain(rest.iter().map(|_| &1)).copied().collect();
        let Indices { positions: inside, check } =
            Indices::new(op, &index.on_queue_of(op, x).reshape(op, &lifted), axis, own[axis])?;
        positions.push((axis, check.map_or(inside.clone(), |check| inside.after(op, check))));
    }
    // SAFETY: the positions are inside their axes unless one is empty, and then its check fails.
    // The other axes are the last of the result.
    let result = unsafe { x.gather(op, &[&[1], &points[..], rest].concat(), &positions, None) };
    Ok(result.reshape(op, &[&points[..], rest].concat()))
}

fn picked(op: &'static str, x: &Graph, axis: usize, indices: &Graph, is_checked: bool) -> Graph {
    x.and_then(|node| {
        let (own, after) = (indices.shape()?, node.shape.len().saturating_sub(axis + 1));
        let shape = selected_shape(op, &node.shape, axis, own)?;
        let indices = (0..after)
            .fold(indices.on_queue_of(op, x), |it, done| it.insert_axis(own.len() + done));
        let indices = if own.is_empty() { indices.insert_axis(0) } else { indices };
        let Indices { positions, check } = Indices::new(op, &indices, axis, node.shape[axis])?;
        let source = (1..own.len()).fold(x.clone(), |it, _| it.insert_axis(axis + 1));
        let full = selected_shape(op, &node.shape, axis, if own.is_empty() { &[1] } else { own })?;
        // SAFETY: the positions are inside the axis unless it is empty, and then the check fails or
        // the caller's promise is broken. The other axes are as they were.
        let result =
            unsafe { source.gather(op, &full, &[(axis, positions)], check.filter(|_| is_checked)) };
        Ok(result.reshape(op, &shape))
    })
}

/// # Safety
/// Whenever the result is evaluated, every index is in range.
pub(crate) unsafe fn select_unchecked(x: &Graph, axis: usize, indices: &Graph) -> Graph {
    picked("select_unchecked", x, axis, indices, false)
}
