//! Value range analysis: bounds on a graph's integers that follow from its operators alone. An
//! index that is known to be in range needs no check, and so no wait for the device.

use super::Graph;
use super::node::{Kind, Node};
use usm_kernels::DType;
use usm_kernels::ops::{Op, Reducer};

/// How many operators deep it looks.
const DEPTH: usize = 7;

/// The least and the greatest value.
type Range = (i128, i128);

impl Graph {
    /// Bounds on the elements of a graph of integers.
    pub(crate) fn range(&self) -> Option<Range> {
        self.node().ok().and_then(|node| range(node, DEPTH))
    }
}

/// `None` for floats.
fn range(node: &Node, depth: usize) -> Option<Range> {
    let all = (!node.dtype.is_inexact()).then(|| node.dtype.storage().range())?;
    // A result that may leave its type wraps.
    let fits = |own: &Range| all.0 <= own.0 && own.1 <= all.1;
    Some(depth.checked_sub(1).and_then(|depth| exact(node, depth)).filter(fits).unwrap_or(all))
}

/// Bounds that hold if nothing wraps at this node.
fn exact(node: &Node, depth: usize) -> Option<Range> {
    let input = |at: usize| range(&node.inputs[at], depth);
    let both = |f: fn(Range, Range) -> Option<Range>| f(input(0)?, input(1)?);
    match &node.kind {
        Kind::Scalar(value, None) => value.as_integer().map(|n| (n, n)),
        Kind::Iota(strides) => {
            let steps = node.shape.iter().zip(strides);
            Some((
                0,
                steps.map(|(len, &stride)| len.saturating_sub(1) as i128 * stride as i128).sum(),
            ))
        }
        Kind::View(_) | Kind::Copy => input(0),
        Kind::Gather(indexing) => input(indexing.axes.len()),
        Kind::Reduce { reducer: Reducer::Min | Reducer::Max, .. } => input(0),
        Kind::Reduce { reducer: Reducer::ArgMin | Reducer::ArgMax, .. } => input(1),
        Kind::Op(_) if node.dtype == DType::Bool => Some((0, 1)),
        Kind::Op(Op::Cast) => input(0),
        Kind::Op(Op::IfElse) => input(1).zip(input(2)).map(|(x, y)| (x.0.min(y.0), x.1.max(y.1))),
        Kind::Op(Op::Add) => both(|x, y| Some((x.0 + y.0, x.1 + y.1))),
        Kind::Op(Op::Sub) => both(|x, y| Some((x.0 - y.1, x.1 - y.0))),
        Kind::Op(Op::Mul) => both(|x, y| {
            (x.0 >= 0 && y.0 >= 0).then(|| (x.0.saturating_mul(y.0), x.1.saturating_mul(y.1)))
        }),
        Kind::Op(Op::Minimum) => both(|x, y| Some((x.0.min(y.0), x.1.min(y.1)))),
        Kind::Op(Op::Maximum) => both(|x, y| Some((x.0.max(y.0), x.1.max(y.1)))),
        Kind::Op(Op::BitAnd) => {
            both(|x, y| [x, y].into_iter().filter(|x| x.0 >= 0).map(|x| (0, x.1)).min())
        }
        Kind::Op(Op::Div | Op::FloorDivide) => {
            both(|x, y| (x.0 >= 0 && y.0 > 0).then(|| (x.0 / y.1, x.1 / y.0)))
        }
        Kind::Op(Op::Rem) => {
            both(|x, y| (y.0 > 0).then(|| (x.0.clamp(1 - y.1, 0), x.1.clamp(0, y.1 - 1))))
        }
        Kind::Op(Op::Remainder) => input(1).filter(|y| y.0 > 0).map(|y| (0, y.1 - 1)),
        _ => None,
    }
}
