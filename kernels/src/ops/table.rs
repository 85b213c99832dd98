//! The elementwise operators, one row each.

use super::complex::{self, Complex};
use super::{Elem, bits, cast::cast, inverse, random, real, special};
use crate::DType;
use crate::ir::{Compare, Unary, Val};

/// What a row computes from complex operands.
enum Outcome<'b> {
    Complex(Complex<'b>),
    Real(Val<'b>),
}

impl<'b> From<Complex<'b>> for Outcome<'b> {
    fn from(z: Complex<'b>) -> Self {
        Self::Complex(z)
    }
}

impl<'b> From<Val<'b>> for Outcome<'b> {
    fn from(x: Val<'b>) -> Self {
        Self::Real(x)
    }
}

/// The real element types that a row of the table accepts.
#[derive(Clone, Copy)]
enum Takes {
    Any,
    Number,
    Bits,
    Int,
    Float,
    /// `f32` and `f64`, the types of the parts of a complex number.
    Part,
    U64,
}

impl Takes {
    fn has(self, dtype: DType) -> bool {
        match self {
            Self::Any => true,
            Self::Number => dtype != DType::Bool,
            Self::Bits => !dtype.is_float(),
            Self::Int => !dtype.is_float() && dtype != DType::Bool,
            Self::Float => dtype.is_float(),
            Self::Part => dtype.is_float() && !dtype.is_half(),
            Self::U64 => dtype == DType::U64,
        }
    }
}

/// The type of a row's result.
#[derive(Clone, Copy)]
enum Gives {
    Same,
    Bool,
    Real,
    Complex,
}

impl Gives {
    fn of(self, operand: DType) -> DType {
        match self {
            Self::Same => operand,
            Self::Bool => DType::Bool,
            Self::Real => operand.real(),
            Self::Complex if operand == DType::F32 => DType::Complex32,
            Self::Complex => DType::Complex64,
        }
    }
}

/// Applies an operator that concerns only the sign to the bits of 16-bit floats. Widening them
/// could lose the sign of a NaN.
fn on_half_sign<'b>(op: Op, operands: &[Elem<'b>]) -> Elem<'b> {
    let (dtype, own, sign) = (operands[0].dtype, operands[0].re, bits::sign_bit(operands[0].re));
    match op {
        Op::IsSignNegative => Elem::new(DType::Bool, own.ge(sign)),
        Op::Neg => Elem::new(dtype, own ^ sign),
        Op::CopySign => Elem::new(dtype, own & (sign - 1) | operands[1].re & sign),
        _ => Elem::new(dtype, own & (sign - 1)),
    }
}

/// A row gives the name that errors show, a cost in simple instructions, the real types that it
/// takes and the type that it gives, the operands, the result for real ones (16-bit floats come as
/// `f32`), and the result for complex ones if they are taken.
macro_rules! operators {
    ($($op:ident $name:literal $cost:literal $takes:ident -> $gives:ident
        |$($arg:ident),*| $real:expr $(, $complex:expr)?;)*) => {
        /// An elementwise operator.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            /// Converts its operand to the type of the result.
            Cast,
            /// Chooses between its second and third operands by its first.
            IfElse,
            /// The next float after its first operand, in the direction of its second.
            NextAfter,
            $(#[doc = $name] $op,)*
        }

        impl Op {
            /// Every operator.
            pub const ALL: &[Self] = &[Self::Cast, Self::IfElse, Self::NextAfter, $(Self::$op),*];

            /// The number of its operands.
            pub fn arity(self) -> usize {
                match self {
                    Self::Cast => 1,
                    Self::IfElse => 3,
                    Self::NextAfter => 2,
                    $(Self::$op => [$(stringify!($arg)),*].len(),)*
                }
            }

            /// The type that it gives for operands of one type, if it takes that type. A cast can
            /// give any other too, and the first operand of `IfElse` is always a `bool`.
            pub fn result(self, operand: DType) -> Option<DType> {
                let (takes, takes_complex, gives) = match self {
                    Self::Cast | Self::IfElse => (Takes::Any, true, Gives::Same),
                    Self::NextAfter => (Takes::Float, false, Gives::Same),
                    $(Self::$op => (Takes::$takes, operators!(@has $($complex)?), Gives::$gives),)*
                };
                let fits = if operand.is_complex() { takes_complex } else { takes.has(operand) };
                fits.then(|| gives.of(operand))
            }

            /// The name that users know it by.
            pub fn name(self) -> &'static str {
                match self {
                    Self::Cast => "cast",
                    Self::IfElse => "if_else",
                    Self::NextAfter => "nextafter",
                    $(Self::$op => $name,)*
                }
            }

            /// Roughly how many simple instructions it takes on real operands.
            pub fn cost(self) -> usize {
                match self {
                    Self::Cast | Self::IfElse => 1,
                    Self::NextAfter => 8,
                    $(Self::$op => $cost,)*
                }
            }

            /// Computes it. `result` is the type that it gives for these operands.
            pub fn apply<'b>(self, operands: &[Elem<'b>], result: DType) -> Elem<'b> {
                let outcome: Outcome<'b> = match (self, operands) {
                    (Self::Cast, &[x]) => return cast(x, result),
                    (Self::IfElse, &[cond, yes, no]) => return yes.or_else(cond.re, no),
                    (Self::Neg | Self::Abs | Self::CopySign | Self::IsSignNegative, [x, ..])
                        if x.dtype.is_half() => return on_half_sign(self, operands),
                    (Self::NextAfter, &[x, y]) => return bits::next_after(x, y),
                    (Self::MulAdd, &[x, a, b]) if result.is_half() => {
                        bits::mul_add_to_odd(x.widen(), a.widen(), b.widen()).into()
                    }
                    $((Self::$op, &[$($arg),*]) => if operands[0].im.is_none() {
                        $(let $arg = $arg.widen();)*
                        Outcome::from($real)
                    } else {
                        operators!(@complex $name [$($arg)*] $($complex)?)
                    },)*
                    _ => panic!("{} cannot take {} operands", self.name(), operands.len()),
                };
                match outcome {
                    Outcome::Real(value) => Elem::narrow(result, value),
                    Outcome::Complex((re, im)) => Elem { dtype: result, re, im: Some(im) },
                }
            }
        }
    };
    (@has) => { false };
    (@has $complex:expr) => { true };
    (@complex $name:literal [$($arg:ident)*]) => {
        panic!("{} takes no complex operands", $name)
    };
    (@complex $name:literal [$($arg:ident)*] $complex:expr) => {{
        $(let $arg = ($arg.re, $arg.im.expect("operands have one type"));)*
        $complex.into()
    }};
}

operators! {
    Add "add" 1 Number -> Same |x, y| x + y, (x.0 + y.0, x.1 + y.1);
    Sub "sub" 1 Number -> Same |x, y| x - y, (x.0 - y.0, x.1 - y.1);
    Mul "mul" 1 Number -> Same |x, y| x * y, complex::mul(x, y);
    Div "div" 4 Number -> Same |x, y| real::div(x, y), complex::div(x, y);
    Rem "rem" 16 Number -> Same |x, y| real::rem(x, y), complex::rem(x, y);
    FloorDivide "floor_divide" 24 Number -> Same |x, y| real::floor_divide(x, y);
    Neg "neg" 1 Number -> Same |x| -x, (-x.0, -x.1);
    Remainder "remainder" 20 Number -> Same |x, y| real::remainder(x, y);
    Pow "pow" 32 Number -> Same |x, y| real::pow(x, y), complex::pow(x, y);
    MulAdd "mul_add" 1 Number -> Same |x, a, b| real::mul_add(x, a, b),
        (x.0.mul_add(a.0, x.1.mul_add(-a.1, b.0)), x.0.mul_add(a.1, x.1.mul_add(a.0, b.1)));
    Abs "abs" 1 Number -> Real |x| real::abs(x), real::hypot(x.0, x.1);
    Sign "sign" 3 Number -> Same |x| real::sign(x), complex::sign(x);
    Signum "signum" 2 Number -> Same |x| real::signum(x);
    CopySign "copysign" 1 Float -> Same |x, y| x.copysign(y);
    Maximum "maximum" 1 Any -> Same |x, y| real::maximum(x, y);
    Minimum "minimum" 1 Any -> Same |x, y| real::minimum(x, y);
    // Divides a complex number by a real one that is stored as complex. Unlike `Div`, it never
    // multiplies an infinity by the zero imaginary part.
    DivReal "div" 4 Float -> Same |x, y| x / y, (x.0 / y.0, x.1 / y.0);

    Floor "floor" 1 Number -> Same |x| real::whole(Unary::Floor, x);
    Ceil "ceil" 1 Number -> Same |x| real::whole(Unary::Ceil, x);
    Trunc "trunc" 1 Number -> Same |x| real::whole(Unary::Trunc, x);
    Round "round" 4 Float -> Same |x| real::round(x);
    RoundTiesEven "round_ties_even" 1 Number -> Same |x| real::whole(Unary::Rint, x),
        (x.0.unary(Unary::Rint), x.1.unary(Unary::Rint));

    Re "re" 0 Float -> Real |x| x, x.0;
    Im "im" 0 Float -> Real |x| x.like(0), x.1;
    Conj "conj" 1 Number -> Same |x| x, (x.0, -x.1);
    Proj "proj" 2 Float -> Same |x| x, complex::proj(x);
    Angle "angle" 6 Float -> Real |x| x.like(0).atan2(x), x.1.atan2(x.0);
    WithIm "with_im" 0 Part -> Complex |x, y| (x, y);

    BitAnd "bitand" 1 Bits -> Same |x, y| x & y;
    BitOr "bitor" 1 Bits -> Same |x, y| x | y;
    BitXor "bitxor" 1 Bits -> Same |x, y| x ^ y;
    Not "not" 1 Bits -> Same |x| !x;
    Shl "shl" 2 Int -> Same |x, y| real::shl(x, y);
    Shr "shr" 2 Int -> Same |x, y| real::shr(x, y);

    Equal "equal" 1 Any -> Bool |x, y| x.eq(y), x.0.eq(y.0) & x.1.eq(y.1);
    NotEqual "not_equal" 1 Any -> Bool |x, y| x.ne(y), x.0.ne(y.0) | x.1.ne(y.1);
    Less "less" 1 Any -> Bool |x, y| real::order(Compare::Lt, x, y);
    LessEqual "less_equal" 1 Any -> Bool |x, y| real::order(Compare::Le, x, y);
    Greater "greater" 1 Any -> Bool |x, y| real::order(Compare::Lt, y, x);
    GreaterEqual "greater_equal" 1 Any -> Bool |x, y| real::order(Compare::Le, y, x);
    IsNan "is_nan" 1 Float -> Bool |x| x.is_nan(), x.0.is_nan() | x.1.is_nan();
    IsInfinite "is_infinite" 1 Float -> Bool |x| x.is_infinite(),
        x.0.is_infinite() | x.1.is_infinite();
    IsFinite "is_finite" 1 Float -> Bool |x| x.is_finite(), x.0.is_finite() & x.1.is_finite();
    IsSignNegative "is_sign_negative" 2 Float -> Bool |x| bits::has_sign(x);

    Sqrt "sqrt" 5 Float -> Same |x| x.sqrt(), complex::sqrt(x);
    Exp "exp" 8 Float -> Same |x| x.exp(), complex::exp(x);
    Ln "ln" 12 Float -> Same |x| x.ln(), complex::ln(x);
    Sin "sin" 16 Float -> Same |x| x.sin(), complex::sin(x);
    Tanh "tanh" 12 Float -> Same |x| x.unary(Unary::Tanh), complex::tanh(x);
    Rsqrt "rsqrt" 9 Float -> Same |x| x.like(1) / x.sqrt();
    Cbrt "cbrt" 16 Float -> Same |x| x.unary(Unary::Cbrt);
    Hypot "hypot" 12 Float -> Same |x, y| real::hypot(x, y);
    Exp2 "exp2" 8 Float -> Same |x| x.exp2(), complex::exp2(x);
    ExpM1 "exp_m1" 12 Float -> Same |x| x.exp_m1(), complex::exp_m1(x);
    Log2 "log2" 12 Float -> Same |x| x.unary(Unary::Log2), complex::log2(x);
    Log10 "log10" 12 Float -> Same |x| x.unary(Unary::Log10), complex::log10(x);
    Ln1p "ln_1p" 14 Float -> Same |x| x.ln_1p(), complex::ln_1p(x);
    LogAddExp "logaddexp" 26 Float -> Same |x, y| real::log_add_exp(x, y);
    Cos "cos" 16 Float -> Same |x| x.cos(), complex::cos(x);
    Tan "tan" 20 Float -> Same |x| x.tan(), complex::tan(x);
    Asin "asin" 16 Float -> Same |x| x.unary(Unary::Asin), inverse::asin(x);
    Acos "acos" 16 Float -> Same |x| x.unary(Unary::Acos), inverse::acos(x);
    Atan "atan" 16 Float -> Same |x| x.unary(Unary::Atan), inverse::atan(x);
    Atan2 "atan2" 24 Float -> Same |y, x| y.atan2(x);
    Sinh "sinh" 16 Float -> Same |x| x.sinh(), complex::sinh(x);
    Cosh "cosh" 16 Float -> Same |x| x.cosh(), complex::cosh(x);
    Asinh "asinh" 24 Float -> Same |x| x.asinh(), inverse::asinh(x);
    Acosh "acosh" 24 Float -> Same |x| x.unary(Unary::Acosh), inverse::acosh(x);
    Atanh "atanh" 20 Float -> Same |x| x.unary(Unary::Atanh), inverse::atanh(x);
    Erf "erf" 12 Float -> Same |x| x.unary(Unary::Erf);
    Erfc "erfc" 20 Float -> Same |x| x.unary(Unary::Erfc);

    Lgamma "lgamma" 120 Float -> Same |x| special::lgamma(x);
    Digamma "digamma" 120 Float -> Same |x| special::digamma(x);
    Erfinv "erfinv" 100 Float -> Same |x| special::erfinv(x);
    BesselJ0 "bessel_j0" 120 Float -> Same |x| special::bessel_j(x, 0);
    BesselJ1 "bessel_j1" 120 Float -> Same |x| special::bessel_j(x, 1);
    BesselY0 "bessel_y0" 150 Float -> Same |x| special::bessel_y(x, 0);
    BesselY1 "bessel_y1" 150 Float -> Same |x| special::bessel_y(x, 1);
    BesselI0 "bessel_i0" 120 Float -> Same |x| special::bessel_i(x, 0);
    BesselI1 "bessel_i1" 120 Float -> Same |x| special::bessel_i(x, 1);
    BesselK0 "bessel_k0" 120 Float -> Same |x| special::bessel_k(x, 0);
    BesselK1 "bessel_k1" 120 Float -> Same |x| special::bessel_k(x, 1);

    // The two halves of one Philox output. Common-subexpression elimination shares their rounds.
    PhiloxLow "random" 48 U64 -> Same |low, high, key| random::philox(low, high, key)[0];
    PhiloxHigh "random" 48 U64 -> Same |low, high, key| random::philox(low, high, key)[1];
    MulHigh "mul_high" 10 U64 -> Same |x, y| x.mul_high(y);
}
