//! Values with Rust's operators, so that code which builds a kernel reads like the kernel.

use super::builder::Builder;
use super::kernel::{Builtin, Param, Rvalue, Value};
use super::primitives::{Binary, Compare, Unary};
use super::types::Ty;
use std::ops;

/// A value of a kernel under construction.
#[derive(Clone, Copy)]
pub struct Val<'b> {
    b: &'b Builder,
    value: Value,
    ty: Ty,
}

/// A value, or a literal that takes its type from the other operand.
pub trait Operand<'b> {
    /// The value, of type `ty` if it is a literal.
    fn into_val(self, b: &'b Builder, ty: Ty) -> Val<'b>;
}

impl<'b> Operand<'b> for Val<'b> {
    fn into_val(self, _: &'b Builder, _: Ty) -> Val<'b> {
        self
    }
}

impl<'b> Operand<'b> for f64 {
    fn into_val(self, b: &'b Builder, ty: Ty) -> Val<'b> {
        b.define(ty, Rvalue::Const(ty.encode_float(self)))
    }
}

macro_rules! integer_literals {
    ($($t:ty)*) => { $(
        impl<'b> Operand<'b> for $t {
            fn into_val(self, b: &'b Builder, ty: Ty) -> Val<'b> {
                b.define(ty, Rvalue::Const(ty.encode_int(self as i128)))
            }
        }
    )* };
}
integer_literals!(bool i32 u32 usize i128);

macro_rules! methods {
    (unary $($name:ident $op:ident),*) => { $(
        #[doc = concat!("[`Unary::", stringify!($op), "`]")]
        pub fn $name(self) -> Self {
            self.unary(Unary::$op)
        }
    )* };
    ($kind:ident $via:ident $($name:ident $op:ident),*) => { $(
        #[doc = concat!("[`", stringify!($kind), "::", stringify!($op), "`]")]
        pub fn $name(self, other: impl Operand<'b>) -> Self {
            self.$via($kind::$op, self.like(other))
        }
    )* };
}

impl<'b> Val<'b> {
    pub(super) fn new(b: &'b Builder, value: Value, ty: Ty) -> Self {
        Self { b, value, ty }
    }

    /// The builder that this belongs to.
    pub fn builder(self) -> &'b Builder {
        self.b
    }

    /// Its name in the IR.
    pub fn value(self) -> Value {
        self.value
    }

    /// Its type.
    pub fn ty(self) -> Ty {
        self.ty
    }

    /// Its bits, if it is a constant.
    pub fn constant(self) -> Option<u64> {
        self.b.constant_bits(self.value)
    }

    /// A literal of this value's type.
    pub fn like(self, literal: impl Operand<'b>) -> Self {
        literal.into_val(self.b, self.ty)
    }

    /// Applies a primitive of one operand.
    pub fn unary(self, op: Unary) -> Self {
        match self.constant() {
            Some(bits) if op == Unary::Neg && self.ty.is_int() => {
                self.like(i128::from(bits.wrapping_neg()))
            }
            _ => self.b.define(self.ty, Rvalue::Unary(op, self.value)),
        }
    }

    /// Applies a primitive of two operands. It folds integer constants and identities (`x * 1`, `x
    /// + 0`), which removes unit and zero strides from index expressions.
    pub fn binary(self, op: Binary, other: Self) -> Self {
        use Binary::*;
        if !self.ty.is_float() {
            let is_bool = self.ty == Ty::Bool;
            match (op, self.constant(), other.constant()) {
                (Add, Some(a), Some(b)) => return self.like(i128::from(a.wrapping_add(b))),
                (Mul, Some(a), Some(b)) => return self.like(i128::from(a.wrapping_mul(b))),
                (Add | Sub | Or | Shl | Shr, _, Some(0)) | (Mul | Div, _, Some(1)) => return self,
                (Add | Or, Some(0), _) | (Mul, Some(1), _) | (Mul | And, _, Some(0)) => {
                    return other;
                }
                (Mul | And, Some(0), _) => return self,
                (Sub, Some(0), _) => return -other,
                (And, _, Some(1)) if is_bool => return self,
                (And, Some(1), _) if is_bool => return other,
                _ => {}
            }
        }
        self.b.define(self.ty, Rvalue::Binary(op, self.value, other.value))
    }

    /// Compares with a value of the same type.
    pub fn compare(self, op: Compare, other: Self) -> Self {
        self.b.define(Ty::Bool, Rvalue::Compare(op, self.value, other.value))
    }

    methods!(unary abs Abs, sqrt Sqrt, floor Floor, trunc Trunc, exp Exp, exp_m1 ExpM1, ln Ln,
        ln_1p Ln1p, sin Sin, cos Cos, tan Tan, sinh Sinh, cosh Cosh, asinh Asinh, exp2 Exp2, count_ones CountOnes);
    methods!(Binary binary min Min, max Max, atan2 Atan2, hypot Hypot, copysign CopySign);
    methods!(Compare compare eq Eq, ne Ne, lt Lt, le Le);

    /// `self > other`
    pub fn gt(self, other: impl Operand<'b>) -> Self {
        self.like(other).lt(self)
    }

    /// `self >= other`
    pub fn ge(self, other: impl Operand<'b>) -> Self {
        self.like(other).le(self)
    }

    /// Whether a float is NaN.
    pub fn is_nan(self) -> Self {
        self.ne(self)
    }

    /// Whether a float is an infinity.
    pub fn is_infinite(self) -> Self {
        self.abs().eq(f64::INFINITY)
    }

    /// Whether a float is neither NaN nor an infinity.
    pub fn is_finite(self) -> Self {
        self.abs().lt(f64::INFINITY)
    }

    /// `self * a + b`, rounded once.
    pub fn mul_add(self, a: impl Operand<'b>, b: impl Operand<'b>) -> Self {
        self.b.define(self.ty, Rvalue::Fma(self.value, self.like(a).value, self.like(b).value))
    }

    /// `if self { yes } else { no }`
    pub fn select(self, yes: Self, no: impl Operand<'b>) -> Self {
        let no = yes.like(no);
        match self.constant() {
            Some(0) => no,
            Some(_) => yes,
            None => self.b.define(yes.ty, Rvalue::Select(self.value, yes.value, no.value)),
        }
    }

    /// `if cond { other } else { self }`
    pub fn unless(self, cond: Self, other: impl Operand<'b>) -> Self {
        cond.select(self.like(other), self)
    }

    /// See [`Rvalue::Convert`].
    pub fn convert(self, ty: Ty) -> Self {
        if ty == self.ty { self } else { self.b.define(ty, Rvalue::Convert(self.value)) }
    }

    /// See [`Rvalue::Bitcast`].
    pub fn bitcast(self, ty: Ty) -> Self {
        if ty == self.ty { self } else { self.b.define(ty, Rvalue::Bitcast(self.value)) }
    }

    /// See [`Rvalue::ShuffleXor`].
    pub fn shuffle_xor(self, mask: usize) -> Self {
        self.b.define(self.ty, Rvalue::ShuffleXor(self.value, mask as u32))
    }

    /// See [`Rvalue::GroupScan`].
    pub fn group_scan(self) -> Self {
        self.b.define(self.ty, Rvalue::GroupScan(self.value))
    }

    /// See [`Rvalue::GroupLast`].
    pub fn group_last(self) -> Self {
        self.b.define(self.ty, Rvalue::GroupLast(self.value))
    }

    /// See [`Rvalue::GroupFind`].
    pub fn group_find(self, wanted: Self, index: Self) -> Self {
        self.b.define(index.ty, Rvalue::GroupFind(self.value, wanted.value, index.value))
    }

    /// See [`Rvalue::Ballot`].
    pub fn ballot(self) -> Self {
        self.b.define(Ty::U32, Rvalue::Ballot(self.value))
    }

    /// See [`Rvalue::GroupReduce`].
    pub fn group_reduce(self, op: Binary) -> Self {
        self.b.define(self.ty, Rvalue::GroupReduce(op, self.value))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => { $(
        impl<'b, R: Operand<'b>> ops::$trait<R> for Val<'b> {
            type Output = Self;
            fn $method(self, other: R) -> Self {
                self.binary(Binary::$op, self.like(other))
            }
        }
    )* };
}
operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Rem, BitAnd bitand And,
    BitOr bitor Or, BitXor bitxor Xor, Shl shl Shl, Shr shr Shr);

impl ops::Neg for Val<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.unary(Unary::Neg)
    }
}

impl ops::Not for Val<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}

impl Builder {
    /// Defines a value, or reuses an identical one that is in scope.
    pub fn define(&self, ty: Ty, rvalue: Rvalue) -> Val<'_> {
        Val::new(self, self.intern(ty, rvalue), ty)
    }

    /// The value with this name.
    pub fn val(&self, value: Value) -> Val<'_> {
        Val::new(self, value, self.kernel().ty(value))
    }

    /// A literal of the given type.
    pub fn literal<'b>(&'b self, ty: Ty, literal: impl Operand<'b>) -> Val<'b> {
        literal.into_val(self, ty)
    }

    /// The work-item's position, its group's position or the group's size.
    pub fn builtin(&self, builtin: Builtin, ty: Ty) -> Val<'_> {
        let fixed = self.kernel().group_size;
        match (builtin, fixed) {
            (Builtin::GroupSize, Some(size)) => self.literal(ty, size),
            (Builtin::LocalId, Some(1)) => self.literal(ty, 0),
            _ => self.define(ty, Rvalue::Builtin(builtin)),
        }
    }

    /// Adds a scalar argument.
    pub fn scalar_param(&self, ty: Ty) -> Val<'_> {
        self.define(ty, Rvalue::Param(self.param(Param::Scalar(ty))))
    }
}

impl Val<'_> {
    /// The high half of the product of two `u64`s.
    pub fn mul_high(self, other: Self) -> Self {
        let [[a, b], [c, d]] = [self, other].map(|x| {
            [x.convert(Ty::U32), (x >> 32).convert(Ty::U32)].map(|word| word.convert(Ty::U64))
        });
        let middle = b * c + ((a * c) >> 32);
        b * d + (middle >> 32) + ((a * d + (middle & u32::MAX)) >> 32)
    }
}
