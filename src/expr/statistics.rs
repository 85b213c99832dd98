//! The reductions that are several simpler ones, put together so that nothing cancels or overflows.

use super::reduce::Over;
use crate::element::Scalar;
use crate::error::Result;
use crate::layout::Reindex;
use crate::plan::Graph;
use usm_kernels::DType;
use usm_kernels::ops::{Op, Reducer};

impl Over<'_> {
    /// The same reduction with its axes kept, so that the result broadcasts with the operand.
    fn kept(self) -> Self {
        Self { keep: true, ..self }
    }

    /// Two passes. The second also sums the gaps, which takes out the rounding error of the mean.
    fn spread(self, x: &Graph, ddof: Scalar) -> Result<Graph> {
        let x = self.widen(x);
        let len = x.like(self.len() as f64);
        let gaps = x.with(Op::Sub, &self.kept().total(x.clone())?.with(Op::Div, &len));
        let (squares, drift) = (self.total(gaps.with(Op::Mul, &gaps))?, self.plain_total(gaps)?);
        let mended = squares.with(Op::Sub, &drift.with(Op::Div, &len).with(Op::Mul, &drift));
        let sum =
            squares.is(Op::IsFinite).choose(&mended.with(Op::Maximum, &x.like(0.0)), &squares);
        Ok(sum
            .with(Op::Div, &x.like((self.len() as f64 - ddof.as_f64()).clamp(0.0, f64::INFINITY))))
    }

    pub fn var(self, x: &Graph, ddof: Scalar) -> Result<Graph> {
        Ok(self.spread(x, ddof)?.cast(self.dtype))
    }

    pub fn std(self, x: &Graph, ddof: Scalar) -> Result<Graph> {
        Ok(self.spread(x, ddof)?.map(Op::Sqrt).cast(self.dtype))
    }

    /// The greatest elements each bring 1 to the shifted sum. They are counted apart, so that
    /// `ln_1p` sees the other terms however small those are.
    pub fn logsumexp(self, x: &Graph) -> Result<Graph> {
        let (x, none) = (self.widen(x), Some(f64::NEG_INFINITY));
        let greatest = self.kept().combine(Reducer::Max, std::slice::from_ref(&x), none)?;
        let is_greatest = x.test(Op::Equal, &greatest);
        let terms = is_greatest.choose(&x.like(0.0), &x.with(Op::Sub, &greatest).map(Op::Exp));
        let ties = self.plain_total(is_greatest.cast(self.dtype.accumulator()))?;
        let rest = self.plain_total(terms)?.with(Op::Add, &ties.with(Op::Sub, &x.like(1.0)));
        let is_gone = |axis: usize| !self.keep && self.axes >> axis & 1 == 1;
        let greatest = greatest.view(|shape| Ok(Reindex::squeeze(shape, is_gone)));
        Ok(rest.map(Op::Ln1p).with(Op::Add, &greatest).cast(self.dtype))
    }

    /// One pass, which sums the squares at three scales and keeps the one that stayed in range.
    pub fn norm(self, x: &Graph) -> Result<Graph> {
        let (real, x) = (self.dtype.accumulator().real(), self.widen(x));
        let ops = if self.dtype.is_complex() { &[Op::Re, Op::Im][..] } else { &[Op::Re] };
        let parts: Vec<_> = ops.iter().map(|&op| Graph::op(op, Some(real), [x.clone()])).collect();
        let power = |exponent: i32| parts[0].like(2f64.powi(exponent));
        let root = |exponent: i32| {
            let scaled = parts
                .iter()
                .map(|x| if exponent == 0 { x.clone() } else { x.with(Op::Mul, &power(exponent)) });
            let squares = scaled.map(|x| x.with(Op::Mul, &x)).reduce(|a, b| a.with(Op::Add, &b));
            Result::<_>::Ok(
                self.total(squares.expect("there is a part"))?
                    .map(Op::Sqrt)
                    .with(Op::Mul, &power(-exponent)),
            )
        };
        let (scale, tiny) = if real == DType::F64 { (700, -250) } else { (90, -30) };
        let plain = root(0)?;
        let small = plain.test(Op::Less, &power(tiny)).choose(&root(scale)?, &plain);
        Ok(plain.is(Op::IsInfinite).choose(&root(-scale)?, &small).cast(self.dtype.real()))
    }
}
