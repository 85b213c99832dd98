//! Rust's operators, in terms of the operator table. Integer constants are folded, so that they can
//! select an axis, a branch or an element at compile time.

use super::error::{Traced, reject};
use crate::DType;
use crate::ir::Binary;
use crate::ops::{Elem, Op};

/// The value of an integer or a `bool` that is a constant.
pub fn integer(x: Elem<'_>) -> Option<i128> {
    let (bits, ty) = (x.re.constant()?, x.re.ty());
    let unused = 64 - ty.bits();
    (!x.dtype.is_float() && !x.dtype.is_complex()).then(|| match ty.is_signed() {
        true => ((bits << unused) as i64 >> unused).into(),
        false => bits.into(),
    })
}

fn literal<'b>(like: Elem<'b>, dtype: DType, n: i128) -> Elem<'b> {
    Elem::new(dtype, Elem::literal(like.re.builder(), dtype, 0).re.like(n))
}

pub fn cast(x: Elem<'_>, to: DType) -> Elem<'_> {
    match integer(x) {
        Some(n) if !to.is_float() && !to.is_complex() => literal(x, to, n),
        _ => Op::Cast.apply(&[x], to),
    }
}

/// Constant folding, before the result wraps to its type. `None` leaves the operation to the
/// device.
fn fold(op: Op, dtype: DType, operands: &[i128]) -> Option<i128> {
    let width = 0..i128::from(dtype.storage().bits());
    Some(match (op, operands) {
        (Op::Neg, &[x]) => -x,
        (Op::Not, &[x]) if dtype == DType::Bool => x ^ 1,
        (Op::Not, &[x]) => !x,
        (Op::Add, &[x, y]) => x + y,
        (Op::Sub, &[x, y]) => x - y,
        (Op::Mul, &[x, y]) => x.wrapping_mul(y),
        (Op::Div, &[x, y]) => x.checked_div(y)?,
        (Op::Rem, &[x, y]) => x.checked_rem(y)?,
        (Op::BitAnd, &[x, y]) => x & y,
        (Op::BitOr, &[x, y]) => x | y,
        (Op::BitXor, &[x, y]) => x ^ y,
        (Op::Shl, &[x, y]) if width.contains(&y) => x << y,
        (Op::Shr, &[x, y]) if width.contains(&y) => x >> y,
        (Op::Minimum, &[x, y]) => x.min(y),
        (Op::Maximum, &[x, y]) => x.max(y),
        (Op::Equal, &[x, y]) => (x == y).into(),
        (Op::NotEqual, &[x, y]) => (x != y).into(),
        (Op::Less, &[x, y]) | (Op::Greater, &[y, x]) => (x < y).into(),
        (Op::LessEqual, &[x, y]) | (Op::GreaterEqual, &[y, x]) => (x <= y).into(),
        _ => return None,
    })
}

/// The IR primitive for a division or a shift whose second operand is a constant in range, and so
/// needs none of the operator table's guards.
fn unguarded(op: Op, y: Elem<'_>) -> Option<Binary> {
    let (n, width) = (integer(y)?, 0..i128::from(y.re.ty().bits()));
    match op {
        Op::Div if n > 0 => Some(Binary::Div),
        Op::Rem if n > 0 => Some(Binary::Rem),
        Op::Shl if width.contains(&n) => Some(Binary::Shl),
        Op::Shr if width.contains(&n) => Some(Binary::Shr),
        _ => None,
    }
}

pub fn apply<'b>(op: Op, operands: &[Elem<'b>]) -> Traced<Elem<'b>> {
    let (first, dtype) = (operands[0], operands[0].dtype);
    if let &[x, y] = operands
        && x.dtype != y.dtype
    {
        return mixed(op, x, y);
    }
    let Some(result) = op.result(dtype).filter(|_| op.arity() == operands.len()) else {
        return reject(format!("{dtype} has no `{}` in kernels", op.name()));
    };
    let constants: Option<Vec<_>> = operands.iter().map(|&x| integer(x)).collect();
    if let Some(n) = constants.and_then(|constants| fold(op, dtype, &constants)) {
        return Ok(literal(first, result, n));
    }
    Ok(match operands.get(1).and_then(|&y| unguarded(op, y)) {
        Some(primitive) => Elem::new(dtype, first.re.binary(primitive, operands[1].re)),
        None => op.apply(operands, result),
    })
}

/// Shifts by another type of integer, and a complex number with a real one.
fn mixed<'b>(op: Op, x: Elem<'b>, y: Elem<'b>) -> Traced<Elem<'b>> {
    if matches!(op, Op::Shl | Op::Shr) {
        let amount = cast(y, DType::U64);
        let amount = apply(Op::Minimum, &[amount, literal(amount, DType::U64, 64)])?;
        return apply(op, &[x, cast(amount, x.dtype)]);
    } else if x.dtype.real() != y.dtype.real() {
        return reject(format!("`{}` cannot take {} and {}", op.name(), x.dtype, y.dtype));
    }
    Ok(match (op, x.dtype.is_complex()) {
        (Op::Add, true) => Elem { re: x.re + y.re, ..x },
        (Op::Add, false) => Elem { re: x.re + y.re, ..y },
        (Op::Sub, true) => Elem { re: x.re - y.re, ..x },
        (Op::Mul, true) => x.map(|part| part * y.re),
        (Op::Mul, false) => y.map(|part| x.re * part),
        (Op::Div, true) => x.map(|part| part / y.re),
        (Op::Rem, true) => x.map(|part| part % y.re),
        (_, true) => apply(op, &[x, cast(y, x.dtype)])?,
        (_, false) => apply(op, &[cast(x, y.dtype), y])?,
    })
}
