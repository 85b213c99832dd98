//! Numbers that have a kind but no element type.

use super::dtype::{self, Kind};
use crate::element::Scalar;
use crate::error::{Error, Result};
use num_complex::Complex;
use usm_kernels::DType;

/// One number. As an operand it is weakly typed, as a Python scalar is in NumPy.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Value {
    Bool(bool),
    Integer(i128),
    Float(f64),
    Complex(Complex<f64>),
}

impl Value {
    /// The value that an element of this type would have after it was assigned.
    ///
    /// ```
    /// # use usm_ndarray::dynamic::*;
    /// assert_eq!(Value::Float(2.7).cast(DType::U8)?, Value::Integer(2));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] for an integer that is out of an integer type's range.
    pub fn cast(self, dtype: dtype::DType) -> Result<Self> {
        self.to_scalar("cast", dtype.raw()).map(Self::of)
    }

    /// The element whose bytes come first. See [`write_bytes`](Self::write_bytes) for an example.
    pub fn from_bytes(bytes: &[u8], dtype: dtype::DType) -> Self {
        Self::of(Scalar::from_bytes(dtype.raw(), &bytes[..dtype.size().min(bytes.len())]))
    }

    /// Appends the bytes of the element that [`cast`](Self::cast) gives.
    ///
    /// ```
    /// # use usm_ndarray::dynamic::*;
    /// let mut bytes = Vec::new();
    /// Value::Integer(3).write_bytes(DType::F16, &mut bytes)?;
    /// assert_eq!(Value::from_bytes(&bytes, DType::F16), Value::Float(3.0));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// The same as that method's.
    pub fn write_bytes(self, dtype: dtype::DType, bytes: &mut Vec<u8>) -> Result<()> {
        self.to_scalar("cast", dtype.raw()).map(|it| bytes.extend(&it.to_bytes()[..dtype.size()]))
    }

    pub(super) fn kind(self) -> Kind {
        match self {
            Self::Bool(_) => Kind::Bool,
            Self::Integer(_) => Kind::Integer,
            Self::Float(_) => Kind::Float,
            Self::Complex(_) => Kind::Complex,
        }
    }

    pub(super) fn of(scalar: Scalar) -> Self {
        let part = |at: usize| Scalar { parts: [scalar.parts[at], 0], ..scalar }.as_f64();
        match Kind::of(scalar.dtype) {
            Kind::Bool => Self::Bool(scalar.parts[0] != 0),
            Kind::Integer => Self::Integer(scalar.as_integer().unwrap_or(0)),
            Kind::Float => Self::Float(part(0)),
            Kind::Complex => Self::Complex(Complex::new(part(0), part(1))),
        }
    }

    /// Converted as `cast` converts, except that an integer must fit.
    pub(super) fn to_scalar(self, op: &'static str, dtype: DType) -> Result<Scalar> {
        let z = match self {
            Self::Bool(is) => Complex::from(f64::from(is)),
            Self::Integer(n) if Kind::of(dtype) == Kind::Integer => {
                let (least, greatest) = dtype.storage().range();
                return match (least..=greatest).contains(&n) {
                    true => Ok(Scalar::integer(dtype, n)),
                    false => Err(Error::invalid(op, format!("{n} is out of range for {dtype}"))),
                };
            }
            Self::Integer(n) => Complex::from(n as f64),
            Self::Float(x) => Complex::from(x),
            Self::Complex(z) => z,
        };
        let [re, im] = [z.re, z.im].map(|part| Scalar::nearest(dtype, part).parts[0]);
        Ok(match Kind::of(dtype) {
            Kind::Bool => Scalar::new(z != Complex::from(0.0)),
            kind => Scalar { dtype, parts: [re, if kind == Kind::Complex { im } else { 0 }] },
        })
    }
}

/// Calls a macro with each type that converts to a [`Value`].
macro_rules! for_each_number {
    ($call:ident) => {
        $call!(bool, |x| Value::Bool(x));
        for_each_number!($call [i8, i16, i32, i64, isize, u8, u16, u32, u64, usize], |x| Value::Integer(x as i128));
        for_each_number!($call [half::f16, half::bf16, f32, f64], |x| Value::Float(x.into()));
        for_each_number!($call [Complex<f32>, Complex<f64>], |z| Value::Complex(Complex::new(z.re.into(), z.im.into())));
    };
    ($call:ident [$($type:ty),*], |$x:ident| $value:expr) => { $($call!($type, |$x| $value);)* };
}
pub(super) use for_each_number;

macro_rules! conversion {
    ($type:ty, |$x:ident| $value:expr) => {
        impl From<$type> for Value {
            #[allow(clippy::useless_conversion, reason = "only the widest type needs none")]
            fn from($x: $type) -> Self {
                $value
            }
        }
    };
}
for_each_number!(conversion);
