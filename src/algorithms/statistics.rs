//! The reductions that are several simpler ones, put together so that nothing cancels or overflows.

use super::reductions::Reduction;
use crate::element::Scalar;
use crate::error::Result;
use crate::graph::Graph;
use crate::layout::Reindex;
use usm_kernels::DType;
use usm_kernels::ops::{Op, Reducer};

impl Reduction<'_> {
    /// The same reduction with its axes kept, so that the result broadcasts with the operand.
    fn kept(self) -> Self {
        Self { keep: true, ..self }
    }

    /// The corrected two-pass algorithm. The second pass also sums the deviations, which takes out
    /// the rounding error of the mean.
    fn variance(self, x: &Graph, ddof: Scalar) -> Result<Graph> {
        let x = self.widen(x);
        let len = x.constant(self.len() as f64);
        let deviations = x.binary(Op::Sub, &self.kept().total(x.clone())?.binary(Op::Div, &len));
        let (squares, residual) =
            (self.total(deviations.binary(Op::Mul, &deviations))?, self.plain_total(deviations)?);
        let corrected =
            squares.binary(Op::Sub, &residual.binary(Op::Div, &len).binary(Op::Mul, &residual));
        let sum = squares
            .predicate(Op::IsFinite)
            .if_else(&corrected.binary(Op::Maximum, &x.constant(0.0)), &squares);
        Ok(sum.binary(
            Op::Div,
            &x.constant((self.len() as f64 - ddof.as_f64()).clamp(0.0, f64::INFINITY)),
        ))
    }

    pub fn var(self, x: &Graph, ddof: Scalar) -> Result<Graph> {
        Ok(self.variance(x, ddof)?.cast(self.dtype))
    }

    pub fn std(self, x: &Graph, ddof: Scalar) -> Result<Graph> {
        Ok(self.variance(x, ddof)?.unary(Op::Sqrt).cast(self.dtype))
    }

    /// The greatest elements each bring 1 to the shifted sum. They are counted apart, so that
    /// `ln_1p` sees the other terms however small those are.
    pub fn logsumexp(self, x: &Graph) -> Result<Graph> {
        let (x, none) = (self.widen(x), Some(f64::NEG_INFINITY));
        let greatest = self.kept().combine(Reducer::Max, std::slice::from_ref(&x), none)?;
        let is_greatest = x.compare(Op::Equal, &greatest);
        let terms =
            is_greatest.if_else(&x.constant(0.0), &x.binary(Op::Sub, &greatest).unary(Op::Exp));
        let ties = self.plain_total(is_greatest.cast(self.dtype.accumulator()))?;
        let rest =
            self.plain_total(terms)?.binary(Op::Add, &ties.binary(Op::Sub, &x.constant(1.0)));
        let is_gone = |axis: usize| !self.keep && self.axes >> axis & 1 == 1;
        let greatest = greatest.view(|shape| Ok(Reindex::squeeze(shape, is_gone)));
        Ok(rest.unary(Op::Ln1p).binary(Op::Add, &greatest).cast(self.dtype))
    }

    /// Blue's algorithm: one pass, which sums the squares at three scales and keeps the one that
    /// stayed in range.
    pub fn norm(self, x: &Graph) -> Result<Graph> {
        let (real, x) = (self.dtype.accumulator().real(), self.widen(x));
        let ops = if self.dtype.is_complex() { &[Op::Re, Op::Im][..] } else { &[Op::Re] };
        let parts: Vec<_> = ops.iter().map(|&op| Graph::op(op, Some(real), [x.clone()])).collect();
        let power = |exponent: i32| parts[0].constant(2f64.powi(exponent));
        let root = |exponent: i32| {
            let scaled = parts.iter().map(|x| {
                if exponent == 0 { x.clone() } else { x.binary(Op::Mul, &power(exponent)) }
            });
            let squares =
                scaled.map(|x| x.binary(Op::Mul, &x)).reduce(|a, b| a.binary(Op::Add, &b));
            Result::<_>::Ok(
                self.total(squares.expect("there is a part"))?
                    .unary(Op::Sqrt)
                    .binary(Op::Mul, &power(-exponent)),
            )
        };
        let (scale, tiny) = if real == DType::F64 { (700, -250) } else { (90, -30) };
        let plain = root(0)?;
        let small = plain.compare(Op::Less, &power(tiny)).if_else(&root(scale)?, &plain);
        Ok(plain.predicate(Op::IsInfinite).if_else(&root(-scale)?, &small).cast(self.dtype.real()))
    }
}
