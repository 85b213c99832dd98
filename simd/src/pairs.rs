//! Superinstructions: two float operations in one loop, each still rounded separately. A simple
//! loop is limited by its stores, so a pair takes hardly longer than one operation.

use super::arithmetic::{Add, Mul, Number, Operator, Sub};
use super::map::Op;
use super::{Handler, Isa};
use std::marker::PhantomData;
use usm_kernels::ir::{Binary, Ty};

/// What can come first in a pair.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PairHead {
    Add,
    Sub,
    Mul,
    /// `(a - b)²`, as in distances and variances.
    SquaredDifference,
}

impl PairHead {
    pub fn of(op: Binary) -> Option<Self> {
        match op {
            Binary::Add => Some(Self::Add),
            Binary::Sub => Some(Self::Sub),
            Binary::Mul => Some(Self::Mul),
            _ => None,
        }
    }
}

struct SquaredDifference<T>(PhantomData<T>);

impl<T: Number> Operator for SquaredDifference<T> {
    type T = T;

    #[inline(always)]
    fn of(a: T, b: T) -> T {
        a.sub(b).mul(a.sub(b))
    }
}

struct Flipped<O>(PhantomData<O>);

impl<O: Operator> Operator for Flipped<O> {
    type T = O::T;

    #[inline(always)]
    fn of(a: O::T, b: O::T) -> O::T {
        O::of(b, a)
    }
}

/// `Outer(First(a, b), c)`
struct Pair<First, Outer>(PhantomData<(First, Outer)>);

impl<First: Operator, Outer: Operator<T = First::T>> Op for Pair<First, Outer> {
    type A = First::T;
    type B = First::T;
    type C = First::T;
    type Out = First::T;

    #[inline(always)]
    fn apply<const FMA: bool>(a: First::T, b: First::T, c: First::T) -> First::T {
        Outer::of(First::of(a, b), c)
    }
}

pub fn squared_difference(isa: Isa, ty: Ty) -> Handler {
    with_type!(float ty, T => Handler::of::<SquaredDifference<T>>(isa))
}

/// `outer(inner(a, b), c)`, or `outer(c, inner(a, b))` if `is_flipped`. `outer` is one of the
/// operations that [`PairHead::of`] takes.
pub fn pair(isa: Isa, inner: PairHead, outer: Binary, is_flipped: bool, ty: Ty) -> Handler {
    fn after<First: Operator>(isa: Isa, outer: Binary, is_flipped: bool) -> Handler {
        match outer {
            Binary::Add => Handler::of::<Pair<First, Add<First::T>>>(isa),
            Binary::Mul => Handler::of::<Pair<First, Mul<First::T>>>(isa),
            Binary::Sub if is_flipped => Handler::of::<Pair<First, Flipped<Sub<First::T>>>>(isa),
            Binary::Sub => Handler::of::<Pair<First, Sub<First::T>>>(isa),
            _ => unreachable!("{outer:?} ends no pair"),
        }
    }
    with_type!(float ty, T => match inner {
        PairHead::Add => after::<Add<T>>(isa, outer, is_flipped),
        PairHead::Sub => after::<Sub<T>>(isa, outer, is_flipped),
        PairHead::Mul => after::<Mul<T>>(isa, outer, is_flipped),
        PairHead::SquaredDifference => after::<SquaredDifference<T>>(isa, outer, is_flipped),
    })
}
