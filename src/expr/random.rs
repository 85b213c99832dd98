//! Random numbers as expressions.

use super::Expr;
use super::create::index_dtype;
use crate::element::{Float, Integer, Scalar, dtype};
use crate::error::{Error, Result};
use crate::layout::shape;
use crate::plan::{Direction, Graph};
use crate::runtime::{Place, Placement};
use ndarray::{Dimension, IntoDimension, Ix1};
use std::ops::{Bound, RangeBounds};
use usm_kernels::DType;
use usm_kernels::ops::Op;

/// A source of random numbers: Philox4x32-10. It is not for secrets.
///
/// A draw is an expression, so it fuses and takes no memory, and it has the same values however
/// often it is evaluated. The seed is the key. The counter of an element is its row-major position
/// in its low 64 bits, and the number of draws before in its high 64.
///
/// ```
/// # use usm_ndarray::prelude::*;
/// # let queue = Queue::new()?;
/// let mut rng = Rng::new(42);
/// let [x, y] = [(); 2].map(|()| rng.uniform::<f32, _>(100_000, &queue));
/// let hits = (x.pow2() + y.pow2()).less(1.0).count_nonzero().item()?;
/// assert!((hits as f32 / 25_000.0 - std::f32::consts::PI).abs() < 0.03);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rng {
    seed: u64,
    draws: u64,
}

fn word(n: u64) -> Graph {
    Graph::scalar(Scalar::new(n))
}

/// The low and the high half of the block for each counter.
fn block(low: Graph, high: u64, key: u64) -> [Graph; 2] {
    let inputs = [low, word(high), word(key)];
    [Op::PhiloxLow, Op::PhiloxHigh].map(|op| Graph::op(op, None, inputs.clone()))
}

/// The top bits of a word of 64 for an `f64`, else of its low word of 32, as a fraction of `dtype`.
fn fraction(bits: &Graph, dtype: DType, digits: u32) -> Graph {
    let (bits, signed) = if dtype == DType::F64 {
        (bits.clone(), DType::I64)
    } else {
        (bits.cast(DType::U32), DType::I32)
    };
    let top =
        bits.with(Op::Shr, &bits.int(8 * signed.size() - digits as usize)).cast(signed).cast(dtype);
    top.with(Op::Mul, &top.like(0.5f64.powi(digits as i32)))
}

fn digits(dtype: DType) -> u32 {
    match dtype {
        DType::Bf16 => half::bf16::MANTISSA_DIGITS,
        DType::F16 => half::f16::MANTISSA_DIGITS,
        DType::F32 => f32::MANTISSA_DIGITS,
        _ => f64::MANTISSA_DIGITS,
    }
}

/// By the transform of Box and Muller.
fn normal([first, second]: [Graph; 2], dtype: DType) -> Graph {
    let wide = dtype.accumulator();
    // More bits than the type holds lengthen the tails, and half of the last keeps 0 out.
    let bits = 8 * wide.size() as u32 - 1;
    let level = fraction(&first, wide, bits);
    let level = level.with(Op::Add, &level.like(0.5f64.powi(bits as i32 + 1)));
    let radius = level.map(Op::Ln).with(Op::Mul, &level.like(-2.0)).map(Op::Sqrt);
    let angle =
        fraction(&second, wide, digits(wide)).with(Op::Mul, &level.like(std::f64::consts::TAU));
    radius.with(Op::Mul, &angle.map(Op::Cos)).cast(dtype)
}

/// All 128 bits as a fraction, times the number of values, so that no bias can be measured.
fn integers([low, high]: [Graph; 2], dtype: DType, bounds: [Bound<Scalar>; 2]) -> Result<Graph> {
    let (least, greatest) = dtype.storage().range();
    let end = |bound: Bound<Scalar>, inwards: i128, open: i128| match bound
        .map(|x| x.as_integer().unwrap_or(0))
    {
        Bound::Included(n) => n,
        Bound::Excluded(n) => n + inwards,
        Bound::Unbounded => open,
    };
    let (first, last) = (end(bounds[0], 1, least), end(bounds[1], -1, greatest));
    if first > last {
        return Err(Error::invalid("integers", format!("there are none from {first} to {last}")));
    }
    let Ok(count) = u64::try_from(last - first + 1).map(word) else { return Ok(high.cast(dtype)) };
    let rest = high.with(Op::Mul, &count);
    let carry =
        rest.with(Op::Add, &low.with(Op::MulHigh, &count)).test(Op::Less, &rest).cast(DType::U64);
    Ok(high
        .with(Op::MulHigh, &count)
        .with(Op::Add, &carry)
        .with(Op::Add, &word(first as u64))
        .cast(dtype))
}

impl Rng {
    /// The same seed gives the same draws, in the same order, in every run.
    pub fn new(seed: u64) -> Self {
        Self { seed, draws: 0 }
    }

    fn draw(&mut self, op: &'static str, shape: &[usize], place: Place) -> [Graph; 2] {
        let positions = shape::check(op, shape, 1).map(|()| {
            Graph::place(place).count(
                op,
                shape,
                (1 << shape.len()) - 1,
                index_dtype(shape::count(shape)),
            )
        });
        self.draws += 1;
        block(Graph::from(positions).cast(DType::U64), self.draws - 1, self.seed)
    }

    /// Evenly spread over `[0, 1)`, with the same bits on every device.
    #[doc(alias = "random", alias = "rand")]
    pub fn uniform<T: Float, E: IntoDimension>(
        &mut self,
        shape: E,
        at: impl Placement,
    ) -> Expr<'static, T, E::Dim> {
        let ([bits, _], dtype) =
            (self.draw("uniform", shape.into_dimension().slice(), Place::of(at)), dtype::<T>());
        Expr::new(fraction(&bits, dtype.accumulator(), digits(dtype)).cast(dtype))
    }

    /// From the normal distribution of mean 0 and variance 1. Devices may differ in the last bits.
    #[doc(alias = "standard_normal", alias = "randn")]
    pub fn normal<T: Float, E: IntoDimension>(
        &mut self,
        shape: E,
        at: impl Placement,
    ) -> Expr<'static, T, E::Dim> {
        Expr::new(normal(
            self.draw("normal", shape.into_dimension().slice(), Place::of(at)),
            dtype::<T>(),
        ))
    }

    /// Evenly spread over a range such as `0..6` or `1..=6`, and the same on every device.
    #[doc(alias = "randint")]
    pub fn integers<T: Integer, E: IntoDimension>(
        &mut self,
        range: impl RangeBounds<T>,
        shape: E,
        at: impl Placement,
    ) -> Expr<'static, T, E::Dim> {
        let bits = self.draw("integers", shape.into_dimension().slice(), Place::of(at));
        let bounds =
            [range.start_bound(), range.end_bound()].map(|bound| bound.map(|&n| Scalar::new(n)));
        Expr::new(integers(bits, dtype::<T>(), bounds).into())
    }

    /// The numbers below `n` in a random order, which is the same on every device.
    pub fn permutation(&mut self, n: usize, at: impl Placement) -> Expr<'static, i64, Ix1> {
        let [keys, _] = self.draw("permutation", &[n], Place::of(at));
        Expr::new(keys.sort("permutation", 0, Direction::Ascending, true))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Queue, UsmArray};

    /// The known answers that Random123 publishes: counter, key and block, in words of 32 bits.
    #[rustfmt::skip]
    const ANSWERS: [[u32; 10]; 3] = [
        [0, 0, 0, 0, 0, 0, 0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8],
        [!0, !0, !0, !0, !0, !0, 0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd],
        [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0,
            0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
    ];

    #[test]
    fn philox_gives_its_published_answers() -> Result<()> {
        let queue = Queue::new()?;
        for words in ANSWERS {
            let [low, high, key, first, second] = std::array::from_fn(|i| {
                u64::from(words[2 * i]) | u64::from(words[2 * i + 1]) << 32
            });
            let counter = UsmArray::from_slice(&[low], &queue)?;
            let halves = block(counter.expr().graph, high, key)
                .map(|half| Expr::<u64, Ix1>::new(half).to_vec());
            assert_eq!(halves.map(Result::unwrap), [[first], [second]]);
        }
        Ok(())
    }
}
