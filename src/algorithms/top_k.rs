//! The first `k` elements of a sort, without the sort.
//!
//! One pass finds the best element of each chunk of a row. The result lies in the `k` chunks with
//! the best of those, since an element of any other has `k` ahead of it. So only the chunks' bests
//! and the chosen chunks are searched further, each about the square root of `k` times the length.

use super::sorting::{Direction, argsort, sort};
use crate::error::{Error, Result};
use crate::graph::{Graph, index_dtype};
use crate::layout::{MAX_RANK, Shape, shape};
use usm_kernels::DType;
use usm_kernels::ops::{Op, Reducer};

/// Shorter chunks would leave over a quarter of the row to search.
const MIN_CHUNK: usize = 8;

/// A row up to this long is sorted if it is itself the result of a search, to save kernels.
const MAX_SORTED: usize = 2048;

/// The first `k` elements along an axis in some direction, and their positions.
pub(crate) fn first_k(
    op: &'static str,
    x: &Graph,
    k: usize,
    axis: usize,
    direction: Direction,
) -> (Graph, Graph) {
    let positions = x.and_then(|node| {
        let len = shape::len_of(op, &node.shape, axis)?;
        if len < k {
            return Err(Error::invalid(op, format!("k is {k}, but axis {axis} has length {len}")));
        }
        let positions = least(op, &direction.keys(x), k, axis, 0)?;
        // This changes none, but lets a later `select` see that they need no check.
        let last = positions.integer(len.saturating_sub(1));
        Ok(positions.binary(Op::Minimum, &last).binary(Op::Maximum, &positions.integer(0)))
    });
    // SAFETY: the positions were clamped to the axis, and an empty one has none.
    (unsafe { x.gather_along(op, axis, &positions, None) }, positions)
}

/// The positions of the `k` least keys in stable order, as `i64`. Rows up to `max_sorted` are
/// sorted.
fn least(
    op: &'static str,
    keys: &Graph,
    k: usize,
    axis: usize,
    max_sorted: usize,
) -> Result<Graph> {
    let (shape, len) = (keys.shape()?, keys.shape()?[axis]);
    let first = |x: &Graph, len: usize| x.part(axis, 0..len);
    let with_len = |len: usize| {
        Shape::from_iter((0..shape.len()).map(|at| if at == axis { len } else { shape[at] }))
    };
    let chunk = (len / k.max(1)).isqrt().next_power_of_two();
    if k == 1 {
        let index = keys.iota(op, shape, 1 << axis, index_dtype(len));
        return Ok(
            Graph::reduce(Reducer::ArgMin, [keys.clone(), index], 1 << axis, true).cast(DType::I64)
        );
    } else if k == 0 || chunk < MIN_CHUNK || len <= max_sorted || shape.len() == MAX_RANK {
        return Ok(first(&argsort(op, keys, axis, Direction::Ascending), k));
    }
    let (chunks, rest) = (len / chunk, len % chunk);
    let mut split = with_len(chunk);
    split.insert(axis, chunks);
    let bests = Graph::reduce(
        Reducer::Min,
        [first(keys, chunks * chunk).reshape(op, &split)],
        2 << axis,
        false,
    );
    // Candidates stay in their order, which breaks ties. Those after the last whole chunk always
    // count.
    let chosen = sort(op, &least(op, &bests, k, axis, MAX_SORTED)?, axis, Direction::Ascending);
    let position = |candidate: &Graph| {
        let int = |n: usize| candidate.integer(n);
        let which = candidate.binary(Op::Shr, &int(chunk.ilog2() as usize));
        // SAFETY: the position is clamped to the `k` chunks.
        let own =
            unsafe { chosen.gather_along(op, axis, &which.binary(Op::Minimum, &int(k - 1)), None) };
        let start = which
            .compare(Op::Less, &int(k))
            .if_else(&own, &int(chunks))
            .binary(Op::Mul, &int(chunk));
        start.binary(Op::Add, &candidate.binary(Op::BitAnd, &int(chunk - 1)))
    };
    let all = keys.iota(op, &with_len(k * chunk + rest), 1 << axis, DType::I64);
    // SAFETY: each candidate lies in a chosen chunk or in the rest of the row.
    let candidates = unsafe { keys.gather_along(op, axis, &position(&all), None) };
    Ok(position(&least(op, &candidates, k, axis, MAX_SORTED)?))
}
