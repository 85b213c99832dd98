//! How often each integer occurs.

use super::reductions::reduce;
use super::scatter::Updates;
use super::searching::search;
use super::selection::vector_along;
use crate::backend::UsmKind;
use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::graph::{Graph, index_dtype};
use crate::layout::shape;
use crate::plan::{self, Output};
use usm_kernels::DType;
use usm_kernels::ops::{Op, Reducer};

/// A vector of integers that must not be negative, which will read the same again, and its
/// greatest.
fn naturals(op: &'static str, x: &Graph) -> Result<(Graph, Option<u64>)> {
    let vector = plan::materialize(&x.flatten(op))?;
    if vector.node()?.len() == 0 {
        return Ok((vector, None));
    }
    let [least, greatest] = [Reducer::Min, Reducer::Max]
        .map(|reducer| Graph::reduce(reducer, [vector.clone()], 1, false));
    let extreme = least.compare(Op::Less, &vector.integer(0)).if_else(&least, &greatest);
    match plan::read_index(&extreme)? {
        n if n < 0 && vector.node()?.dtype != DType::U64 => {
            Err(Error::invalid(op, format!("{n} is negative")))
        }
        n => Ok((vector, Some(n as u64))),
    }
}

/// The bin of each element, and the number of bins.
fn bins(op: &'static str, x: &Graph, min_len: usize) -> Result<(Graph, usize)> {
    shape::check(op, &[min_len], size_of::<i64>())?;
    let (vector, greatest) = naturals(op, x)?;
    let len = greatest
        .map_or(0, |n| usize::try_from(n).unwrap_or(usize::MAX).saturating_add(1))
        .max(min_len);
    shape::check(op, &[len], size_of::<i64>())?;
    Ok((vector.cast(index_dtype(len + 1)), len))
}

pub(crate) fn bincount(x: &Graph, min_len: usize) -> Result<Output> {
    weighted("bincount", x, &Graph::scalar(Scalar::new(1i64)), min_len)
}

pub(crate) fn bincount_weighted(x: &Graph, weights: &Graph, min_len: usize) -> Result<Output> {
    weighted("bincount_weighted", x, weights, min_len)
}

fn weighted(op: &'static str, x: &Graph, weights: &Graph, min_len: usize) -> Result<Output> {
    let weights_in_order = flat_weights(op, weights, x.shape()?);
    let (bins, len) = bins(op, &x.on_queue_of(op, weights), min_len)?;
    // SAFETY: there is a bin for each number up to the greatest.
    unsafe { sums_by_bin(op, &bins, len, &weights_in_order) }
}

/// A weight for each point of a shape as a vector, or the one scalar.
pub(super) fn flat_weights(op: &'static str, weights: &Graph, points: &[usize]) -> Graph {
    let each = weights.broadcast(op, points);
    each.and_then(|_| {
        Ok(if weights.shape()?.is_empty() { weights.clone() } else { each.flatten(op) })
    })
}

/// The sum of the [`flat_weights`] in each of `len` bins.
///
/// # Safety
/// The bins are a vector of integers below `len`.
pub(super) unsafe fn sums_by_bin(
    op: &'static str,
    bins: &Graph,
    len: usize,
    weights: &Graph,
) -> Result<Output> {
    let zero = Scalar::nearest(weights.dtype()?, 0.0);
    // Any check of the operands runs when they are added, unless there are none.
    let like = match bins.node()?.len() {
        0 => vec![bins.clone(), weights.clone()],
        _ => vec![Graph::located(Graph::space_of(op, &[bins, weights])?)],
    };
    let mut output = plan::evaluate_one(&Graph::fill(op, like, &[len], zero), None)?;
    // SAFETY: the caller's promise.
    unsafe { Updates::new(op, output.target(), 0, bins, weights) }?.add()?;
    Ok(output)
}

/// Run-length decoding, the reverse of counting.
pub(crate) fn repeat_each(x: &Graph, axis: usize, counts: &Graph) -> Result<Output> {
    let op = "repeat_each";
    let len = shape::len_of(op, x.shape()?, axis)?;
    let (counts, greatest) = naturals(op, &counts.on_queue_of(op, x).broadcast(op, &[len]))?;
    let too_large = || Error::TooLarge { op, shape: vec![len, greatest.unwrap_or(0) as usize] };
    i64::try_from(u128::from(greatest.unwrap_or(0)) * len as u128).map_err(|_| too_large())?;
    let total =
        plan::read_index(&reduce(op, &counts, None, false, |all| all.sum(&counts)))? as usize;
    let ends = plan::evaluate_one(
        &Graph::scan(op, Reducer::Sum, [counts.clone()], 0),
        Some(UsmKind::Device),
    )?;
    let from = search(op, &ends.into(), &counts.iota(op, &[total], 1, DType::I64), Op::LessEqual)?;
    let kind = Graph::space_of(op, &[x, &counts])?.kind;
    // SAFETY: the last end is `total`, so fewer than `len` ends are at or below any position.
    let repeated = unsafe { x.gather_along(op, axis, &vector_along(op, x, axis, &from), None) };
    plan::evaluate_one(&repeated, Some(kind))
}
