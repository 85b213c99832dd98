//! The element types, and the families of them that operations ask for. All traits are sealed.

use half::{bf16, f16};
use num_complex::Complex;
use std::fmt;
use usm_kernels::DType;

pub(crate) trait Sealed {
    const DTYPE: DType;
}

/// What an array can hold: `bool`, the integers of 8 to 64 bits, `f16`, `bf16`, `f32`, `f64`,
/// `Complex<f32>` and `Complex<f64>`.
#[expect(private_bounds, reason = "it is sealed")]
pub trait Element:
    Sealed + Copy + Default + PartialEq + fmt::Debug + fmt::Display + Send + Sync + 'static
{
}

/// Every element type but `bool`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number",
    note = "to count the true elements of a mask, use `.count_nonzero()`",
    note = "to compute with a mask, convert it with `.cast::<i64>()`"
)]
pub trait Numeric: Element + num_traits::NumAssign + std::iter::Sum + std::iter::Product {
    /// The type of a sum or a product of many elements, as in NumPy: `i64` for signed integers,
    /// `u64` for unsigned ones, and otherwise the type itself.
    type Total: Numeric<Total = Self::Total>;
}

/// `bool`, integers and floats.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no order",
    note = "compare complex numbers by `.magnitude()`, `.re()` or `.im()`"
)]
pub trait Ordered: Element + PartialOrd {}

/// Signed and unsigned integers.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an integer type",
    note = "convert with `.cast::<i64>()`",
    note = "to pick by a mask, use `.compress(axis, mask)` or `.extract(mask)`"
)]
pub trait Integer: Numeric<Total: Ordered + Bits> + Ordered {}

/// Floats and complex numbers.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a float or a complex number",
    note = "element types never promote: convert first, as in `.cast::<f64>().mean()`"
)]
pub trait Inexact: Numeric<Total = Self> {
    /// The type of a magnitude, and of a real or imaginary part.
    type Real: Float;
}

/// `f16`, `bf16`, `f32` and `f64`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a real float",
    note = "element types never promote: convert first, as in `.cast::<f64>().median()`"
)]
pub trait Float: Inexact<Real = Self> + Ordered + num_traits::Float {}

/// `f32`, `f64` and their complex numbers, which have Fourier transforms and factorisations.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not `f32`, `f64` or a complex number",
    note = "element types never promote: convert first, as in `.cast::<f64>()`"
)]
#[doc(alias = "Lapack")]
pub trait Field: Inexact {
    /// The complex type of the same precision.
    type Complex: Field<Real = Self::Real, Complex = Self::Complex>;
}

macro_rules! fields {
    ($($type:ty => $part:ty),*) => { $(impl Field for $type { type Complex = Complex<$part>; })* };
}
fields!(f32 => f32, f64 => f64, Complex<f32> => f32, Complex<f64> => f64);

/// `bool` and integers.
pub trait Bits: Element {}

// One impl for all of them, so that the sum of float literals has a type before they have one.
#[diagnostic::do_not_recommend]
impl<T: Inexact> Numeric for T {
    type Total = T;
}

macro_rules! elements {
    ($traits:tt: $($t:ty = $dtype:ident $(-> $total:ident)? $(in $real:ty)?),*) => { $(
        impl Sealed for $t {
            const DTYPE: DType = DType::$dtype;
        }
        $(impl Numeric for $t {
            type Total = $total;
        })?
        $(impl Inexact for $t {
            type Real = $real;
        })?
        elements!(@each $t $traits);
    )* };
    (@each $t:ty [$($trait:ident)*]) => { $(impl $trait for $t {})* };
}
elements!([Element Ordered Bits]: bool = Bool);
elements!([Element Ordered Integer Bits]:
    i8 = I8 -> i64, i16 = I16 -> i64, i32 = I32 -> i64, i64 = I64 -> i64,
    u8 = U8 -> u64, u16 = U16 -> u64, u32 = U32 -> u64, u64 = U64 -> u64);
elements!([Element Ordered Float]:
    f16 = F16 in f16, bf16 = Bf16 in bf16, f32 = F32 in f32, f64 = F64 in f64);
elements!([Element]: Complex<f32> = Complex32 in f32, Complex<f64> = Complex64 in f64);

pub(crate) const fn dtype<T: Element>() -> DType {
    T::DTYPE
}

/// One value of any element type, as a kernel takes it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scalar {
    pub dtype: DType,
    /// The bits of the value, or of its real and imaginary parts.
    pub parts: [u64; 2],
}

impl Scalar {
    pub fn new<T: Element>(value: T) -> Self {
        let dtype = dtype::<T>();
        // SAFETY: no element type has padding, so all of its bytes are initialised.
        let bytes = unsafe { std::slice::from_raw_parts((&raw const value).cast(), dtype.size()) };
        Self::from_bytes(dtype, bytes)
    }

    #[inline]
    pub fn from_bytes(dtype: DType, bytes: &[u8]) -> Self {
        let mut parts = [0; 2];
        for (part, bytes) in parts.iter_mut().zip(bytes.chunks(dtype.storage().size())) {
            let mut wide = [0; 8];
            let at = if cfg!(target_endian = "big") { 8 - bytes.len() } else { 0 };
            wide[at..at + bytes.len()].copy_from_slice(bytes);
            *part = u64::from_ne_bytes(wide);
        }
        Self { dtype, parts }
    }

    /// The value of `dtype` that is nearest to `x`. An integer is truncated, and saturates.
    pub fn nearest(dtype: DType, x: f64) -> Self {
        let bits = match dtype.real() {
            DType::F16 => f16::from_f64(x).to_bits().into(),
            DType::Bf16 => bf16::from_f64(x).to_bits().into(),
            DType::F32 | DType::F64 => dtype.storage().encode_float(x),
            _ => {
                let (least, greatest) = dtype.storage().range();
                dtype.storage().encode_int((x as i128).clamp(least, greatest))
            }
        };
        Self { dtype, parts: [bits, 0] }
    }

    /// Its value, which is a `T`.
    pub fn get<T: Element>(self) -> T {
        assert_eq!(self.dtype, dtype::<T>());
        let bytes = self.to_bytes();
        // SAFETY: any bytes are a value of any element type but `bool`, whose byte is 0 or 1.
        unsafe { bytes.as_ptr().cast::<T>().read_unaligned() }
    }

    /// As it lies in memory, and then zeros.
    pub fn to_bytes(self) -> [u8; 16] {
        let (size, mut bytes) = (self.dtype.storage().size(), [0; 16]);
        let at = if cfg!(target_endian = "big") { 8 - size } else { 0 };
        for (part, bytes) in self.parts.iter().zip(bytes.chunks_mut(size)) {
            bytes.copy_from_slice(&part.to_ne_bytes()[at..at + size]);
        }
        if self.dtype == DType::Bool {
            bytes[0] = u8::from(bytes[0] != 0);
        }
        bytes
    }

    /// An integer, which wraps.
    pub fn integer(dtype: DType, n: i128) -> Self {
        Self { dtype, parts: [dtype.storage().encode_int(n), 0] }
    }

    /// Its value, if it is an integer.
    pub fn as_integer(self) -> Option<i128> {
        let ty = self.dtype.storage();
        let unused = 64 - ty.bits();
        (ty.is_int() && !self.dtype.is_half()).then(|| match ty.is_signed() {
            true => ((self.parts[0] << unused) as i64 >> unused).into(),
            false => self.parts[0].into(),
        })
    }

    /// Its real part.
    pub fn as_f64(self) -> f64 {
        let bits = self.parts[0];
        match self.dtype.real() {
            DType::F16 => f16::from_bits(bits as u16).into(),
            DType::Bf16 => bf16::from_bits(bits as u16).into(),
            DType::F32 => f32::from_bits(bits as u32).into(),
            DType::F64 => f64::from_bits(bits),
            _ => self.as_integer().unwrap_or(0) as f64,
        }
    }
}
