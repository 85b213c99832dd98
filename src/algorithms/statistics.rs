//! The reductions that are several simpler ones, put together so that nothing cancels or overflows.

use super::products::matmul;
use super::reductions::{Reduction, reduce};
use super::selection::vector_along;
use crate::element::Scalar;
use crate::error::Result;
use crate::graph::Graph;
use crate::layout::{Reindex, shape};
use ndarray::Axis;
use usm_kernels::DType;
use usm_kernels::ops::{Op, Reducer};

impl Reduction<'_> {
    /// The same reduction with its axes kept, so that the result broadcasts with the operand.
    pub(super) fn kept(self) -> Self {
        Self { keep: true, ..self }
    }

    /// The corrected two-pass algorithm. The second pass also sums the deviations, which takes out
    /// the rounding error of the mean.
    fn variance(self, x: &Graph, ddof: Scalar, skips_nan: bool) -> Result<Graph> {
        let (x, ddof) = (self.widen(x), ddof.as_f64());
        let terms = |terms: Graph| if skips_nan { terms.unless(&x.is_nan(), 0.0) } else { terms };
        let len = |over: Self| match skips_nan {
            true => over.count_numbers(&x).map(|count| count.cast(self.dtype.accumulator())),
            false => Ok(x.constant(self.len() as f64)),
        };
        let deviations = terms(&x - self.kept().total(terms(x.clone()))? / len(self.kept())?);
        let (squares, residual) =
            (self.total(&deviations * &deviations)?, self.plain_total(deviations)?);
        let corrected = &squares - &residual / len(self)? * &residual;
        let sum = squares.unless(&squares.predicate(Op::IsFinite), corrected.max(0.0));
        Ok(match skips_nan {
            true => (sum / (len(self)? - ddof)).unless(&len(self)?.le(ddof), f64::NAN),
            false => sum / (self.len() as f64 - ddof).clamp(0.0, f64::INFINITY),
        })
    }

    pub fn var(self, x: &Graph, ddof: Scalar) -> Result<Graph> {
        Ok(self.variance(x, ddof, false)?.cast(self.dtype))
    }

    pub fn std(self, x: &Graph, ddof: Scalar) -> Result<Graph> {
        Ok(self.variance(x, ddof, false)?.unary(Op::Sqrt).cast(self.dtype))
    }

    pub fn nanvar(self, x: &Graph, ddof: Scalar) -> Result<Graph> {
        Ok(self.variance(x, ddof, true)?.cast(self.dtype))
    }

    pub fn nanstd(self, x: &Graph, ddof: Scalar) -> Result<Graph> {
        Ok(self.variance(x, ddof, true)?.unary(Op::Sqrt).cast(self.dtype))
    }

    /// The weights broadcast to the operand, or else are a vector along its one reduced axis.
    pub fn weighted_mean(self, x: &Graph, weights: &Graph) -> Result<Graph> {
        let weights = match self.axes.count_ones() == 1 && weights.shape()?.len() == 1 {
            true => vector_along(self.op, x, self.axes.ilog2() as usize, weights),
            false => weights.clone(),
        };
        let weights = self.widen(&weights.on_queue_of(self.op, x)).broadcast(self.op, self.shape);
        Ok((self.total(self.widen(x) * &weights)? / self.total(weights)?).cast(self.dtype))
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

    /// The `p`-norm, of elements that are scaled so that their powers stay in range.
    pub fn vector_norm(self, x: &Graph, p: Scalar) -> Result<Graph> {
        let (p, sizes, real) = (p.as_f64(), self.widen(x).abs(), self.dtype.real());
        let over = Self { dtype: real.accumulator(), ..self };
        let extreme = |over: Self| match p > 0.0 {
            true => over.combine(Reducer::Max, std::slice::from_ref(&sizes), Some(0.0)),
            false => over.combine(Reducer::Min, std::slice::from_ref(&sizes), Some(f64::INFINITY)),
        };
        let usable = |size: Graph| size.unless(&(size.eq(0.0) | size.eq(f64::INFINITY)), 1.0);
        Ok(match p {
            0.0 => over.count_nonzero(&sizes)?,
            1.0 => over.total(sizes.clone())?,
            2.0 => self.norm(x)?,
            _ if p.is_infinite() => extreme(over)?,
            _ => {
                let powers =
                    (&sizes / usable(extreme(over.kept())?)).binary(Op::Pow, &sizes.constant(p));
                over.total(powers)?.binary(Op::Pow, &sizes.constant(p.recip()))
                    * usable(extreme(over)?)
            }
        }
        .cast(real))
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

/// The covariances of the rows of a matrix, in the type that sums accumulate in.
fn covariances(op: &'static str, x: &Graph, ddof: f64) -> Result<Graph> {
    shape::expect_rank(op, x.shape()?, 2)?;
    let (len, x) = (x.shape()?[1], x.cast(x.dtype()?.accumulator()));
    let centred =
        (&x - reduce(op, &x, Some(&[Axis(1)]), true, |rows| rows.mean(&x))).copy(op, None);
    let adjoint = centred.permute(op, &[1, 0]).conj();
    let divisor = x.constant((len as f64 - ddof).max(0.0));
    Ok(matmul(op, &centred, &adjoint)?.binary(Op::DivReal, &divisor))
}

pub(crate) fn cov(x: &Graph, ddof: Scalar) -> Result<Graph> {
    Ok(covariances("cov", x, ddof.as_f64())?.cast(x.dtype()?))
}

/// Pearson's coefficients, which are clamped to what rounding might take them past.
pub(crate) fn corrcoef(x: &Graph) -> Result<Graph> {
    let all = covariances("corrcoef", x, 0.0)?;
    let spread = all.view(|shape| Ok(Reindex::diagonal(shape))).unary(Op::Sqrt);
    Ok((&all / spread.insert_axis(1) / spread).max(-1.0).min(1.0).cast(x.dtype()?))
}
