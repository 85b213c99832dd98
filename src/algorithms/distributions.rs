//! Random numbers from distributions that have parameters. The samplers are in `usm_kernels`.

use super::checks::{require, within};
use super::random::{Block, positive_fraction, uniform};
use super::searching::search;
use super::selection::as_indices;
use super::sorting::Direction;
use super::top_k::first_k;
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::layout::shape;
use usm_kernels::DType;
use usm_kernels::ops::{Op, Reducer, samplers};

/// The two words of each element's counter, and the key.
type Counters = [Graph; 3];

/// The greatest mean or number of trials, which leaves room in an `i64` for the spread.
const MAX_COUNT: f64 = (1u64 << 62) as f64;

/// A parameter in the type that the sampler computes in, checked and broadcast to the draw.
fn parameter(
    op: &'static str,
    x: &Graph,
    counters: &Counters,
    range: [f64; 2],
    otherwise: &'static str,
) -> Graph {
    x.and_then(|node| {
        x.broadcast(op, counters[0].shape()?).node()?;
        let wide = node.dtype.accumulator();
        let [tiny, huge] = if wide == DType::F32 {
            [f32::MIN_POSITIVE.into(), f32::MAX.into()]
        } else {
            [f64::MIN_POSITIVE, f64::MAX]
        };
        let range = [if range[0] > 0.0 { tiny } else { range[0] }, range[1].min(huge)];
        let x = if x.as_scalar().is_some() {
            x.clone()
        } else {
            x.on_queue_of(op, &counters[0]).cast(wide)
        };
        Ok(within(op, &x, range, otherwise).cast(wide))
    })
}

const POSITIVE: [f64; 2] = [f64::MIN_POSITIVE, f64::MAX];

/// By inversion. `ln_1p` keeps the small values fine, and the logarithm the large ones.
fn standard_exponential([bits, side]: &Block, dtype: DType) -> Graph {
    let half = positive_fraction(bits, dtype) * 0.5;
    (side & 1)
        .eq(0)
        .if_else(&half.unary(Op::Ln), &half.unary(Op::Neg).unary(Op::Ln1p))
        .unary(Op::Neg)
}

pub(crate) fn exponential(bits: Block, dtype: DType) -> Graph {
    standard_exponential(&bits, dtype.accumulator()).cast(dtype)
}

pub(crate) fn gamma(counters: Counters, k: &Graph) -> Result<Graph> {
    let wide = parameter(
        "gamma",
        k,
        &counters,
        [0.0, f64::MAX],
        "the shape parameter is negative or not finite",
    );
    Ok(Graph::custom(samplers::GAMMA, wide.dtype()?, counters.into_iter().chain([wide]))
        .cast(k.dtype()?))
}

pub(crate) fn beta(counters: Counters, parameters: [Graph; 2]) -> Result<Graph> {
    let wide = parameters.each_ref().map(|x| {
        parameter("beta", x, &counters, POSITIVE, "a parameter is not positive and finite")
    });
    Ok(Graph::custom(samplers::BETA, wide[0].dtype()?, counters.into_iter().chain(wide))
        .cast(parameters[0].dtype()?))
}

pub(crate) fn poisson(counters: Counters, mean: &Graph) -> Graph {
    let mean =
        parameter("poisson", mean, &counters, [0.0, MAX_COUNT], "the mean is not from 0 to 2^62");
    Graph::custom(samplers::POISSON, DType::I64, counters.into_iter().chain([mean]))
}

pub(crate) fn binomial(counters: Counters, trials: &Graph, p: &Graph) -> Result<Graph> {
    let op = "binomial";
    trials.broadcast(op, counters[0].shape()?).node()?;
    let trials = match trials.as_scalar() {
        Some(_) => trials.clone(),
        None => as_indices(trials).on_queue_of(op, &counters[0]),
    };
    let trials =
        within(op, &trials, [0.0, MAX_COUNT], "the number of trials is not from 0 to 2^62")
            .cast(DType::I64);
    let p = parameter(op, p, &counters, [0.0, 1.0], "the probability is not from 0 to 1");
    // The mean of many trials needs more digits than an `f32` has.
    let p = p.cast(counters[0].widest_float());
    Ok(Graph::custom(samplers::BINOMIAL, DType::I64, counters.into_iter().chain([trials, p])))
}

/// A vector of weights in the widest float, relative to the greatest, and the check on them.
fn relative(op: &'static str, weights: &Graph) -> Result<(Graph, Graph)> {
    shape::expect_rank(op, weights.shape()?, 1)?;
    if weights.node()?.len() == 0 {
        return Err(Error::invalid(op, "there is nothing to choose from"));
    }
    let weights = weights.cast(weights.widest_float());
    let [least, greatest] =
        [Reducer::Min, Reducer::Max].map(|it| Graph::reduce(it, [weights.clone()], 1, false));
    let is_valid = least.ge(0.0) & greatest.gt(0.0) & greatest.predicate(Op::IsFinite);
    Ok((
        weights / greatest,
        require(op, &is_valid, "a weight is negative or not finite, or all are zero"),
    ))
}

/// Positions with probabilities in proportion to the weights, by inversion of their running sum.
pub(crate) fn choice(bits: Block, weights: &Graph) -> Result<Graph> {
    let op = "choice";
    let ((weights, check), len) = (relative(op, weights)?, weights.node()?.len());
    let sums = Graph::scan(op, Reducer::Sum, [weights.clone()], 0).stored(op);
    // A fraction below 1 of the total is below it, so the last weight that is not zero ends it.
    let level = uniform(bits, weights.dtype()?) * sums.at(op, 0, len - 1);
    let position = search(op, &sums, &level, Op::LessEqual)?.cast(DType::I64).after(op, check);
    Ok(position.min(len - 1).max(0))
}

/// Distinct positions in the order of successive draws, by Efraimidis and Spirakis's keys: the
/// least of exponential variates over the weights.
pub(crate) fn choice_distinct(bits: Block, weights: &Graph, count: usize) -> Result<Graph> {
    let op = "choice_distinct";
    let (weights, check) = relative(op, weights)?;
    let possible =
        Graph::reduce(Reducer::Sum, [weights.gt(0.0).cast(DType::I64)], 1, false).after(op, check);
    let check = require(
        op,
        &possible.ge(count.min(i64::MAX as usize)),
        "fewer weights than that are above zero",
    );
    let keys = standard_exponential(&bits, weights.dtype()?).unary(Op::Ln) - weights.unary(Op::Ln);
    Ok(first_k(op, &keys, count, 0, Direction::Ascending).1.after(op, check))
}
