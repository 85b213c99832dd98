//! Running totals, and the differences that undo them.

use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::layout::shape;
use usm_kernels::ops::{Op, Reducer};

/// Each difference adds nodes to the graph, which must not exhaust the host's memory.
const MAX_DIFFERENCES: usize = 1 << 16;

pub(crate) fn cumsum(x: &Graph, axis: usize) -> Graph {
    running("cumsum", Graph::summation, x, axis)
}

pub(crate) fn cumprod(x: &Graph, axis: usize) -> Graph {
    running("cumprod", |_| Reducer::Product, x, axis)
}

/// The running minimum or maximum.
pub(crate) fn running_extreme(op: &'static str, reducer: Reducer, x: &Graph, axis: usize) -> Graph {
    x.and_then(|node| {
        Ok(Graph::scan(op, reducer, [x.cast(node.dtype.accumulator())], axis).cast(node.dtype))
    })
}

fn running(op: &'static str, reducer: fn(&Graph) -> Reducer, x: &Graph, axis: usize) -> Graph {
    x.and_then(|node| {
        let wide = x.cast(node.dtype.total().accumulator());
        Ok(Graph::scan(op, reducer(&wide), [wide], axis).cast(node.dtype.total()))
    })
}

/// `logaddexp` does not round monotonically, so a running maximum follows. It leaves out the
/// elements that add nothing, where the result must be level.
pub(crate) fn cumulative_logsumexp(x: &Graph, axis: usize) -> Graph {
    x.and_then(|node| {
        let (op, x) = ("cumulative_logsumexp", x.cast(node.dtype.accumulator()));
        let sums = Graph::scan(op, Reducer::LogAddExp, [x.clone()], axis);
        let sums = x.compare(Op::Equal, &x.constant(f64::NEG_INFINITY)).if_else(&x, &sums);
        Ok(Graph::scan(op, Reducer::Max, [sums], axis).cast(node.dtype))
    })
}

pub(crate) fn diff(x: &Graph, n: usize, axis: usize) -> Result<Graph> {
    let len = shape::len_of("diff", x.shape()?, axis)?;
    let part = |x: &Graph, range| x.part(axis, range);
    if n >= len || x.node()?.len() == 0 {
        return Ok(part(x, 0..len.saturating_sub(n)));
    } else if n > MAX_DIFFERENCES {
        return Err(Error::invalid(
            "diff",
            format!("n is {n}, past the limit of {MAX_DIFFERENCES}"),
        ));
    }
    let step = |x: Graph, len: usize| part(&x, 1..len).binary(Op::Sub, &part(&x, 0..len - 1));
    Ok((0..n).fold(x.clone(), |x, done| step(x, len - done)))
}
