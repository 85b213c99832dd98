//! Arrays that are functions of their coordinates, and small ones from the host.

use crate::element::{Element, Scalar, dtype};
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::layout::{Shape, shape};
use crate::plan;
use crate::runtime::MemorySpace;
use ndarray::{MeshIndex, Order};
use usm_kernels::DType;
use usm_kernels::ops::Op;

/// A vector that is copied from the host now, to where `like` lives.
pub(crate) fn from_host<T: Element>(op: &'static str, values: &[T], like: &Graph) -> Graph {
    like.and_then(|_| {
        let space = Graph::space_of(op, &[like])?;
        // SAFETY: the copy fills the new array, and is done with the values on return.
        unsafe {
            let output =
                plan::uninitialized(op, &[values.len()], Order::RowMajor, dtype::<T>(), &space)?;
            space.queue.upload(
                output.array.address(),
                values.as_ptr().cast(),
                size_of_val(values),
            )?;
            Ok(output.into())
        }
    })
}

/// Each element's coordinate along one axis of a shape.
pub(crate) fn indices(shape: &[usize], axis: usize, space: MemorySpace) -> Result<Graph> {
    let op = "indices";
    shape::check(op, shape, 1)?;
    shape::len_of(op, shape, axis)?;
    Ok(Graph::located(space).coordinate(op, shape, axis).cast(DType::I64))
}

/// One of some vectors, repeated over the grid that they all span.
pub(crate) fn grid(vectors: &[Graph], which: usize, indexing: MeshIndex) -> Result<Graph> {
    let (op, rank) = ("meshgrid", vectors.len());
    let is_swapped = matches!(indexing, MeshIndex::XY) && rank > 1;
    let axis = |i: usize| if is_swapped && i < 2 { 1 - i } else { i };
    let grid = (0..rank).map(|i| Ok(vectors[axis(i)].node()?.len())).collect::<Result<Shape>>()?;
    let own: Shape = (0..rank).map(|at| if at == axis(which) { grid[at] } else { 1 }).collect();
    Ok(vectors[which].reshape(op, &own).broadcast(op, &grid))
}

/// Ones on diagonal `k` of a matrix, and zeros elsewhere.
pub(crate) fn eye(shape: &[usize], k: isize, dtype: DType, space: &MemorySpace) -> Graph {
    on_diagonal("eye", &Graph::located(space.clone()), shape, Op::Equal, k).cast(dtype)
}

/// The square matrix with this diagonal.
pub(crate) fn from_diagonal(vector: &Graph) -> Result<Graph> {
    let is_on = on_diagonal("from_diag", vector, &[vector.node()?.len(); 2], Op::Equal, 0);
    Ok(is_on.if_else(vector, &vector.constant(0.0)))
}

/// Where the number of each element's diagonal, in the last two axes, has this relation to `k`.
fn on_diagonal(op: &'static str, like: &Graph, shape: &[usize], relation: Op, k: isize) -> Graph {
    let [row, column] =
        [2, 1].map(|back| like.coordinate(op, shape, shape.len() - back).cast(DType::I64));
    column.binary(Op::Sub, &row).compare(relation, &Graph::scalar(Scalar::new(k as i64)))
}

/// `x` where its diagonal has this relation to `k`, and zeros elsewhere.
pub(crate) fn triangle(op: &'static str, x: &Graph, k: isize, relation: Op) -> Result<Graph> {
    let shape = x.shape()?;
    if shape.len() < 2 {
        return Err(Error::invalid(op, format!("shape {shape:?} has fewer than two axes")));
    }
    Ok(on_diagonal(op, x, shape, relation, k).if_else(x, &x.constant(0.0)))
}
