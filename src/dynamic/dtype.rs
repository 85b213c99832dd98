//! Element types as values, and NumPy's rules for mixing them.

use crate::element::{self, Element};
use std::fmt;
use usm_kernels::DType as Raw;

macro_rules! dtypes {
    ($($name:ident $raw:ident $type:ty),*) => {
        /// An element type.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", stringify!($type), "`")] $name,)*
        }

        impl DType {
            /// Every element type.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub(super) fn raw(self) -> Raw {
                match self {
                    $(Self::$name => Raw::$raw,)*
                }
            }

            pub(super) fn from_raw(raw: Raw) -> Self {
                match raw {
                    $(Raw::$raw => Self::$name,)*
                }
            }
        }
    };
}

dtypes!(
    Bool Bool bool, I8 I8 i8, I16 I16 i16, I32 I32 i32, I64 I64 i64, U8 U8 u8, U16 U16 u16,
    U32 U32 u32, U64 U64 u64, F16 F16 f16, Bf16 Bf16 bf16, F32 F32 f32, F64 F64 f64,
    ComplexF32 Complex32 Complex<f32>, ComplexF64 Complex64 Complex<f64>
);

/// Evaluates an expression in which `T` names the type that a [`DType`] stands for.
macro_rules! with_type {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::dynamic::dtype::with_type!($dtype, $T => $body, Bool bool, I8 i8, I16 i16, I32 i32,
            I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, F16 half::f16, Bf16 half::bf16, F32 f32,
            F64 f64, ComplexF32 num_complex::Complex<f32>, ComplexF64 num_complex::Complex<f64>)
    };
    ($dtype:expr, $T:ident => $body:expr, $($name:ident $type:ty),*) => {
        match $dtype {
            $(DType::$name => {
                type $T = $type;
                $body
            })*
        }
    };
}
pub(super) use with_type;

/// The kinds of type, in the order in which they promote.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Bool,
    Integer,
    Float,
    Complex,
}

impl Kind {
    pub fn of(dtype: Raw) -> Self {
        match dtype {
            Raw::Bool => Self::Bool,
            _ if dtype.is_complex() => Self::Complex,
            _ if dtype.is_float() => Self::Float,
            _ => Self::Integer,
        }
    }
}

pub(super) fn promote(a: Raw, b: Raw) -> Raw {
    let (low, high) =
        if (Kind::of(a), a.size()) < (Kind::of(b), b.size()) { (a, b) } else { (b, a) };
    // The types that hold every integer of 1, 2, 4 and 8 bytes, or come nearest.
    let by_size = |types: [Raw; 4], dtype: Raw| types[dtype.size().ilog2() as usize];
    match (Kind::of(low), Kind::of(high)) {
        _ if a == b => a,
        (Kind::Bool, _) => high,
        (_, Kind::Complex) => promote(low.real(), high.real()).complex(),
        (Kind::Float, _) if high.is_half() => Raw::F32,
        (Kind::Float, _) => high,
        (_, Kind::Float) => promote(by_size([high, Raw::F32, Raw::F64, Raw::F64], low), high),
        _ => match [low, high].map(|it| it.storage().is_signed()) {
            [false, true] if low.size() < high.size() => high,
            [own, other] if own == other => high,
            _ => by_size([Raw::I16, Raw::I32, Raw::I64, Raw::F64], high),
        },
    }
}

/// A trait of [`element`], as a condition at run time.
#[derive(Clone, Copy)]
pub(super) enum Family {
    Element,
    Numeric,
    Ordered,
    Integer,
    Inexact,
    Float,
    Field,
    Bits,
}

impl Family {
    /// The member that a type is converted to, if there is one. `float` is the one for integers.
    pub fn admit(self, dtype: Raw, float: Raw) -> Option<Raw> {
        match (self, Kind::of(dtype)) {
            (Self::Numeric | Self::Integer, Kind::Bool) => Some(Raw::I8),
            (Self::Inexact | Self::Float | Self::Field, Kind::Bool | Kind::Integer) => Some(float),
            (Self::Field, _) => Some(dtype.accumulator()),
            (Self::Ordered | Self::Float, Kind::Complex)
            | (Self::Integer | Self::Bits, Kind::Float | Kind::Complex) => None,
            _ => Some(dtype),
        }
    }
}

impl DType {
    /// That of `T`.
    ///
    /// ```
    /// # use usm_ndarray::dynamic::DType;
    /// assert_eq!(DType::of::<f32>(), DType::F32);
    /// ```
    pub fn of<T: Element>() -> Self {
        Self::from_raw(element::dtype::<T>())
    }

    /// The bytes in one element.
    ///
    /// ```
    /// # use usm_ndarray::dynamic::DType;
    /// assert_eq!(DType::ComplexF32.size(), 8);
    /// ```
    #[doc(alias = "itemsize")]
    #[inline]
    pub fn size(self) -> usize {
        self.raw().size()
    }

    /// The type that operands of these two are converted to, as in NumPy.
    ///
    /// A Rust scalar has no type of its own: it takes that of an array of its kind or a higher one.
    ///
    /// ```
    /// # use usm_ndarray::dynamic::DType;
    /// assert_eq!(DType::U8.promote(DType::I8), DType::I16);
    /// ```
    #[doc(alias = "result_type", alias = "promote_types")]
    #[must_use]
    #[inline]
    pub fn promote(self, other: Self) -> Self {
        if self == other { self } else { Self::from_raw(promote(self.raw(), other.raw())) }
    }

    /// That of a real or imaginary part, or else the type itself.
    ///
    /// ```
    /// # use usm_ndarray::dynamic::DType;
    /// assert_eq!(DType::ComplexF32.real(), DType::F32);
    /// ```
    #[must_use]
    pub fn real(self) -> Self {
        Self::from_raw(self.raw().real())
    }

    /// The type that the partial results of a reduction are kept in: `f32` for the 16-bit floats,
    /// or else the type itself.
    ///
    /// ```
    /// # use usm_ndarray::dynamic::DType;
    /// assert_eq!(DType::F16.accumulator(), DType::F32);
    /// ```
    #[must_use]
    pub fn accumulator(self) -> Self {
        Self::from_raw(self.raw().accumulator())
    }

    /// Whether it is a signed or an unsigned integer.
    ///
    /// ```
    /// # use usm_ndarray::dynamic::DType;
    /// assert!(DType::U8.is_integer() && !DType::Bool.is_integer());
    /// ```
    #[inline]
    pub fn is_integer(self) -> bool {
        Kind::of(self.raw()) == Kind::Integer
    }

    /// Whether it is a real float.
    ///
    /// ```
    /// # use usm_ndarray::dynamic::DType;
    /// assert!(DType::F16.is_float());
    /// ```
    #[inline]
    pub fn is_float(self) -> bool {
        self.raw().is_float()
    }

    /// Whether it is complex.
    ///
    /// ```
    /// # use usm_ndarray::dynamic::DType;
    /// assert!(DType::ComplexF64.is_complex());
    /// ```
    #[inline]
    pub fn is_complex(self) -> bool {
        self.raw().is_complex()
    }
}

/// Its name in Rust.
impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw().fmt(f)
    }
}
