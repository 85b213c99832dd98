//! The reductions: what each starts from, and how two partial results combine.

use super::{Elem, ElemVar, Op};
use crate::DType;
use crate::ir::{Binary, Builder, Ty};
use smallvec::SmallVec;

/// A partial result: one element, or a key and the element that goes with it. The last is the
/// result.
pub type State<'b> = SmallVec<[Elem<'b>; 2]>;

/// Variables that hold a state.
pub struct StateVar<'b>(SmallVec<[ElemVar<'b>; 2]>);

impl<'b> StateVar<'b> {
    /// Declares them.
    pub fn new(first: &[Elem<'b>]) -> Self {
        Self(first.iter().map(|elem| elem.var()).collect())
    }

    /// What they hold now.
    pub fn get(&self) -> State<'b> {
        self.0.iter().map(|var| var.get()).collect()
    }

    /// Assigns to them.
    pub fn set(&self, state: &[Elem<'b>]) {
        self.0.iter().zip(state).for_each(|(var, &elem)| var.set(elem));
    }
}

/// A way to combine many elements into one. None depends on their order, apart from rounding.
/// Operands are never 16-bit floats: those are widened first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reducer {
    /// The sum.
    Sum,
    /// The product.
    Product,
    /// The least, or NaN.
    Min,
    /// The greatest, or NaN.
    Max,
    /// The logarithm of the sum of the exponentials.
    LogAddExp,
    /// Takes values and indices, and gives the least index of a NaN, else of a least value.
    ArgMin,
    /// Likewise for the greatest value.
    ArgMax,
    /// Takes keys and values, and gives the sum of the values that have the greatest key. Along
    /// sorted keys, its scan starts afresh at each new key.
    SumOfLast,
}

impl Reducer {
    /// Every reducer.
    #[rustfmt::skip]
    pub const ALL: &[Self] = &[
        Self::Sum, Self::Product, Self::Min, Self::Max, Self::LogAddExp, Self::ArgMin,
        Self::ArgMax, Self::SumOfLast,
    ];

    /// Whether its first operand may have this type.
    pub fn takes(self, dtype: DType) -> bool {
        !dtype.is_half() && self.operators().0.result(dtype).is_some()
    }

    /// The name that users know it by.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sum | Self::SumOfLast => "sum",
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

    /// If it has two operands: the reduction that finds the best key among the first, and that of
    /// the second wherever the key is best.
    pub fn keyed(self) -> Option<(Self, Self)> {
        match self {
            Self::ArgMin => Some((Self::Min, Self::Min)),
            Self::ArgMax => Some((Self::Max, Self::Min)),
            Self::SumOfLast => Some((Self::Max, Self::Sum)),
            _ => None,
        }
    }

    /// What combines first operands, and the primitive that does the same to each part of one.
    fn operators(self) -> (Op, Option<Binary>) {
        match self {
            Self::Sum => (Op::Add, Some(Binary::Add)),
            Self::Product => (Op::Mul, Some(Binary::Mul)),
            Self::Min | Self::ArgMin => (Op::Minimum, Some(Binary::Min)),
            Self::Max | Self::ArgMax | Self::SumOfLast => (Op::Maximum, Some(Binary::Max)),
            Self::LogAddExp => (Op::LogAddExp, None),
        }
    }

    /// Whether [`Self::across_group`] can give a result of this type.
    pub fn has_group_form(self, dtype: DType) -> bool {
        self.operators().1.is_some() && !(self == Self::Product && dtype.is_complex())
    }

    /// The state that changes nothing, for operands of these types.
    pub fn identity<'b>(self, b: &'b Builder, dtypes: &[DType]) -> State<'b> {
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
        [start][..].into()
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
        let first = self.tree(&states.iter().map(|state| state[0]).collect::<Vec<_>>());
        let Some((_, rest)) = self.keyed() else { return [first][..].into() };
        let chosen: Vec<_> = states.iter().map(|state| rest.if_best(state, first)).collect();
        [first, rest.tree(&chosen)].into()
    }

    /// Likewise, for `ArgMin` or `ArgMax` of up to 256 states whose indices go up by one.
    pub fn combine_run<'b>(self, states: &[State<'b>]) -> State<'b> {
        let (key, index) = (states[0][0], states[0][1]);
        if states.len() < 4 || key.dtype.size() > 2 {
            return self.combine_all(states);
        }
        // A small key and its place fit in one word, whose order then decides both.
        let flip = if self == Self::ArgMax { 0xff } else { 0 };
        let word = |(place, state): (usize, &State<'b>)| {
            Elem::new(DType::I32, state[0].stored()[0].convert(Ty::I32) << 8 | (place ^ flip))
        };
        let best = self.tree(&states.iter().enumerate().map(word).collect::<Vec<_>>()).re;
        let key = Elem::from_stored(key.dtype, &[(best >> 8).convert(key.dtype.storage())]);
        [key, index.map(|first| first + ((best & 0xff) ^ flip).convert(first.ty()))].into()
    }

    fn tree<'b>(self, elems: &[Elem<'b>]) -> Elem<'b> {
        if let [only] = elems {
            return *only;
        }
        let (left, right) = elems.split_at(elems.len() / 2);
        self.operators().0.apply(&[self.tree(left), self.tree(right)], elems[0].dtype)
    }

    /// Combines the states of all running work-items of a lockstep group.
    pub fn across_group<'b>(self, state: &[Elem<'b>]) -> State<'b> {
        let op = self.operators().1.expect("the reducer has a group form");
        let first = state[0].map(|part| match part.ty() {
            Ty::Bool => part.convert(Ty::U8).group_reduce(op).ne(0),
            _ => part.group_reduce(op),
        });
        let Some((_, rest)) = self.keyed() else { return [first][..].into() };
        [first, rest.across_group(&[rest.if_best(state, first)])[0]].into()
    }

    /// A state's second element if its key is `best` or NaN, else this reducer's identity.
    fn if_best<'b>(self, state: &[Elem<'b>], best: Elem<'b>) -> Elem<'b> {
        let key = state[0].re;
        let is_best =
            if key.ty().is_float() { key.eq(best.re) | key.is_nan() } else { key.eq(best.re) };
        state[1].or_else(is_best, self.identity(key.builder(), &[state[1].dtype])[0])
    }
}
