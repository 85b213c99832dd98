//! Random numbers from Philox4x32-10, as graphs.

use super::selection::select_unchecked;
use super::sorting::{Direction, argsort};
use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::graph::{Graph, index_dtype};
use crate::layout::shape;
use crate::runtime::{MemorySpace, is_recording};
use std::fmt;
use std::ops::Bound;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use usm_kernels::DType;
use usm_kernels::ops::Op;

/// 128 random bits for each element: the low half and the high.
pub(crate) type Block = [Graph; 2];

fn word(n: u64) -> Graph {
    Graph::scalar(Scalar::new(n))
}

/// The block for each counter.
fn block(low: Graph, high: Graph, key: Graph) -> Block {
    let inputs = [low, high, key];
    [Op::PhiloxLow, Op::PhiloxHigh].map(|op| Graph::op(op, None, inputs.clone()))
}

/// In a recording: the parameters for the key and for an earlier count of draws, and that count.
type Parameters = AssertUnwindSafe<([Graph; 2], u64)>;

/// The state of a counter-based generator.
#[derive(Clone)]
pub(crate) struct Philox {
    pub key: u64,
    pub draws: u64,
    parameters: Option<Arc<Parameters>>,
}

impl PartialEq for Philox {
    fn eq(&self, other: &Self) -> bool {
        (self.key, self.draws) == (other.key, other.draws)
    }
}

impl Eq for Philox {}

impl fmt::Debug for Philox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Philox").field("key", &self.key).field("draws", &self.draws).finish()
    }
}

impl Philox {
    pub fn new(key: u64) -> Self {
        Self { key, draws: 0, parameters: None }
    }

    /// The same generator, with its state in parameters unless it has those of an outer recording.
    pub fn with_parameters(&self, parameter: impl FnMut(u64) -> Graph) -> Self {
        let new = Arc::new(AssertUnwindSafe(([self.key, self.draws].map(parameter), self.draws)));
        Self {
            parameters: self.parameters.clone().filter(|_| is_recording()).or(Some(new)),
            ..*self
        }
    }

    /// How far it has gone on from an earlier state that has parameters, if it has.
    pub fn draws_since(&self, earlier: &Self) -> Option<u64> {
        let (own, other) = self.parameters.as_ref().zip(earlier.parameters.as_ref())?;
        self.draws.checked_sub(earlier.draws).filter(|_| Arc::ptr_eq(own, other))
    }

    pub fn skip(&mut self, draws: u64) {
        self.draws += draws;
    }

    /// A new block for each element of a shape.
    pub fn draw(&mut self, op: &'static str, shape: &[usize], space: MemorySpace) -> Block {
        let [low, high, key] = self.counters(op, shape, space);
        block(low, high, key)
    }

    /// [`Self::draw`], where a graph lives.
    pub fn draw_beside(
        &mut self,
        op: &'static str,
        shape: &[usize],
        like: &Graph,
    ) -> Result<Block> {
        Ok(self.draw(op, shape, Graph::space_of(op, &[like])?))
    }

    /// The two words of a new counter for each element of a shape, and the key.
    pub fn counters(
        &mut self,
        op: &'static str,
        shape: &[usize],
        space: MemorySpace,
    ) -> [Graph; 3] {
        let positions = shape::check(op, shape, 1).map(|()| {
            let (all, dtype) = ((1 << shape.len()) - 1, index_dtype(shape::count(shape)));
            Graph::located(space).iota(op, shape, all, dtype)
        });
        let (draws, key) = match self.parameters.as_deref() {
            None => (word(self.draws), word(self.key)),
            Some(AssertUnwindSafe(([key, draws], then))) => {
                (draws.binary(Op::Add, &word(self.draws - then)), key.clone())
            }
        };
        self.draws += 1;
        [Graph::from(positions).cast(DType::U64), draws, key]
    }
}

/// The top bits of a word of 64 for an `f64`, else of its low word of 32, as a fraction of `dtype`.
fn fraction(bits: &Graph, dtype: DType, digits: u32) -> Graph {
    let (bits, signed) = if dtype == DType::F64 {
        (bits.clone(), DType::I64)
    } else {
        (bits.cast(DType::U32), DType::I32)
    };
    let top = bits
        .binary(Op::Shr, &bits.integer(8 * signed.size() - digits as usize))
        .cast(signed)
        .cast(dtype);
    top.binary(Op::Mul, &top.constant(0.5f64.powi(digits as i32)))
}

fn digits(dtype: DType) -> u32 {
    match dtype {
        DType::Bf16 => half::bf16::MANTISSA_DIGITS,
        DType::F16 => half::f16::MANTISSA_DIGITS,
        DType::F32 => f32::MANTISSA_DIGITS,
        _ => f64::MANTISSA_DIGITS,
    }
}

pub(crate) fn uniform([bits, _]: Block, dtype: DType) -> Graph {
    fraction(&bits, dtype.accumulator(), digits(dtype)).cast(dtype)
}

/// The order that sorts a random key for each element.
pub(crate) fn permutation([keys, _]: Block) -> Graph {
    argsort("permutation", &keys, 0, Direction::Ascending)
}

/// The slices along an axis, in the order of a permutation.
pub(crate) fn shuffled(generator: &mut Philox, x: &Graph, axis: usize) -> Result<Graph> {
    let len = shape::len_of("shuffled", x.shape()?, axis)?;
    let order = permutation(generator.draw_beside("shuffled", &[len], x)?);
    // SAFETY: a permutation has only positions along the axis.
    Ok(unsafe { select_unchecked(x, axis, &order) })
}

/// A fraction above 0, for a logarithm. More bits than the type holds lengthen its tail.
pub(super) fn positive_fraction(bits: &Graph, dtype: DType) -> Graph {
    let digits = 8 * dtype.size() as u32 - 1;
    fraction(bits, dtype, digits) + 0.5f64.powi(digits as i32 + 1)
}

/// By the transform of Box and Muller.
pub(crate) fn normal([first, second]: Block, dtype: DType) -> Graph {
    let wide = dtype.accumulator();
    let level = positive_fraction(&first, wide);
    let radius = level.unary(Op::Ln).binary(Op::Mul, &level.constant(-2.0)).unary(Op::Sqrt);
    let angle = fraction(&second, wide, digits(wide))
        .binary(Op::Mul, &level.constant(std::f64::consts::TAU));
    radius.binary(Op::Mul, &angle.unary(Op::Cos)).cast(dtype)
}

/// All 128 bits as a fraction, times the number of values, so that no bias can be measured.
pub(crate) fn integers(
    [low, high]: Block,
    dtype: DType,
    bounds: [Bound<Scalar>; 2],
) -> Result<Graph> {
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
    let rest = high.binary(Op::Mul, &count);
    let carry = rest
        .binary(Op::Add, &low.binary(Op::MulHigh, &count))
        .compare(Op::Less, &rest)
        .cast(DType::U64);
    Ok(high
        .binary(Op::MulHigh, &count)
        .binary(Op::Add, &carry)
        .binary(Op::Add, &word(first as u64))
        .cast(dtype))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Expr, Queue, UsmArray};
    use ndarray::Ix1;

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
            let halves = block(counter.expr().graph, word(high), word(key))
                .map(|half| Expr::<u64, Ix1>::new(half).to_vec());
            assert_eq!(halves.map(Result::unwrap), [[first], [second]]);
        }
        Ok(())
    }
}
