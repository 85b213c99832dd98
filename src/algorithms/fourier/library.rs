//! Fourier transforms by a back end's library.

use super::axes::counting;
use crate::backend::library::{Job, Transform};
use crate::error::Result;
use crate::graph::{Buffer, Graph, Signature};
use crate::layout::{Shape, shape};
use crate::plan::{self, Lowering, Routine, SlotAddress};
use ndarray::Order;

/// The transform along some axes, if the device offers it. With a `real_len` for the last of them, it
/// takes a real signal, or if it `is_inverse` gives one.
pub(super) fn transform(
    op: &'static str,
    x: &Graph,
    axes: &[usize],
    real_len: Option<usize>,
    is_inverse: bool,
) -> Option<Graph> {
    let (node, mut sorted) = (x.node().ok()?, Shape::from_slice(axes));
    sorted.sort_unstable();
    let (first, last) = (*sorted.first()?, *sorted.last()?);
    let is_block = last - first + 1 == axes.len()
        && axes.len() <= 3
        && real_len.is_none_or(|_| axes.last() == Some(&last));
    let mut signal = node.shape.clone();
    signal[last] = real_len.unwrap_or(signal[last]);
    if !is_block || node.len() == 0 || signal[first..=last].contains(&1) {
        return None;
    }
    let job = Transform {
        dtype: node.dtype.complex(),
        outer: shape::count(&signal[..first]),
        lens: std::array::from_fn(|at| if at < axes.len() { signal[first + at] } else { 1 }),
        rank: axes.len(),
        inner: shape::count(&signal[last + 1..]),
        is_inverse,
        is_real: real_len.is_some(),
    };
    if !node.space()?.0.offers(&Job::Fourier(job, [0; 2])) {
        return None;
    }
    let (source, dtype): (Graph, _) = match real_len {
        Some(len) if is_inverse => (hermitian(op, x, &sorted, len).into(), job.dtype.real()),
        Some(len) => {
            signal[last] = len / 2 + 1;
            (x.clone(), job.dtype)
        }
        None => (x.clone(), job.dtype),
    };
    Some(
        plan::call(
            op,
            job,
            [Signature::row_major(dtype, &signal)],
            [source.in_order(Order::RowMajor)],
        )
        .result(0),
    )
}

/// A new copy of half a spectrum, in which the terms that hold their own mirror images agree with
/// those. NumPy ignores any difference, and a library may not.
fn hermitian(op: &'static str, x: &Graph, axes: &[usize], len: usize) -> Result<Graph> {
    let (shape, (&last, others)) = (x.shape()?, axes.split_last().expect("there is an axis"));
    let k = counting(op, x, last, shape[last]);
    let is_own = k.eq(0) | k.eq(len.div_ceil(2));
    let mirror = |&axis: &usize| {
        let at = counting(op, x, axis, shape[axis]);
        (axis, at.unless(&(&is_own & at.ne(0)), at.integer(shape[axis]) - &at))
    };
    let mirrored = if others.is_empty() {
        x.clone()
    } else {
        // SAFETY: each position is a coordinate, or the length less one that is not 0.
        unsafe { x.gather(op, shape, &Vec::from_iter(others.iter().map(mirror)), None) }
    };
    Ok(x.unless(&is_own, (x + mirrored.conj()).over(&x.constant(2.0)))
        .copy(op, Some(Order::RowMajor)))
}

impl Routine for Transform {
    fn lower(
        &self,
        inputs: &[Buffer],
        results: &[Option<Buffer>],
        to: &mut Lowering<'_>,
    ) -> Result<()> {
        let (source, result) = (
            to.aligned(&inputs[0], self.dtype.size())?,
            results[0].as_ref().expect("the only result is wanted"),
        );
        // SAFETY: the job was offered, and both sides are as it describes. A source that it
        // overwrites is a copy that nothing else reads.
        unsafe { to.run_library(Job::Fourier(*self, [&source, result].map(SlotAddress::of))) };
        Ok(())
    }
}
