//! Rust's operators and the usual functions for real and complex elements, so that a template of
//! numerical linear algebra reads as its formula.

use super::{Elem, Op};
use crate::ir::Val;
use std::ops;

macro_rules! operators {
    ($($op:ident $method:ident),*) => { $(
        impl ops::$op for Elem<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Op::$op.apply(&[self, other], self.dtype)
            }
        }
    )* };
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl<'b> Elem<'b> {
    /// A real number in this element's type.
    pub(crate) fn real(self, re: Val<'b>) -> Self {
        Self { re, im: self.im.map(|im| im.like(0)), ..self }
    }

    pub(crate) fn conj(self) -> Self {
        Self { im: self.im.map(|im| -im), ..self }
    }

    pub(crate) fn scaled(self, factor: Val<'b>) -> Self {
        self.map(|part| part * factor)
    }

    /// `self * a + b`, with fused multiplications and additions.
    pub(crate) fn mul_add(self, a: Self, b: Self) -> Self {
        Op::MulAdd.apply(&[self, a, b], self.dtype)
    }

    /// `self - a * b`, likewise.
    pub(crate) fn less_product(self, a: Self, b: Self) -> Self {
        a.map(|part| -part).mul_add(b, self)
    }

    /// The greater magnitude of its parts, which does not overflow.
    pub(crate) fn max_part(self) -> Val<'b> {
        self.im.map_or(self.re.abs(), |im| self.re.abs().max(im.abs()))
    }

    pub(crate) fn norm_sqr(self) -> Val<'b> {
        self.im.map_or(self.re * self.re, |im| im.mul_add(im, self.re * self.re))
    }
}
