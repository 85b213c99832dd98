//! The reducers, as monoids: each one's state, its identity, and how two states combine.

use super::exponent::{self, MAX_FACTORS, MAX_GROUP_FACTORS};
use super::{Elem, ElemVar, Op};
use crate::DType;
use crate::ir::{Binary, Builder, Ty};
use smallvec::SmallVec;

/// A partial result of a reduction. Each [`Reducer`] says what its elements are, if it has several.
pub type State<'b> = SmallVec<[Elem<'b>; 2]>;

/// The types of the elements of a state.
pub type StateTypes = SmallVec<[DType; 2]>;

/// The scale of a [`Reducer::ScaledSum`]. A sum of finite floats times this cannot overflow within
/// 2^48 terms.
pub const SUM_SCALE: f64 = 1.0 / (1u64 << 48) as f64;

/// Variables that hold a state.
pub struct StateVar<'b>(SmallVec<[ElemVar<'b>; 2]>);

impl<'b> StateVar<'b> {
    /// Declares the variables, with an initial state.
    pub fn new(first: &[Elem<'b>]) -> Self {
        Self(first.iter().map(|elem| elem.var()).collect())
    }

    /// The current state.
    pub fn get(&self) -> State<'b> {
        self.0.iter().map(|var| var.get()).collect()
    }

    /// Assigns a state.
    pub fn set(&self, state: &[Elem<'b>]) {
        self.0.iter().zip(state).for_each(|(var, &elem)| var.set(elem));
    }
}

/// A way to combine many elements into one. None depends on their order, apart from rounding.
/// Operands are never 16-bit floats: those are widened first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reducer {
    /// The sum, of integers or of floats whose partial sums overflow only if the result does.
    Sum,
    /// The sum of any floats. Its state is the plain sum, and the sum of the terms times
    /// [`SUM_SCALE`], which gives the result where the plain one is not finite.
    ScaledSum,
    /// The product. For floats, its state is a significand and an exponent.
    Product,
    /// The least, or NaN.
    Min,
    /// The greatest, or NaN.
    Max,
    /// The logarithm of the sum of the exponentials.
    LogAddExp,
    /// Takes values and indices, and gives the least index of a NaN, else of a least value.
    ArgMin,
    /// Takes values and indices, and gives the least index of a NaN, else of a greatest value.
    ArgMax,
    /// Takes keys and values, and gives the sum of the values that have the greatest key. Along
    /// sorted keys, its scan is a segmented sum.
    SumOfLast,
}

impl Reducer {
    /// Every reducer.
    #[rustfmt::skip]
    pub const ALL: &[Self] = &[
        Self::Sum, Self::ScaledSum, Self::Product, Self::Min, Self::Max, Self::LogAddExp,
        Self::ArgMin, Self::ArgMax, Self::SumOfLast,
    ];

    /// Whether its first operand may have this type.
    pub fn takes(self, dtype: DType) -> bool {
        !dtype.is_half()
            && self.operators().0.result(dtype).is_some()
            && (self != Self::ScaledSum || dtype.is_inexact())
    }

    /// The name that users know it by.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sum | Self::ScaledSum | Self::SumOfLast => "sum",
            Self::Product => "product",
            Self::Min => "min",
            Self::Max => "max",
            Self::LogAddExp => "logsumexp",
            Self::ArgMin => "argmin",
            Self::ArgMax => "argmax",
        }
    }

    /// The number of its operands.
    pub fn arity(self) -> usize {
        1 + usize::from(self.keyed().is_some())
    }

    /// For a reducer of keys and values: the reducer that finds the best key, and the one that
    /// combines the values that have it.
    pub fn keyed(self) -> Option<(Self, Self)> {
        match self {
            Self::ArgMin => Some((Self::Min, Self::Min)),
            Self::ArgMax => Some((Self::Max, Self::Min)),
            Self::SumOfLast => Some((Self::Max, Self::Sum)),
            _ => None,
        }
    }

    /// The operator that combines first operands, and the primitive for a work-group instruction,
    /// if there is one.
    fn operators(self) -> (Op, Option<Binary>) {
        match self {
            Self::Sum | Self::ScaledSum => (Op::Add, Some(Binary::Add)),
            Self::Product => (Op::Mul, Some(Binary::Mul)),
            Self::Min | Self::ArgMin => (Op::Minimum, Some(Binary::Min)),
            Self::Max | Self::ArgMax | Self::SumOfLast => (Op::Maximum, Some(Binary::Max)),
            Self::LogAddExp => (Op::LogAddExp, None),
        }
    }

    /// Whether it is [`Self::Sum`] or [`Self::ScaledSum`].
    pub fn is_sum(self) -> bool {
        matches!(self, Self::Sum | Self::ScaledSum)
    }

    /// Whether its state is a significand and a separate exponent.
    fn has_exponent(self, dtype: DType) -> bool {
        self == Self::Product && dtype.is_inexact()
    }

    /// Whether its scan must be kept monotonic in spite of rounding. A running sum then never moves
    /// against the sign of a term, nor at a zero. A running product's magnitude never moves against
    /// that of a factor, nor at a 1.
    pub fn is_monotonic(self, dtype: DType) -> bool {
        (self.is_sum() || self == Self::Product) && dtype.is_inexact()
    }

    /// Roughly how many simple instructions it takes for each element.
    pub fn cost(self, dtype: DType) -> usize {
        if self.has_exponent(dtype) { 16 } else { 1 }
    }

    /// The largest work-group that [`Self::group_reduce`] can take for this type, or 0 if it cannot
    /// be used.
    pub fn max_group(self, dtype: DType, has_f64: bool) -> usize {
        match self.operators().1 {
            Some(_) if !self.has_exponent(dtype) => usize::MAX,
            Some(_) if has_f64 && !dtype.is_complex() => MAX_GROUP_FACTORS,
            _ => 0,
        }
    }

    /// The types of its state, for operands of these types.
    pub fn state_types(self, operands: &[DType]) -> StateTypes {
        match self {
            Self::ScaledSum => [operands[0]; 2].into(),
            _ if self.has_exponent(operands[0]) => [operands[0], DType::I64].into(),
            _ => operands.into(),
        }
    }

    /// The state of one element, given its operands.
    pub fn lift<'b>(self, operands: &[Elem<'b>]) -> State<'b> {
        match self {
            Self::ScaledSum => [operands[0], operands[0].map(|part| part * SUM_SCALE)].into(),
            _ if self.has_exponent(operands[0].dtype) => exponent::frexp(operands[0]).into(),
            _ => operands.into(),
        }
    }

    /// The result that a state stands for.
    pub fn result<'b>(self, state: &[Elem<'b>]) -> Elem<'b> {
        match (self, state) {
            (Self::ScaledSum, &[plain, scaled]) => {
                plain.zip(scaled, |x, scaled| x.is_finite().select(x, scaled * (1.0 / SUM_SCALE)))
            }
            (Self::Product, &[significand, exponent]) => exponent::ldexp([significand, exponent]),
            _ => state[state.len() - 1],
        }
    }

    /// The state that changes nothing, with elements of these types.
    pub fn identity<'b>(self, b: &'b Builder, dtypes: &[DType]) -> State<'b> {
        if self.has_exponent(dtypes[0]) {
            return exponent::one(Elem::literal(b, dtypes[0], 1)).into();
        }
        if let Some((keys, rest)) = self.keyed() {
            return [keys.identity(b, dtypes)[0], rest.identity(b, &dtypes[1..])[0]].into();
        }
        let plain = Elem::literal(b, dtypes[0], (self == Self::Product).into());
        let start = plain.map(|part| match (self, part.ty()) {
            (Self::Min, ty) if ty.is_float() => part.like(f64::INFINITY),
            (Self::Max | Self::LogAddExp, ty) if ty.is_float() => part.like(f64::NEG_INFINITY),
            (Self::Min, ty) => part.like(ty.range().1),
            (Self::Max, ty) => part.like(ty.range().0),
            _ => part,
        });
        State::from_elem(start, dtypes.len())
    }

    /// Combines two states.
    pub fn combine<'b>(self, x: &[Elem<'b>], y: &[Elem<'b>]) -> State<'b> {
        self.combine_all(&[x.into(), y.into()])
    }

    /// Combines one or more states as a balanced tree.
    pub fn combine_all<'b>(self, states: &[State<'b>]) -> State<'b> {
        if let [only] = states {
            return only.clone();
        }
        let all = |at: usize| states.iter().map(|state| state[at]).collect::<Vec<_>>();
        if self.has_exponent(states[0][0].dtype) {
            if states.len() > MAX_FACTORS {
                let parts = states.chunks(MAX_FACTORS).map(|part| self.combine_all(part));
                return self.combine_all(&parts.collect::<Vec<_>>());
            }
            return exponent::normalize([self.tree(&all(0)), Self::Sum.tree(&all(1))]).into();
        }
        let Some((_, rest)) = self.keyed() else {
            return (0..states[0].len()).map(|at| self.tree(&all(at))).collect();
        };
        let best = self.tree(&all(0));
        let chosen: Vec<_> = states.iter().map(|state| rest.if_best(state, best)).collect();
        [best, rest.tree(&chosen)].into()
    }

    /// Combines up to 256 states of an `ArgMin` or `ArgMax` whose indices are consecutive.
    pub fn combine_consecutive<'b>(self, states: &[State<'b>]) -> State<'b> {
        let (key, index) = (states[0][0], states[0][1]);
        if states.len() < 4 || key.dtype.size() > 2 {
            return self.combine_all(states);
        }
        // A key of up to 16 bits and its offset fit in one word, so one comparison orders both.
        let flip = if self == Self::ArgMax { 0xff } else { 0 };
        let word = |(offset, state): (usize, &State<'b>)| {
            Elem::new(DType::I32, state[0].stored()[0].convert(Ty::I32) << 8 | (offset ^ flip))
        };
        let best = self.tree(&states.iter().enumerate().map(word).collect::<Vec<_>>()).re;
        let key = Elem::from_stored(key.dtype, &[(best >> 8).convert(key.dtype.storage())]);
        [key, index.map(|first| first + ((best & 0xff) ^ flip).convert(first.ty()))].into()
    }

    /// Combines first operands as a balanced tree.
    fn tree<'b>(self, elems: &[Elem<'b>]) -> Elem<'b> {
        if let [only] = elems {
            return *only;
        }
        let (left, right) = elems.split_at(elems.len() / 2);
        self.operators().0.apply(&[self.tree(left), self.tree(right)], elems[0].dtype)
    }

    /// Combines the states of all active work-items of a lockstep work-group.
    pub fn group_reduce<'b>(self, state: &[Elem<'b>]) -> State<'b> {
        let op = self.operators().1.expect("the reducer has a group form");
        if self.has_exponent(state[0].dtype) {
            return exponent::group_product([state[0], state[1]]).into();
        } else if self.is_sum() {
            return state.iter().map(|elem| elem.map(|part| part.group_reduce(op))).collect();
        }
        let first = state[0].map(|part| match part.ty() {
            Ty::Bool => part.convert(Ty::U8).group_reduce(op).ne(0),
            _ => part.group_reduce(op),
        });
        let Some((_, rest)) = self.keyed() else { return [first][..].into() };
        [first, rest.group_reduce(&[rest.if_best(state, first)])[0]].into()
    }

    /// A state's second element if its key is `best` or NaN, else this reducer's identity.
    fn if_best<'b>(self, state: &[Elem<'b>], best: Elem<'b>) -> Elem<'b> {
        let key = state[0].re;
        let is_best =
            if key.ty().is_float() { key.eq(best.re) | key.is_nan() } else { key.eq(best.re) };
        state[1].or_else(is_best, self.identity(key.builder(), &[state[1].dtype])[0])
    }
}
