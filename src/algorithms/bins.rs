//! Sums of values by bin, with the same bits in every run and no sort.
//!
//! A CPU adds in order, into a fixed number of private copies of the bins. A GPU adds by integer
//! atomics, with floats in [`fixed_point`], or by segments if the positions are sorted.

use super::sorting::Direction;
use crate::backend::UsmKind;
use crate::element::Scalar;
use crate::error::Result;
use crate::graph::{Graph, index_dtype};
use crate::layout::{Reindex, Shape, shape};
use crate::plan::{self, Output};
use crate::runtime::{MemorySpace, Queue, is_recording};
use usm_kernels::ops::{Op, Reducer, SUM_SCALE, fixed_point};
use usm_kernels::templates::Combiner;
use usm_kernels::{DType, Style};

/// The most values for one bin, so that a sum in fixed point or a count fits.
pub(super) const MAX_TERMS: usize = 1 << 30;

/// The most private copies, and the fewest values that are worth one.
const MAX_COPIES: usize = 32;
const MIN_PER_COPY: usize = 32 << 10;

/// With fewer values, finding out whether their positions are sorted takes longer than it saves.
const MIN_SEGMENTED: usize = 1 << 20;
/// Padded rows may have so many times as many terms as there are values.
const MAX_PADDING: usize = 3;

/// A bin along an axis for each point of a shape.
pub(super) struct Bins<'a> {
    op: &'static str,
    queue: &'a Queue,
    /// That of the values.
    shape: &'a [usize],
    /// That of the sums: the same, but with the number of bins along the axis.
    sums: Shape,
    axis: usize,
    positions: &'a Graph,
}

impl<'a> Bins<'a> {
    /// # Safety
    /// The positions are integers below `len`, have the rank of `shape` and broadcast to it, and
    /// are the same each time that they are computed. The axis has from one to [`MAX_TERMS`]
    /// values.
    pub unsafe fn new(
        (op, queue): (&'static str, &'a Queue),
        shape: &'a [usize],
        (axis, len): (usize, usize),
        positions: &'a Graph,
    ) -> Self {
        let mut sums = Shape::from_slice(shape);
        sums[axis] = len;
        Self { op, queue, shape, sums, axis, positions }
    }

    /// `old` plus the sum of each bin's values. All is computed but that last step.
    pub fn added_to(&self, old: &Graph, values: &Graph) -> Result<Graph> {
        let dtype = old.dtype()?;
        if dtype.is_complex() {
            let part = |op, z: &Graph| Graph::op(op, Some(dtype.real()), [z.clone()]);
            let [re, im] =
                [Op::Re, Op::Im].map(|op| self.added_to(&part(op, old), &part(op, values)));
            return Ok(Graph::op(Op::WithIm, Some(dtype), [re?, im?]));
        } else if !dtype.is_float() {
            // A count takes half the memory, and on a GPU half the atomics.
            let terms = self.shape[self.axis] as i128;
            let fits =
                |(least, greatest): (i128, i128)| least.abs().max(greatest) * terms < 1 << 31;
            let is_narrow = dtype.size() <= 4 || values.range().is_some_and(fits);
            let sums =
                self.of_integers(&values.cast(if is_narrow { DType::I32 } else { DType::I64 }))?;
            return Ok(old.binary(Op::Add, &sums.cast(dtype)));
        }
        let wide = if !self.is_gpu() && self.queue.device().has_f64() {
            DType::F64
        } else {
            dtype.accumulator()
        };
        let (old, values) = (old.cast(wide), values.cast(wide));
        let total = |sums: &Graph| old.binary(Op::Add, sums);
        // Large values that cancel may overflow in our order, and not in their own.
        let scale = old.constant(SUM_SCALE);
        let [plain, scaled] = if !self.is_gpu() {
            let is_wider = dtype.size() < wide.size();
            let combiner = if is_wider { Combiner::Sum } else { Combiner::CompensatedSum };
            let plain = self.in_order(combiner, &values)?;
            if is_wider && wide == DType::F64
                || !is_recording() && self.is_finite(&total(&plain))?
            {
                return Ok(total(&plain).cast(dtype));
            }
            [plain, self.in_order(combiner, &values.binary(Op::Mul, &scale))?]
        } else if let Some(sums) = self.segmented(&values)?
            && self.is_finite(&total(&sums))?
        {
            return Ok(total(&sums).cast(dtype));
        } else {
            self.in_fixed_point(&plan::materialize(&values.on_queue_of(self.op, &old))?)?
        };
        let rescued = old.binary(Op::Mul, &scale).binary(Op::Add, &scaled).binary(Op::Div, &scale);
        Ok(total(&plain).predicate(Op::IsFinite).if_else(&total(&plain), &rescued).cast(dtype))
    }

    /// For each bin, the greatest of its `u32` values, or 0.
    pub fn maxima(&self, values: &Graph) -> Result<Graph> {
        Ok(self
            .scatter(Combiner::AtomicMax, 1, Scalar::new(0u32), values)?
            .reshape(self.op, &self.sums))
    }

    /// The greatest or the least of `old` and each bin's values, or NaN if there is one. It finds
    /// the greatest sort key, a word at a time.
    pub fn extremes(&self, old: &Graph, values: &Graph, is_least: bool) -> Result<Graph> {
        let direction = if is_least { Direction::Descending } else { Direction::Ascending };
        let keys = plan::materialize(&direction.keys(values).on_queue_of(self.op, old))?;
        let best = match keys.dtype()? {
            DType::U64 => {
                let high = (&keys >> 32).cast(DType::U32);
                let best = self.maxima(&high)?;
                let low =
                    self.maxima(&keys.cast(DType::U32).unless(&high.ne(self.look_up(&best)), 0))?;
                best.cast(DType::U64) << 32 | low.cast(DType::U64)
            }
            dtype => self.maxima(&keys.cast(DType::U32))?.cast(dtype),
        };
        Ok(old.unless(&best.gt(direction.keys(old)), direction.elements(&best, old.dtype()?)))
    }

    /// For each point, what its bin has in a graph of the shape of the sums.
    pub fn look_up(&self, table: &Graph) -> Graph {
        // SAFETY: the positions are inside the axis.
        unsafe { table.gather_along(self.op, self.axis, self.positions, None) }
    }

    fn is_gpu(&self) -> bool {
        self.queue.device().profile().style == Style::Gpu
    }

    fn is_finite(&self, x: &Graph) -> Result<bool> {
        let all = (1 << self.sums.len()) - 1;
        Ok(plan::read_index(&Graph::reduce(Reducer::Min, [x.predicate(Op::IsFinite)], all, false))?
            == 1)
    }

    fn filled(&self, shape: &[usize], value: Scalar) -> Result<Output> {
        let located = Graph::located(MemorySpace::of(self.queue));
        plan::evaluate_one(&Graph::fill(self.op, [located], shape, value), Some(UsmKind::Device))
    }

    /// The vector of all copies of all bins' words, which start as `first`, after the values are
    /// combined.
    fn scatter(
        &self,
        combiner: Combiner,
        copies: usize,
        first: Scalar,
        values: &Graph,
    ) -> Result<Graph> {
        let (op, words, bins) = (self.op, combiner.words(), shape::count(&self.sums));
        shape::check(op, &[copies, bins, words], first.dtype.size())?;
        let mut table = self.filled(&[copies * bins * words], first)?;
        let (dtype, inner) =
            (index_dtype(copies * bins * words), shape::count(&self.sums[self.axis + 1..]));
        let times = |x: Graph, n: usize| if n == 1 { x } else { x.binary(Op::Mul, &x.integer(n)) };
        let mut index = times(self.positions.cast(dtype), inner);
        let (before, all) = ((1 << self.axis) - 1, (1 << self.shape.len()) - 1);
        for (axes, step) in
            [(before, self.sums[self.axis] * inner), (all >> (self.axis + 1) << (self.axis + 1), 1)]
        {
            if axes != 0 {
                index = index.binary(
                    Op::Add,
                    &times(self.positions.iota(op, self.shape, axes, dtype), step),
                );
            }
        }
        let operands = [times(index, words), values.clone(), Graph::scalar(Scalar::new(true))];
        // SAFETY: the index is that of a bin's first word in a new table. Callers choose the
        // combiner.
        unsafe { plan::scatter(op, table.target(), (0, combiner, copies), self.shape, operands) }?;
        Ok(table.into())
    }

    /// Word `at` of each bin in a table that has so many for each.
    fn word(&self, table: &Graph, at: usize, words: usize) -> Graph {
        let rows = table.reshape(self.op, &[shape::count(&self.sums), words]);
        rows.view(|shape| Reindex::index_axis(self.op, shape, 1, at)).reshape(self.op, &self.sums)
    }

    /// The wrapping sums of `i32` or `i64`.
    fn of_integers(&self, values: &Graph) -> Result<Graph> {
        if !self.is_gpu() {
            return self.in_order(Combiner::Sum, values);
        }
        let (dtype, words) = (values.dtype()?, values.dtype()?.size() / 4);
        let table = self.scatter(Combiner::AtomicSum(words), 1, Scalar::new(0u32), values)?;
        let word = |at: usize| self.word(&table, at, words).cast(dtype);
        Ok(match words {
            1 => word(0),
            _ => word(0).binary(Op::BitOr, &word(1).binary(Op::Shl, &values.integer(32))),
        })
    }

    /// The sums by privatisation. An empty sum of floats is -0, which changes nothing that it is
    /// added to.
    fn in_order(&self, combiner: Combiner, values: &Graph) -> Result<Graph> {
        let (op, dtype, bins, words) =
            (self.op, values.dtype()?, shape::count(&self.sums), combiner.words());
        let per_copy = bins.saturating_mul(4 * words).max(MIN_PER_COPY);
        let copies = (shape::count(self.shape) / per_copy).clamp(1, MAX_COPIES);
        let table = self
            .scatter(combiner, copies, Scalar::nearest(dtype, -0.0), values)?
            .reshape(op, &[copies, bins, words]);
        let word = |at: usize| table.view(|shape| Reindex::index_axis(op, shape, 2, at));
        let mut each = word(0);
        if words > 1 {
            let counts =
                word(1).predicate(Op::IsFinite).binary(Op::BitAnd, &word(1).cast(DType::Bool));
            each = counts.if_else(&each.binary(Op::Add, &word(1)), &each);
        }
        let sums = signed_sum(&each, 0)?;
        Ok(Graph::from(plan::evaluate_one(&sums, None)?).reshape(op, &self.sums))
    }

    /// The sums, and the same times [`SUM_SCALE`]. The values must have the same bits each time.
    fn in_fixed_point(&self, values: &Graph) -> Result<[Graph; 2]> {
        use fixed_point::{DECODE, ENCODE, EXPONENT, WORDS};
        let exponents = self.maxima(&Graph::custom(EXPONENT, DType::U32, [values.clone()]))?;
        let terms = Graph::custom(ENCODE, DType::I64, [values.clone(), self.look_up(&exponents)]);
        let table = self.scatter(Combiner::AtomicSum(WORDS), 1, Scalar::new(0u32), &terms)?;
        let dtype = values.dtype()?;
        Ok([1.0, SUM_SCALE].map(|scale| {
            let words = (0..WORDS).map(|at| self.word(&table, at, WORDS));
            Graph::custom(DECODE, dtype, words.chain([exponents.clone(), values.constant(scale)]))
        }))
    }

    /// For a sorted vector of positions, the sums of rows that are all padded to the longest, as in
    /// ELLPACK's sparse format, unless that is mostly padding.
    fn padded(&self, values: &Graph) -> Result<Option<Graph>> {
        let Self { op, axis, shape, positions, .. } = *self;
        let (len, bins) = (shape[axis], self.sums[axis]);
        if positions.node()?.len() != len || bins > len / 2 {
            return Ok(None);
        }
        // Each bin ends where the last one up to it that has a value does.
        let (keys, dtype) = (positions.flatten(op), index_dtype(len + 1));
        let mut ends = self.filled(&[bins + 1], Scalar::integer(dtype, 0))?;
        let operands = [
            keys.cast(index_dtype(bins + 1)) + 1,
            keys.coordinate(op, &[len], 0).cast(dtype) + 1,
            is_last(op, &keys, 0)?,
        ];
        // SAFETY: the positions are below `bins` and sorted, and only the last of each is written.
        unsafe { plan::scatter(op, ends.target(), (0, Combiner::Unique, 1), &[len], operands) }?;
        let bounds = Graph::from(plan::evaluate_one(
            &Graph::scan(op, Reducer::Max, [ends.into()], 0),
            None,
        )?);
        let (starts, ends) = (bounds.part(0, 0..bins), bounds.part(0, 1..bins + 1));
        let longest =
            plan::read_index(&Graph::reduce(Reducer::Max, [&ends - &starts], 1, false))? as usize;
        if longest.saturating_mul(bins) > MAX_PADDING * len {
            return Ok(None);
        }
        let mut rows = self.sums.clone();
        rows.insert(axis + 1, longest);
        let [starts, ends] =
            [starts, ends].map(|x| (axis + 1..rows.len()).fold(x, |x, _| x.insert_axis(1)));
        let place = keys.coordinate(op, &[longest], 0).cast(starts.dtype()?);
        let place = (axis + 2..rows.len()).fold(place, |x, _| x.insert_axis(1));
        let at = &starts + place.min(&ends - &starts - 1);
        let values = values.broadcast(op, shape).insert_axis(axis + 1);
        // SAFETY: it is at most a row's last position, which for an empty row is before its start.
        let terms = unsafe { values.gather(op, &rows, &[(axis, at.max(0))], None) };
        let sums = signed_sum(&terms.unless(&place.ge(ends - starts), -0.0), axis + 1)?;
        Ok(Some(plan::evaluate_one(&sums, Some(UsmKind::Device))?.into()))
    }

    /// The sums by segments, if the positions are sorted and the bins are not in local
    /// memory. Atomics would then contend in global memory.
    fn segmented(&self, values: &Graph) -> Result<Option<Graph>> {
        let Self { op, axis, shape, positions, .. } = *self;
        let words = shape::count(&self.sums).saturating_mul(fixed_point::WORDS);
        if is_recording()
            || shape::count(shape) < MIN_SEGMENTED
            || positions.shape()?[axis] < 2
            || plan::fits_local_bins(words, self.queue.device().profile())
        {
            return Ok(None);
        }
        let part = |range| positions.part(axis, range);
        let ascends = part(0..shape[axis] - 1).compare(Op::LessEqual, &part(1..shape[axis]));
        if plan::read_index(&Graph::reduce(Reducer::Min, [ascends], (1 << shape.len()) - 1, false))?
            == 0
        {
            return Ok(None);
        }
        if let Some(sums) = self.padded(values)? {
            return Ok(Some(sums));
        }
        let is_last = is_last(op, positions, axis)?;
        let keys = positions.cast(index_dtype(self.sums[axis]));
        let running = Graph::scan(
            op,
            Reducer::SumOfLast,
            [&keys, values].map(|x| x.broadcast(op, shape)),
            axis,
        );
        let mut sums = self.filled(&self.sums, Scalar::nearest(values.dtype()?, -0.0))?;
        // SAFETY: the positions are inside the axis and sorted, and only the last of each is
        // written.
        unsafe {
            plan::scatter(
                op,
                sums.target(),
                (axis, Combiner::Unique, 1),
                shape,
                [keys, running, is_last],
            )
        }?;
        Ok(Some(sums.into()))
    }
}

/// The sums along an axis. One of negative zeros alone is -0.
fn signed_sum(terms: &Graph, axis: usize) -> Result<Graph> {
    let sums = Graph::reduce(Reducer::Sum, [terms.clone()], 1 << axis, false);
    if !terms.dtype()?.is_float() {
        return Ok(sums);
    }
    let is_negative =
        Graph::reduce(Reducer::Min, [terms.predicate(Op::IsSignNegative)], 1 << axis, false);
    Ok(is_negative.if_else(&sums.binary(Op::CopySign, &sums.constant(-1.0)), &sums))
}

/// Whether each key is the last of a run of equal ones along an axis.
fn is_last(op: &'static str, keys: &Graph, axis: usize) -> Result<Graph> {
    let at = keys.coordinate(op, keys.shape()?, axis);
    let is_end = at.eq(keys.shape()?[axis] - 1);
    // SAFETY: the next key is taken only where there is one.
    let next = unsafe { keys.gather_along(op, axis, &is_end.if_else(&at, &(&at + 1)), None) };
    Ok(is_end | keys.ne(next))
}
