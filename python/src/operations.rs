//! NumPy's elementwise functions, one row each.

use crate::dtype::Kind;
use crate::scalars::{self, OnHost};
use usm_ndarray::dynamic::{DType, DynExpr};

/// How the common type of the operands becomes the type that they are converted to.
#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    Same,
    /// `bool` is refused.
    Number,
    /// `bool` becomes `int8`.
    Widened,
    /// Integers become the smallest float that holds them.
    Float,
    /// Integers become the default float.
    Double,
    /// Everything becomes `bool`.
    Logical,
    /// As `Same`, but integers compare by value whatever their types.
    Compare,
    /// As `Same`, but the first operand is a condition and takes no part.
    Choose,
}

pub struct Operation {
    pub name: &'static str,
    pub arity: usize,
    pub rule: Rule,
    pub on_host: OnHost,
    /// Takes the converted operands, and the kind of their type.
    pub build: fn(&[DynExpr], Kind) -> DynExpr,
}

macro_rules! operations {
    ($($static:ident $name:literal $rule:ident $on_host:ident |$($operand:ident),* $(; $kind:ident)?| $build:expr;)*) => {
        $(pub static $static: Operation = Operation {
            name: $name,
            arity: [$(stringify!($operand)),*].len(),
            rule: Rule::$rule,
            on_host: scalars::$on_host,
            build: |operands, _kind| {
                let [$($operand),*] = operands else { unreachable!("the arity was checked") };
                $(let $kind = _kind;)?
                $build
            },
        };)*

        pub static ALL: &[&Operation] = &[$(&$static),*];
    };
}

/// `f` of floats and complex numbers. Every other element gives `otherwise`.
fn classify(x: &DynExpr, kind: Kind, f: fn(&DynExpr) -> DynExpr, otherwise: bool) -> DynExpr {
    if kind >= Kind::Float { f(x) } else { x.cast(DType::Bool) & false | otherwise }
}

/// `f` of floats and complex numbers. Every other element stays as it is.
fn if_inexact(x: &DynExpr, kind: Kind, f: fn(&DynExpr) -> DynExpr) -> DynExpr {
    if kind >= Kind::Float { f(x) } else { x.clone() }
}

/// At an infinite real part the standard gives the zero the sign of `y`, where C gives that of `sin 2y`.
fn complex_tanh(z: &DynExpr) -> DynExpr {
    let (tanh, y) = (z.tanh(), z.im());
    (z.re().is_infinite() & y.is_finite()).if_else(tanh.re().with_im(y * 0.0), tanh)
}

operations! {
    ADD "add" Same add |x, y; kind| if kind == Kind::Bool { x | y } else { x + y };
    SUBTRACT "subtract" Number subtract |x, y| x - y;
    MULTIPLY "multiply" Same multiply |x, y; kind| if kind == Kind::Bool { x & y } else { x * y };
    DIVIDE "divide" Double divide |x, y| x / y;
    FLOOR_DIVIDE "floor_divide" Widened floor_divide |x, y| x.floor_divide(y);
    REMAINDER "remainder" Widened remainder |x, y| x.remainder(y);
    FMOD "fmod" Widened none |x, y| x % y;
    POWER "power" Widened power |x, y| x.pow(y);
    NEGATIVE "negative" Number negative |x| -x;
    POSITIVE "positive" Number none |x| x.clone();
    ABSOLUTE "absolute" Same absolute |x; kind| match kind {
        Kind::Bool => x.clone(),
        Kind::Complex => x.magnitude(),
        _ => x.abs(),
    };
    SIGN "sign" Number none |x| x.sign();
    SQUARE "square" Widened none |x| x.pow2();
    RECIPROCAL "reciprocal" Widened none |x| 1 / x;
    CONJUGATE "conjugate" Widened none |x| x.conj();
    ANGLE "angle" Double none |x| x.angle();
    FLOOR "floor" Same none |x; kind| if_inexact(x, kind, DynExpr::floor);
    CEIL "ceil" Same none |x; kind| if_inexact(x, kind, DynExpr::ceil);
    TRUNC "trunc" Same none |x; kind| if_inexact(x, kind, DynExpr::trunc);
    MAXIMUM "maximum" Same maximum |x, y| x.maximum(y);
    MINIMUM "minimum" Same minimum |x, y| x.minimum(y);
    FMAX "fmax" Same maximum |x, y| (x.greater_equal(y) | y.not_equal(y)).if_else(x, y);
    FMIN "fmin" Same minimum |x, y| (x.less_equal(y) | y.not_equal(y)).if_else(x, y);
    COMPLEX "complex" Double none |x, y| x.with_im(y);
    WHERE "where" Choose none |condition, x, y| condition.if_else(x, y);

    BITWISE_AND "bitwise_and" Same and |x, y| x & y;
    BITWISE_OR "bitwise_or" Same or |x, y| x | y;
    BITWISE_XOR "bitwise_xor" Same xor |x, y| x ^ y;
    INVERT "invert" Same not |x| !x;
    LEFT_SHIFT "left_shift" Widened left_shift |x, y| x << y;
    RIGHT_SHIFT "right_shift" Widened right_shift |x, y| x >> y;
    LOGICAL_AND "logical_and" Logical and |x, y| x & y;
    LOGICAL_OR "logical_or" Logical or |x, y| x | y;
    LOGICAL_XOR "logical_xor" Logical xor |x, y| x ^ y;
    LOGICAL_NOT "logical_not" Logical not |x| !x;

    EQUAL "equal" Compare equal |x, y| x.equal(y);
    NOT_EQUAL "not_equal" Compare not_equal |x, y| x.not_equal(y);
    LESS "less" Compare less |x, y| x.less(y);
    LESS_EQUAL "less_equal" Compare less_equal |x, y| x.less_equal(y);
    GREATER "greater" Compare greater |x, y| x.greater(y);
    GREATER_EQUAL "greater_equal" Compare greater_equal |x, y| x.greater_equal(y);
    ISNAN "isnan" Same none |x; kind| classify(x, kind, DynExpr::is_nan, false);
    ISINF "isinf" Same none |x; kind| classify(x, kind, DynExpr::is_infinite, false);
    ISFINITE "isfinite" Same none |x; kind| classify(x, kind, DynExpr::is_finite, true);

    SQRT "sqrt" Float sqrt |x| x.sqrt();
    EXP "exp" Float none |x| x.exp();
    EXP2 "exp2" Float none |x| x.exp2();
    EXPM1 "expm1" Float none |x| x.exp_m1();
    LOG "log" Float none |x| x.ln();
    LOG2 "log2" Float none |x| x.log2();
    LOG10 "log10" Float none |x| x.log10();
    LOG1P "log1p" Float none |x| x.ln_1p();
    SIN "sin" Float none |x| x.sin();
    COS "cos" Float none |x| x.cos();
    TAN "tan" Float none |x| x.tan();
    ARCSIN "arcsin" Float none |x| x.asin();
    ARCCOS "arccos" Float none |x| x.acos();
    ARCTAN "arctan" Float none |x| x.atan();
    SINH "sinh" Float none |x| x.sinh();
    COSH "cosh" Float none |x| x.cosh();
    TANH "tanh" Float none |x; kind| if kind == Kind::Complex { complex_tanh(x) } else { x.tanh() };
    ARCSINH "arcsinh" Float none |x| x.asinh();
    ARCCOSH "arccosh" Float none |x| x.acosh();
    ARCTANH "arctanh" Float none |x| x.atanh();
    CBRT "cbrt" Float none |x| x.cbrt();
    RINT "rint" Float none |x| x.round_ties_even();
    FABS "fabs" Float none |x| x.abs();
    DEGREES "degrees" Float none |x| x.to_degrees();
    RADIANS "radians" Float none |x| x.to_radians();
    SIGNBIT "signbit" Float none |x| x.is_sign_negative();
    ARCTAN2 "arctan2" Float none |x, y| x.atan2(y);
    HYPOT "hypot" Float none |x, y| x.hypot(y);
    COPYSIGN "copysign" Float none |x, y| x.copysign(y);
    LOGADDEXP "logaddexp" Float none |x, y| x.logaddexp(y);
    NEXTAFTER "nextafter" Float none |x, y| x.nextafter(y);

    ERF "erf" Double none |x| x.erf();
    ERFC "erfc" Double none |x| x.erfc();
    ERFINV "erfinv" Double none |x| x.erfinv();
    GAMMALN "gammaln" Double none |x| x.lgamma();
    DIGAMMA "digamma" Double none |x| x.digamma();
    J0 "j0" Double none |x| x.bessel_j0();
    J1 "j1" Double none |x| x.bessel_j1();
    Y0 "y0" Double none |x| x.bessel_y0();
    Y1 "y1" Double none |x| x.bessel_y1();
    I0 "i0" Double none |x| x.bessel_i0();
    I1 "i1" Double none |x| x.bessel_i1();
    K0 "k0" Double none |x| x.bessel_k0();
    K1 "k1" Double none |x| x.bessel_k1();
}
