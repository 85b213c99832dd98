//! Running totals, sorting and searching.

use super::create::index_dtype;
use super::operand::graph;
use super::{Expr, Operand, define_methods};
use crate::element::{Element, Float, Numeric, Ordered};
use crate::error::{Error, Result};
use crate::layout::{Reindex, shape};
use crate::plan::{Direction, Graph};
use ndarray::{Axis, Dimension};
use usm_kernels::DType;
use usm_kernels::ops::{Op, Reducer};

/// Each difference adds nodes to the graph, which must not exhaust the host's memory.
const MAX_DIFFERENCES: usize = 1 << 16;

/// Calls a macro with the list of methods that depend on the order of elements.
macro_rules! order_methods {
    ($with:ident) => {
        $with! {
            /// The running sum along an axis. Integers widen to 64 bits, as in NumPy.
            ///
            /// Whatever the rounding, it never falls at a positive element, never rises at a
            /// negative one, and is level at a zero.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2, 3], &queue)?;
            /// assert_eq!(a.cumsum(Axis(0)).to_vec()?, [1, 3, 6]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            #[doc(alias = "cumulative_sum")]
            fn cumsum[](x, axis: Axis) -> Expr<'a, T::Total, D> where [T: Numeric] {
                running("cumsum", Graph::summation, x, axis)
            }

            /// The running product along an axis. Integers widen to 64 bits, as in NumPy.
            #[doc(alias = "cumulative_prod")]
            fn cumprod[](x, axis: Axis) -> Expr<'a, T::Total, D> where [T: Numeric] {
                running("cumprod", |_| Reducer::Product, x, axis)
            }

            /// The running [`logsumexp`](Self::logsumexp) along an axis. It never falls.
            fn cumulative_logsumexp[](x, axis: Axis) -> Expr<'a, T, D> where [T: Float] {
                cumulative_logsumexp(x, axis.index())
            }

            /// The differences between neighbours along an axis, taken `n` times over.
            ///
            /// The axis becomes shorter by `n`, or empty.
            fn diff[](x, n: usize, axis: Axis) -> Expr<'a, T, D> where [T: Numeric] {
                Graph::from(diff(x, n, axis.index()))
            }

            /// The elements along an axis from the least up, with NaN last.
            ///
            /// The sort is stable, and takes the two zeros as equal.
            fn sort[](x, axis: Axis) -> Expr<'a, T, D> where [T: Ordered] {
                x.sort("sort", axis.index(), Direction::Ascending, false)
            }

            /// The elements along an axis from the greatest down, with NaN last. It is stable.
            fn sort_descending[](x, axis: Axis) -> Expr<'a, T, D> where [T: Ordered] {
                x.sort("sort_descending", axis.index(), Direction::Descending, false)
            }

            /// Where along an axis each element of [`sort`](Self::sort) came from.
            fn argsort[](x, axis: Axis) -> Expr<'a, i64, D> where [T: Ordered] {
                x.sort("argsort", axis.index(), Direction::Ascending, true)
            }

            /// Where each element of [`sort_descending`](Self::sort_descending) came from.
            fn argsort_descending[](x, axis: Axis) -> Expr<'a, i64, D> where [T: Ordered] {
                x.sort("argsort_descending", axis.index(), Direction::Descending, true)
            }

            /// The `k` greatest elements along an axis, greatest first, and their positions.
            ///
            /// NaN counts as the greatest, and of equal elements the first comes first. Evaluate
            /// the pair together, so that it is sorted once.
            fn top_k[](x, k: usize, axis: Axis) -> (Expr<'a, T, D>, Expr<'a, i64, D>)
            where [T: Ordered] {
                first_k("top_k", x, k, axis.index(), Direction::GreatestFirst)
            }

            /// The `k` least elements along an axis, from the least up, and their positions.
            fn bottom_k[](x, k: usize, axis: Axis) -> (Expr<'a, T, D>, Expr<'a, i64, D>)
            where [T: Ordered] {
                first_k("bottom_k", x, k, axis.index(), Direction::Ascending)
            }

            /// For each of `values`, the first place in this sorted line where it could go.
            ///
            /// The line must have one axis. If it is not in the order of [`sort`](Self::sort), the
            /// result is some place from 0 to its length.
            fn searchsorted[R: Operand<'a, T>](x, values: R) -> Expr<'a, i64, R::Dim>
            where [T: Ordered] {
                Graph::from(search("searchsorted", x, &graph(values), Op::Less)).cast(DType::I64)
            }

            /// As [`searchsorted`](Self::searchsorted), but the last such place.
            fn searchsorted_right[R: Operand<'a, T>](x, values: R) -> Expr<'a, i64, R::Dim>
            where [T: Ordered] {
                let places = search("searchsorted_right", x, &graph(values), Op::LessEqual);
                Graph::from(places).cast(DType::I64)
            }

            /// Whether each element is equal to any of `candidates`.
            fn isin[](x, candidates: impl Operand<'a, T>) -> Expr<'a, bool, D> where [T: Ordered] {
                Graph::from(isin(x, &graph(candidates)))
            }
        }
    };
}
pub(crate) use order_methods;

order_methods!(define_methods);

fn running(op: &'static str, reducer: fn(&Graph) -> Reducer, x: &Graph, axis: Axis) -> Graph {
    x.and_then(|node| {
        let wide = x.cast(node.dtype.total().accumulator());
        Ok(Graph::scan(op, reducer(&wide), [wide], axis.index()).cast(node.dtype.total()))
    })
}

/// `logaddexp` does not round monotonically, so a running maximum follows. It leaves out the places
/// that add nothing, where the result must be level.
fn cumulative_logsumexp(x: &Graph, axis: usize) -> Graph {
    x.and_then(|node| {
        let (op, x) = ("cumulative_logsumexp", x.cast(node.dtype.accumulator()));
        let sums = Graph::scan(op, Reducer::LogAddExp, [x.clone()], axis);
        let sums = x.test(Op::Equal, &x.like(f64::NEG_INFINITY)).choose(&x, &sums);
        Ok(Graph::scan(op, Reducer::Max, [sums], axis).cast(node.dtype))
    })
}

fn diff(x: &Graph, n: usize, axis: usize) -> Result<Graph> {
    let len = shape::len_of("diff", x.shape()?, axis)?;
    let part = |x: &Graph, range| x.view(|shape| Ok(Reindex::range(shape, axis, range)));
    if n >= len || x.node()?.len() == 0 {
        return Ok(part(x, 0..len.saturating_sub(n)));
    } else if n > MAX_DIFFERENCES {
        return Err(Error::invalid(
            "diff",
            format!("n is {n}, past the limit of {MAX_DIFFERENCES}"),
        ));
    }
    let step = |x: Graph, len: usize| part(&x, 1..len).with(Op::Sub, &part(&x, 0..len - 1));
    Ok((0..n).fold(x.clone(), |x, done| step(x, len - done)))
}

fn first_k(
    op: &'static str,
    x: &Graph,
    k: usize,
    axis: usize,
    direction: Direction,
) -> (Graph, Graph) {
    let positions = x.sort(op, axis, direction, true).view(|shape| match shape[axis] {
        len if len < k => {
            Err(Error::invalid(op, format!("k is {k}, but axis {axis} has length {len}")))
        }
        _ => Ok(Reindex::range(shape, axis, 0..k)),
    });
    (x.along(op, axis, &positions, None), positions)
}

/// How many elements of a sorted line stand in the relation `before` to each value. The bisection
/// is written out step by step, so it fuses like any other arithmetic.
pub(crate) fn search(op: &'static str, line: &Graph, values: &Graph, before: Op) -> Result<Graph> {
    shape::expect_rank(op, line.shape()?, 1)?;
    let (mut len, shape, is_float) =
        (line.shape()?[0], values.shape()?, line.node()?.dtype.is_float());
    let zero = crate::element::Scalar::integer(index_dtype(len), 0);
    let mut start = Graph::fill(op, [line.clone(), values.clone()], shape, zero);
    if len == 0 {
        return Ok(start);
    }
    let is_before = |at: &Graph| {
        let element = line.gather(op, shape, &[(0, at.clone())], None);
        let plain = element.test(before, values);
        let is_last = values.is(Op::IsNan);
        match (is_float, before) {
            (false, _) => plain,
            (true, Op::Less) => is_last.choose(&element.test(Op::Equal, &element), &plain),
            (true, _) => is_last.with(Op::BitOr, &plain),
        }
    };
    // Spare steps stay where they are, and let lines of similar lengths share a kernel.
    for _ in 0..len.next_power_of_two().ilog2().next_multiple_of(4) {
        let middle = start.with(Op::Add, &start.int(len / 2));
        (start, len) = (is_before(&middle).choose(&middle, &start), len - len / 2);
    }
    Ok(start.with(Op::Add, &is_before(&start).cast(zero.dtype)))
}

fn isin(x: &Graph, candidates: &Graph) -> Result<Graph> {
    let (op, len) = ("isin", candidates.node()?.len());
    let sorted = candidates.flatten(op).sort(op, 0, Direction::Ascending, false);
    let at = search(op, &sorted, x, Op::Less)?;
    if len == 0 {
        return Ok(at.cast(DType::Bool));
    }
    let at = at.with(Op::Minimum, &at.int(len - 1));
    Ok(sorted.gather(op, x.shape()?, &[(0, at)], None).test(Op::Equal, x))
}
