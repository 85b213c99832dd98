//! Products of vectors and tensors. `matmul` has those of matrices.

mod einsum;
mod lowering;
mod matmul;

pub(crate) use einsum::einsum;
pub(crate) use matmul::matmul;

use super::reductions::reduce;
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::layout::{Reindex, Shape, members, shape};
use ndarray::Axis;
use usm_kernels::ops::Op;

pub(crate) fn vecdot(x: &Graph, y: &Graph) -> Result<Graph> {
    let (op, dtype, left, right) = ("vecdot", x.node()?.dtype, x.shape()?, y.shape()?);
    if left.is_empty() || left.last() != right.last() {
        return Err(Error::mismatch(op, left, right, "have last axes of one length"));
    }
    let last = [Axis(shape::broadcast(op, left, right)?.len() - 1)];
    let terms =
        x.cast(dtype.accumulator()).unary(Op::Conj).binary(Op::Mul, &y.cast(dtype.accumulator()));
    Ok(reduce(op, &terms, Some(&last), false, |over| over.total(terms.clone())).cast(dtype))
}

pub(crate) fn outer(x: &Graph, y: &Graph) -> Result<Graph> {
    Ok(x.reshape("outer", &[x.node()?.len(), 1]).binary(Op::Mul, &y.flatten("outer")))
}

pub(crate) fn tensordot(x: &Graph, y: &Graph, pairs: &[(Axis, Axis)]) -> Result<Graph> {
    let (op, left, right) = ("tensordot", x.shape()?, y.shape()?);
    let (own, other): (Shape, Shape) = pairs.iter().map(|(a, b)| (a.index(), b.index())).unzip();
    let free = |shape: &[usize], summed: &Shape| -> Result<Shape> {
        Ok(members(!shape::axis_set(op, shape, summed.iter().copied())? & ((1 << shape.len()) - 1))
            .collect())
    };
    let lengths =
        |shape: &[usize], axes: &Shape| axes.iter().map(|&axis| shape[axis]).collect::<Shape>();
    let (rows, columns) = (free(left, &own)?, free(right, &other)?);
    if lengths(left, &own) != lengths(right, &other) {
        return Err(Error::mismatch(op, left, right, "have one length on each pair of axes"));
    }
    let matrix = |x: &Graph, shape: &[usize], axes: [&Shape; 2]| {
        let permuted =
            x.view(|shape| Reindex::permute(op, shape, &[&axes[0][..], axes[1]].concat()));
        permuted.reshape(op, &axes.map(|axes| shape::count(&lengths(shape, axes))))
    };
    let product =
        matmul(op, &matrix(x, left, [&rows, &own]), &matrix(y, right, [&other, &columns]))?;
    Ok(product.reshape(op, &[&lengths(left, &rows)[..], &lengths(right, &columns)].concat()))
}
