//! The methods of numbers. Each means what it does in Rust, so that a device function gives the
//! same result on the host. Any other method is looked up by name in the operator table.

use super::arithmetic::{apply, cast, integer};
use super::data::Data;
use super::error::{Traced, reject};
use crate::DType;
use crate::ir::{Ty, Val};
use crate::ops::{Elem, Op};

pub fn method<'b>(name: &str, operands: &[Elem<'b>]) -> Traced<Data<'b>> {
    let dtype = operands[0].dtype;
    if name == "sin_cos" {
        return Ok(Data::Tuple(vec![method("sin", operands)?, method("cos", operands)?]));
    }
    let own = match dtype {
        _ if dtype.is_complex() => complex(name, operands),
        _ if dtype.is_float() => float(name, operands),
        _ => integer_or_bool(name, operands)?,
    };
    let row_name = if name == "powf" { "pow" } else { name };
    let row = || Op::ALL.iter().find(|op| op.name() == row_name && op.result(dtype).is_some());
    match own.map(Ok).or_else(|| row().map(|&op| apply(op, operands))) {
        Some(result) => result.map(Data::Elem),
        None => reject(format!("{dtype} has no method `{name}` in kernels")),
    }
}

/// `x` to the power of a `u32`, by exponentiation by squaring, in the same order as Rust's.
fn power<'b>(x: Val<'b>, exponent: Val<'b>) -> Val<'b> {
    if let Some(exponent) = exponent.constant() {
        let squares = std::iter::successors(Some(x), |&x| Some(x * x)).take(32);
        let factors = squares.enumerate().filter(|(bit, _)| exponent >> bit & 1 == 1);
        return factors.map(|(_, x)| x).reduce(|a, b| a * b).unwrap_or(x.like(1));
    }
    let b = x.builder();
    let [product, square, rest] = [x.like(1), x, exponent].map(|first| b.var(first));
    b.repeat(
        || rest.get().ne(0),
        || {
            let (so_far, x, bits) = (product.get(), square.get(), rest.get());
            product.set(so_far.unless((bits & 1).ne(0), so_far * x));
            square.set(x * x);
            rest.set(bits >> 1);
        },
    );
    product.get()
}

fn float<'b>(name: &str, operands: &[Elem<'b>]) -> Option<Elem<'b>> {
    let (first, wide) = (operands[0], operands.iter().map(|x| x.widen()).collect::<Vec<_>>());
    let bits = first.re.ty().unsigned();
    let is_negative = || (first.re.bitcast(bits) >> (bits.bits() - 1)).ne(0);
    let result = match (name, &wide[..]) {
        ("new", &[re, im]) => {
            let dtype = [DType::Complex32, DType::Complex64];
            let dtype = dtype.into_iter().find(|dtype| dtype.real() == first.dtype)?;
            return Some(Elem { dtype, re, im: Some(im) });
        }
        ("to_bits", _) => return Some(Elem::new(unsigned(bits), first.re.bitcast(bits))),
        ("is_sign_positive", _) => return Some(Elem::new(DType::Bool, !is_negative())),
        // Unlike `minimum` and `maximum`, these ignore NaN.
        ("min", &[x, y]) => x.unless(y.lt(x) | x.is_nan(), y),
        ("max", &[x, y]) => x.unless(y.gt(x) | x.is_nan(), y),
        ("clamp", &[x, low, high]) => x.unless(x.lt(low), low).unless(x.gt(high), high),
        ("fract", &[x]) => x - x.trunc(),
        ("recip", &[x]) => x.like(1) / x,
        ("log", &[x, base]) => x.ln() / base.ln(),
        ("powi", &[x, n]) => match integer(operands[1]) {
            Some(n) if n >= 0 => power(x, x.builder().literal(Ty::U32, n)),
            Some(n) => x.like(1) / power(x, x.builder().literal(Ty::U32, -n)),
            None => {
                let size = power(x, n.max(-n).bitcast(Ty::U32));
                size.unless(n.lt(0), x.like(1) / size)
            }
        },
        _ => return None,
    };
    Some(Elem::narrow(first.dtype, result))
}

fn complex<'b>(name: &str, operands: &[Elem<'b>]) -> Option<Elem<'b>> {
    let (z, real) = (operands[0], |value| Elem::new(operands[0].dtype.real(), value));
    let (re, im) = (z.re, z.im?);
    Some(match name {
        "norm" => real(re.hypot(im)),
        "norm_sqr" => real(re * re + im * im),
        "arg" => real(im.atan2(re)),
        _ => return None,
    })
}

fn unsigned(ty: Ty) -> DType {
    let is_it = |dtype: &DType| *dtype != DType::Bool && dtype.storage() == ty.unsigned();
    DType::ALL.into_iter().find(is_it).expect("every size has an unsigned type")
}

/// Population count by the SWAR method, which works for every width.
fn count_ones(x: Val<'_>) -> Val<'_> {
    let x =
        x.bitcast(x.ty().unsigned()).convert(if x.ty().size() == 8 { Ty::U64 } else { Ty::U32 });
    let bytes = |byte: u8| x.like(i128::from(u64::from_ne_bytes([byte; 8])));
    let pairs = x - ((x >> 1) & bytes(0x55));
    let nibbles = (pairs & bytes(0x33)) + ((pairs >> 2) & bytes(0x33));
    let each = (nibbles + (nibbles >> 4)) & bytes(0x0f);
    ((each * bytes(1)) >> (x.ty().bits() - 8)).convert(Ty::U32)
}

/// Integers and `bool`.
fn integer_or_bool<'b>(name: &str, operands: &[Elem<'b>]) -> Traced<Option<Elem<'b>>> {
    let (dtype, x) = (operands[0].dtype, operands[0].re);
    let (ty, y) = (x.ty(), operands[operands.len() - 1].re);
    let op = |op| apply(op, operands).map(|result| result.re);
    let count = |value| Ok(Some(Elem::new(DType::U32, count_ones(value))));
    let result = match name {
        "min" => op(Op::Minimum)?,
        "max" => op(Op::Maximum)?,
        _ if dtype == DType::Bool => return Ok(None),
        "clamp" => x.max(operands[1].re).min(y),
        "wrapping_add" => op(Op::Add)?,
        "wrapping_sub" => op(Op::Sub)?,
        "wrapping_mul" => op(Op::Mul)?,
        "wrapping_neg" => op(Op::Neg)?,
        "saturating_add" | "saturating_sub" => {
            let adds = name == "saturating_add";
            let (least, greatest) = ty.range();
            let result = if adds { x + y } else { x - y };
            let (rises, falls) = if adds { (y.gt(0), y.lt(0)) } else { (y.lt(0), y.gt(0)) };
            result.unless(rises & result.lt(x), greatest).unless(falls & result.gt(x), least)
        }
        "pow" => power(x, y),
        "div_ceil" => op(Op::Div)? + op(Op::Rem)?.ne(0).convert(ty),
        "rem_euclid" => op(Op::Rem)? + op(Op::Rem)?.lt(0).select(y.unless(y.lt(0), -y), 0),
        "div_euclid" => op(Op::Div)? - op(Op::Rem)?.lt(0).select(x.like(1).unless(y.lt(0), -1), 0),
        "rotate_left" | "rotate_right" => {
            let (bits, last) = (x.bitcast(ty.unsigned()), ty.bits() - 1);
            let amount = cast(operands[1], unsigned(ty)).re;
            let left = if name == "rotate_left" { amount } else { -amount };
            ((bits << (left & last)) | (bits >> (-left & last))).bitcast(ty)
        }
        "abs_diff" => {
            return Ok(Some(Elem::new(unsigned(ty), (x.max(y) - x.min(y)).bitcast(ty.unsigned()))));
        }
        "count_ones" => return count(x),
        "trailing_zeros" => return count(!x & (x - 1)),
        "leading_zeros" => {
            let shifts = (0..ty.bits().ilog2()).map(|step| 1u32 << step);
            return count(!shifts.fold(x.bitcast(ty.unsigned()), |x, shift| x | (x >> shift)));
        }
        _ => return Ok(None),
    };
    Ok(Some(Elem::new(dtype, result)))
}
