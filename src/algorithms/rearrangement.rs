//! Rolls, repeats and pads. They compute positions and read there, so they fuse.

use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::layout::{AxisMap, Reindex, Shape, shape};
use usm_kernels::DType;
use usm_kernels::ops::Op;

/// What [`Expr::pad`](crate::Expr::pad) puts beyond the ends of an axis. Here `1 2 3` gets two on
/// each side.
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

impl<T> Pad<T> {
    pub(crate) fn map<U>(self, f: impl FnOnce(T) -> U) -> Pad<U> {
        match self {
            Self::Constant(value) => Pad::Constant(f(value)),
            Self::Edge => Pad::Edge,
            Self::Reflect => Pad::Reflect,
            Self::Symmetric => Pad::Symmetric,
            Self::Wrap => Pad::Wrap,
        }
    }
}

pub(crate) fn roll(x: &Graph, axis: usize, shift: isize) -> Result<Graph> {
    let (op, shape) = ("roll", x.shape()?);
    let len = shape::len_of(op, shape, axis)?;
    let to = x.coordinate(op, shape, axis);
    let shift = shift.rem_euclid(len.max(1) as isize) as usize;
    let back = to.binary(Op::Sub, &to.integer(shift));
    let from = to
        .compare(Op::Less, &to.integer(shift))
        .if_else(&back.binary(Op::Add, &to.integer(len)), &back);
    // SAFETY: `from` is the coordinate less `shift`, modulo the length.
    Ok(unsafe { x.gather(op, shape, &[(axis, from)], None) })
}

pub(crate) fn repeat(x: &Graph, axis: usize, count: usize) -> Result<Graph> {
    let (op, shape) = ("repeat", x.shape()?);
    shape::len_of(op, shape, axis)?;
    let counts: Shape = (0..shape.len()).map(|at| if at == axis { count } else { 1 }).collect();
    repeated(op, x, &counts, false)
}

pub(crate) fn tile(x: &Graph, counts: &[usize]) -> Result<Graph> {
    repeated("tile", x, counts, true)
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

pub(crate) fn pad(x: &Graph, widths: &[(usize, usize)], mode: Pad<Scalar>) -> Result<Graph> {
    let (op, old) = ("pad", x.shape()?);
    shape::expect_rank(op, old, widths.len())?;
    let grow = |(len, width): (&usize, &(usize, usize))| {
        len.saturating_add(width.0).saturating_add(width.1)
    };
    let new: Shape = old.iter().zip(widths).map(grow).collect();
    shape::check(op, &new, 2)?;
    let (mut positions, mut is_inside) = (Vec::new(), Graph::scalar(Scalar::new(true)));
    for axis in (0..old.len()).filter(|&axis| new[axis] != old[axis]) {
        let (len, to) = (old[axis], x.coordinate(op, &new, axis).cast(DType::I64));
        let at = to.binary(Op::Sub, &to.integer(widths[axis].0));
        let nearest =
            at.binary(Op::Maximum, &at.integer(0)).binary(Op::Minimum, &at.integer(len.max(1) - 1));
        // Within one period of the axis, a remainder needs no division.
        let cycle = |period: usize| match at.integer(period.max(1)) {
            period if widths[axis].0.max(widths[axis].1) + 2 > len => {
                at.binary(Op::Remainder, &period)
            }
            period => {
                let past = at.compare(Op::Less, &period).if_else(&at, &at.binary(Op::Sub, &period));
                at.compare(Op::Less, &at.integer(0)).if_else(&at.binary(Op::Add, &period), &past)
            }
        };
        let mirrored = |period, mirror| {
            let phase = cycle(period);
            phase.binary(Op::Minimum, &at.integer(mirror).binary(Op::Sub, &phase))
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
        is_inside = is_inside.binary(Op::BitAnd, &at.compare(Op::Equal, &nearest));
    }
    // SAFETY: each position is clamped to its axis, or reduced modulo a period that stays in it.
    let inside = || unsafe { x.gather(op, &new, &positions, None) };
    Ok(match mode {
        _ if positions.is_empty() => x.clone(),
        Pad::Constant(value) if old.contains(&0) => Graph::fill(op, [x.clone()], &new, value),
        Pad::Constant(value) => is_inside.if_else(&inside(), &Graph::scalar(value)),
        _ => inside(),
    })
}
