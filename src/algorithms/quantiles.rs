//! Quantiles, interpolated linearly between two order statistics as NumPy's are by default.
//!
//! Those are found by a library's quickselect, or else by a search over the bits of their sort
//! keys: each pass counts the keys below a few pivots, and so fixes the next digit.

use super::creation::from_host;
use super::reductions::Reduction;
use super::sorting::{Direction, sort};
use crate::backend::library::{Job, Selection};
use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::graph::{Buffer, Graph, Signature, index_dtype};
use crate::layout::{Shape, members, shape};
use crate::plan::{self, Lowering, Routine, SlotAddress};
use usm_kernels::DType;
use usm_kernels::ops::{Op, Reducer};

/// The bits that a pass fixes. A GPU counts for so many pivots as quickly as it reads.
const DIGIT_BITS: usize = 3;
/// Searching for more ranks in a row takes more passes than a sort does.
const MAX_SEARCHED: usize = 4;

impl Reduction<'_> {
    pub fn median(self, x: &Graph) -> Result<Graph> {
        self.one_quantile(x, 0.5, false)
    }

    pub fn nanmedian(self, x: &Graph) -> Result<Graph> {
        self.one_quantile(x, 0.5, true)
    }

    pub fn quantile(self, x: &Graph, q: Scalar) -> Result<Graph> {
        self.one_quantile(x, q.as_f64(), false)
    }

    pub fn nanquantile(self, x: &Graph, q: Scalar) -> Result<Graph> {
        self.one_quantile(x, q.as_f64(), true)
    }

    fn one_quantile(self, x: &Graph, q: f64, skips_nan: bool) -> Result<Graph> {
        let shape = Graph::reduced_shape(self.shape, self.axes, self.keep);
        Ok(self.quantiles(x, &[q], skips_nan)?.reshape(self.op, &shape))
    }

    /// The axes that are not reduced, and then one with each quantile.
    pub fn quantiles(self, x: &Graph, qs: &[f64], skips_nan: bool) -> Result<Graph> {
        let (op, len) = (self.op, self.len());
        if let Some(q) = qs.iter().find(|q| !(0.0..=1.0).contains(*q)) {
            return Err(Error::invalid(op, format!("{q} is not between 0 and 1")));
        }
        let kept = Graph::reduced_shape(self.shape, self.axes, false);
        let (rows, result) = (shape::count(&kept), [&kept[..], &[qs.len()]].concat());
        if len == 0 || result.contains(&0) {
            return Ok(Graph::fill(
                op,
                [x.clone()],
                &result,
                Scalar::nearest(self.dtype, f64::NAN),
            ));
        }
        let others = members(!self.axes & ((1 << self.shape.len()) - 1));
        let order: Shape = others.chain(members(self.axes)).collect();
        let keys = Direction::Ascending.keys(x).permute(op, &order).reshape(op, &[rows, len]);
        let numbers = Self { keep: false, ..self }.count_numbers(x)?.reshape(op, &[rows, 1]);

        // The position among the numbers is in fixed point, since a float may not hold the count.
        // One that only the rounding of `q` keeps from a whole number is taken as whole.
        let last = (numbers.max(1) - 1).cast(DType::U64);
        let fractions: Vec<_> = qs.iter().map(|q| (q * 2f64.powi(63)) as u64).collect();
        let fractions = match fractions[..] {
            [only] => Graph::scalar(Scalar::new(only)),
            _ => from_host(op, &fractions, x),
        };
        let (twice, slack) = (&last << 1, last.min(1 << 40) << 11);
        let fraction = &twice * &fractions;
        let is_nearly_next = (&fraction + &slack).lt(&fraction);
        let whole = twice.binary(Op::MulHigh, &fractions) + is_nearly_next.cast(DType::U64);
        let is_whole = is_nearly_next | fraction.le(&slack);

        let ranks = whole.min(&last).cast(DType::I64).broadcast(op, &[rows, qs.len()]);
        let signature = Signature::row_major(keys.dtype()?, &[rows, qs.len()]);
        let found = plan::call(op, OrderStatistics, [signature.clone(), signature], [keys, ranks]);
        let [low, high] = [0, 1]
            .map(|at| self.widen(&Direction::Ascending.elements(&found.result(at), self.dtype)));
        let t = fraction.cast(self.dtype.accumulator()) * 0.5f64.powi(64);
        let gap = &high - &low;
        let between = (&low + &gap * &t).unless(&t.ge(0.5), &high + &gap * (&t - 1.0));
        // The gap overflows between large numbers of opposite signs, and is NaN beside an infinity.
        let weighted = &high * &t - &low * (&t - 1.0);
        let value = weighted.unless(&gap.predicate(Op::IsFinite), between).unless(&is_whole, low);
        let is_undefined = if skips_nan { numbers.eq(0) } else { numbers.lt(len) };
        Ok(value.unless(&is_undefined, f64::NAN).cast(self.dtype).reshape(op, &result))
    }
}

/// Takes rows of unsigned keys, and `i64` ranks for each row. Gives the key of each rank, and that
/// of the next rank or, if there is none, the same.
#[derive(Hash)]
struct OrderStatistics;

impl Routine for OrderStatistics {
    fn lower(
        &self,
        inputs: &[Buffer],
        results: &[Option<Buffer>],
        to: &mut Lowering<'_>,
    ) -> Result<()> {
        let (op, dtype) = ("quantile", inputs[0].dtype);
        let (&[rows, len], count) = (&inputs[0].layout.shape[..], inputs[1].layout.shape[1]) else {
            unreachable!("it is a matrix")
        };
        let [low, high] = [0, 1].map(|at| results[at].as_ref().expect("both results are used"));
        let (keys, ranks) = (Graph::buffer(&inputs[0]), to.contiguous(&inputs[1])?);
        let scratch = to.temporary(&[rows, len], dtype)?;
        let [scratch_at, ranks_at, low_at, high_at] =
            [&scratch, &ranks, low, high].map(SlotAddress::of);
        let job = Selection {
            dtype,
            rows,
            len,
            count,
            keys: scratch_at,
            ranks: ranks_at,
            results: [low_at, high_at],
        };
        let ranks = Graph::buffer(&ranks);
        if to.offers(&Job::Select(job)) {
            to.assign(&scratch, keys);
            // SAFETY: the buffers are contiguous and as long as the job says, and the ranks are
            // below the length.
            unsafe { to.run_library(Job::Select(job)) };
        } else if count > MAX_SEARCHED {
            to.assign(&scratch, sort(op, &keys, 1, Direction::Ascending));
            for (result, ranks) in [(low, ranks.clone()), (high, (&ranks + 1).min(len - 1))] {
                // SAFETY: the ranks are below the length.
                to.assign(result, unsafe {
                    Graph::buffer(&scratch).gather_along(op, 1, &ranks, None)
                });
            }
        } else {
            for at in 0..count {
                let [low, high] = [low, high].map(|result| result.slice(1, at..at + 1));
                search(&keys, &ranks.part(1, at..at + 1), [&low, &high], to)?;
            }
        }
        Ok(())
    }
}

/// The key of a rank is the greatest number that has at most that many keys below it.
fn search(
    keys: &Graph,
    rank: &Graph,
    [low, high]: [&Buffer; 2],
    to: &mut Lowering<'_>,
) -> Result<()> {
    let (dtype, index) = (low.dtype, index_dtype(keys.shape()?[1]));
    let count = |is_counted: Graph| Graph::reduce(Reducer::Sum, [is_counted.cast(index)], 2, true);
    let rank = rank.cast(index);
    let mut found =
        to.stored(Graph::fill("quantile", [], &low.layout.shape, Scalar::integer(dtype, 0)))?;
    let bits = 8 * dtype.size();
    for shift in (0..bits).step_by(DIGIT_BITS).rev() {
        let known = Graph::buffer(&found);
        // The top digit may be shorter. Its spare pivots wrap, and only repeat others.
        let pivots = (1..1 << DIGIT_BITS)
            .map(|digit| &known | Graph::scalar(Scalar::integer(dtype, digit << shift)));
        let best = pivots.fold(known.clone(), |best, pivot| {
            best.unless(&count(keys.lt(&pivot)).le(&rank), best.max(pivot))
        });
        found = to.stored(best)?;
    }
    let found = Graph::buffer(&found);
    let greatest = Graph::scalar(Scalar::integer(dtype, -1));
    let next = Graph::reduce(Reducer::Min, [keys.unless(&keys.le(&found), greatest)], 2, true);
    let has_next = count(keys.le(&found)).eq(&rank + 1) & rank.lt(keys.shape()?[1] - 1);
    to.assign(high, found.unless(&has_next, next));
    to.assign(low, found);
    Ok(())
}
