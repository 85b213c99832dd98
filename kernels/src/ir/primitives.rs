//! The operations that every back end implements.

use super::types::Ty;

/// A function of one value. All but `Neg`, `Not` and `CountOnes` take floats only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Unary {
    Neg,
    Not,
    /// Takes a `u32`.
    CountOnes,
    Abs,
    Sqrt,
    Cbrt,
    Floor,
    Ceil,
    Trunc,
    /// To the nearest integer, and to the even one on a tie.
    Rint,
    Exp,
    Exp2,
    ExpM1,
    Ln,
    Log2,
    Log10,
    Ln1p,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Erf,
    Erfc,
}

/// A function of two values of one type, which gives that type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// The high half of the product of two `u32`s.
    MulHigh,
    /// Integer division truncates. It is undefined for a divisor of 0, and for `MIN / -1`.
    Div,
    /// Has the sign of the dividend, and the same conditions as `Div`.
    Rem,
    And,
    Or,
    Xor,
    /// The amount must be less than the width.
    Shl,
    /// Arithmetic on signed types. The amount must be less than the width.
    Shr,
    /// `a < b || a != a ? a : b`, so that NaN propagates.
    Min,
    /// `a > b || a != a ? a : b`.
    Max,
    Pow,
    Atan2,
    Hypot,
    CopySign,
}

/// A comparison. Only `Ne` is true of NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Compare {
    Eq,
    Ne,
    Lt,
    Le,
}

/// An atomic access to one element, with relaxed ordering.
///
/// `Load` and `Store` take every type. The others take types of 32 bits, and of 64 where the
/// device's profile says so, and return the previous value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Atomic {
    Load,
    Store,
    Add,
    /// Adds a float, and adds the rounding error to the next element. It is only for a lockstep
    /// device, in a kernel whose atomics are private.
    CompensatedAdd,
    /// As [`Binary::Min`], with the element first.
    Min,
    /// As [`Binary::Max`], with the element first.
    Max,
    And,
    Or,
    Xor,
    Exchange,
    /// Writes the second value if the element has the bits of the first. Never fails spuriously.
    CompareExchange,
}

impl Atomic {
    /// Whether the access is defined on elements of this type.
    pub fn accepts(self, ty: Ty) -> bool {
        match self {
            Self::Load | Self::Store => ty.is_int() || ty.is_float(),
            Self::And | Self::Or | Self::Xor => ty.is_int() && ty.size() >= 4,
            Self::CompensatedAdd => ty.is_float(),
            _ => ty.size() >= 4,
        }
    }

    /// How many values it takes.
    pub fn arity(self) -> usize {
        match self {
            Self::Load => 0,
            Self::CompareExchange => 2,
            _ => 1,
        }
    }

    /// Whether it is a read-modify-write.
    pub fn is_update(self) -> bool {
        !matches!(self, Self::Load | Self::Store)
    }

    /// The operator that combines the element with the operand, if there is one.
    pub fn function(self) -> Option<Binary> {
        Some(match self {
            Self::Add => Binary::Add,
            Self::Min => Binary::Min,
            Self::Max => Binary::Max,
            Self::And => Binary::And,
            Self::Or => Binary::Or,
            Self::Xor => Binary::Xor,
            _ => return None,
        })
    }
}

impl Binary {
    /// Whether the function is defined on values of this type.
    pub fn accepts(self, ty: Ty) -> bool {
        use Binary::*;
        match self {
            Add | Sub | Mul | Div | Rem | Min | Max => ty.is_int() || ty.is_float(),
            And | Or | Xor => !ty.is_float(),
            Shl | Shr => ty.is_int(),
            MulHigh => ty == Ty::U32,
            Pow | Atan2 | Hypot | CopySign => ty.is_float(),
        }
    }
}

impl Unary {
    /// Whether the function is defined on values of this type.
    pub fn accepts(self, ty: Ty) -> bool {
        match self {
            Self::Neg => ty.is_int() || ty.is_float(),
            Self::Not => !ty.is_float(),
            Self::CountOnes => ty == Ty::U32,
            _ => ty.is_float(),
        }
    }
}
