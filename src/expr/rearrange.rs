//! Methods that pick, move or repeat elements. They compute positions and read there, so they fuse.

use super::create::index;
use super::operand::graph;
use super::{Expr, Operand, define_methods};
use crate::element::{Element, Scalar};
use crate::error::{Error, Result};
use crate::layout::{AxisMap, Reindex, Shape, shape};
use crate::plan::Graph;
use ndarray::{Axis, Dimension, IntoDimension, Ix1};
use usm_kernels::DType;
use usm_kernels::ops::Op;

/// What [`Expr::pad`] puts beyond the ends of an axis. Here `1 2 3` gets two on each side.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Pad<T> {
    /// This value.
    Constant(T),
    /// The nearest element: `1 1 1 2 3 3 3`.
    Edge,
    /// The mirror image about the end element: `3 2 1 2 3 2 1`.
    Reflect,
    /// The mirror image about the edge itself: `2 1 1 2 3 3 2`.
    Symmetric,
    /// The elements of the other end: `2 3 1 2 3 1 2`.
    Wrap,
}

/// Calls a macro with the list of methods that rearrange.
macro_rules! rearrange_methods {
    ($with:ident) => {
        $with! {
            /// The slices at some positions along an axis, as NumPy's `take`.
            ///
            /// A negative index counts from the end. One out of range is an error, so evaluation
            /// waits for the indices to be checked.
            ///
            /// ```
            /// # use usm_ndarray::prelude::*;
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[10, 20, 30], &queue)?;
            /// let at = UsmArray::from_slice(&[2, 0, -1], &queue)?;
            /// assert_eq!(a.select(Axis(0), &at).to_vec()?, [30, 10, 30]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            #[doc(alias = "take")]
            fn select[](x, axis: Axis, indices: impl Operand<'a, i64, Dim = Ix1>) -> Expr<'a, T, D>
            where [] {
                select("select", x, axis.index(), &graph(indices), true)
            }

            /// For each index, the element at that position along an axis, as `argsort` gives them.
            ///
            /// The indices broadcast with the array along its other axes, and are checked as
            /// [`select`](Self::select) checks its own.
            fn take_along_axis[](x, axis: Axis, indices: impl Operand<'a, i64, Dim = D>)
            -> Expr<'a, T, D> where [] {
                take("take_along_axis", x, axis.index(), &graph(indices), true)
            }

            /// Moved `shift` places along an axis. What falls off one end comes in at the other.
            fn roll[](x, axis: Axis, shift: isize) -> Expr<'a, T, D> where [] {
                Graph::from(roll(x, axis.index(), shift))
            }

            /// With each slice along an axis repeated `count` times in a row.
            fn repeat[](x, axis: Axis, count: usize) -> Expr<'a, T, D> where [] {
                Graph::from(repeat(x, axis.index(), count))
            }

            /// The whole of it, repeated so many times along each axis.
            fn tile[](x, counts: impl IntoDimension<Dim = D>) -> Expr<'a, T, D> where [] {
                Graph::from(repeated("tile", x, counts.into_dimension().slice(), true))
            }

            /// With so many more elements before and after each axis.
            ///
            /// ```
            /// # use usm_ndarray::{Pad, prelude::*};
            /// # let queue = Queue::new()?;
            /// let a = UsmArray::from_slice(&[1, 2, 3], &queue)?;
            /// assert_eq!(a.pad(&[(2, 1)], Pad::Reflect).to_vec()?, [3, 2, 1, 2, 3, 2]);
            /// # Ok::<(), usm_ndarray::Error>(())
            /// ```
            fn pad[](x, widths: &[(usize, usize)], mode: Pad<T>) -> Expr<'a, T, D> where [] {
                Graph::from(pad(x, widths, mode.erased()))
            }

            /// With zeros above diagonal `k` of the last two axes. The main diagonal is 0.
            fn tril[](x, k: isize) -> Expr<'a, T, D> where [] {
                Graph::from(triangle("tril", x, k, Op::LessEqual))
            }

            /// With zeros below diagonal `k` of the last two axes. The main diagonal is 0.
            fn triu[](x, k: isize) -> Expr<'a, T, D> where [] {
                Graph::from(triangle("triu", x, k, Op::GreaterEqual))
            }
        }
    };
}
pub(crate) use rearrange_methods;

rearrange_methods!(define_methods);

impl<'a, T: Element, D: Dimension> Expr<'a, T, D> {
    /// As [`select`](Self::select), but evaluation neither checks the indices nor waits for them.
    ///
    /// # Safety
    /// Whenever the result is evaluated, every index lies in `-len..len`, where `len` is the length
    /// of the axis.
    pub unsafe fn select_unchecked(
        &self,
        axis: Axis,
        indices: impl Operand<'a, i64, Dim = Ix1>,
    ) -> Self {
        Expr::new(select("select_unchecked", &self.graph, axis.index(), &graph(indices), false))
    }
}

impl<T: Element> Pad<T> {
    fn erased(self) -> Pad<Scalar> {
        match self {
            Self::Constant(value) => Pad::Constant(Scalar::new(value)),
            Self::Edge => Pad::Edge,
            Self::Reflect => Pad::Reflect,
            Self::Symmetric => Pad::Symmetric,
            Self::Wrap => Pad::Wrap,
        }
    }
}

/// A line as a graph of the rank of `x` that runs along one of its axes.
pub(crate) fn line_along(op: &'static str, x: &Graph, axis: usize, line: &Graph) -> Graph {
    x.and_then(|node| {
        shape::len_of(op, &node.shape, axis)?;
        let mut shape = Shape::from_elem(1, node.shape.len());
        shape[axis] = line.node()?.len();
        Ok(line.reshape(op, &shape))
    })
}

fn select(op: &'static str, x: &Graph, axis: usize, line: &Graph, is_checked: bool) -> Graph {
    take(op, x, axis, &line_along(op, x, axis, line), is_checked)
}

/// Unless `is_checked`, the caller promises that the indices are in range.
fn take(op: &'static str, x: &Graph, axis: usize, indices: &Graph, is_checked: bool) -> Graph {
    x.and_then(|node| {
        let checked = indices.checked(op, axis, shape::len_of(op, &node.shape, axis)?)?;
        Ok(x.along(op, axis, &checked.positions, checked.check.filter(|_| is_checked)))
    })
}

fn roll(x: &Graph, axis: usize, shift: isize) -> Result<Graph> {
    let (op, shape) = ("roll", x.shape()?);
    let len = shape::len_of(op, shape, axis)?;
    let to = index(op, x, shape, axis);
    let shift = shift.rem_euclid(len.max(1) as isize) as usize;
    let back = to.with(Op::Sub, &to.int(shift));
    let from = to.test(Op::Less, &to.int(shift)).choose(&back.with(Op::Add, &to.int(len)), &back);
    Ok(x.gather(op, shape, &[(axis, from)], None))
}

fn repeat(x: &Graph, axis: usize, count: usize) -> Result<Graph> {
    let (op, shape) = ("repeat", x.shape()?);
    shape::len_of(op, shape, axis)?;
    let counts: Shape = (0..shape.len()).map(|at| if at == axis { count } else { 1 }).collect();
    repeated(op, x, &counts, false)
}

/// Repeats each element, or else the whole axis, so many times along each axis.
fn repeated(op: &'static str, x: &Graph, counts: &[usize], is_whole: bool) -> Result<Graph> {
    let source = x.shape()?;
    shape::expect_rank(op, source, counts.len())?;
    let result: Shape = source.iter().zip(counts).map(|(len, &n)| len.saturating_mul(n)).collect();
    shape::check(op, &result, 1)?;
    // Each axis becomes two. Those of length 1 are left out, so that the rank stays in its limit.
    let (mut shape, mut pairs) = (Shape::new(), Vec::new());
    for axis in 0..source.len() {
        let (own, copies) = ((source[axis], Some(axis)), (counts[axis], None));
        let parts = if is_whole { [copies, own] } else { [own, copies] };
        for (len, axis) in parts.into_iter().filter(|&(len, _)| len != 1) {
            pairs.extend(axis.map(|axis| (shape.len(), axis)));
            shape.push(len);
        }
    }
    shape::check(op, &shape, 1)?;
    let view = Reindex { shape, map: AxisMap::pairing(source.len(), pairs) };
    Ok(x.view(|_| Ok(view)).reshape(op, &result))
}

fn pad(x: &Graph, widths: &[(usize, usize)], mode: Pad<Scalar>) -> Result<Graph> {
    let (op, old) = ("pad", x.shape()?);
    shape::expect_rank(op, old, widths.len())?;
    let grow = |(len, width): (&usize, &(usize, usize))| {
        len.saturating_add(width.0).saturating_add(width.1)
    };
    let new: Shape = old.iter().zip(widths).map(grow).collect();
    shape::check(op, &new, 2)?;
    let (mut positions, mut is_inside) = (Vec::new(), Graph::scalar(Scalar::new(true)));
    for axis in (0..old.len()).filter(|&axis| new[axis] != old[axis]) {
        let (len, to) = (old[axis], index(op, x, &new, axis).cast(DType::I64));
        let at = to.with(Op::Sub, &to.int(widths[axis].0));
        let nearest = at.with(Op::Maximum, &at.int(0)).with(Op::Minimum, &at.int(len.max(1) - 1));
        let cycle = |period: usize| at.with(Op::Remainder, &at.int(period.max(1)));
        let mirrored = |period, turn| {
            cycle(period).with(Op::Minimum, &at.int(turn).with(Op::Sub, &cycle(period)))
        };
        positions.push((
            axis,
            match mode {
                Pad::Constant(_) => nearest.clone(),
                _ if len == 0 => {
                    return Err(Error::invalid(
                        op,
                        format!("axis {axis} has no element to extend"),
                    ));
                }
                Pad::Edge => nearest.clone(),
                Pad::Reflect => mirrored(2 * len - 2, 2 * len - 2),
                Pad::Symmetric => mirrored(2 * len, 2 * len - 1),
                Pad::Wrap => cycle(len),
            },
        ));
        is_inside = is_inside.with(Op::BitAnd, &at.test(Op::Equal, &nearest));
    }
    Ok(match mode {
        _ if positions.is_empty() => x.clone(),
        Pad::Constant(value) if old.contains(&0) => Graph::fill(op, [x.clone()], &new, value),
        Pad::Constant(value) => {
            is_inside.choose(&x.gather(op, &new, &positions, None), &Graph::scalar(value))
        }
        _ => x.gather(op, &new, &positions, None),
    })
}

/// Where the number of each element's diagonal, in the last two axes, has this relation to `k`.
pub(crate) fn on_diagonal(
    op: &'static str,
    beside: &Graph,
    shape: &[usize],
    relation: Op,
    k: isize,
) -> Graph {
    let [row, column] =
        [2, 1].map(|back| index(op, beside, shape, shape.len() - back).cast(DType::I64));
    column.with(Op::Sub, &row).test(relation, &Graph::scalar(Scalar::new(k as i64)))
}

fn triangle(op: &'static str, x: &Graph, k: isize, relation: Op) -> Result<Graph> {
    let shape = x.shape()?;
    if shape.len() < 2 {
        return Err(Error::invalid(op, format!("shape {shape:?} has fewer than two axes")));
    }
    Ok(on_diagonal(op, x, shape, relation, k).choose(x, &x.like(0.0)))
}
