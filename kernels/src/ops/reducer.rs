//! The reductions: what each starts from, and how two partial results combine.

use super::exponent::{self, MAX_FACTORS, MAX_GROUP_FACTORS};
use super::{Elem, ElemVar, Op};
use crate::DType;
use crate::ir::{Binary, Builder, Ty, Val};
use smallvec::SmallVec;

/// A partial result. Each [`Reducer`] says what its elements are, if it has several.
pub type State<'b> = SmallVec<[Elem<'b>; 2]>;

/// The types of the elements of a state.
pub type StateTypes = SmallVec<[DType; 2]>;

/// A sum of floats times this overflows only after 2^48 terms.
pub const SUM_SCALE: f64 = 1.0 / (1u64 << 48) as f64;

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
            Self::Sum | Self::ScaledSum => (Op::Add, Some(Binary::Add)),
            Self::Product => (Op::Mul, Some(Binary::Mul)),
            Self::Min | Self::ArgMin => (Op::Minimum, Some(Binary::Min)),
            Self::Max | Self::ArgMax | Self::SumOfLast => (Op::Maximum, Some(Binary::Max)),
            Self::LogAddExp => (Op::LogAddExp, None),
        }
    }

    /// Whether it is one of the two plain sums.
    pub fn is_sum(self) -> bool {
        matches!(self, Self::Sum | Self::ScaledSum)
    }

    fn has_exponent(self, dtype: DType) -> bool {
        self == Self::Product && dtype.is_inexact()
    }

    /// Whether it rounds, and its scan is to be monotonic all the same: a running sum moves the way
    /// of each term and is level at a zero, and the magnitude of a running product does likewise.
    pub fn is_monotonic(self, dtype: DType) -> bool {
        (self.is_sum() || self == Self::Product) && dtype.is_inexact()
    }

    /// Roughly how many simple instructions it takes for each element.
    pub fn cost(self, dtype: DType) -> usize {
        if self.has_exponent(dtype) { 16 } else { 1 }
    }

    /// The most work-items that [`Self::across_group`] combines for this type, which may be none.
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
            _ if self.has_exponent(operands[0].dtype) => exponent::split(operands[0]).into(),
            _ => operands.into(),
        }
    }

    /// The result that a state stands for.
    pub fn result<'b>(self, state: &[Elem<'b>]) -> Elem<'b> {
        match (self, state) {
            (Self::ScaledSum, &[plain, scaled]) => {
                plain.zip(scaled, |x, scaled| x.is_finite().select(x, scaled * (1.0 / SUM_SCALE)))
            }
            (Self::Product, &[significand, exponent]) => exponent::join([significand, exponent]),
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

    /// Combines a state with those that come before it in a scan, of which the nearest is first.
    ///
    /// A monotonic scan takes them one at a time. Its result is then the value of a fixed tree over
    /// the row with all later elements left out, and each rounding in that tree is monotonic.
    pub fn prepend<'b>(self, earlier: &[State<'b>], state: &[Elem<'b>]) -> State<'b> {
        if earlier.is_empty() {
            state.into()
        } else if self.is_monotonic(state[0].dtype) {
            earlier.iter().fold(state.into(), |state, before| self.combine(before, &state))
        } else {
            self.combine(&self.combine_all(earlier), state)
        }
    }

    /// The value of a monotonic scan within a range of the row, given the range's own scan `local`,
    /// its `total`, and the scan's values `before` and `after` the range.
    ///
    /// `after` was rounded in another order than `before` plus `total`. So the value is kept on the
    /// side of `after` that `local` is of `total`, which leaves no step at the range's end.
    pub fn offset<'b>(
        self,
        local: &[Elem<'b>],
        [before, total, after]: [&[Elem<'b>]; 3],
    ) -> State<'b> {
        let value = self.combine(before, local);
        let ends = |at: usize| [before[at], total[at], after[at]];
        if self.is_sum() {
            return (0..local.len()).map(|at| clamp_sum(value[at], local[at], ends(at))).collect();
        }
        let is_regular = |x: Elem<'b>| {
            let size = x.im.map_or(x.re.abs(), |im| x.re.abs() + im.abs());
            size.is_finite() & size.ne(0)
        };
        let pair = |state: &[Elem<'b>]| [state[0], state[1]];
        let is_at_exponent = local[1].re.eq(total[1].re);
        let (is_end, end) = match local[0].im.zip(total[0].im) {
            Some((im, total_im)) => {
                (is_at_exponent & local[0].re.eq(total[0].re) & im.eq(total_im), after[0])
            }
            None => {
                let is_equal = is_at_exponent & local[0].re.abs().eq(total[0].re.abs());
                let is_crossed = exponent::is_smaller(pair(&value), pair(after))
                    ^ exponent::is_smaller(pair(local), pair(total));
                (is_equal | is_crossed, after[0].map(|end| end.copysign(value[0].re)))
            }
        };
        let is_end = is_end & is_regular(after[0]);
        [end.or_else(is_end, value[0]), after[1].or_else(is_end, value[1])].into()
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

/// [`Reducer::offset`] for one element of a sum's state.
fn clamp_sum<'b>(value: Elem<'b>, local: Elem<'b>, ends: [Elem<'b>; 3]) -> Elem<'b> {
    let part = |pick: fn(Elem<'b>) -> Val<'b>| {
        let (value, local, [before, total, after]) = (pick(value), pick(local), ends.map(pick));
        // No comparison with NaN holds, so a range that is not finite is left alone.
        let is_finite = before.is_finite() & total.is_finite() & after.is_finite();
        let [total, after] = [total, after].map(|end| is_finite.select(end, f64::NAN));
        value.unless(local.eq(total) | (value.lt(after) ^ local.lt(total)), after)
    };
    let im = value.im.map(|_| part(|z| z.im.expect("all are complex")));
    Elem { re: part(|z| z.re), im, ..value }
}
