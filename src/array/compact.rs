//! The methods whose result has a shape that depends on the data. They run at once.

use super::UsmArray;
use super::math::forward_methods;
use super::scatter::Sorted;
use super::{UsmRef, UsmView};
use crate::backend::UsmKind;
use crate::element::{Element, Integer, Numeric, Ordered, Scalar};
use crate::error::{Error, Result};
use crate::expr::create::{index, index_dtype};
use crate::expr::operand::{beside, graph};
use crate::expr::order::search;
use crate::expr::rearrange::line_along;
use crate::expr::{Expr, Operand, Typed, define_methods};
use crate::layout::{Reindex, shape};
use crate::plan::{self, Direction, Graph, Output};
use ndarray::{Axis, Dimension, Ix0, Ix1, Order};
use usm_kernels::DType;
use usm_kernels::ops::{Op, Reducer};

/// What [`Expr::unique_all`] finds.
#[derive(Debug)]
#[non_exhaustive]
pub struct Unique<T: Element, D: Dimension> {
    /// Each value once, from the least up.
    pub values: UsmArray<T, Ix1>,
    /// The row-major position where each first occurs.
    pub indices: UsmArray<i64, Ix1>,
    /// For each element of the operand, its position in `values`.
    pub inverse_indices: UsmArray<i64, D>,
    /// How often each occurs.
    pub counts: UsmArray<i64, Ix1>,
}

impl<T, D> Typed<UsmArray<T, D>> for Output {
    fn typed(self) -> UsmArray<T, D> {
        UsmArray::from_output(self)
    }
}

impl<T: Element, D: Dimension> Typed<Unique<T, D>> for [Output; 4] {
    fn typed(self) -> Unique<T, D> {
        let [values, indices, inverse, counts] = self;
        Unique {
            values: values.typed(),
            indices: indices.typed(),
            inverse_indices: inverse.typed(),
            counts: counts.typed(),
        }
    }
}

macro_rules! compact_methods {
    ($with:ident) => { $with! {
        /// The elements where `mask`, which broadcasts to this shape, is true, in row-major order.
        ///
        /// ```
        /// # use usm_ndarray::prelude::*;
        /// # let queue = Queue::new()?;
        /// let a = UsmArray::from_slice(&[3, -1, 4], &queue)?;
        /// assert_eq!(a.extract(a.greater(0))?.to_vec()?, [3, 4]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        fn extract['m](x, mask: impl Operand<'m, bool, Dim = D>) -> Result<UsmArray<T, Ix1>>
        where [] {
            let mask = beside("extract", &graph(mask), x);
            x.shape().and_then(|shape| Picks::new("extract", &mask, shape)?.of(x))
        }

        /// For each axis, the coordinates of the elements that are not zero, in row-major order.
        fn nonzero[](x) -> Result<Vec<UsmArray<i64, Ix1>>> where [] { nonzero(x) }

        /// Each value once, from the least up. The two zeros are one value, and every NaN its own,
        /// as in NumPy's `unique_values`. NumPy's `unique` keeps only one NaN.
        #[doc(alias = "unique")]
        fn unique_values[](x) -> Result<UsmArray<T, Ix1>> where [T: Ordered] {
            Runs::new("unique_values", x).and_then(|runs| runs.values())
        }

        /// [`unique_values`](Self::unique_values), and how often each occurs.
        fn unique_counts[](x) -> Result<(UsmArray<T, Ix1>, UsmArray<i64, Ix1>)> where [T: Ordered] {
            Runs::new("unique_counts", x).and_then(|runs| Ok((runs.values()?, runs.counts()?)))
        }

        /// [`unique_values`](Self::unique_values), and each element's position among them.
        fn unique_inverse[](x) -> Result<(UsmArray<T, Ix1>, UsmArray<i64, D>)> where [T: Ordered] {
            Runs::tracking("unique_inverse", x).and_then(|(runs, order)| {
                Ok((runs.values()?, runs.inverse(&order, x)?))
            })
        }

        /// [`unique_values`](Self::unique_values), with first positions, inverse and counts.
        fn unique_all[](x) -> Result<Unique<T, D>> where [T: Ordered] {
            Runs::tracking("unique_all", x).and_then(|(runs, order)| {
                let firsts = runs.starts.of(&order)?;
                Ok([runs.values()?, firsts, runs.inverse(&order, x)?, runs.counts()?])
            })
        }

        /// How often each number from 0 up to the greatest occurs, in at least `min_len` bins.
        ///
        /// A negative element is an error.
        fn bincount[](x, min_len: usize) -> Result<UsmArray<i64, Ix1>> where [T: Integer] {
            bincount(x, min_len)
        }

        /// As [`bincount`](Self::bincount), but each element adds its weight to its bin.
        ///
        /// The weights broadcast to this shape. The sums have the same bits in every run.
        fn bincount_weighted['w, W: Numeric](x, weights: impl Operand<'w, W>, min_len: usize)
        -> Result<UsmArray<W, Ix1>>
        where [T: Integer] {
            bincount_weighted(x, &graph(weights), min_len)
        }

        /// With each slice along an axis repeated as often as its count, which is not negative.
        fn repeat_each['c](x, axis: Axis, counts: impl Operand<'c, i64, Dim = Ix1>)
        -> Result<UsmArray<T, D>> where [] {
            repeat_each(x, axis.index(), &graph(counts))
        }
    } };
}
compact_methods!(define_methods);
compact_methods!(forward_methods);

fn reduced(reducer: Reducer, line: &Graph) -> Graph {
    Graph::reduce(reducer, [line.clone()], 1, false)
}

/// The true elements of a mask.
struct Picks {
    op: &'static str,
    /// As a line.
    mask: Graph,
    count: usize,
}

impl Picks {
    fn new(op: &'static str, mask: &Graph, shape: &[usize]) -> Result<Self> {
        // It is read several times, and must say the same each time.
        let mask = plan::settled(mask)?.broadcast(op, shape).flatten(op);
        Ok(Self {
            op,
            count: Expr::<bool, Ix1>::new(mask.clone()).count_nonzero().item()? as usize,
            mask,
        })
    }

    /// Those elements of a graph of the mask's shape.
    fn of(&self, values: &Graph) -> Result<Output> {
        let (op, len, values) = (self.op, self.mask.node()?.len(), values.flatten(self.op));
        let place = plan::place_of(op, &[&values, &self.mask])?;
        let output =
            plan::unwritten(op, &[self.count], Order::RowMajor, values.node()?.dtype, &place)?;
        if self.count > 0 {
            let positions = self.mask.cast(index_dtype(len)).sum_before(op);
            plan::scatter(op, &output.array, 0, &[len], [positions, values, self.mask.clone()])?;
        }
        Ok(output)
    }

    /// Where they are in the line.
    fn positions(&self) -> Result<Output> {
        self.of(&index(self.op, &self.mask, self.mask.shape()?, 0).cast(DType::I64))
    }
}

fn nonzero(x: &Graph) -> Result<Vec<Output>> {
    let (op, shape) = ("nonzero", x.shape()?);
    if shape.is_empty() {
        return Err(Error::invalid(op, "an array of rank 0 has no coordinates"));
    }
    let positions = Picks::new(op, &x.cast(DType::Bool), shape)?.positions()?;
    if shape.len() == 1 {
        return Ok(vec![positions]);
    }
    let at = Graph::from(positions);
    let coordinate = |axis: usize| {
        at.with(Op::Div, &at.int(shape::count(&shape[axis + 1..])))
            .with(Op::Rem, &at.int(shape[axis]))
    };
    (0..shape.len()).map(|axis| plan::evaluate_one(&coordinate(axis), None)).collect()
}

/// The runs of equal elements in a sorted line.
struct Runs {
    sorted: Graph,
    starts: Picks,
}

impl Runs {
    fn new(op: &'static str, x: &Graph) -> Result<Self> {
        Self::of_sorted(op, &x.flatten(op).sort(op, 0, Direction::Ascending, false))
    }

    /// Also where each element of the sorted line came from.
    fn tracking(op: &'static str, x: &Graph) -> Result<(Self, Graph)> {
        let line = plan::settled(&x.flatten(op))?;
        let order = plan::settled(&line.sort(op, 0, Direction::Ascending, true))?;
        Ok((Self::of_sorted(op, &line.along(op, 0, &order, None))?, order))
    }

    fn of_sorted(op: &'static str, sorted: &Graph) -> Result<Self> {
        let sorted = plan::settled(sorted)?;
        let at = index(op, &sorted, sorted.shape()?, 0);
        let before =
            sorted.along(op, 0, &at.with(Op::Maximum, &at.int(1)).with(Op::Sub, &at.int(1)), None);
        let is_new =
            at.test(Op::Equal, &at.int(0)).with(Op::BitOr, &sorted.test(Op::NotEqual, &before));
        Ok(Self { starts: Picks::new(op, &is_new, sorted.shape()?)?, sorted })
    }

    fn values(&self) -> Result<Output> {
        self.starts.of(&self.sorted)
    }

    fn counts(&self) -> Result<Output> {
        let (op, count, starts) =
            (self.starts.op, self.starts.count, Graph::from(self.starts.positions()?));
        let at = index(op, &starts, &[count], 0);
        let next = at.with(Op::Add, &at.int(1));
        let is_inside = next.test(Op::Less, &at.int(count));
        let end = starts.along(op, 0, &is_inside.choose(&next, &at), None);
        let end = is_inside.choose(&end, &starts.int(self.sorted.node()?.len()));
        plan::evaluate_one(&end.with(Op::Sub, &starts), None)
    }

    fn inverse(&self, order: &Graph, x: &Graph) -> Result<Output> {
        let (op, len) = (self.starts.op, order.node()?.len());
        let output = plan::unwritten(
            op,
            x.shape()?,
            Order::RowMajor,
            DType::I64,
            &plan::place_of(op, &[x])?,
        )?;
        let line = output.array.layout.reshape(op, &[len])?.expect("it is row-major");
        let runs = Graph::scan(op, Reducer::Sum, [self.starts.mask.cast(DType::I64)], 0);
        let operands = [order.clone(), runs.with(Op::Sub, &runs.int(1)), graph(true)];
        plan::scatter(op, &output.array.with_layout(line), 0, &[len], operands)?;
        Ok(output)
    }
}

/// A line of integers that must not be negative, which will read the same again, and its greatest.
fn naturals(op: &'static str, x: &Graph) -> Result<(Graph, Option<u64>)> {
    let line = plan::settled(&x.flatten(op))?;
    if line.node()?.len() == 0 {
        return Ok((line, None));
    }
    let least = reduced(Reducer::Min, &line);
    let extreme = least.test(Op::Less, &line.int(0)).choose(&least, &reduced(Reducer::Max, &line));
    match Expr::<i64, Ix0>::new(extreme.cast(DType::I64)).item()? {
        n if n < 0 && line.node()?.dtype != DType::U64 => {
            Err(Error::invalid(op, format!("{n} is negative")))
        }
        n => Ok((line, Some(n as u64))),
    }
}

/// The bin of each element, and the number of bins.
fn bins(op: &'static str, x: &Graph, min_len: usize) -> Result<(Graph, usize)> {
    shape::check(op, &[min_len], size_of::<i64>())?;
    let (line, greatest) = naturals(op, x)?;
    let len = greatest
        .map_or(0, |n| usize::try_from(n).unwrap_or(usize::MAX).saturating_add(1))
        .max(min_len);
    shape::check(op, &[len], size_of::<i64>())?;
    Ok((line.cast(index_dtype(len + 1)), len))
}

fn bincount(x: &Graph, min_len: usize) -> Result<Output> {
    let op = "bincount";
    let (bins, len) = bins(op, x, min_len)?;
    let edges = bins.count(op, &[len + 1], 1, bins.node()?.dtype);
    let below = search(op, &bins.sort(op, 0, Direction::Ascending, false), &edges, Op::Less)?;
    let part = |range| below.view(|shape| Ok(Reindex::range(shape, 0, range)));
    plan::evaluate_one(&part(1..len + 1).with(Op::Sub, &part(0..len)).cast(DType::I64), None)
}

fn bincount_weighted(x: &Graph, weights: &Graph, min_len: usize) -> Result<Output> {
    let op = "bincount_weighted";
    let (x, weights) = (&beside(op, x, weights), weights.broadcast(op, x.shape()?).flatten(op));
    let ((bins, len), zero) = (bins(op, x, min_len)?, Scalar::nearest(weights.node()?.dtype, 0.0));
    let output =
        plan::evaluate_one(&Graph::fill(op, [bins.clone(), weights.clone()], &[len], zero), None)?;
    Sorted::new(op, &output.array, 0, &bins, &weights)?.add()?;
    Ok(output)
}

fn repeat_each(x: &Graph, axis: usize, counts: &Graph) -> Result<Output> {
    let op = "repeat_each";
    let len = shape::len_of(op, x.shape()?, axis)?;
    let (counts, greatest) = naturals(op, &beside(op, counts, x).broadcast(op, &[len]))?;
    let too_large = || Error::TooLarge { op, shape: vec![len, greatest.unwrap_or(0) as usize] };
    i64::try_from(u128::from(greatest.unwrap_or(0)) * len as u128).map_err(|_| too_large())?;
    let total = Expr::<i64, Ix1>::new(counts.clone()).sum().item()? as usize;
    let ends = plan::evaluate_one(
        &Graph::scan(op, Reducer::Sum, [counts.clone()], 0),
        Some(UsmKind::Device),
    )?;
    let from = search(op, &ends.into(), &counts.count(op, &[total], 1, DType::I64), Op::LessEqual)?;
    let kind = plan::place_of(op, &[x, &counts])?.kind;
    plan::evaluate_one(&x.along(op, axis, &line_along(op, x, axis, &from), None), Some(kind))
}
