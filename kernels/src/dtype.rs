//! Element types, as run-time values.

use crate::ir::Ty;
use std::fmt;

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum DType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    Bf16,
    F32,
    F64,
    Complex32,
    Complex64,
}

impl DType {
    /// Every element type.
    #[rustfmt::skip]
    pub const ALL: [Self; 15] = [
        Self::Bool, Self::I8, Self::I16, Self::I32, Self::I64, Self::U8, Self::U16, Self::U32,
        Self::U64, Self::F16, Self::Bf16, Self::F32, Self::F64, Self::Complex32, Self::Complex64,
    ];

    /// The IR type of an element in memory, or of each half of a complex one.
    #[inline]
    pub const fn storage(self) -> Ty {
        match self {
            Self::I8 => Ty::I8,
            Self::I16 => Ty::I16,
            Self::I32 => Ty::I32,
            Self::I64 => Ty::I64,
            Self::Bool | Self::U8 => Ty::U8,
            Self::U16 | Self::F16 | Self::Bf16 => Ty::U16,
            Self::U32 => Ty::U32,
            Self::U64 => Ty::U64,
            Self::F32 | Self::Complex32 => Ty::F32,
            Self::F64 | Self::Complex64 => Ty::F64,
        }
    }

    /// How many values of the storage type make one element.
    #[inline]
    pub const fn parts(self) -> usize {
        if self.is_complex() { 2 } else { 1 }
    }

    /// Bytes in one element.
    #[inline]
    pub const fn size(self) -> usize {
        self.storage().size() * self.parts()
    }

    /// Whether this is a complex type.
    #[inline]
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::Complex32 | Self::Complex64)
    }

    /// Whether this is a 16-bit float, which is stored as bits and computed in `f32`.
    #[inline]
    pub const fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16)
    }

    /// Whether this is a real floating-point type.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    /// Whether this is a floating-point type, real or complex.
    #[inline]
    pub const fn is_inexact(self) -> bool {
        self.real().is_float()
    }

    /// Whether a device needs double precision for this type.
    #[inline]
    pub const fn needs_f64(self) -> bool {
        matches!(self, Self::F64 | Self::Complex64)
    }

    /// The type of a complex number's parts; any other type is its own.
    #[inline]
    pub const fn real(self) -> Self {
        match self {
            Self::Complex32 => Self::F32,
            Self::Complex64 => Self::F64,
            other => other,
        }
    }

    /// The complex type whose parts hold this float or its parts.
    #[inline]
    pub const fn complex(self) -> Self {
        if self.needs_f64() { Self::Complex64 } else { Self::Complex32 }
    }

    /// The type of a sum or a product of many elements: integers widen to 64 bits.
    #[inline]
    pub const fn total(self) -> Self {
        match self {
            Self::I8 | Self::I16 | Self::I32 => Self::I64,
            Self::U8 | Self::U16 | Self::U32 => Self::U64,
            other => other,
        }
    }

    /// The unsigned integer type of the size of this real type.
    #[inline]
    pub const fn unsigned(self) -> Self {
        match self.size() {
            1 => Self::U8,
            2 => Self::U16,
            4 => Self::U32,
            _ => Self::U64,
        }
    }

    /// The type in which sums of this type accumulate.
    #[inline]
    pub const fn accumulator(self) -> Self {
        if self.is_half() { Self::F32 } else { self }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Complex32 | Self::Complex64 => write!(f, "Complex<{}>", self.real()),
            _ => f.write_str(&format!("{self:?}").to_lowercase()),
        }
    }
}
