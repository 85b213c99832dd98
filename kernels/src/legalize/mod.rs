//! Legalisation: IR for the primitives that a target lacks, or has only loosely. Imports `ir`.
//!
//! What is left needs IEEE addition, multiplication and fused multiply-add, the roundings to whole
//! numbers, and a division and a square root that are within a few ULPs. The elementary functions are
//! those of the built-in engine, on the same coefficients, and meet OpenCL's bounds.
//!
//! `float` has the shared steps. Then come `rounding`, `exp`, `log`, `trig` and `pow`.
//! `division` and `negation` avoid faults of drivers.

mod division;
mod exp;
mod float;
mod log;
mod negation;
mod pow;
mod rounding;
mod trig;

pub use negation::hide_negations;

use crate::ir::{Binary, Compare, Kernel, Rvalue, Ty, Unary, Val, rewrite};

/// The same kernel, with no primitive that Vulkan lacks or leaves loose.
pub fn legalize(kernel: &Kernel) -> Kernel {
    [elementary, arithmetic, with_moderate_quotients, long_division, widened]
        .into_iter()
        .fold(kernel.clone(), |kernel, pass| rewrite(&kernel, pass))
}

fn elementary<'b>(rvalue: Rvalue, x: &[Val<'b>]) -> Option<Val<'b>> {
    Some(match rvalue {
        Rvalue::Unary(op, _) => match op {
            Unary::Cbrt => pow::cbrt(x[0]),
            Unary::Exp => exp::exp(x[0]),
            Unary::Exp2 => exp::exp2(x[0]),
            Unary::ExpM1 => exp::exp_m1(x[0]),
            Unary::Sinh => exp::hyperbolic(x[0]).0,
            Unary::Cosh => exp::hyperbolic(x[0]).1,
            Unary::Erfc => exp::erfc(x[0]),
            Unary::Asinh => log::asinh(x[0]),
            Unary::Acosh => log::acosh(x[0]),
            Unary::Atanh => log::atanh(x[0]),
            Unary::Sin => trig::sin(x[0]),
            Unary::Cos => trig::cos(x[0]),
            Unary::Tan => trig::tan(x[0]),
            Unary::Asin => trig::asin(x[0]),
            Unary::Acos => trig::acos(x[0]),
            Unary::Atan => trig::atan2(x[0], x[0].like(1)),
            _ => return None,
        },
        Rvalue::Binary(Binary::Pow, ..) => pow::pow(x[0], x[1]),
        Rvalue::Binary(Binary::Atan2, ..) => trig::atan2(x[0], x[1]),
        Rvalue::Binary(Binary::Hypot, ..) => pow::hypot(x[0], x[1]),
        _ => return None,
    })
}

fn arithmetic<'b>(rvalue: Rvalue, x: &[Val<'b>]) -> Option<Val<'b>> {
    let ty = x.first()?.ty();
    Some(match rvalue {
        Rvalue::Unary(Unary::Sqrt, _) => rounding::sqrt(x[0]),
        // These two only touch the sign, even of a number that arithmetic would flush to zero.
        Rvalue::Unary(Unary::Neg, _) if ty.is_float() => x[0].flipped(x[0].like(-0.0).bits()),
        Rvalue::Binary(Binary::CopySign, ..) => x[0].flipped(x[0].sign_bit() ^ x[1].sign_bit()),
        Rvalue::Binary(Binary::Div, ..) if ty.is_float() => rounding::div(x[0], x[1]),
        Rvalue::Binary(Binary::Rem, ..) if ty.is_float() => rounding::rem(x[0], x[1]),
        Rvalue::Binary(Binary::Rem, ..) if ty.is_signed() => x[0] - x[0] / x[1] * x[1],
        Rvalue::Binary(Binary::MulHigh, ..) => {
            ((x[0].convert(Ty::U64) * x[1].convert(Ty::U64)) >> 32).convert(ty)
        }
        _ => return None,
    })
}

/// These come after [`arithmetic`], since their divisions need none of its care.
fn with_moderate_quotients<'b>(rvalue: Rvalue, x: &[Val<'b>]) -> Option<Val<'b>> {
    let Rvalue::Unary(op, _) = rvalue else { return None };
    Some(match op {
        Unary::Tanh => exp::tanh(x[0]),
        Unary::Erf => exp::erf(x[0]),
        Unary::Ln => log::ln(x[0]),
        Unary::Log2 => log::log2(x[0]),
        Unary::Log10 => log::log10(x[0]),
        Unary::Ln1p => log::ln_1p(x[0]),
        _ => return None,
    })
}

/// A constant divisor is left to the driver, which multiplies instead.
fn long_division<'b>(rvalue: Rvalue, x: &[Val<'b>]) -> Option<Val<'b>> {
    x.get(1).filter(|it| matches!(it.ty(), Ty::I64 | Ty::U64) && it.constant().is_none())?;
    match rvalue {
        Rvalue::Binary(Binary::Div, ..) => Some(division::quotient(x[0], x[1])),
        Rvalue::Binary(Binary::Rem, ..) => Some(x[0] - division::quotient(x[0], x[1]) * x[1]),
        _ => None,
    }
}

/// Arithmetic on integers of 8 and 16 bits, in 32. NVIDIA's driver does not always wrap its own.
fn widened<'b>(rvalue: Rvalue, x: &[Val<'b>]) -> Option<Val<'b>> {
    let ty = x.first().map(|it| it.ty()).filter(|ty| ty.is_int() && ty.size() < 4)?;
    let wide = |at: usize| x[at].convert(if ty.is_signed() { Ty::I32 } else { Ty::U32 });
    let result = match rvalue {
        Rvalue::Compare(Compare::Lt, ..) => return Some(wide(0).lt(wide(1))),
        Rvalue::Compare(Compare::Le, ..) => return Some(wide(0).le(wide(1))),
        Rvalue::Unary(Unary::Neg, _) => -wide(0),
        Rvalue::Binary(Binary::Add, ..) => wide(0) + wide(1),
        Rvalue::Binary(Binary::Sub, ..) => wide(0) - wide(1),
        Rvalue::Binary(Binary::Mul, ..) => wide(0) * wide(1),
        Rvalue::Binary(Binary::Div, ..) => wide(0) / wide(1),
        Rvalue::Binary(Binary::Min, ..) => wide(0).min(wide(1)),
        Rvalue::Binary(Binary::Max, ..) => wide(0).max(wide(1)),
        _ => return None,
    };
    Some(result.convert(ty))
}
