//! Elementwise functions that are several operators.

use super::reductions::reduce;
use crate::element::Scalar;
use crate::graph::Graph;
use ndarray::Axis;
use usm_kernels::ops::Op;

/// `x` times a constant, which is not rounded to a 16-bit float first.
pub(crate) fn scaled(x: &Graph, factor: f64) -> Graph {
    x.and_then(|node| {
        let wide = x.cast(node.dtype.accumulator());
        Ok(wide.binary(Op::Mul, &wide.constant(factor)).cast(node.dtype))
    })
}

/// Up to this power, each has a kernel of its own.
const MAX_UNROLLED_POWER: u32 = 8;

/// `x` to the power `n` by repeated squaring, unless `n` is 0. The bits of a large `n` are scalars.
fn by_squaring(x: &Graph, n: u32) -> Option<Graph> {
    let squares = std::iter::successors(Some(x.clone()), |x| Some(x.binary(Op::Mul, x)));
    let bits = u32::BITS - n.leading_zeros();
    if n <= MAX_UNROLLED_POWER {
        let factors = squares.zip(0..bits).filter(|(_, bit)| n >> bit & 1 == 1);
        return factors.map(|factor| factor.0).reduce(|product, x| product.binary(Op::Mul, &x));
    }
    let is = |value: bool| Graph::scalar(Scalar::new(value));
    let later = squares.zip(0..bits.next_multiple_of(4)).skip(1);
    Some(later.fold(x.clone(), |product, (square, bit)| {
        let more = is(n >> bit & 1 == 1).if_else(&product.binary(Op::Mul, &square), &product);
        is(n.trailing_zeros() == bit).if_else(&square, &more)
    }))
}

pub(crate) fn powi(x: &Graph, n: i32) -> Graph {
    let recip = |x: &Graph| x.constant(1.0).binary(Op::Div, x);
    x.and_then(|node| {
        Ok(match by_squaring(&x.cast(node.dtype.accumulator()), n.unsigned_abs()) {
            None => Graph::fill("powi", [x.clone()], &node.shape, Scalar::nearest(node.dtype, 1.0)),
            Some(power) if n > 0 => power.cast(node.dtype),
            Some(power) if node.dtype.is_float() => recip(&power).cast(node.dtype),
            // A complex power that overflowed has NaN for a reciprocal.
            Some(power) if node.dtype.is_complex() => {
                let small = by_squaring(&recip(x), n.unsigned_abs()).expect("n is not 0");
                power.predicate(Op::IsFinite).if_else(&recip(&power), &small)
            }
            // An integer power that wraps to 1 would have a reciprocal.
            Some(_) => powi(&recip(x), 2 - (n & 1)),
        })
    })
}

pub(crate) fn is_close(x: &Graph, y: &Graph, [rtol, atol]: [Scalar; 2]) -> Graph {
    x.and_then(|node| {
        let wide = node.dtype.accumulator();
        let (x, y, size) =
            (x.cast(wide), y.cast(wide), |x: Graph| Graph::op(Op::Abs, Some(wide.real()), [x]));
        let [rtol, atol] = [rtol, atol]
            .map(|tolerance| Graph::scalar(Scalar::nearest(wide.real(), tolerance.as_f64())));
        let bound = size(y.clone()).binary(Op::Mul, &rtol).binary(Op::Add, &atol);
        let is_within = size(x.binary(Op::Sub, &y)).compare(Op::LessEqual, &bound);
        let is_finite = y.predicate(Op::IsFinite);
        Ok(is_within.binary(Op::BitAnd, &is_finite).binary(Op::BitOr, &x.compare(Op::Equal, &y)))
    })
}

pub(crate) fn all_close(
    x: &Graph,
    y: &Graph,
    tolerances: [Scalar; 2],
    axes: Option<&[Axis]>,
    keep: bool,
) -> Graph {
    let each = is_close(x, y, tolerances);
    reduce("all_close", &each, axes, keep, |over| over.all(&each))
}
