//! An array element inside a kernel.

use super::half;
use crate::DType;
use crate::ir::{Buffer, Builder, Ty, Val, Variable};
use smallvec::SmallVec;

/// An array element as IR values: a `bool`, a number, the bits of a 16-bit float, or the two
/// parts of a complex number.
#[derive(Clone, Copy)]
pub struct Elem<'b> {
    /// Its type.
    pub dtype: DType,
    /// The value, or its real part.
    pub re: Val<'b>,
    /// The imaginary part of a complex number.
    pub im: Option<Val<'b>>,
}

impl<'b> Elem<'b> {
    /// An element that is one value.
    pub fn new(dtype: DType, value: Val<'b>) -> Self {
        Self { dtype, re: value, im: None }
    }

    /// The element that a small integer stands for.
    pub fn literal(b: &'b Builder, dtype: DType, n: i32) -> Self {
        if dtype.is_half() {
            return Self::narrow(dtype, b.literal(Ty::F32, n));
        }
        let ty = if dtype == DType::Bool { Ty::Bool } else { dtype.storage() };
        Self { dtype, re: b.literal(ty, n), im: dtype.is_complex().then(|| b.literal(ty, 0)) }
    }

    /// The element with these parts in memory. Any byte but 0 is `true`.
    pub fn from_stored(dtype: DType, parts: &[Val<'b>]) -> Self {
        let re = if dtype == DType::Bool { parts[0].ne(0) } else { parts[0] };
        Self { dtype, re, im: parts.get(1).copied() }
    }

    /// Its parts as they lie in memory.
    pub fn stored(self) -> SmallVec<[Val<'b>; 2]> {
        std::iter::once(self.re.convert(self.dtype.storage())).chain(self.im).collect()
    }

    /// Reads the element at an index, which counts whole elements.
    pub fn load(dtype: DType, buffer: Buffer<'b>, at: Val<'b>) -> Self {
        let parts = (0..dtype.parts()).map(|part| buffer.load(at * dtype.parts() + part));
        Self::from_stored(dtype, &parts.collect::<SmallVec<[_; 2]>>())
    }

    /// Writes the element at an index, which counts whole elements.
    pub fn store(self, buffer: Buffer<'b>, at: Val<'b>) {
        for (part, value) in self.stored().into_iter().enumerate() {
            buffer.store(at * self.dtype.parts() + part, value);
        }
    }

    /// The value to compute with, which is an `f32` for a 16-bit float.
    pub fn widen(self) -> Val<'b> {
        match self.dtype {
            DType::F16 => half::from_f16(self.re),
            DType::Bf16 => half::from_bf16(self.re),
            _ => self.re,
        }
    }

    /// Rounds the result of a computation to `dtype`.
    pub fn narrow(dtype: DType, value: Val<'b>) -> Self {
        Self::new(
            dtype,
            match dtype {
                DType::F16 => half::to_f16(value),
                DType::Bf16 => half::to_bf16(value),
                _ => value,
            },
        )
    }

    /// Applies `f` to each part.
    pub fn map(self, mut f: impl FnMut(Val<'b>) -> Val<'b>) -> Self {
        Self { dtype: self.dtype, re: f(self.re), im: self.im.map(f) }
    }

    /// Applies `f` to each pair of parts.
    pub fn zip(self, other: Self, mut f: impl FnMut(Val<'b>, Val<'b>) -> Val<'b>) -> Self {
        let re = f(self.re, other.re);
        Self { dtype: self.dtype, re, im: self.im.zip(other.im).map(|(a, b)| f(a, b)) }
    }

    /// `if cond { self } else { other }`
    pub fn or_else(self, cond: Val<'b>, other: Self) -> Self {
        self.zip(other, |yes, no| cond.select(yes, no))
    }

    /// Declares a variable that starts as this element.
    pub fn var(self) -> ElemVar<'b> {
        let b = self.re.builder();
        ElemVar { dtype: self.dtype, re: b.var(self.re), im: self.im.map(|im| b.var(im)) }
    }
}

/// A variable that holds an element.
#[derive(Clone, Copy)]
pub struct ElemVar<'b> {
    dtype: DType,
    re: Variable<'b>,
    im: Option<Variable<'b>>,
}

impl<'b> ElemVar<'b> {
    /// Its current value.
    pub fn get(self) -> Elem<'b> {
        Elem { dtype: self.dtype, re: self.re.get(), im: self.im.map(Variable::get) }
    }

    /// Assigns to it.
    pub fn set(self, elem: Elem<'b>) {
        self.re.set(elem.re);
        if let Some((var, im)) = self.im.zip(elem.im) {
            var.set(im);
        }
    }
}
