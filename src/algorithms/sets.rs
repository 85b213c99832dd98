//! Distinct values, by sorting, and membership, by hashing.

use super::compaction::Compaction;
use super::hashing::{MAX_KEYS, last_equal};
use super::sorting::{Direction, argsort, sort};
use crate::element::Scalar;
use crate::error::Result;
use crate::graph::Graph;
use crate::layout::Layout;
use crate::plan::{self, Output};
use ndarray::Order;
use usm_kernels::DType;
use usm_kernels::ops::{Op, Reducer};
use usm_kernels::templates::Combiner;

/// Up to so many candidates are compared one by one, which fuses.
const FEW_CANDIDATES: usize = 8;

/// Whether each element is among the candidates.
pub(crate) fn isin(x: &Graph, candidates: &Graph) -> Result<Graph> {
    let (op, len, candidates) = ("isin", candidates.node()?.len(), candidates.flatten("isin"));
    let step = if len <= FEW_CANDIDATES { 1 } else { MAX_KEYS };
    let is_among = |start: usize| {
        let some = candidates.part(0, start..len.min(start + step));
        if step == 1 {
            return x.compare(Op::Equal, &some.reshape(op, &[]));
        }
        let position = last_equal(op, &some, x);
        position.compare(Op::GreaterEqual, &position.integer(0))
    };
    let none = Graph::fill(op, [x.clone(), candidates.clone()], x.shape()?, Scalar::new(false));
    Ok((0..len).step_by(step).map(is_among).fold(none, |any, more| any.binary(Op::BitOr, &more)))
}

pub(crate) fn unique_values(x: &Graph) -> Result<Output> {
    Runs::new("unique_values", x)?.values()
}

pub(crate) fn unique_counts(x: &Graph) -> Result<(Output, Output)> {
    let runs = Runs::new("unique_counts", x)?;
    Ok((runs.values()?, runs.counts()?))
}

pub(crate) fn unique_inverse(x: &Graph) -> Result<(Output, Output)> {
    let (runs, order) = Runs::with_order("unique_inverse", x)?;
    Ok((runs.values()?, runs.inverse(&order, x)?))
}

/// The values, their first positions, the inverse and the counts.
pub(crate) fn unique_all(x: &Graph) -> Result<[Output; 4]> {
    let (runs, order) = Runs::with_order("unique_all", x)?;
    Ok([runs.values()?, runs.starts.of(&order.0)?, runs.inverse(&order, x)?, runs.counts()?])
}

/// The runs of equal elements in a sorted vector.
struct Runs {
    sorted: Graph,
    starts: Compaction,
}

/// Where each element of a sorted vector came from.
struct Permutation(Graph);

impl Runs {
    fn new(op: &'static str, x: &Graph) -> Result<Self> {
        Self::of_sorted(op, &sort(op, &x.flatten(op), 0, Direction::Ascending))
    }

    fn with_order(op: &'static str, x: &Graph) -> Result<(Self, Permutation)> {
        let vector = plan::materialize(&x.flatten(op))?;
        let order = plan::materialize(&argsort(op, &vector, 0, Direction::Ascending))?;
        // SAFETY: a sort gives positions along its axis.
        let sorted = unsafe { vector.gather_along(op, 0, &order, None) };
        Ok((Self::of_sorted(op, &sorted)?, Permutation(order)))
    }

    fn of_sorted(op: &'static str, sorted: &Graph) -> Result<Self> {
        let sorted = plan::materialize(sorted)?;
        let at = sorted.coordinate(op, sorted.shape()?, 0);
        let previous = at.binary(Op::Maximum, &at.integer(1)).binary(Op::Sub, &at.integer(1));
        // SAFETY: each position is from 0 up to the element's own.
        let before = unsafe { sorted.gather_along(op, 0, &previous, None) };
        let is_first = at.compare(Op::Equal, &at.integer(0));
        let is_new = is_first.binary(Op::BitOr, &sorted.compare(Op::NotEqual, &before));
        Ok(Self { starts: Compaction::new(op, &is_new, sorted.shape()?)?, sorted })
    }

    fn values(&self) -> Result<Output> {
        self.starts.of(&self.sorted)
    }

    fn counts(&self) -> Result<Output> {
        let Compaction { op, count, .. } = self.starts;
        let starts = Graph::from(self.starts.positions()?);
        let at = starts.coordinate(op, &[count], 0);
        let next = at.binary(Op::Add, &at.integer(1));
        let is_inside = next.compare(Op::Less, &at.integer(count));
        // SAFETY: `next` is used only where it is inside.
        let end = unsafe { starts.gather_along(op, 0, &is_inside.if_else(&next, &at), None) };
        let end = is_inside.if_else(&end, &starts.integer(self.sorted.node()?.len()));
        plan::evaluate_one(&end.binary(Op::Sub, &starts), None)
    }

    fn inverse(&self, Permutation(order): &Permutation, x: &Graph) -> Result<Output> {
        let (op, len) = (self.starts.op, order.node()?.len());
        let runs = Graph::scan(op, Reducer::Sum, [self.starts.mask.cast(DType::I64)], 0);
        let runs = runs.binary(Op::Sub, &runs.integer(1));
        let (operands, space) =
            ([order.clone(), runs, Graph::scalar(Scalar::new(true))], Graph::space_of(op, &[x])?);
        // SAFETY: a permutation reaches each element once.
        let mut output = unsafe {
            let mut output = plan::uninitialized(op, &[len], Order::RowMajor, DType::I64, &space)?;
            plan::scatter(op, output.target(), (0, Combiner::Unique, 1), &[len], operands)
                .map(|()| output)?
        };
        output.array.layout = Layout::contiguous(x.shape()?, Order::RowMajor);
        Ok(output)
    }
}
