//! Binary search.

use crate::element::Scalar;
use crate::error::Result;
use crate::graph::{Graph, index_dtype};
use crate::layout::shape;
use usm_kernels::ops::Op;

/// How many elements of a sorted vector stand in the relation `before` to each value. The
/// branchless binary search is written out step by step, so it fuses like any other arithmetic.
pub(crate) fn search(
    op: &'static str,
    sorted: &Graph,
    values: &Graph,
    before: Op,
) -> Result<Graph> {
    shape::expect_rank(op, sorted.shape()?, 1)?;
    let (mut len, shape, is_float) =
        (sorted.shape()?[0], values.shape()?, sorted.node()?.dtype.is_float());
    let zero = Scalar::integer(index_dtype(len), 0);
    let mut start = Graph::fill(op, [sorted.clone(), values.clone()], shape, zero);
    if len == 0 {
        return Ok(start);
    }
    let is_before = |at: &Graph| {
        // SAFETY: `start + len` never passes the length of the vector, and `len` is at least 1.
        let element = unsafe { sorted.gather(op, shape, &[(0, at.clone())], None) };
        let plain = element.compare(before, values);
        let is_last = values.predicate(Op::IsNan);
        match (is_float, before) {
            (false, _) => plain,
            (true, Op::Less) => is_last.if_else(&element.compare(Op::Equal, &element), &plain),
            (true, _) => is_last.binary(Op::BitOr, &plain),
        }
    };
    // Spare steps stay where they are, and let vectors of similar lengths share a kernel.
    for _ in 0..len.next_power_of_two().ilog2().next_multiple_of(4) {
        let middle = start.binary(Op::Add, &start.integer(len / 2));
        (start, len) = (is_before(&middle).if_else(&middle, &start), len - len / 2);
    }
    Ok(start.binary(Op::Add, &is_before(&start).cast(zero.dtype)))
}
